package dev.tandem.io;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import javax.imageio.plugins.tiff.BaselineTIFFTagSet;
import javax.imageio.plugins.tiff.TIFFTag;
import javax.imageio.stream.ImageInputStream;

/** The whole numbers in the first directory of a TIFF file or of EXIF data, which has its form. */
final class TiffTags {
  static final int UPRIGHT = 1;

  private static final int ENTRY_BYTES = 12;

  private final ImageInputStream stream;
  private final long start;
  private final long end;
  private final ByteOrder order;
  private final Map<Integer, Long> entries = new HashMap<>();

  /** Reads from the stream's position, and never past {@code end}. */
  TiffTags(ImageInputStream stream, long end) throws IOException {
    this.stream = stream;
    this.end = end;
    start = stream.getStreamPosition();
    order = stream.read() == 'I' ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
    stream.seek(start);
    long directory = number(4, 4);
    long count = number(directory, 2);
    for (long at = directory + 2; count > 0 && start + at + ENTRY_BYTES <= end; count--) {
      entries.put((int) number(at, 2), at);
      at += ENTRY_BYTES;
    }
  }

  /** The orientation in EXIF data. Viewers show a picture as stored if that data is damaged. */
  static int exifOrientation(ImageInputStream stream, long end) throws IOException {
    // Some writers of PNG keep the name that JPEG puts before the data.
    long start = stream.getStreamPosition();
    stream.seek(stream.read() == 'E' ? start + "Exif\0\0".length() : start);
    try {
      return new TiffTags(stream, end).orientation();
    } catch (EOFException damaged) {
      return UPRIGHT;
    }
  }

  int orientation() throws IOException {
    return get(BaselineTIFFTagSet.TAG_ORIENTATION, 0, UPRIGHT);
  }

  /** One of a tag's numbers, or {@code absent}. */
  int get(int tag, int index, int absent) throws IOException {
    Long entry = entries.get(tag);
    if (entry == null) {
      return absent;
    }
    long size =
        switch ((int) number(entry + 2, 2)) {
          case TIFFTag.TIFF_BYTE -> 1;
          case TIFFTag.TIFF_SHORT, TIFFTag.TIFF_SSHORT -> 2;
          case TIFFTag.TIFF_LONG, TIFFTag.TIFF_SLONG -> 4;
          default -> 0;
        };
    long count = number(entry + 4, 4);
    if (size == 0 || index >= count) {
      return absent;
    }
    long first = size * count <= 4 ? entry + 8 : number(entry + 8, 4);
    return (int) number(first + size * index, (int) size);
  }

  private long number(long offset, int bytes) throws IOException {
    if (start + offset + bytes > end) {
      throw new EOFException();
    }
    // The decoder shares the stream, so its position and byte order stay as they are.
    long position = stream.getStreamPosition();
    stream.seek(start + offset);
    long number = 0;
    for (int i = 0; i < bytes; i++) {
      int place = order.equals(ByteOrder.LITTLE_ENDIAN) ? i : bytes - 1 - i;
      number |= (long) stream.readUnsignedByte() << (8 * place);
    }
    stream.seek(position);
    return number;
  }
}

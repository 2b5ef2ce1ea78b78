package dev.tandem.spark;

import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.Serializable;
import java.time.Instant;
import java.util.zip.CRC32C;
import org.apache.hadoop.fs.EtagSource;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;

/**
 * Tells a file from one that has taken its place.
 *
 * @param stamp the store's entity tag, or else the time of the last change
 * @param head the checksum of its first bytes, since a copy can keep its source's time
 */
record FileVersion(long length, String stamp, long head) implements Serializable {
  /** What is read after the header. */
  private static final int FIRST_BYTES = 4096;

  /** {@code start} is where the header ends. */
  static FileVersion of(FileStatus file, FSDataInputStream in, long start) throws IOException {
    return new FileVersion(file.getLen(), stamp(file), head(in, start));
  }

  /** Fails unless a stream that was just opened, before {@code file} was seen, is this version. */
  void check(FileStatus file, FSDataInputStream in, long start) throws IOException {
    boolean sameHead = head(in, start) == head;
    check(file);
    if (!sameHead) {
      throw changed("its header or its first rows differ");
    }
  }

  void check(FileStatus file) throws FormatException {
    if (file.getLen() != length) {
      throw new FormatException(
          "it had %d bytes when its header was read, and now has %d"
              .formatted(length, file.getLen()));
    } else if (!stamp(file).equals(stamp)) {
      throw changed("its version was %s, and is %s".formatted(stamp, stamp(file)));
    }
  }

  private static FormatException changed(String how) {
    return new FormatException(
        "it has changed since its header was read: " + how + "; call readNpy again");
  }

  private static String stamp(FileStatus file) {
    return file instanceof EtagSource tagged && tagged.getEtag() != null
        ? tagged.getEtag()
        : Instant.ofEpochMilli(file.getModificationTime()).toString();
  }

  private static long head(FSDataInputStream in, long start) throws IOException {
    if (in.getPos() > 0) {
      in.seek(0);
    }
    CRC32C sum = new CRC32C();
    sum.update(in.readNBytes(Math.toIntExact(start + FIRST_BYTES)));
    return sum.getValue();
  }
}

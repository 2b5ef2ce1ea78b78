package dev.tandem.internal.io;

import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;

/**
 * Inflates every member of a gzip stream (RFC 1952). {@code GZIPInputStream} ends without an error
 * where the next member is damaged, cannot be read, or has not arrived yet.
 */
final class Gunzip extends InputStream {
  static final int[] MAGIC = {0x1f, 0x8b, 8};

  private static final int HAS_CHECKSUM = 2;
  private static final int HAS_EXTRA = 4;
  private static final int HAS_NAME = 8;
  private static final int HAS_COMMENT = 16;
  private static final int RESERVED_FLAGS = 0xe0;

  private final InputStream in;
  private final ByteBuffer input = ByteBuffer.allocate(64 << 10).limit(0);
  private final Inflater inflater = new Inflater(/* nowrap= */ true);
  private final CRC32 checksum = new CRC32();
  private boolean inMember;

  Gunzip(InputStream in) {
    this.in = in;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    int count = 0;
    while (count == 0 && length > 0) {
      if (!inMember && !startMember()) {
        return -1;
      }
      // The trailer is still to come, so a whole member never runs out of input here.
      require(hasInput(), "it ends inside a member");
      inflater.setInput(input);
      try {
        count = inflater.inflate(bytes, offset, length);
      } catch (DataFormatException damaged) {
        throw fault(String.valueOf(damaged.getMessage()));
      }
      checksum.update(bytes, offset, count);
      if (inflater.finished()) {
        require(number(4) == (int) checksum.getValue(), "a checksum is wrong");
        require(number(4) == (int) inflater.getBytesWritten(), "a length is wrong");
        inMember = false;
      }
    }
    return count;
  }

  /** Frees the inflater, and leaves the stream open. */
  @Override
  public void close() {
    inflater.end();
  }

  /** Reads a header, unless only the zeros that pad a block are left. */
  private boolean startMember() throws IOException {
    while (hasInput() && input.get(input.position()) == 0) {
      input.get();
    }
    if (!input.hasRemaining()) {
      return false;
    }
    for (int expected : MAGIC) {
      require(number(1) == expected, "other data follows a member");
    }
    int flags = number(1);
    require((flags & RESERVED_FLAGS) == 0, "a header has unknown flags");
    drop(6); // The time, the level and the system.
    drop((flags & HAS_EXTRA) == 0 ? 0 : number(2));
    for (int texts = Integer.bitCount(flags & (HAS_NAME | HAS_COMMENT)); texts > 0; ) {
      texts -= number(1) == 0 ? 1 : 0;
    }
    drop((flags & HAS_CHECKSUM) == 0 ? 0 : 2);
    inflater.reset();
    checksum.reset();
    inMember = true;
    return true;
  }

  private void drop(int bytes) throws IOException {
    for (int i = 0; i < bytes; i++) {
      number(1);
    }
  }

  private int number(int bytes) throws IOException {
    int number = 0;
    for (int i = 0; i < bytes; i++) {
      require(hasInput(), "it ends inside a header or a trailer");
      number |= Byte.toUnsignedInt(input.get()) << (8 * i);
    }
    return number;
  }

  private boolean hasInput() throws IOException {
    for (int count = 0; !input.hasRemaining() && count >= 0; ) {
      count = in.read(input.array());
      input.position(0).limit(Math.max(count, 0));
    }
    return input.hasRemaining();
  }

  private static void require(boolean holds, String otherwise) throws FormatException {
    if (!holds) {
      throw fault(otherwise);
    }
  }

  private static FormatException fault(String cause) {
    return new FormatException("the gzip data is truncated or damaged: " + cause);
  }
}

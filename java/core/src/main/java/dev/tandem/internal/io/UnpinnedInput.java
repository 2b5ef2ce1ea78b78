package dev.tandem.internal.io;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Stands between a native reader and a stream, so that a virtual thread never blocks under it.
 *
 * <p>At first the reader sees only what has been fetched. When it asks for more it fails, just that
 * much is fetched, and it starts again. So a small array needs no other thread, however slowly it
 * comes. A larger one goes on through a {@link Relay}.
 */
final class UnpinnedInput extends InputStream {
  /** Room for a header and one of the reader's largest requests. */
  private static final int MAX_FETCHED = 320 << 10;

  /** A native call that can be made again if it fails. */
  interface Reader<T> {
    T read(Object place) throws IOException;
  }

  private final InputStream in;
  private byte[] fetched = new byte[0];
  private boolean ended;
  private int position;
  private @Nullable Relay relay;

  UnpinnedInput(InputStream in) {
    this.in = in;
  }

  /** Runs {@code reader} on a source's path or stream. */
  static <T> T read(Source source, Reader<T> reader) throws IOException {
    if (source.place instanceof InputStream in
        && in.getClass() != ByteArrayInputStream.class
        && Relay.isVirtualThread()) {
      return new UnpinnedInput(in).feed(reader);
    }
    return reader.read(source.place);
  }

  <T> T feed(Reader<T> reader) throws IOException {
    while (true) {
      int missing;
      try {
        return reader.read(this);
      } catch (NotFetched stop) {
        missing = stop.missing;
      }
      position = 0;
      if (missing > MAX_FETCHED - fetched.length) {
        relay = new Relay();
        return relay.onHelper(() -> reader.read(this));
      }
      fetch(missing);
    }
  }

  private void fetch(int wanted) throws IOException {
    int start = fetched.length;
    fetched = Arrays.copyOf(fetched, start + wanted);
    int count = in.readNBytes(fetched, start, wanted);
    if (count < 0 || count > wanted) {
      throw new IOException("a stream read " + count + " of " + wanted + " bytes");
    } else if (count < wanted) {
      fetched = Arrays.copyOf(fetched, start + count);
      ended = true;
    }
  }

  /** The one method that native code calls. */
  @Override
  public int readNBytes(byte[] bytes, int offset, int length) throws IOException {
    int ready = Math.min(length, fetched.length - position);
    System.arraycopy(fetched, position, bytes, offset, ready);
    position += ready;
    if (ready == length || ended) {
      return ready;
    } else if (relay == null) {
      throw new NotFetched(length - ready);
    }
    return ready + relay.onCaller(() -> in.readNBytes(bytes, offset + ready, length - ready));
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    int count = readNBytes(bytes, offset, length);
    return count == 0 && length > 0 ? -1 : count;
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  /** Stops the reader. It is routine, so it has no stack trace. */
  private static final class NotFetched extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int missing;

    NotFetched(int missing) {
      super(null, null, /* enableSuppression= */ false, /* writableStackTrace= */ false);
      this.missing = missing;
    }
  }
}

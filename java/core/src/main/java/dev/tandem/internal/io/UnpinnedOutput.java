package dev.tandem.internal.io;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/**
 * Stands between a native writer and a stream, so that a virtual thread never blocks under it. A
 * small output is gathered on the heap first. A larger one goes through a {@link Relay}.
 */
final class UnpinnedOutput extends OutputStream {
  private static final int MAX_GATHERED_ELEMENT_BYTES = 256 << 10;

  interface Writer {
    void write(Object place) throws IOException;
  }

  private final OutputStream out;
  private final Relay relay = new Relay();

  private UnpinnedOutput(OutputStream out) {
    this.out = out;
  }

  /** Runs {@code writer} on a sink's path or stream. */
  static void write(Sink sink, double elementBytes, Writer writer) throws IOException {
    if (!(sink.place instanceof OutputStream out)
        || out.getClass() == ByteArrayOutputStream.class
        || !Relay.isVirtualThread()) {
      writer.write(sink.place);
    } else if (elementBytes <= MAX_GATHERED_ELEMENT_BYTES) {
      ByteArrayOutputStream gathered = new ByteArrayOutputStream();
      writer.write(gathered);
      // Java 21's writeTo holds a monitor, which pins the thread too.
      out.write(gathered.toByteArray(), 0, gathered.size());
    } else {
      UnpinnedOutput relayed = new UnpinnedOutput(out);
      relayed.relay.onHelper(Relay.of(() -> writer.write(relayed)));
    }
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    relay.onCaller(Relay.of(() -> out.write(bytes, offset, length)));
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }
}

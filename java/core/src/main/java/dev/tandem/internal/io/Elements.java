package dev.tandem.internal.io;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.internal.ops.Zeros;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;

/** Elements in C order apart from any header, so that a file is read and written in pieces. */
public final class Elements {
  private Elements() {}

  /** Reads the next elements of a stream, and nothing after them. */
  public static Tensor read(InputStream in, DType dtype, long[] shape, boolean bigEndian)
      throws IOException {
    return read(Source.of(in), 0, dtype, shape, bigEndian);
  }

  /** Reads from a position in a file of the default file system, with no copy on the heap. */
  public static Tensor read(Path file, long position, DType dtype, long[] shape, boolean bigEndian)
      throws IOException {
    return read(Source.ofLocal(file), position, dtype, shape, bigEndian);
  }

  private static Tensor read(
      Source source, long position, DType dtype, long[] shape, boolean bigEndian)
      throws IOException {
    Arrival array = new Arrival();
    long policy = Scopes.policy();
    UnpinnedInput.Reader<Arrival> reader =
        from ->
            array.receive(
                NativeOps.elementsRead(
                    from, position, dtype.code(), shape, bigEndian, policy, array.facts));
    return UnpinnedInput.read(source, reader).tensor();
  }

  /** Writes any view, little-endian. The stream is not flushed. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    NativeFiles.writer(Format.ELEMENTS, tensor).write(Sink.of(out));
  }

  /** Writes the start of an npy file, whose elements {@link #write} can then add. */
  public static void writeNpyHeader(DType dtype, long[] shape, OutputStream out)
      throws IOException {
    try (Scope scope = Scope.open()) {
      Tensor model = Zeros.onHost(dtype).broadcastTo(shape);
      NativeFiles.writer(Format.NPY_HEADER, model).write(Sink.of(out));
    }
  }
}

package dev.tandem.io;

import dev.tandem.Tensor;
import dev.tandem.internal.HeldFiles;
import dev.tandem.internal.io.Appends;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.NativePaths;
import dev.tandem.internal.io.Sink;
import dev.tandem.internal.io.Source;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * NumPy's format for one array, in versions 1 to 3 and either byte order. An array in F order is
 * read as a tensor with F strides, and the other way round.
 */
public final class Npy {
  private Npy() {}

  /** {@return the first array in a file} */
  public static Tensor read(Path path) throws IOException {
    return Source.read(path, source -> NativeFiles.read(Format.NPY, source));
  }

  /** {@return the next array in a stream} Nothing past its last byte is read. */
  public static Tensor read(InputStream in) throws IOException {
    return NativeFiles.read(Format.NPY, Source.of(in));
  }

  /** {@return a copy of the first array in the bytes of a file} */
  public static Tensor read(byte[] bytes) throws IOException {
    return NativeFiles.read(Format.NPY, Source.of(bytes));
  }

  /** {@return each array of a file that was saved to several times over one stream} */
  public static List<Tensor> readAll(Path path) throws IOException {
    try (InputStream in = Files.newInputStream(path)) {
      return readAll(in);
    } catch (IOException failure) {
      throw NativePaths.named(path, failure);
    }
  }

  /** {@return each array up to the end of a stream} */
  public static List<Tensor> readAll(InputStream in) throws IOException {
    return NativeFiles.readAll(in);
  }

  /** {@return a read-only tensor over a file} See {@link #map(Path, MapMode)}. */
  public static Tensor map(Path path) throws IOException {
    return map(path, MapMode.READ_ONLY);
  }

  /**
   * {@return a tensor over a file of any size, whose pages are read as they are used}
   *
   * <p>Once the file has been truncated, or its disk has failed or filled under the tensor, each
   * use throws {@link IllegalStateException}. If Tandem saves over it, the tensor keeps the old
   * values. A file that cannot be mapped, being big-endian, a pipe or of another file system, is
   * read instead, unless the mode is {@code READ_WRITE}.
   *
   * @param mode {@code READ_ONLY}; {@code PRIVATE}, where writes change only the tensor; or {@code
   *     READ_WRITE}, where they change the file, and are synced when the storage is freed. Until
   *     then a save that would replace the file is refused.
   */
  public static Tensor map(Path path, MapMode mode) throws IOException {
    HeldFiles.beforeMap();
    Tensor tensor = Source.read(path, source -> NativeFiles.map(source, mode));
    return HeldFiles.mapped(tensor, path);
  }

  /** {@return the header of a file} */
  public static ArrayHeader header(Path path) throws IOException {
    return Source.read(path, Npy::header);
  }

  /** {@return the next header in a stream} The stream is left at the first element. */
  public static ArrayHeader header(InputStream in) throws IOException {
    return header(Source.of(in));
  }

  /** {@return the header at the start of {@code bytes}} The elements need not follow. */
  public static ArrayHeader header(byte[] bytes) throws IOException {
    return header(Source.of(bytes));
  }

  private static ArrayHeader header(Source source) throws IOException {
    return new ArrayHeader(NativeFiles.header(Format.NPY, source));
  }

  /**
   * Saves any view, with the bytes that {@code numpy.save} would write.
   *
   * @throws dev.tandem.DTypeException for bfloat16, which only {@link Safetensors} and {@link
   *     Nd4jFormat} can hold
   */
  public static void write(Tensor tensor, Path path) throws IOException {
    Sink.save(path, NativeFiles.writer(Format.NPY, tensor));
  }

  /** Writes to a stream, where other arrays may follow. See {@link #write(Tensor, Path)}. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    Sink.write(out, NativeFiles.writer(Format.NPY, tensor));
  }

  /**
   * Adds rows along axis 0 of a file, which is made if it is missing or empty, so that data larger
   * than memory can be saved in batches. After a crash the file has all of the rows or none.
   * Threads and processes may append at once.
   *
   * <p>The time is that of writing the rows. A file in F order, big-endian, or with no room in its
   * header is first rewritten, once; that is refused while it is mapped {@code READ_WRITE}.
   *
   * @throws dev.tandem.DTypeException if the dtype is not the file's
   * @throws dev.tandem.ShapeException if the shapes differ in any axis but 0
   */
  public static void append(Tensor rows, Path path) throws IOException {
    Appends.append(rows, path);
  }
}

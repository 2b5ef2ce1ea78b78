package dev.tandem.io;

import dev.tandem.Tensor;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeArchive;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import dev.tandem.internal.io.Source;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;

/** The stream of {@code Nd4j.write} and {@code Nd4j.saveBinary}, from any version of ND4J. */
public final class Nd4jFormat {
  private Nd4jFormat() {}

  /** {@return the first array in a file, with the strides that it was saved with} */
  public static Tensor read(Path path) throws IOException {
    return Source.read(path, source -> NativeFiles.read(Format.ND4J, source));
  }

  /** {@return the next array in a stream} Nothing past its last byte is read. */
  public static Tensor read(InputStream in) throws IOException {
    return NativeFiles.read(Format.ND4J, Source.of(in));
  }

  /** {@return the arrays in a DL4J model zip, such as {@code coefficients.bin}} */
  public static Archive openModel(Path path) throws IOException {
    return new Archive(List.of(NativeArchive.open(Format.DL4J_MODEL, path)));
  }

  /** {@return the arrays in a DL4J model zip} Its bytes are held in memory until it is closed. */
  public static Archive openModel(InputStream in) throws IOException {
    return new Archive(List.of(NativeArchive.open(Format.DL4J_MODEL, in)));
  }

  /** Saves any view, in the form of ND4J 1.0. */
  public static void write(Tensor tensor, Path path) throws IOException {
    Sink.save(path, NativeFiles.writer(Format.ND4J, tensor));
  }

  /** Writes to a stream, where other arrays may follow. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    Sink.write(out, NativeFiles.writer(Format.ND4J, tensor));
  }
}

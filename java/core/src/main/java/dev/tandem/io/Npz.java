package dev.tandem.io;

import dev.tandem.Tensor;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeArchive;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** NumPy's zip archive of npy files. Names are NumPy's: without {@code .npy}, folders included. */
public final class Npz extends Archive {
  private Npz(NativeArchive file) {
    super(List.of(file));
  }

  /** {@return the archive in a file} Only its directory is read. */
  public static Npz open(Path path) throws IOException {
    return new Npz(NativeArchive.open(Format.NPZ, path));
  }

  /** {@return the archive in a stream} Its bytes are held in native memory until it is closed. */
  public static Npz open(InputStream in) throws IOException {
    return new Npz(NativeArchive.open(Format.NPZ, in));
  }

  /**
   * Saves as {@code numpy.savez} does, in the map's order, with each member aligned for mapping.
   */
  public static void write(Map<String, Tensor> arrays, Path path) throws IOException {
    Sink.save(path, NativeFiles.writer(Format.NPZ, arrays, Map.of()));
  }

  /**
   * Writes the bytes of {@link #write(Map, Path)} to a stream. The tensors are read twice, since
   * each one's checksum comes before it.
   */
  public static void write(Map<String, Tensor> arrays, OutputStream out) throws IOException {
    Sink.write(out, NativeFiles.writer(Format.NPZ, arrays, Map.of()));
  }

  /** Saves as {@code numpy.savez_compressed} does, in the map's order. */
  public static void writeCompressed(Map<String, Tensor> arrays, Path path) throws IOException {
    Sink.save(path, NativeFiles.writer(Format.COMPRESSED_NPZ, arrays, Map.of()));
  }

  /** Writes to a stream. See {@link #writeCompressed(Map, Path)}. */
  public static void writeCompressed(Map<String, Tensor> arrays, OutputStream out)
      throws IOException {
    Sink.write(out, NativeFiles.writer(Format.COMPRESSED_NPZ, arrays, Map.of()));
  }
}

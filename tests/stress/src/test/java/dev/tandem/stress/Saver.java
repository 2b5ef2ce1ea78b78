package dev.tandem.stress;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Archive;
import dev.tandem.io.Csv;
import dev.tandem.io.Nd4jFormat;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.io.Safetensors;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Each way to save a matrix and read it back. An archive holds it in two halves. */
enum Saver {
  NPY,
  APPEND,
  NPZ,
  COMPRESSED,
  SAFETENSORS,
  SHARDED,
  ND4J,
  CSV,
  SERIAL;

  static final List<Saver> TO_PATHS =
      List.of(NPY, APPEND, NPZ, COMPRESSED, SAFETENSORS, SHARDED, ND4J, CSV);
  static final List<Saver> TO_STREAMS =
      List.of(NPY, NPZ, COMPRESSED, SAFETENSORS, ND4J, CSV, SERIAL);

  private interface Writer {
    void write(Map<String, Tensor> halves) throws IOException;
  }

  void write(Tensor matrix, Path path) throws IOException {
    switch (this) {
      case NPY -> Npy.write(matrix, path);
      case APPEND -> Npy.append(matrix, path);
      case NPZ -> split(matrix, halves -> Npz.write(halves, path));
      case COMPRESSED -> split(matrix, halves -> Npz.writeCompressed(halves, path));
      case SAFETENSORS -> split(matrix, halves -> Safetensors.write(halves, path));
      case SHARDED -> split(matrix, halves -> Safetensors.writeSharded(halves, Map.of(), 1, path));
      case ND4J -> Nd4jFormat.write(matrix, path);
      case CSV -> Csv.write(matrix, path);
      case SERIAL -> throw new AssertionError(this + " takes no path");
    }
  }

  Tensor read(Path path) throws IOException {
    return switch (this) {
      case NPY, APPEND -> Npy.read(path);
      case NPZ, COMPRESSED -> join(Npz.open(path));
      case SAFETENSORS, SHARDED -> join(Safetensors.open(path));
      case ND4J -> Nd4jFormat.read(path);
      case CSV -> Csv.read(path);
      case SERIAL -> throw new AssertionError(this + " takes no path");
    };
  }

  void write(Tensor matrix, OutputStream out) throws IOException {
    switch (this) {
      case NPY -> Npy.write(matrix, out);
      case NPZ -> split(matrix, halves -> Npz.write(halves, out));
      case COMPRESSED -> split(matrix, halves -> Npz.writeCompressed(halves, out));
      case SAFETENSORS -> split(matrix, halves -> Safetensors.write(halves, out));
      case ND4J -> Nd4jFormat.write(matrix, out);
      case CSV -> Csv.write(matrix, out);
      case SERIAL -> {
        ObjectOutputStream objects = new ObjectOutputStream(out);
        objects.writeObject(matrix);
        objects.flush();
      }
      case APPEND, SHARDED -> throw new AssertionError(this + " takes no stream");
    }
  }

  byte[] bytesOf(Tensor matrix) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    write(matrix, bytes);
    return bytes.toByteArray();
  }

  Tensor read(InputStream in) throws IOException, ClassNotFoundException {
    return switch (this) {
      case NPY -> Npy.read(in);
      case NPZ, COMPRESSED -> join(Npz.open(in));
      case SAFETENSORS -> join(Safetensors.open(in));
      case ND4J -> Nd4jFormat.read(in);
      case CSV -> Csv.read(in);
      case SERIAL -> (Tensor) new ObjectInputStream(in).readObject();
      case APPEND, SHARDED -> throw new AssertionError(this + " takes no stream");
    };
  }

  private static void split(Tensor matrix, Writer writer) throws IOException {
    try (Tensor top = matrix.get(Index.until(matrix.size(0) / 2));
        Tensor bottom = matrix.get(Index.from(top.size(0)))) {
      writer.write(new TreeMap<>(Map.of("top", top, "bottom", bottom)));
    }
  }

  private static Tensor join(Archive archive) throws IOException {
    try (archive;
        Tensor top = archive.get("top");
        Tensor bottom = archive.get("bottom")) {
      return Tensors.concat(0, top, bottom);
    }
  }
}

package dev.tandem.io;

import dev.tandem.Tensor;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeArchive;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Shards;
import dev.tandem.internal.io.Sink;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Hugging Face's format for model weights. It holds all 13 dtypes, in C order. Its 8-bit floats are
 * read as BFLOAT16, which holds each exactly.
 */
public final class Safetensors extends Archive {
  private final Map<String, String> metadata = new TreeMap<>();

  private Safetensors(List<NativeArchive> files) {
    super(files);
    files.forEach(file -> file.metadata().forEach(metadata::putIfAbsent));
  }

  /**
   * {@return the tensors of a file, or of a sharded checkpoint} Only headers are read.
   *
   * @param path a safetensors file, or an index such as {@code model.safetensors.index.json} with
   *     its shards in the same folder
   */
  public static Safetensors open(Path path) throws IOException {
    return new Safetensors(
        Shards.isIndex(path)
            ? Shards.open(path)
            : List.of(NativeArchive.open(Format.SAFETENSORS, path)));
  }

  /** {@return the tensors in a stream} Its bytes are held in native memory until it is closed. */
  public static Safetensors open(InputStream in) throws IOException {
    return new Safetensors(List.of(NativeArchive.open(Format.SAFETENSORS, in)));
  }

  /** {@return the file's free-form metadata, sorted by key} Where shards differ, the first wins. */
  public Map<String, String> metadata() {
    return Collections.unmodifiableMap(metadata);
  }

  /** {@return what the file calls a tensor's dtype, such as F32 or F8_E4M3} */
  public String typeName(String name) {
    return storedType(name);
  }

  /** Saves tensors with no metadata. See {@link #write(Map, Map, Path)}. */
  public static void write(Map<String, Tensor> tensors, Path path) throws IOException {
    write(tensors, Map.of(), path);
  }

  /**
   * Saves tensors, the widest dtypes first so that each is aligned, and else in the map's order.
   */
  public static void write(Map<String, Tensor> tensors, Map<String, String> metadata, Path path)
      throws IOException {
    Sink.save(path, NativeFiles.writer(Format.SAFETENSORS, tensors, metadata));
  }

  /** Writes to a stream, with no metadata. See {@link #write(Map, Map, Path)}. */
  public static void write(Map<String, Tensor> tensors, OutputStream out) throws IOException {
    write(tensors, Map.of(), out);
  }

  /** Writes to a stream. See {@link #write(Map, Map, Path)}. */
  public static void write(
      Map<String, Tensor> tensors, Map<String, String> metadata, OutputStream out)
      throws IOException {
    Sink.write(out, NativeFiles.writer(Format.SAFETENSORS, tensors, metadata));
  }

  /**
   * Saves a sharded checkpoint, with the metadata in every shard. The index is replaced last, and
   * no shard that it names is overwritten, so a failure leaves an old checkpoint whole. Of saves
   * that threads or processes make at once, the last to end is kept, whole.
   *
   * @param maxShardBytes the most bytes of elements in a shard; a larger tensor has one to itself
   * @param index such as {@code model.safetensors.index.json}, which gets shards such as {@code
   *     model-00001-of-00003.safetensors} beside it
   */
  public static void writeSharded(
      Map<String, Tensor> tensors, Map<String, String> metadata, long maxShardBytes, Path index)
      throws IOException {
    Shards.write(tensors, metadata, index, maxShardBytes);
  }
}

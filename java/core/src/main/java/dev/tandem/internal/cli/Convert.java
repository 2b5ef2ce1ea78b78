package dev.tandem.internal.cli;

import dev.tandem.Tensor;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import dev.tandem.io.Gguf;
import dev.tandem.io.GgufType;
import dev.tandem.io.GgufValue;
import dev.tandem.io.Safetensors;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Writes the arrays of a file in another format. */
final class Convert {
  /** By the value of {@code --to}, or else by extension. */
  private static final Map<String, Format> FORMATS =
      Map.of(
          "npy", Format.NPY,
          "npz", Format.NPZ,
          "safetensors", Format.SAFETENSORS,
          "sharded", Format.SHARD_INDEX,
          "json", Format.SHARD_INDEX,
          "gguf", Format.GGUF,
          "nd4j", Format.ND4J,
          "bin", Format.ND4J,
          "csv", Format.CSV);

  private static final String DEFAULT_SHARD_BYTES = "5000000000";

  private Convert() {}

  static void run(Contents contents, Arguments arguments, Progress progress, PrintStream err)
      throws IOException, Arguments.Misuse {
    Path path = arguments.files().get(1);
    Format format = formatOf(path, arguments);
    if (format == Format.GGUF) {
      toGguf(contents, arguments.quantization(), path, err);
      return;
    } else if (arguments.quantization().isPresent()) {
      throw new Arguments.Misuse("--quantize is for GGUF, not " + format.title());
    }
    boolean holdsOne = format == Format.NPY || format == Format.ND4J || format == Format.CSV;
    int count = contents.names().size();
    if (holdsOne && count != 1) {
      throw new Arguments.Misuse(
          format.title()
              + " holds one array, and "
              + contents.path
              + " has "
              + count
              + ": pick one with --member");
    }
    Map<String, String> metadata = contents.textMetadata();
    Map<String, Tensor> arrays = new LinkedHashMap<>();
    long bytes = 0;
    for (String name : contents.names()) {
      Tensor array = contents.load(name);
      arrays.put(name, array);
      bytes += array.length() * array.dtype().byteSize();
    }
    if (format == Format.SHARD_INDEX) {
      Safetensors.writeSharded(arrays, metadata, shardBytes(arguments), path);
    } else {
      Sink.Writer writer =
          format == Format.CSV
              ? NativeFiles.csvWriter(arrays.values().iterator().next(), contents.columns)
              : NativeFiles.writer(format, arrays, metadata);
      progress.save(path, bytes, format != Format.CSV && format != Format.COMPRESSED_NPZ, writer);
    }
    if (!contents.columns.isEmpty() && format != Format.CSV) {
      err.println("tandem: " + format.title() + " does not keep the names of the columns");
    }
    if (!contents.metadata.isEmpty()
        && format != Format.SAFETENSORS
        && format != Format.SHARD_INDEX) {
      err.println("tandem: " + format.title() + " does not keep the metadata");
    } else if (metadata.size() < contents.metadata.size()) {
      err.println("tandem: " + format.title() + " does not keep the arrays of the metadata");
    }
  }

  /** What is packed stays as it is, unless it is to be cast or packed in another way. */
  private static void toGguf(
      Contents contents, Optional<Quantization> wanted, Path path, PrintStream err)
      throws IOException {
    Map<String, Tensor> plain = new LinkedHashMap<>();
    Map<String, Quantized> packed = new LinkedHashMap<>();
    int unfit = 0;
    for (String name : contents.names()) {
      Quantized old = contents.packed(name).orElse(null);
      Tensor array = old == null ? contents.load(name) : null;
      long[] shape = old == null ? Objects.requireNonNull(array).shape() : old.shape();
      boolean isMatrix = shape.length >= 2 && (array == null || array.dtype().isFloatingPoint());
      Quantization format =
          wanted.filter(q -> isMatrix && shape[shape.length - 1] % q.blockSize() == 0).orElse(null);
      unfit += wanted.isPresent() && isMatrix && format == null ? 1 : 0;
      if (old != null && (format == null || format == old.quantization())) {
        packed.put(name, old);
      } else if (format == null) {
        plain.put(name, Objects.requireNonNull(array));
      } else {
        try (Tensor floats = array == null ? contents.load(name) : array) {
          packed.put(name, Quantized.of(floats, format));
        }
      }
    }
    Map<String, GgufValue> metadata = new LinkedHashMap<>(contents.metadata);
    if (wanted.isPresent() || contents.isCast()) {
      metadata.remove("general.file_type");
    }
    if (!packed.isEmpty()) {
      metadata.putIfAbsent("general.quantization_version", GgufValue.of(GgufType.UINT32, 2));
    }
    Gguf.write(plain, packed, metadata, path);
    if (unfit > 0) {
      err.println(
          "tandem: %d matrices keep their type, since their rows are no multiple of %d"
              .formatted(unfit, wanted.orElseThrow().blockSize()));
    }
    if (!contents.columns.isEmpty()) {
      err.println("tandem: GGUF does not keep the names of the columns");
    }
  }

  private static Format formatOf(Path path, Arguments arguments) throws Arguments.Misuse {
    String extension = String.valueOf(path.getFileName()).replaceFirst("(?s).*\\.", "");
    String name = arguments.option("to").orElse(extension);
    Format format = FORMATS.get(name.toLowerCase(Locale.ROOT));
    if (format == null) {
      throw new Arguments.Misuse(
          "'"
              + name
              + "' is no format: use --to with npy, npz, safetensors, sharded, gguf, nd4j or csv");
    } else if (arguments.option("compress").isEmpty()) {
      return format;
    } else if (format != Format.NPZ) {
      throw new Arguments.Misuse("--compress is for npz, not " + format.title());
    }
    return Format.COMPRESSED_NPZ;
  }

  private static long shardBytes(Arguments arguments) throws Arguments.Misuse {
    String bytes = arguments.option("shard-bytes").orElse(DEFAULT_SHARD_BYTES);
    if (!bytes.matches("[1-9]\\d{0,17}")) {
      throw new Arguments.Misuse("--shard-bytes cannot be '" + bytes + "'");
    }
    return Long.parseLong(bytes);
  }
}

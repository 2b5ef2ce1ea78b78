package dev.tandem.io;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Layout;
import dev.tandem.internal.io.Facts;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeArchive;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * The format of llama.cpp: typed metadata, and tensors that may be packed.
 *
 * <p>Shapes are in C order, which is the reverse of the file's. {@link #get(String)}, {@link #map}
 * and {@link #header} take a packed tensor as FLOAT32; {@link #quantized} leaves it packed.
 */
public final class Gguf extends Archive {
  private final Map<String, GgufValue> metadata;

  private Gguf(NativeArchive file) {
    super(List.of(file));
    metadata = Collections.unmodifiableMap(GgufValue.decode(file.typedMetadata()));
  }

  /** {@return the tensors of a file of version 2 or 3} Only its header is read. */
  public static Gguf open(Path path) throws IOException {
    return new Gguf(NativeArchive.open(Format.GGUF, path));
  }

  /** {@return the tensors in a stream} Its bytes are held in native memory until it is closed. */
  public static Gguf open(InputStream in) throws IOException {
    return new Gguf(NativeArchive.open(Format.GGUF, in));
  }

  /** {@return the file's metadata, in its order} */
  public Map<String, GgufValue> metadata() {
    return metadata;
  }

  /** {@return what GGUF calls a tensor's type, such as F32 or Q4_K, even if Tandem lacks it} */
  public String typeName(String name) {
    return storedType(name);
  }

  /** {@return how a tensor is packed, if {@link #quantized} can read it} */
  public Optional<Quantization> quantization(String name) {
    String type = typeName(name);
    return Arrays.stream(Quantization.values()).filter(each -> each.name().equals(type)).findAny();
  }

  /**
   * {@return a packed tensor, read into memory of its own}
   *
   * @throws FormatException if Tandem lacks its type; others can still be read
   * @throws DTypeException if it is not packed
   */
  public Quantized quantized(String name) throws IOException {
    return packed(name, /* map= */ false);
  }

  /** {@return a packed tensor over the file's pages, as {@link #map} gives a plain one} */
  public Quantized mapQuantized(String name) throws IOException {
    return packed(name, /* map= */ true);
  }

  private Quantized packed(String name, boolean map) throws IOException {
    // This refuses a type that Tandem lacks.
    super.describe(name);
    Quantization quantization =
        quantization(name)
            .orElseThrow(
                () ->
                    new DTypeException(
                        "'%s' is %s, and not packed: use get or map"
                            .formatted(name, typeName(name))));
    try (Tensor blocks = super.read(name, map)) {
      return Quantized.ofBlocks(blocks, quantization);
    }
  }

  @Override
  Tensor read(String name, boolean map) throws IOException {
    if (quantization(name).isEmpty()) {
      return super.read(name, map);
    }
    try (Quantized packed = packed(name, map)) {
      return packed.dequantize(DType.FLOAT32);
    }
  }

  @Override
  Facts describe(String name) throws IOException {
    Facts stored = super.describe(name);
    Quantization packed = quantization(name).orElse(null);
    if (packed == null) {
      return stored;
    }
    long[] shape = stored.layout().shape().clone();
    shape[shape.length - 1] = shape[shape.length - 1] / packed.blockBytes() * packed.blockSize();
    return new Facts(DType.FLOAT32, Order.C, false, Layout.dense(shape, Order.C));
  }

  /**
   * Saves a file of version 3, with each map in its order. A tensor has at most 4 axes and a name
   * of at most 63 bytes, as other readers ask.
   *
   * @param tensors of floats or signed integers
   * @param packed under other names
   * @param metadata its {@code general.alignment}, if any, is that of the tensors
   */
  public static void write(
      Map<String, Tensor> tensors,
      Map<String, Quantized> packed,
      Map<String, GgufValue> metadata,
      Path path)
      throws IOException {
    try (Scope scope = Scope.open()) {
      Sink.save(path, writer(tensors, packed, metadata));
    }
  }

  /** Writes to a stream. See {@link #write(Map, Map, Map, Path)}. */
  public static void write(
      Map<String, Tensor> tensors,
      Map<String, Quantized> packed,
      Map<String, GgufValue> metadata,
      OutputStream out)
      throws IOException {
    try (Scope scope = Scope.open()) {
      Sink.write(out, writer(tensors, packed, metadata));
    }
  }

  private static Sink.Writer writer(
      Map<String, Tensor> tensors, Map<String, Quantized> packed, Map<String, GgufValue> metadata) {
    Map<String, Tensor> members = new LinkedHashMap<>(tensors);
    Map<String, String> types = new HashMap<>();
    packed.forEach(
        (name, weight) -> {
          Objects.requireNonNull(weight, () -> "the tensor '" + name + "' is null");
          if (members.put(name, weight.blocks()) != null) {
            throw new IllegalArgumentException("two tensors are named '" + name + "'");
          }
          types.put(name, weight.quantization().name());
        });
    return NativeFiles.ggufWriter(members, types, Bulk.tensorOf(GgufValue.encode(metadata)));
  }
}

package dev.tandem.internal.io;

import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Scopes;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.channels.FileChannel.MapMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The calls into the native readers and writers, which throw {@link IOException} undeclared. */
public final class NativeFiles {
  /** In the order of the native {@code MapMode}. */
  private static final List<MapMode> MODES =
      List.of(MapMode.READ_ONLY, MapMode.PRIVATE, MapMode.READ_WRITE);

  /** What a CSV file holds. */
  public record Table(Tensor values, List<String> names, List<String> preamble) {}

  private NativeFiles() {}

  public static Format formatOf(Source source) throws IOException {
    return Format.of(NativeOps.fileFormat(source.place));
  }

  public static Tensor read(Format format, Source source) throws IOException {
    long[] facts = Facts.blank();
    return tensor(
        NativeOps.fileRead(format.code(), source.place, source.length, Scopes.policy(), facts),
        facts);
  }

  public static Facts header(Format format, Source source) throws IOException {
    long[] facts = Facts.blank();
    NativeOps.fileHeader(format.code(), source.place, facts);
    return Facts.parse(facts);
  }

  /** Maps an npy file, or reads one that native code cannot open. */
  public static Tensor map(Source source, MapMode mode) throws IOException {
    int code = MODES.indexOf(mode);
    if (code < 0) {
      throw new IllegalArgumentException("the mode is one of " + MODES + ", not " + mode);
    } else if (source.place instanceof byte[] path) {
      long[] facts = Facts.blank();
      return tensor(NativeOps.npyMap(path, code, Scopes.policy(), facts), facts);
    } else if (mode == MapMode.READ_WRITE) {
      throw new IOException("only a file of the default file system can be mapped for writing");
    }
    return read(Format.NPY, source);
  }

  /** Adds rows to an npy file. Returns false, with nothing changed, if it cannot grow in place. */
  public static boolean append(Source source, Tensor rows) throws IOException {
    try {
      return source.place instanceof byte[] path
          && NativeOps.npyAppend(path, words(List.of(rows)), Scopes.policy());
    } finally {
      Reference.reachabilityFence(rows);
    }
  }

  /** {@code settings} holds keys, each followed by its value. */
  public static Table readCsv(Source source, List<String> settings) throws IOException {
    long[] facts = Facts.blank();
    byte[][] labels = new byte[1][];
    long handle =
        NativeOps.csvRead(source.place, Strings.encode(settings), Scopes.policy(), facts, labels);
    Tensor values = tensor(handle, facts);
    List<String> text = List.copyOf(Strings.decode(labels[0]));
    int preamble = 1 + Integer.parseInt(text.get(0));
    return new Table(values, text.subList(1, preamble), text.subList(preamble, text.size()));
  }

  /** The name of each tensor's shard. */
  static Map<String, String> readShardIndex(Source source) throws IOException {
    return Strings.decodePairs(NativeOps.shardIndexRead(source.place));
  }

  static byte[] encodeShardIndex(Map<String, String> shards, long bytes) {
    return NativeOps.shardIndexEncode(Strings.encode(shards), bytes);
  }

  public static Sink.Writer writer(Format format, Tensor... tensors) {
    return writer(format, List.of(tensors), List.of(), Map.of());
  }

  public static Sink.Writer writer(
      Format format, Map<String, Tensor> members, Map<String, String> metadata) {
    List<String> names = new ArrayList<>();
    List<Tensor> tensors = new ArrayList<>();
    members.forEach(
        (name, tensor) -> {
          names.add(name);
          tensors.add(Objects.requireNonNull(tensor, () -> "the tensor '" + name + "' is null"));
        });
    return writer(format, tensors, names, metadata);
  }

  public static Sink.Writer csvWriter(Tensor tensor, List<String> columnNames) {
    return writer(Format.CSV, List.of(tensor), columnNames, Map.of());
  }

  private static Sink.Writer writer(
      Format format, List<Tensor> tensors, List<String> names, Map<String, String> metadata) {
    byte[] encodedNames = Strings.encode(names);
    byte[] encodedMetadata = Strings.encode(metadata);
    return sink -> {
      try {
        NativeOps.fileWrite(
            format.code(),
            words(tensors),
            encodedNames,
            encodedMetadata,
            sink.place,
            Scopes.policy());
      } finally {
        Reference.reachabilityFence(tensors);
      }
    };
  }

  static Tensor tensor(long handle, long[] facts) {
    return Internals.tensor(handle, Facts.parse(facts).layout());
  }

  /** The handle and the layout of each tensor. */
  private static long[] words(List<Tensor> tensors) {
    long[] words = new long[tensors.stream().mapToInt(t -> 1 + Internals.layout(t).words()).sum()];
    int at = 0;
    for (Tensor tensor : tensors) {
      Layout layout = Internals.layout(tensor);
      words[at] = Internals.owner(tensor).handle("write");
      at = layout.writeTo(words, at + 1);
    }
    return words;
  }
}

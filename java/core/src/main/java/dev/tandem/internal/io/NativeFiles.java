package dev.tandem.internal.io;

import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Scopes;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.lang.ref.Reference;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.AccessMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The calls into the native readers and writers, which throw {@link IOException} undeclared. */
public final class NativeFiles {
  private static final Map<MapMode, Integer> MODES =
      Map.of(
          MapMode.READ_ONLY, Abi.MapMode.READ_ONLY,
          MapMode.PRIVATE, Abi.MapMode.COPY_ON_WRITE,
          MapMode.READ_WRITE, Abi.MapMode.WRITABLE);

  /** What a CSV file holds. */
  public record Table(Tensor values, List<String> names, List<String> preamble) {}

  private NativeFiles() {}

  public static Format formatOf(Source source) throws IOException {
    return Format.of(UnpinnedInput.read(source, NativeOps::fileFormat));
  }

  public static Tensor read(Format format, Source source) throws IOException {
    Arrival array = new Arrival();
    long policy = Scopes.policy();
    UnpinnedInput.Reader<Arrival> reader =
        from ->
            array.receive(
                NativeOps.fileRead(format.code(), from, source.length, policy, array.facts));
    return UnpinnedInput.read(source, reader).tensor();
  }

  /** Each npy array up to the end of a stream. */
  public static List<Tensor> readAll(InputStream in) throws IOException {
    PushbackInputStream rest = new PushbackInputStream(Source.checked(in));
    List<Tensor> arrays = new ArrayList<>();
    try {
      for (int next = rest.read(); next >= 0; next = rest.read()) {
        rest.unread(next);
        arrays.add(read(Format.NPY, Source.of(rest)));
      }
    } catch (IOException | RuntimeException failure) {
      arrays.forEach(Tensor::close);
      throw failure;
    }
    return List.copyOf(arrays);
  }

  public static Facts header(Format format, Source source) throws IOException {
    long[] facts = Facts.blank();
    return UnpinnedInput.read(
        source,
        from -> {
          NativeOps.fileHeader(format.code(), from, facts);
          return Facts.parse(facts);
        });
  }

  /** Maps an npy file, or reads one that native code cannot open. */
  public static Tensor map(Source source, MapMode mode) throws IOException {
    int code = MODES.getOrDefault(mode, -1);
    if (code < 0) {
      throw new IllegalArgumentException(
          "the mode is one of [READ_ONLY, PRIVATE, READ_WRITE], not " + mode);
    } else if (source.place instanceof byte[] path) {
      Arrival array = new Arrival();
      Relay.Call<Arrival> map =
          () -> array.receive(NativeOps.npyMap(path, code, Scopes.policy(), array.facts));
      return (mode == MapMode.READ_WRITE ? WritableMaps.map(map) : map.run()).tensor();
    } else if (mode == MapMode.READ_WRITE) {
      throw new IOException("only a file of the default file system can be mapped for writing");
    }
    return read(Format.NPY, source);
  }

  /** Adds rows to an npy file. Returns false, with nothing changed, if it cannot grow in place. */
  static boolean append(Tensor rows, Path file) throws IOException {
    if (!NativePaths.isLocalFile(file)) {
      return false;
    }
    // Java's exception for a missing permission is the one that users can catch by type.
    file.getFileSystem().provider().checkAccess(file, AccessMode.READ, AccessMode.WRITE);
    byte[] path = NativePaths.bytesOf(file);
    long[] words = words(List.of(rows));
    long policy = Scopes.policy();
    try {
      return Relay.blocking(() -> NativeOps.npyAppend(path, words, policy));
    } finally {
      Reference.reachabilityFence(rows);
    }
  }

  /** {@code settings} holds keys, each followed by its value. */
  public static Table readCsv(Source source, List<String> settings) throws IOException {
    Arrival array = new Arrival();
    byte[][] labels = new byte[1][];
    byte[] options = Strings.encode(settings);
    long policy = Scopes.policy();
    UnpinnedInput.Reader<Arrival> reader =
        from -> array.receive(NativeOps.csvRead(from, options, policy, array.facts, labels));
    Tensor values = UnpinnedInput.read(source, reader).tensor();
    List<String> text = List.copyOf(Strings.decode(labels[0]));
    int preamble = 1 + Integer.parseInt(text.get(0));
    return new Table(values, text.subList(1, preamble), text.subList(preamble, text.size()));
  }

  /** The name of each tensor's shard. */
  static Map<String, String> readShardIndex(Source source) throws IOException {
    return Strings.decodePairs(UnpinnedInput.read(source, NativeOps::shardIndexRead));
  }

  static byte[] encodeShardIndex(Map<String, String> shards, long bytes) {
    return NativeOps.shardIndexEncode(Strings.encode(shards), bytes);
  }

  public static Sink.Writer writer(Format format, Tensor... tensors) {
    return writer(format, List.of(tensors), List.of(), Map.of());
  }

  public static Sink.Writer writer(
      Format format, Map<String, Tensor> members, Map<String, String> metadata) {
    return writer(format, tensorsOf(members), new ArrayList<>(members.keySet()), metadata);
  }

  private static List<Tensor> tensorsOf(Map<String, Tensor> members) {
    List<Tensor> tensors = new ArrayList<>();
    members.forEach(
        (name, tensor) ->
            tensors.add(Objects.requireNonNull(tensor, () -> "the tensor '" + name + "' is null")));
    return tensors;
  }

  /** {@code types} names those of the members that are blocks, and {@code metadata} is encoded. */
  public static Sink.Writer ggufWriter(
      Map<String, Tensor> members, Map<String, String> types, Tensor metadata) {
    List<String> names = new ArrayList<>(members.keySet());
    List<Tensor> tensors = tensorsOf(members);
    names.add("");
    tensors.add(metadata);
    return writer(Format.GGUF, tensors, names, types);
  }

  public static Sink.Writer csvWriter(Tensor tensor, List<String> columnNames) {
    return writer(Format.CSV, List.of(tensor), columnNames, Map.of());
  }

  private static Sink.Writer writer(
      Format format, List<Tensor> tensors, List<String> names, Map<String, String> metadata) {
    byte[] encodedNames = Strings.encode(names);
    byte[] encodedMetadata = Strings.encode(metadata);
    return sink -> {
      long[] words = words(tensors);
      long policy = Scopes.policy();
      double bytes = 0;
      for (Tensor tensor : tensors) {
        bytes += (double) tensor.length() * tensor.dtype().byteSize();
      }
      try {
        UnpinnedOutput.write(
            sink,
            bytes,
            to ->
                NativeOps.fileWrite(
                    format.code(), words, encodedNames, encodedMetadata, to, policy));
      } finally {
        Reference.reachabilityFence(tensors);
      }
    };
  }

  /** The handle, dtype and layout of each tensor. */
  private static long[] words(List<Tensor> tensors) {
    long[] words = new long[tensors.stream().mapToInt(t -> 2 + Internals.layout(t).words()).sum()];
    int at = 0;
    for (Tensor tensor : tensors) {
      Layout layout = Internals.layout(tensor);
      words[at] = Internals.owner(tensor).handle("write");
      words[at + 1] = tensor.dtype().code();
      at = layout.writeTo(words, at + 2);
    }
    return words;
  }
}

package dev.tandem.internal.cli;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.NativePaths;
import dev.tandem.internal.io.Source;
import dev.tandem.io.Archive;
import dev.tandem.io.Csv;
import dev.tandem.io.CsvOptions;
import dev.tandem.io.CsvTable;
import dev.tandem.io.FormatException;
import dev.tandem.io.Gguf;
import dev.tandem.io.GgufType;
import dev.tandem.io.GgufValue;
import dev.tandem.io.Nd4jFormat;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.io.Safetensors;
import dev.tandem.nn.Quantized;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The arrays of a command's input, whatever its format. Tensors join the caller's scope. */
final class Contents implements AutoCloseable {
  private interface Loader {
    Tensor load() throws IOException;
  }

  private interface StreamReader {
    Tensor read(InputStream in) throws IOException;
  }

  final Path path;
  final Format format;
  final Map<String, GgufValue> metadata = new LinkedHashMap<>();
  List<String> columns = List.of();
  List<String> preamble = List.of();

  private final Map<String, Loader> members = new LinkedHashMap<>();
  private final Optional<DType> dtype;
  private @Nullable Archive archive;

  private Contents(Path path, Format format, Optional<DType> dtype) {
    this.path = path;
    this.format = format;
    this.dtype = dtype;
  }

  static Contents open(Arguments arguments, Progress progress)
      throws IOException, Arguments.Misuse {
    Path path = arguments.files().get(0);
    if (Files.exists(path) && !Files.isRegularFile(path)) {
      throw new FileSystemException(path.toString(), null, "it is a folder or a pipe, not a file");
    }
    Format format = Source.read(path, NativeFiles::formatOf);
    if (format != Format.CSV) {
      arguments.checkNoCsv();
    }
    Contents contents = new Contents(path, format, arguments.dtype());
    switch (format) {
      case CSV -> contents.addTable(arguments.csv(), progress);
      case NPY -> contents.addNpy(progress);
      case ND4J -> contents.addAll(Nd4jFormat::read, progress);
      case NPZ -> contents.addArchive(Npz.open(path));
      case DL4J_MODEL -> contents.addArchive(Nd4jFormat.openModel(path));
      case GGUF -> contents.addArchive(Gguf.open(path));
      default -> contents.addArchive(Safetensors.open(path));
    }
    arguments.option("member").ifPresent(contents::keepOnly);
    return contents;
  }

  List<String> names() {
    return List.copyOf(members.keySet());
  }

  Tensor load(String name) throws IOException {
    Tensor array = loader(name).load();
    DType wanted = dtype.orElse(array.dtype());
    if (wanted == array.dtype()) {
      return array;
    }
    Tensor cast = array.castTo(wanted);
    if (!Pairs.isInexact(wanted) && !cast.contentEquals(array)) {
      throw new FormatException(
          path + ": '" + name + "' has values that " + wanted.numpyName() + " cannot hold");
    }
    return cast;
  }

  boolean isCast() {
    return dtype.isPresent();
  }

  /** A member as the file has packed it, unless another dtype is asked for. */
  Optional<Quantized> packed(String name) throws IOException {
    return dtype.isEmpty() && archive instanceof Gguf file && file.quantization(name).isPresent()
        ? Optional.of(file.mapQuantized(name))
        : Optional.empty();
  }

  /** What the file calls the type of a member that is widened as it is read. */
  Optional<String> narrowType(String name) {
    if (dtype.isEmpty() && archive instanceof Gguf file) {
      return file.quantization(name).map(Enum::name);
    }
    return dtype.isEmpty() && archive instanceof Safetensors file
        ? Optional.of(file.typeName(name)).filter(type -> type.startsWith("F8_"))
        : Optional.empty();
  }

  /** The metadata as safetensors can hold it, which leaves out arrays. */
  Map<String, String> textMetadata() {
    Map<String, String> texts = new LinkedHashMap<>();
    metadata.forEach(
        (key, value) -> {
          if (value.type() != GgufType.ARRAY) {
            texts.put(key, value.type() == GgufType.STRING ? value.asString() : value.toString());
          }
        });
    return texts;
  }

  @Override
  public void close() {
    if (archive != null) {
      archive.close();
    }
  }

  private Loader loader(String name) {
    Loader loader = members.get(name);
    if (loader == null) {
      throw new NoSuchElementException(path + " has no array '" + name + "': inspect lists them");
    }
    return loader;
  }

  private void keepOnly(String name) {
    if (!members.containsKey(name)) {
      close();
    }
    Loader loader = loader(name);
    members.clear();
    members.put(name, loader);
  }

  /** A lone array is named after its file. */
  private String stem() {
    return String.valueOf(path.getFileName()).replaceFirst("(?<=.)\\.[^.]*(\\.gz)?$", "");
  }

  private void addTable(CsvOptions options, Progress progress) throws IOException {
    try (InputStream in = progress.reading(path)) {
      CsvTable table = Csv.readTable(in, options);
      columns = table.columnNames();
      preamble = table.preamble();
      members.put(stem(), table::values);
    } catch (IOException failure) {
      throw NativePaths.named(path, failure);
    }
  }

  private void addNpy(Progress progress) throws IOException {
    Tensor first = Npy.map(path);
    try (InputStream in = Files.newInputStream(path)) {
      Npy.header(in);
      in.skipNBytes(first.length() * first.dtype().byteSize());
      if (!startsArray(in)) {
        members.put(stem(), () -> first);
        return;
      }
    }
    addAll(Npy::read, progress);
  }

  /** Other bytes after an array are what an interrupted append leaves, and NumPy ignores them. */
  private static boolean startsArray(InputStream in) throws IOException {
    return in.read() == 0x93 && in.read() == 'N' && in.read() == 'U';
  }

  private void addAll(StreamReader reader, Progress progress) throws IOException {
    List<Tensor> arrays = new ArrayList<>();
    try (InputStream in = new BufferedInputStream(progress.reading(path))) {
      for (in.mark(1); in.read() >= 0; in.mark(1)) {
        in.reset();
        arrays.add(reader.read(in));
      }
    } catch (FormatException failure) {
      String where = arrays.isEmpty() ? "" : "after " + arrays.size() + " array(s): ";
      throw NativePaths.named(path, new FormatException(where + failure.getMessage()));
    }
    for (Tensor array : arrays) {
      members.put(arrays.size() == 1 ? stem() : "arr_" + members.size(), () -> array);
    }
  }

  private void addArchive(Archive opened) {
    archive = opened;
    // Reading checks a zip's checksum, which mapping would not.
    boolean maps = opened instanceof Safetensors || opened instanceof Gguf;
    for (String name : opened.names()) {
      members.put(name, () -> maps ? opened.map(name) : opened.get(name));
    }
    if (opened instanceof Safetensors tensors) {
      tensors.metadata().forEach((key, text) -> metadata.put(key, GgufValue.of(text)));
    } else if (opened instanceof Gguf tensors) {
      metadata.putAll(tensors.metadata());
    }
  }
}

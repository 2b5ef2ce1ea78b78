package dev.tandem.internal.cli;

import dev.tandem.DType;
import dev.tandem.io.CsvOptions;
import dev.tandem.nn.Quantization;
import java.nio.charset.Charset;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A command line: the command, its files, and the value of each option. */
record Arguments(String command, List<Path> files, Map<String, String> options) {
  private static final Map<String, Integer> FILE_COUNTS = Map.of("inspect", 1, "convert", 2);

  private static final Set<String> GENERAL =
      Set.of("member", "dtype", "to", "shard-bytes", "quantize");

  private static final Map<String, BiFunction<CsvOptions, String, CsvOptions>> CSV =
      Map.ofEntries(
          Map.entry("delimiter", (csv, value) -> csv.withDelimiter(mark(value))),
          Map.entry("decimal", (csv, value) -> csv.withDecimal(mark(value))),
          Map.entry("thousands", (csv, value) -> csv.withThousands(mark(value))),
          Map.entry("comment", CsvOptions::withComment),
          Map.entry("header", (csv, value) -> csv.withHeader(truth(value))),
          Map.entry("skip-lines", (csv, value) -> csv.withSkipLines(Long.parseLong(value))),
          Map.entry("max-rows", (csv, value) -> csv.withMaxRows(Long.parseLong(value))),
          Map.entry("columns", (csv, value) -> csv.withColumns(value.split(",", -1))),
          Map.entry("columns-at", (csv, value) -> csv.withColumnsAt(indices(value))),
          Map.entry("missing", (csv, value) -> csv.withMissing(value.split(",", -1))),
          Map.entry("keep-empty-rows", (csv, value) -> csv.withKeepEmptyRows(truth(value))),
          Map.entry("trailing-delimiter", (csv, value) -> csv.withTrailingDelimiter(truth(value))),
          Map.entry("charset", (csv, value) -> csv.withCharset(Charset.forName(value))));

  /** A method of {@link CsvOptions} as messages spell it, such as {@code withSkipLines(3)}. */
  private static final Pattern JAVA_OPTION =
      Pattern.compile("with([A-Z]\\w+)\\((\\.\\.\\.|\\w+|'.'|\"#?\")\\)");

  /** The command line is wrong, as opposed to a file. */
  static final class Misuse extends Exception {
    Misuse(String message) {
      super(message);
    }
  }

  static Arguments parse(List<String> words) throws Misuse {
    if (words.isEmpty()) {
      throw new Misuse("a command is missing");
    }
    String command = words.get(0);
    Integer count = FILE_COUNTS.get(command);
    if (count == null) {
      throw new Misuse("there is no command '" + command + "'");
    }
    List<Path> files = new ArrayList<>();
    Map<String, String> options = new HashMap<>();
    for (Iterator<String> rest = words.listIterator(1); rest.hasNext(); ) {
      String word = rest.next();
      String[] parts = word.replaceFirst("^--", "").split("=", 2);
      if (!word.startsWith("--")) {
        files.add(path(word));
      } else if (word.equals("--compress")) {
        options.put("compress", "");
      } else if (!GENERAL.contains(parts[0]) && !CSV.containsKey(parts[0])) {
        throw new Misuse("there is no option " + word);
      } else if (parts.length == 1 && !rest.hasNext()) {
        throw new Misuse(word + " needs a value");
      } else {
        options.put(parts[0], parts.length == 2 ? parts[1] : rest.next());
      }
    }
    if (files.size() != count) {
      throw new Misuse(command + " takes " + count + " file(s), not " + files.size());
    }
    return new Arguments(command, files, options);
  }

  private static Path path(String word) throws Misuse {
    try {
      return Path.of(word);
    } catch (InvalidPathException invalid) {
      throw new Misuse(invalid.getMessage() + "; Java needs a locale such as LC_ALL=C.UTF-8");
    }
  }

  Optional<String> option(String name) {
    return Optional.ofNullable(options.get(name));
  }

  Optional<DType> dtype() throws Misuse {
    String name = options.get("dtype");
    Optional<DType> dtype =
        Arrays.stream(DType.values()).filter(t -> t.numpyName().equalsIgnoreCase(name)).findAny();
    if (name != null && dtype.isEmpty()) {
      List<String> names = Arrays.stream(DType.values()).map(DType::numpyName).toList();
      throw new Misuse("--dtype is one of " + names + ", not '" + name + "'");
    }
    return dtype;
  }

  Optional<Quantization> quantization() throws Misuse {
    String name = options.get("quantize");
    List<Quantization> all = List.of(Quantization.values());
    Optional<Quantization> found =
        all.stream().filter(q -> q.name().equalsIgnoreCase(name)).findAny();
    if (name != null && found.isEmpty()) {
      throw new Misuse("--quantize is one of " + all + ", not '" + name + "'");
    }
    return found;
  }

  CsvOptions csv() throws Misuse {
    CsvOptions csv = dtype().map(CsvOptions.defaults()::withDType).orElse(CsvOptions.defaults());
    for (Map.Entry<String, String> option : options.entrySet()) {
      try {
        csv =
            CSV.getOrDefault(option.getKey(), (same, value) -> same).apply(csv, option.getValue());
      } catch (IllegalArgumentException invalid) {
        throw new Misuse("--" + option.getKey() + " cannot be '" + option.getValue() + "'");
      }
    }
    return csv;
  }

  /** Refuses an option that would have no effect, since the input is not CSV. */
  void checkNoCsv() throws Misuse {
    for (String name : options.keySet()) {
      if (CSV.containsKey(name)) {
        throw new Misuse("--" + name + " is for reading CSV, which " + files.get(0) + " is not");
      }
    }
  }

  /** Respells the options that a message suggests as flags. */
  static String withFlags(String message) {
    return JAVA_OPTION
        .matcher(message)
        .replaceAll(
            call -> {
              String words = call.group(1).replaceAll("(?<=[a-z])(?=[A-Z])", "-");
              String name = words.toLowerCase(Locale.ROOT);
              String value = call.group(2).equals("...") ? "" : " " + call.group(2);
              boolean known = CSV.containsKey(name) || GENERAL.contains(name);
              return Matcher.quoteReplacement(known ? "--" + name + value : call.group());
            });
  }

  private static char mark(String value) {
    String mark = Map.of("tab", "\t", "\\t", "\t", "space", " ").getOrDefault(value, value);
    if (mark.length() != 1) {
      throw new IllegalArgumentException(value);
    }
    return mark.charAt(0);
  }

  private static boolean truth(String value) {
    if (!value.matches("true|false")) {
      throw new IllegalArgumentException(value);
    }
    return Boolean.parseBoolean(value);
  }

  private static int[] indices(String value) {
    return Arrays.stream(value.split(",", -1)).mapToInt(Integer::parseInt).toArray();
  }
}

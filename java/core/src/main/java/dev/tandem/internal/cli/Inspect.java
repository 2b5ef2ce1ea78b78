package dev.tandem.internal.cli;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.io.Format;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Lists the arrays of a file. */
final class Inspect {
  private static final List<String> TITLES = List.of("name", "dtype", "shape", "min", "max", "NaN");

  /** Elements tested for NaN at a time, so that a file larger than memory needs no large mask. */
  private static final long CHUNK = 1 << 24;

  private Inspect() {}

  /** Returns whether every array could be read. Those that could not have the reason instead. */
  static boolean run(Contents contents, PrintStream out) throws IOException {
    List<List<String>> rows = new ArrayList<>(List.of(TITLES));
    for (String name : contents.names()) {
      try (Scope scope = Scope.open()) {
        rows.add(describe(printable(name), contents.load(name), contents.narrowType(name)));
      } catch (FormatException unreadable) {
        String reason = String.valueOf(unreadable.getMessage());
        String prefix = contents.path + ": member '" + name + "': ";
        rows.add(List.of(printable(name), printable(reason.replace(prefix, ""))));
      }
    }
    int count = rows.size() - 1;
    out.println(
        contents.path
            + ": "
            + contents.format.title()
            + ", "
            + count
            + (count == 1 ? " array" : " arrays"));
    contents.preamble.forEach(line -> out.println("above the table: " + printable(line)));
    if (!contents.columns.isEmpty()) {
      out.println("columns: " + printable(String.join(", ", contents.columns)));
    }
    // A GGUF value cuts itself short, since it may be a whole vocabulary.
    Map<String, ?> metadata =
        contents.format == Format.GGUF ? contents.metadata : contents.textMetadata();
    metadata.forEach((key, value) -> out.println(printable("metadata: " + key + " = " + value)));
    print(rows, out);
    return rows.stream().allMatch(row -> row.size() == TITLES.size());
  }

  private static List<String> describe(String name, Tensor array, Optional<String> stored) {
    long nans = Pairs.isInexact(array.dtype()) ? countNaN(array) : 0;
    boolean hasRange = nans < array.length() && !array.dtype().isComplex();
    return List.of(
        name,
        stored.orElse(array.dtype().numpyName()),
        Arrays.toString(array.shape()),
        hasRange ? number(nans == 0 ? array.min() : array.nanMin()) : "-",
        hasRange ? number(nans == 0 ? array.max() : array.nanMax()) : "-",
        Long.toString(nans));
  }

  private static long countNaN(Tensor array) {
    Tensor flat = (array.isContiguous() ? array : array.transpose()).reshape(array.length());
    long count = 0;
    for (long start = 0; start < flat.length(); start += CHUNK) {
      try (Scope scope = Scope.open()) {
        count += flat.get(Index.interval(start, start + CHUNK)).isNaN().sum().getLong();
      }
    }
    return count;
  }

  private static String number(Tensor scalar) {
    if (scalar.dtype() == DType.FLOAT64) {
      return Double.toString(scalar.getDouble());
    } else if (scalar.dtype().isFloatingPoint()) {
      return Float.toString((float) scalar.getDouble());
    }
    long value = scalar.getLong();
    return scalar.dtype().isUnsigned() ? Long.toUnsignedString(value) : Long.toString(value);
  }

  /** A name from a file must not be able to steer the terminal. */
  private static String printable(String text) {
    return text.replace('\t', ' ').replaceAll("\\p{Cc}", "?");
  }

  private static void print(List<List<String>> rows, PrintStream out) {
    int[] widths = new int[TITLES.size()];
    for (List<String> row : rows) {
      for (int i = 0; i < row.size() - 1; i++) {
        widths[i] = Math.max(widths[i], row.get(i).length());
      }
    }
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < row.size() - 1; i++) {
        line.append(row.get(i)).append(" ".repeat(widths[i] - row.get(i).length() + 2));
      }
      out.println(line.append(row.get(row.size() - 1)));
    }
  }
}

package dev.tandem.io;

import dev.tandem.DType;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How to read a CSV file, where its content does not tell. Immutable: each method gives a copy.
 *
 * <pre>{@code
 * Csv.read(path, CsvOptions.defaults().withColumns("x", "y").withMissing("-999"))
 * }</pre>
 */
public final class CsvOptions {
  private static final CsvOptions DEFAULTS = new CsvOptions(Map.of(), null);

  private final Map<String, List<?>> values;
  private final @Nullable Charset charset;

  private CsvOptions(Map<String, List<?>> values, @Nullable Charset charset) {
    this.values = values;
    this.charset = charset;
  }

  /** {@return the options that leave everything to the content} */
  public static CsvOptions defaults() {
    return DEFAULTS;
  }

  /**
   * {@return options that read this dtype} A value that does not fit is an error. Without it the
   * dtype is float64, and a whole number that float64 would round is an error.
   */
  public CsvOptions withDType(DType dtype) {
    return with("dtype", List.of(dtype.code()));
  }

  /** {@return options with this mark between cells} A space means any run of spaces and tabs. */
  public CsvOptions withDelimiter(char mark) {
    boolean valid = mark < 127 && !Character.isLetterOrDigit(mark) && "\"\r\n+-.".indexOf(mark) < 0;
    return mark("delimiter", mark, valid, "ASCII punctuation that no number holds, or a blank");
  }

  /** {@return options with this decimal mark, {@code '.'} or {@code ','}} */
  public CsvOptions withDecimal(char mark) {
    return mark("decimal", mark, mark == '.' || mark == ',', "a point or a comma");
  }

  /**
   * {@return options that allow this mark between groups of three digits} It is a comma, a point,
   * an apostrophe or a space, which stands for no-break spaces too.
   */
  public CsvOptions withThousands(char mark) {
    boolean valid = ",.' ".indexOf(mark) >= 0;
    return mark("thousands", mark, valid, "a comma, a point, an apostrophe or a space");
  }

  /** {@return options where comments start with this instead of {@code #}} Empty means none. */
  public CsvOptions withComment(String prefix) {
    return with("comment", List.of(prefix));
  }

  /** {@return options that say whether the first row holds the names of the columns} */
  public CsvOptions withHeader(boolean present) {
    return with("header", List.of(present));
  }

  /** {@return options that ignore this many lines at the start, whatever they hold} */
  public CsvOptions withSkipLines(long lines) {
    return count("skipLines", lines);
  }

  /** {@return options that read this many rows at most, and ignore what follows them} */
  public CsvOptions withMaxRows(long rows) {
    return count("maxRows", rows);
  }

  /**
   * {@return options that read only the columns with these names, in this order} The first name of
   * a header that starts like a comment is found both with its {@code #} and without.
   */
  public CsvOptions withColumns(String... names) {
    return with("columnsAt", List.of()).with("columns", some("columns", List.of(names)));
  }

  /** {@return options that read only these columns, counted from 0 or from the end if negative} */
  public CsvOptions withColumnsAt(int... indices) {
    List<Integer> boxed = Arrays.stream(indices).boxed().toList();
    return with("columns", List.of()).with("columnsAt", some("columnsAt", boxed));
  }

  /**
   * {@return options that read these cells as NaN, as well as empty ones and {@code NA}} A number
   * stands for all its spellings: {@code -999} is also {@code -999.0}.
   */
  public CsvOptions withMissing(String... cells) {
    return with("missing", List.of(cells));
  }

  /**
   * {@return options that say whether an empty row is a row of NaN, or is skipped} An empty row has
   * nothing but delimiters, or is a blank line in a table of one column. Without this option it is
   * skipped above and below the table, and is an error inside it.
   */
  public CsvOptions withKeepEmptyRows(boolean keep) {
    return with("keepEmptyRows", List.of(keep));
  }

  /**
   * {@return options that say whether a last column with no name and no values comes from a
   * delimiter at the end of each line, and is dropped, or is a column of NaN} Without this option
   * it is dropped under a header, and is an error without one.
   */
  public CsvOptions withTrailingDelimiter(boolean present) {
    return with("trailingDelimiter", List.of(present));
  }

  /**
   * {@return options for text in this encoding instead of UTF-8} A byte-order mark overrules it.
   */
  public CsvOptions withCharset(Charset encoding) {
    return new CsvOptions(values, Objects.requireNonNull(encoding));
  }

  /** Leaves out the names and the preamble, whose encoding then does not matter. */
  CsvOptions valuesOnly() {
    return with("valuesOnly", List.of(true));
  }

  @Nullable Charset charset() {
    return charset;
  }

  /** Keys, each followed by its value. The key of a list comes once for each element. */
  List<String> settings() {
    List<String> settings = new ArrayList<>();
    values.forEach(
        (key, list) -> list.forEach(value -> settings.addAll(List.of(key, value.toString()))));
    return settings;
  }

  private CsvOptions mark(String key, char mark, boolean valid, String rule) {
    if (!valid) {
      throw new IllegalArgumentException(key + " must be " + rule + ", not '" + mark + "'");
    }
    return with(key, List.of((int) mark));
  }

  private CsvOptions count(String key, long count) {
    if (count < 0) {
      throw new IllegalArgumentException(key + " cannot be " + count);
    }
    return with(key, List.of(count));
  }

  private static List<?> some(String key, List<?> columns) {
    if (columns.isEmpty() || columns.stream().distinct().count() < columns.size()) {
      throw new IllegalArgumentException(key + " needs distinct columns, not " + columns);
    }
    return columns;
  }

  private CsvOptions with(String key, List<?> value) {
    Map<String, List<?>> copy = new HashMap<>(values);
    copy.put(key, value);
    return new CsvOptions(copy, charset);
  }
}

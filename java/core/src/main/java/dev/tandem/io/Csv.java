package dev.tandem.io;

import dev.tandem.Tensor;
import dev.tandem.internal.io.CsvText;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import dev.tandem.internal.io.Source;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;

/**
 * Tables of numbers as text. A table is read as a float64 matrix, with empty cells and {@code NA}
 * as NaN, and {@code True} and {@code False} as 1 and 0.
 *
 * <p>Text is UTF-8, UTF-16, or UTF-32 with a byte-order mark, and may be gzipped. The delimiter,
 * decimal mark, header and title lines are told from the content. What is ambiguous or not a number
 * throws a {@link FormatException} with the line, the column and the member of {@link CsvOptions}
 * that settles it.
 */
public final class Csv {
  private Csv() {}

  /** {@return the numbers in a file} */
  public static Tensor read(Path path) throws IOException {
    return read(path, CsvOptions.defaults());
  }

  /** {@return the numbers in a file, read as the options say} */
  public static Tensor read(Path path, CsvOptions options) throws IOException {
    return readTable(path, options.valuesOnly()).values();
  }

  /** {@return the numbers in a stream} */
  public static Tensor read(InputStream in) throws IOException {
    return read(in, CsvOptions.defaults());
  }

  /** {@return the numbers in a stream, read as the options say} */
  public static Tensor read(InputStream in, CsvOptions options) throws IOException {
    return readTable(in, options.valuesOnly()).values();
  }

  /** {@return the numbers in a file, with the names of their columns} */
  public static CsvTable readTable(Path path) throws IOException {
    return readTable(path, CsvOptions.defaults());
  }

  /** {@return the numbers and names in a file, read as the options say} */
  public static CsvTable readTable(Path path, CsvOptions options) throws IOException {
    return CsvText.read(path, options.charset(), reader(options));
  }

  /** {@return the numbers in a stream, with the names of their columns} */
  public static CsvTable readTable(InputStream in) throws IOException {
    return readTable(in, CsvOptions.defaults());
  }

  /** {@return the numbers and names in a stream, read as the options say} */
  public static CsvTable readTable(InputStream in, CsvOptions options) throws IOException {
    return CsvText.read(in, options.charset(), reader(options));
  }

  private static Source.Reader<CsvTable> reader(CsvOptions options) {
    return source -> new CsvTable(NativeFiles.readCsv(source, options.settings()));
  }

  /**
   * Saves a matrix, or a vector as one column: commas, decimal points, and the fewest digits that
   * read back as the same value of the dtype.
   *
   * @throws dev.tandem.ShapeException if the rank is over 2
   */
  public static void write(Tensor tensor, Path path) throws IOException {
    write(tensor, List.of(), path);
  }

  /** Saves under a header, in UTF-8, with one name for each column or none at all. */
  public static void write(Tensor tensor, List<String> columnNames, Path path) throws IOException {
    Sink.save(path, NativeFiles.csvWriter(tensor, columnNames));
  }

  /** Writes to a stream. See {@link #write(Tensor, Path)}. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    write(tensor, List.of(), out);
  }

  /** Writes to a stream. See {@link #write(Tensor, List, Path)}. */
  public static void write(Tensor tensor, List<String> columnNames, OutputStream out)
      throws IOException {
    Sink.write(out, NativeFiles.csvWriter(tensor, columnNames));
  }
}

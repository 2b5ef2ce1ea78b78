package dev.tandem.io;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import dev.tandem.internal.io.NativeFiles;
import java.util.List;

/** The numbers of a CSV file, and the text around them. */
public final class CsvTable extends TensorGroup<CsvTable> {
  private final NativeFiles.Table table;

  CsvTable(NativeFiles.Table table) {
    super(List.of("values"), table.values());
    this.table = table;
  }

  /** {@return the numbers, of shape [rows, columns]} It is the same owner on every call. */
  public Tensor values() {
    return table.values();
  }

  /** {@return the name of each column of {@link #values}, or none if there is no header} */
  public List<String> columnNames() {
    return table.names();
  }

  /**
   * {@return a view of the column of this name}
   *
   * @throws IllegalArgumentException if no column has the name, or several do
   */
  public Tensor column(String name) {
    List<String> names = columnNames();
    int at = names.indexOf(name);
    if (at < 0 || at != names.lastIndexOf(name)) {
      throw new IllegalArgumentException(
          "column: \"%s\" is %s the names %s"
              .formatted(name, at < 0 ? "not among" : "more than once in", names));
    }
    return values().get(Index.all(), Index.point(at));
  }

  /**
   * {@return the title and comment lines that were passed over above the table} Only the first
   * 10,000 are kept, and only those in the first MiB.
   */
  public List<String> preamble() {
    return table.preamble();
  }

  @Override
  public String toString() {
    return "columnNames: " + columnNames() + "\n" + super.toString();
  }
}

package dev.tandem.io;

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

package dev.tandem.internal.exchange;

import dev.tandem.DType;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import java.util.Arrays;
import java.util.function.IntFunction;

/** Copies a matrix to an array of rows. */
public final class Matrices {
  /** Shorter rows are fetched several at a time, since a native call costs more than their copy. */
  private static final int SHORTEST_BULK_ROW = 512;

  private static final int CHUNK_ELEMENTS = 4096;

  private Matrices() {}

  public static float[][] toFloats(Tensor matrix) {
    return read("toFloatMatrix", matrix, DType.FLOAT32, float[][]::new, float[]::new);
  }

  public static double[][] toDoubles(Tensor matrix) {
    return read("toDoubleMatrix", matrix, DType.FLOAT64, double[][]::new, double[]::new);
  }

  private static <R> R[] read(
      String op, Tensor matrix, DType dtype, IntFunction<R[]> newRows, IntFunction<R> newRow) {
    if (matrix.rank() != 2) {
      throw new ShapeException(
          op + ": shape " + Arrays.toString(matrix.shape()) + " is not that of a matrix");
    }
    int columns = Bulk.arrayLength(matrix.size(1));
    R[] rows = newRows.apply(Bulk.arrayLength(matrix.size(0)));
    Bulk.readDense(op, matrix, dtype, dense -> fill(rows, columns, dense, newRow));
    return rows;
  }

  private static <R> void fill(R[] rows, int columns, Tensor dense, IntFunction<R> newRow) {
    long first = dense.offset();
    if (columns >= SHORTEST_BULK_ROW) {
      for (int i = 0; i < rows.length; i++) {
        rows[i] = newRow.apply(columns);
        Bulk.move(dense, first + (long) i * columns, rows[i], true);
      }
      return;
    }
    int together = Math.min(CHUNK_ELEMENTS / Math.max(columns, 1), rows.length);
    R chunk = newRow.apply(together * columns);
    for (int done = 0, count; done < rows.length; done += count) {
      count = Math.min(together, rows.length - done);
      R fetched = count == together ? chunk : newRow.apply(count * columns);
      Bulk.move(dense, first + (long) done * columns, fetched, true);
      for (int i = 0; i < count; i++) {
        rows[done + i] = newRow.apply(columns);
        System.arraycopy(fetched, i * columns, rows[done + i], 0, columns);
      }
    }
  }
}

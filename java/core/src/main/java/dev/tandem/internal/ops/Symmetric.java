package dev.tandem.internal.ops;

import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;

/** Products whose result is symmetric, so that nearly half of the work can be left out. */
public final class Symmetric {
  /** The most rows in one product: enough for it to run at full speed. */
  private static final int STRIP = 192;

  private Symmetric() {}

  /** A matrix times its transpose. Each strip of rows is multiplied from the diagonal on only. */
  public static Tensor timesTranspose(Tensor rows) {
    long count = rows.size(0);
    long strips = (count - 1) / STRIP + 1;
    long step = (count - 1) / strips + 1;
    Tensor matrix = Zeros.like(rows, count, count);
    for (long first = 0; first < count; first += step) {
      Index strip = Index.interval(first, first + step);
      Index onward = Index.from(first);
      try (Scope scope = Scope.open()) {
        Tensor product = rows.get(strip).mmul(rows.get(onward).transpose());
        matrix.get(strip, onward).assign(product);
        matrix.get(onward, strip).assign(product.transpose());
      }
    }
    return matrix;
  }
}

package dev.tandem;

import dev.tandem.internal.indexing.Splitting;
import java.util.List;

/**
 * ND4J's tensors along dimensions (TADs): the views that keep some axes, one for each index of the
 * others, last axis fastest. The TADs of a matrix along axis 1 are its rows.
 */
public sealed interface AlongDimensions permits Tensor {
  /**
   * {@return one of the views that {@link #tads} lists}
   *
   * @param index its position in that list; negative values count from the end
   * @param dims the axes that it keeps; none for all
   */
  default Tensor tensorAlongDimension(long index, int... dims) {
    return Splitting.tad((Tensor) this, index, dims);
  }

  /**
   * {@return every view that keeps the given axes, each a new owner}
   *
   * @param dims the axes that each keeps; none for all
   */
  default List<Tensor> tads(int... dims) {
    return Splitting.tads((Tensor) this, dims);
  }
}

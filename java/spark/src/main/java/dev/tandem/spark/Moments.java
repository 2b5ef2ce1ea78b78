package dev.tandem.spark;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Sums of products of deviations from the mean, in one pass. Each block is centred on its own mean,
 * and a merge corrects for the distance between two means, so a large mean costs no accuracy.
 */
enum Moments implements Aggregation {
  /** Of each column with itself, followed by the least and the greatest values. */
  COLUMNS {
    @Override
    public List<Tensor> summarize(Block block) throws Exception {
      Tensor rows = block.load();
      Tensor wide = Gram.widen(rows);
      Tensor squares = wide.variance(0).muli(block.rows);
      return List.of(Tensors.scalar(block.rows), wide.sum(0), squares, rows.min(0), rows.max(0));
    }

    @Override
    public List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) {
      List<Tensor> sums = pool(earlier, later, Tensor::square);
      Tensor min = earlier.get(MIN).minimum(later.get(MIN));
      Tensor max = earlier.get(MAX).maximum(later.get(MAX));
      return List.of(sums.get(COUNT), sums.get(SUM), sums.get(PRODUCTS), min, max);
    }
  },

  /** Of each pair of columns. */
  PAIRS {
    @Override
    public List<Tensor> summarize(Block block) throws Exception {
      Tensor rows = block.load();
      Tensor wide = Gram.widen(rows);
      Tensor nearMean = wide.mean(0);
      // A block can be a tensor that a function captured, so only a copy is overwritten.
      Tensor centred = wide == rows ? wide.sub(nearMean) : wide.subi(nearMean);
      // What rounding the mean left over.
      Tensor rest = centred.mean(0);
      Tensor products = Gram.of(centred).subi(rest.outer(rest).muli(block.rows));
      return List.of(Tensors.scalar(block.rows), rest.add(nearMean).muli(block.rows), products);
    }

    @Override
    public List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) {
      return pool(earlier, later, gap -> gap.outer(gap));
    }
  };

  // The places in a summary.
  static final int COUNT = 0;
  static final int SUM = 1;
  static final int PRODUCTS = 2;
  static final int MIN = 3;
  static final int MAX = 4;

  private static List<Tensor> pool(List<Tensor> a, List<Tensor> b, UnaryOperator<Tensor> product) {
    long countA = a.get(COUNT).getLong();
    long countB = b.get(COUNT).getLong();
    Tensor gap = b.get(SUM).div(countB).subi(a.get(SUM).div(countA));
    Tensor between = product.apply(gap).muli((double) countA * countB / (countA + countB));
    return List.of(
        Tensors.scalar(countA + countB),
        a.get(SUM).addi(b.get(SUM)),
        a.get(PRODUCTS).addi(b.get(PRODUCTS)).addi(between));
  }
}

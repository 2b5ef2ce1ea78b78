package dev.tandem.internal.grad;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.Zeros;
import java.util.Arrays;

/** The rules of matrix products, and of the scores that are built on them. */
final class ProductRules {
  static final Saves OTHER_FACTOR =
      Saves.input(1).forGradientOf(0).and(Saves.input(0).forGradientOf(1));

  private ProductRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.MMUL, OTHER_FACTOR, ProductRules::mmul);
    rules.add(Ops.LINEAR, OTHER_FACTOR, ProductRules::linear);
    rules.add(Ops.PAIRWISE, Saves.EVERYTHING, ProductRules::pairwise);
    rules.add(Ops.SEARCH, Saves.EVERYTHING, ProductRules::search);
  }

  private static void mmul(Step step) {
    Layout a = step.layout(0);
    Layout b = step.layout(1);
    Tensor g = step.gradient();
    g = b.rank() == 1 ? g.expandDims(-1) : g;
    g = a.rank() == 1 ? g.expandDims(-2) : g;
    if (step.needs(0)) {
      Tensor other = Precision.conjugate(step.input(1));
      Tensor right = b.rank() == 1 ? other.expandDims(0) : other.matrixTranspose();
      Tensor gradient = product(g, right, a);
      step.give(0, a.rank() == 1 ? gradient.squeeze(-2) : gradient);
    }
    if (step.needs(1)) {
      Tensor other = Precision.conjugate(step.input(0));
      Tensor left = a.rank() == 1 ? other.expandDims(0) : other;
      if (b.rank() <= 2) {
        // One product sums over the whole stack.
        left = rows(left);
        g = rows(g);
      }
      Tensor gradient = product(left.matrixTranspose(), g, b);
      step.give(1, b.rank() == 1 ? gradient.squeeze(-1) : gradient);
    }
  }

  /** In the order of {@code like}, so that the gradient of a transposed weight needs no copy. */
  private static Tensor product(Tensor left, Tensor right, Layout like) {
    int rank = like.rank();
    boolean byColumns = rank >= 2 && like.strides()[rank - 2] == 1 && like.strides()[rank - 1] > 1;
    return byColumns
        ? right.matrixTranspose().mmul(left.matrixTranspose()).matrixTranspose()
        : left.mmul(right);
  }

  private static void linear(Step step) {
    Tensor g = rows(step.gradient());
    if (step.needs(0)) {
      step.give(0, g.mmul(step.input(1)).reshape(step.shape(0)));
    }
    if (step.needs(1)) {
      step.give(1, product(g.transpose(), rows(step.input(0)), step.layout(1)));
    }
    if (step.needs(2)) {
      step.give(2, g.sum(0));
    }
  }

  /** A matrix of the lines along the last axis. */
  static Tensor rows(Tensor tensor) {
    long[] shape = Internals.layout(tensor).shape();
    return shape.length == 2
        ? tensor
        : tensor.reshape(Layout.lengthOf(Arrays.copyOf(shape, shape.length - 1)), tensor.size(-1));
  }

  private static void pairwise(Step step) {
    Tensor g = rows(step.gradient());
    Tensor a = rows(step.input(0)).castTo(g.dtype());
    Tensor b = step.input(1).castTo(g.dtype());
    Tensor scores = rows(step.result());
    if (step.needs(0)) {
      step.give(0, ofScores(step, a, b, scores, g).reshape(step.shape(0)));
    }
    if (step.needs(1)) {
      step.give(1, ofScores(step, b, a, scores.transpose(), g.transpose()));
    }
  }

  private static void search(Step step) {
    ofFound(step, step.input(0).take(rows(step.result(1)), 0).castTo(step.gradient().dtype()));
  }

  /** Each query has the scores of the rows that it found. */
  static void ofFound(Step step, Tensor found) {
    Tensor g = rows(step.gradient()).expandDims(1);
    Tensor scores = rows(step.result(0)).expandDims(1);
    Tensor positions = rows(step.result(1));
    if (step.inputCount() > 2) {
      // A place that no allowed row took has a score of NaN, and the last row in its stead.
      Tensor vacant = positions.lt(0).expandDims(1);
      g = Tensors.where(vacant, 0, g);
      scores = Tensors.where(vacant, 0, scores);
      found = Tensors.where(vacant.matrixTranspose(), 0, found);
    }
    Tensor queries = rows(step.input(1)).expandDims(1).castTo(g.dtype());
    if (step.needs(0)) {
      Tensor each = ofScores(step, found, queries, scores.matrixTranspose(), g.matrixTranspose());
      step.give(0, Zeros.like(g, step.shape(0)).addAt(Index.of(positions), each));
    }
    if (step.needs(1)) {
      step.give(1, ofScores(step, queries, found, scores, g).reshape(step.shape(1)));
    }
  }

  /** The gradient of the rows of {@code a}, from that of their scores with those of {@code b}. */
  private static Tensor ofScores(Step step, Tensor a, Tensor b, Tensor scores, Tensor g) {
    long metric = step.ints()[0];
    if (metric == Abi.Metric.DOT) {
      return g.mmul(b);
    } else if (metric == Abi.Metric.COSINE) {
      Tensor lengths = a.norm2(true, -1);
      Tensor along = over(a, lengths).mul(g.mul(scores).sum(true, -1));
      return over(g.mmul(over(b, b.norm2(true, -1))).sub(along), lengths);
    }
    // Distances do not depend on the origin, and a far one would cancel digits.
    Tensor centre = b.mean(true, -2);
    Tensor weights = over(g, scores);
    return a.sub(centre).mul(weights.sum(true, -1)).sub(weights.mmul(b.sub(centre)));
  }

  /** A quotient that is 0 where the divisor is. */
  private static Tensor over(Tensor dividend, Tensor divisor) {
    Tensor zero = divisor.eq(0);
    return Tensors.where(zero, 0, dividend.div(Tensors.where(zero, 1, divisor)));
  }
}

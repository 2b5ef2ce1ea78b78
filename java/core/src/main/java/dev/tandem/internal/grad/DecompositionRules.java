package dev.tandem.internal.grad;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Ops;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.Svd;
import org.jspecify.annotations.Nullable;

/**
 * The rules of the decompositions. As in PyTorch, those of a symmetric matrix give a symmetric
 * gradient, although the op reads one triangle.
 */
final class DecompositionRules {
  private DecompositionRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.CHOLESKY, Saves.RESULTS, DecompositionRules::cholesky);
    rules.add(Ops.QR, Saves.RESULTS, DecompositionRules::qr);
    rules.add(Ops.SVD, Saves.RESULTS, DecompositionRules::svd);
    rules.add(Ops.EIGH, Saves.RESULTS, DecompositionRules::eigh);
    rules.add(
        Ops.SVDVALS,
        Saves.INPUTS,
        step -> step.give(0, ofSingularValues(step.input(0), step.gradient())));
    rules.add(
        Ops.EIGVALSH,
        Saves.INPUTS,
        step -> {
          Tensor vectors = Linalg.eigh(step.input(0)).eigenvectors();
          step.give(0, scaled(vectors, step.gradient()).mmul(vectors.matrixTranspose()));
        });
  }

  private static void cholesky(Step step) {
    boolean upper = step.flag(0);
    Tensor factor = upper ? step.result() : step.result().matrixTranspose();
    Tensor g = upper ? step.gradient().matrixTranspose() : step.gradient();
    Tensor half = Linalg.solve(factor, mirroredLower(factor.mmul(g.tril())).mul(0.5));
    step.give(0, Linalg.solve(factor, half.matrixTranspose()));
  }

  private static void qr(Step step) {
    long size = Math.min(step.shape(0)[step.layout(0).rank() - 2], step.result(1).size(-1));
    Index leading = Index.until(size);
    Tensor q = step.result(0).get(Index.ellipsis(), leading);
    Tensor r = step.result(1).get(Index.ellipsis(), leading, Index.all());
    Tensor gq = orZeros(thin(step, step.gradient(0), size), q);
    Tensor whole = step.gradient(1);
    Tensor gr =
        whole == null ? orZeros(null, r) : whole.get(Index.ellipsis(), leading, Index.all()).triu();
    Tensor inner = r.mmul(gr.matrixTranspose()).sub(gq.matrixTranspose().mmul(q));
    if (r.size(-1) == size) {
      step.give(0, overTranspose(gq.add(q.mmul(mirroredLower(inner))), r));
      return;
    }
    // The columns past the first square are Q times those of R, and do not decide Q.
    Tensor square = r.get(Index.ellipsis(), leading);
    Tensor turn = q.mmul(inner.sub(inner.matrixTranspose()).tril());
    Tensor gradient = q.mmul(gr);
    gradient.get(Index.ellipsis(), leading).addi(overTranspose(turn, square));
    step.give(0, gradient);
  }

  /** {@code x} times the inverse of the transpose of {@code r}. */
  private static Tensor overTranspose(Tensor x, Tensor r) {
    return Linalg.solve(r, x.matrixTranspose()).matrixTranspose();
  }

  private static void svd(Step step) {
    Tensor s = step.result(1);
    long size = s.size(-1);
    Tensor u = step.result(0).get(Index.ellipsis(), Index.until(size));
    Tensor v = step.result(2).matrixTranspose().get(Index.ellipsis(), Index.until(size));
    Tensor ofVh = step.gradient(2);
    Tensor gu = thin(step, step.gradient(0), size);
    Tensor gv = thin(step, ofVh == null ? null : ofVh.matrixTranspose(), size);
    Tensor gradient = scaled(u, orZeros(step.gradient(1), s)).mmul(v.matrixTranspose());
    if (gu != null) {
      gradient = gradient.add(ofLeftVectors(u, s, v, gu));
    }
    if (gv != null) {
      gradient = gradient.add(ofLeftVectors(v, s, u, gv).matrixTranspose());
    }
    step.give(0, gradient);
  }

  private static Tensor ofLeftVectors(Tensor u, Tensor s, Tensor v, Tensor g) {
    Tensor inside = u.matrixTranspose().mmul(g);
    Tensor sums = s.expandDims(-2).add(s.expandDims(-1));
    Tensor turn = quotient(scaled(overGaps(inside, s), s), sums);
    Tensor gradient = u.mmul(turn);
    if (u.size(-2) > u.size(-1)) {
      gradient = gradient.add(quotient(g.sub(u.mmul(inside)), s.expandDims(-2)));
    }
    return gradient.mmul(v.matrixTranspose());
  }

  static Tensor ofSingularValues(Tensor a, Tensor gradient) {
    Svd svd = Linalg.svd(a, false);
    return scaled(svd.u(), gradient).mmul(svd.vh());
  }

  private static void eigh(Step step) {
    Tensor values = step.result(0);
    Tensor vectors = step.result(1);
    Tensor left = scaled(vectors, orZeros(step.gradient(0), values));
    Tensor g = step.gradient(1);
    if (g != null) {
      left = left.add(vectors.mmul(overGaps(vectors.matrixTranspose().mmul(g), values).mul(0.5)));
    }
    step.give(0, left.mmul(vectors.matrixTranspose()));
  }

  /** {@code (m[i][j] - m[j][i]) / (values[j] - values[i])}, and 0 on the diagonal. */
  private static Tensor overGaps(Tensor m, Tensor values) {
    return quotient(m.sub(m.matrixTranspose()), values.expandDims(-2).sub(values.expandDims(-1)));
  }

  /**
   * Zero over zero is 0 here, so that a repeated value does no harm unless its vectors are used.
   */
  private static Tensor quotient(Tensor dividend, Tensor divisor) {
    return dividend.div(Tensors.where(divisor.eq(0).logicalAnd(dividend.eq(0)), 1, divisor));
  }

  /** The gradient of the columns that the matrix decides. Any basis could stand for the others. */
  private static @Nullable Tensor thin(Step step, @Nullable Tensor gradient, long size) {
    if (gradient == null || gradient.size(-1) == size) {
      return gradient;
    }
    if (gradient.get(Index.ellipsis(), Index.from(size)).any().getBoolean()) {
      throw new IllegalStateException(
          "%s has no gradient for the vectors past the first %d, which are not unique; ask for the reduced form"
              .formatted(step.name(), size));
    }
    return gradient.get(Index.ellipsis(), Index.until(size));
  }

  private static Tensor scaled(Tensor matrix, Tensor perColumn) {
    return matrix.mul(perColumn.expandDims(-2));
  }

  /** The symmetric matrix with the same lower triangle. */
  private static Tensor mirroredLower(Tensor m) {
    return m.tril().add(m.tril(-1).matrixTranspose());
  }

  private static Tensor orZeros(@Nullable Tensor gradient, Tensor result) {
    return gradient != null ? gradient : Zeros.like(result, result.shape());
  }
}

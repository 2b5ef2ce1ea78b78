package dev.tandem.internal.grad;

import static dev.tandem.internal.ops.Precision.adjoint;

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
    rules.add(Ops.LU, Saves.RESULTS, DecompositionRules::lu);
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
          step.give(0, scaled(vectors, step.gradient()).mmul(adjoint(vectors)));
        });
  }

  private static void cholesky(Step step) {
    boolean upper = step.flag(0);
    Tensor factor = upper ? step.result() : adjoint(step.result());
    Tensor g = upper ? adjoint(step.gradient()) : step.gradient();
    Tensor half =
        Linalg.solveTriangular(factor, mirroredLower(factor.mmul(g.tril())).mul(0.5), true);
    step.give(0, Linalg.solveTriangular(factor, adjoint(half), true));
  }

  /** What lies beside or below the first square is solved for with that square's factors. */
  private static void lu(Step step) {
    Tensor both = step.result(0);
    Tensor g = step.gradient();
    long size = Math.min(both.size(-2), both.size(-1));
    Index[] square = {Index.ellipsis(), Index.until(size), Index.until(size)};
    Index[] beside = {Index.ellipsis(), Index.until(size), Index.from(size)};
    Index[] below = {Index.ellipsis(), Index.from(size), Index.until(size)};
    Tensor factors = both.get(square);
    Tensor turned = adjoint(factors);
    Tensor ofBeside = Linalg.solveTriangular(turned, g.get(beside), true, true);
    Tensor ofBelow = overTranspose(g.get(below), factors);
    Tensor gl = g.get(square).sub(ofBeside.mmul(adjoint(both.get(beside)))).tril(-1);
    Tensor gu = g.get(square).sub(adjoint(both.get(below)).mmul(ofBelow)).triu();
    Tensor inner = gl.add(turned.triu(1).mmul(gl)).tril(-1).add(gu.mmul(turned.tril()).triu());
    Tensor ofSquare = overTranspose(Linalg.solveTriangular(turned, inner, true, true), factors);
    Tensor ordered =
        both.size(-1) > size
            ? Tensors.concat(-1, ofSquare, ofBeside)
            : Tensors.concat(-2, ofSquare, ofBelow);
    step.give(0, ordered.takeAlongAxis(step.result(1).argSort(-1).expandDims(-1), -2));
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
    Tensor inner = r.mmul(adjoint(gr)).sub(adjoint(gq).mmul(q));
    if (r.size(-1) == size) {
      step.give(0, overTranspose(gq.add(q.mmul(mirroredLower(inner))), r));
      return;
    }
    // The columns past the first square are Q times those of R, and do not decide Q.
    Tensor square = r.get(Index.ellipsis(), leading);
    Tensor skew = inner.sub(adjoint(inner));
    Tensor turn = q.mmul(skew.tril().add(skew.tril(-1)).mul(0.5));
    Tensor gradient = q.mmul(gr);
    gradient.get(Index.ellipsis(), leading).addi(overTranspose(turn, square));
    step.give(0, gradient);
  }

  /** {@code x} times the inverse of the adjoint of the upper triangle {@code r}. */
  private static Tensor overTranspose(Tensor x, Tensor r) {
    return adjoint(Linalg.solveTriangular(r, adjoint(x), true));
  }

  private static void svd(Step step) {
    Tensor s = step.result(1);
    long size = s.size(-1);
    Tensor u = step.result(0).get(Index.ellipsis(), Index.until(size));
    Tensor v = adjoint(step.result(2)).get(Index.ellipsis(), Index.until(size));
    Tensor ofVh = step.gradient(2);
    Tensor gu = thin(step, step.gradient(0), size);
    Tensor gv = thin(step, ofVh == null ? null : adjoint(ofVh), size);
    requireFreePhases(step, u, gu, v, gv);
    Tensor gradient = scaled(u, orZeros(step.gradient(1), s)).mmul(adjoint(v));
    if (gu != null) {
      gradient = gradient.add(ofLeftVectors(u, s, v, gu));
    }
    if (gv != null) {
      gradient = gradient.add(adjoint(ofLeftVectors(v, s, u, gv)));
    }
    step.give(0, gradient);
  }

  private static Tensor ofLeftVectors(Tensor u, Tensor s, Tensor v, Tensor g) {
    Tensor inside = adjoint(u).mmul(g);
    Tensor sums = s.expandDims(-2).add(s.expandDims(-1));
    Tensor turn = quotient(scaled(overGaps(inside, s), s), sums);
    Tensor gradient = u.mmul(turn);
    if (u.dtype().isComplex()) {
      // The phase between a left and a right vector, of which each side takes half.
      Tensor own = inside.diagonal(0, -2, -1);
      gradient = gradient.add(scaled(u, quotient(own.sub(own.real()), s.mul(2))));
    }
    if (u.size(-2) > u.size(-1)) {
      gradient = gradient.add(quotient(g.sub(u.mmul(inside)), s.expandDims(-2)));
    }
    return gradient.mmul(adjoint(v));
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
      requireFreePhases(step, vectors, g, vectors, null);
      left = left.add(vectors.mmul(overGaps(adjoint(vectors).mmul(g), values).mul(0.5)));
    }
    step.give(0, left.mmul(adjoint(vectors)));
  }

  /** Complex vectors are unique only up to a phase, which a left and a right one share. */
  private static void requireFreePhases(
      Step step, Tensor u, @Nullable Tensor gu, Tensor v, @Nullable Tensor gv) {
    if (!u.dtype().isComplex() || (gu == null && gv == null)) {
      return;
    }
    Tensor terms = Tensors.concat(-2, u.conj().mul(orZeros(gu, u)), v.conj().mul(orZeros(gv, v)));
    Tensor slack = terms.abs().sum(true, -2, -1).mul(Math.sqrt(u.real().dtype().epsilon()));
    // A gradient that is itself only rounding has no phase to speak of.
    if (terms.imag().sum(true, -2).abs().gt(slack.add(1e-4)).any().getBoolean()) {
      throw new IllegalStateException(
          step.name()
              + " has no gradient for a loss that depends on the phases of its vectors, which are"
              + " not unique");
    }
  }

  /** {@code m} less its adjoint, over {@code values[j] - values[i]}, and 0 on the diagonal. */
  private static Tensor overGaps(Tensor m, Tensor values) {
    Tensor skew = m.sub(adjoint(m));
    skew = m.dtype().isComplex() ? offDiagonal(skew) : skew;
    return quotient(skew, values.expandDims(-2).sub(values.expandDims(-1)));
  }

  static Tensor offDiagonal(Tensor m) {
    return m.tril(-1).add(m.triu(1));
  }

  /**
   * Zero over zero is 0 here, so that a repeated value does no harm unless its vectors are used.
   */
  static Tensor quotient(Tensor dividend, Tensor divisor) {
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

  static Tensor scaled(Tensor matrix, Tensor perColumn) {
    return matrix.mul(perColumn.expandDims(-2));
  }

  /** The Hermitian matrix with the same lower triangle, but for the diagonal's imaginary parts. */
  private static Tensor mirroredLower(Tensor m) {
    Tensor below = m.tril(-1);
    return (m.dtype().isComplex() ? below.add(m.real().tril().triu()) : m.tril())
        .add(adjoint(below));
  }

  private static Tensor orZeros(@Nullable Tensor gradient, Tensor result) {
    return gradient != null ? gradient : Zeros.like(result, result.shape());
  }
}

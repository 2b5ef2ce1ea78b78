package dev.tandem.internal.grad;

import static dev.tandem.internal.ops.Precision.adjoint;

import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.internal.trace.Trace;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.Svd;

/**
 * The rules of solvers, inverses and determinants. Those that count a rank assume that it holds.
 */
final class SolverRules {
  private SolverRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.SOLVE, Saves.input(0).and(Saves.RESULTS), SolverRules::solve);
    rules.add(Ops.SOLVE_TRIANGULAR, Saves.input(0).and(Saves.RESULTS), SolverRules::triangular);
    rules.add(Ops.INV, Saves.RESULTS, SolverRules::inv);
    rules.add(Ops.DET, Saves.EVERYTHING, SolverRules::det);
    rules.add(Ops.SLOGDET, Saves.EVERYTHING, SolverRules::slogdet);
    rules.add(Ops.PINV, Saves.EVERYTHING, SolverRules::pinv);
    rules.add(Ops.LSTSQ, Saves.EVERYTHING, SolverRules::lstsq);
    rules.constant(Ops.MATRIX_RANK);
  }

  private static void solve(Step step) {
    Tensor ofSides = Linalg.solve(adjoint(step.input(0)), columns(step, step.gradient()));
    if (step.needs(0)) {
      step.give(0, ofSides.mmul(adjoint(columns(step, step.result()))).negi());
    }
    giveSides(step, ofSides);
  }

  private static void triangular(Step step) {
    boolean upper = step.flag(0);
    boolean unit = step.flag(1);
    Tensor ofSides =
        Linalg.solveTriangular(
            adjoint(step.input(0)), columns(step, step.gradient()), !upper, unit);
    if (step.needs(0)) {
      Tensor whole = ofSides.mmul(adjoint(columns(step, step.result()))).negi();
      step.give(0, upper ? whole.triu(unit ? 1 : 0) : whole.tril(unit ? -1 : 0));
    }
    giveSides(step, ofSides);
  }

  /** A matrix, also where the right side was a vector. */
  private static Tensor columns(Step step, Tensor likeSides) {
    return step.layout(1).rank() == 1 ? likeSides.expandDims(-1) : likeSides;
  }

  private static void giveSides(Step step, Tensor columns) {
    step.give(1, step.layout(1).rank() == 1 ? columns.squeeze(-1) : columns);
  }

  private static void inv(Step step) {
    Tensor transposed = adjoint(step.result());
    step.give(0, transposed.mmul(step.gradient()).mmul(transposed).negi());
  }

  private static void det(Step step) {
    Tensor a = step.input(0);
    Tensor determinant = step.result();
    if (a.length() == 0) {
      return;
    }
    Tensor cofactors;
    boolean mustBeRegular = step.isNested() && a.dtype().isComplex();
    // A trace must hold for a singular matrix too.
    if ((Trace.current() != null && !mustBeRegular) || determinant.eq(0).any().getBoolean()) {
      if (mustBeRegular) {
        // The phase between the vectors of a singular value of 0 has no derivative.
        throw new ArithmeticException("det has no second gradient at a singular complex matrix");
      }
      // A singular matrix has cofactors, but no inverse.
      Svd svd = Linalg.svd(a);
      Tensor sign = Precision.conjugate(Linalg.det(svd.u().mmul(svd.vh())).sign());
      Tensor minors = ReductionRules.productsOfOthers(svd.s()).mul(sign.expandDims(-1));
      cofactors = svd.u().mul(minors.expandDims(-2)).mmul(svd.vh());
    } else {
      cofactors = adjoint(Linalg.inv(a)).mul(Precision.conjugate(determinant).expandDims(-1, -2));
    }
    step.give(0, cofactors.mul(step.gradient().expandDims(-1, -2)));
  }

  private static void slogdet(Step step) {
    Tensor ofLogarithm = step.gradient(1);
    Tensor ofSign = step.gradient(0);
    if (ofSign != null && ofSign.dtype().isComplex()) {
      // The sign's angle is the imaginary part of the logarithm.
      Tensor turned = ofSign.mul(step.result(0).conj());
      Tensor ofAngle = turned.sub(turned.real());
      ofLogarithm = ofLogarithm == null ? ofAngle : ofAngle.add(ofLogarithm);
    }
    if (ofLogarithm != null) {
      step.give(0, adjoint(Linalg.inv(step.input(0))).mul(ofLogarithm.expandDims(-1, -2)));
    }
  }

  /** By Golub and Pereyra's derivative. No product here is as large as the longer side squared. */
  private static void pinv(Step step) {
    Tensor a = step.input(0);
    Tensor p = step.result();
    Tensor g = step.gradient();
    if (a.size(-2) >= a.size(-1)) {
      step.give(0, ofTallInverse(a, p, g));
    } else {
      step.give(0, adjoint(ofTallInverse(adjoint(a), adjoint(p), adjoint(g))));
    }
  }

  private static Tensor ofTallInverse(Tensor a, Tensor p, Tensor g) {
    Tensor pt = adjoint(p);
    Tensor gt = adjoint(g);
    Tensor left = gt.mmul(p.mmul(pt));
    Tensor right = pt.mmul(p.mmul(gt));
    return left.sub(a.mmul(p.mmul(left)))
        .add(right.sub(right.mmul(p.mmul(a))))
        .sub(pt.mmul(g.mmul(pt)));
  }

  private static void lstsq(Step step) {
    Tensor a = step.input(0);
    Tensor x = columns(step, step.result(0));
    Tensor errors = columns(step, step.input(1)).sub(a.mmul(x));
    Tensor ofSides = Zeros.like(errors, errors.shape());
    Tensor ofSolution = step.gradient(0);
    if (ofSolution != null) {
      ofSides = solution(step, adjoint(a), columns(step, ofSolution));
    }
    Tensor throughSolution = ofSides;
    Tensor ofResiduals = step.gradient(1);
    if (ofResiduals != null) {
      ofSides = ofSides.add(errors.mul(columns(step, ofResiduals).expandDims(-2)).mul(2));
    }
    giveSides(step, ofSides);
    if (!step.needs(0)) {
      return;
    }
    Tensor gradient = ofSides.mmul(adjoint(x)).negi();
    if (ofSolution != null) {
      Tensor free = columns(step, ofSolution).sub(adjoint(a).mmul(throughSolution));
      gradient.addi(errors.mmul(adjoint(solution(step, a, throughSolution))));
      gradient.addi(solution(step, adjoint(a), x).mmul(adjoint(free)));
    }
    Tensor ofValues = step.gradient(3);
    step.give(
        0,
        ofValues == null
            ? gradient
            : gradient.add(DecompositionRules.ofSingularValues(a, ofValues)));
  }

  /** The pseudoinverse times {@code sides}, with the rank decided as in the forward pass. */
  private static Tensor solution(Step step, Tensor a, Tensor sides) {
    return Call.of(Ops.LSTSQ).input(a).input(sides).floats(step.floats()).runAll()[0];
  }
}

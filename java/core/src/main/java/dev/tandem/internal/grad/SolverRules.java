package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.Svd;

/**
 * The rules of solvers, inverses and determinants. Those that count a rank assume that it holds.
 */
final class SolverRules {
  private SolverRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.SOLVE, Saves.input(0).and(Saves.RESULTS), SolverRules::solve);
    rules.add(Ops.INV, Saves.RESULTS, SolverRules::inv);
    rules.add(Ops.DET, Saves.EVERYTHING, SolverRules::det);
    rules.add(Ops.SLOGDET, Saves.INPUTS, SolverRules::slogdet);
    rules.add(Ops.PINV, Saves.EVERYTHING, SolverRules::pinv);
    rules.add(Ops.LSTSQ, Saves.EVERYTHING, SolverRules::lstsq);
    rules.constant(Ops.MATRIX_RANK);
  }

  private static void solve(Step step) {
    Tensor ofSides = Linalg.solve(step.input(0).matrixTranspose(), columns(step, step.gradient()));
    if (step.needs(0)) {
      step.give(0, ofSides.mmul(columns(step, step.result()).matrixTranspose()).negi());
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
    Tensor transposed = step.result().matrixTranspose();
    step.give(0, transposed.mmul(step.gradient()).mmul(transposed).negi());
  }

  private static void det(Step step) {
    Tensor a = step.input(0);
    Tensor determinant = step.result();
    if (a.length() == 0) {
      return;
    }
    Tensor cofactors;
    if (determinant.eq(0).any().getBoolean()) {
      // A singular matrix has cofactors, but no inverse.
      Svd svd = Linalg.svd(a);
      Tensor sign = Linalg.det(svd.u().mmul(svd.vh())).sign();
      Tensor minors = ReductionRules.productsOfOthers(svd.s()).mul(sign.expandDims(-1));
      cofactors = svd.u().mul(minors.expandDims(-2)).mmul(svd.vh());
    } else {
      cofactors = Linalg.inv(a).matrixTranspose().mul(determinant.expandDims(-1, -2));
    }
    step.give(0, cofactors.mul(step.gradient().expandDims(-1, -2)));
  }

  private static void slogdet(Step step) {
    Tensor ofLogarithm = step.gradient(1);
    if (ofLogarithm != null) {
      step.give(0, Linalg.inv(step.input(0)).matrixTranspose().mul(ofLogarithm.expandDims(-1, -2)));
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
      step.give(
          0,
          ofTallInverse(a.matrixTranspose(), p.matrixTranspose(), g.matrixTranspose())
              .matrixTranspose());
    }
  }

  private static Tensor ofTallInverse(Tensor a, Tensor p, Tensor g) {
    Tensor pt = p.matrixTranspose();
    Tensor gt = g.matrixTranspose();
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
      ofSides = solution(step, a.matrixTranspose(), columns(step, ofSolution));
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
    Tensor gradient = ofSides.mmul(x.matrixTranspose()).negi();
    if (ofSolution != null) {
      Tensor free = columns(step, ofSolution).sub(a.matrixTranspose().mmul(throughSolution));
      gradient.addi(errors.mmul(solution(step, a, throughSolution).matrixTranspose()));
      gradient.addi(solution(step, a.matrixTranspose(), x).mmul(free.matrixTranspose()));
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

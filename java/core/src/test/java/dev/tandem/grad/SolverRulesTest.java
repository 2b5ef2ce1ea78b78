package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.GradientAssertions.assertGradient;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.linalg.Eigh;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.LuFactors;
import dev.tandem.linalg.MatrixNorm;
import dev.tandem.linalg.Svd;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/**
 * Triangular solves, LU, general eigenvalues and the exponential, and every solver's complex form.
 */
class SolverRulesTest extends RuleCases {
  private static final long[][] SHAPES = {{3, 2}, {2, 3}, {2, 2, 2}};

  /** Its values lie apart, and no rounding changes its pivots. */
  private static Operand spread(long... shape) {
    long rows = shape[shape.length - 2];
    long columns = shape[shape.length - 1];
    return rng -> {
      Tensor steps = Tensors.arange(FLOAT64, 1, columns + 1).mul(2);
      return rng.normal(0, 0.3, FLOAT64, shape).add(Tensors.eye(FLOAT64, rows, columns).mul(steps));
    };
  }

  private static Operand small(long... shape) {
    return between(-0.5, 0.5, shape);
  }

  /** All the parts of all the elements, as one real vector. */
  private static Tensor joined(List<Tensor> parts) {
    return Tensors.concat(
        0,
        parts.stream()
            .filter(x -> x.dtype().isComplex() || x.dtype().isFloatingPoint())
            .map(x -> (x.dtype().isComplex() ? x.dup().viewAsReal() : x).reshape(-1))
            .toArray(Tensor[]::new));
  }

  private static Tensor joined(Tensor... parts) {
    return joined(List.of(parts));
  }

  /** The first matrix takes many more squarings than the second. */
  private static Tensor fastModes() {
    return Tensors.of(new double[] {300, 0, 0, 4, 2, 0, 0, 4}).reshape(2, 2, 2);
  }

  private static Tensor hermitian(Tensor a) {
    return a.add(a.conj().matrixTranspose());
  }

  private void complex(String name, long[] shape, UnaryOperator<Tensor> f) {
    check(
        "complex " + name + Arrays.toString(shape),
        spread(shape),
        small(shape),
        (re, im) -> joined(f.apply(Tensors.complex(re, im))));
  }

  private void both(String name, long[] shape, UnaryOperator<Tensor> f) {
    check(name + Arrays.toString(shape), spread(shape), x -> joined(f.apply(x)));
    complex(name, shape, f);
  }

  private void complexSystem(String name, long[] shape, BinaryOperator<Tensor> f) {
    long rows = shape[shape.length - 2];
    check(
        "complex " + name + Arrays.toString(shape),
        List.of(spread(shape), small(shape), normal(rows), normal(rows)),
        x ->
            joined(
                f.apply(Tensors.complex(x.get(0), x.get(1)), Tensors.complex(x.get(2), x.get(3)))));
  }

  private void bothSystems(String name, BinaryOperator<Tensor> f) {
    check(name, spread(3, 3), normal(2, 3, 2), f);
    complexSystem(name, new long[] {2, 2, 2}, f);
  }

  @Override
  void define() {
    long[] square = {3, 3};
    for (boolean flag : new boolean[] {false, true}) {
      bothSystems("solveTriangular " + flag, (a, b) -> Linalg.solveTriangular(a, b, flag));
      bothSystems("unit triangle " + flag, (a, b) -> Linalg.solveTriangular(a, b, flag, true));
      complex("cholesky " + flag, square, a -> Linalg.cholesky(hermitian(a), flag));
    }
    bothSystems("choleskySolve", Linalg::choleskySolve);
    bothSystems(
        "luSolve",
        (a, b) -> {
          LuFactors factors = Linalg.luFactor(a.roll(1, -2));
          return Linalg.luSolve(factors.lu(), factors.order(), b);
        });
    both("eigvals", new long[] {2, 3, 3}, Linalg::eigvals);
    both("eig", square, a -> joined(Linalg.eig(a).tensors()));
    check(
        "eig of a conjugate pair",
        rng -> Tensors.of(new double[][] {{1, -4, 0.5}, {1, 1.25, 0.25}, {0.5, 0.25, 4}}),
        a -> joined(Linalg.eig(a).tensors()));
    both("expm", square, a -> Linalg.expm(a.mul(0.5)));
    both("stiff expm", new long[] {2, 2, 2}, a -> Linalg.expm(a.sub(fastModes())));
    check("stiff lower expm", small(2, 2), a -> Linalg.expm(a.tril(0).sub(fastModes())));
    check("expm near zero", small(2, 2, 2), a -> Linalg.expm(a.mul(0.25)));
    check(
        "singular multivariateNormal",
        between(1, 2, 3),
        v -> {
          Tensor covariance =
              Tensors.eye(FLOAT64, 3, 3).mul(v).mul(Tensors.of(new double[] {1, 9, 0}));
          return Rng.seeded(1).multivariateNormal(v, covariance, FLOAT64, 2);
        });
    both("cond", square, a -> joined(Linalg.cond(a), Linalg.cond(a, MatrixNorm.FROBENIUS)));

    complexSystem("solve", square, Linalg::solve);
    complex("inv", square, Linalg::inv);
    complex("det", square, Linalg::det);
    complex("slogdet", square, a -> joined(Linalg.slogdet(a).tensors()));
    complex("eigvalsh", square, a -> Linalg.eigvalsh(hermitian(a)));
    complex(
        "eigh",
        square,
        a -> {
          Eigh eigh = Linalg.eigh(hermitian(a));
          Tensor v = eigh.eigenvectors();
          return v.mul(eigh.eigenvalues().sqrt()).mmul(v.conj().matrixTranspose());
        });
    for (long[] shape : SHAPES) {
      both("lu", shape, a -> joined(Linalg.lu(a.roll(1, -2)).tensors().subList(1, 3)));
      complex("qr", shape, a -> joined(Linalg.qr(a).tensors()));
      complex("pinv", shape, Linalg::pinv);
      complexSystem("lstsq", shape, (a, b) -> joined(Linalg.lstsq(a, b).tensors()));
      complex(
          "svd",
          shape,
          a -> {
            Svd svd = Linalg.svd(a, false);
            return joined(svd.u().mmul(svd.vh()), svd.u().abs(), svd.s());
          });
    }
  }

  @Test
  void aSingularComplexMatrixHasTheGradientOfItsDeterminant() {
    try (Scope scope = Scope.open()) {
      Tensor re = Tensors.of(new double[][] {{1, 2}, {2, 4}});
      Tensor im = Tensors.of(new double[][] {{1, -1}, {2, -2}});
      assertGradient(List.of(re, im), () -> joined(Linalg.det(Tensors.complex(re, im))));
    }
  }

  @Test
  void aLossMayNotDependOnThePhasesOfComplexVectors() {
    try (Scope scope = Scope.open()) {
      Rng rng = Rng.seeded(1);
      Tensor a = Tensors.complex(rng.normal(FLOAT64, 3, 3), rng.normal(FLOAT64, 3, 3));
      assertThatThrownBy(() -> Grad.of(List.of(a), () -> Linalg.svd(a).u().real().sum()))
          .hasMessageContaining("depends on the phases");
    }
  }

  @Test
  void theSumOfEqualEigenvaluesHasTheGradientOfTheTrace() {
    try (Scope scope = Scope.open()) {
      Tensor a = Tensors.eye(FLOAT64, 3);
      Tensor gradient = Grad.of(List.of(a), () -> Linalg.eigvals(a).real().sum()).get(a);
      assertThat(gradient.allClose(a, 0, 1e-15)).isTrue();
    }
  }
}

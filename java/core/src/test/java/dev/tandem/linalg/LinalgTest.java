package dev.tandem.linalg;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.random.Rng;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@ExtendWith(ScopeExtension.class)
class LinalgTest {
  private final Rng rng = Rng.seeded(1);

  /** A stack of two matrices whose singular values fall evenly in scale from 1 to 1 / condition. */
  private Tensor conditioned(DType dtype, int rows, int columns, double condition) {
    int size = Math.min(rows, columns);
    Tensor values = Tensors.linspace(DType.FLOAT64, 0, -Math.log(condition), size).exp();
    Tensor left = Linalg.qr(rng.normal(DType.FLOAT64, 2, rows, size)).q();
    Tensor right = Linalg.qr(rng.normal(DType.FLOAT64, 2, columns, size)).q();
    return left.mul(values).mmul(right.matrixTranspose()).castTo(dtype);
  }

  private static void assertNear(Tensor actual, Tensor expected, double scale) {
    double bound = 16 * actual.dtype().epsilon() * Math.max(actual.size(-1), actual.size(-2));
    assertThat(actual.sub(expected).normMax().getDouble()).isLessThan(bound * scale);
  }

  private static void assertOrthonormalColumns(Tensor q) {
    assertNear(q.matrixTranspose().mmul(q), Tensors.eye(q.dtype(), q.size(-1)), 1);
  }

  /** Small integers times powers of two are exact, even where they are subnormal. */
  @ParameterizedTest
  @CsvSource({
    "3, -1060, 0",
    "70, -1040, 0",
    "3, -1060, 1000",
    "70, -1060, 900",
    "3, 1020, 1020",
    "4, -600, 600"
  })
  void eliminationTakesAnyScale(int n, int first, int others) {
    // Each column is ones from the diagonal up and minus ones below, times its scale.
    Tensor ones = Tensors.ones(DType.FLOAT64, n, n);
    Tensor base = ones.triu().mul(2).sub(1).mul(15);
    Tensor scales = Tensors.full(DType.FLOAT64, Math.scalb(1.0, others == 0 ? first : others), n);
    scales.setDouble(0, Math.scalb(1.0, first));
    Tensor byRows = base.mul(scales.reshape(n, 1));
    Tensor x = Tensors.eye(DType.FLOAT64, n).get(":, 1");
    assertThat(Linalg.solve(byRows, byRows.mmul(x)).sub(x).normMax().getDouble()).isLessThan(1e-14);

    // The pivots of the unscaled matrix are 15, and then 30.
    double logarithm = n * Math.log(30) - Math.log(2) + scales.log().sum().getDouble();
    for (Tensor a : List.of(byRows, base.mul(scales))) {
      Slogdet found = Linalg.slogdet(a);
      assertThat(found.sign().getDouble()).isEqualTo(1);
      assertThat(found.logAbsDet().getDouble()).isCloseTo(logarithm, within(1e-9));
    }
  }

  @Test
  void aSubnormalPivotSpoilsNoOtherElement() {
    double tiny = 0x1p-1060;
    Tensor a = Tensors.of(new double[][] {{tiny, 0x1p1000}, {2 * tiny, 0x5p1000}});
    assertThat(Linalg.det(a).getDouble()).isEqualTo(0x3p-60);
    assertThat(Linalg.inv(Tensors.of(new double[][] {{tiny, 0}, {0, 2}})).toDoubleArray())
        .containsExactly(Double.POSITIVE_INFINITY, 0, 0, 0.5);
    // Its columns are those of a matrix of determinant 5, far apart in scale.
    Tensor columns = Tensors.of(new double[][] {{1, 1, 0}, {1, 2, 1}, {3, 0, 2}});
    Tensor scales = Tensors.of(new double[] {0x1p-700, 0x1p-300, 0x1p1000});
    assertThat(Linalg.det(columns.mul(scales)).getDouble()).isCloseTo(5, within(1e-14));
    Tensor chain = Tensors.of(new double[][] {{tiny, 1, 0}, {0, tiny, 1}, {0, 0, tiny}});
    assertThat(Linalg.slogdet(chain).logAbsDet().getDouble())
        .isCloseTo(3 * Math.log(tiny), within(1e-11));
  }

  @ParameterizedTest
  @CsvSource({"FLOAT64, 40, 9, 10", "FLOAT64, 9, 40, 1e13", "FLOAT32, 33, 30, 1e5"})
  void factorsRebuildTheMatrix(DType dtype, int rows, int columns, double condition) {
    Tensor a = conditioned(dtype, rows, columns, condition);
    for (boolean complete : new boolean[] {false, true}) {
      Qr qr = Linalg.qr(a, complete);
      assertOrthonormalColumns(qr.q());
      assertNear(qr.q().mmul(qr.r().triu()), a, 1);
    }
    Svd svd = Linalg.svd(a, false);
    assertOrthonormalColumns(svd.u());
    assertOrthonormalColumns(svd.vh().matrixTranspose());
    assertNear(svd.u().mul(svd.s().expandDims(-2)).mmul(svd.vh()), a, 1);
    assertThat(Linalg.svd(a).u().shape()).containsExactly(2, rows, rows);
    assertThat(Linalg.svd(a).vh().shape()).containsExactly(2, columns, columns);

    Tensor gram = a.matrixTranspose().mmul(a);
    Eigh eigh = Linalg.eigh(gram);
    Tensor vectors = eigh.eigenvectors();
    assertOrthonormalColumns(vectors);
    assertNear(gram.mmul(vectors), vectors.mul(eigh.eigenvalues().expandDims(-2)), 1);
  }

  @ParameterizedTest
  @CsvSource({"FLOAT64, 10", "FLOAT64, 1e12", "FLOAT32, 1e4"})
  void solutionsHaveSmallResiduals(DType dtype, double condition) {
    Tensor a = conditioned(dtype, 30, 30, condition);
    Tensor b = rng.normal(dtype, 30, 3);
    Tensor x = Linalg.solve(a, b);
    assertNear(a.mmul(x), b, x.normMax().getDouble());
    assertNear(a.mmul(Linalg.inv(a)), Tensors.eye(dtype, 30), condition);

    // The residual of a least-squares fit is at right angles to every column.
    Tensor tall = conditioned(dtype, 30, 7, condition);
    Lstsq fit = Linalg.lstsq(tall, b);
    Tensor slopes = tall.matrixTranspose().mmul(tall.mmul(fit.solution()).sub(b));
    assertNear(slopes, Tensors.zeros(dtype), fit.solution().normMax().getDouble());
    assertThat(fit.rank().toLongArray()).containsExactly(7, 7);
    assertThat(fit.residuals().shape()).containsExactly(2, 3);
  }

  @Test
  void aFailureSaysWhichMatrixAndWhy() {
    Tensor stack = Tensors.eye(DType.FLOAT64, 3).broadcastTo(5000, 3, 3).dup();
    stack.get("4100").assign(1.0);
    stack.get("1234").assign(1.0);
    assertThatThrownBy(() -> Linalg.inv(stack))
        .isInstanceOf(ArithmeticException.class)
        .hasMessageContainingAll("inv", "matrix 1234 of the stack is singular");
    assertThatThrownBy(() -> Linalg.cholesky(stack.get("0").neg()))
        .isInstanceOf(ArithmeticException.class)
        .hasMessageContainingAll("cholesky", "the matrix is not positive definite");
  }

  /** The last pivot of the middle matrix is -2⁻²⁰⁰, which float32 would take for zero. */
  @Test
  void whatFloat32CannotFactorIsFactoredInFloat64() {
    Tensor stack = Tensors.eye(DType.FLOAT32, 12).broadcastTo(3, 12, 12).dup();
    stack.get("1, 10:, 10:").assign(Tensors.of(new float[][] {{1, 0x1p-100f}, {0x1p-100f, 0}}));
    Slogdet found = Linalg.slogdet(stack);
    assertThat(found.sign().toDoubleArray()).containsExactly(1, -1, 1);
    assertThat(found.logAbsDet().toDoubleArray())
        .containsExactly(new double[] {0, -200 * Math.log(2), 0}, within(1e-5));
    Tensor b = stack.get("1, :, 10");
    assertThat(Linalg.solve(stack, b).get("1, 10:").abs().toDoubleArray()).containsExactly(1, 0);
  }

  @Test
  void nanIsRefusedOrPassedOn() {
    for (double bad : new double[] {Double.NaN, Double.POSITIVE_INFINITY}) {
      Tensor a = Tensors.eye(DType.FLOAT64, 200);
      a.setDouble(150, 20, bad);
      List<Consumer<Tensor>> decompositions =
          List.of(Linalg::qr, Linalg::svd, Linalg::eigh, Linalg::pinv, Linalg::matrixRank);
      for (Consumer<Tensor> decomposition : decompositions) {
        assertThatThrownBy(() -> decomposition.accept(a))
            .isInstanceOf(ArithmeticException.class)
            .hasMessageContaining("holds NaN or infinity");
      }
      assertThatThrownBy(() -> Linalg.cholesky(a)).isInstanceOf(ArithmeticException.class);
    }
    Tensor nan = Tensors.of(new double[][] {{Double.NaN, 1}, {0, 1}});
    assertThat(Linalg.det(nan).getDouble()).isNaN();
    assertThat(Linalg.inv(nan).getDouble(0, 0)).isNaN();
  }

  @ParameterizedTest
  @CsvSource({"FLOAT32", "COMPLEX64", "COMPLEX128"})
  void aNaNStaysInItsMatrixOfAStack(DType dtype) {
    Tensor a = Tensors.eye(dtype, 4).add(0.125).broadcastTo(11, 4, 4).dup();
    a.get("9, 2, 1").assign(Double.NaN);
    Tensor b = Tensors.ones(dtype, 4, 2);
    for (Tensor result :
        List.of(
            Linalg.solve(a, b),
            Linalg.solveTriangular(a, b, false),
            Linalg.luFactor(a).lu(),
            Linalg.det(a).reshape(11, 1, 1))) {
      assertThat(result.isNaN().any(1, 2).toBooleanArray())
          .isEqualTo(a.isNaN().any(1, 2).toBooleanArray());
    }
    assertThatThrownBy(() -> Linalg.cholesky(a)).hasMessageContaining("matrix 9 of the stack");
  }

  @Test
  void aDecompositionSurvivesANearlyFullStack() {
    Tensor a = conditioned(DType.FLOAT64, 150, 150, 10);
    // Classes are loaded while there is room for that.
    Linalg.svd(a).close();
    assertThat(atTheDeepestLevel(() -> Linalg.svd(a)).s().getDouble(0, 0))
        .isCloseTo(1, within(1e-12));
    Tensor tiny = Tensors.eye(DType.COMPLEX64, 8).broadcastTo(8, 8, 8).dup();
    Linalg.inv(tiny).close();
    assertThat(atTheDeepestLevel(() -> Linalg.inv(tiny)).real().sum().getDouble()).isEqualTo(64);
  }

  @SuppressWarnings("InfiniteRecursion")
  private static <T> T atTheDeepestLevel(Supplier<T> work) {
    try {
      return atTheDeepestLevel(work);
    } catch (StackOverflowError full) {
      return work.get();
    }
  }

  @Test
  void aResultMovesAndClosesAsOne() {
    Qr kept;
    Qr detached;
    Scope outer = Scope.open();
    try (Scope inner = Scope.open()) {
      kept = Linalg.qr(Tensors.eye(DType.FLOAT64, 2)).keep();
      detached = Linalg.qr(Tensors.eye(DType.FLOAT64, 2)).detach();
    }
    assertThat(List.of(kept.q(), kept.r())).noneMatch(Tensor::isClosed);
    outer.close();
    assertThat(List.of(kept.q(), kept.r())).allMatch(Tensor::isClosed);
    assertThat(List.of(detached.q(), detached.r())).noneMatch(Tensor::isClosed);
    detached.close();
    assertThat(List.of(detached.q(), detached.r())).allMatch(Tensor::isClosed);
  }
}

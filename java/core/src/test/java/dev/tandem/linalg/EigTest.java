package dev.tandem.linalg;

import static dev.tandem.DType.COMPLEX128;
import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.random.Rng;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Eigenvalues can be far more sensitive than the matrix, so they are judged by residuals. */
@ExtendWith(ScopeExtension.class)
class EigTest {
  private static final double BOUND = 150 * FLOAT64.epsilon();

  private static final EnumSet<Family> WILD = EnumSet.of(Family.WILD_BAND, Family.HOLLOW_BAND);

  private static void check(String name, Tensor a, double unit) {
    try (Scope scope = Scope.open()) {
      checkInScope(name, a, unit);
    }
  }

  private static void checkInScope(String name, Tensor a, double unit) {
    Eig eig = Linalg.eig(a.mul(unit));
    Tensor values = eig.eigenvalues().div(unit);
    Tensor v = eig.eigenvectors();
    Tensor slack = a.norm2(true, -2, -1).mul(BOUND);
    Tensor residuals = a.mmul(v).sub(v.mul(values.expandDims(-2))).norm2(true, -2);
    assertThat(residuals.sub(slack).max().getDouble()).as("residuals of %s", name).isNotPositive();
    assertThat(v.norm2(-2).sub(1).normMax().getDouble()).as(name).isLessThan(BOUND);
    // Residuals alone would allow one value many times.
    Tensor lost = values.sum(-1).sub(Linalg.trace(a)).abs().expandDims(-1, -2);
    assertThat(lost.sub(slack.mul(Math.sqrt((double) a.size(-1)))).max().getDouble())
        .as("trace of %s", name)
        .isNotPositive();
    assertThat(Linalg.eigvals(a.mul(unit)).contentEquals(eig.eigenvalues())).as(name).isTrue();
    if (!a.dtype().isComplex()) {
      Tensor follows = values.roll(-1, -1).eq(values.conj()).logicalOr(values.imag().lte(0));
      assertThat(follows.all().getBoolean()).as("pairs of %s", name).isTrue();
    }
  }

  /**
   * Panels of 24 reflections start above 40 rows, early deflation above 60, and threads near 300.
   */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 7, 25, 40, 41, 60, 61, 100})
  void everyFamilyAndItsTranspose(int n) {
    List<Executable> checks = new ArrayList<>();
    for (Family family : EnumSet.complementOf(WILD)) {
      for (DType dtype : List.of(FLOAT64, COMPLEX128)) {
        Tensor a = family.matrix(n, n, dtype);
        checks.add(() -> check(family + " in " + dtype, a, 1));
        checks.add(() -> check(family + " turned in " + dtype, a.matrixTranspose(), 0x1p900));
      }
    }
    assertAll(checks);
  }

  /**
   * Balancing leaves some vectors of these with large residuals, in NumPy too. Each value is still
   * one of a matrix nearby.
   */
  @ParameterizedTest
  @ValueSource(ints = {3, 7, 25, 60, 61})
  void valuesOfBandsOfWildScales(int n) {
    for (Family family : WILD) {
      Tensor a = family.matrix(n, n, family == Family.WILD_BAND ? FLOAT64 : COMPLEX128);
      Tensor shifted = a.sub(Linalg.eigvals(a).expandDims(-1, -2).mul(Tensors.eye(FLOAT64, n)));
      assertThat(Linalg.svdvals(shifted).min(-1).max().getDouble())
          .as(family.name())
          .isLessThan(BOUND * a.norm2().getDouble());
    }
  }

  @ParameterizedTest
  @CsvSource({"NORMAL, FLOAT64", "SHIFT, FLOAT64", "CLUSTERED, FLOAT64", "NORMAL, COMPLEX128"})
  void largeMatrices(Family family, DType dtype) {
    check(family.name(), family.matrix(350, 350, dtype), 1);
  }

  /** Small whole numbers give cycles, ties and defective matrices. */
  @ParameterizedTest
  @CsvSource({"2, 3000", "3, 6000", "4, 6000", "6, 2000", "12, 400", "70, 10"})
  void manySparseMatricesOfWholeNumbers(int n, int count) {
    Rng rng = Rng.seeded(n);
    for (double deviation : new double[] {0.3, 0.5, 1}) {
      try (Scope scope = Scope.open()) {
        Tensor real = rng.normal(0, deviation, FLOAT64, count, n, n).round();
        Tensor imag = rng.normal(0, deviation, FLOAT64, count, n, n).round();
        check("real", real, 1);
        check("complex", Tensors.complex(real, imag), 1);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 20, 90})
  void defectiveMatrices(int n) {
    Tensor q = Linalg.qr(Family.NORMAL.matrix(n, n)).q();
    Tensor chain = Family.of(n, n, (i, j) -> i + 1 == j ? 1 : 0);
    Tensor turns =
        Family.of(n, n, (i, j) -> (int) i / 2 == (int) j / 2 ? i - j : i + 2 == j ? 1 : 0);
    for (Tensor jordan : List.of(chain, chain.add(Tensors.eye(FLOAT64, n)), turns)) {
      check("a Jordan form", jordan, 1);
      check("a turned Jordan form", q.mmul(jordan).mmul(q.matrixTranspose()), 1);
    }
  }

  @Test
  void aTriangleInAnyOrderGivesItsDiagonalExactly() {
    Tensor triangle = Family.NORMAL.matrix(70, 70).tril();
    Tensor order = Rng.seeded(1).permutation(70);
    Tensor values = Linalg.eigvals(triangle.take(order, 0).take(order, 1));
    assertThat(values.real().sort(0).toDoubleArray())
        .isEqualTo(triangle.diagonal().sort(0).toDoubleArray());
  }

  @Test
  void balancingReachesAcrossTheWholeRange() {
    Tensor values = Linalg.eigvals(Tensors.of(new double[][] {{1, 0x1p800}, {0x1p-798, 1}}));
    assertThat(values.real().sort(0).toDoubleArray()).containsExactly(-1, 3);
  }

  @Test
  void aRepeatedValueOfASymmetricMatrixHasIndependentVectors() {
    Tensor vectors = Linalg.eig(Family.CLUSTERED.matrix(80, 80)).eigenvectors();
    assertThat(Linalg.cond(vectors).getDouble()).isLessThan(1e6);
  }
}

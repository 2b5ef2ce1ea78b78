package dev.tandem.linalg;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.internal.ops.Precision.adjoint;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.random.Rng;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Factors are not unique, so they are judged by residuals and orthogonality, as LAPACK's are. */
@ExtendWith(ScopeExtension.class)
class ResidualsTest {
  /** In Frobenius norms, and whatever the size. NumPy's factors of these families reach 149. */
  private static final double BOUND = 150 * FLOAT64.epsilon();

  /** The matrix under test in FLOAT64, in a unit that keeps the checks' squares in range. */
  private record Subject(String name, Tensor given, double unit) {
    Tensor wide(Tensor scaled) {
      return scaled.castTo(DType.resultType(scaled.dtype(), FLOAT64)).div(unit);
    }

    /** Tiny FLOAT32 results are rounded from FLOAT64, which costs each factor half an epsilon. */
    void assertSmall(String what, Tensor error, Tensor scale) {
      boolean isTiny = Math.max(given.size(-2), given.size(-1)) <= 8;
      double bound =
          given.dtype().realType() == FLOAT64 ? BOUND : (isTiny ? 2 : 150) * FLOAT32.epsilon();
      Tensor excess = frobenius(error).sub(scale.mul(bound));
      assertThat(excess.max().getDouble()).as("%s of %s", what, name).isLessThanOrEqualTo(0);
    }

    Tensor orthonormal(String what, Tensor columns) {
      Tensor q = columns.castTo(DType.resultType(columns.dtype(), FLOAT64));
      Tensor identity = Tensors.eye(FLOAT64, q.size(-1));
      assertSmall(what, adjoint(q).mmul(q).sub(identity), frobenius(identity));
      return q;
    }

    void checkQr(boolean complete) {
      Tensor a = wide(given);
      Qr qr = Linalg.qr(given, complete);
      Tensor error = orthonormal("Q", qr.q()).mmul(wide(qr.r())).sub(a);
      assertSmall("QR", error, frobenius(a));
      assertThat(qr.r().tril(-1).normMax().getDouble()).as(name).isZero();
    }

    void checkSvd(boolean full) {
      Tensor a = wide(given);
      Svd svd = Linalg.svd(given, full);
      Tensor s = wide(svd.s()).expandDims(-2);
      String thin = "..., :" + s.size(-1);
      Tensor u = orthonormal("U", svd.u()).get(thin);
      Tensor v = orthonormal("V", adjoint(svd.vh())).get(thin);
      assertSmall("SVD", u.mul(s).mmul(adjoint(v)).sub(a), frobenius(a));
      assertSmall("svdvals", wide(Linalg.svdvals(given)).expandDims(-2).sub(s), frobenius(a));
      assertRises(s.neg());
      assertThat(s.min().getDouble()).as(name).isNotNegative();
    }

    void checkEigh() {
      Tensor below = wide(given).tril(-1);
      Tensor a = below.add(adjoint(below)).add(wide(given).real().tril().triu());
      Eigh eigh = Linalg.eigh(given);
      Tensor w = wide(eigh.eigenvalues()).expandDims(-2);
      Tensor v = orthonormal("eigenvectors", eigh.eigenvectors());
      assertSmall("eigh", a.mmul(v).sub(v.mul(w)), frobenius(a));
      assertSmall("eigvalsh", wide(Linalg.eigvalsh(given)).expandDims(-2).sub(w), frobenius(a));
      assertRises(w);
    }

    private void assertRises(Tensor values) {
      Tensor falls = values.get("..., 1:").lt(values.get("..., :-1"));
      assertThat(falls.countNonzero().getLong()).as("order of %s", name).isZero();
    }

    void checkLu() {
      Lu lu = Linalg.lu(given);
      Tensor l = lu.l().castTo(DType.resultType(given.dtype(), FLOAT64));
      Tensor u = wide(lu.u());
      assertSmall("LU", lu.p().mmul(l).mmul(u).sub(wide(given)), frobenius(l.abs().mmul(u.abs())));
      // A complex pivot is the largest by the sum of its parts' magnitudes.
      assertThat(l.normMax().getDouble()).as(name).isLessThan(l.dtype().isComplex() ? 1.42 : 1.001);
    }

    void check(boolean square) {
      if (given.size(-2) <= 134) {
        checkLu();
      }
      checkQr(square);
      checkSvd(square);
      if (given.size(-1) == given.size(-2)) {
        checkEigh();
      }
    }
  }

  private static Tensor frobenius(Tensor a) {
    return Linalg.matrixNorm(a, MatrixNorm.FROBENIUS);
  }

  private static void checkFamilies(int m, int n, DType dtype, double unit, boolean square) {
    for (Family family : Family.values()) {
      try (Scope scope = Scope.open()) {
        new Subject(family.name(), family.matrix(m, n, dtype).mul(unit).castTo(dtype), unit)
            .check(square);
      }
    }
  }

  /**
   * Columns come in groups of 4 and rows in vectors of 8. Division starts above 25 values and
   * blocks above 32 by 32, which widen at 128. Columns of 256 are padded, and from there on a
   * reduction has several shares.
   */
  @ParameterizedTest
  @ValueSource(
      ints = {1, 2, 3, 4, 5, 8, 9, 25, 26, 32, 33, 34, 52, 95, 97, 129, 256, 263, 385, 600})
  void squareMatrices(int n) {
    checkFamilies(n, n, FLOAT64, 1, true);
  }

  /**
   * The SVD starts with QR from about five rows to three columns. Long sums come in runs of 512.
   */
  @ParameterizedTest
  @CsvSource({"9, 1", "4, 3", "10, 3", "104, 60", "105, 60", "260, 150", "513, 4", "514, 5"})
  void tallAndWideMatrices(int m, int n) {
    for (boolean square : new boolean[] {false, true}) {
      checkFamilies(m, n, FLOAT64, 1, square);
      checkFamilies(n, m, FLOAT64, 1, square);
    }
  }

  @ParameterizedTest
  @CsvSource({"3000, 40", "40, 3000", "20000, 12", "100000, 3"})
  void errorsDoNotGrowWithTheLongSide(int m, int n) {
    checkFamilies(m, n, FLOAT64, 1, false);
  }

  @ParameterizedTest
  @CsvSource({"7, 7", "9, 9", "134, 134", "90, 30", "30, 40"})
  void narrowFloatsAndExtremeScales(int m, int n) {
    for (double unit : new double[] {1, 0x1p-60, 0x1p100}) {
      checkFamilies(m, n, FLOAT32, unit, false);
    }
    for (double unit : new double[] {0x1p-900, 0x1p1000}) {
      checkFamilies(m, n, FLOAT64, unit, false);
    }
  }

  @ParameterizedTest
  @CsvSource({"17, 17", "26, 26", "300, 300", "9000, 20"})
  void float32ErrorsDoNotGrow(int m, int n) {
    checkFamilies(m, n, FLOAT32, 1, false);
  }

  /** The switches are those of real matrices, but vectors hold half as many elements. */
  @ParameterizedTest
  @CsvSource({
    "1, 1",
    "2, 2",
    "5, 5",
    "9, 9",
    "25, 25",
    "26, 26",
    "33, 33",
    "129, 129",
    "10, 3",
    "3, 10",
    "104, 60",
    "60, 105"
  })
  void complexMatrices(int m, int n) {
    checkFamilies(m, n, DType.COMPLEX128, 1, true);
    checkFamilies(m, n, DType.COMPLEX64, 1, false);
  }

  @Test
  void complexMatricesOfExtremeScalesAndLengths() {
    checkFamilies(30, 30, DType.COMPLEX128, 0x1p-900, false);
    checkFamilies(30, 27, DType.COMPLEX128, 0x1p1000, false);
    checkFamilies(27, 30, DType.COMPLEX64, 0x1p-60, false);
    checkFamilies(30, 30, DType.COMPLEX64, 0x1p100, false);
    new Subject("tall", Family.NORMAL.matrix(9000, 6, DType.COMPLEX128), 1).check(false);
    new Subject("in shares", Family.CLUSTERED.matrix(200, 200, DType.COMPLEX128), 1).check(false);
  }

  /** Blocks of reflections are widest from 768 on. */
  @Test
  void theWidestBlocks() {
    new Subject("normal", Family.NORMAL.matrix(790, 770).castTo(FLOAT32), 1).checkQr(false);
  }

  /** Small whole numbers give exact ties and zeros, and wide exponents give underflow. */
  @ParameterizedTest
  @CsvSource({"2, 4000", "3, 4000", "5, 4000", "11, 2000", "27, 300", "60, 60"})
  void manyRandomBands(int n, int count) {
    Rng rng = Rng.seeded(n);
    Tensor lower = Family.of(n, n, (i, j) -> i == j || i == j + 1 ? 1 : 0);
    for (double spread : new double[] {0, 3, 40, 700}) {
      for (Tensor band : new Tensor[] {lower, lower.matrixTranspose(), lower.add(1).sign()}) {
        try (Scope scope = Scope.open()) {
          Tensor scales = rng.uniform(FLOAT64, count, n, n).mul(-spread).exp();
          Tensor a = rng.normal(FLOAT64, count, n, n).round().mul(scales).mul(band);
          // One element of 1 keeps the checks' own squares from underflow.
          a.get(":, 0, 0").assign(1.0);
          new Subject("a spread of " + spread, a, 1).check(false);
        }
      }
    }
  }

  /** The singular values of a triangle multiply to its determinant, however small some are. */
  @Test
  void smallSingularValuesOfBidiagonalMatricesAreAccurate() {
    int n = 20;
    Tensor band = Family.of(n, n, (i, j) -> i == j || i + 1 == j ? 1 : 0);
    Tensor a = Rng.seeded(1).uniform(FLOAT64, 500, n, n).mul(-25).exp().mul(band);
    Tensor logarithms = Linalg.svdvals(a).log().sum(-1).sub(a.diagonal(0, -2, -1).log().sum(-1));
    assertThat(logarithms.normMax().getDouble()).isLessThan(1e-11);
  }

  @Test
  void qrIsAccurateInEachColumnWhateverItsScale() {
    Tensor unscaled = Family.NORMAL.matrix(70, 50);
    Tensor scales = Family.of(1, 50, (i, j) -> Math.scalb(1.0, (int) (j * 37 % 50 * -18)));
    Qr qr = Linalg.qr(unscaled.mul(scales));
    Tensor error = qr.q().mmul(qr.r().div(scales)).sub(unscaled);
    assertThat(frobenius(error).getDouble()).isLessThan(BOUND * frobenius(unscaled).getDouble());
  }

  /** NumPy's factors are 0.001 from the first matrix, which is 3 epsilons of its norm. */
  @Test
  void aMillionNearlyCollinearRows() {
    int m = 1_000_000;
    Tensor times = Family.of(m, 2, (i, j) -> j == 0 ? 1 : 1.7e9 + 10 * i / (m - 1));
    Qr qr = Linalg.qr(times);
    assertThat(frobenius(qr.q().mmul(qr.r()).sub(times)).getDouble()).isLessThan(0.002);
    new Subject("times", times, 1).check(false);
    Tensor waves = Family.of(m, 2, (i, j) -> Math.sin(i) + j * 2e-9 * Math.cos(i));
    new Subject("waves", waves, 1).check(false);
  }

  /** Up to 8 rows, matrices lie in the lanes of vectors. Panels widen above 384. */
  @ParameterizedTest
  @ValueSource(ints = {1, 3, 8, 9, 16, 17, 64, 65, 129, 390})
  void eliminationHasSmallResiduals(int n) {
    Tensor identity = Tensors.eye(FLOAT64, n);
    for (Family family : Family.values()) {
      try (Scope scope = Scope.open()) {
        Tensor base = family.matrix(n, n);
        // A permutation that outweighs the rest makes it regular, and asks for pivoting.
        Tensor a = base.add(Family.SHIFT.matrix(n, n).mul(1 + 1.001 * frobenius(base).getDouble()));
        Tensor gram = base.mmul(base.matrixTranspose());
        gram.addi(identity.mul(1e-9 * (1 + frobenius(gram).getDouble())));
        Tensor b = a.mmul(Family.NORMAL.matrix(n, 3));
        for (double unit : new double[] {1, 0x1p-800, 0x1p800}) {
          Subject subject = new Subject(family.name(), a.mul(unit), unit);
          Tensor x = Linalg.solve(subject.given(), b.mul(unit));
          subject.assertSmall("solve", a.mmul(x).sub(b), frobenius(a).mul(frobenius(x)));
          Tensor l = Linalg.cholesky(gram.mul(unit)).div(Math.sqrt(unit));
          subject.assertSmall("cholesky", l.mmul(l.matrixTranspose()).sub(gram), frobenius(gram));
        }
        Subject single = new Subject(family.name(), a.castTo(FLOAT32), 1);
        Tensor x = single.wide(Linalg.solve(single.given(), b.castTo(FLOAT32)));
        single.assertSmall("solve", a.mmul(x).sub(b), frobenius(a).mul(frobenius(x)));
        gram.addi(identity.mul(1e-6 * frobenius(gram).getDouble()));
        Tensor l = single.wide(Linalg.cholesky(gram.castTo(FLOAT32)));
        single.assertSmall("cholesky", l.mmul(l.matrixTranspose()).sub(gram), frobenius(gram));
      }
    }
  }
}

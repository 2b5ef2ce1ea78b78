package dev.tandem.linalg;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.random.Rng;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code matrixRank}, {@code lstsq} and {@code pinv} keep, and what they cut. */
@ExtendWith(ScopeExtension.class)
class RankTest {
  private final Rng rng = Rng.seeded(1);

  /** The trace of {@code pinv(a) × a} is the rank that {@code pinv} took. */
  private static void assertRank(Tensor matrix, long rank) {
    for (Tensor a : new Tensor[] {matrix, matrix.matrixTranspose()}) {
      assertThat(Linalg.matrixRank(a).toLongArray()).containsOnly(rank);
      Tensor b = Tensors.ones(a.dtype(), a.size(-2));
      assertThat(Linalg.lstsq(a, b).rank().toLongArray()).containsOnly(rank);
      Tensor trace = Linalg.pinv(a).castTo(FLOAT64).mul(a.matrixTranspose()).sum(-2, -1);
      assertThat(trace.sub(rank).normMax().getDouble()).isLessThan(0.1);
    }
  }

  private static void assertSolves(Tensor a, Tensor y, double error, double... expected) {
    assertThat(Linalg.lstsq(a, y).solution().toDoubleArray())
        .containsExactly(expected, within(error));
    assertThat(Linalg.pinv(a).castTo(FLOAT64).mmul(y.castTo(FLOAT64)).toDoubleArray())
        .containsExactly(expected, within(error));
  }

  @Test
  void repeatedRowsHaveRankOne() {
    Tensor a = Tensors.arange(FLOAT64, 134).tile(134, 1);
    assertRank(a, 1);
    assertThat(Linalg.svdvals(a).getDouble(0)).isCloseTo(10308.85958775266, within(1e-10));
    assertThat(Linalg.svd(a).s().getDouble(0)).isCloseTo(10308.85958775266, within(1e-10));
  }

  @Test
  void scatteredOnesHaveNumpysRankAndSolution() {
    Tensor a = Tensors.zeros(FLOAT64, 129, 129);
    Random random = new Random(2);
    for (int draw = 0; draw < 129; draw++) {
      int at = random.nextInt(129 * 129);
      a.setDouble(at / 129, at % 129, 1);
    }
    assertRank(a, 68);
    Tensor x = Linalg.lstsq(a, Tensors.ones(FLOAT64, 129)).solution();
    assertThat(x.normMax().getDouble()).isCloseTo(1.2916667, within(1e-7));
  }

  @ParameterizedTest
  @CsvSource({"24, 24", "60, 60", "263, 263", "300, 40", "2000, 30"})
  void exactStructureHasItsRankInEveryDtype(int m, int n) {
    for (DType dtype : new DType[] {FLOAT64, FLOAT32, DType.FLOAT16, DType.INT32}) {
      assertRank(Family.ZEROS.matrix(m, n).castTo(dtype), 0);
      assertRank(Family.ONES.matrix(m, n).castTo(dtype), 1);
      assertRank(Family.CHECKERED.matrix(m, n).castTo(dtype), 2);
      assertRank(Family.PERIODIC.matrix(m, n).castTo(dtype), 12);
      assertRank(Family.BLOCKS.matrix(m, n).castTo(dtype), (n + 4) / 5);
      assertRank(Family.TRIANGLE.matrix(m, n).castTo(dtype), n);
    }
  }

  /** The condition is 1e9, so a rounding moves the solution by 1e-7. */
  @Test
  void aMillionNearlyCollinearRowsAreSolved() {
    Tensor a = Family.of(1_000_000, 2, (i, j) -> Math.sin(i) + j * 2e-9 * Math.cos(i));
    assertSolves(a, a.mmul(Tensors.of(new double[] {1, 2})), 2e-6, 1, 2);
  }

  @ParameterizedTest
  @ValueSource(ints = {30, 3000, 300_000})
  void aColumnOfYearsKeepsItsSlope(int m) {
    Tensor design = Family.of(m, 2, (i, j) -> j == 0 ? 1 : 1995 + i % 30).castTo(FLOAT32);
    Tensor y = design.get(":, 1").mul(2).sub(3000);
    assertRank(design, 2);
    assertSolves(design, y, 0.02, -3000, 2);
    assertThat(Linalg.pinv(design).mmul(y).getDouble(1)).isCloseTo(2, within(1e-3));
    assertThat(Linalg.matrixRank(design, 1e-5).getLong()).isEqualTo(1);
  }

  @Test
  void unitsDoNotChangeTheRank() {
    Tensor units = Tensors.of(new float[] {1e-4f, 1, 1e6f, 1e-3f, 1e3f});
    Tensor data = rng.normal(FLOAT32, 200, 5).mul(units);
    assertRank(data, 5);
    assertRank(rng.normal(FLOAT32, 5, 5).mul(units), 5);
    Tensor prices = data.get(":, 1:3");
    assertRank(prices.matrixTranspose().mmul(prices), 2);
    Tensor powers = Family.of(30, 3, (i, j) -> Math.pow(1995 + i, j)).castTo(FLOAT32);
    assertThat(Linalg.matrixRank(powers).getLong()).isEqualTo(3);
  }

  /** The rounding of the large columns is a larger singular value than the small column. */
  @Test
  void noiseIsCutAboveAValueThatIsKept() {
    Tensor a = rng.normal(FLOAT32, 500, 3).mul(Tensors.of(new float[] {1e6f, 0, 1e-5f}));
    a.get(":, 1").assign(a.get(":, 0").div(3));
    Lstsq fit = Linalg.lstsq(a, a.get(":, 2"));
    assertThat(fit.rank().getLong()).isEqualTo(2);
    assertThat(fit.solution().toDoubleArray())
        .containsExactly(new double[] {0, 0, 1}, within(0.02));
    Tensor values = Linalg.svdvals(a.castTo(FLOAT64)).castTo(FLOAT32);
    assertThat(fit.singularValues().toDoubleArray())
        .containsExactly(values.toDoubleArray(), within(1e-6));
  }

  /** A rounding moves the slope by 2e-16 times the condition, which is 1e14. */
  @Test
  void pinvKeepsWhatNumpysKeepsInFloat64() {
    Tensor design = Family.of(5000, 2, (i, j) -> j == 0 ? 1 : 1.7e9 + 20 * i);
    Tensor y = design.get(":, 1").sub(1.7e9).mul(3);
    assertThat(Linalg.pinv(design).mmul(y).getDouble(1)).isCloseTo(3, within(0.06));
  }

  @ParameterizedTest
  @CsvSource({
    "2000, 2, 1, 2",
    "2000, 5, 2, 4",
    "50, 40, 5, 30",
    "1, 300, 10, 300",
    "1, 400, 200, 300",
    "1, 20000, 3, 8"
  })
  void theRoundingOfAProductIsCut(int count, int m, int rank, int n) {
    Tensor left = rng.normal(FLOAT32, count, m, rank);
    Tensor right = rng.normal(FLOAT32, count, rank, n);
    Tensor product = left.mmul(right);
    assertRank(product, rank);
    assertRank(product.mul(rng.normal(FLOAT32, n).mul(2).exp()), rank);
    assertRank(left.abs().mmul(right.abs()), rank);
    assertRank(left.castTo(FLOAT64).mmul(right.castTo(FLOAT64)), rank);
  }

  @Test
  void aMatrixOfTheLargestOrSmallestNumbersIsSolved() {
    for (double unit : new double[] {1e308, 1e-310}) {
      Tensor a = Tensors.of(new double[][] {{1, 1}, {1, -1}, {1, 1}, {1, -1}}).mul(unit);
      Lstsq fit = Linalg.lstsq(a, a.get(":, 0").div(4));
      assertThat(fit.rank().getLong()).isEqualTo(2);
      assertThat(fit.solution().toDoubleArray())
          .containsExactly(new double[] {0.25, 0}, within(1e-12));
    }
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "0, 7", "7, 0", "2, 0"})
  void anEmptyMatrixHasRankZero(int m, int n) {
    Tensor a = Tensors.zeros(FLOAT32, m, n);
    assertThat(Linalg.matrixRank(a).getLong()).isZero();
    Lstsq fit = Linalg.lstsq(a, Tensors.ones(FLOAT32, m));
    assertThat(fit.solution().toDoubleArray()).containsExactly(new double[n]);
    assertThat(fit.residuals().getDouble()).isEqualTo(m);
    assertThat(Linalg.svd(a).u().sum().getDouble()).isEqualTo(m);
    assertThat(Linalg.svd(a).vh().sum().getDouble()).isEqualTo(n);
    assertThat(Linalg.qr(a, true).q().sum().getDouble()).isEqualTo(m);
  }
}

package dev.tandem.random;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The oracle checks the definition of the stream. This checks that the definition is sound. */
@ExtendWith(ScopeExtension.class)
final class RngTest {
  private static final int COUNT = 400_000;

  /** A sound generator strays this many standard errors once in 1.7 million checks. */
  private static final double SIGMAS = 5;

  private final Rng rng = Rng.seeded(2024);

  @Test
  void seedZeroBeginsWithPhiloxsPublishedAnswer() {
    long[] words = {0x6627e8d5L, 0xe169c58dL, 0xbc57ac4cL, 0x9b00dbd8L};
    assertThat(Rng.seeded(0).uniform(FLOAT32, 4).toDoubleArray())
        .isEqualTo(Arrays.stream(words).mapToDouble(word -> (word >> 8) * 0x1p-24).toArray());
  }

  @Test
  void aCallDependsOnTheNumberOfEarlierCallsButNotOnTheirSize() {
    Rng twin = Rng.seeded(2024);
    double[] first = rng.normal(FLOAT64, 5).toDoubleArray();
    twin.bernoulli(0.5, 1000).close();
    double[] second = rng.normal(FLOAT64, 5).toDoubleArray();
    assertThat(twin.normal(FLOAT64, 3000).toDoubleArray()).startsWith(second);
    assertThat(second).doesNotContain(first);
  }

  @ParameterizedTest
  @EnumSource(names = {"BFLOAT16", "FLOAT16", "FLOAT32", "FLOAT64"})
  void uniformFillsEveryCellOfASquareEvenly(DType dtype) {
    double[] values = rng.uniform(dtype, 2 * COUNT).toDoubleArray();
    long[] cells = new long[COUNT];
    Arrays.setAll(cells, i -> 16 * (long) (16 * values[2 * i]) + (long) (16 * values[2 * i + 1]));
    assertFrequencies(cells, even(256));
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64"})
  void normalHasTheBellCurveAndItsTails(DType dtype) {
    // The normal distribution's mass from 0 to 1 deviation, 1 to 2, 2 to 3, and beyond.
    double[] bands = {0.3413447461, 0.1359051220, 0.0214002339, 0.0013498980};
    double[] chances = new double[8];
    Arrays.setAll(chances, i -> bands[i < 4 ? 3 - i : i - 4]);
    long[] cells =
        Arrays.stream(rng.normal(10, 2, dtype, COUNT).toDoubleArray())
            .mapToLong(x -> (long) Math.max(0, Math.min(7, (x - 10) / 2 + 4)))
            .toArray();
    assertFrequencies(cells, chances);
  }

  @Test
  void normalsAreUncorrelatedWithNeighboursLaterCallsAndNearbySeeds() {
    Tensor first = rng.normal(FLOAT64, COUNT);
    Tensor[] others = {
      first.roll(1), rng.normal(FLOAT64, COUNT), Rng.seeded(2025).normal(FLOAT64, COUNT)
    };
    for (Tensor other : others) {
      assertThat(first.mul(other).mean().getDouble())
          .isCloseTo(0, within(SIGMAS / Math.sqrt(COUNT)));
    }
  }

  /** Without rejection, one of the three residues would be twice as likely in this range. */
  @Test
  void integersHaveNoBias() {
    long[] values = rng.integers(Long.MIN_VALUE, 1L << 62, INT64, COUNT).toLongArray();
    assertFrequencies(Arrays.stream(values).map(v -> Math.floorMod(v, 3L)).toArray(), even(3));
    assertFrequencies(rng.integers(0, 7, DType.UINT8, COUNT).toLongArray(), even(7));
  }

  @Test
  void bernoulliAndWeightedChoiceFollowTheirChances() {
    assertFrequencies(rng.bernoulli(0.01, COUNT).toLongArray(), 0.99, 0.01);
    Tensor weights = Tensors.of(new int[] {0, 1, 0, 3, 4, 0});
    assertFrequencies(
        rng.choice(6, COUNT, true, weights).toLongArray(), 0, 0.125, 0, 0.375, 0.5, 0);
  }

  @Test
  void everyOrderOfAPermutationIsAsLikely() {
    double sixth = 1.0 / 6;
    assertFrequencies(
        firstTwo(() -> rng.permutation(3)), 0, sixth, sixth, sixth, 0, sixth, sixth, sixth, 0);
  }

  @Test
  void weightedChoiceWithoutReplacementDrawsFromWhatIsLeft() {
    double[] p = {0.1, 0.3, 0.6};
    double[] chances = new double[9];
    Arrays.setAll(chances, i -> i / 3 == i % 3 ? 0 : p[i / 3] * p[i % 3] / (1 - p[i / 3]));
    Tensor weights = Tensors.of(p);
    assertFrequencies(firstTwo(() -> rng.choice(3, 2, false, weights)), chances);
  }

  @Test
  void aBadCountIsRefusedInTheNameOfChoice() {
    assertThatThrownBy(() -> rng.choice(3, 4, false)).hasMessageStartingWith("choice: ");
    assertThatThrownBy(() -> rng.choice(3, -1, false)).hasMessageStartingWith("choice: ");
    assertThatThrownBy(() -> rng.choice(3, -1, true)).hasMessageStartingWith("choice: ");
  }

  /** The first two of three numbers from many calls, as one number each. */
  private static long[] firstTwo(Supplier<Tensor> call) {
    return LongStream.generate(
            () -> {
              try (Tensor drawn = call.get()) {
                return 3 * drawn.getLong(0) + drawn.getLong(1);
              }
            })
        .limit(20_000)
        .toArray();
  }

  private static double[] even(int cells) {
    double[] chances = new double[cells];
    Arrays.fill(chances, 1.0 / cells);
    return chances;
  }

  /** Each class of a row with these chances is drawn as often as the settings ask. */
  @ParameterizedTest
  @CsvSource({
    "1, 0, 1, 1 8 0 4 2 1",
    "0.5, 0, 1, 1 64 0 16 4 1",
    "1, 3, 1, 0 8 0 4 2 0",
    "1, 4, 1, 1 8 0 4 2 1",
    "1, 0, 0.74, 0 8 0 4 0 0",
    "1, 0, 0.76, 0 8 0 4 2 0",
    // The share is of what top-k and the temperature leave: 12 of 14, and 80 of 86.
    "1, 3, 0.8, 0 8 0 4 0 0",
    "0.5, 0, 0.9, 0 64 0 16 0 0",
    "0, 0, 1, 0 1 0 0 0 0"
  })
  void categoricalFollowsTheSoftmax(double temperature, long topK, double topP, String weights) {
    Tensor logits = Tensors.of(new float[] {1, 8, 0, 4, 2, 1}).log().add(30);
    double[] shares = Arrays.stream(weights.split(" ", -1)).mapToDouble(Double::valueOf).toArray();
    double total = Arrays.stream(shares).sum();
    assertFrequencies(
        rng.categorical(logits.broadcastTo(COUNT / 4, 6), temperature, topK, topP).toLongArray(),
        Arrays.stream(shares).map(share -> share / total).toArray());
  }

  @Test
  void categoricalReachesTheLongTailOfAVocabularyInCallAfterCall() {
    // One class has half of the probability, and the other 49,151 share the rest.
    int classes = 49_152;
    Tensor logits = Tensors.zeros(FLOAT32, classes);
    logits.setDouble(0, Math.log(classes - 1));
    long[] cells = new long[2000];
    for (int i = 0; i < cells.length; i++) {
      long drawn = rng.categorical(logits).getLong();
      cells[i] = drawn == 0 ? 0 : 1 + drawn * 4 / classes;
    }
    assertFrequencies(cells, 0.5, 0.125, 0.125, 0.125, 0.125);
  }

  private static void assertFrequencies(long[] cells, double... chances) {
    double[] counts = new double[chances.length];
    for (long cell : cells) {
      counts[(int) cell]++;
    }
    for (int cell = 0; cell < chances.length; cell++) {
      double expected = cells.length * chances[cell];
      double error = Math.sqrt(expected * (1 - chances[cell]));
      assertThat(counts[cell]).as("cell %d", cell).isCloseTo(expected, within(SIGMAS * error));
    }
  }
}

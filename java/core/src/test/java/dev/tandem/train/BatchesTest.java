package dev.tandem.train;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npy;
import dev.tandem.junit.DeviceSource;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.memory.Memory;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith({LeakCheckExtension.class, ScopeExtension.class})
final class BatchesTest {
  private final Rng rng = Rng.seeded(3);

  static List<String> loop(Batches batches) {
    List<String> seen = new ArrayList<>();
    for (Batch batch : batches) {
      seen.add(batch.epoch() + "." + batch.index() + Arrays.toString(batch.get(0).toLongArray()));
    }
    return seen;
  }

  private static long[] order(Batches batches) {
    LongStream.Builder order = LongStream.builder();
    batches.forEach(batch -> Arrays.stream(batch.rows()).forEach(order));
    return order.build().toArray();
  }

  @Test
  void theLastBatchIsKeptOrDropped() {
    Tensor five = Tensors.arange(INT64, 5);
    assertThat(loop(Batches.of(2, five))).containsExactly("0.0[0, 1]", "0.1[2, 3]", "0.2[4]");
    assertThat(loop(Batches.of(2, five).dropLast().epochs(2)))
        .containsExactly("0.0[0, 1]", "0.1[2, 3]", "1.0[0, 1]", "1.1[2, 3]");
    assertThat(loop(Batches.of(Long.MAX_VALUE, five))).containsExactly("0.0[0, 1, 2, 3, 4]");
    assertThat(loop(Batches.of(6, five).dropLast().epochs(Long.MAX_VALUE))).isEmpty();
    assertThat(loop(Batches.of(2, five.get(":0")).shuffled(rng))).isEmpty();
  }

  @Test
  void eachLoopIsANewEpochEvenAfterABreak() {
    Batches batches = Batches.of(2, Tensors.arange(INT64, 3));
    assertThat(batches.iterator().next().size()).isEqualTo(2);
    assertThat(loop(batches)).containsExactly("1.0[0, 1]", "1.1[2]");
    assertThat(batches.epoch()).isEqualTo(2);
    assertThat(loop(batches)).containsExactly("2.0[0, 1]", "2.1[2]");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 100, 255, 256, 257, 512, 513, 5000})
  void aShuffledEpochHasEachRowOnce(int rows) {
    Batches batches = Batches.of(64, Tensors.zeros(FLOAT32, rows)).shuffled(rng);
    long[] first = order(batches);
    assertThat(Arrays.stream(first).sorted().toArray())
        .isEqualTo(LongStream.range(0, rows).toArray());
    if (rows >= 100) {
      assertThat(order(batches)).isNotEqualTo(first);
    }
  }

  @Test
  void everyOrderIsAsLikely() {
    Map<String, Integer> counts = new HashMap<>();
    for (Batch batch : Batches.of(4, Tensors.zeros(FLOAT32, 4)).shuffled(rng).epochs(24_000)) {
      counts.merge(Arrays.toString(batch.rows()), 1, Integer::sum);
    }
    // With 23 degrees of freedom, a fair shuffle passes 70 about once in a million tries.
    assertThat(counts).hasSize(24);
    assertThat(counts.values().stream().mapToDouble(n -> Math.pow(n - 1000, 2) / 1000).sum())
        .isLessThan(70);
  }

  @Test
  void aBatchOfSortedRowsIsAFairSample() {
    Tensor classes = Tensors.arange(INT64, 100_000).floorDiv(50_000);
    double squares = 0;
    for (Batch batch : Batches.of(100, classes).shuffled(rng)) {
      squares += Math.pow((double) batch.get(0).sum().getLong() - 50, 2) / 25;
    }
    // Chi-square with 999 degrees of freedom, within five standard deviations.
    assertThat(squares).isBetween(775.0, 1223.0);
  }

  @ParameterizedTest
  @DeviceSource
  void rowsOfAFileAndOfAViewStayTogetherAndAreCopies(Device device, @TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("x.npy");
    Npy.write(Tensors.arange(FLOAT32, 60).reshape(20, 3), file);
    Tensor labels = Tensors.arange(INT64, 40).to(device).get("::2");
    for (Batch batch : Batches.of(7, Npy.map(file), labels).shuffled(rng).epochs(2)) {
      long[] rows = batch.rows();
      assertThat(batch.get(0).divi(3).get(":, 0").castTo(INT64).toLongArray()).isEqualTo(rows);
      assertThat(batch.get(1).floorDivi(2).toLongArray()).isEqualTo(rows);
      assertThat(batch.get(1).device()).isEqualTo(device);
    }
  }

  @Test
  void aLoopWhoseScopeIsInItsBodyHoldsNothing() {
    Tensor x = Tensors.zeros(FLOAT32, 100, 8);
    long before = Memory.stats().liveBuffers();
    for (Batch batch : Batches.of(8, x).shuffled(rng).epochs(3)) {
      try (Scope scope = Scope.open()) {
        assertThat(batch.get(0).shape()).containsExactly(batch.size(), 8);
      }
      assertThat(Memory.stats().liveBuffers()).isLessThanOrEqualTo(before);
    }
  }

  @Test
  void badInputIsRefused() {
    Tensor x = Tensors.zeros(FLOAT32, 4);
    assertThatThrownBy(() -> Batches.of(0, x)).hasMessageContaining("the size of a batch");
    assertThatThrownBy(() -> Batches.of(1)).hasMessageContaining("the number of tensors");
    assertThatThrownBy(() -> Batches.of(1, Tensors.scalar(1))).hasMessageContaining("rank 0");
    assertThatThrownBy(() -> Batches.of(1, x, x.get("1:")))
        .isInstanceOf(ShapeException.class)
        .hasMessageContaining("tensor 1 has 3 rows, but the first has 4");
    assertThatThrownBy(() -> Batches.of(1, x).epochs(0)).hasMessageContaining("epochs");
  }
}

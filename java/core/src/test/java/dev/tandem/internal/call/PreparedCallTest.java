package dev.tandem.internal.call;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT32;
import static dev.tandem.DType.INT64;
import static dev.tandem.DType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Ops;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.memory.Budget;
import dev.tandem.memory.Memory;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A call is prepared once, and must then follow whatever changes between its runs. */
class PreparedCallTest extends Counted {

  @ParameterizedTest
  @ValueSource(longs = {3, 4096, 4097})
  void eachRunReadsItsOwnOffsets(long length) {
    Tensor table = Tensors.arange(INT64, 8 * length).reshape(4, 2 * length);
    for (long row = 0; row < 4; row++) {
      long last = 2 * length * (row + 1) - 1;
      Tensor backwards = table.get(row + ", ::-2");
      assertThat(backwards.neg().toLongArray())
          .isEqualTo(LongStream.range(0, length).map(i -> 2 * i - last).toArray());
      assertThat(backwards.sum().getLong()).isEqualTo(length * (last - length + 1));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {":3", "::2", ":"})
  void eachRunTakesItsOwnNumbers(String slice) {
    Tensor threes = Tensors.full(FLOAT64, 3, 6000).get(slice);
    Tensor few = threes.get(":50");
    for (Tensor x : List.of(threes, few, few.to(Device.virtual(0)))) {
      for (double number : new double[] {2, 0, -0.0, 1, 2, 4, -1}) {
        assertThat(x.mul(number).getDouble(-1)).isEqualTo(Double.valueOf(3 * number));
        assertThat(x.pow(number).getDouble(-1)).isEqualTo(Math.pow(3, number));
        assertThat(x.clip(-5, number).getDouble(-1)).isEqualTo(Math.min(3, number));
        assertThat(x.dup().assign(number).getDouble(-1)).isEqualTo(number);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {":", "::2"})
  void aNumberThatDoesNotFitIsRefusedBetweenOnesThatDo(String slice) {
    Tensor x = Tensors.ones(INT8, 4).get(slice);
    for (long number = 1; number < 4; number++) {
      assertThat(x.add(number).toLongArray()).containsOnly(1 + number);
      assertThatThrownBy(() -> x.add(300))
          .isInstanceOf(DTypeException.class)
          .hasMessageContaining("300");
      assertThat(x.lt(300).all().getLong()).isOne();
      assertThat(x.lt(-300).any().getLong()).isZero();
      assertThat(x.lt(1).any().getLong()).isZero();
    }
  }

  @Test
  void aCallWithManyInputsFollowsTheirOffsets() {
    try (Scope scope = Scope.open()) {
      Tensor pairs = Tensors.arange(INT64, 16).reshape(8, 2).get(":, ::-1");
      for (long first : new long[] {3, 0, 4}) {
        Tensor[] parts = new Tensor[4];
        long[] expected = new long[8];
        for (int i = 0; i < parts.length; i++) {
          parts[i] = pairs.get(Index.point(first + i));
          expected[2 * i] = 2 * (first + i) + 1;
          expected[2 * i + 1] = 2 * (first + i);
        }
        assertThat(Tensors.concat(0, parts).toLongArray()).containsExactly(expected);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {4, 4096, 4097})
  void aCallWithFourOperandsFollowsItsNumbersAndItsOverlaps(long length) {
    for (long shift : new long[] {length, 0, 1, length}) {
      for (long high : new long[] {2, 3, 3}) {
        Tensor x = Tensors.arange(INT64, 2 * length);
        Tensor out = x.get(Index.interval(shift, shift + length));
        Call.of(Ops.CLIP).input(x.get(Index.until(length))).input(1L).input(high).into(out);
        assertThat(out.toLongArray())
            .isEqualTo(
                LongStream.range(0, length).map(i -> Math.min(Math.max(i, 1), high)).toArray());
      }
    }
  }

  @Test
  void severalResultsAreApartAndCountAgainstABudget() {
    Tensor x = Tensors.of(new long[] {3, 9, 1, 7});
    for (int round = 0; round < 3; round++) {
      try (TopK best = x.topK(2, 0);
          TopK negated = x.neg().topK(2, 0)) {
        assertThat(best.values().toLongArray()).containsExactly(9, 7);
        assertThat(best.indices().toLongArray()).containsExactly(1, 3);
        assertThat(negated.indices().toLongArray()).containsExactly(2, 0);
      }
    }
    Budget budget = Budget.of("one result", 24);
    try (Scope scope = Scope.open(ScopeOptions.defaults().withBudget(budget))) {
      assertThatThrownBy(() -> x.topK(2, 0)).isInstanceOf(NativeMemoryException.class);
      assertThat(budget.usedBytes()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {4, 64, 65, 4097})
  void aResultByValueIsThatOfTheTensorAndLeavesNoBuffer(long length) {
    Tensor x = Tensors.arange(INT64, length).castTo(INT32).neg().flip(0);
    for (Tensor placed : List.of(x, x.dup(Device.virtual(0)))) {
      long before = Memory.stats().liveBuffers();
      assertThat(Call.of(Ops.MIN).input(placed).runToLong()).isEqualTo(1 - length);
      assertThat(Call.of(Ops.SUM).input(placed).runToLong()).isEqualTo(length * (1 - length) / 2);
      assertThat(Memory.stats().liveBuffers()).isEqualTo(before);
      assertThat(placed.min().getLong()).isEqualTo(1 - length);
    }
    assertThatThrownBy(() -> Call.of(Ops.NEG).input(x).runToLong())
        .hasMessageContaining("no single value");
  }

  @Test
  void integersOnBothSidesOfThePackedRangeAreToldApart() {
    try (Scope scope = Scope.open()) {
      Tensor line = Tensors.arange(INT64, 5);
      for (long shift : new long[] {0, 1, -2047, -2048, -2049, 2047, 2048, 2049, 4096, 4097}) {
        assertThat(line.roll(shift, 0).getLong(0)).isEqualTo(Math.floorMod(-shift, 5L));
        assertThat(line.reshape(1, 5).triu(shift).sum().getLong()).isEqualTo(shift > 4 ? 0 : 10);
      }
    }
  }

  @Test
  void eachDrawHasOtherValuesThatDoNotDependOnTheWayItRuns() {
    Rng small = Rng.seeded(5);
    Rng large = Rng.seeded(5);
    double previous = Double.NaN;
    for (int draw = 0; draw < 5; draw++) {
      double first = small.uniform(FLOAT32, 16).getDouble(0);
      assertThat(first).isEqualTo(large.uniform(FLOAT32, 5000).getDouble(0)).isNotEqualTo(previous);
      previous = first;
    }
  }

  /** There are more shapes than either cache holds, and the backend's is the smaller. */
  @ParameterizedTest
  @ValueSource(ints = {600, 5000})
  void callsThatLeftACacheRunAgain(int shapes) {
    Tensor ones = Tensors.ones(FLOAT32, shapes);
    for (int pass = 0; pass < 2; pass++) {
      for (int length = 1; length <= shapes; length++) {
        try (Scope scope = Scope.open()) {
          assertThat(ones.get(":" + length).sum().getDouble()).isEqualTo(length);
        }
      }
    }
  }

  @Test
  void anOutputIsWrittenRightWhetherOrNotItOverlapsAnInput() {
    for (int shift : new int[] {4, 0, 1, 4}) {
      Tensor x = Tensors.arange(INT64, 8);
      Tensor from = x.get(":4");
      long[] sums = from.add(from.flip(0), x.get(shift + ":" + (shift + 4))).toLongArray();
      assertThat(sums).containsExactly(3, 3, 3, 3);
    }
  }

  @Test
  void everyWriteThroughAnyViewChangesTheVersionAndNoReadDoes() {
    Tensor base = Tensors.zeros(FLOAT32, 2, 2);
    Owner owner = Internals.owner(base);
    List<Consumer<Tensor>> writes =
        List.of(
            x -> x.addi(1),
            x -> x.assign(2),
            x -> x.setDouble(0, 0, 3.0),
            x -> x.copyFrom(new float[4]),
            x -> x.dup().mmul(x.dup(), x),
            x -> x.lazy().exp().evalInto(x),
            x -> x.transpose().leaseWritable().close());
    for (Consumer<Tensor> write : writes) {
      int before = owner.writeVersion("test");
      base.exp().add(base.transpose()).addi(base).toFloatArray();
      assertThat(owner.writeVersion("test")).isEqualTo(before);
      write.accept(base.transpose());
      assertThat(owner.writeVersion("test")).isNotEqualTo(before);
    }
  }
}

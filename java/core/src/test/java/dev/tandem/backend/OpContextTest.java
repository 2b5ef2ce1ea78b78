package dev.tandem.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.InternalException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Budget;
import dev.tandem.memory.Memory;
import dev.tandem.testing.Counted;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

@SuppressWarnings("EnumOrdinal") // Any constant will do for a random call.
class OpContextTest extends Counted {
  private final OpContext context = OpContext.create();

  @AfterEach
  void close() {
    context.close();
  }

  @Test
  void runsAnOpByNameAndOwnsItsOperands() {
    try (Tensor a = Tensors.of(new int[] {1, 2})) {
      context.setInputs(a, a);
    }
    assertThat(context.exec("add").get(0).toIntArray()).containsExactly(2, 4);
    assertThatThrownBy(() -> context.exec("plus")).hasMessageContaining("plus");
    assertThatThrownBy(() -> context.exec("exp")).hasMessageContaining("takes 1 inputs, but got 2");
    context.purge();
    assertThat(buffers()).isOne();
    context.close();
    assertThatThrownBy(() -> context.exec("add")).isInstanceOf(ClosedException.class);
  }

  @Test
  void anOverrideTakesTheOutputsShapeButNotAnotherLength() {
    Tensor matrix = Tensors.of(new float[][] {{1, 2}, {3, 4}});
    Tensor flat = Tensors.zeros(DType.FLOAT32, 4);
    context.setInputs(matrix.transpose(), matrix.transpose()).setOutputs(flat);
    assertThatThrownBy(() -> context.exec("mmul")).isInstanceOf(ShapeException.class);
    context.shapeFunctionOverride(true).exec("mmul");
    assertThat(flat.toFloatArray()).containsExactly(7, 15, 10, 22);
    context.exec("add");
    assertThat(flat.toFloatArray()).containsExactly(2, 6, 4, 8);
    assertThatThrownBy(() -> context.setOutput(0, flat.get(":3")).exec("add"))
        .isInstanceOf(ShapeException.class);
  }

  @Test
  void withoutHelpersAProductNeedsNoPackingSpace() {
    Tensor ones = Tensors.ones(DType.FLOAT32, 300, 300);
    Tensor out = Tensors.zeros(DType.FLOAT32, 300, 300);
    context.setInputs(ones, ones).setOutputs(out);
    for (boolean helpers : new boolean[] {true, false}) {
      Memory.resetPeak();
      context.allowHelpers(helpers).exec("mmul");
      assertThat(Memory.stats().peakBytes() > Memory.stats().liveBytes()).isEqualTo(helpers);
      assertThat(out.eq(300.0).all().getBoolean()).isTrue();
    }
  }

  @Test
  void trainingKeepsIntermediateResultsUntilThePurge() {
    context.setInputs(Tensors.of(new double[] {3, 3})).setIArguments(0);
    context.setExecutionMode(ExecutionMode.INFERENCE).exec("softmax").forEach(Tensor::close);
    assertThat(context.numIntermediateResults()).isZero();
    try (Scope scope = Scope.open()) {
      assertThat(context.setExecutionMode(ExecutionMode.TRAIN).exec("softmax")).hasSize(1);
    }
    try (Scope scope = Scope.open()) {
      assertThat(context.intermediateResult(0).toDoubleArray()).containsExactly(0.5, 0.5);
      context
          .pushIntermediateResult(Tensors.zeros(DType.INT8, 1))
          .setIntermediateResult(1, Tensors.zeros(DType.INT8, 5));
    }
    assertThat(context.intermediateResultShapeInfo(1).shape()).containsExactly(5);
    assertThat(buffers()).isEqualTo(3);
    context.purge();
    assertThat(buffers()).isOne();
  }

  @Test
  void noOpPanicsOnArbitraryOperandsAndArguments() {
    Random random = new Random(7);
    long[] numbers = {
      0, 0, 0, 1, 1, 1, 2, 2, 3, 5, -1, -2, 1L << 31, Long.MAX_VALUE, Long.MIN_VALUE
    };
    double[] floats = {0, 1, 0.5, -1, Double.NaN, Double.POSITIVE_INFINITY};
    ScopeOptions small = ScopeOptions.defaults().withBudget(Budget.of("fuzz", 1 << 24));
    Set<String> panics = new TreeSet<>();
    for (String op : OpContext.opNames()) {
      for (int round = 0; round < 400; round++) {
        try (Scope scope = Scope.open(small)) {
          context.purge();
          int rank = random.nextInt(5);
          for (int i = 0, inputs = random.nextInt(4); i < inputs; i++) {
            context.setInput(
                i, arbitrary(random, random.nextInt(3) == 0 ? random.nextInt(5) : rank));
          }
          if (random.nextInt(4) == 0) {
            context.setOutputs(arbitrary(random, rank));
          }
          context.setIArguments(
              random
                  .ints(random.nextInt(9), 0, numbers.length)
                  .mapToLong(i -> numbers[i])
                  .toArray());
          context.setTArguments(
              random
                  .ints(random.nextInt(4), 0, floats.length)
                  .mapToDouble(i -> floats[i])
                  .toArray());
          context.setExecutionMode(ExecutionMode.values()[round % 3]).allowHelpers(round % 5 > 0);
          if (catchThrowable(() -> context.exec(op)) instanceof InternalException panic) {
            panics.add(op + ": " + panic.getMessage());
          }
        }
      }
    }
    assertThat(panics).isEmpty();
  }

  private static Tensor arbitrary(Random random, int rank) {
    DType[] common = {
      DType.FLOAT32, DType.INT64, DType.values()[random.nextInt(DType.values().length)]
    };
    long[] shape = random.longs(rank, 0, 8).map(size -> size > 3 ? 2 : size).toArray();
    Tensor tensor = Tensors.zeros(common[random.nextInt(3)], shape).assign(random.nextInt(3));
    return random.nextBoolean() ? tensor : tensor.transpose();
  }

  @Test
  void theLastErrorBelongsToItsThread() throws Exception {
    LaunchContext launch = LaunchContext.defaultContext();
    Throwable thrown =
        catchThrowable(() -> Tensors.zeros(DType.INT8, 2).add(Tensors.zeros(DType.INT8, 3)));
    assertThat(thrown)
        .isInstanceOf(ShapeException.class)
        .hasMessageContainingAll("add", "[2]", "[3]");
    assertThat(List.of(launch.lastErrorCode(), launch.lastErrorMessage()))
        .containsExactly(2, thrown.getMessage());
    assertThat(onThreads(1, launch::lastErrorCode)).containsExactly(0);
    launch.clearLastError();
    assertThat(launch.lastErrorMessage()).isEmpty();
  }
}

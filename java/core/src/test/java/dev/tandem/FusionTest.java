package dev.tandem;

import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import dev.tandem.memory.ManagerContext;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryManager;
import dev.tandem.memory.MemorySpace;
import dev.tandem.testing.Counted;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class FusionTest extends Counted {
  @Test
  void aResultPastTheCachesMixesWidthsAndConstants() {
    int length = (16 << 20) / 8 + 77;
    Tensor a = Tensors.arange(DType.FLOAT64, length);
    Expr square = a.lazy().mul(a);
    double[] actual =
        Expr.where(a.lazy().remainder(3).gt(0), square, square.neg().add(1)).eval().toDoubleArray();
    double[] expected = new double[length];
    Arrays.setAll(expected, i -> i % 3 > 0 ? (double) i * i : 1 - (double) i * i);
    assertThat(Arrays.mismatch(actual, expected)).isEqualTo(-1);
  }

  @Test
  void aTensorWithAnExpressionGivesAnExpression() {
    Tensor x = Tensors.of(new float[] {1, 2, 3});
    Expr difference = x.rsub(x.lazy().square());
    assertThat(difference).hasToString("Expr(sub, waiting for eval)");
    assertEqual(Tensors.of(new float[] {0, 2, 6}), difference.eval());
    assertEqual(Tensors.of(new float[] {0, 2, 3}), x.clip(null, difference).eval());
    assertEqual(Tensors.of(new float[] {1, 2, 6}), difference.clip(1, null).eval());
  }

  @Test
  void aComparisonOfValuesIsRefusedUnderItsOwnName() {
    Tensor x = Tensors.of(new float[] {1, 2, 3});
    assertThatThrownBy(() -> x.isClose(x.get(":2"))).hasMessageStartingWith("isClose: shapes [3]");
    assertThatThrownBy(() -> x.allClose(x.get(":2"))).hasMessageStartingWith("allClose: ");
  }

  @Test
  void crossesOnceAndReadsItsLeavesEachTime() {
    Tensor a = Tensors.of(new float[] {1, 2});
    Expr expr = a.lazy().mul(a).add(a.lazy().mul(3)).sub(a.lazy().mul(0).exp());
    List<String> ops = new ArrayList<>();
    Call.observe(ops::add);
    Tensor first;
    try {
      first = expr.eval();
    } finally {
      Call.observe(null);
    }
    assertThat(ops).containsExactly("fused");
    assertThat(first.toFloatArray()).containsExactly(3, 9);
    assertThat(expr.evalInto(a).toFloatArray()).containsExactly(3, 9);
    assertThat(expr.eval().toFloatArray()).containsExactly(17, 107);
    a.close();
    assertThatThrownBy(expr::eval).isInstanceOf(ClosedException.class);
  }

  @Test
  void explainsEachStepOnce() {
    Tensor x = Tensors.zeros(DType.INT16, 2, 3);
    assertThat(x.lazy().exp().mul(x.lazy().exp()).add(0.5).sum(-1).explain())
        .isEqualTo(
            """
            input 0: int16[2, 3]
            pass over [2, 3]:
              v0: float32 = input 0
              v1: float32 = exp v0
              v2: float32 = mul v1 v1
              v3: float32 = 0.5
              v4: float32 = add v2 v3
              sum over axes [1]
            """);
  }

  @Test
  void longChainsAndDeepSharingOverflowNoStack() {
    Tensor x = Tensors.arange(DType.INT64, 100);
    Expr left = x.lazy();
    Expr right = x.lazy();
    Expr shared = x.lazy();
    Expr reduced = x.lazy();
    for (long i = 1; i <= 100_000; i++) {
      left = left.add(i);
      right = x.lazy().mul(i).add(right);
      shared = shared.maximum(shared);
      reduced = i <= 20_000 ? reduced.max().add(1) : reduced;
    }
    long total = 100_000L * 100_001 / 2;
    assertThat(left.eval().getLong(99)).isEqualTo(99 + total);
    assertThat(right.eval().getLong(99)).isEqualTo(99 * (total + 1));
    assertEqual(x, shared.eval());
    assertThat(reduced.eval().getLong()).isEqualTo(20_099);
    assertThat(left.explain().lines().count()).isLessThan(200);
  }

  @Test
  void thousandsOfValuesMayBeAliveAtOnce() {
    Tensor x = Tensors.arange(DType.INT64, 100);
    List<Expr> terms = new ArrayList<>();
    Expr sum = x.lazy();
    for (long i = 0; i < 5000; i++) {
      terms.add(x.lazy().add(i));
      sum = sum.add(terms.get(terms.size() - 1));
    }
    for (Expr term : terms) {
      sum = sum.sub(term);
    }
    assertEqual(x, sum.eval());
  }

  @Test
  void reductionsFeedLaterOps() {
    Expr x = Tensors.of(new double[][] {{1, 2, 6}, {0, 0, 3}}).lazy();
    Expr centred = x.sub(x.mean(true, 1));
    long before = buffers();
    assertThat(centred.div(centred.abs().max()).mul(3).eval().toDoubleArray())
        .containsExactly(-2, -1, 3, -1, -1, 2);
    assertThat(centred.median(1).eval().toDoubleArray()).containsExactly(-1, -1);
    assertThat(buffers()).isEqualTo(before + 2);
  }

  @Test
  void aChainThroughReductionsTakesLinearWorkAndConstantMemory() {
    Tensor x = Tensors.arange(DType.INT64, 1 << 13).remainder(101);
    int links = 400;
    Expr chain = x.lazy();
    Tensor eager = x.dup();
    for (int i = 0; i < links; i++) {
      chain = chain.add(chain.sum()).remainder(1009);
      try (Tensor sum = eager.sum()) {
        eager.addi(sum).remainderi(1009);
      }
    }
    assertEqual(eager, chain.eval());
    // Each link's two ops, in at most four passes, and a constant for the short start of the chain.
    assertThat(count(chain.explain(), " = remainder ")).isBetween((long) links, 4L * links + 50);
    assertThat(peakOf(chain::eval)).isLessThan(4 * 8 * x.length());
  }

  @Test
  void aLongPartThatManyReductionsReadIsComputedOnceAndAShortOneIsNeverStored() {
    Tensor x = Tensors.arange(DType.INT64, 1 << 13);
    for (int length : new int[] {16, 17, 300}) {
      Expr part = x.lazy();
      for (int i = 0; i < length; i++) {
        part = part.neg();
      }
      Expr total = part.max();
      for (int i = 1; i < 30; i++) {
        total = total.add(part.mul(i).sum());
      }
      long sum = x.length() * (x.length() - 1) / 2 * (29 * 30 / 2);
      assertThat(total.eval().getLong()).isEqualTo(length % 2 == 0 ? x.length() - 1 + sum : -sum);
      assertThat(count(total.explain(), " = neg ") < 30 * 16).isEqualTo(length > 16);
    }
  }

  private static long count(String plan, String step) {
    return plan.lines().filter(line -> line.contains(step)).count();
  }

  @Test
  void aClipMayLackBoundsOrHaveOneThatBoundsNothing() {
    Tensor x = Tensors.of(new int[] {0, 200}).castTo(DType.UINT8);
    Tensor none = null;
    assertEqual(x, x.clip(none, none));
    assertEqual(x, x.lazy().clip(none, none).eval());
    assertEqual(x, x.lazy().clip(-300, null).clip(null, 300).eval());
    Tensor y = Tensors.of(new double[] {-500, -1, 500, Double.NaN});
    assertEqual(y.clip(-300, 300), y.lazy().clip(-300, null).clip(null, 300).eval());
    x.clip(none, none).assign(1);
    assertThat(x.toIntArray()).containsExactly(0, 200);
  }

  @Test
  void makesNoTemporaryTheSizeOfAnInput() {
    Tensor x = Tensors.ones(DType.FLOAT32, 2048, 1024);
    Expr expr = x.lazy().mul(x).add(x.lazy().sqrt());
    assertThat(peakOf(() -> expr.sum().eval())).isLessThan(1 << 20);
    assertThat(peakOf(() -> expr.sum(0).eval())).isLessThan(1 << 20);
    assertThat(peakOf(() -> expr.evalInto(x))).isZero();
    assertThat(x.sum().getDouble()).isEqualTo(2 * 2048 * 1024);
  }

  @Test
  void aRepeatedPartIsStoredUnlessMemoryIsTight() {
    Tensor x = Tensors.ones(DType.FLOAT64, 100, 50);
    Expr expr = x.lazy().mul(Tensors.arange(DType.FLOAT64, 50).lazy().square());
    for (boolean tight : List.of(false, true)) {
      List<Long> asked =
          underPressure(
              tight,
              () -> {
                assertThat(expr.explain().contains("stored as input 2")).isEqualTo(!tight);
                assertThat(expr.eval().getDouble(99, 7)).isEqualTo(49);
              });
      assertThat(asked).containsExactly(400L, 400L);
    }
  }

  @Test
  void whatAReductionReadsTwiceOrAcrossIsStoredUnlessMemoryIsTight() {
    Tensor x = Tensors.arange(DType.FLOAT32, 1 << 18).remainder(2).reshape(512, 512);
    for (boolean tight : List.of(false, true)) {
      List<Long> asked =
          underPressure(
              tight,
              () -> {
                Expr spread = x.lazy().mul(4).variance();
                assertThat(peakOf(spread::eval) >= 1 << 20).isEqualTo(!tight);
                assertThat(spread.eval().getDouble()).isEqualTo(4);
                assertThat(x.lazy().mul(x.transpose()).sum().eval().getLong()).isEqualTo(1 << 16);
              });
      assertThat(asked).containsExactly(1L << 20, 1L << 20, 1L << 20);
    }
  }

  @Test
  void overlappingOperandsShareOneCopyIfMemoryIsTight() {
    for (boolean tight : List.of(false, true)) {
      Tensor x = Tensors.arange(DType.INT64, 4).reshape(2, 2);
      Expr expr = x.lazy().add(x.transpose()).mul(x.flip());
      assertThat(underPressure(tight, () -> expr.evalInto(x))).containsExactly(64L);
      assertThat(x.toLongArray()).containsExactly(0, 6, 3, 0);
    }
  }

  @Test
  void errorsNameTheStep() {
    Tensor x = Tensors.of(new int[] {0, 2, -1});
    assertThatThrownBy(x.lazy().div(2).bitwiseNot()::eval)
        .isInstanceOf(DTypeException.class)
        .hasMessageContainingAll("bitwiseNot", "float64");
    assertThatThrownBy(x.lazy().add(x.get(":2"))::eval).isInstanceOf(ShapeException.class);
    assertThatThrownBy(x.lazy().sum(1)::explain).isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> x.lazy().sqrt().evalInto(x)).isInstanceOf(DTypeException.class);
    assertThatThrownBy(x.lazy().pow(x).any()::eval).hasMessageContaining("negative");
  }

  @Test
  void madeUpProgramsRunOrAreRefused() {
    SplittableRandom random = new SplittableRandom(3);
    long[] words = {
      -3,
      -2,
      -1,
      0,
      1,
      1,
      2,
      3,
      5,
      99_999,
      Long.MIN_VALUE,
      Op.named("where").id(),
      Op.named("pow").id(),
      Op.named("sum").id()
    };
    Tensor x = Tensors.of(new int[] {1, -2, 3});
    int refused = 0;
    for (int round = 0; round < 4000; round++) {
      long[] ints =
          random.ints(random.nextInt(8), 0, words.length).mapToLong(i -> words[i]).toArray();
      try {
        Call.of(Op.named(round % 2 == 0 ? "fused" : "fusedReduce"))
            .input(x)
            .input(2L)
            .ints(ints)
            .run()
            .close();
      } catch (IllegalArgumentException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(2000, 3999);
  }

  private static long peakOf(Supplier<Tensor> work) {
    Memory.resetPeak();
    long before = Memory.stats().peakBytes();
    assertThat(work.get().isClosed()).isFalse();
    return Memory.stats().peakBytes() - before;
  }

  /** The byte counts that the manager was asked about. */
  private static List<Long> underPressure(boolean tight, Runnable work) {
    List<Long> asked = new ArrayList<>();
    Memory.setManager(
        MemorySpace.unpinnedHost(),
        new MemoryManager() {
          @Override
          public boolean jitTreeExceedsMemoryPressure(ManagerContext context, long bytes) {
            asked.add(bytes);
            return tight;
          }
        });
    try (Scope scope = Scope.open()) {
      work.run();
    } finally {
      Memory.unsetManager(MemorySpace.unpinnedHost());
    }
    return asked;
  }
}

package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Causal;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Rope;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Attention, with every kind of mask. */
final class AttentionRulesTest extends RuleCases {
  private static final List<Operand> THREE =
      List.of(normal(2, 3, 2), normal(2, 4, 2), normal(2, 4, 3));

  /** The second query sees no key, and no query sees the last. */
  private static Tensor seen(Tensor like) {
    return Tensors.of(new int[][] {{1, 0, 1, 0}, {0, 0, 0, 0}, {1, 1, 1, 0}})
        .gt(0)
        .to(like.device());
  }

  private static Tensor attention(List<Tensor> in, Tensor mask) {
    return Nn.attention(in.get(0), in.get(1), in.get(2), mask, false);
  }

  @Override
  void define() {
    long[][][] shapes = {
      {{3, 2}, {4, 2}, {4, 3}},
      {{2, 2, 3, 2}, {2, 1, 2, 2}, {2, 3}},
      {{3, 2}, {2, 2}, {2, 2, 1}},
      {{3, 2}, {0, 2}, {0, 3}},
      {{0, 2}, {2, 2}, {2, 3}},
      {{3, 0}, {2, 0}, {2, 3}}
    };
    for (long[][] each : shapes) {
      check(
          "attention " + Arrays.deepToString(each),
          Arrays.stream(each).map(RuleCases::normal).toList(),
          in -> Nn.attention(in.get(0), in.get(1), in.get(2)));
    }
    check("causal", normal(2, 3, 2), x -> Nn.attention(x, x, x, null, true, 0.4));
    for (Causal causal : Causal.values()) {
      check(
          "fewer queries " + causal,
          normal(2, 2),
          normal(4, 2),
          (q, k) -> Nn.attention(q, k, k, null, causal));
      check(
          "fewer keys " + causal,
          normal(4, 2),
          normal(2, 2),
          (q, k) -> Nn.attention(q, k, k, null, causal));
    }
    check("bool mask", THREE, in -> attention(in, seen(in.get(0))));
    for (long[] mask : new long[][] {{2, 3, 4}, {3, 4}, {2, 1, 4}, {4}, {3, 1}, {}}) {
      List<Operand> four = List.of(THREE.get(0), THREE.get(1), THREE.get(2), normal(mask));
      check("float mask " + Arrays.toString(mask), four, in -> attention(in, in.get(3)));
    }
    check(
        "infinite mask",
        List.of(THREE.get(0), THREE.get(1), THREE.get(2), normal(3, 4)),
        in -> attention(in, Tensors.where(seen(in.get(0)), in.get(3), Double.NEGATIVE_INFINITY)));
    check(
        "joined heads",
        List.of(normal(2, 3, 4), normal(2, 4), normal(1, 2, 6), normal(1, 2, 3, 2)),
        in -> Nn.multiHeadAttention(in.get(0), in.get(1), in.get(2), 2, in.get(3), Causal.END));
    for (long queries : new long[] {1, 2}) {
      check(
          "grouped heads " + queries,
          List.of(normal(4, queries, 2), normal(2, 3, 2), normal(2, 3, 1), normal(4, 1, 3)),
          in -> Nn.attention(in.get(0), in.get(1), in.get(2), in.get(3), Causal.END));
    }
    check(
        "joined groups",
        normal(2, 8),
        normal(3, 4),
        (q, k) -> Nn.multiHeadAttention(q, k, k, 4, null, false));
    for (Rope.Pairing pairing : Rope.Pairing.values()) {
      Rope rope = Rope.of(4, 100).withPairing(pairing).withAmplitude(1.5);
      check("rope " + pairing, normal(2, 2, 5), x -> Nn.rope(x, rope, 7));
      check(
          "rope at positions " + pairing,
          normal(2, 4),
          x -> Nn.rope(x, rope, Tensors.of(new int[] {9, 2})));
    }
  }

  @Test
  void memoryIsLinearInTheLength() {
    try (Scope scope = Scope.open(ScopeOptions.defaults().withThreads(2))) {
      long length = 2048;
      Tensor x = Rng.seeded(1).normal(FLOAT64, length, 4);
      Tensor bias = Rng.seeded(2).normal(FLOAT64, length);
      Memory.resetPeak();
      long before = Memory.stats().peakBytes();
      Grad.of(List.of(x, bias), () -> Nn.attention(x, x, x, bias, true).sum()).close();
      long allScores = length * length * Double.BYTES;
      assertThat(Memory.stats().peakBytes() - before).isLessThan(allScores / 2);
    }
  }

  @Test
  void whatIsHiddenDoesNotReachAnyGradient() {
    try (Scope scope = Scope.open()) {
      Rng rng = Rng.seeded(1);
      List<Tensor> in = THREE.stream().map(operand -> operand.make(rng)).toList();
      Supplier<Gradients> gradients =
          () -> Grad.of(in, () -> attention(in, seen(in.get(0))).square().sum());
      Gradients expected = gradients.get();
      in.get(0).get(":, 1").assign(Double.NaN);
      in.get(1).get(":, 3").assign(Double.POSITIVE_INFINITY);
      in.get(2).get(":, 3").assign(Double.NaN);
      Supplier<Tensor> compare =
          () -> {
            Gradients found = gradients.get();
            in.forEach(input -> assertClose(expected.get(input), found.get(input)));
            return Tensors.zeros(FLOAT64);
          };
      compare.get().close();
      // Under an outer call the rule takes its formula.
      Grad.of(in, compare).close();
    }
  }
}

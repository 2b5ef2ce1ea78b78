package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.nn.CrossEntropyOptions;
import dev.tandem.nn.LossReduction;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.List;

/** Softmax, the norms, embedding, dropout and the losses. */
final class LineRulesTest extends RuleCases {
  private static final List<LossReduction> REDUCTIONS =
      List.of(LossReduction.MEAN, LossReduction.SUM, LossReduction.NONE);

  private static String named(String op, Object... details) {
    return op + " " + Arrays.deepToString(details);
  }

  @Override
  void define() {
    lines();
    channels();
    crossEntropy();
    pointwiseLosses();
    check("dropout", normal(3, 5), x -> Nn.dropout(x, 0.25, Rng.seeded(1)));
    check("fused activations", normal(7), x -> x.lazy().gelu().silu().geluTanh().sum().eval());
  }

  private void lines() {
    for (long[] shape : new long[][] {{19}, {2, 3, 4}, {0, 3}, {3, 0}}) {
      int axis = shape.length / 2;
      Operand x = normal(shape);
      Operand vector = normal(shape[shape.length - 1]);
      check(named("softmax", shape), x, in -> in.softmax(axis));
      check(named("logSoftmax", shape), x, in -> in.logSoftmax(axis));
      check(named("bare layerNorm", shape), x, in -> Nn.layerNorm(in, 0.1));
      check(named("bare rmsNorm", shape), x, in -> Nn.rmsNorm(in, 0.1));
      check(named("layerNorm, no bias", shape), x, vector, (a, b) -> Nn.layerNorm(a, b, null, 0));
      check(named("rmsNorm", shape), x, vector, (a, b) -> Nn.rmsNorm(a, b, 1e-5));
      check(
          named("layerNorm", shape),
          List.of(x, vector, vector),
          in -> Nn.layerNorm(in.get(0), in.get(1), in.get(2), 1e-5));
    }
    check("a broadcast gradient", normal(3, 4), x -> x.logSoftmax(0).sum());
    check("a constant line", normal(3, 1), x -> Nn.layerNorm(x.broadcastTo(3, 4), 0.5));
    long[] repeated = {3, 0, 3, 3, 1, 0};
    check("embedding", normal(5, 3), x -> Nn.embedding(Tensors.of(repeated).reshape(2, 3), x));
    check("embedding of scalars", normal(5), x -> Nn.embedding(Tensors.of(repeated), x));
    check("embedding of nothing", normal(5, 3), x -> Nn.embedding(Tensors.of(new long[0]), x));
  }

  private void channels() {
    for (long[] shape : new long[][] {{5, 6}, {2, 6, 3}, {2, 6, 2, 2}, {0, 6, 2}}) {
      List<Operand> operands = List.of(normal(shape), normal(6), normal(6));
      check(
          named("groupNorm", shape),
          operands,
          in -> Nn.groupNorm(in.get(0), 2, in.get(1), in.get(2), 0.01));
      for (boolean training : new boolean[] {true, false}) {
        check(
            named("batchNorm", shape, training),
            operands,
            in -> {
              Tensor mean = Tensors.arange(FLOAT64, 6).div(8);
              return Nn.batchNorm(
                  in.get(0), mean, mean.add(1), in.get(1), in.get(2), training, 0.1, 0.01);
            });
      }
    }
    List<Operand> last = List.of(normal(2, 2, 2, 8), normal(8), normal(8));
    check(
        "groupNorm with the channels last",
        last,
        in -> Nn.groupNorm(in.get(0).moveAxis(-1, 1), 2, in.get(1), in.get(2), 0.01));
    check(
        "batchNorm with the channels last",
        last,
        in ->
            Nn.batchNorm(
                in.get(0).moveAxis(-1, 1), null, null, in.get(1), in.get(2), true, 0.1, 0.01));
    check("bare groupNorm", normal(2, 4, 3), x -> Nn.groupNorm(x, 4, null, null, 0.01));
    check(
        "bare batchNorm",
        normal(4, 2, 3),
        x -> Nn.batchNorm(x, null, null, null, null, true, 0.1, 0.01));
  }

  private void crossEntropy() {
    for (long[] shape : new long[][] {{4}, {5, 4}, {2, 4, 3}, {0, 4}}) {
      for (LossReduction reduction : REDUCTIONS) {
        if (shape[0] == 0 && reduction == LossReduction.MEAN) {
          continue;
        }
        CrossEntropyOptions plain = CrossEntropyOptions.defaults().withReduction(reduction);
        check(
            named("crossEntropy", shape, reduction),
            normal(shape),
            x -> Nn.crossEntropy(x, classes(x), plain));
        check(
            named("crossEntropy with options", shape, reduction),
            normal(shape),
            x -> Nn.crossEntropy(x, classes(x), weighted(plain).withIgnoredIndex(2)));
        check(
            named("crossEntropy of probabilities", shape, reduction),
            normal(shape),
            between(0, 1, shape),
            (x, targets) -> Nn.crossEntropy(x, targets, weighted(plain)));
      }
    }
  }

  /** They count 1, 2, 3, 0, 1 and so on. */
  private static Tensor classes(Tensor logits) {
    Tensor lines = logits.argMax(logits.rank() > 1 ? 1 : 0);
    return Tensors.arange(lines.dtype(), lines.length()).add(1).remainder(4).reshape(lines.shape());
  }

  private static CrossEntropyOptions weighted(CrossEntropyOptions options) {
    return options.withWeights(Tensors.of(new double[] {0.5, 2, 1, 0.25})).withLabelSmoothing(0.2);
  }

  private void pointwiseLosses() {
    Operand x = normal(3, 4);
    Operand share = between(0.1, 0.9, 3, 4);
    for (LossReduction how : LossReduction.values()) {
      check(named("mseLoss", how), x, x, (a, b) -> Nn.mseLoss(a, b, how));
      check(named("l1Loss", how), x, x, (a, b) -> Nn.l1Loss(a, b, how));
      check(named("huberLoss", how), x, x, (a, b) -> Nn.huberLoss(a, b, 0.75, how));
      check(named("klDiv", how), x, share, (a, b) -> Nn.klDiv(a, b, how));
      check(named("klDiv of logs", how), x, x, (a, b) -> Nn.klDiv(a, b, true, how));
      check(
          named("binary", how),
          List.of(x, share, between(0.5, 2, 3, 1), between(0.5, 2, 4)),
          in -> Nn.binaryCrossEntropyWithLogits(in.get(0), in.get(1), in.get(2), in.get(3), how));
    }
    check(
        "binary at 0",
        rng -> Tensors.zeros(FLOAT64, 3, 4),
        share,
        Nn::binaryCrossEntropyWithLogits);
    check("no errors", normal(0, 2), normal(0, 2), (a, b) -> Nn.mseLoss(a, b, LossReduction.SUM));
  }
}

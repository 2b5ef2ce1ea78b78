package dev.tandem.internal.grad;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Creation;
import java.util.Arrays;

/** The rules of the ops that copy their inputs into a new arrangement. */
final class ShapingRules {
  private ShapingRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.FULL, Saves.NOTHING, step -> step.give(0, step.gradient()));
    rules.add(Ops.TRIL, Saves.NOTHING, step -> step.give(0, step.gradient().tril(step.ints()[0])));
    rules.add(Ops.TRIU, Saves.NOTHING, step -> step.give(0, step.gradient().triu(step.ints()[0])));
    rules.add(Ops.ROLL, Saves.NOTHING, ShapingRules::roll);
    rules.add(Ops.CONCAT, Saves.NOTHING, ShapingRules::concat);
    rules.add(Ops.PAD, Saves.NOTHING, ShapingRules::pad);
  }

  private static void roll(Step step) {
    long[] shape = step.shape(0);
    long[] back = new long[shape.length];
    Arrays.setAll(back, axis -> -(step.ints()[axis] % shape[axis]));
    step.give(0, Call.of(Ops.ROLL).input(step.gradient()).ints(back).run());
  }

  private static void concat(Step step) {
    int axis = step.axis(0, 0);
    Index[] part = new Index[axis + 1];
    Arrays.fill(part, Index.all());
    long start = 0;
    for (int i = 0; i < step.inputCount(); i++) {
      long end = start + step.layout(i).shape()[axis];
      if (step.needs(i)) {
        part[axis] = Index.interval(start, end);
        step.give(i, step.gradient().get(part));
      }
      start = end;
    }
  }

  private static void pad(Step step) {
    long[] ints = step.ints();
    long[] shape = step.shape(0);
    Tensor gradient = step.gradient();
    if (ints[0] == Abi.PadMode.CONSTANT) {
      Index[] inside = new Index[shape.length];
      Arrays.setAll(
          inside, axis -> Index.interval(ints[1 + 2 * axis], ints[1 + 2 * axis] + shape[axis]));
      step.give(0, gradient.get(inside));
      if (step.needs(1)) {
        step.give(1, gradient.dup().put(inside, 0));
      }
      return;
    }
    for (int axis = 0; axis < shape.length; axis++) {
      if (gradient.size(axis) != shape[axis]) {
        // Padding the positions themselves tells where each element came from.
        Tensor sources =
            Call.of(Ops.PAD)
                .input(Creation.positions(gradient.device(), shape[axis]))
                .input(0L)
                .ints(ints[0], ints[1 + 2 * axis], ints[2 + 2 * axis])
                .run();
        gradient = IndexingRules.gathered(step.wide(gradient), sources, axis, shape[axis]);
      }
    }
    step.give(0, gradient);
  }
}

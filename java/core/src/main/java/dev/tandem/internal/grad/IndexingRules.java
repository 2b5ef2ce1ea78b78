package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Zeros;

/** The rules of gathers and scatters, each of which is the other's gradient. */
final class IndexingRules {
  private static final Saves POSITIONS = Saves.inputsFrom(1);

  /** The last input of a scatter is the table. */
  private static final Saves SCATTERED = (step, slot) -> slot > 0 && slot < step.inputCount() - 1;

  private IndexingRules() {}

  static void addTo(Rules rules) {
    addFamily(rules, Ops.TAKE, Ops.PUT, Ops.ADD_AT);
    addFamily(rules, Ops.TAKE_ALONG_AXIS, Ops.SCATTER, Ops.SCATTER_ADD);
    rules.add(Ops.REPEAT, POSITIONS, IndexingRules::repeat);
    rules.add(
        Ops.TAKE_MASKED,
        POSITIONS,
        step -> step.give(0, zeros(step).put(Index.of(step.input(1)), step.gradient())));
    rules.addUpdate(Ops.FILL_MASKED, SCATTERED, IndexingRules::fillMasked);
    rules.constant(Ops.ONE_HOT, Ops.NONZERO);
  }

  private static void addFamily(Rules rules, Op gather, Op scatter, Op add) {
    rules.add(
        gather,
        POSITIONS,
        step -> {
          Tensor wide = step.wide(step.gradient());
          step.give(
              0, call(add, step, wide, step.inputCount()).into(Zeros.like(wide, step.shape(0))));
        });
    rules.addUpdate(
        add,
        SCATTERED,
        step -> {
          int table = step.inputCount() - 1;
          if (step.needs(0)) {
            step.give(0, call(gather, step, step.gradient(), table).run());
          }
          step.give(table, step.gradient());
        });
    rules.addUpdate(scatter, SCATTERED, step -> overwrite(step, gather, scatter));
  }

  /** Where a position repeats, only the value that was written last has a gradient. */
  private static void overwrite(Step step, Op gather, Op scatter) {
    int table = step.inputCount() - 1;
    Tensor gradient = step.gradient();
    if (step.needs(0)) {
      Tensor all = call(gather, step, gradient, table).run();
      Tensor numbers = Creation.positions(all.device(), all.length()).reshape(all.shape());
      Tensor winners = Zeros.of(DType.INT64, all.device(), gradient.shape());
      call(scatter, step, numbers, table).into(winners);
      step.give(0, Tensors.where(call(gather, step, winners, table).run().eq(numbers), all, 0));
    }
    if (step.needs(table)) {
      step.give(table, call(scatter, step, 0L, table).into(gradient.dup()));
    }
  }

  /** An op on {@code first}, with the step's axis and its inputs from 1 to before {@code end}. */
  private static Call call(Op op, Step step, Object first, int end) {
    Call call = Call.of(op).operand(first);
    for (int i = 1; i < end; i++) {
      call.operand(step.operand(i));
    }
    return call.ints(step.ints()[0]);
  }

  private static Tensor zeros(Step step) {
    return Zeros.like(step.gradient(), step.shape(0));
  }

  private static void repeat(Step step) {
    int axis = step.axis(0, 0);
    long size = step.shape(0)[axis];
    Tensor sources = Creation.positions(step.input(1).device(), size).repeat(step.input(1), 0);
    step.give(0, gathered(step.wide(step.gradient()), sources, axis, size));
  }

  /** The gradient of a table with {@code size} along {@code axis}, of which those were taken. */
  static Tensor gathered(Tensor gradient, Tensor positions, int axis, long size) {
    long[] shape = gradient.shape();
    shape[axis] = size;
    return Call.of(Ops.ADD_AT)
        .input(gradient)
        .input(positions)
        .ints(axis)
        .into(Zeros.like(gradient, shape));
  }

  private static void fillMasked(Step step) {
    Index mask = Index.of(step.input(1));
    if (step.needs(0)) {
      step.give(0, step.gradient().get(mask));
    }
    if (step.needs(2)) {
      step.give(2, step.gradient().dup().put(mask, 0));
    }
  }
}

package dev.tandem;

import dev.tandem.internal.Bulk;
import dev.tandem.internal.Call;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The calls behind {@link Indexing}. */
final class IndexingOps {
  static final Op TAKE = Op.named("take");
  static final Op TAKE_ALONG_AXIS = Op.named("takeAlongAxis");
  static final Op PUT = Op.named("put");
  static final Op ADD_AT = Op.named("addAt");
  static final Op SCATTER = Op.named("scatter");
  static final Op SCATTER_ADD = Op.named("scatterAdd");
  static final Op ONE_HOT = Op.named("oneHot");
  private static final Op NONZERO = Op.named("nonzero");

  private IndexingOps() {}

  static Tensor get(Tensor tensor, Index[] indices) {
    try (Scope scope = Scope.open()) {
      return new Selection("get", tensor, indices).read(TAKE, tensor).keep();
    }
  }

  /** Writes through {@code scatter} if the subscript is advanced, and else to a view. */
  static Tensor write(
      String op, Tensor tensor, Index[] indices, Supplier<Call> scatter, Consumer<Tensor> basic) {
    // A part of a broadcast may not overlap itself, but a write to it would show in the rest.
    Bulk.checkWritable(Internals.layout(tensor));
    try (Scope scope = Scope.open()) {
      if (Selection.isAdvanced(indices)) {
        new Selection(op, tensor, indices).write(scatter.get(), tensor);
      } else {
        basic.accept(tensor.get(indices));
      }
      return tensor;
    }
  }

  /** NumPy lets assigned values have more leading axes of size 1 than their destination has. */
  static Tensor withoutLeadingOnes(Tensor values) {
    int ones = 0;
    while (ones < values.rank() && values.size(ones) == 1) {
      ones++;
    }
    long[] shape = values.shape();
    return values.reshape(Arrays.copyOfRange(shape, ones, shape.length));
  }

  static Tensor scatter(Op op, Tensor tensor, Tensor indices, Tensor values, int axis) {
    Call.of(op).input(values).input(indices).ints(axis).into(tensor);
    return tensor;
  }

  static Tensor scatterIntoCopy(Op op, Tensor tensor, Tensor indices, Tensor values, int axis) {
    try (Scope scope = Scope.open()) {
      return scatter(op, tensor.dup(), indices, values, axis).keep();
    }
  }

  /** The indices of the elements that are not zero, with a row for each axis. */
  static Tensor nonzero(Tensor tensor) {
    try (Tensor count = Call.of(Op.named("countNonzero")).input(tensor).ints(0).run()) {
      return Call.of(NONZERO).input(tensor).ints(count.getLong()).run();
    }
  }
}

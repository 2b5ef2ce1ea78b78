package dev.tandem;

import dev.tandem.internal.Bulk;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.function.Consumer;

/** The calls behind {@link Indexing}. */
final class IndexingOps {
  private IndexingOps() {}

  static Tensor get(Tensor tensor, Index[] indices) {
    if (Masks.suit(tensor, indices)) {
      return Masks.take(tensor, indices[0].tensor());
    }
    try (Scope scope = Scope.open()) {
      return new Selection("get", tensor, indices).read(Ops.TAKE, tensor).keep();
    }
  }

  /** Writes through {@code scatter} if the subscript is advanced, and else to a view. */
  private static Tensor write(
      String op, Tensor tensor, Index[] indices, Call scatter, Consumer<Tensor> basic) {
    // A part of a broadcast may not overlap itself, but a write to it would show in the rest.
    Bulk.requireWritable(op, tensor);
    try (Scope scope = Scope.open()) {
      if (Selection.isAdvanced(indices)) {
        new Selection(op, tensor, indices).write(scatter, tensor);
      } else {
        basic.accept(tensor.get(indices));
      }
      return tensor;
    }
  }

  /** Assigns {@code values}, whose leading axes of size 1 do not count, as in NumPy. */
  static Tensor put(Tensor tensor, Index[] indices, Tensor values) {
    if (isElementOf(tensor, values) && Masks.suit(tensor, indices)) {
      try {
        return Masks.fill(tensor, indices[0].tensor(), values);
      } catch (UnsupportedOperationException unnamed) {
        // Asking first would take a native call of its own.
        Bulk.requireWritable("put", tensor);
        throw unnamed;
      }
    }
    try (Tensor bare = withoutLeadingOnes(values)) {
      if (bare.rank() == 0 && isOneFullMask(tensor, indices)) {
        // Choosing for every element is vectorised, and far quicker than listing positions.
        try (Tensor value = bare.castTo(tensor.dtype())) {
          return Call.of(Ops.WHERE)
              .input(indices[0].tensor())
              .input(value)
              .input(tensor)
              .into(tensor);
        }
      }
      return write("put", tensor, indices, Call.of(Ops.PUT).input(bare), view -> view.assign(bare));
    }
  }

  static Tensor addAt(Tensor tensor, Index[] indices, Tensor values) {
    return write(
        "addAt", tensor, indices, Call.of(Ops.ADD_AT).input(values), view -> view.addi(values));
  }

  private static boolean isElementOf(Tensor tensor, Tensor value) {
    return value.rank() == 0
        && !value.isClosed()
        && value.dtype() == tensor.dtype()
        && value.device() == tensor.device();
  }

  private static boolean isOneFullMask(Tensor tensor, Index[] indices) {
    return indices.length == 1
        && indices[0].isMask()
        && Arrays.equals(indices[0].tensor().shape(), tensor.shape());
  }

  private static Tensor withoutLeadingOnes(Tensor values) {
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
    long count = countNonzero(tensor);
    return Call.of(Ops.NONZERO).input(tensor).ints(count).run();
  }

  static long countNonzero(Tensor tensor) {
    try (Tensor count = tensor.countNonzero()) {
      return count.getLong();
    }
  }
}

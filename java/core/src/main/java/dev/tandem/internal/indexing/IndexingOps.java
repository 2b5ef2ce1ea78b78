package dev.tandem.internal.indexing;

import dev.tandem.Index;
import dev.tandem.Indexing;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.AxisMoves;
import java.util.Arrays;
import java.util.function.Consumer;

/** The calls behind {@link Indexing}. */
public final class IndexingOps {
  private IndexingOps() {}

  public static Tensor get(Tensor tensor, Index[] indices) {
    if (!Selection.isAdvanced(indices)) {
      return Internals.view(tensor, Slicing.apply("get", Internals.layout(tensor), indices));
    }
    return gather(tensor, indices);
  }

  private static Tensor gather(Tensor tensor, Index[] indices) {
    if (Masks.suit(tensor, indices)) {
      return Masks.take(tensor, Entry.of(indices[0]).tensor());
    }
    try (Scope scope = Scope.open()) {
      return new Selection("get", tensor, indices).read(Ops.TAKE, tensor).keep();
    }
  }

  /** The result of an F-ordered tensor and a vector is in F order too, so nothing is transposed. */
  public static Tensor take(Tensor tensor, Tensor indices, int axis) {
    if (indices.rank() != 1 || !AxisMoves.isTransposed(Internals.layout(tensor))) {
      return Call.of(Ops.TAKE).input(tensor).input(indices).ints(axis).run();
    }
    int mirrored = tensor.rank() - 1 - Layout.axis("take", axis, tensor.rank());
    Internals.owner(tensor).checkOpen("take");
    try (Tensor reversed = tensor.transpose();
        Tensor taken = take(reversed, indices, mirrored);
        Tensor result = taken.transpose()) {
      return Internals.share("take", taken, Internals.layout(result), taken.device(), false);
    } catch (IndexOutOfBoundsException mirroredAxis) {
      // This names the caller's own axis.
      return Call.of(Ops.TAKE).input(tensor).input(indices).ints(axis).run();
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
  public static Tensor put(Tensor tensor, Index[] indices, Tensor values) {
    if (isElementOf(tensor, values) && Masks.suit(tensor, indices)) {
      try {
        return Masks.fill(tensor, Entry.of(indices[0]).tensor(), values);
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
              .input(Entry.of(indices[0]).tensor())
              .input(value)
              .input(tensor)
              .into(tensor);
        }
      }
      return write("put", tensor, indices, Call.of(Ops.PUT).input(bare), view -> view.assign(bare));
    }
  }

  public static Tensor addAt(Tensor tensor, Index[] indices, Tensor values) {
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
        && Entry.of(indices[0]).isMask()
        && Arrays.equals(Entry.of(indices[0]).tensor().shape(), tensor.shape());
  }

  private static Tensor withoutLeadingOnes(Tensor values) {
    int ones = 0;
    while (ones < values.rank() && values.size(ones) == 1) {
      ones++;
    }
    long[] shape = values.shape();
    return values.reshape(Arrays.copyOfRange(shape, ones, shape.length));
  }

  public static Tensor scatter(Op op, Tensor tensor, Tensor indices, Tensor values, int axis) {
    Call.of(op).input(values).input(indices).ints(axis).into(tensor);
    return tensor;
  }

  public static Tensor scatterIntoCopy(
      Op op, Tensor tensor, Tensor indices, Tensor values, int axis) {
    try (Scope scope = Scope.open()) {
      return scatter(op, tensor.dup(), indices, values, axis).keep();
    }
  }

  /** The indices of the elements that are not zero, with a row for each axis. */
  public static Tensor nonzero(Tensor tensor) {
    long count = countNonzero(tensor);
    return Call.of(Ops.NONZERO).input(tensor).ints(count).run();
  }

  static long countNonzero(Tensor tensor) {
    return Call.of(Ops.COUNT_NONZERO).input(tensor).runToLong();
  }
}

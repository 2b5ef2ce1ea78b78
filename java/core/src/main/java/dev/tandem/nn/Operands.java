package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Expr;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;
import java.util.Objects;

/** The checks and casts of the functions of {@link Nn} that are made of several ops. */
final class Operands {
  private Operands() {}

  static void checkFloat(String op, String role, Tensor tensor) {
    if (!Objects.requireNonNull(tensor, role).dtype().isFloatingPoint()) {
      throw new DTypeException(
          "%s: the %s must be floats, not %s".formatted(op, role, tensor.dtype().numpyName()));
    }
  }

  static void checkShape(String op, String role, Tensor tensor, long... shape) {
    if (!Arrays.equals(Objects.requireNonNull(tensor, role).shape(), shape)) {
      throw new ShapeException(
          "%s: the %s must have shape %s, not %s"
              .formatted(op, role, Arrays.toString(shape), Arrays.toString(tensor.shape())));
    }
  }

  static void checkBroadcast(String op, String role, Tensor tensor, long[] shape) {
    int added = shape.length - tensor.rank();
    boolean fits = added >= 0;
    for (int axis = 0; fits && axis < tensor.rank(); axis++) {
      fits = tensor.size(axis) == 1 || tensor.size(axis) == shape[added + axis];
    }
    if (!fits) {
      throw new ShapeException(
          "%s: the %s of shape %s does not broadcast to %s"
              .formatted(op, role, Arrays.toString(tensor.shape()), Arrays.toString(shape)));
    }
  }

  static Expr lazy(Tensor tensor, DType dtype) {
    return tensor.dtype() == dtype ? tensor.lazy() : tensor.lazy().castTo(dtype);
  }

  /** Evaluates an expression that is in the {@link Precision#widened} form of {@code dtype}. */
  static Tensor narrowed(Expr wide, DType dtype) {
    return (dtype == Precision.widened(dtype) ? wide : wide.castTo(dtype)).eval();
  }
}

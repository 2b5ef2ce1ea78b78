package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import org.jspecify.annotations.Nullable;

/** The norms of {@link Nn} that work along one axis. */
final class RowNorms {
  private static final double LEAST_LENGTH = 1e-12;

  private RowNorms() {}

  static Tensor layer(Tensor input, double epsilon) {
    return call(Ops.LAYER_NORM, input, epsilon).run();
  }

  static Tensor layer(Tensor input, Tensor weight, @Nullable Tensor bias, double epsilon) {
    Call call = call(Ops.LAYER_NORM, input, epsilon).input(weight);
    return (bias == null ? call : call.input(bias)).run();
  }

  static Tensor rms(Tensor input, double epsilon) {
    return call(Ops.RMS_NORM, input, epsilon).run();
  }

  static Tensor rms(Tensor input, Tensor weight, double epsilon) {
    return call(Ops.RMS_NORM, input, epsilon).input(weight).run();
  }

  private static Call call(Op op, Tensor input, double epsilon) {
    return Call.of(op).floats(epsilon).input(input);
  }

  static Tensor unit(Tensor input, int axis) {
    if (input.dtype() == DType.FLOAT16) {
      // It can hold neither the least length nor a large one.
      try (Tensor wide = input.castTo(DType.FLOAT32);
          Tensor unit = unit(wide, axis)) {
        return unit.castTo(DType.FLOAT16);
      }
    }
    try (Tensor lengths = input.norm2(true, axis)) {
      return input.div(lengths.maximumi(LEAST_LENGTH));
    }
  }
}

package dev.tandem.internal.ops;

import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Linear interpolation. Complex values go through the op a part at a time. */
public final class Interpolation {
  private Interpolation() {}

  public static Tensor of(
      Tensor input, Tensor places, Tensor values, @Nullable Double left, @Nullable Double right) {
    if (places.rank() != 1
        || places.length() == 0
        || !Arrays.equals(places.shape(), values.shape())) {
      throw new ShapeException(
          "interp: xp and fp must be vectors of one length above 0, but have shapes %s and %s"
              .formatted(Arrays.toString(places.shape()), Arrays.toString(values.shape())));
    }
    try (Scope scope = Scope.open()) {
      if (values.dtype().isComplex()) {
        Double beyond = left == null ? null : Double.valueOf(0);
        Tensor real = of(input, places, values.real(), left, right);
        return Tensors.complex(real, of(input, places, values.imag(), beyond, beyond)).keep();
      }
      Call call = Call.of(Ops.INTERP).input(input).input(places).input(values);
      return (left == null || right == null ? call : call.floats(left, right)).run().keep();
    }
  }
}

package dev.tandem.nn;

import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;

/** The calls behind the pooling and resizing of {@link Nn}. */
final class Images {
  private Images() {}

  static Tensor maxPool(Tensor images, long[] windows) {
    return Call.of(Ops.MAX_POOL2D).input(images).ints(windows).run();
  }

  static Tensor avgPool(Tensor images, long[] windows) {
    return Call.of(Ops.AVG_POOL2D).input(images).ints(windows).run();
  }

  static long[] square(int window, int stride, int padding) {
    return new long[] {window, window, stride, stride, padding, padding};
  }

  static long[] pairs(String op, int[]... pairs) {
    if (Arrays.stream(pairs).anyMatch(pair -> pair.length != 2)) {
      throw new IllegalArgumentException(
          op + ": window, stride and padding must be pairs, not " + Arrays.deepToString(pairs));
    }
    return Arrays.stream(pairs).flatMapToInt(Arrays::stream).asLongStream().toArray();
  }

  static Tensor resize(Tensor images, long height, long width, ResizeMode mode) {
    int code =
        switch (mode) {
          case NEAREST -> Abi.ResizeMode.NEAREST;
          case BILINEAR -> Abi.ResizeMode.BILINEAR;
          case BILINEAR_ALIGN_CORNERS -> Abi.ResizeMode.BILINEAR_ALIGN_CORNERS;
          case BILINEAR_ANTIALIASED -> Abi.ResizeMode.BILINEAR_ANTIALIASED;
          case BICUBIC_ANTIALIASED -> Abi.ResizeMode.BICUBIC_ANTIALIASED;
        };
    return Call.of(Ops.RESIZE).input(images).ints(height, width, code).run();
  }
}

package dev.tandem.bench;

import static java.nio.ByteOrder.nativeOrder;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.nio.ByteBuffer;

/** The cases in plain Java, with no library. All run on one thread. */
final class LoopCases {
  private LoopCases() {}

  public static Work add(Tensor left, Tensor right) {
    float[] a = left.toFloatArray();
    float[] b = right.toFloatArray();
    return () -> {
      float[] sum = new float[a.length];
      for (int i = 0; i < sum.length; i++) {
        sum[i] = a[i] + b[i];
      }
      return sum;
    };
  }

  public static Work allocateDirect() {
    return Work.reusing(
        () -> ByteBuffer.allocateDirect(4096),
        () ->
            Tensors.wrap(
                ByteBuffer.allocateDirect(4096).order(nativeOrder()), DType.FLOAT32, 1024));
  }
}

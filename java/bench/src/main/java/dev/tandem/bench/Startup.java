package dev.tandem.bench;

import dev.tandem.Tensor;
import dev.tandem.Tensors;

/** Two programs whose whole lives python/probes.py times. */
final class Startup {
  private Startup() {}

  static final class OneLine {
    private OneLine() {}

    public static void main(String[] arguments) {
      System.out.println("one line");
    }
  }

  static final class FirstResult {
    private FirstResult() {}

    public static void main(String[] arguments) {
      Tensor a = Tensors.of(new float[] {1, 2, 3});
      System.out.println(a.add(a).getDouble(2));
    }
  }
}

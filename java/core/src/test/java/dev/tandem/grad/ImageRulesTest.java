package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.nn.Nn;
import dev.tandem.nn.ResizeMode;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Convolution, pooling and resizing. */
final class ImageRulesTest extends RuleCases {
  /** Pixels that differ in every float dtype, so that no window has a tie. */
  private static Operand distinct(long... shape) {
    long length = Arrays.stream(shape).reduce(1, Math::multiplyExact);
    return rng -> rng.permutation(length).castTo(FLOAT64).div(16).reshape(shape);
  }

  @Override
  void define() {
    convolutions();
    pools();
    for (ResizeMode mode : ResizeMode.values()) {
      check("stretch " + mode, normal(2, 3, 2), x -> Nn.resize(x, 5, 7, mode));
      check("shrink " + mode, normal(7, 5), x -> Nn.resize(x, 3, 5, mode));
    }
    check("resize nothing", normal(0, 2, 2), x -> Nn.resize(x, 3, 3, ResizeMode.BILINEAR));
  }

  private void convolutions() {
    // The input, the weight, and then the stride, padding, dilation and groups.
    long[][][] cases = {
      {{2, 2, 3, 4}, {3, 2, 3, 3}, {1, 1, 1, 1, 1, 1, 1}},
      {{1, 5, 4, 5}, {2, 5, 2, 2}, {2, 3, 0, 2, 1, 2, 1}},
      {{2, 6, 2, 2}, {3, 6, 1, 1}, {1, 1, 0, 0, 1, 1, 1}},
      {{1, 4, 3, 3}, {6, 2, 2, 2}, {1, 1, 0, 0, 1, 1, 2}},
      {{2, 3, 4, 4}, {6, 1, 3, 3}, {2, 2, 1, 1, 1, 1, 3}},
      {{0, 2, 3, 3}, {2, 2, 2, 2}, {1, 1, 0, 0, 1, 1, 1}},
      {{1, 0, 3, 3}, {2, 0, 2, 2}, {1, 1, 0, 0, 1, 1, 1}},
      {{1, 2, 0, 3}, {2, 2, 2, 2}, {1, 1, 1, 0, 1, 1, 1}}
    };
    for (long[][] each : cases) {
      int[] how = Arrays.stream(each[2]).mapToInt(Math::toIntExact).toArray();
      int[] stride = {how[0], how[1]};
      int[] padding = {how[2], how[3]};
      int[] dilation = {how[4], how[5]};
      check(
          "conv2d " + Arrays.deepToString(each),
          List.of(normal(each[0]), normal(each[1]), normal(each[1][0])),
          in -> Nn.conv2d(in.get(0), in.get(1), in.get(2), stride, padding, dilation, how[6]));
    }
    check("conv2d of itself", normal(2, 2, 2, 2), x -> Nn.conv2d(x, x, null, 1, 1));
    Tensor bytes = Tensors.arange(DType.UINT8, 9).reshape(1, 1, 3, 3);
    check(
        "conv2d of bytes", normal(2, 1, 2, 2), w -> Nn.conv2d(bytes.to(w.device()), w, null, 1, 0));
    check("conv1d", normal(2, 4, 7), normal(2, 2, 3), (x, w) -> Nn.conv1d(x, w, null, 2, 1, 2, 2));
  }

  private void pools() {
    int[][] windows = {{2, 2, 0}, {3, 2, 1}, {2, 1, 1}, {1, 3, 0}};
    for (int[] w : windows) {
      String name = Arrays.toString(w);
      // The squares make the second gradients pass through the backward ops.
      check(
          "maxPool2d " + name, distinct(2, 4, 5), x -> Nn.maxPool2d(x, w[0], w[1], w[2]).square());
      check("avgPool2d " + name, normal(2, 4, 5), x -> Nn.avgPool2d(x, w[0], w[1], w[2]).square());
    }
    check("maxPool2d of nothing", normal(0, 2, 2), x -> Nn.maxPool2d(x, 2));
    check("avgPool2d of nothing", normal(0, 2, 2), x -> Nn.avgPool2d(x, 2));
  }

  @Test
  void theFirstOfEqualPixelsWinsOrTheLastNaN() {
    try (Scope scope = Scope.open()) {
      double nan = Double.NaN;
      Tensor x = Tensors.of(new double[][] {{0, 3, nan, 9}, {3, 3, nan, 1}});
      Gradients g = Grad.of(List.of(x), () -> Nn.maxPool2d(x, 2).sum());
      assertThat(g.get(x).toDoubleArray()).containsExactly(0, 1, 0, 0, 0, 0, 1, 0);
    }
  }
}

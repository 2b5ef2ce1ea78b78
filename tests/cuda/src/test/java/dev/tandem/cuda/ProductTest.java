package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.OpContext;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Epilogue;
import dev.tandem.memory.MemorySpace;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.util.List;
import java.util.function.BinaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How products use cuBLASLt, and the routes of what is built on them that the oracle misses. */
final class ProductTest extends OnMock {
  private static Tensor filled(double value, long... shape) {
    return Tensors.ones(DType.FLOAT32, shape).mul(value).dup(GPU);
  }

  @Test
  void cuBlasTakesFloatsUnlessHelpersAreOff() {
    for (DType dtype : List.of(DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64)) {
      Tensor a = filled(2, 2, 40, 40).castTo(dtype);
      for (boolean helpers : new boolean[] {true, false}) {
        long products = Counter.PRODUCTS.get();
        try (OpContext context = OpContext.create().allowHelpers(helpers).setInputs(a, a)) {
          assertThat(context.exec("mmul").get(0).castTo(DType.INT32).toIntArray())
              .containsOnly(160);
        }
        assertThat(Counter.PRODUCTS.get() - products).isEqualTo(helpers ? 1 : 0);
      }
    }
  }

  @Test
  void aLayerWithItsBiasIsOneCallThatFollowsItsOperands() {
    Tensor weight = filled(2, 24, 300);
    for (int round = 1; round <= 4; round++) {
      Tensor x = filled(round, 3, 5, 300);
      Tensor bias = filled(-round, 24);
      long launches = Counter.LAUNCHES.get();
      long products = Counter.PRODUCTS.get();
      assertThat(Nn.linear(x, weight, bias).toFloatArray()).containsOnly(599f * round);
      assertThat(Counter.LAUNCHES.get()).isEqualTo(launches);
      assertThat(Counter.PRODUCTS.get()).isEqualTo(products + 1);
    }
  }

  @Test
  void aReluRunsInCuBlasOnlyWhereThatKeepsANan() {
    for (Device gpu : List.of(GPU, OTHER)) {
      Tensor weight = filled(2, 24, 50).dup(gpu);
      Tensor bias = filled(1, 24).dup(gpu);
      for (float value : new float[] {1, 2, -1, 3, Float.NaN}) {
        Call linear = Call.of(Ops.LINEAR).input(filled(value, 17, 50).dup(gpu));
        long[] relu = {1, Ops.RELU.id(), 0};
        long launches = Counter.LAUNCHES.get();
        Tensor result = Epilogue.of(linear.input(weight).input(bias), List.of(), 0, relu).run();
        assertThat(Counter.LAUNCHES.get() - launches).isEqualTo(gpu.equals(GPU) ? 0 : 1);
        assertThat(result.toFloatArray()).containsOnly(Math.max(100 * value + 1, 0));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {Driver.HEURISTICS, Driver.PRODUCTS})
  void ourOwnKernelTakesWhatIsNotSupported(int calls) {
    // A refusal is remembered for its sizes, which no other test has.
    Tensor x = filled(3, 41 + calls, 37);
    long products = Counter.PRODUCTS.get();
    Driver.refuseProducts(calls);
    try {
      for (int round = 0; round < 4; round++) {
        assertThat(Nn.linear(x, x, filled(1, 41 + calls)).toFloatArray()).containsOnly(334);
      }
    } finally {
      Driver.refuseProducts(0);
    }
    assertThat(Counter.PRODUCTS.get()).isEqualTo(products);
  }

  @Test
  void tf32IsUsedOnlyWhileItIsAllowed() {
    float fine = 1 + 0x1p-14f;
    Tensor x = filled(fine, 32, 64);
    Tensor ones = filled(1, 32, 64);
    assertThat(Tandem.isTf32Allowed()).isFalse();
    try {
      for (boolean allowed : new boolean[] {false, false, false, true, true, true, false}) {
        Tandem.setTf32Allowed(allowed);
        assertThat(Tandem.isTf32Allowed()).isEqualTo(allowed);
        assertThat(Nn.linear(x, ones).toFloatArray()).containsOnly(allowed ? 64 : 64 * fine);
        assertThat(Neighbors.pairwise(x, ones, Metric.DOT).toFloatArray()).containsOnly(64 * fine);
      }
    } finally {
      Tandem.setTf32Allowed(false);
    }
  }

  @Test
  void aGpuWithoutTheNewerTensorCoresAgreesWithTheCpu() {
    assertHalvesAgree(OTHER, DType.FLOAT16);
    assertHalvesAgree(OTHER, DType.BFLOAT16);
  }

  void assertHalvesAgree(Device gpu, DType dtype) {
    assertAgrees(gpu, dtype, new long[] {2, 70, 48}, new long[] {2, 90, 48}, this::attend);
    assertAgrees(gpu, dtype, new long[] {20, 136}, new long[] {40, 136}, this::attend);
    assertAgrees(gpu, dtype, new long[] {2, 6, 9, 9}, new long[] {7, 6, 3, 3}, this::convolve);
  }

  /** The mock's devices are so small that these are more than a block's share of memory. */
  @Test
  void workInSeveralBlocksAgreesWithTheCpu() {
    assertAgrees(GPU, DType.FLOAT64, new long[] {3, 600, 2}, new long[] {3, 600, 2}, this::attend);
    assertAgrees(
        GPU, DType.FLOAT64, new long[] {2, 5, 34, 34}, new long[] {5, 5, 25, 25}, this::widely);
  }

  /** For NVIDIA's compiler, which alone reads the instructions of tensor cores. */
  static void launchEachTemplate(Device gpu) {
    ProductTest test = new ProductTest();
    for (DType dtype : List.of(DType.BFLOAT16, DType.FLOAT32)) {
      Tensor x = Tensors.zeros(MemorySpace.device(gpu), dtype, 8, 8, 40, 8);
      withGradients(x, x.dup(), test::attend);
      withGradients(x, x.get(":, :, :3, :3").dup(), test::convolve);
      Neighbors.search(x.reshape(-1, 8), x.get("0, 0"), 1, Metric.COSINE);
    }
  }

  private Tensor attend(Tensor queries, Tensor keys) {
    return Nn.attention(queries, keys, keys);
  }

  private Tensor convolve(Tensor images, Tensor weight) {
    return Nn.conv2d(images, weight, null, 1, 1);
  }

  private Tensor widely(Tensor images, Tensor weight) {
    return Nn.conv2d(images, weight, null, 1, 8);
  }

  /** Compares a result, and its gradients, with the CPU's in float64. */
  private static void assertAgrees(
      Device gpu, DType dtype, long[] first, long[] second, BinaryOperator<Tensor> op) {
    Rng rng = Rng.seeded(1);
    Tensor a = rng.normal(dtype, first);
    Tensor b = rng.normal(dtype, second);
    List<Tensor> expected = withGradients(a.castTo(DType.FLOAT64), b.castTo(DType.FLOAT64), op);
    List<Tensor> actual = withGradients(a.dup(gpu), b.dup(gpu), op);
    double epsilon = dtype == DType.FLOAT64 ? 0x1p-52 : dtype == DType.FLOAT16 ? 0x1p-10 : 0x1p-7;
    for (int i = 0; i < expected.size(); i++) {
      Tensor error = actual.get(i).dup(Device.cpu()).sub(expected.get(i)).abs().max();
      assertThat(error.getDouble())
          .isLessThan(16 * epsilon * expected.get(i).abs().max().getDouble());
    }
  }

  private static List<Tensor> withGradients(Tensor a, Tensor b, BinaryOperator<Tensor> op) {
    Tensor result = op.apply(a, b);
    Gradients gradients = Grad.vjp(List.of(a, b), () -> op.apply(a, b), result);
    return List.of(result, gradients.get(a), gradients.get(b));
  }
}

package dev.tandem.internal.cli;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.OpContext;
import dev.tandem.grad.Gradients;
import dev.tandem.internal.grad.LineKernels;
import dev.tandem.internal.ops.LayerGradients;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import dev.tandem.train.SgdOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Runs ops on a device and on the CPU, and compares the results. It reaches every kernel. */
public final class SelfTest {
  /** Long enough for vector loads, and for a line to be split among blocks. */
  private static final long LONG = 70_001;

  private final Device device;
  private final List<String> failures = new ArrayList<>();
  private int checks;
  private long fallbacks;

  private SelfTest(Device device) {
    this.device = device;
  }

  /** Tests a device on tensors of each dtype. */
  public static SelfTest run(Device device, List<DType> dtypes) {
    SelfTest test = new SelfTest(device);
    long before = Memory.stats().hostFallbacks();
    for (DType dtype : dtypes) {
      try (Scope scope = Scope.open()) {
        test.byName(dtype);
        test.families(dtype);
        test.layers(dtype);
        test.random(dtype);
        test.optimizers(dtype);
        if (dtype.isFloatingPoint()) {
          test.lineGradients(dtype);
        }
      }
    }
    test.fallbacks = Memory.stats().hostFallbacks() - before;
    return test;
  }

  /** A line for each op that differed or threw. */
  public List<String> failures() {
    return failures;
  }

  /** Every op that needs only tensors: the elementwise ones and the reductions. */
  private void byName(DType dtype) {
    Tensor operands = sample(dtype, 3, 5, 37);
    for (String op : OpContext.opNames()) {
      for (int arity = 1; arity <= 3; arity++) {
        int count = arity;
        UnaryOperator<Tensor> call =
            x -> {
              OpContext context = OpContext.create();
              for (int i = 0; i < count; i++) {
                context.setInput(i, x.get(Index.point(i)));
              }
              return exec(context, op);
            };
        if (isDefined(call, operands)) {
          check(op, operands, call);
          break;
        }
      }
    }
  }

  private void families(DType dtype) {
    Tensor vector = sample(dtype, LONG);
    Tensor matrix = sample(dtype, 70, 90);
    Tensor rows = Tensors.of(new long[] {3, -1, 3, 40});
    check("long mul", vector, x -> x.mul(x));
    check("long cast", vector, x -> x.castTo(DType.FLOAT64));
    check("long mean", vector, x -> x.mean());
    check("long argMax", vector, x -> x.argMax());
    check("long cumsum", vector, x -> x.castTo(DType.INT32).cumsum(0));
    check("long topK", vector, x -> x.topK(5, 0).indices());
    check("transposed copy", matrix, x -> x.transpose().dup());
    check("sum of columns", matrix, x -> x.sum(0));
    check("fused", matrix, x -> x.lazy().mul(x).add(1).sum(1).eval());
    check("cumsum", matrix, x -> x.cumsum(1));
    check("softmax", matrix, x -> x.softmax(1));
    check("layerNorm", matrix, x -> Nn.layerNorm(x, 1e-5));
    check("attention", matrix, x -> Nn.multiHeadAttention(x, x, x.div(2), 3, null, true));
    check("take", matrix, x -> x.take(rows, 0));
    check("addAt", matrix, x -> x.dup().addAt(Index.of(rows), x.get(":4")));
    check("mmul", matrix, x -> x.mmul(x.transpose()));
    check(
        "mmul without helpers",
        matrix,
        x -> exec(OpContext.create().allowHelpers(false).setInputs(x, x.transpose()), "mmul"));
    for (Metric metric : Metric.values()) {
      check(
          "search by " + metric, matrix, x -> Neighbors.search(x, x.get(":3"), 4, metric).values());
    }
  }

  private void layers(DType dtype) {
    if (!dtype.isFloatingPoint()) {
      return;
    }
    Tensor images = sample(dtype, 5, 6, 16, 16);
    long[] quads = {2, 2, 2, 2, 0, 0};
    for (int groups : new int[] {1, 6}) {
      long[] window = {1, 1, 1, 1, 1, 1, groups};
      int[] ones = {1, 1};
      UnaryOperator<Tensor> weight =
          x -> x.get("0, :, :3, :3").expandDims(1).tile(1, 6 / groups, 1, 1);
      check("conv2d", images, x -> Nn.conv2d(x, weight.apply(x), null, ones, ones, ones, groups));
      check(
          "conv2d's input",
          images,
          x -> LayerGradients.conv2dInput(x, weight.apply(x), window, 16, 16));
      check("conv2d's weight", images, x -> LayerGradients.conv2dWeight(x, x, window, 3, 3));
    }
    check("avgPool2d", images, x -> Nn.avgPool2d(x, 3, 2, 1));
    check("maxPool2d's input", images, x -> LayerGradients.maxPool2d(Nn.maxPool2d(x, 2), x, quads));
    check(
        "attention's key",
        images,
        x -> LayerGradients.attention(x, x, x.div(2), x, null, new long[] {1})[1]);
  }

  private void lineGradients(DType dtype) {
    Tensor matrix = sample(dtype, 70, 90);
    Tensor rows = Tensors.of(new long[] {3, 1, 3, 40});
    check("softmaxBackward", matrix, x -> LineKernels.softmax(x.softmax(1), x, 1));
    check(
        "layerNormBackward",
        matrix,
        x -> LineKernels.layerNorm(x, x.flip(0), x.get("0"), true, 1e-5).get(1).div(70));
    check("groupNorm", matrix, x -> Nn.groupNorm(x.reshape(7, 10, 90), 5, null, null, 1e-5));
    check(
        "batchNormBackward",
        matrix.reshape(7, 10, 90),
        x -> LineKernels.channelNorm(x, x.flip(0), x.get("0, :, 0"), true, 1e-5).get(0));
    check("embeddingBackward", matrix, x -> LineKernels.embedding(rows, x.get(":4"), 50));
    check("crossEntropy", matrix, x -> Nn.crossEntropy(x.get(":4"), rows));
  }

  private void random(DType dtype) {
    long[] arguments = {7, 1, dtype.code(), 1001};
    for (String op : List.of("uniform", "normal")) {
      UnaryOperator<Tensor> call =
          x ->
              exec(
                  OpContext.create()
                      .setIArguments(arguments)
                      .setTArguments(-1, 2)
                      .setOutputs(x.dup()),
                  op);
      Tensor zeros = Tensors.zeros(dtype, 1001);
      if (isDefined(call, zeros)) {
        check(op, zeros, call);
      }
    }
  }

  private void optimizers(DType dtype) {
    if (dtype.isFloatingPoint()) {
      Tensor weights = sample(dtype, 70, 90);
      SgdOptions heavy = SgdOptions.defaults().withMomentum(0.9);
      check("sgd", weights, x -> twoSteps(x, list -> Optimizers.sgd(list, 0.1, heavy)));
      check("adamW", weights, x -> twoSteps(x, list -> Optimizers.adamW(list, 0.1)));
      check("rmsProp", weights, x -> twoSteps(x, list -> Optimizers.rmsProp(list, 0.1)));
    }
  }

  private static Tensor twoSteps(Tensor start, Function<List<Tensor>, Optimizer> make) {
    List<Tensor> parameters = List.of(start.dup(), start.get("0").dup());
    List<Tensor> slopes = List.of(start, start.get("1, ::-1"));
    try (Optimizer optimizer = make.apply(parameters)) {
      Gradients gradients = Gradients.of(parameters, slopes, Tensors.scalar(0));
      optimizer.step(gradients);
      optimizer.step(gradients);
    }
    return parameters.get(0).add(parameters.get(1));
  }

  private static Tensor sample(DType dtype, long... shape) {
    Rng rng = Rng.seeded(1);
    return dtype.isFloatingPoint()
        ? rng.uniform(-1, 2, dtype, shape)
        : rng.integers(0, 5, DType.INT32, shape).castTo(dtype);
  }

  private static Tensor exec(OpContext context, String op) {
    try (context) {
      return context.exec(op).get(0);
    }
  }

  private static boolean isDefined(UnaryOperator<Tensor> call, Tensor input) {
    try (Scope scope = Scope.open()) {
      return !call.apply(input).isClosed();
    } catch (IllegalArgumentException | IndexOutOfBoundsException | ArithmeticException refused) {
      return false;
    }
  }

  private void check(String name, Tensor input, UnaryOperator<Tensor> call) {
    checks++;
    String problem;
    try (Scope scope = Scope.open()) {
      problem = difference(call.apply(input), call.apply(input.dup(device)).to(Device.cpu()));
    } catch (RuntimeException e) {
      problem = e.toString();
    }
    if (!problem.isEmpty()) {
      failures.add("%s: %s of %s: %s".formatted(device, name, input.dtype(), problem));
    }
  }

  /** Floats may differ in their last bits, as sums in another order and other libraries do. */
  private static String difference(Tensor expected, Tensor actual) {
    if (expected.dtype() != actual.dtype() || !Arrays.equals(expected.shape(), actual.shape())) {
      return "gave " + actual.dtype() + Arrays.toString(actual.shape());
    } else if (expected.dtype().isComplex()) {
      return difference(expected.viewAsReal(), actual.viewAsReal());
    }
    double tolerance =
        switch (expected.dtype()) {
          case FLOAT64 -> 1e-12;
          case FLOAT32 -> 1e-5;
          case FLOAT16 -> 2e-3;
          case BFLOAT16 -> 2e-2;
          default -> 0;
        };
    double[] wanted = expected.castTo(DType.FLOAT64).toDoubleArray();
    double[] got = actual.castTo(DType.FLOAT64).toDoubleArray();
    for (int i = 0; i < wanted.length; i++) {
      boolean near = Math.abs(got[i] - wanted[i]) <= tolerance * (1 + Math.abs(wanted[i]));
      if (Double.compare(got[i], wanted[i]) != 0 && !(near && Double.isFinite(wanted[i]))) {
        return "element " + i + " is " + got[i] + ", not " + wanted[i];
      }
    }
    return "";
  }

  @Override
  public String toString() {
    return "%d of %d checks passed; %d ops ran on the host for want of a kernel"
        .formatted(checks - failures.size(), checks, fallbacks);
  }
}

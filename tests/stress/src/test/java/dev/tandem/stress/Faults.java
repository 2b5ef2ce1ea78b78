package dev.tandem.stress;

import static dev.tandem.DType.FLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT16;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.MatrixNorm;
import dev.tandem.nn.Nn;
import dev.tandem.nn.ResizeMode;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.stress.Arguments.Given;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** A failed allocation, copy or stream gives an exception, leaks nothing and changes no input. */
final class Faults {
  /** Settings, and what ends an owner or a scope, or keeps one for good. */
  private static final String NOT_SWEPT =
      "(Memory|Manager|Block|Cuda|Tandem|Scope|Binding).*|.*\\.(close|detach|keep|markConstant)\\(.*";

  private Faults() {}

  /** Takes {@code cpu} or {@code cuda}, the side of the matrices, and the draws for each method. */
  public static void main(String[] args) throws Exception {
    int side = Integer.parseInt(args[1]);
    int draws = Integer.parseInt(args[2]);
    long start = System.nanoTime();
    boolean cuda = args[0].equals("cuda");
    for (Device device :
        cuda ? List.of(Device.cuda(0)) : List.of(Device.cpu(), Device.virtual(0))) {
      List<Fault> faults = new ArrayList<>(List.of(new Fault.Allocations(device)));
      if (cuda) {
        faults.add(new Fault.Copies());
      }
      for (Fault fault : faults) {
        System.out.printf(
            "%s, %s: %d failed in the families of ops, and %d in the whole API%n",
            device,
            fault.getClass().getSimpleName(),
            inFamilies(device, fault, side),
            draws == 0 ? 0 : inEachMethod(device, fault, draws));
      }
    }
    System.out.printf("%d failed streams; all in %s%n", inStreams(side), Clock.since(start));
  }

  /** Sweeps each method on tiny random arguments. */
  static int inEachMethod(Device device, Fault fault, int draws) throws IOException {
    Sweep sweep = new Sweep(fault);
    sweepEachMethod(sweep, device, draws);
    Counters.assertZeroOnceCollected();
    return sweep.conclude();
  }

  /** A frame of its own, as the interpreter keeps what a local held until its method returns. */
  private static void sweepEachMethod(Sweep sweep, Device device, int draws) throws IOException {
    try (Folder folder = Folder.create()) {
      World world = new World(List.of(device, device, Device.cpu()), folder);
      Program program = new Program(world, new Tally(), new Dice(0));
      for (Member member : Api.MEMBERS) {
        for (int i = 0; i < draws && !member.toString().matches(NOT_SWEPT); i++) {
          try (Scope scope = Scope.open()) {
            Given given = program.draw(member);
            if (given != null) {
              List<Tensor> inputs = new ArrayList<>();
              gather(Arrays.asList(given.receiver(), given.values()), inputs);
              sweep.over(
                  member.toString(), inputs, () -> member.call(given.receiver(), given.values()));
            }
            program.shareOperands();
          }
        }
      }
      world.end();
    }
  }

  private static void gather(Object value, List<Tensor> open) {
    if (value instanceof Tensor tensor && !tensor.isClosed()) {
      open.add(tensor);
    } else if (value instanceof Collection<?> values) {
      values.forEach(each -> gather(each, open));
    } else if (value instanceof Object[] values) {
      gather(Arrays.asList(values), open);
    } else if (value instanceof Map<?, ?> map) {
      gather(map.values(), open);
    }
  }

  /**
   * Sweeps ops and file calls on operands that can be large enough for threads and scratch space.
   */
  static int inFamilies(Device device, Fault fault, int side) throws IOException {
    Sweep sweep = new Sweep(fault);
    try (Folder folder = Folder.create();
        Scope scope = Scope.open()) {
      Rng rng = Rng.seeded(Dice.SEED);
      Tensor a = rng.normal(FLOAT32, side, side).to(device);
      Tensor host = rng.normal(FLOAT16, side, side).transpose();
      Tensor ids = rng.integers(0, side, INT64, side).to(device);
      Tensor out = rng.normal(FLOAT32, side, side).to(device).transpose();
      List<ThrowingCallable> calls = new ArrayList<>(ops(a, host, ids, out));
      for (Saver saver : Saver.TO_PATHS) {
        Path path = folder.file(saver.name());
        calls.add(() -> saver.write(out, path));
        calls.add(() -> saver.read(path));
      }
      for (Saver saver : Saver.TO_STREAMS) {
        byte[] bytes = saver.bytesOf(a);
        calls.add(() -> saver.bytesOf(out));
        calls.add(() -> saver.read(new ByteArrayInputStream(bytes)));
      }
      for (int i = 0; i < calls.size(); i++) {
        assertThat(sweep.over("call " + i, List.of(a, host, ids, out), calls.get(i))).isNull();
      }
      assertThat(folder.names()).noneMatch(name -> name.endsWith(".tmp"));
    }
    Counters.assertZeroOnceCollected();
    return sweep.conclude();
  }

  private static List<ThrowingCallable> ops(Tensor a, Tensor host, Tensor ids, Tensor out) {
    Tensor image = a.expandDims(0, 1);
    Tensor weight = a.get(":3, :3").expandDims(0, 1);
    Tensor flipped = out.flip();
    Tensor mask = a.gt(0);
    Tensor integers = a.castTo(INT16);
    return List.of(
        () -> a.add(host),
        () -> out.addi(flipped),
        () -> a.mul(host, out),
        () -> out.lazy().sub(out.lazy().mean(0)).add(host).tanh().evalInto(out),
        () -> out.assign(host),
        () -> out.dup(Device.cpu()),
        () -> out.toFloatArray(),
        () -> out.copyFrom(new double[(int) out.length()]),
        () -> a.lease().close(),
        () -> out.variance(0),
        () -> out.median(1),
        () -> out.cumsum(1),
        () -> out.softmax(0),
        () -> out.argSort(0),
        () -> a.topK(3, 0),
        () -> integers.uniqueAll(),
        () -> a.histogram(9),
        () -> a.covariance(),
        () -> out.mmul(host),
        () -> out.mmul(flipped, out),
        () -> Tensors.einsum("ij,jk,kl->li", a, host, out),
        () -> Neighbors.search(a, host, 3, Metric.COSINE),
        () -> out.take(ids, 1),
        () -> out.get(Index.of(mask)),
        () -> out.put(Index.of(ids), flipped),
        () -> out.addAt(Index.of(ids), host),
        () -> Tensors.concat(1, a, host, out),
        () -> out.pad(new long[][] {{1, 2}}),
        () -> Linalg.solve(a, a),
        () -> Linalg.pinv(a),
        () -> Linalg.eigh(a),
        () -> Linalg.lstsq(a, a),
        () -> Linalg.matrixNorm(a, MatrixNorm.NUCLEAR),
        () -> Nn.attention(a, out, flipped),
        () -> Nn.conv2d(image, weight, null, 1, 1),
        () -> Nn.maxPool2d(image, 2),
        () -> Nn.resize(image, 7, 9, ResizeMode.BILINEAR),
        () -> Grad.of(List.of(a), () -> a.mmul(host).tanh().get("1:").muli(2).std()).close(),
        () -> Grad.of(List.of(a), () -> Grad.checkpoint(() -> a.sin().softmax(0)).max()).close(),
        () -> Rng.seeded(1).shuffle(out));
  }

  /** Fails the Nth call of a stream, in each format. */
  static int inStreams(int side) throws IOException {
    int failures = 0;
    try (Scope scope = Scope.open()) {
      Tensor matrix = Tensors.arange(FLOAT32, (long) side * side).reshape(side, side).flip();
      for (Saver saver : Saver.TO_STREAMS) {
        byte[] bytes = saver.bytesOf(matrix);
        failures += untilItWorks(n -> () -> saver.write(matrix, Streams.failingOutput(n)));
        failures += untilItWorks(n -> () -> saver.read(Streams.failingInput(bytes, n)));
        assertThat(saver.bytesOf(matrix)).isEqualTo(bytes);
      }
    }
    Counters.assertZeroOnceCollected();
    return failures;
  }

  private static int untilItWorks(IntFunction<ThrowingCallable> failingAfter) {
    for (int calls = 0; ; calls++) {
      Counters before = Counters.now();
      Throwable thrown = catchThrowable(failingAfter.apply(calls));
      if (thrown == null) {
        assertThat(calls).isPositive();
        return calls;
      }
      assertThat(thrown).isInstanceOf(Streams.Broken.class);
      assertThat(Counters.now()).as("after %s", List.of(thrown.getStackTrace())).isEqualTo(before);
    }
  }
}

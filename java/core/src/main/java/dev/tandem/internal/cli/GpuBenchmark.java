package dev.tandem.internal.cli;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.internal.NativeOps;
import dev.tandem.memory.MemorySpace;
import java.io.PrintStream;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;

/** Times a GPU's ops against bare calls of its driver and of cuBLAS. */
public final class GpuBenchmark {
  private enum Baseline {
    COPY,
    UPLOAD,
    PRODUCT,
    LAUNCH
  }

  private static final int ROUNDS = 3;

  private final Device gpu;
  private final PrintStream out;

  private GpuBenchmark(Device gpu, PrintStream out) {
    this.gpu = gpu;
    this.out = out;
  }

  /** Prints a line for each target. The sizes are divided by {@code shrink}. */
  public static void run(Device gpu, int shrink, PrintStream out) {
    int length = (1 << 26) / shrink / shrink;
    int side = 4096 / shrink;
    GpuBenchmark bench = new GpuBenchmark(gpu, out);
    bench.compare("upload", Baseline.UPLOAD, 4 * length, 10, 0.9, () -> bench.upload(length));
    String problem = NativeOps.cudaProblem(gpu.id());
    if (!problem.isEmpty()) {
      out.println(gpu + " ops: skipped: " + problem);
      return;
    }
    // A copy reads and writes each byte, so these sizes move as many bytes as the ops do.
    bench.compare("add", Baseline.COPY, 6 * length, 20, 0.85, () -> bench.add(length));
    bench.compare("sum", Baseline.COPY, 2 * length, 20, 0.85, () -> bench.sum(length));
    bench.compare("mmul", Baseline.PRODUCT, side, 10, 0.95, () -> bench.mmul(side));
    bench.compare("small add", Baseline.LAUNCH, 1, 50_000 / shrink, 1 / 1.5, () -> bench.add(16));
  }

  private Runnable upload(int length) {
    Tensor pinned = Tensors.zeros(MemorySpace.pinnedHost(gpu), DType.FLOAT32, length);
    InteropDataBuffer buffer = pinned.to(gpu).buffer();
    return () -> {
      buffer.tickHostWrite();
      buffer.syncToSpecial();
    };
  }

  private Runnable add(int length) {
    Tensor a = zeros(length);
    Tensor b = zeros(length);
    return () -> a.add(b).close();
  }

  private Runnable sum(int length) {
    Tensor a = zeros(length);
    return () -> a.sum().close();
  }

  private Runnable mmul(int side) {
    Tensor a = zeros(side, side);
    return () -> a.mmul(a).close();
  }

  private Tensor zeros(long... shape) {
    return Tensors.zeros(MemorySpace.device(gpu), DType.FLOAT32, shape);
  }

  @SuppressWarnings("EnumOrdinal")
  private void compare(
      String name,
      Baseline baseline,
      int size,
      int times,
      double target,
      Supplier<Runnable> setUp) {
    try (Scope scope = Scope.open()) {
      double bare = best(() -> NativeOps.cudaBaseline(gpu.id(), baseline.ordinal(), size, times));
      Runnable op = setUp.get();
      double own = best(() -> time(op, times));
      out.printf(
          "%s %s: %.1f us, bare %.1f us: %.0f%% of its speed, for a target of %.0f%%%n",
          gpu, name, 1e6 * own / times, 1e6 * bare / times, 100 * bare / own, 100 * target);
    } catch (DeviceException | NativeMemoryException e) {
      out.println(gpu + " " + name + ": skipped: " + e.getMessage());
    }
  }

  private double time(Runnable op, int times) {
    gpu.synchronize();
    long start = System.nanoTime();
    for (int i = 0; i < times; i++) {
      op.run();
    }
    gpu.synchronize();
    return (System.nanoTime() - start) / 1e9;
  }

  private static double best(DoubleSupplier seconds) {
    double best = Double.POSITIVE_INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
      best = Math.min(best, seconds.getAsDouble());
    }
    return best;
  }
}

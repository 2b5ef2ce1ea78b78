package dev.tandem;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.linalg.Linalg;
import dev.tandem.memory.Block;
import dev.tandem.memory.ManagerContext;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryManager;
import dev.tandem.memory.MemorySpace;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.signal.Signal;
import dev.tandem.testing.Counted;
import dev.tandem.train.Batches;
import dev.tandem.train.Checkpoint;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Most ops here would run for minutes, or for days. */
class CancellationTest extends Counted {
  private static final ScopeOptions ONE_THREAD = ScopeOptions.defaults().withThreads(1);
  private static final ScopeOptions LATE = ONE_THREAD.withDeadlineAfter(Duration.ofSeconds(-1));

  /** A tensor of ones that takes the memory of one row. */
  private static Tensor huge(long rows, long columns) {
    return Tensors.ones(FLOAT32, columns).broadcastTo(rows, columns);
  }

  private static void endlessProduct() {
    Tensor tall = huge(1L << 34, 512);
    tall.transpose().mmul(tall);
  }

  private static Throwable whileInterrupted(ThrowingCallable work) {
    Thread.currentThread().interrupt();
    Throwable thrown = catchThrowable(work);
    assertThat(Thread.interrupted()).as("the flag stays set").isTrue();
    return thrown;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void anInterruptEndsEachKindOfLongOp(int threads) {
    Tensor matrix = Rng.seeded(1).normal(FLOAT64, 2400, 2400);
    Tensor line = Rng.seeded(2).uniform(FLOAT32, 1 << 24);
    Tensor keys = huge(1L << 30, 64);
    Tensor image = Tensors.ones(FLOAT32, 1, 32, 512, 512);
    Map<String, ThrowingCallable> ops = new LinkedHashMap<>();
    ops.put("product", CancellationTest::endlessProduct);
    ops.put("search", () -> Neighbors.search(keys, huge(256, 64), 5, Metric.DOT));
    ops.put("attention", () -> Nn.attention(huge(4096, 64), keys, keys));
    ops.put("decoding", () -> Nn.attention(huge(1, 64), keys, keys));
    ops.put("conv2d", () -> Nn.conv2d(image, Tensors.ones(FLOAT32, 32, 32, 64, 64), null, 1, 0));
    ops.put("sum", () -> huge(1L << 34, 512).sum());
    ops.put("argSort", () -> line.argSort(0));
    ops.put("inv", () -> Linalg.inv(matrix));
    ops.put("qr", () -> Linalg.qr(matrix));
    ops.put("svd", () -> Linalg.svd(matrix));
    ops.put("eigh", () -> Linalg.eigh(matrix));
    ops.put("eig", () -> Linalg.eig(matrix));
    Tensor sections = Tensors.of(new float[] {1, 0, 0, 1, 0.1f, 0}).broadcastTo(20_000, 6);
    ops.put("sosfilt", () -> Signal.sosfilt(sections, line));
    ops.put("lfilter", () -> Signal.lfilter(line.get(":4000"), line.get(":4000"), line));
    long before = bytes();
    ops.forEach(
        (name, op) -> {
          try (Scope scope = Scope.open(ScopeOptions.defaults().withThreads(threads))) {
            assertThat(whileInterrupted(op))
                .as(name)
                .isInstanceOf(CancellationException.class)
                .hasMessageContaining("interrupted");
          }
          assertThat(bytes()).as(name).isEqualTo(before);
        });
  }

  /** Runs {@code op} on the thread that {@code start} gives it to, and stops it from this one. */
  private static void assertEnds(Consumer<Runnable> start, Consumer<Thread> stop, Runnable op)
      throws Exception {
    CompletableFuture<Thread> runner = new CompletableFuture<>();
    CompletableFuture<Throwable> outcome = new CompletableFuture<>();
    start.accept(
        () -> {
          runner.complete(Thread.currentThread());
          outcome.complete(
              catchThrowable(
                  () -> {
                    try (Scope scope = Scope.open(ONE_THREAD)) {
                      op.run();
                    }
                  }));
        });
    runner.get();
    // The outcome is the same at any moment. This one is most likely inside the kernel.
    Thread.sleep(50);
    stop.accept(runner.get());
    assertThat(outcome.get(5, TimeUnit.MINUTES)).isInstanceOf(CancellationException.class);
  }

  @Test
  void cancellingAFutureEndsItsOp() throws Exception {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    CompletableFuture<Future<?>> task = new CompletableFuture<>();
    assertEnds(
        work -> task.complete(pool.submit(work)),
        thread -> task.join().cancel(true),
        CancellationTest::endlessProduct);
    pool.shutdown();
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void aVirtualThreadCanBeInterrupted() throws Exception {
    ExecutorService pool =
        (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    assertEnds(pool::execute, Thread::interrupt, CancellationTest::endlessProduct);
    pool.shutdown();
  }

  @Test
  void aDecompositionOnASmallStackEndsToo() throws Exception {
    Tensor matrix = Rng.seeded(1).normal(FLOAT64, 2000, 2000);
    assertEnds(
        work -> new Thread(null, work, "small", 200 << 10).start(),
        Thread::interrupt,
        () -> Linalg.eig(matrix));
  }

  @Test
  void shortOpsAndWritesGoOnWhileInterrupted() {
    Tensor weights = Tensors.ones(FLOAT64, 1 << 24);
    Throwable thrown =
        whileInterrupted(
            () -> {
              try (Scope scope = Scope.open(ONE_THREAD)) {
                Tensor small = Tensors.ones(FLOAT32, 100, 100);
                assertThat(small.mmul(small).sort(0).sum().getDouble()).isEqualTo(1e6);
                // This takes far longer than an op that could be ended.
                weights.muli(3).logGammai();
              }
            });
    assertThat(thrown).isNull();
    assertThat(weights.sub(Math.log(2)).abs().max().getDouble()).isLessThan(1e-14);
  }

  @Test
  void aProductIntoATensorEndsAndLeavesItUsable() {
    Tensor tall = huge(1L << 34, 512);
    Tensor out = Tensors.zeros(FLOAT32, 512, 512);
    assertThat(whileInterrupted(() -> tall.transpose().mmul(tall, out)))
        .isInstanceOf(CancellationException.class);
    assertThat(huge(512, 2).mmul(huge(2, 512), out).max().getDouble()).isEqualTo(2);
  }

  @Test
  void aDeadlineEndsALongOpInAnyScopeInside() {
    ScopeOptions never =
        ScopeOptions.defaults().withDeadlineAfter(ChronoUnit.FOREVER.getDuration());
    try (Scope unhurried = Scope.open(never)) {
      assertThat(huge(2, 3).sum().getDouble()).isEqualTo(6);
      try (Scope request = Scope.open(never.withDeadlineAfter(Duration.ofMillis(100)));
          Scope step = Scope.open(never)) {
        assertThatThrownBy(CancellationTest::endlessProduct)
            .isInstanceOf(DeadlineException.class)
            .hasMessageContaining("deadline of 100 ms");
      }
      assertThat(huge(2, 3).sum().getDouble()).isEqualTo(6);
    }
  }

  @Test
  void afterADeadlineOnlyWritesReadsAndClosesWork() throws Exception {
    Tensor x = Tensors.of(new float[] {1, 2});
    Tensor square = Tensors.ones(FLOAT32, 2, 2);
    try (Compiled twice = Compiled.unary(y -> y.mul(2));
        Scope request = Scope.create(LATE)) {
      twice.apply(x);
      try (Scope.Binding inside = request.enter()) {
        assertThatThrownBy(x::neg)
            .isInstanceOf(DeadlineException.class)
            .hasMessageContaining("neg");
        assertThatThrownBy(() -> twice.apply(x)).isInstanceOf(DeadlineException.class);
        assertThatThrownBy(() -> square.mmul(square, square)).isInstanceOf(DeadlineException.class);
        assertThat(square.toFloatArray()).containsOnly(1);
        assertThat(x.addi(1).get("::-1").toFloatArray()).containsExactly(3, 2);
      }
      assertThatThrownBy(CompletableFuture.supplyAsync(x::neg, request.wrap(Runnable::run))::get)
          .hasCauseInstanceOf(DeadlineException.class);
    }
  }

  @Test
  void aLoopCanAskWhetherItIsCancelled() {
    Scope.checkCancelled();
    assertThat(whileInterrupted(Scope::checkCancelled)).isInstanceOf(CancellationException.class);
    try (Scope request = Scope.open(LATE);
        Scope step = Scope.open()) {
      assertThatThrownBy(Scope::checkCancelled).isInstanceOf(DeadlineException.class);
    }
  }

  @Test
  void longReadsAreNotEnded() {
    Tensor wide = Tensors.ones(FLOAT32, 6000, 6000);
    ThrowingCallable reads =
        () -> {
          assertThat(wide.transpose().toFloatArray()[35_999_999]).isEqualTo(1);
          assertThat(wide.transpose().toFloatMatrix()[5999][5999]).isEqualTo(1);
          assertThat(wide.transpose().toRawBytes().length).isEqualTo(144_000_000);
          assertThat(wide.toIntArray()[35_999_999]).isOne();
        };
    try (Scope scope = Scope.open(ONE_THREAD)) {
      assertThat(whileInterrupted(reads)).isNull();
    }
    try (Scope scope = Scope.open(LATE)) {
      assertThat(catchThrowable(reads)).isNull();
      assertThatThrownBy(wide::neg).isInstanceOf(DeadlineException.class);
    }
  }

  @Test
  void aRunIsSavedAndLoadedAfterADeadline(@TempDir Path folder) throws IOException {
    Rng rng = Rng.seeded(1);
    Layer tied = Layers.linear(4, 4, rng);
    Layer model = Layers.sequential(tied, tied);
    Tensor weight = model.parameters().get(0);
    float[] saved = weight.toFloatArray();
    Optimizer adam = Optimizers.adam(tied.parameters(), 0.1);
    Batches batches = Batches.of(1, Tensors.ones(FLOAT32, 4, 4));
    Checkpoint run = Checkpoint.of(model).with(adam).with(rng).with(batches);
    Path file = folder.resolve("run.safetensors");
    try (model;
        adam;
        Scope scope = Scope.open(LATE)) {
      run.save(file);
      weight.addi(1);
      run.load(file);
      model.load(model.state());
      assertThatThrownBy(() -> run.load(folder.resolve("none"))).isInstanceOf(IOException.class);
      assertThatThrownBy(weight::neg).isInstanceOf(DeadlineException.class);
      assertThat(weight.toFloatArray()).isEqualTo(saved);
    }
  }

  @Test
  void aCompiledFunctionOfShortStepsEndsAndRunsAgain() {
    Tensor shift = Tensors.eye(FLOAT32, 256).roll(1, 0);
    try (Scope scope = Scope.open(ONE_THREAD);
        Compiled turns =
            Compiled.unary(
                x -> {
                  for (int i = 0; i < 512; i++) {
                    x = x.mmul(shift);
                  }
                  return x;
                })) {
      Tensor x = Rng.seeded(3).normal(FLOAT32, 256, 256);
      turns.apply(x);
      long before = bytes();
      assertThat(whileInterrupted(() -> turns.apply(x))).isInstanceOf(CancellationException.class);
      assertThat(bytes()).isEqualTo(before);
      assertThat(turns.apply(x).contentEquals(x)).isTrue();
    }
  }

  @Test
  void aManagersOwnOpsAreNoPartOfTheCancelledOne() {
    Device device = Device.virtual(0);
    Tensor tall = Tensors.ones(FLOAT32, 512).dup(device).broadcastTo(1L << 34, 512);
    Tensor host = Tensors.ones(FLOAT32, 64, 64);
    MemorySpace space = MemorySpace.device(device);
    Memory.setManager(
        space,
        new MemoryManager() {
          @Override
          public Block alloc(ManagerContext context, long bytes, boolean userLock) {
            host.mmul(host).close();
            return context.nativeAlloc(bytes);
          }
        });
    try {
      assertThat(whileInterrupted(() -> tall.transpose().mmul(tall)))
          .isInstanceOf(CancellationException.class);
    } finally {
      Memory.unsetManager(space);
    }
  }
}

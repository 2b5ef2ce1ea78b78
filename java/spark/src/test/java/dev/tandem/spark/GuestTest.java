package dev.tandem.spark;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT64;
import static dev.tandem.DType.INT8;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npy;
import dev.tandem.memory.Memory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.TaskContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tasks keep to what Spark gave them, and leave nothing behind. */
class GuestTest extends OnSpark {
  private static final Semaphore STARTED = new Semaphore(0);
  private static final Semaphore RESUME = new Semaphore(0);
  private static final AtomicInteger BLOCKS = new AtomicInteger();

  private static long used() {
    return TandemTask.current().budget().usedBytes();
  }

  @Test
  void aTaskHasOneThreadItsShareAndTheCpu() {
    Tensor seen =
        RowTensor.of(spark, Tensors.zeros(INT8, 1), 1)
            .reduce(
                block ->
                    Tensors.of(
                        new long[] {
                          Tandem.threads(),
                          TandemTask.current().budget().limit(),
                          block.device().id()
                        }),
                (a, b) -> a);
    assertThat(seen.toLongArray()).containsExactly(1, TASK_BUDGET, Device.cpu().id());
  }

  @Test
  void eachBlockAndEachStepIsFreedBeforeTheNext() {
    RowTensor rows = RowTensor.of(spark, Tensors.zeros(FLOAT32, 100, 1024), 1);
    for (int step = 0; step < 5; step++) {
      rows = rows.map(block -> block.add(1).mul(1));
    }
    long most = rows.reduce(block -> Tensors.scalar(used()), Tensor::maximum).getLong();
    assertThat(most).isBetween(16L << 10, 17L << 10);
  }

  @Test
  void blocksShrinkToFitTheBudget(@TempDir Path folder) throws IOException {
    spark.conf().set(BlockSize.SETTING, "1g");
    Path file = folder.resolve("x.npy");
    Npy.write(Tensors.zeros(FLOAT32, 5 << 10, 1024), file);
    Tensor most =
        RowTensor.readNpy(spark, file.toString(), 1)
            .reduce(block -> Tensors.scalar(4 * block.length()), Tensor::maximum);
    assertThat(most.getLong()).isEqualTo(TASK_BUDGET / 8);
  }

  @Test
  void soDoTheBlocksOfTheDriversTensor() {
    spark.conf().set(BlockSize.SETTING, "1g");
    Tensor x = Tensors.arange(FLOAT32, 5 << 20).reshape(-1, 1024);
    RowTensor rows = RowTensor.of(spark, x, 1);
    Tensor most = rows.reduce(block -> Tensors.scalar(4 * block.length()), Tensor::maximum);
    assertThat(most.getLong()).isEqualTo(TASK_BUDGET / 8);
    assertThat(rows.collect().contentEquals(x)).isTrue();
  }

  @Test
  void aMergeInPlaceLeavesACapturedTensorAlone() {
    spark.conf().set(BlockSize.SETTING, "4");
    Tensor one = Tensors.scalar(1L);
    RowTensor rows = RowTensor.of(spark, Tensors.zeros(FLOAT32, 10), 2);
    assertThat(rows.reduce(block -> one, Tensor::addi).getLong()).isEqualTo(10);
  }

  @Test
  void exhaustionNamesTheSettingOnce() {
    RowTensor greedy =
        RowTensor.of(spark, Tensors.zeros(INT8, 2), 2)
            .map(block -> TandemTask.current().inScope(() -> Tensors.ones(INT8, TASK_BUDGET + 1)));
    assertThatThrownBy(greedy::collect)
        .rootCause()
        .isInstanceOf(NativeMemoryException.class)
        .message()
        .containsOnlyOnce("each task 64 MiB of that: raise spark.executor.memoryOverhead");
  }

  @Test
  void whatATaskKeepsLivesUntilItEnds() {
    List<Long> held =
        context
            .parallelize(List.of(4096), 1)
            .map(
                bytes -> {
                  Tensor kept =
                      TandemTask.current().inScope(() -> Tensors.ones(INT8, bytes).keep());
                  return kept.isClosed() ? -1 : used();
                })
            .collect();
    assertThat(held).containsExactly(4096L);
    assertThat(Memory.stats().liveBuffers()).isZero();
  }

  @Test
  void whatGoesToSparkOutlivesTheTaskAndLeavesItsBudget() {
    needsCollector = true;
    List<Tensor> made =
        context
            .parallelize(List.of(5), 1)
            .flatMap(
                value -> {
                  TandemTask task = TandemTask.current();
                  Tensor returned = task.inScope(() -> Tensors.full(INT8, value, 4096));
                  List<Tensor> inside =
                      task.inScope(() -> List.of(Tensors.full(INT8, value, 4096).detach()));
                  return List.of(returned, inside.get(0), Tensors.scalar(used())).iterator();
                })
            .collect();
    assertThat(made).extracting(tensor -> tensor.max().getLong()).containsExactly(5L, 5L, 0L);
    made.forEach(Tensor::close);
  }

  @Test
  void aCapturedTensorIsCopiedAtOnceAndChargedToItsTask() {
    RowTensor rows = RowTensor.of(spark, Tensors.zeros(INT64, 4), 4);
    RowTensor charged;
    try (Scope scope = Scope.open()) {
      Tensor captured = Tensors.ones(INT8, 1 << 20);
      charged = rows.map(block -> block.add(captured.sum()).add(used() >> 20));
    }
    assertEqual(Tensors.full(INT64, (1 << 20) + 1, 4), charged.collect());
  }

  @Test
  void aBroadcastIsNativeOnceOnNoBudgetUntilItIsClosed() throws InterruptedException {
    // Larger than a task's whole budget.
    long bytes = TASK_BUDGET + (1 << 20);
    BroadcastTensor shared = BroadcastTensor.of(spark, Tensors.ones(INT8).broadcastTo(bytes));
    RowTensor seen =
        RowTensor.of(spark, Tensors.zeros(INT64, 8), 8)
            .map(block -> block.add(shared.value().getLong(-1)).add(used() >> 20));
    Memory.resetPeak();
    assertEqual(Tensors.ones(INT64, 8), seen.collect());
    assertThat(Memory.stats().liveBytes()).isGreaterThanOrEqualTo(bytes);
    assertThat(Memory.stats().peakBytes()).isLessThan(2 * bytes);
    try (Tensor view = shared.value()) {
      assertThat(view.isReadOnly()).isTrue();
    }
    shared.close();
    await("the copy is freed", () -> Memory.stats().liveBytes() < bytes);
  }

  @Test
  void aBroadcastLivesAsLongAsARowTensorThatUsesIt() {
    Tensor x = Tensors.ones(FLOAT32, 4, 2);
    RowTensor product = RowTensor.of(spark, x, 2).mmul(BroadcastTensor.of(spark, x.transpose()));
    Memory.gc();
    assertEqual(Tensors.full(FLOAT32, 2, 4, 4), product.collect());
    // Nobody closes it, so Spark has to find that it is unreachable.
    needsCollector = true;
  }

  @Test
  void aFailedTaskLeavesNothing() {
    Tensor captured = Tensors.ones(FLOAT32, 8);
    RowTensor rows = RowTensor.of(spark, Tensors.zeros(FLOAT32, 10_000, 8), 4);
    assertThatThrownBy(
            () ->
                rows.reduce(
                    block -> block.add(captured).keep(),
                    (a, b) -> {
                      Scope.open();
                      a.exp();
                      throw new IOException("on purpose");
                    }))
        .hasRootCauseMessage("on purpose");
  }

  /** This is also how Spark ends the loser of two speculative attempts. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aKilledTaskStopsAtItsNextBlockAndLeavesNothing(boolean interrupt) throws Exception {
    BLOCKS.set(0);
    Tensor captured = Tensors.ones(FLOAT32, 8);
    RowTensor rows = RowTensor.of(spark, Tensors.zeros(FLOAT32, 10_000, 8), 1);
    long before = Memory.stats().liveBuffers();
    CompletableFuture<?> job =
        CompletableFuture.runAsync(
            () -> {
              context.setJobGroup("doomed", "killed by the test", interrupt);
              rows.reduce(block -> waitForTheKill(block.add(captured).keep()), Tensor::add);
            },
            work -> new Thread(work).start());
    assertThat(STARTED.tryAcquire(5, TimeUnit.MINUTES)).isTrue();
    assertThat(Memory.stats().liveBuffers()).isGreaterThan(before);
    context.cancelJobGroup("doomed");
    assertThatThrownBy(job::join).hasMessageContaining("cancelled");
    await("the task has ended", () -> Memory.stats().liveBuffers() == before);
    assertThat(BLOCKS).hasValue(2);
  }

  private static Tensor waitForTheKill(Tensor block) throws InterruptedException {
    if (BLOCKS.incrementAndGet() == 2) {
      STARTED.release();
      await("a kill", () -> TaskContext.get().isInterrupted());
    }
    return block;
  }

  @Test
  void aTaskThatOutlivesABroadcastFreesItsLateCopy() throws InterruptedException {
    BroadcastTensor shared = BroadcastTensor.of(spark, Tensors.scalar(7L).broadcastTo(1 << 20));
    RowTensor rows = RowTensor.of(spark, Tensors.zeros(INT64, 1), 1);
    // Spark waits for the first task that reads a broadcast, and for no later one.
    rows.reduce(block -> shared.value().max(), Tensor::add);
    CompletableFuture<Long> job =
        CompletableFuture.supplyAsync(
            () -> {
              try (Tensor sum = rows.reduce(block -> readTwice(shared), Tensor::add)) {
                return sum.getLong();
              }
            });
    assertThat(STARTED.tryAcquire(5, TimeUnit.MINUTES)).isTrue();
    shared.close();
    try {
      await("the first copy is freed", () -> Memory.stats().liveBytes() < 1 << 20);
    } finally {
      RESUME.release();
    }
    assertThat(job.join()).isEqualTo(7);
  }

  private static Tensor readTwice(BroadcastTensor shared) throws InterruptedException {
    shared.value().close();
    STARTED.release();
    RESUME.acquire();
    return shared.value().max();
  }
}

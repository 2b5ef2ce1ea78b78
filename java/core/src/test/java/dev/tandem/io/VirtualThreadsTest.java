package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.LaunchContext;
import dev.tandem.io.RoundTripTest.Codec;
import dev.tandem.memory.Budget;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Run these with {@code -PtestJdk}. */
@EnabledForJreRange(min = JRE.JAVA_21)
class VirtualThreadsTest extends Fixtures {
  private static final int MORE_THAN_CARRIERS = Runtime.getRuntime().availableProcessors() + 1;

  private interface Work {
    void run() throws Exception;
  }

  private static void onVirtualThreads(int count, Work work) throws Exception {
    List<FutureTask<Boolean>> tasks = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      tasks.add(
          new FutureTask<>(
              () -> {
                try (Scope scope = Scope.open()) {
                  work.run();
                  return true;
                }
              }));
      Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, tasks.get(i));
    }
    for (FutureTask<Boolean> task : tasks) {
      task.get(2, TimeUnit.MINUTES);
    }
  }

  /**
   * Waits until every thread has got this far, which those that keep their carriers never allow.
   */
  private static void meet(CyclicBarrier barrier, Thread owner) throws IOException {
    assertThat(Thread.currentThread()).isSameAs(owner);
    try {
      barrier.await();
    } catch (InterruptedException | BrokenBarrierException e) {
      throw new IOException(e);
    }
  }

  private static InputStream slow(byte[] bytes, CyclicBarrier barrier) {
    Thread owner = Thread.currentThread();
    return new FilterInputStream(new ByteArrayInputStream(bytes)) {
      @Override
      public int read(byte[] into, int offset, int length) throws IOException {
        meet(barrier, owner);
        return in.read(into, offset, length);
      }
    };
  }

  private static OutputStream slow(OutputStream bytes, CyclicBarrier barrier) {
    Thread owner = Thread.currentThread();
    return new FilterOutputStream(bytes) {
      @Override
      public void write(byte[] from, int offset, int length) throws IOException {
        meet(barrier, owner);
        out.write(from, offset, length);
      }
    };
  }

  private static Tensor rows(int count) {
    return Tensors.arange(DType.INT64, 10L * count).reshape(count, 10);
  }

  @ParameterizedTest
  @EnumSource
  void aStreamThatBlocksKeepsNoCarrier(Codec codec) throws Exception {
    CyclicBarrier barrier = new CyclicBarrier(MORE_THAN_CARRIERS);
    for (int count : new int[] {2, 3_000, 15_000}) {
      Tensor tensor = rows(count);
      byte[] bytes = written(out -> codec.write(tensor, out));
      onVirtualThreads(
          MORE_THAN_CARRIERS,
          () -> {
            ByteArrayOutputStream sent = new ByteArrayOutputStream();
            codec.write(tensor, slow(sent, barrier));
            assertThat(sent.toByteArray()).isEqualTo(bytes);
            assertSame(codec.read(slow(bytes, barrier), DType.INT64), tensor);
          });
    }
  }

  @Test
  void nothingPastAnArrayIsRead() throws Exception {
    List<Tensor> arrays = List.of(rows(2), rows(15_000), rows(0), rows(3_000));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (Tensor array : arrays) {
      Npy.write(array, bytes);
    }
    Npy.write(Tensors.zeros(DType.INT8, 3), bytes);
    onVirtualThreads(
        1,
        () -> {
          InputStream in = slow(bytes.toByteArray(), new CyclicBarrier(1));
          for (Tensor array : arrays) {
            assertSame(Npy.read(in), array);
          }
          assertThat(Npy.header(in).shape()).containsExactly(3);
          assertThat(in.readAllBytes()).hasSize(3);
        });
  }

  @Test
  void failuresAndBudgetsAreTheCallers() throws Exception {
    byte[] bytes = written(out -> Npy.write(rows(15_000), out));
    byte[] npz = written(out -> Codec.NPZ.write(rows(15_000), out));
    onVirtualThreads(
        1,
        () -> {
          InputStream cut =
              new BufferedInputStream(new ByteArrayInputStream(bytes, 0, bytes.length - 1));
          assertThatThrownBy(() -> Npy.read(cut))
              .isInstanceOf(FormatException.class)
              .hasStackTraceContaining(getClass().getName());
          assertThat(LaunchContext.of(Device.cpu()).lastErrorMessage()).contains("truncated");

          Thread.currentThread().interrupt();
          assertThatThrownBy(
                  () ->
                      Npy.write(
                          rows(15_000),
                          slow(OutputStream.nullOutputStream(), new CyclicBarrier(1))))
              .hasCauseInstanceOf(InterruptedException.class);

          try (Scope tight =
              Scope.open(ScopeOptions.defaults().withBudget(Budget.of("tight", 1 << 20)))) {
            assertThatThrownBy(() -> Npz.open(slow(npz, new CyclicBarrier(1))))
                .isInstanceOf(NativeMemoryException.class);
          }
        });
  }

  @Test
  void appendsTakeTurns() throws Exception {
    Path path = folder.resolve("rows.npy");
    onVirtualThreads(40, () -> Npy.append(rows(1), path));
    assertSame(Npy.read(path), rows(1).tile(40, 1));
  }
}

package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.io.Npz;
import dev.tandem.linalg.Linalg;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryInfo;
import dev.tandem.memory.MemorySpace;
import dev.tandem.memory.MemoryStats;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LifetimeTest extends Counted {
  @Test
  void aClosedTensorThrowsAndTracingSaysWhereItWasClosed() {
    Tensor tensor = Tensors.zeros(DType.FLOAT32, 2);
    Memory.setTracing(true);
    try {
      tensor.close();
    } finally {
      Memory.setTracing(false);
    }
    tensor.close();
    List<ThrowingCallable> uses =
        List.of(
            () -> tensor.add(tensor),
            () -> tensor.getDouble(0),
            tensor::sum,
            tensor::dup,
            tensor::transpose,
            tensor::toFloatArray,
            tensor::lease,
            tensor::buffer,
            tensor::keep,
            tensor::detach,
            () -> tensor.tads(0));
    for (ThrowingCallable use : uses) {
      assertThatThrownBy(use)
          .isInstanceOf(ClosedException.class)
          .hasMessageContaining("LifetimeTest.aClosedTensorThrows");
    }
    assertThat(tensor.toString()).contains("closed");
  }

  @Test
  void tracingSaysWhereATensorsScopeWasClosed() {
    Scope scope = Scope.open();
    Tensor tensor = Tensors.zeros(DType.FLOAT32, 2);
    closeWithTracing(scope);
    assertThatThrownBy(tensor::sum)
        .isInstanceOf(ClosedException.class)
        .hasMessageContaining("LifetimeTest.closeWithTracing");
  }

  private static void closeWithTracing(Scope scope) {
    Memory.setTracing(true);
    try {
      scope.close();
    } finally {
      Memory.setTracing(false);
    }
  }

  @Test
  void aViewOutlivesItsParent() {
    Tensor parent = Tensors.of(new int[] {1, 2, 3});
    Tensor view = parent.get("1:");
    parent.close();
    assertThat(view.toIntArray()).containsExactly(2, 3);
    assertThat(bytes()).isEqualTo(12);
    view.close();
    assertThat(bytes()).isZero();
  }

  @Test
  void closingAResultNeverClosesAnOperand() {
    Tensor tensor = Tensors.of(new float[] {1});
    List.of(tensor.to(Device.cpu()), tensor.castTo(DType.FLOAT32), tensor.reshape(1))
        .forEach(Tensor::close);
    assertThat(tensor.getDouble()).isEqualTo(1);
  }

  @Test
  void anOpFinishesOrThrowsWhenAnotherThreadClosesItsOperand() throws Exception {
    int length = 50_000;
    AtomicReference<Tensor> shared = new AtomicReference<>(Tensors.ones(DType.FLOAT32, length));
    List<Integer> finished =
        onThreads(
            4,
            () -> {
              int done = 0;
              for (int i = 0; i < 500; i++) {
                try (Tensor sum = shared.get().sum()) {
                  assertThat(sum.getDouble()).isEqualTo(length);
                  done++;
                } catch (ClosedException expected) {
                  // The other allowed outcome.
                }
                shared.getAndSet(Tensors.ones(DType.FLOAT32, length)).close();
                Tensors.zeros(DType.FLOAT32, length).close();
              }
              return done;
            });
    shared.get().close();
    assertThat(finished).anyMatch(done -> done > 0);
  }

  @Test
  void resultsDoNotJoinTheirOperandsScope() {
    Tensor weights = Tensors.ones(DType.FLOAT32, 16);
    for (int i = 0; i < 1_000_000; i++) {
      try (Scope scope = Scope.open()) {
        weights.mul(weights);
      }
    }
    assertThat(buffers()).isOne();
  }

  @Test
  void aScopeForgetsClosedAndDetachedOwners() throws Exception {
    assertThat(ChildJvm.run(Stepping.class, "-Xmx16m")).isEqualTo("1000000.0 1");
  }

  /** A million owners would not fit its heap. */
  static final class Stepping {
    public static void main(String[] args) {
      try (Scope outer = Scope.open()) {
        Tensor state = Tensors.zeros(DType.FLOAT64, 4);
        for (int i = 0; i < 1_000_000; i++) {
          Tensor next = state.add(1.0).detach();
          state.close();
          state = next;
        }
        System.out.println(state.getDouble(0) + " " + Memory.stats().liveBuffers());
      }
    }
  }

  @Test
  void theCollectorFreesWhatWasAbandonedButNeverDuringItsLastOp() throws Exception {
    AtomicInteger roles = new AtomicInteger();
    AtomicBoolean done = new AtomicBoolean();
    onThreads(
        2,
        () -> {
          if (roles.getAndIncrement() == 0) {
            while (!done.get()) {
              Memory.gc();
              Thread.sleep(5);
            }
          } else {
            try {
              for (int i = 0; i < 2000; i++) {
                assertThat(Tensors.ones(DType.INT32, 20_000).get("::2").sum().getLong())
                    .isEqualTo(10_000);
              }
            } finally {
              done.set(true);
            }
          }
          return true;
        });
    collect();
    assertThat(buffers()).isZero();
  }

  @Test
  void aClosedParentKeepsNoAbandonedViewAlive() {
    Tensor parent = Tensors.zeros(DType.INT8, 100);
    parent.get("1:").detach();
    parent.close();
    collect();
    assertThat(bytes()).isZero();
    assertThat(parent.isClosed()).isTrue();
  }

  @Test
  void threadsThatEndStrandNothing() throws Exception {
    for (int i = 0; i < 10_000; i++) {
      boolean leavesScopeOpen = i % 100 == 0;
      Thread thread =
          new Thread(
              () -> {
                Scope scope = Scope.open();
                Tensors.zeros(DType.FLOAT32, 1000).exp();
                if (!leavesScopeOpen) {
                  scope.close();
                }
              });
      thread.start();
      thread.join();
    }
    collect();
    assertThat(buffers()).isZero();
    MemoryInfo info = Memory.info(MemorySpace.unpinnedHost());
    assertThat(info.allocatedBytes()).isEqualTo(info.lockedBytes());
  }

  @Test
  void anInterruptChangesNothing() {
    Tensor ones = Tensors.ones(DType.FLOAT32, 1 << 22);
    Thread.currentThread().interrupt();
    double sum = ones.sum().getDouble();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(sum).isEqualTo(1 << 22);
  }

  @ParameterizedTest
  @ValueSource(strings = {"-Xint", "-Xmixed"})
  void aStackOverflowInAnyCallLeavesEverythingWorkingAndLeaksNothing(String mode) throws Exception {
    assertThat(ChildJvm.run(Overflowing.class, "-Xss512k", mode))
        .isEqualTo("4096.0, and 0 buffers and 0 packs are left");
  }

  /** Tries ops of each family at every depth near the end of the stack. */
  @SuppressWarnings({"InfiniteRecursion", "ReturnValueIgnored"})
  static final class Overflowing {
    public static void main(String[] args) {
      double sum = overflow();
      // An owner that joined a scope which the overflow left open would never be collected.
      Tensors.ones(DType.INT8, 1);
      for (int round = 0; round < 3; round++) {
        Memory.gc();
      }
      MemoryStats left = Memory.stats();
      System.out.printf(
          "%s, and %d buffers and %d packs are left%n",
          sum, left.liveBuffers(), left.liveTadPacks());
    }

    private static double overflow() {
      Tensor square = Tensors.ones(DType.FLOAT32, 64, 64);
      Tensor onDevice = square.to(Device.virtual(0));
      List<Supplier<Tensor>> ops =
          List.of(
              () -> square.add(square),
              () -> onDevice.addi(0.0).add(square.transpose().castTo(DType.FLOAT16)),
              () -> square.transpose().variance(0),
              () -> square.mmul(square.transpose()),
              () -> square.sort(0).softmax(0),
              () -> Linalg.inv(Tensors.eye(DType.FLOAT64, 64)),
              () -> throughAnArchive(square),
              () -> Tensors.ones(DType.INT8, 20, 2).tads(1).get(0).detach(),
              () -> Tensors.wrap(square.max(0).lease().bytes(), DType.INT8),
              () -> Tensors.zeros(DType.INT8, 2 << 20));
      for (Supplier<Tensor> op : ops) {
        inScope(op);
        descend(() -> inScope(op));
        descend(() -> op.get().close());
      }
      return square.sum().getDouble();
    }

    private static void inScope(Supplier<Tensor> op) {
      try (Scope scope = Scope.open()) {
        op.get();
      }
    }

    private static Tensor throughAnArchive(Tensor tensor) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try {
        Npz.writeCompressed(Map.of("a", tensor), bytes);
        try (Npz archive = Npz.open(new ByteArrayInputStream(bytes.toByteArray()))) {
          return archive.get(0);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private static void descend(Runnable call) {
      try {
        descend(call);
      } catch (StackOverflowError e) {
        call.run();
      }
    }
  }
}

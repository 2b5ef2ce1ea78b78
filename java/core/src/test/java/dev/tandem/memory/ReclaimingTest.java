package dev.tandem.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.io.Npz;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.zip.Deflater;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When a refusal prompts a garbage collection, and when it does not. */
@SuppressWarnings("UnnecessaryAsync") // A holder can drop its object for certain.
class ReclaimingTest extends Counted {
  private static final int SIZE = 6 << 20;
  private static final int ROOM = 10 << 20;

  private static ScopeOptions under(Budget budget) {
    return ScopeOptions.defaults().withBudget(budget);
  }

  /** Something that only the garbage collector can end, and that holds {@link #SIZE} bytes. */
  private static Object holder(String kind, ScopeOptions options, byte[] npz) throws IOException {
    if (kind.equals("scope")) {
      Scope scope = Scope.create(options);
      try (Scope.Binding binding = scope.enter()) {
        Tensors.zeros(DType.INT8, SIZE);
      }
      return scope;
    }
    try (Scope scope = Scope.open(options)) {
      return switch (kind) {
        case "tensor" -> Tensors.zeros(DType.INT8, SIZE).detach();
        case "view" -> Tensors.zeros(DType.INT8, SIZE).get("1:").detach();
        case "lease" -> Tensors.zeros(DType.INT8, SIZE).lease().detach();
        case "bytes" -> Tensors.zeros(DType.INT8, SIZE).lease().bytes().slice().asIntBuffer();
        default -> Npz.open(new ByteArrayInputStream(npz));
      };
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tensor", "view", "lease", "bytes", "scope", "archive"})
  void whatIsDroppedAfterARefusalMakesRoom(String kind) throws IOException {
    ByteArrayOutputStream npz = new ByteArrayOutputStream();
    try (Tensor member = Tensors.zeros(DType.INT8, SIZE)) {
      Npz.write(Map.of("a", member), npz);
    }
    refuseDropAndAllow(kind, under(Budget.of("service", ROOM).child("a", ROOM)), npz);
    collect();
    long limit = Memory.limit();
    Memory.setLimit(NativeOps.memoryTaken() + ROOM);
    try {
      refuseDropAndAllow(kind, ScopeOptions.defaults(), npz);
    } finally {
      Memory.setLimit(limit);
    }
  }

  private static void refuseDropAndAllow(
      String kind, ScopeOptions options, ByteArrayOutputStream npz) throws IOException {
    AtomicReference<Object> held = new AtomicReference<>(holder(kind, options, npz.toByteArray()));
    try (Scope scope = Scope.open(options)) {
      for (int i = 0; i < 2; i++) {
        assertThatThrownBy(() -> Tensors.zeros(DType.INT8, SIZE))
            .isInstanceOf(NativeMemoryException.class);
      }
      held.set(null);
      assertThat(Tensors.zeros(DType.INT8, SIZE).length()).isEqualTo(SIZE);
    }
  }

  @Test
  void aThreadThatEndsInAnEnteredScopeMakesRoom() throws Exception {
    ScopeOptions options = under(Budget.of("tasks", ROOM));
    Thread thread =
        new Thread(
            () -> {
              Scope.create(options).enter();
              Tensors.zeros(DType.INT8, SIZE);
            });
    thread.start();
    thread.join();
    try (Scope scope = Scope.open(options)) {
      assertThat(Tensors.zeros(DType.INT8, SIZE).length()).isEqualTo(SIZE);
    }
  }

  @Test
  void aManagerGetsBackWhatIsDroppedAfterItsRefusal() {
    MemorySpace space = MemorySpace.device(Device.virtual(0));
    AtomicInteger free = new AtomicInteger();
    Memory.setManager(
        space,
        new MemoryManager() {
          @Override
          public Block alloc(ManagerContext context, long bytes, boolean userLock) {
            if (!free.compareAndSet(1, 0)) {
              throw new NativeMemoryException("the one block is taken");
            }
            return context.nativeAlloc(bytes);
          }

          @Override
          public void unlock(ManagerContext context, Block block, boolean userLock) {
            MemoryManager.super.unlock(context, block, userLock);
            free.set(1);
          }
        });
    try (Tensor elsewhere = Tensors.zeros(DType.INT8, 1).detach()) {
      long collections = Collector.collections();
      assertThatThrownBy(() -> Tensors.zeros(space, DType.INT8, 1)).hasMessageContaining("taken");
      assertThat(Collector.collections()).isEqualTo(collections);
      free.set(1);
      AtomicReference<Tensor> held =
          new AtomicReference<>(Tensors.zeros(space, DType.INT8, 1).detach());
      assertThatThrownBy(() -> Tensors.zeros(space, DType.INT8, 1)).hasMessageContaining("taken");
      held.set(null);
      assertThat(Tensors.zeros(space, DType.INT8, 1).length()).isOne();
    } finally {
      Memory.unsetManager(space);
    }
  }

  @Test
  void aBudgetsRefusalCostsNoCollectionForWhatLiesOutsideIt() {
    collect();
    Budget service = Budget.of("service", 10_000);
    try (Scope outer = Scope.open(under(service));
        Tensor weights = Tensors.zeros(DType.INT8, 1000).detach()) {
      long collections = Collector.collections();
      try (Scope request = Scope.open(under(service.child("request", 1500)))) {
        weights.dup().lease().bytes();
        assertThatThrownBy(weights::dup).hasMessageContaining("\"request\"");
      }
      assertThat(Collector.collections()).isEqualTo(collections);
    }
  }

  @Test
  void leasedBytesCountAgainstTheirBudgetUntilTheyAreCollected() {
    Budget budget = Budget.of("request", 2500);
    List<ByteBuffer> kept = new ArrayList<>();
    Runnable request =
        () -> {
          try (Scope scope = Scope.open(under(budget))) {
            kept.add(Tensors.ones(DType.INT8, 1000).lease().bytes());
          }
        };
    request.run();
    request.run();
    assertThat(budget.usedBytes()).isEqualTo(2000);
    assertThatThrownBy(request::run).isInstanceOf(NativeMemoryException.class);
    assertThat(kept.get(0).get(999)).isEqualTo((byte) 1);
    kept.clear();
    request.run();
    assertThat(List.of(budget.usedBytes(), budget.peakBytes())).containsExactly(1000L, 2000L);
  }

  @ParameterizedTest
  @CsvSource({"G1, 16m, 1000", "Serial, 1g, 16", "Parallel, 16m, 1000"})
  void aServiceThatLeasesServesEveryRequestWithoutExplicitGc(String gc, String limit, int budget)
      throws Exception {
    assertThat(
            ChildJvm.run(
                Leasing.class,
                "-XX:+DisableExplicitGC",
                "-XX:+Use" + gc + "GC",
                "-Dtandem.memory.limit=" + limit,
                "-Dbudget=" + budget))
        .isEqualTo("400 served");
  }

  static final class Leasing {
    public static void main(String[] args) throws InterruptedException {
      Budget service = Budget.of("service", Long.getLong("budget") << 20);
      AtomicInteger served = new AtomicInteger();
      Runnable worker =
          () -> {
            for (int i = 0; i < 100; i++) {
              try (Scope scope = Scope.open(under(service.child("request", 2 << 20)))) {
                served.addAndGet(Tensors.ones(DType.INT8, 1 << 20).lease().bytes().get(i));
              }
            }
          };
      List<Thread> threads = new ArrayList<>();
      for (int i = 0; i < 4; i++) {
        threads.add(new Thread(worker));
        threads.get(i).start();
      }
      // Deflating enters critical regions of JNI, in which a JVM may skip a collection.
      Deflater deflater = new Deflater();
      byte[] bytes = new byte[1 << 14];
      while (threads.stream().anyMatch(Thread::isAlive)) {
        deflater.setInput(bytes);
        deflater.deflate(bytes);
        Thread.sleep(1);
      }
      System.out.println(served + " served");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"empty", "tiny", "result", "pinned", "device", "wrapped"})
  void aTinyTensorCountsWithItsOverhead(String kind) throws Exception {
    Tensor one = Tensors.ones(DType.INT8, 1);
    Callable<Tensor> make =
        () ->
            switch (kind) {
              case "empty" -> Tensors.zeros(DType.INT8, 0);
              case "tiny" -> Tensors.zeros(DType.INT8, 1);
              case "wrapped" -> Tensors.wrap(ByteBuffer.allocateDirect(1), DType.INT8);
              case "result" -> one.add(one);
              case "pinned" -> Tensors.zeros(MemorySpace.pinnedHost(Device.cpu()), DType.INT8, 1);
              default -> Tensors.zeros(MemorySpace.device(Device.virtual(0)), DType.INT8, 1);
            };
    collect();
    long cost = 512L + Map.of("empty", 0, "wrapped", 0, "pinned", 4096).getOrDefault(kind, 64);
    long limit = Memory.limit();
    Memory.setLimit(NativeOps.memoryTaken() + 10 * cost);
    try {
      for (int i = 0; i < 10; i++) {
        make.call();
      }
      assertThatThrownBy(make::call).isInstanceOf(NativeMemoryException.class);
    } finally {
      Memory.setLimit(limit);
    }
  }
}

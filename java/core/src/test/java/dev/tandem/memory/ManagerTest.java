package dev.tandem.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Pressure;
import dev.tandem.testing.Counted;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ManagerTest extends Counted {
  private static final MemorySpace SPACE = MemorySpace.device(Device.virtual(6));

  private static Tensor tensor(long bytes) {
    return Tensors.zeros(SPACE, DType.INT8, bytes);
  }

  /** The default manager, with the name of each callback noted. */
  private static MemoryManager recording(List<String> calls) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (!method.isDefault()) {
            return "the recorder";
          }
          calls.add(method.getName());
          return InvocationHandler.invokeDefault(proxy, method, arguments);
        };
    return (MemoryManager)
        Proxy.newProxyInstance(
            ManagerTest.class.getClassLoader(), new Class<?>[] {MemoryManager.class}, handler);
  }

  private static MemoryManager allocating(BiFunction<ManagerContext, Long, Block> alloc) {
    return new MemoryManager() {
      @Override
      public Block alloc(ManagerContext context, long bytes, boolean userLock) {
        return alloc.apply(context, bytes);
      }

      @Override
      public void unlock(ManagerContext context, Block block, boolean userUnlock) {}
    };
  }

  @AfterEach
  void unset() {
    Memory.unsetManager(SPACE);
  }

  @Test
  void allFourteenCallbacksRun() {
    List<String> calls = new ArrayList<>();
    Memory.setManager(SPACE, recording(calls));
    Tensor tensor = tensor(100);
    assertThat(Memory.info(SPACE).lockedBytes()).isEqualTo(100);
    assertThat(Memory.isLocked(tensor)).isFalse();
    Memory.lock(tensor);
    Memory.unlock(tensor);
    assertThat(Pressure.jit(Device.virtual(6), Long.MAX_VALUE)).isTrue();
    assertThat(Memory.report()).contains("the recorder");
    Memory.gc();
    Memory.unsetManager(SPACE);
    tensor.close();
    assertThat(calls)
        .containsExactly(
            "initialize",
            "addMemoryManagement",
            "getMemoryPressure",
            "alloc",
            "allocated",
            "isUserLocked",
            "userLock",
            "userUnlock",
            "jitTreeExceedsMemoryPressure",
            "printInfo",
            "signalMemoryCleanup",
            "removeMemoryManagement",
            "unlock",
            "shutdown");
    assertThat(Memory.info(SPACE).allocatedBytes()).isZero();
  }

  @Test
  void aBlockGoesBackToItsMakerAfterASwap() {
    List<String> first = new ArrayList<>();
    List<String> second = new ArrayList<>();
    Tensor cached = tensor(8);
    Memory.setManager(SPACE, recording(first));
    Tensor managed = tensor(8).assign(3);
    Memory.setManager(SPACE, recording(second));
    assertThat(managed.getLong(7)).isEqualTo(3);
    managed.close();
    cached.close();
    assertThat(first).endsWith("unlock", "shutdown");
    assertThat(second).doesNotContain("unlock");
  }

  @Test
  void aManagerIsNotStartedWithoutASpace() {
    MemoryManager manager =
        new MemoryManager() {
          @Override
          public void initialize(ManagerContext context) {
            throw new AssertionError("it was started");
          }
        };
    assertThatThrownBy(() -> Memory.setManager(null, manager))
        .isInstanceOf(NullPointerException.class);
  }

  @Test
  void aWrongBlockIsAnException() {
    AtomicReference<Block> only = new AtomicReference<>();
    Memory.setManager(
        SPACE,
        allocating(
            (context, bytes) -> only.updateAndGet(b -> b == null ? context.nativeAlloc(128) : b)));
    assertThatThrownBy(() -> tensor(129))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("too small");
    tensor(64);
    assertThatThrownBy(() -> tensor(64)).hasMessageContaining("in use");
    Memory.setManager(SPACE, allocating((context, bytes) -> only.get().slice(64, 64)));
    assertThatThrownBy(() -> tensor(64)).hasMessageContaining("foreign");
    Memory.setManager(SPACE, allocating((context, bytes) -> null));
    assertThatThrownBy(() -> tensor(64)).hasMessageContaining("no block");
    assertThatThrownBy(() -> only.get().slice(8, 8)).isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void aNativeFreeThrowsWhileAPartIsInUse() {
    AtomicReference<Runnable> free = new AtomicReference<>();
    Memory.setManager(
        SPACE,
        allocating(
            (context, bytes) -> {
              Block whole = context.nativeAlloc(256);
              free.set(() -> context.nativeFree(whole));
              return whole.slice(128, bytes);
            }));
    Tensor tensor = tensor(10);
    assertThatThrownBy(free.get()::run).isInstanceOf(IllegalStateException.class);
    tensor.close();
    free.get().run();
    assertThatThrownBy(free.get()::run).hasMessageContaining("freed already");
  }

  @Test
  void aManagerThatThrowsOrReentersCausesAnException() {
    RuntimeException own = new UnsupportedOperationException("mine");
    Memory.setManager(
        SPACE,
        allocating(
            (context, bytes) -> {
              throw own;
            }));
    assertThatThrownBy(() -> tensor(1)).isSameAs(own);
    Memory.setManager(
        SPACE, allocating((context, bytes) -> context.nativeAlloc(tensor(1).length())));
    assertThatThrownBy(() -> tensor(1))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("re-entered");
    Memory.setManager(
        SPACE,
        new MemoryManager() {
          @Override
          public void unlock(ManagerContext context, Block block, boolean userUnlock) {
            throw own;
          }
        });
    assertThatThrownBy(tensor(1)::close).isSameAs(own);
    Scope scope = Scope.open();
    List<Tensor> both = List.of(tensor(1), tensor(1));
    assertThatThrownBy(scope::close).isSameAs(own);
    assertThat(both).allMatch(Tensor::isClosed);
  }

  @Test
  void theHostSpaceIsManagedOnJavaThreadsAlone() throws Exception {
    Set<String> threads = ConcurrentHashMap.newKeySet();
    MemoryManager manager =
        new MemoryManager() {
          @Override
          public Block alloc(ManagerContext context, long bytes, boolean userLock) {
            threads.add(Thread.currentThread().getName());
            return context.nativeAlloc(bytes);
          }
        };
    try {
      List<Double> sums =
          onThreads(
              3,
              () -> {
                double sum = 0;
                for (int i = 0; i < 20; i++) {
                  try (Scope scope = Scope.open()) {
                    Memory.setManager(MemorySpace.unpinnedHost(), manager);
                    Tensor ones = Tensors.ones(DType.FLOAT32, 256, 256);
                    sum += ones.mmul(ones).mean().getDouble();
                  }
                }
                return sum;
              });
      assertThat(sums).containsOnly(20 * 256.0);
    } finally {
      Memory.unsetManager(MemorySpace.unpinnedHost());
    }
    assertThat(threads).hasSize(3).allMatch(name -> name.startsWith("pool-"));
  }
}

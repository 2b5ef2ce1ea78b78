package dev.tandem.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.internal.NativeOps;
import dev.tandem.testing.ChildJvm;
import dev.tandem.testing.Counted;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AllocatorTest extends Counted {
  /** No other test uses it, so its figures start at zero. */
  private static final MemorySpace SPACE = MemorySpace.device(Device.virtual(5));

  private static List<Long> info() {
    MemoryInfo info = Memory.info(SPACE);
    return List.of(
        info.allocatedBytes(), info.allocatedBuffers(), info.lockedBytes(), info.lockedBuffers());
  }

  private static Tensor floats(long length) {
    return Tensors.zeros(SPACE, DType.FLOAT32, length);
  }

  @BeforeEach
  void startEmpty() {
    Memory.gc();
  }

  @ParameterizedTest
  @ValueSource(longs = {256, 1 << 22})
  void aBlockIsCachedAtCloseAndFreedAtGc(long size) {
    Tensor tensor = floats(size / 4);
    assertThat(info()).containsExactly(size, 1L, size, 1L);
    tensor.close();
    assertThat(info()).containsExactly(size, 1L, 0L, 0L);
    floats(size / 4).close();
    assertThat(info()).containsExactly(size, 1L, 0L, 0L);
    assertThat(Memory.report()).containsPattern("device\\(virtual:5\\) +" + size + " +0 +1");
    Memory.gc();
    assertThat(info()).containsOnly(0L);
  }

  @Test
  void aLockKeepsABlockThroughCloseAndGc() {
    Tensor tensor = floats(64);
    assertThat(Memory.isLocked(tensor)).isFalse();
    Memory.lock(tensor);
    Memory.lock(tensor);
    assertThatThrownBy(
            () -> {
              try (InteropDataBuffer buffer = tensor.buffer()) {
                buffer.expand(65);
              }
            })
        .hasMessageContaining("locked");
    tensor.close();
    Memory.gc();
    assertThat(info()).containsExactly(256L, 1L, 256L, 1L);
    assertThat(Memory.isLocked(tensor)).isTrue();
    Memory.unlock(tensor);
    Memory.gc();
    assertThat(info()).containsOnly(0L);
  }

  @ParameterizedTest
  @CsvSource({
    "1024, 25, 1024",
    "1024, 2048, 8192",
    "1024, 2293, 9216",
    "64, 17, 128",
    "100, 26, 200"
  })
  void requestsAreRoundedToTheStep(long step, long length, long size) {
    assertThat(Memory.stepSize()).isEqualTo(64);
    Memory.setStepSize(step);
    try {
      floats(length);
    } finally {
      Memory.setStepSize(64);
    }
    assertThat(info()).containsExactly(size, 1L, size, 1L);
    assertThat(bytes()).isEqualTo(4 * length);
  }

  @Test
  void aSmallResultThatIsReusedWholeCarriesNothingOver() {
    Tensor ones = Tensors.ones(DType.INT32, 16);
    MemoryInfo before = Memory.info(MemorySpace.unpinnedHost());
    ones.add(ones).close();
    assertThat(List.of(buffers(), bytes())).containsExactly(1L, 64L);
    assertThat(Memory.info(MemorySpace.unpinnedHost()).lockedBytes())
        .isEqualTo(before.lockedBytes());
    try (Scope scope = Scope.open()) {
      ones.add(ones).to(Device.virtual(3));
    }
    assertThat(ones.sub(ones).to(Device.virtual(4)).sum().getLong()).isZero();
    IntBuffer leased;
    try (Scope scope = Scope.open()) {
      leased = ones.add(ones).lease().bytes().asIntBuffer();
    }
    assertThat(ones.add(7).toIntArray()).containsOnly(8);
    assertThat(leased.get(0)).isEqualTo(2);
  }

  @Test
  void whatSitsIdleGoesBack() {
    floats(16).close();
    floats(1 << 20).close();
    NativeOps.housekeep();
    NativeOps.housekeep();
    assertThat(info()).containsOnly(0L);
  }

  @Test
  void pastTheThresholdCachesAreEmptiedBeforeMoreIsTaken() {
    floats(1 << 20).close();
    floats(1 << 19);
    assertThat(info().get(1)).isEqualTo(2);
    Memory.setPressureThreshold(0);
    try {
      floats(1 << 18);
    } finally {
      Memory.setPressureThreshold(0.75);
    }
    assertThat(info()).containsExactly(3L << 20, 2L, 3L << 20, 2L);
  }

  @Test
  void thePeakFollowsTheLargestTotal() {
    Memory.resetPeak();
    long base = Memory.stats().liveBytes();
    floats(10);
    floats(100).close();
    assertThat(Memory.stats().peakBytes() - base).isEqualTo(440);
  }

  @Test
  void spacesAreListedByDeviceAndHoldTensors() {
    Set<Integer> ids = new HashSet<>();
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      assertThat(device.memorySpaces())
          .extracting(MemorySpace::kind)
          .containsExactly("unpinned_host", "pinned_host", "device");
      for (MemorySpace space : device.memorySpaces()) {
        long before = Memory.info(space).lockedBytes();
        Tensor tensor = Tensors.zeros(space, DType.INT8, 64).assign(1);
        assertThat(Memory.info(space).lockedBytes() - before).isEqualTo(64);
        assertThat(tensor.device()).isSameAs(space.kindId() == 2 ? device : Device.cpu());
        assertThat(tensor.sum().getLong()).isEqualTo(64);
        assertThat(space.devices()).contains(device);
        assertThat(MemorySpace.byId(space.id())).isSameAs(space);
        ids.add(space.id());
      }
    }
    assertThat(ids).hasSize(5);
  }

  @Test
  void aRefusedPinNamesTheLimitToRaise() throws Exception {
    // Without the capability, the limit binds root too.
    String drop =
        "ulimit -l 64; [ $(id -u) = 0 ] && exec setpriv --bounding-set -ipc_lock \"$@\"; exec"
            + " \"$@\"";
    List<String> command = new ArrayList<>(List.of("sh", "-c", drop, "sh"));
    command.addAll(ChildJvm.command(Pinning.class));
    assertThat(ChildJvm.run(command)).contains("RLIMIT_MEMLOCK");
  }

  static final class Pinning {
    public static void main(String[] args) {
      try {
        Tensors.zeros(MemorySpace.pinnedHost(Device.cpu()), DType.INT8, 1 << 20);
      } catch (NativeMemoryException e) {
        System.out.println(e.getMessage());
      }
    }
  }

  @Test
  void badSettingsAreRefused() {
    List<ThrowingCallable> calls =
        List.of(
            () -> Memory.setStepSize(0),
            () -> Memory.setLimit(-1),
            () -> Memory.setPressureThreshold(Double.NaN),
            () -> Memory.allocate(SPACE, -1),
            () -> HostMemory.malloc(-1),
            () -> HostMemory.alignedMalloc(8, 24),
            () -> HostMemory.alignedMalloc(8, 0),
            () -> HostMemory.alignedMalloc(8, Long.MIN_VALUE),
            () -> Budget.of("b", -1));
    calls.forEach(call -> assertThatThrownBy(call).isInstanceOf(IllegalArgumentException.class));
  }
}

package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.NativeMemoryException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.memory.Block;
import dev.tandem.memory.CudaProvider;
import dev.tandem.memory.CudaProvider.MemoryType;
import dev.tandem.memory.ManagerContext;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryManager;
import dev.tandem.memory.MemorySpace;
import dev.tandem.memory.MemoryStats;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The cache, limits, managers and providers of a GPU's spaces. */
final class AllocatorTest extends OnMock {
  private static final MemorySpace SPACE = MemorySpace.device(GPU);
  private static final int MIB = 1 << 20;

  @AfterEach
  void restore() {
    Memory.unsetManager(SPACE);
    Memory.setProvider(SPACE, CudaProvider.of(GPU, MemoryType.DEVICE));
    Memory.setLimit(GPU, GPU.totalMemory());
    Driver.setFreeBytes(0, GPU.totalMemory());
  }

  private static Tensor bytes(long count) {
    return Tensors.zeros(SPACE, DType.INT8, count);
  }

  @Test
  void aClosedBlockIsReusedInStreamOrder() {
    Tensor first = count(MIB / 4).to(GPU).add(1);
    Tensor queued = first.mul(2);
    first.close();
    long allocations = Counter.ALLOCATIONS.get();
    Tensor zeros = Tensors.zeros(SPACE, DType.INT32, MIB / 4);
    assertThat(Counter.ALLOCATIONS.get()).isEqualTo(allocations);
    assertThat(Memory.info(SPACE).lockedBytes()).isGreaterThanOrEqualTo(3L * MIB);
    assertLine(queued, 2, 2);
    assertLine(zeros, 0, 0);
  }

  @Test
  void aBlockIsFreedOnlyAfterItsWork() {
    Tensor first = count(1000).to(GPU).add(1);
    Tensor queued = first.mul(2);
    first.close();
    Memory.gc();
    assertLine(queued, 2, 2);
  }

  @Test
  void exhaustionFreesTheCacheAndThenThrowsWithFigures() {
    Memory.gc();
    Driver.setFreeBytes(0, 10 * MIB);
    bytes(6 * MIB).close();
    Tensor held = bytes(8 * MIB);
    assertThatThrownBy(() -> bytes(3 * MIB))
        .isInstanceOf(NativeMemoryException.class)
        .hasMessageMatching(
            "cannot allocate 3145728 bytes in device\\(cuda:0\\) with 83\\d{5} in use, 0 cached and"
                + " 4294967296 allowed: .*CUDA_ERROR_OUT_OF_MEMORY.*");
    held.close();
    assertThat(bytes(3 * MIB).getLong(0)).isZero();
  }

  @Test
  void eachGpuHasALimitApartFromTheProcess() {
    long process = Memory.limit();
    Memory.setLimit(GPU, 2 * MIB);
    assertThatThrownBy(() -> bytes(3 * MIB))
        .isInstanceOf(NativeMemoryException.class)
        .hasMessageContaining("2097152 allowed");
    assertThat(Memory.limit()).isEqualTo(process);
    Memory.setLimit(MIB);
    try {
      assertThat(Tensors.zeros(MemorySpace.device(OTHER), DType.INT8, 3 * MIB).device())
          .isSameAs(OTHER);
    } finally {
      Memory.setLimit(process);
    }
  }

  @Test
  void aManagerServesTheDevice() {
    List<Long> requests = new ArrayList<>();
    Memory.setManager(
        SPACE,
        new MemoryManager() {
          @Override
          public Block alloc(ManagerContext context, long bytes, boolean userLock) {
            requests.add(bytes);
            return context.nativeAlloc(bytes);
          }
        });
    Tensor x = count(100).to(GPU);
    Tensor sum = x.add(x);
    assertLine(sum, 2, 0);
    assertThat(requests).containsExactly(400L, 400L);
  }

  @Test
  void adoptedMemoryIsGivenBackAfterItsWork() {
    long address = Memory.allocate(SPACE, 40);
    long[] waitsAtRelease = {0};
    Tensor adopted =
        Memory.adopt(
            SPACE, address, () -> waitsAtRelease[0] = Counter.WAITS.get(), DType.INT32, 10);
    Tensor sum = adopted.assign(4).add(1);
    long waits = Counter.WAITS.get();
    adopted.close();
    assertThat(waitsAtRelease[0]).isGreaterThan(waits);
    Memory.free(SPACE, address);
    assertLine(sum, 0, 5);
  }

  @Test
  void sharedMemorySyncsWithoutCopying() {
    Tensor older = Tensors.zeros(SPACE, DType.INT32, 100);
    Memory.setProvider(SPACE, CudaProvider.of(GPU, MemoryType.SHARED));
    older.close();
    MemoryStats before = Memory.stats();
    Tensor x = Tensors.zeros(SPACE, DType.INT32, 100).addi(3);
    assertLine(x, 0, 3);
    Tensor queued = x.add(1);
    x.copyFrom(count(100).toIntArray());
    assertLine(queued, 0, 4);
    assertLine(x.mul(2), 2, 0);
    assertThat(x.buffer().primaryAddress()).isEqualTo(x.buffer().specialAddress());
    MemoryStats after = Memory.stats();
    assertThat(after.hostToDeviceCopies()).isEqualTo(before.hostToDeviceCopies());
    assertThat(after.deviceToHostCopies()).isEqualTo(before.deviceToHostCopies());
    assertLine(x.dup(Device.cpu()), 1, 0);
  }

  @Test
  void aProviderIsValidated() {
    CudaProvider host = CudaProvider.of(GPU, MemoryType.HOST);
    assertThat(CudaProvider.of(GPU, MemoryType.SHARED).flags()).isEqualTo(1);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> host.withFlags(8))
        .withMessageContaining("0x8");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CudaProvider.of(GPU, MemoryType.DEVICE).withFlags(1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CudaProvider.of(GPU, MemoryType.SHARED).withFlags(3));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CudaProvider.of(Device.cpu(), MemoryType.HOST));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Memory.setProvider(SPACE, host))
        .withMessage("the provider serves pinned_host(cuda:0), not device(cuda:0)");
    assertThatThrownBy(
            () ->
                Memory.setProvider(
                    MemorySpace.device(OTHER), CudaProvider.of(OTHER, MemoryType.SHARED)))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("cannot share memory");
    GPU.synchronize();
    assertThatIllegalStateException()
        .isThrownBy(
            () ->
                Memory.setProvider(
                    MemorySpace.pinnedHost(GPU), host.withContext(Driver.createContext(0))));
  }
}

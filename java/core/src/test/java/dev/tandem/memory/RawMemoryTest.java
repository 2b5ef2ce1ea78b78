package dev.tandem.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.Locality;
import dev.tandem.internal.NativeOps;
import dev.tandem.testing.Counted;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class RawMemoryTest extends Counted {
  private static final MemorySpace HOST = MemorySpace.unpinnedHost();

  private static Tensor at(MemorySpace space, long address, long ints) {
    return Memory.adopt(space, address, () -> {}, DType.INT32, ints);
  }

  private static long residentBytes() throws IOException {
    return 4096 * Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", -1)[1]);
  }

  @Test
  void hostMemoryAlignsReallocatesAndKnowsItsAddresses() {
    long address = HostMemory.alignedMalloc(8, 1 << 16);
    assertThat(address % (1 << 16)).isZero();
    at(HOST, address, 2).assign(5).close();
    assertThatThrownBy(() -> HostMemory.realloc(address, 1L << 55))
        .isInstanceOf(NativeMemoryException.class);
    long grown = HostMemory.realloc(address, 1 << 20);
    assertThat(at(HOST, grown, 2).toIntArray()).containsExactly(5, 5);
    assertThat(List.of(HostMemory.allocatedSize(grown), bytes())).containsOnly(1L << 20);
    assertThatThrownBy(() -> HostMemory.free(grown + 8))
        .isInstanceOf(IllegalArgumentException.class);
    HostMemory.free(grown);
    assertThatThrownBy(() -> HostMemory.free(grown)).hasMessageContaining("freed already");
    assertThat(HostMemory.availableRam()).isBetween(1L, NativeOps.totalRam());
  }

  @Test
  void releasingLowersResidentMemory() throws IOException {
    Tensors.zeros(DType.INT8, 256 << 20).assign(1).close();
    long cached = residentBytes();
    HostMemory.releaseToSystem();
    assertThat(cached - residentBytes()).isGreaterThan(200L << 20);
  }

  @Test
  void aBlockIsFreedInItsOwnSpaceOnly() {
    MemorySpace space = MemorySpace.device(Device.virtual(0));
    long address = Memory.allocate(space, 100);
    assertThat(bytes()).isEqualTo(100);
    assertThatThrownBy(() -> Memory.free(HOST, address))
        .isInstanceOf(IllegalArgumentException.class);
    Memory.free(space, address);
  }

  @Test
  void aDevicePointerSyncsAndCountsAsWrittenAtUnlock() {
    Tensor tensor = Tensors.of(new int[] {1, 2, 3}).to(Device.virtual(0));
    long address = Memory.devicePointer(tensor.get("1:"));
    assertThat(Memory.isLocked(tensor)).isTrue();
    at(MemorySpace.device(Device.virtual(0)), address, 2).muli(10);
    Memory.unlock(tensor);
    assertThat(tensor.locality()).isEqualTo(Locality.DEVICE);
    assertThat(tensor.toIntArray()).containsExactly(1, 20, 30);
  }

  @Test
  void aScopeClosesWholeThoughAReleaseFails() {
    long address = HostMemory.malloc(4);
    Scope scope = Scope.open();
    Tensor other = Tensors.zeros(DType.INT8, 1);
    Memory.adopt(HOST, address, () -> fail("mine"), DType.INT32);
    assertThatThrownBy(scope::close).hasMessage("mine");
    assertThat(scope.isClosed() && other.isClosed()).isTrue();
    HostMemory.free(address);
  }

  @Test
  void anAdoptedPointerIsReleasedExactlyOnce() {
    long address = HostMemory.malloc(16);
    AtomicInteger released = new AtomicInteger();
    assertThatThrownBy(
            () -> Memory.adopt(HOST, address + 1, released::incrementAndGet, DType.INT32, 1))
        .hasMessageContaining("alignment");
    Tensor tensor = Memory.adopt(HOST, address, released::incrementAndGet, DType.INT32, 4);
    Tensor view = tensor.get("1:");
    tensor.close();
    assertThat(released).hasValue(0);
    view.close();
    assertThat(released).hasValue(1);
    Memory.adopt(HOST, address, released::incrementAndGet, DType.INT32, 4).detach();
    collect();
    assertThat(released).hasValue(2);
    HostMemory.free(address);
  }
}

package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.Lease;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.backend.LaunchContext;
import dev.tandem.backend.Locality;
import dev.tandem.backend.ShapeInfo;
import dev.tandem.backend.TadPack;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.memory.MemoryStats;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Devices, buffers and ticks. */
final class TransferTest extends OnMock {
  @Test
  void devicesAreListedWithTheirFacts() {
    assertThat(Device.all()).containsExactly(Device.cpu(), Device.virtual(0), GPU, OTHER);
    assertThat(Device.best()).isSameAs(GPU);
    assertThat(OTHER.name()).isEqualTo("Mock 1");
    assertThat(OTHER.computeCapability()).isEqualTo(75);
    assertThat(OTHER.totalMemory()).isEqualTo(4L << 30);
    assertThatThrownBy(() -> Device.cuda(2))
        .isInstanceOf(DeviceException.class)
        .hasMessage("cuda:2 is unavailable: the last GPU is cuda:1");
  }

  @Test
  void eachGpuHasItsOwnHandles() {
    LaunchContext first = LaunchContext.defaultContext();
    LaunchContext second = LaunchContext.of(OTHER);
    assertThat(
            new long[] {
              0,
              first.stream(),
              second.stream(),
              first.blasHandle(),
              second.blasHandle(),
              first.cudaContext()
            })
        .doesNotHaveDuplicates();
    assertThat(LaunchContext.of(Device.cpu()).stream()).isZero();
  }

  /** The larger lengths fill a slot of the staging ring exactly, and go round the ring. */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 1 << 19, 3_000_001})
  void dataGoesThereAndBack(int length) {
    Tensor pinned = Tensors.zeros(MemorySpace.pinnedHost(GPU), DType.INT32, length);
    for (Tensor host : new Tensor[] {count(length), pinned.assign(count(length))}) {
      InteropDataBuffer buffer = host.to(GPU).buffer();
      buffer.syncToSpecial();
      // The upload may still be queued, and must not see this.
      host.assign(-1);
      buffer.tickDeviceWrite();
      assertLine(host, 1, 0);
    }
  }

  @Test
  void aChainOfOpsNeitherCopiesNorWaits() {
    Tensor x = count(1000).to(GPU);
    assertLine(x.add(1), 1, 1);
    MemoryStats before = Memory.stats();
    long waits = Counter.WAITS.get();
    for (int i = 0; i < 50; i++) {
      Tensor next = x.add(2);
      x.close();
      x = next;
    }
    assertThat(x.locality()).isEqualTo(Locality.DEVICE);
    assertThat(Counter.WAITS.get()).isEqualTo(waits);
    assertLine(x, 1, 100);
    assertLine(x, 1, 100);
    MemoryStats after = Memory.stats();
    assertThat(after.hostToDeviceCopies()).isEqualTo(before.hostToDeviceCopies());
    assertThat(after.deviceToHostCopies()).isEqualTo(before.deviceToHostCopies() + 1);
    assertThat(after.hostFallbacks()).isEqualTo(before.hostFallbacks());
  }

  @Test
  void aPartialWriteOnEitherSideKeepsTheRest() {
    Tensor x = count(4).to(GPU);
    x.get("1:3").addi(10);
    x.setLong(0, 7);
    assertThat(x.add(1).toIntArray()).containsExactly(8, 12, 13, 4);
  }

  @Test
  void aBufferMovesBetweenDevices() {
    InteropDataBuffer buffer = count(1000).to(GPU).add(5).buffer();
    buffer.setDeviceId(OTHER.id());
    // This takes the block that the buffer left, and overwrites it.
    assertLine(count(1000).to(GPU).mul(3), 3, 0);
    assertThat(buffer.locality()).isEqualTo(Locality.DEVICE);
    assertLine(buffer.asTensor(1000).dup(Device.cpu()), 1, 5);
    buffer.setDeviceId(Device.virtual(0).id());
    buffer.setDeviceId(GPU.id());
    buffer.tickDeviceWrite();
    assertLine(buffer.asTensor(1000), 1, 5);
  }

  @Test
  void aCopyToAnotherGpuWaitsForItsSource() {
    assertLine(count(1000).to(GPU).add(5).dup(OTHER), 1, 5);
  }

  @Test
  void operandsOnTwoGpusAreRefused() {
    assertThatThrownBy(() -> count(3).to(GPU).add(count(3).to(OTHER)))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("operands are on cuda:0 and cuda:1");
  }

  @Test
  void aBufferGrowsOnTheDevice() {
    InteropDataBuffer buffer = count(3).to(GPU).add(1).buffer();
    buffer.expand(5);
    assertThat(buffer.asTensor(5).toIntArray()).containsExactly(1, 2, 3, 0, 0);
  }

  @Test
  void aLeaseSeesTheDevicesWritesAndHoldsItsOpsOff() {
    Tensor x = count(3).to(GPU).add(1);
    try (Lease lease = x.leaseWritable()) {
      assertThat(lease.bytes().getInt(8)).isEqualTo(3);
      lease.bytes().putInt(0, 9);
      assertThatThrownBy(() -> x.add(1)).isInstanceOf(IllegalStateException.class);
    }
    assertThat(x.add(1).toIntArray()).containsExactly(10, 3, 4);
  }

  @Test
  void tadOffsetsReachTheDevice() {
    try (TadPack pack = TadPack.of(ShapeInfo.of(count(6).reshape(2, 3)), 1)) {
      assertThat(pack.specialOffsets(GPU).asTensor(2).to(GPU).add(1).toLongArray())
          .containsExactly(1, 4);
    }
  }

  @Test
  void threadsShareBothDevices() throws Exception {
    Tensor shared = count(500).to(GPU).add(1);
    ExecutorService threads = Executors.newFixedThreadPool(6);
    try {
      for (Future<Long> depth :
          threads.invokeAll(IntStream.range(0, 6).mapToObj(n -> worker(shared, n)).toList())) {
        assertThat(depth.get()).isZero();
      }
    } finally {
      threads.shutdown();
    }
  }

  private static Callable<Long> worker(Tensor shared, int number) {
    return () -> {
      for (int round = 0; round < 50; round++) {
        try (Scope scope = Scope.open()) {
          Tensor own = shared.add(count(500).mul(number)).dup(Device.cuda(round % 2));
          assertLine(own.addi(round), number + 1, round + 1);
        }
      }
      return Counter.CONTEXT_DEPTH.get();
    };
  }
}

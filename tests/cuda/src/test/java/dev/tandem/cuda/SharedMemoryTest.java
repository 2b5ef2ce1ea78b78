package dev.tandem.cuda;

import static dev.tandem.DType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.Lease;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.io.Npy;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Memory that another owner reads and writes, on either side of the bus. */
final class SharedMemoryTest extends OnMock {
  private static void assertShared(Tensor x, ByteBuffer bytes) {
    long launches = Counter.LAUNCHES.get();
    for (int request = 1; request <= 3; request++) {
      bytes.putInt(4, request).putInt(8, 5);
      assertThat(x.mul(10).toIntArray()).containsExactly(0, 10 * request, 50, 0);
      x.get("1::2").muli(7);
      assertThat(new int[] {bytes.getInt(4), bytes.getInt(8)}).containsExactly(7 * request, 5);
    }
    assertThat(Counter.LAUNCHES.get() - launches).as("ops that ran on the GPU").isEqualTo(6);
  }

  @Test
  void aWrappedBufferIsReadAndWrittenByEachOp() {
    ByteBuffer bytes = ByteBuffer.allocateDirect(16).order(ByteOrder.nativeOrder());
    assertShared(Tensors.wrap(bytes, INT32).to(GPU), bytes);
  }

  @Test
  void soAreTheBytesOfAClosedLease() {
    Tensor x = Tensors.zeros(MemorySpace.device(GPU), INT32, 4);
    ByteBuffer bytes;
    try (Lease lease = x.leaseWritable()) {
      bytes = lease.bytes();
    }
    assertShared(x, bytes);
  }

  @Test
  void aResultThatCannotComeBackThrowsAndChangesNothing() {
    ByteBuffer bytes = ByteBuffer.allocateDirect(16).order(ByteOrder.nativeOrder()).putInt(0, 3);
    Tensor x = Tensors.wrap(bytes, INT32).to(GPU);
    Driver.refuseCopyAfter(0);
    assertThatThrownBy(() -> x.assign(9)).isInstanceOf(DeviceException.class);
    assertThat(x.toIntArray()).containsExactly(3, 0, 0, 0);
  }

  @Test
  void adoptedDeviceMemoryIsReadAndWrittenByEachOpOnTheHost() {
    Tensor owner = Tensors.zeros(MemorySpace.device(GPU), INT32, 6);
    long address = owner.buffer().specialAddress();
    Tensor host =
        Memory.adopt(MemorySpace.device(GPU), address, () -> {}, INT32, 6).to(Device.cpu());
    for (int request = 1; request <= 3; request++) {
      owner.assign(request);
      assertThat(host.getLong(5)).isEqualTo(request);
      assertThat(host.get("::2").sum().getLong()).isEqualTo(3L * request);
    }
    host.setLong(0, 9);
    host.reshape(2, 3).get("::-1, 1:").muli(Tensors.of(new int[] {10, 20, 30, 40}, 2, 2));
    assertThat(owner.dup().toIntArray()).containsExactly(9, 90, 120, 3, 30, 60);
  }

  @Test
  void aTruncatedFileIsNotUploaded(@TempDir Path folder) throws IOException {
    Path path = folder.resolve("count.npy");
    Npy.write(count(5000), path);
    Tensor mapped = Npy.map(path).to(GPU);
    assertLine(mapped.mul(2), 2, 0);
    Files.write(path, new byte[0]);
    assertThatThrownBy(() -> mapped.mul(2)).hasMessageContaining("truncated");
  }
}

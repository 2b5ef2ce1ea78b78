package dev.tandem;

import static dev.tandem.DType.INT32;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.io.Npy;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.testing.Counted;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Memory that another owner reads and writes, which no tick tells of. */
class SharedMemoryTest extends Counted {
  private static final Device DEVICE = Device.virtual(0);
  private static final int LENGTH = 6;

  @TempDir Path folder;

  enum Kind {
    WRAPPED,
    ADOPTED,
    EXTERNAL,
    SET_PRIMARY,
    MAPPED,
    LEASED
  }

  /** Six zeros, as a tensor on the device and as the other owner sees them. */
  private record Shared(Tensor tensor, IntBuffer other) {
    Shared(Tensor tensor, ByteBuffer other) {
      this(tensor.to(DEVICE), other.order(ByteOrder.nativeOrder()).asIntBuffer());
    }

    int[] seen() {
      int[] values = new int[LENGTH];
      other.get(0, values);
      return values;
    }
  }

  private Shared share(Kind kind) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocateDirect(4 * LENGTH).order(ByteOrder.nativeOrder());
    long address = Tensors.wrap(bytes, INT32).lease().address();
    return switch (kind) {
      case WRAPPED -> new Shared(Tensors.wrap(bytes, INT32), bytes);
      case ADOPTED ->
          new Shared(
              Memory.adopt(MemorySpace.unpinnedHost(), address, () -> {}, INT32, LENGTH), bytes);
      case EXTERNAL -> {
        InteropDataBuffer buffer = InteropDataBuffer.external(LENGTH, INT32, address, 0);
        buffer.setDeviceId(DEVICE.id());
        yield new Shared(buffer.asTensor(), bytes);
      }
      case SET_PRIMARY -> {
        InteropDataBuffer buffer = InteropDataBuffer.allocate(LENGTH, INT32, DEVICE, true);
        buffer.setPrimary(address, LENGTH);
        yield new Shared(buffer.asTensor(), bytes);
      }
      case MAPPED -> {
        Path path = saved(Tensors.zeros(INT32, LENGTH));
        try (FileChannel file = FileChannel.open(path, READ, WRITE)) {
          ByteBuffer pages = file.map(MapMode.READ_WRITE, file.size() - 4 * LENGTH, 4 * LENGTH);
          yield new Shared(Npy.map(path, MapMode.READ_WRITE), pages);
        }
      }
      case LEASED -> {
        Tensor tensor = Tensors.ones(INT32, LENGTH).to(DEVICE).subi(1);
        try (Lease lease = tensor.leaseWritable()) {
          yield new Shared(tensor, lease.bytes());
        }
      }
    };
  }

  private Path saved(Tensor tensor) throws IOException {
    Path path = folder.resolve("shared.npy");
    Npy.write(tensor, path);
    return path;
  }

  @ParameterizedTest
  @EnumSource
  void aDeviceReadsWhatTheOtherOwnerWrote(Kind kind) throws IOException {
    Shared shared = share(kind);
    for (int request = 1; request <= 3; request++) {
      shared.other().put(1, request);
      Tensor x = shared.tensor();
      assertThat(x.mul(10).toIntArray()).containsExactly(0, 10 * request, 0, 0, 0, 0);
      assertThat(x.get("5::-2").cumsum(0).toIntArray()).containsExactly(0, 0, request);
      assertThat(x.lazy().mul(x.lazy()).eval().sum().getLong()).isEqualTo((long) request * request);
      assertThat(x.dup(DEVICE).getLong(1)).isEqualTo(request);
      // The copy that this makes must not serve the next request.
      x.buffer().syncToSpecial();
    }
  }

  @ParameterizedTest
  @EnumSource
  void theOtherOwnerSeesEachWriteOfADeviceAtOnce(Kind kind) throws IOException {
    Shared shared = share(kind);
    Tensor x = shared.tensor();
    x.assign(Tensors.arange(INT32, LENGTH));
    assertThat(shared.seen()).containsExactly(0, 1, 2, 3, 4, 5);
    shared.other().put(0, 7);
    x.get("1::2").muli(10);
    assertThat(shared.seen()).containsExactly(7, 10, 2, 30, 4, 50);
    x.addi(x.get("::-1"));
    assertThat(shared.seen()).containsExactly(57, 14, 32, 32, 14, 57);
    Tensor square = Tensors.of(new int[] {1, 2, 3, 4}, 2, 2).to(DEVICE);
    square.mmul(square, x.get("1:5").reshape(2, 2).transpose());
    assertThat(shared.seen()).containsExactly(57, 7, 15, 10, 22, 57);
    Tensor rows = Tensors.of(new long[] {2, 0});
    x.get("::2").scatterAddi(rows, Tensors.of(new int[] {100, 200}), 0);
    assertThat(shared.seen()).containsExactly(257, 7, 15, 10, 122, 57);
    assertThatThrownBy(() -> x.scatterAddi(rows.mul(9), Tensors.of(new int[] {1, 1}), 0))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThat(shared.seen()).containsExactly(257, 7, 15, 10, 122, 57);
  }

  @ParameterizedTest
  @EnumSource
  void aDevicePointersWritesArriveAtUnlock(Kind kind) throws IOException {
    Shared shared = share(kind);
    shared.tensor().buffer().syncToSpecial();
    shared.other().put(2, 5);
    long address = Memory.devicePointer(shared.tensor());
    Memory.adopt(MemorySpace.device(DEVICE), address, () -> {}, INT32, LENGTH).addi(1);
    Memory.unlock(shared.tensor());
    assertThat(shared.seen()).containsExactly(1, 1, 6, 1, 1, 1);
  }

  @Test
  void threadsThatWriteInterleavedColumnsLoseNothing() throws Exception {
    ByteBuffer bytes = ByteBuffer.allocateDirect(4 * 3 * 500).order(ByteOrder.nativeOrder());
    Tensor matrix = Tensors.wrap(bytes, INT32, 500, 3).to(DEVICE);
    AtomicInteger columns = new AtomicInteger();
    onThreads(
        3,
        () -> {
          try (Tensor column = matrix.get(":, " + columns.getAndIncrement())) {
            for (int round = 0; round < 300; round++) {
              column.addi(1);
            }
          }
          return true;
        });
    assertThat(matrix.toIntArray()).containsOnly(300);
  }

  @Test
  void aReadOnlyMappingShowsADeviceAnothersWrites() throws IOException {
    Path path = saved(Tensors.zeros(INT32, 2));
    Tensor reader = Npy.map(path).to(DEVICE);
    assertThat(reader.add(1).toIntArray()).containsExactly(1, 1);
    Npy.map(path, MapMode.READ_WRITE).assign(4);
    assertThat(reader.add(1).toIntArray()).containsExactly(5, 5);
  }

  @Test
  void twoMappingsOfOneFileOverlapSafely() throws IOException {
    Path path = saved(Tensors.arange(INT32, 10_000));
    Tensor sums = Npy.map(path, MapMode.READ_WRITE).addi(Npy.map(path).get("::-1"));
    assertThat(sums.toIntArray()).containsOnly(9999);
    sums.assign(Tensors.arange(INT32, 10_000));
    sums.get("1:101").addi(Npy.map(path).get(":100"));
    assertThat(sums.get(":101").toIntArray())
        .isEqualTo(IntStream.range(0, 101).map(i -> Math.max(0, 2 * i - 1)).toArray());
  }

  @Test
  void aReadOnlyByteBufferSeesWritesAndLeavesReadsToTheTicks() {
    Tensor x = Tensors.of(new int[] {1, 2}).to(DEVICE);
    ByteBuffer bytes;
    try (Lease lease = x.lease()) {
      bytes = lease.bytes();
    }
    x.add(x).add(x);
    assertThat(copies()).containsExactly(1L, 0L);
    x.muli(10);
    assertThat(bytes.getInt(4)).isEqualTo(20);
  }

  @Test
  void theTicksTakeOverOnceTheByteBufferIsCollected() {
    Tensor x = Tensors.zeros(INT32, 2).to(DEVICE);
    writeAfterTheLease(x);
    collect();
    long uploads = copies().get(0);
    assertThat(x.add(x).add(x).toIntArray()).containsExactly(9, 0);
    assertThat(copies().get(0) - uploads).isOne();
  }

  private static void writeAfterTheLease(Tensor x) {
    ByteBuffer bytes;
    try (Lease lease = x.leaseWritable()) {
      bytes = lease.bytes();
    }
    x.buffer().syncToSpecial();
    bytes.putInt(0, 3);
    Reference.reachabilityFence(bytes);
  }

  @Test
  void adoptedMemoryOfADeviceIsSharedWithTheHost() throws IOException {
    Tensor owner = Tensors.zeros(MemorySpace.device(DEVICE), INT32, LENGTH);
    long address = owner.buffer().specialAddress();
    Tensor host =
        Memory.adopt(MemorySpace.device(DEVICE), address, () -> {}, INT32, LENGTH).to(Device.cpu());
    for (int request = 1; request <= 3; request++) {
      owner.assign(request);
      assertThat(host.getLong(4)).isEqualTo(request);
      assertThat(host.toIntArray()).containsOnly(request);
      assertThat(host.add(host).toIntArray()).containsOnly(2 * request);
      ByteArrayOutputStream file = new ByteArrayOutputStream();
      Npy.write(host, file);
      assertThat(Npy.read(new ByteArrayInputStream(file.toByteArray())).toIntArray())
          .containsOnly(request);
    }
    host.setLong(0, 9);
    host.get("1::2").muli(10);
    host.get("2:3").copyFrom(new int[] {8});
    assertThat(owner.dup().toIntArray()).containsExactly(9, 30, 8, 30, 3, 30);
    try (Lease lease = host.leaseWritable()) {
      lease.bytes().putInt(16, 4);
      assertThat(host.getLong(4)).isEqualTo(4);
    }
    assertThat(owner.dup().toIntArray()).containsExactly(9, 30, 8, 30, 4, 30);
  }
}

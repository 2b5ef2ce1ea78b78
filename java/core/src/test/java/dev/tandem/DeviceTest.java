package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.backend.Locality;
import dev.tandem.backend.OpContext;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import dev.tandem.testing.Counted;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class DeviceTest extends Counted {
  private static final Device VIRTUAL = Device.virtual(0);

  @Test
  void aChainOfOpsCopiesOnceEachWay() {
    Tensor x = Tensors.of(new float[] {1, 2, 3}).to(VIRTUAL);
    assertThat(copies()).containsExactly(0L, 0L);
    Tensor y = x.mul(x).add(x).sub(1.0);
    assertThat(y.device()).isSameAs(VIRTUAL);
    assertThat(List.of(x.locality(), y.locality())).containsExactly(Locality.BOTH, Locality.DEVICE);
    assertThat(y.toFloatArray()).containsExactly(1, 5, 11);
    assertThat(y.getDouble(2)).isEqualTo(11);
    assertThat(copies()).containsExactly(1L, 1L);
  }

  @Test
  void aCpuOperandIsStagedAndGainsNoSpecialSide() {
    Tensor wide = Tensors.arange(DType.INT32, 1000);
    Tensor zeros = Tensors.zeros(MemorySpace.device(VIRTUAL), DType.INT32, 2);
    long before = Memory.stats().hostToDeviceBytes();
    assertThat(zeros.add(wide.get("::-999")).add(wide.get("2:0:-1")).toIntArray())
        .containsExactly(1001, 1);
    assertThat(Memory.stats().hostToDeviceBytes() - before).isEqualTo(16);
    assertThat(wide.buffer().specialAddress()).isZero();
  }

  @Test
  void anOutFormRunsOnItsDestinationsDevice() {
    Tensor onDevice = Tensors.ones(DType.INT32, 2).to(VIRTUAL).addi(1);
    Tensor onHost = Tensors.ones(DType.INT32, 2).addi(onDevice);
    assertThat(onHost.locality()).isEqualTo(Locality.HOST);
    assertThat(onHost.toIntArray()).containsExactly(3, 3);
  }

  @Test
  void twoDevicesAreAnErrorThatNamesDup() {
    Tensor a = Tensors.ones(DType.INT32, 2).to(VIRTUAL);
    Tensor b = Tensors.ones(DType.INT32, 2).to(Device.virtual(1));
    assertThatThrownBy(() -> a.add(b))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("dup(Device)");
    assertThatThrownBy(() -> a.to(Device.virtual(1)))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("dup(Device)");
    assertThat(a.addi(1).dup(Device.virtual(1)).add(b).toIntArray()).containsExactly(3, 3);
  }

  @Test
  void dupMovesOnlyTheView() {
    Tensor onDevice = Tensors.arange(DType.INT32, 1000).to(VIRTUAL).addi(1);
    long before = Memory.stats().deviceToHostBytes();
    Tensor copy = onDevice.get("10:12").dup(Device.cpu());
    assertThat(copy.device()).isSameAs(Device.cpu());
    assertThat(copy.toIntArray()).containsExactly(11, 12);
    assertThat(Memory.stats().deviceToHostBytes() - before).isEqualTo(8);
    assertThat(bytes()).isEqualTo(2 * 4000 + 8);
  }

  @Test
  void aFailedOverwriteOfAStaleSideLosesNothing() {
    Tensor host = Tensors.of(new int[] {7, 8});
    Tensor source = Tensors.of(new int[] {1, 2});
    OpContext take =
        OpContext.create().setInputs(source, Tensors.of(new long[] {0, 5})).setIArguments(0);
    take.setOutputs(host.to(VIRTUAL));
    assertThatThrownBy(() -> take.exec("take")).isInstanceOf(IndexOutOfBoundsException.class);
    take.close();
    assertThat(host.to(VIRTUAL).add(0).toIntArray()).containsExactly(7, 8);
  }

  @Test
  void noWriteIsLostWhileOtherThreadsUseOtherPartsOnTheOtherSide() throws Exception {
    int length = 200_000;
    Tensor rows = Tensors.zeros(DType.INT32, 3, length);
    AtomicInteger roles = new AtomicInteger();
    onThreads(
        3,
        () -> {
          int role = roles.getAndIncrement();
          try (Scope scope = Scope.open()) {
            Tensor row = rows.get(Index.point(role)).to(role == 0 ? Device.cpu() : VIRTUAL);
            for (int i = 0; i < 300; i++) {
              if (role == 2) {
                assertThat(row.sum().getLong()).isZero();
              } else {
                row.addi(1);
              }
            }
          }
          return true;
        });
    for (Device side : List.of(Device.cpu(), VIRTUAL)) {
      assertThat(rows.to(side).sum(1).toLongArray())
          .containsExactly(300L * length, 300L * length, 0);
    }
  }

  @Test
  void aRawTickNeverShowsWhatAReusedBlockHeld() {
    Tensors.zeros(MemorySpace.device(VIRTUAL), DType.INT32, 8).assign(42).close();
    Tensor zeros = Tensors.zeros(DType.INT32, 8);
    try (Lease lease = zeros.leaseWritable()) {
      assertThatThrownBy(zeros.to(VIRTUAL)::sum).isInstanceOf(IllegalStateException.class);
    }
    zeros.buffer().tickDeviceWrite();
    assertThat(zeros.toIntArray()).containsOnly(0);
  }

  @Test
  void devicesAreFoundByIdAndAMissingOneIsNamed() {
    assertThat(Device.all())
        .allMatch(device -> Device.byId(device.id()) == device)
        .startsWith(Device.cpu());
    assertThat(Device.best()).isNotSameAs(VIRTUAL);
    assertThatThrownBy(() -> Device.virtual(8))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("8");
  }
}

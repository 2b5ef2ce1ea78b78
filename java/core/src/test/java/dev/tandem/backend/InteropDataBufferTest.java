package dev.tandem.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.Lease;
import dev.tandem.NativeMemoryException;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.testing.Counted;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class InteropDataBufferTest extends Counted {
  @ParameterizedTest
  @EnumSource(DType.class)
  void allocatesAlignedZerosOnOneSideOrBoth(DType dtype) {
    InteropDataBuffer lazy = InteropDataBuffer.allocate(5, dtype, false);
    assertThat(List.of(lazy.locality(), lazy.specialAddress(), bytes()))
        .containsExactly(Locality.HOST, 0L, 5L * dtype.byteSize());
    InteropDataBuffer both = InteropDataBuffer.allocate(5, dtype, true);
    assertThat(List.of(both.locality(), bytes()))
        .containsExactly(Locality.BOTH, 15L * dtype.byteSize());
    assertThat(both.primaryAddress() % 64 + both.specialAddress() % 64).isZero();
    assertThat(both.primaryAddress()).isNotEqualTo(both.specialAddress());
    assertThat(copies()).containsExactly(0L, 0L);
    assertThat(both.asTensor().to(Device.virtual(0)).dup().toBooleanArray()).containsOnly(false);
  }

  @Test
  void rawTicksFollowNd4jsFormula() {
    InteropDataBuffer buffer = InteropDataBuffer.allocate(1, DType.INT8, true);
    buffer.tickHostWrite();
    List<Runnable> ticks =
        List.of(
            buffer::tickHostRead,
            buffer::tickHostWrite,
            buffer::tickDeviceRead,
            buffer::tickDeviceWrite);
    long[] stamps = {0, 1, 0, 0};
    Random random = new Random(1);
    for (long clock = 2; clock < 500; clock++) {
      int tick = random.nextInt(4);
      ticks.get(tick).run();
      stamps[tick] = clock;
      boolean primary = Math.max(stamps[0], stamps[1]) > stamps[3];
      boolean special = Math.max(stamps[2], stamps[3]) > stamps[1];
      assertThat(buffer.locality().code()).isEqualTo(primary && special ? 0 : primary ? -1 : 1);
    }
    assertThat(copies()).containsExactly(0L, 0L);
  }

  @Test
  void viewsShareStorageAndAreBounded() {
    InteropDataBuffer buffer = InteropDataBuffer.allocate(6, DType.INT32, false);
    InteropDataBuffer view = buffer.view(1, 4).view(1, 2);
    view.asTensor().assign(9);
    assertThat(buffer.asTensor().toIntArray()).containsExactly(0, 0, 9, 9, 0, 0);
    assertThat(view.primaryAddress() - buffer.primaryAddress()).isEqualTo(8);
    assertThat(List.of((long) buffer.useCount(), buffers(), bytes())).containsExactly(5L, 1L, 24L);
    assertThatThrownBy(() -> view.asTensor(3)).isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> buffer.view(5, 2)).isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> view.expand(9)).isInstanceOf(IllegalStateException.class);
    ShapeInfo backwards = ShapeInfo.of(new long[] {3}, new long[] {-1}, DType.INT32, Order.C);
    assertThat(buffer.asTensor(backwards, 2).toIntArray()).containsExactly(9, 0, 0);
    assertThatThrownBy(() -> buffer.asTensor(backwards, 1))
        .isInstanceOf(IndexOutOfBoundsException.class);
    buffer.close();
    assertThat(view.asTensor().toIntArray()).containsExactly(9, 9);
  }

  @Test
  void expandOnlyGrowsAndWaitsForLeases() {
    InteropDataBuffer buffer = InteropDataBuffer.allocate(2, DType.INT32, true);
    Tensor tensor = buffer.asTensor().assign(4);
    try (Lease lease = tensor.lease()) {
      assertThatThrownBy(() -> buffer.expand(3)).isInstanceOf(IllegalStateException.class);
      assertThatThrownBy(() -> buffer.setDeviceId(Device.cpu().id()))
          .isInstanceOf(IllegalStateException.class);
    }
    buffer.expand(3);
    buffer.expand(1);
    assertThatThrownBy(() -> buffer.expand(1L << 50)).isInstanceOf(NativeMemoryException.class);
    assertThat(buffer.asTensor().toIntArray()).containsExactly(4, 4, 0);
    assertThat(tensor.toIntArray()).containsExactly(4, 4);
    assertThat(bytes()).isEqualTo(24);
  }

  @Test
  void externalSidesAreCurrentUncountedAndNeverFreed() {
    InteropDataBuffer lender = InteropDataBuffer.allocate(2, DType.INT64, true);
    lender.asTensor().assign(3);
    lender.syncToSpecial();
    long primary = lender.primaryAddress();
    long special = lender.specialAddress();
    assertThat(InteropDataBuffer.external(2, DType.INT64, primary, special).locality())
        .isEqualTo(Locality.BOTH);
    assertThat(InteropDataBuffer.external(2, DType.INT64, primary, 0).locality())
        .isEqualTo(Locality.HOST);
    InteropDataBuffer onDevice = InteropDataBuffer.external(2, DType.INT64, 0, special);
    assertThat(List.of(onDevice.locality(), buffers(), bytes()))
        .containsExactly(Locality.DEVICE, 4L, 32L);
    assertThat(onDevice.asTensor().toLongArray()).containsExactly(3, 3);
    assertThatThrownBy(() -> onDevice.expand(4)).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> InteropDataBuffer.external(2, DType.INT64, 0, 0))
        .isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> InteropDataBuffer.external(1, DType.INT64, primary + 1, 0))
        .hasMessageContaining("alignment");
  }

  @Test
  void settingASideReplacesItAndCanShrinkTheBuffer() {
    InteropDataBuffer lender = Tensors.of(new int[] {5, 6}).buffer();
    InteropDataBuffer buffer = InteropDataBuffer.allocate(4, DType.INT32, true);
    Tensor tooLong = buffer.asTensor();
    buffer.setPrimary(lender.primaryAddress(), 2);
    assertThat(bytes()).isEqualTo(8);
    assertThat(buffer.asTensor().to(Device.virtual(0)).sum().getLong()).isEqualTo(11);
    assertThatThrownBy(tooLong::sum).isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> tooLong.add(tooLong)).isInstanceOf(IndexOutOfBoundsException.class);
  }

  @Test
  void movesBetweenDevicesWithItsData() {
    InteropDataBuffer buffer = InteropDataBuffer.allocate(2, DType.INT32, false);
    Tensor old = buffer.asTensor().to(Device.virtual(0)).assign(4);
    buffer.setDeviceId(Device.virtual(1).id());
    assertThat(List.of(buffer.deviceId(), buffer.locality()))
        .containsExactly(Device.virtual(1).id(), Locality.DEVICE);
    assertThat(buffer.asTensor().toIntArray()).containsExactly(4, 4);
    assertThatThrownBy(old::sum).isInstanceOf(DeviceException.class);
    assertThatThrownBy(() -> buffer.setDeviceId(99)).isInstanceOf(DeviceException.class);
  }

  @Test
  void aConstantIsReadOnlyIgnoresCloseAndIsCountedApart() {
    long before = Memory.cachedConstantBytes(Device.virtual(0));
    InteropDataBuffer buffer = InteropDataBuffer.allocate(3, DType.FLOAT64, false);
    buffer.asTensor().assign(2.0);
    buffer.markConstant();
    buffer.close();
    buffer.syncToSpecial();
    assertThat(Memory.cachedConstantBytes(Device.virtual(0)) - before).isEqualTo(24);
    assertThat(buffer.asTensor().toDoubleArray()).containsOnly(2);
    assertThatThrownBy(() -> buffer.asTensor().assign(1.0))
        .isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(buffer::tickHostWrite).isInstanceOf(UnsupportedOperationException.class);
  }

  @Test
  void countersStayExactWhileThreadsExpandSyncAndCompute() throws Exception {
    InteropDataBuffer shared = InteropDataBuffer.allocate(8, DType.INT64, false);
    Tensor ones = shared.asTensor().assign(1);
    onThreads(
        4,
        () -> {
          for (int i = 0; i < 3000; i++) {
            try (Scope scope = Scope.open()) {
              InteropDataBuffer.allocate(i % 3, DType.INT16, i % 2 == 0).expand(i);
              assertThat(ones.to(i % 2 == 0 ? Device.cpu() : Device.virtual(0)).sum().getLong())
                  .isEqualTo(8);
              shared.expand(i);
            } catch (IllegalStateException inUse) {
              assertThat(inUse).hasMessageContaining("in use by another call");
            }
          }
          return true;
        });
    assertThat(List.of(buffers(), bytes())).containsExactly(1L, 2 * 8 * shared.length());
  }
}

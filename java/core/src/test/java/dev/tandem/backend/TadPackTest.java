package dev.tandem.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.testing.Counted;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class TadPackTest extends Counted {
  private static ShapeInfo dense(Order order, long... shape) {
    try (Tensor zeros = Tensors.zeros(DType.FLOAT32, shape);
        Tensor ordered = zeros.dup(order)) {
      return ShapeInfo.of(shape, ordered.strides(), DType.FLOAT32, order);
    }
  }

  private static long[] offsets(ShapeInfo parent, int... dims) {
    return TadPack.of(parent, dims).primaryOffsets();
  }

  @Test
  void offsetsAreNd4js() {
    assertThat(offsets(dense(Order.C, 2, 3, 4), 0, 1)).containsExactly(0, 1, 2, 3);
    assertThat(offsets(dense(Order.C, 2, 3, 4), 0, 2)).containsExactly(0, 4, 8);
    assertThat(offsets(dense(Order.C, 2, 3, 4), 2, 1)).containsExactly(0, 12);
    assertThat(offsets(dense(Order.C, 2, 3, 4))).containsExactly(0);
    assertThat(offsets(dense(Order.C, 5, 2), 0)).containsExactly(0, 1);
    assertThat(offsets(dense(Order.C, 5, 10), -1)).containsExactly(0, 10, 20, 30, 40);
    assertThat(offsets(dense(Order.F, 10, 1, 60), 0, 1))
        .isEqualTo(LongStream.range(0, 60).map(i -> 10 * i).toArray());
    assertThat(offsets(dense(Order.F, 2, 3, 1), 2)).containsExactly(0, 2, 4, 1, 3, 5);
    assertThat(offsets(dense(Order.F, 3, 4, 5, 6), 0, 1))
        .isEqualTo(LongStream.range(0, 30).map(i -> i / 6 * 12 + i % 6 * 60).toArray());
    ShapeInfo gaps =
        ShapeInfo.of(new long[] {2, 1, 4, 4}, new long[] {80, 16, 4, 1}, DType.FLOAT32, Order.C);
    assertThat(offsets(gaps, 1))
        .isEqualTo(LongStream.range(0, 32).map(i -> i / 16 * 80 + i % 16).toArray());
  }

  @Test
  void shapeInfoIsInNd4jsLayoutAndInterned() {
    long[] words = {2, 2, 3, 3, 1, 8192, 1, 99};
    assertThat(dense(Order.C, 2, 3).toLongArray()).isEqualTo(words);
    assertThat(ShapeInfo.parse(words)).isSameAs(ShapeInfo.of(Tensors.zeros(DType.FLOAT32, 2, 3)));
    assertThat(ShapeInfo.of(Tensors.zeros(DType.UINT8, 2, 3).transpose()).toLongArray())
        .containsExactly(2, 3, 2, 1, 3, 32768 + 8388608, 1, 102);
    assertThat(ShapeInfo.parse(new long[] {0, 0, 1, 16384, 1, 99}).toLongArray())
        .containsExactly(0, 16384, 1, 99);
    assertThatThrownBy(() -> ShapeInfo.parse(new long[8])).hasMessageContaining("all zeros");
    WeakReference<ShapeInfo> weak = new WeakReference<>(dense(Order.C, 7, 11, 13));
    collect();
    assertThat(weak.get()).isNull();
  }

  @Test
  void aPackHasBothSidesAndItsStack() {
    TadPack.clearCache();
    long before = Memory.cachedConstantBytes(Device.virtual(2));
    try (Scope scope = Scope.open()) {
      TadPack pack = TadPack.of(dense(Order.C, 2, 3, 4), 0, 1);
      assertThat(pack.primaryShapeInfo())
          .hasSize(pack.shapeInfoLength())
          .startsWith(2, 2, 3, 12, 4);
      InteropDataBuffer offsets = pack.specialOffsets(Device.virtual(2));
      assertThat(offsets.locality()).isEqualTo(Locality.BOTH);
      assertThat(offsets.asTensor().to(Device.virtual(2)).dup().toLongArray())
          .containsExactly(0, 1, 2, 3);
      assertThat(pack.specialOffsets(Device.virtual(2)).specialAddress())
          .isEqualTo(offsets.specialAddress());
      assertThat(pack.specialShapeInfo(Device.virtual(2)).asTensor().toLongArray())
          .isEqualTo(pack.primaryShapeInfo());
      assertThatThrownBy(() -> offsets.setDeviceId(Device.cpu().id()))
          .hasMessageContaining("constant");
      assertThat(pack.stackTrace()).contains("aPackHasBothSidesAndItsStack");
    }
    assertThat(Memory.cachedConstantBytes(Device.virtual(2)) - before).isEqualTo(8 * (4 + 8));
    TadPack.clearCache();
    assertThat(Memory.cachedConstantBytes(Device.virtual(2))).isEqualTo(before);
  }

  @Test
  void theRegistryOutlivesTheCacheUntilItIsCleared() {
    TadPack pack = TadPack.of(dense(Order.C, 5, 2), 1);
    TadPack.clearCache();
    assertThat(List.of(pack.numberOfTads(), packs())).containsExactly(5L, 1L);
    TadPack.clearRegistry();
    TadPack next = TadPack.of(dense(Order.C, 5, 2), 0);
    assertThatThrownBy(pack::primaryOffsets).isInstanceOf(ClosedException.class);
    pack.close();
    assertThat(List.of(next.numberOfTads(), packs())).containsExactly(2L, 1L);
  }

  @Test
  void aClearedPackNeverKeepsAnotherFromTheCollector() {
    ShapeInfo matrix = ShapeInfo.of(Tensors.zeros(DType.INT8, 2, 3));
    TadPack cleared = TadPack.of(matrix, 0);
    TadPack.clearRegistry();
    // It takes the slot that the other had.
    TadPack.of(matrix, 1).detach();
    cleared.detach().close();
    collect();
    assertThat(packs()).isZero();
  }

  @Test
  void clearingTheRegistryFailsNoOtherThreadsViews() throws Exception {
    Tensor matrix = Tensors.zeros(DType.INT8, 2, 3);
    onThreads(
        4,
        () -> {
          for (int i = 0; i < 5000; i++) {
            try (Tensor row = matrix.tensorAlongDimension(-1, 1)) {
              assertThat(row.offset()).isEqualTo(3);
            }
            TadPack.clearRegistry();
          }
          return true;
        });
  }

  @Test
  void aListOfTadsIsBoundedAsAnyOtherListOfViews() {
    Tensor vast = Tensors.zeros(DType.INT8, 1 << 30, 0);
    assertThatThrownBy(() -> vast.tads(1)).hasMessageContainingAll("tads", "limit");
  }

  @Test
  void tensorsAlongDimensionsAreViews() {
    Tensor cube = Tensors.arange(DType.INT32, 24).reshape(2, 3, 4).get("::-1");
    assertThat(cube.tads(0, 2)).extracting(tad -> tad.getLong(0, 1)).containsExactly(13L, 17L, 21L);
    cube.tensorAlongDimension(-1, 2).assign(0);
    assertThat(cube.get("1, 2").toIntArray()).containsOnly(0);
    assertThat(cube.broadcastTo(1L << 40, 2, 3, 4).tensorAlongDimension(1L << 40, -1).shape())
        .containsExactly(4);
    assertThatThrownBy(() -> cube.tensorAlongDimension(6, 2))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> cube.tads(3)).isInstanceOf(ShapeException.class);
    assertThat(packs()).isZero();
  }
}

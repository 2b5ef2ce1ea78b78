package dev.tandem.cuda;

import static dev.tandem.DType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.backend.DlPack;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** An adopted export has ticks of its own, so it stands in for another library's tensor. */
final class DlPackTest extends OnMock {
  /** The struct's {@code DLDevice}. */
  private static Tensor deviceIn(long struct) {
    return Memory.adopt(MemorySpace.unpinnedHost(), struct + 40, () -> {}, INT32, 2);
  }

  @Test
  void theStructNamesTheGpuAndItsMemory() {
    Tensor view = count(12).to(OTHER).reshape(3, 4).get("::-1, 1");
    long struct = DlPack.export(view);
    try (Tensor device = deviceIn(struct)) {
      assertThat(device.toIntArray()).containsExactly(2, 1);
      device.setLong(0, 13);
    }
    Tensor other = DlPack.adopt(struct);
    assertThat(other.device()).isSameAs(OTHER);
    assertThat(other.buffer().specialAddress()).isEqualTo(view.buffer().specialAddress() + 4);
    assertThat(other.toIntArray()).containsExactly(9, 5, 1);
  }

  @Test
  void theHostSeesTheOthersWritesAndItsOwnGoThrough() {
    Tensor host = Tensors.zeros(INT32, 4);
    Tensor other = DlPack.adoptLegacy(DlPack.exportLegacy(host.to(GPU)));
    for (int step = 1; step <= 3; step++) {
      other.assign(step);
      assertThat(host.sum().getLong()).isEqualTo(4L * step);
      host.setLong(1, 50);
      host.get("2:").muli(2);
      assertThat(other.toIntArray()).containsExactly(step, 50, 2 * step, 2 * step);
    }
    other.assign(8).close();
    assertThat(host.toIntArray()).containsOnly(8);
    assertThat(host.addi(1).toIntArray()).containsOnly(9);
  }

  @Test
  void anExportAnAdoptionAndTheDeleterEachWait() {
    Tensor tensor = Tensors.zeros(MemorySpace.device(GPU), INT32, 4);
    long before = Counter.WAITS.get();
    List<Long> structs = List.of(DlPack.export(tensor), DlPack.export(tensor));
    assertThat(Counter.WAITS.get() - before).isEqualTo(2);
    tensor.close();
    CompletableFuture.runAsync(() -> DlPack.delete(structs.get(0))).join();
    assertThat(Counter.WAITS.get() - before).isEqualTo(3);
    Tensor other = DlPack.adopt(structs.get(1));
    assertThat(Counter.WAITS.get() - before).isEqualTo(4);
    assertThat(other.toIntArray()).containsOnly(0);
  }

  @Test
  void aResultOfABadIndexIsNotLent() {
    Tensor taken = count(4).to(GPU).take(Tensors.of(new long[] {9}).to(GPU), 0);
    assertThatThrownBy(() -> DlPack.export(taken)).isInstanceOf(IndexOutOfBoundsException.class);
  }

  @Test
  void aReadOnlyViewStaysReadOnly() {
    Tensor row = count(4).to(GPU);
    Tensor other = DlPack.adopt(DlPack.export(row.broadcastTo(2, 4)));
    assertThatThrownBy(() -> other.get("0").addi(1)).hasMessageContaining("read-only");
    assertLine(DlPack.adopt(DlPack.export(other)).get("1"), 1, 0);
  }
}

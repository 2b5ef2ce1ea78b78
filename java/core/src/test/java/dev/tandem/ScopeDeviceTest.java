package dev.tandem;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.backend.Locality;
import dev.tandem.grad.Grad;
import dev.tandem.linalg.Linalg;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryStats;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Where new tensors go, and how little of a device's tensor the host copies. */
final class ScopeDeviceTest {
  private static final Device DEVICE = Device.virtual(0);
  private static final ScopeOptions THERE = ScopeOptions.defaults().withDevice(DEVICE);

  private static List<Tensor> filled() {
    Rng rng = Rng.seeded(3);
    return List.of(
        Tensors.zeros(FLOAT32, 5),
        Tensors.ones(FLOAT32, 5),
        Tensors.scalar(2.5),
        Tensors.arange(INT64, 7),
        Tensors.linspace(FLOAT32, 0, 1, 4),
        Tensors.eye(FLOAT32, 3),
        rng.normal(FLOAT32, 9),
        rng.permutation(6),
        rng.choice(6, 4, true));
  }

  @Test
  void theSameValuesAreMadeThereWithoutACopy() {
    try (Scope outer = Scope.open()) {
      // Twice, since the second round finds the calls of both devices prepared.
      for (int round = 0; round < 2; round++) {
        List<Tensor> onHost = filled();
        try (Scope scope = Scope.open(THERE)) {
          List<Tensor> there = filled();
          for (int i = 0; i < there.size(); i++) {
            assertThat(onHost.get(i).device()).isSameAs(Device.cpu());
            assertThat(there.get(i).device()).isSameAs(DEVICE);
            assertThat(there.get(i).locality()).isEqualTo(Locality.DEVICE);
            assertThat(there.get(i).contentEquals(onHost.get(i))).isTrue();
          }
        }
      }
    }
  }

  @Test
  void anInnerScopeInheritsTheDeviceOrChoosesItsOwn() {
    try (Scope outer = Scope.open(THERE.withThreads(1));
        Scope inner = Scope.open()) {
      assertThat(Tensors.of(new int[][] {{1}}).device()).isSameAs(DEVICE);
      try (Scope host = Scope.open(ScopeOptions.defaults().withDevice(Device.cpu()))) {
        assertThat(Tensors.of(new int[] {1}).device()).isSameAs(Device.cpu());
      }
    }
  }

  @Test
  void opsOnTheCpusTensorsStayThere() {
    try (Scope outer = Scope.open()) {
      Tensor x = Tensors.eye(FLOAT32, 4);
      try (Scope scope = Scope.open(THERE)) {
        assertThat(
                List.of(
                    Tensors.onesLike(x),
                    Tensors.zerosLike(x),
                    Linalg.matrixPower(x, 0),
                    x.histogram(2, 0, 1).counts(),
                    Nn.dropout(x, 0.5, Rng.seeded(1)),
                    Nn.groupNorm(x, 2, null, null, 1e-5),
                    Rng.seeded(1).permutation(x),
                    Grad.of(List.of(x), () -> x.slidingWindows(2, 1).sum()).get(x)))
            .allMatch(result -> result.device() == Device.cpu());
      }
    }
  }

  @Test
  void aFewElementsMoveAloneAndALoopSoonMovesAll() {
    try (Scope scope = Scope.open(THERE)) {
      Tensor x = Tensors.arange(INT64, 1 << 16);
      MemoryStats before = Memory.stats();
      x.setLong(5, -1);
      assertThat(x.getLong(70)).isEqualTo(70);
      assertThat(x.get("4:7").toLongArray()).containsExactly(4, -1, 6);
      assertThat(x.get("::30000").toLongArray()).containsExactly(0, 30_000, 60_000);
      assertThat(Memory.stats().deviceToHostBytes() - before.deviceToHostBytes()).isEqualTo(7 * 8);
      assertThat(Memory.stats().hostToDeviceBytes() - before.hostToDeviceBytes()).isEqualTo(8);
      for (int i = 6; i < 1000; i++) {
        assertThat(x.getLong(i)).isEqualTo(i);
      }
      assertThat(x.locality()).isEqualTo(Locality.BOTH);
      assertThat(Memory.stats().deviceToHostCopies() - before.deviceToHostCopies()).isLessThan(20);
    }
  }
}

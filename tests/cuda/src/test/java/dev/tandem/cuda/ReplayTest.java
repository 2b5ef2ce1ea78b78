package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import org.junit.jupiter.api.Test;

/** From its third run on, a call repeats the launches that it recorded. */
final class ReplayTest extends OnMock {
  private static final int LENGTH = 1 << 17;

  /** So long a sum is taken in parts, which a temporary holds. */
  @Test
  void temporariesAreTakenAnewAndGivenBack() {
    Tensor x = count(LENGTH + 20).to(GPU).add(0);
    for (int start = 0; start <= 20; start += 4) {
      Tensor part = x.get(start + ":" + (start + LENGTH));
      // The last run's temporary goes back to the driver, so that its address would fault.
      Memory.gc();
      long live = Memory.stats().liveBytes();
      long allocations = Counter.ALLOCATIONS.get();
      try (Tensor sum = part.sum()) {
        assertThat(Counter.ALLOCATIONS.get() - allocations).isGreaterThan(1);
        assertThat(sum.getLong()).isEqualTo(LENGTH * (LENGTH - 1L + 2L * start) / 2);
      }
      assertThat(Memory.stats().liveBytes()).isEqualTo(live);
    }
  }

  @Test
  void theLaunchesOfACallShareOnePushOfTheContext() {
    Tensor x = Tensors.zeros(MemorySpace.device(GPU), DType.INT32, LENGTH);
    x.cumsum(0).close();
    for (int run = 0; run < 3; run++) {
      long launches = Counter.LAUNCHES.get();
      long pushes = Counter.PUSHES.get();
      x.cumsum(0).close();
      assertThat(Counter.LAUNCHES.get() - launches).isGreaterThan(1);
      assertThat(Counter.PUSHES.get() - pushes).isOne();
    }
  }
}

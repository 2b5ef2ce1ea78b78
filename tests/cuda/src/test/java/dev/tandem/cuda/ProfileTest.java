package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Compiled;
import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.profile.Profile;
import dev.tandem.profile.ProfileRow;
import dev.tandem.profile.Profiler;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** The mock runs work only when something waits, so an op's time comes long after its call. */
final class ProfileTest extends OnMock {
  @Test
  void anOpIsTimedWhenItRunsAndWaitsForNothing() {
    Tensor x = Tensors.ones(DType.FLOAT32, 64, 64).dup(GPU);
    x.mmul(x);
    GPU.synchronize();
    Profile profile = Profiler.start();
    long waits = Counter.WAITS.get();
    for (int i = 0; i < 3; i++) {
      x.mmul(x);
    }
    assertThat(Counter.WAITS.get()).isEqualTo(waits);
    long before = System.nanoTime();
    profile.close();
    Duration closing = Duration.ofNanos(System.nanoTime() - before);
    assertThat(Counter.WAITS.get()).isEqualTo(waits + 1);
    ProfileRow row = profile.rows().get(0);
    assertThat(row.calls()).isEqualTo(3);
    assertThat(row.time()).isPositive().isLessThan(closing).isNotEqualTo(row.hostTime());
    assertThat(profile.toString()).contains("host time", "cuda:0");
  }

  @Test
  void theStepsOfAGraphAreTimedOneByOne() {
    Tensor x = Tensors.ones(DType.FLOAT32, 40, 40).dup(GPU);
    try (Compiled f = Compiled.unary(a -> a.mmul(a).mmul(a).mmul(a))) {
      for (int i = 0; i < 8; i++) {
        f.apply(x).close();
      }
      Profile profile =
          Profiler.of(() -> assertThat(f.apply(x).toFloatArray()).containsOnly(40 * 40 * 40));
      assertThat(profile.rows())
          .filteredOn(row -> row.device().isCuda() && row.time().toNanos() > 0)
          .extracting(ProfileRow::calls)
          .containsExactly(3L);
    }
  }

  @Test
  void aLateErrorIsLeftForTheUsersOwnWait() {
    Tensor table = count(8).dup(GPU);
    table.take(count(2).dup(GPU), 0);
    Tensor bad = Tensors.of(new int[] {1, 8}).dup(GPU);
    Profile profile = Profiler.of(() -> table.take(bad, 0));
    assertThat(profile.rows()).hasSize(1);
    assertThatThrownBy(GPU::synchronize).isInstanceOf(IndexOutOfBoundsException.class);
  }

  @Test
  void moreCallsThanOneBatchOfMarksAreAllCounted() {
    Tensor x = count(4).dup(GPU);
    Profile profile =
        Profiler.of(
            () -> {
              for (int i = 0; i < 4200; i++) {
                x.get(":0").negi();
              }
            });
    assertThat(profile.rows()).extracting(ProfileRow::calls).containsExactly(4200L);
  }
}

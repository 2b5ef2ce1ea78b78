package dev.tandem.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

final class ScheduleTest {
  private static void assertFactors(Schedule schedule, double... expected) {
    assertThat(LongStream.range(0, expected.length).mapToDouble(schedule::factor).toArray())
        .containsExactly(expected, within(1e-15));
  }

  @Test
  void eachHasItsShapeAndThenStays() {
    assertFactors(Schedule.constant(), 1, 1);
    assertFactors(Schedule.step(2, 0.1), 1, 1, 0.1, 0.1, 0.01);
    assertFactors(Schedule.exponential(0.5), 1, 0.5, 0.25);
    assertFactors(Schedule.cosine(3), 1, 0.75, 0.25, 0, 0);
    assertFactors(Schedule.cosine(2, 0.2), 1, 0.6, 0.2, 0.2);
    assertFactors(Schedule.linear(4, 1, 0), 1, 0.75, 0.5, 0.25, 0, 0);
    assertFactors(Schedule.warmUp(4, Schedule.linear(2, 2, 0)), 0.5, 1, 1.5, 2, 2, 1, 0, 0);
    assertFactors(Schedule.warmUp(0, Schedule.exponential(0.5)), 1, 0.5);
  }

  @Test
  void badNumbersAreRefused() {
    assertThatThrownBy(() -> Schedule.step(0, 0.5)).hasMessageContaining("the period");
    assertThatThrownBy(() -> Schedule.exponential(-1)).hasMessageContaining("gamma");
    assertThatThrownBy(() -> Schedule.cosine(0)).hasMessageContaining("the number of steps");
    assertThatThrownBy(() -> Schedule.linear(1, 1, Double.NaN)).hasMessageContaining("last factor");
  }
}

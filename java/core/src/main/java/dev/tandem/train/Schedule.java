package dev.tandem.train;

import java.util.Objects;

/**
 * What an {@link Optimizer} multiplies its rates by at each step. Any function of the step will do,
 * such as {@code step -> 1 / Math.sqrt(step + 1)}.
 */
@FunctionalInterface
public interface Schedule {
  /**
   * {@return the factor, which must be finite and not negative}
   *
   * @param step how many steps have been taken before this one
   */
  double factor(long step);

  /** {@return the factor 1} */
  static Schedule constant() {
    return step -> 1;
  }

  /** {@return a factor that is multiplied by {@code gamma} every {@code period} steps} */
  static Schedule step(long period, double gamma) {
    Ranges.atLeastOne("the period", period);
    Ranges.notNegative("gamma", gamma);
    return step -> StrictMath.pow(gamma, (double) Math.floorDiv(step, period));
  }

  /** {@return a factor that is multiplied by {@code gamma} at each step} */
  static Schedule exponential(double gamma) {
    return step(1, gamma);
  }

  /** {@return half a cosine from 1 down to 0, where it stays after {@code steps}} */
  static Schedule cosine(long steps) {
    return cosine(steps, 0);
  }

  /** {@return half a cosine from 1 to {@code last}, where it stays after {@code steps}} */
  static Schedule cosine(long steps, double last) {
    Ranges.atLeastOne("the number of steps", steps);
    Ranges.notNegative("the last factor", last);
    return step -> {
      double left = (1 + StrictMath.cos(Math.PI * share(step, steps))) / 2;
      return left + last * (1 - left);
    };
  }

  /** {@return a line from {@code first} to {@code last}, where it stays after {@code steps}} */
  static Schedule linear(long steps, double first, double last) {
    Ranges.atLeastOne("the number of steps", steps);
    Ranges.notNegative("the first factor", first);
    Ranges.notNegative("the last factor", last);
    return step -> first * (1 - share(step, steps)) + last * share(step, steps);
  }

  /**
   * {@return a rise in {@code steps} equal parts to the start of {@code then}, which follows it}
   *
   * @param steps 0 or more
   * @param then counts its steps from the end of the rise
   */
  static Schedule warmUp(long steps, Schedule then) {
    Ranges.notNegative("the number of steps", (double) steps);
    Objects.requireNonNull(then, "then");
    return step ->
        step < steps ? share(step + 1, steps) * then.factor(0) : then.factor(step - steps);
  }

  private static double share(long step, long steps) {
    return Math.min(1, (double) step / (double) steps);
  }
}

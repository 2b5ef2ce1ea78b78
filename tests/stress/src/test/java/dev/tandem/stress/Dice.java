package dev.tandem.stress;

import java.util.List;
import java.util.SplittableRandom;

/** One thread's seeded choices. */
final class Dice {
  static final long SEED = Long.getLong("stress.seed", 1);

  private final SplittableRandom random;

  /** {@code stream} tells apart the dice of one run. */
  Dice(long stream) {
    random = new SplittableRandom(SEED * 1_000_003 + stream);
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  /** Both ends are included. */
  int between(int least, int most) {
    return random.nextInt(least, most + 1);
  }

  boolean oneIn(int times) {
    return below(times) == 0;
  }

  <T> T pick(List<T> choices) {
    return choices.get(below(choices.size()));
  }

  <T> T pick(T[] choices) {
    return choices[below(choices.length)];
  }
}

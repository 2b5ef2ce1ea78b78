package dev.tandem.train;

/**
 * A random order of the numbers below a size, of which any place can be computed alone. So an epoch
 * takes no memory and can be resumed anywhere. Checkpoints rely on these values never changing.
 *
 * <p>It is a Feistel network over the next power of two, applied again until it gives a number
 * below the size.
 */
final class Shuffle {
  private static final int ROUNDS = 8;

  /** With narrower halves, some orders of a few rows would be likelier than others. */
  private static final int LEAST_BITS = 8;

  private static final long GOLDEN_GAMMA = 0x9e3779b97f4a7c15L;

  private final long size;
  private final int lowBits;
  private final int highBits;
  private final long[] keys = new long[ROUNDS];

  Shuffle(long size, long seed, long epoch) {
    this.size = size;
    int bits = Math.max(LEAST_BITS, Long.SIZE - Long.numberOfLeadingZeros(size - 1));
    lowBits = bits / 2;
    highBits = bits - lowBits;
    long key = mix(mix(seed) + epoch * GOLDEN_GAMMA);
    for (int round = 0; round < ROUNDS; round++) {
      keys[round] = mix(key + (round + 1) * GOLDEN_GAMMA);
    }
  }

  /** The number at a place below the size. */
  long at(long place) {
    long value = place;
    do {
      long high = value >>> lowBits;
      long low = value & ((1L << lowBits) - 1);
      for (int round = 0; round < ROUNDS; round += 2) {
        high ^= mix(low + keys[round]) >>> (Long.SIZE - highBits);
        low ^= mix(high + keys[round + 1]) >>> (Long.SIZE - lowBits);
      }
      value = high << lowBits | low;
    } while (value >= size);
    return value;
  }

  /** The finalizer of SplitMix64. */
  private static long mix(long word) {
    long z = (word ^ (word >>> 30)) * 0xbf58476d1ce4e5b9L;
    z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
    return z ^ (z >>> 31);
  }
}

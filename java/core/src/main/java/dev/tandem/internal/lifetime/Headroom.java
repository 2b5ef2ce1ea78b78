package dev.tandem.internal.lifetime;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;

/**
 * Watches something of which the system gives a process only so many, and has the abandoned ones
 * freed each time that half of those left have gone.
 */
public final class Headroom {
  private static final int MOST_BETWEEN_COUNTS = 8192;
  private static final int MOST_BETWEEN_COLLECTIONS = 2 * MOST_BETWEEN_COUNTS;

  /** With no more than this left, each use is worth a collection. */
  private static final int FEW = 8;

  private final IntSupplier count;
  private final BooleanSupplier reclaim;

  /** Counting is slow, so one count serves for a share of what it found. */
  private final AtomicInteger usesUntilCount = new AtomicInteger();

  private volatile int mostSinceCollection;

  /**
   * @param count says how many are left
   * @param reclaim frees the abandoned ones, and says whether to try again
   */
  public Headroom(IntSupplier count, BooleanSupplier reclaim) {
    this.count = count;
    this.reclaim = reclaim;
  }

  /** Call it before each use. Returns false if none is left. */
  public boolean makeRoom() {
    if (usesUntilCount.decrementAndGet() >= 0) {
      return true;
    }
    int left = count.getAsInt();
    int most = Math.max(mostSinceCollection, left);
    if (left <= FEW || most - left >= Math.min(most / 2, MOST_BETWEEN_COLLECTIONS)) {
      int rounds = 0;
      boolean again;
      do {
        again = reclaim.getAsBoolean();
        left = count.getAsInt();
      } while (again && left <= FEW && ++rounds <= Collector.ROUNDS);
      most = left;
    }
    mostSinceCollection = most;
    usesUntilCount.set(Math.min(left / 4, MOST_BETWEEN_COUNTS));
    return left > 0;
  }
}

package dev.tandem.bench;

/**
 * Work that brings its own loop, so that nothing but the call is timed, even in a JVM that runs
 * hundreds of cases. python/loops.py writes a subclass for each op.
 */
abstract class Loop implements Work {
  /** Enough calls to hide the virtual call of {@link #batch}, and few enough for it to get hot. */
  static final int BATCH = 16;

  private static final int CALLS_BETWEEN_CLOCKS = 8 * BATCH;

  private final boolean inPlace;

  Loop(boolean inPlace) {
    this.inPlace = inPlace;
  }

  /** Makes {@link #BATCH} calls, and frees their results. */
  abstract void batch();

  /** The JVM's flags make this a blackhole: the result must be made, but no code runs here. */
  static void consume(Object result) {}

  @Override
  public void release(Object result) {
    if (!inPlace) {
      Work.super.release(result);
    }
  }

  void repeat(long calls) {
    for (long done = 0; done < calls; done += BATCH) {
      batch();
    }
  }

  /** The nanoseconds of a call, over at least that many milliseconds. */
  double measure(long milliseconds) {
    long start = System.nanoTime();
    long calls = 0;
    long elapsed;
    do {
      repeat(CALLS_BETWEEN_CLOCKS);
      calls += CALLS_BETWEEN_CLOCKS;
      elapsed = System.nanoTime() - start;
    } while (elapsed < milliseconds * 1_000_000);
    return (double) elapsed / (double) calls;
  }
}

package dev.tandem.bench;

import dev.tandem.Device;

/**
 * Work that brings its own loop, so that nothing but the call is timed, even in a JVM that runs
 * hundreds of cases. python/loops.py writes a subclass for each op.
 */
abstract class Loop implements Work {
  /** Enough calls to hide the virtual call of {@link #batch}, and few enough for it to get hot. */
  private static final int BATCH = 16;

  private final boolean inPlace;

  Loop(boolean inPlace) {
    this.inPlace = inPlace;
  }

  /** Makes that many calls, and frees their results. */
  abstract void batch(int calls);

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
      batch((int) Math.min(BATCH, calls - done));
    }
  }

  /** The nanoseconds of a call, over at least that many milliseconds. */
  double measure(long milliseconds, Device device) {
    long budget = milliseconds * 1_000_000;
    device.synchronize();
    long start = System.nanoTime();
    long calls = 0;
    long elapsed = 0;
    while (elapsed < budget) {
      long fitting = (budget - elapsed) * calls / Math.max(elapsed, 1);
      long next = Math.max(1, Math.min(10 * calls, fitting));
      repeat(next);
      device.synchronize();
      calls += next;
      elapsed = System.nanoTime() - start;
    }
    return (double) elapsed / (double) calls;
  }
}

package dev.tandem.internal.profile;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.internal.NativeOps;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Times calls on a GPU by numbered marks in its queue before and after each, so that no call waits
 * for it. The marks are read in batches.
 */
final class GpuClock {
  static final long NO_MARK = -1;

  /** Bounds the driver's events. Reading them waits for the queue. */
  private static final int BATCH = 8192;

  /**
   * The times of this many marks are kept, since a call may hear of its marks after their batch.
   */
  private static final int KEPT = 8 * BATCH;

  private static final Map<Device, GpuClock> ALL = new ConcurrentHashMap<>();

  private final Device device;
  private final List<Waiting> waiting = new ArrayList<>();

  /** As {@link System#nanoTime} counts, for the last marks before {@link #read}. */
  private final long[] times = new long[KEPT];

  private long read;

  /** When the last call that was reported ended. */
  private long busyUntil;

  private boolean hasReported;

  private record Waiting(long first, long last, Site site, List<Log> logs) {}

  private GpuClock(Device device) {
    this.device = device;
  }

  static GpuClock of(Device device) {
    return ALL.computeIfAbsent(device, GpuClock::new);
  }

  /** Gives the logs the times of all calls that have returned. */
  static void readAll() {
    ALL.values().forEach(clock -> clock.readFrom(1));
  }

  /** It gives {@link #NO_MARK} if the GPU has failed, which the call itself will say. */
  static long mark(Device device) {
    try {
      long mark = device.isCuda() ? NativeOps.cudaMark(device.id()) : NO_MARK;
      // Calls that throw leave marks too.
      if (mark != NO_MARK && of(device).isDue(mark)) {
        of(device).read();
      }
      return mark;
    } catch (DeviceException e) {
      return NO_MARK;
    }
  }

  private synchronized boolean isDue(long mark) {
    return mark - read >= BATCH;
  }

  synchronized void add(long first, long last, Site site, Log[] logs) {
    waiting.add(new Waiting(first, last, site, List.of(logs)));
  }

  /** Reads a batch if the steps of a compiled function have filled one. */
  void readIfFull() {
    readFrom(BATCH / 2);
  }

  private synchronized void readFrom(int calls) {
    if (waiting.size() >= calls) {
      read();
    }
  }

  private synchronized void read() {
    try {
      long[] ages = NativeOps.cudaTakeMarks(device.id());
      long now = System.nanoTime();
      read = ages[0];
      for (int i = 1; i < ages.length; i++) {
        times[(int) (read++ % KEPT)] = now - ages[i];
      }
      waiting.sort(Comparator.comparingLong(Waiting::last));
      waiting.forEach(this::report);
    } catch (DeviceException e) {
      // A GPU that has failed has no times, and its next op says why.
    } finally {
      waiting.clear();
    }
  }

  private void report(Waiting call) {
    if (call.first() < read - KEPT) {
      return;
    }
    long start = times[(int) (call.first() % KEPT)];
    // The calls of several threads share one queue, and no time of it may count twice.
    start = hasReported && start - busyUntil < 0 ? busyUntil : start;
    long nanos = Math.max(times[(int) (call.last() % KEPT)] - start, 0);
    busyUntil = start + nanos;
    hasReported = true;
    Log.Slice slice =
        new Log.Slice(call.site(), -1L - device.id(), device.toString(), start, nanos);
    call.logs().forEach(log -> log.addDeviceTime(slice));
  }
}

package dev.tandem.internal.profile;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.internal.NativeOps;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Times calls on a GPU by marks in its queue before and after each, so that no call waits for it.
 * The marks are read in batches.
 */
final class GpuClock {
  /** Bounds the driver's events. Reading them waits for the queue. */
  private static final int MOST_MARKS = 8192;

  private static final Map<Device, GpuClock> ALL = new ConcurrentHashMap<>();

  private final Device device;
  private final List<Mark> marks = new ArrayList<>();

  /** When the last call that was read ended. */
  private long busyUntil = System.nanoTime();

  /** A place in the queue. */
  static final class Mark {
    private final @Nullable Ended ended;

    /** As {@link System#nanoTime} counts, once it has been read. */
    private long time;

    private Mark(@Nullable Ended ended) {
      this.ended = ended;
    }
  }

  private record Ended(Mark start, Site site, List<Log> logs) {}

  private GpuClock(Device device) {
    this.device = device;
  }

  static GpuClock of(Device device) {
    return ALL.computeIfAbsent(device, GpuClock::new);
  }

  /** Gives the logs the times of all calls that have returned. */
  static void readAll() {
    ALL.values().forEach(GpuClock::read);
  }

  /** Null if the GPU has failed, which the call itself will say. */
  synchronized @Nullable Mark begin() {
    if (marks.size() >= MOST_MARKS) {
      read();
    }
    try {
      return add(new Mark(null));
    } catch (DeviceException e) {
      return null;
    }
  }

  synchronized void end(Mark start, Site site, Log[] logs) {
    add(new Mark(new Ended(start, site, List.of(logs))));
  }

  private Mark add(Mark mark) {
    marks.add(mark);
    try {
      NativeOps.cudaMark(device.id());
    } catch (RuntimeException e) {
      marks.remove(marks.size() - 1);
      throw e;
    }
    return mark;
  }

  private synchronized void read() {
    try {
      long[] ages = marks.isEmpty() ? new long[0] : NativeOps.cudaTakeMarks(device.id());
      long now = System.nanoTime();
      for (int i = 0; i < marks.size(); i++) {
        Mark mark = marks.get(i);
        mark.time = now - ages[ages.length - marks.size() + i];
        if (mark.ended != null) {
          report(mark.ended, mark.time);
        }
      }
    } catch (DeviceException e) {
      // A GPU that has failed has no times, and its next op says why.
    } finally {
      marks.clear();
    }
  }

  /** The calls of several threads share one queue, and no time of it may count twice. */
  private void report(Ended call, long end) {
    long start = busyUntil + Math.max(call.start().time - busyUntil, 0);
    long nanos = Math.max(end - start, 0);
    busyUntil = start + nanos;
    Log.Slice slice =
        new Log.Slice(call.site(), -1L - device.id(), device.toString(), start, nanos);
    call.logs().forEach(log -> log.addDeviceTime(slice));
  }
}

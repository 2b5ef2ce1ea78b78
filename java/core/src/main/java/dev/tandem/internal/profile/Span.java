package dev.tandem.internal.profile;

import dev.tandem.Device;
import dev.tandem.internal.Events;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call that is being timed. If it throws, its span is simply dropped. */
public final class Span {
  /** The bytes that each thread has copied to devices and from them, while logs were open. */
  private static final ThreadLocal<long[]> COPIED = ThreadLocal.withInitial(() -> new long[2]);

  /** A step's start and end, and the numbers of its two marks. */
  private static final int STEP_WORDS = 4;

  private final Log[] logs;
  private final long[] copied = COPIED.get();
  private final long toDevice = copied[0];
  private final long toHost = copied[1];
  private final @Nullable Object flight = Events.beginOp();
  private final long mark;
  private final long start;

  private Span(Log[] logs, Device device) {
    this.logs = logs;
    for (Log log : logs) {
      log.stopIfAbandoned();
    }
    mark = GpuClock.mark(device);
    start = System.nanoTime();
  }

  /** Null unless a log is open. */
  public static @Nullable Span begin(Device device) {
    Log[] logs = Log.open;
    return logs == null ? null : new Span(logs, device);
  }

  /** It throws nothing, since the call's results have no owners yet. */
  public void end(Supplier<Site> described) {
    long nanos = System.nanoTime() - start;
    try {
      Site site = described.get();
      queued(site, mark, mark == GpuClock.NO_MARK ? mark : GpuClock.mark(site.device()));
      add(Log.Slice.onThisThread(site, start, nanos), nanos);
    } catch (OutOfMemoryError e) {
      // The profile lacks this call, and the program meets the same fault soon.
    }
  }

  /** Room for what the backend says of each step of a compiled function. */
  public long[] timesFor(int steps) {
    return new long[STEP_WORDS * steps];
  }

  /** As {@link #end}, for a compiled function. Its own row has the time that no step took. */
  public void endSteps(Supplier<List<Site>> described, long[] times) {
    long nanos = System.nanoTime() - start;
    try {
      List<Site> steps = described.get();
      long own = nanos;
      for (int i = 0, at = 0; i < steps.size(); i++, at += STEP_WORDS) {
        long taken = times[at + 1] - times[at];
        Log.Slice slice = Log.Slice.onThisThread(steps.get(i), start + times[at], taken);
        queued(slice.site(), times[at + 2], times[at + 3]);
        add(slice, taken, Events.beginOp(), 0, 0);
        own -= taken;
      }
      Site whole = new Site("compiled", steps.size() + " steps", Device.cpu(), 0);
      add(Log.Slice.onThisThread(whole, start, nanos), own);
      steps.stream()
          .map(Site::device)
          .filter(Device::isCuda)
          .distinct()
          .forEach(gpu -> GpuClock.of(gpu).readIfFull());
    } catch (OutOfMemoryError e) {
      // As for one call.
    }
  }

  private void queued(Site site, long first, long last) {
    if (first != GpuClock.NO_MARK && last != GpuClock.NO_MARK) {
      GpuClock.of(site.device()).add(first, last, site, logs);
    }
  }

  private void add(Log.Slice slice, long own) {
    add(slice, own, flight, copied[0] - toDevice, copied[1] - toHost);
  }

  private void add(Log.Slice slice, long own, @Nullable Object event, long sent, long fetched) {
    if (event != null) {
      Events.commitOp(event, slice.site(), own, sent, fetched);
    }
    for (Log log : logs) {
      log.addCall(slice, own, sent, fetched);
    }
  }

  /** Notes a copy between the host and a device, which this thread has just made. */
  public static void noteCopy(Device device, boolean isToDevice, long bytes) {
    Log[] logs = Log.open;
    if (logs != null) {
      COPIED.get()[isToDevice ? 0 : 1] += bytes;
      Site site = new Site(isToDevice ? "copy to device" : "copy to host", "", device, bytes);
      Log.Slice slice = Log.Slice.onThisThread(site, System.nanoTime(), Log.Slice.INSTANT);
      for (Log log : logs) {
        log.addCopy(slice, isToDevice);
      }
    }
  }
}

package dev.tandem.internal.profile;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.internal.Events;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call that is being timed. If it throws, its span is simply dropped. */
public final class Span {
  /** The bytes that each thread has copied to devices and from them, while logs were open. */
  private static final ThreadLocal<long[]> COPIED = ThreadLocal.withInitial(() -> new long[2]);

  private final Log[] logs;
  private final long[] copied = COPIED.get();
  private final long toDevice = copied[0];
  private final long toHost = copied[1];
  private final @Nullable Object flight = Events.beginOp();
  private final GpuClock.@Nullable Mark queued;
  private final long start;

  private Span(Log[] logs, Device device) {
    this.logs = logs;
    for (Log log : logs) {
      log.stopIfAbandoned();
    }
    queued = device.isCuda() ? GpuClock.of(device).begin() : null;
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
      Log.Slice slice = Log.Slice.onThisThread(site, start, nanos);
      long sent = copied[0] - toDevice;
      long fetched = copied[1] - toHost;
      if (flight != null) {
        Events.commitOp(flight, site, sent, fetched);
      }
      for (Log log : logs) {
        log.addCall(slice, sent, fetched);
      }
      if (queued != null) {
        GpuClock.of(site.device()).end(queued, site, logs);
      }
    } catch (OutOfMemoryError | DeviceException e) {
      // The profile lacks this call, and the program's next one meets the same fault.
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

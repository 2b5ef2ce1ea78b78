package dev.tandem.internal.profile;

import dev.tandem.internal.NativeOps;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** What one profile has seen. Its memory is bounded, however long it stays open. */
public final class Log {
  private static final int MOST_SITES = 10_000;
  private static final int MOST_SLICES = 250_000;
  private static final List<Log> OPEN = new ArrayList<>();

  /** Null while none is open. Every call reads it, so it is a plain field. */
  static Log @Nullable [] open;

  private final WeakReference<Object> owner;
  private final long start = System.nanoTime();
  private final Map<Site, Totals> totals = new HashMap<>();
  private final List<Slice> slices = new ArrayList<>();
  private final long[] copied = new long[2];
  private long dropped;
  private boolean closed;

  /** A time on a track of the trace. A GPU's track has a negative number. */
  public record Slice(Site site, long track, String trackName, long start, long nanos) {
    static final long INSTANT = -1;

    static Slice onThisThread(Site site, long start, long nanos) {
      Thread thread = Thread.currentThread();
      return new Slice(site, thread.getId(), thread.getName(), start, nanos);
    }
  }

  /** The sums of one site. */
  public static final class Totals {
    public long calls;
    public long hostNanos;
    public long deviceNanos;
    public long bytes;
    public long toDevice;
    public long toHost;
  }

  private Log(Object owner) {
    this.owner = new WeakReference<>(owner);
  }

  /** It records until it is stopped, or until its {@code owner} has been collected. */
  public static Log start(Object owner) {
    Log log = new Log(owner);
    synchronized (OPEN) {
      OPEN.add(log);
      publish();
    }
    return log;
  }

  public void stop() {
    synchronized (OPEN) {
      if (!OPEN.remove(this)) {
        return;
      }
      publish();
    }
    GpuClock.readAll();
    synchronized (this) {
      closed = true;
    }
  }

  void stopIfAbandoned() {
    if (owner.refersTo(null)) {
      stop();
    }
  }

  private static void publish() {
    open = OPEN.isEmpty() ? null : OPEN.toArray(Log[]::new);
    NativeOps.setReportsCopies(!OPEN.isEmpty());
  }

  synchronized void addCall(Slice slice, long ownNanos, long toDevice, long toHost) {
    if (keep(slice)) {
      Totals sums = totalsOf(slice.site());
      sums.calls++;
      sums.hostNanos += ownNanos;
      sums.bytes += slice.site().bytes();
      sums.toDevice += toDevice;
      sums.toHost += toHost;
    }
  }

  synchronized void addDeviceTime(Slice slice) {
    if (keep(slice)) {
      totalsOf(slice.site()).deviceNanos += slice.nanos();
    }
  }

  synchronized void addCopy(Slice slice, boolean isToDevice) {
    if (keep(slice)) {
      copied[isToDevice ? 0 : 1] += slice.site().bytes();
    }
  }

  /** Adds it to the trace if there is room, and says whether the log is still open. */
  private boolean keep(Slice slice) {
    if (!closed && slices.size() < MOST_SLICES) {
      slices.add(slice);
    } else if (!closed) {
      dropped++;
    }
    return !closed;
  }

  private Totals totalsOf(Site site) {
    Totals known = totals.get(site);
    if (known != null) {
      return known;
    }
    Site key =
        totals.size() < MOST_SITES ? site : new Site(site.op(), "other shapes", site.device(), 0);
    return totals.computeIfAbsent(key, unused -> new Totals());
  }

  /** While it is open, this waits for the GPUs that it has seen. */
  private void update() {
    boolean isOpen;
    synchronized (this) {
      isOpen = !closed;
    }
    if (isOpen) {
      GpuClock.readAll();
    }
  }

  public <R> List<R> rows(BiFunction<Site, Totals, R> row) {
    update();
    synchronized (this) {
      return totals.entrySet().stream().map(it -> row.apply(it.getKey(), it.getValue())).toList();
    }
  }

  public List<Slice> slices() {
    update();
    synchronized (this) {
      return List.copyOf(slices);
    }
  }

  /** As {@link System#nanoTime} counts. */
  public long startTime() {
    return start;
  }

  public synchronized long copied(boolean toDevice) {
    return copied[toDevice ? 0 : 1];
  }

  public synchronized long dropped() {
    return dropped;
  }
}

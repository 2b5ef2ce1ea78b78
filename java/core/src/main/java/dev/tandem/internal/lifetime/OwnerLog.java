package dev.tandem.internal.lifetime;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The owners that one thread makes for a while, and where. It serves tandem-junit's leak check. */
public final class OwnerLog {
  private static final ThreadLocal<@Nullable OwnerLog> CURRENT = new ThreadLocal<>();

  /** While it is 0, as in any program but a test, an owner costs one read here. */
  private static final AtomicInteger RUNNING = new AtomicInteger();

  private record Entry(Owner owner, Throwable origin) {}

  private final List<Entry> entries = new ArrayList<>();
  private final @Nullable OwnerLog outer = CURRENT.get();
  private int pruneAt = 64;

  private OwnerLog() {}

  /** Starts to log this thread's new owners. */
  public static OwnerLog start() {
    OwnerLog log = new OwnerLog();
    CURRENT.set(log);
    RUNNING.incrementAndGet();
    return log;
  }

  /** Stops, on the same thread, and returns the user's line for each owner that is still open. */
  public List<String> stop() {
    CURRENT.set(outer);
    RUNNING.decrementAndGet();
    prune();
    return entries.stream().map(entry -> Tracing.site(entry.origin)).toList();
  }

  static Owner note(Owner owner) {
    OwnerLog log = RUNNING.get() == 0 ? null : CURRENT.get();
    if (log != null) {
      log.entries.add(new Entry(owner, new Throwable()));
      if (log.entries.size() == log.pruneAt) {
        log.prune();
      }
    }
    return owner;
  }

  private void prune() {
    entries.removeIf(entry -> entry.owner.isClosed());
    pruneAt = 2 * entries.size() + 64;
  }
}

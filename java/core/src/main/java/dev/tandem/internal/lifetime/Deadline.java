package dev.tandem.internal.lifetime;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The {@link System#nanoTime} at which a scope's timeout has passed. */
public record Deadline(long nanoTime, Duration timeout) {
  /** Over a century, and short enough for the difference of two deadlines. */
  private static final long LONGEST = Long.MAX_VALUE / 2;

  /** The earlier of {@code outer} and the end of a {@code timeout} that starts now. */
  static @Nullable Deadline earlier(@Nullable Deadline outer, @Nullable Duration timeout) {
    if (timeout == null) {
      return outer;
    }
    long nanos = Math.max(0, Math.min(TimeUnit.NANOSECONDS.convert(timeout), LONGEST));
    long end = System.nanoTime() + nanos;
    return outer != null && outer.nanoTime - end <= 0 ? outer : new Deadline(end, timeout);
  }

  public boolean hasPassed() {
    return System.nanoTime() - nanoTime >= 0;
  }
}

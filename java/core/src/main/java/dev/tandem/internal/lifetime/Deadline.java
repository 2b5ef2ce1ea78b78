package dev.tandem.internal.lifetime;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The {@link System#nanoTime} at which the time that a scope is {@code allowed} is up. */
public record Deadline(long nanoTime, Duration allowed) {
  /** Over a century, and short enough for the difference of two deadlines. */
  private static final long LONGEST = Long.MAX_VALUE / 2;

  /** The earlier of {@code outer} and the end of an {@code allowed} time that starts now. */
  static @Nullable Deadline earlier(@Nullable Deadline outer, @Nullable Duration allowed) {
    if (allowed == null) {
      return outer;
    }
    long nanos = Math.max(0, Math.min(TimeUnit.NANOSECONDS.convert(allowed), LONGEST));
    long end = System.nanoTime() + nanos;
    return outer != null && outer.nanoTime - end <= 0 ? outer : new Deadline(end, allowed);
  }

  public boolean hasPassed() {
    return System.nanoTime() - nanoTime >= 0;
  }
}

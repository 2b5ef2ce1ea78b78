package dev.tandem.internal.lifetime;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What a new scope sets for the calls in it. Where it sets nothing, the scope around it holds. */
public record Settings(
    @Nullable Owner budget, int threads, @Nullable Object device, @Nullable Duration timeAllowed) {
  public static final Settings NONE = new Settings(null, Integer.MAX_VALUE, null, null);

  /** Whether it restricts a call in any way. */
  public boolean limits() {
    return budget != null || threads != Integer.MAX_VALUE || timeAllowed != null;
  }
}

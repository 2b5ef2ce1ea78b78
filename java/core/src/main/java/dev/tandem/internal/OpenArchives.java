package dev.tandem.internal;

import dev.tandem.internal.lifetime.Cleanables;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Scopes;
import java.nio.file.Path;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Knows what the end of an archive would give back: a file, or the bytes of a stream. */
public final class OpenArchives {
  /** The handles of those whose bytes may count against a budget. */
  private static final Map<Owner, Long> BUDGETED = new WeakHashMap<>();

  private OpenArchives() {}

  /** Notes one that this thread has just opened. {@code file} is null if it was read to memory. */
  public static void add(Owner archive, @Nullable Path file) {
    if (file != null) {
      HeldFiles.add(archive.identity(), file);
    } else if (Scopes.policy() != 0) {
      synchronized (BUDGETED) {
        BUDGETED.put(archive, archive.identity());
      }
    }
  }

  /** {@code full} is as for {@link Collector#relieve}. */
  public static boolean wouldRelieve(long handle, long full) {
    if (HeldFiles.isHeldBy(handle)) {
      return false;
    } else if (full == Collector.PROCESS) {
      return true;
    } else if (full == Collector.MANAGER) {
      // Whose blocks it has is not known, and a manager may refuse often.
      return Cleanables.grown;
    }
    synchronized (BUDGETED) {
      return BUDGETED.containsValue(handle);
    }
  }
}

package dev.tandem.internal.call;

import dev.tandem.Tensor;
import dev.tandem.internal.lifetime.Owner;
import org.jspecify.annotations.Nullable;

/** Stands between calls and the backend while any thread computes a gradient. */
public abstract class Recorder {
  /** Not volatile: a thread that was given work after it was set sees it, which is enough. */
  private static @Nullable Recorder current;

  private static int users;

  public static @Nullable Recorder current() {
    return current;
  }

  /** Makes it the current one, until as many {@link #release}s. */
  public final void acquire() {
    synchronized (Recorder.class) {
      users++;
      current = this;
    }
  }

  public static synchronized void release() {
    if (--users == 0) {
      current = null;
    }
  }

  /** Does what {@link Call#runWith} says, through {@link Call#runUnrecorded(Tensor[])}. */
  public abstract Tensor[] run(Call call, Tensor[] outputs);

  /** Whether a gradient that any thread is computing must hear of ops on the owner's storage. */
  public abstract boolean isTracking(Owner owner);

  /** For a write that is no op's, such as that of {@code setDouble}. */
  public abstract void beforeDirectWrite(String op, Tensor tensor);
}

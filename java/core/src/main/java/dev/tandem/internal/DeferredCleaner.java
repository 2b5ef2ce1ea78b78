package dev.tandem.internal;

import static dev.tandem.internal.JdkMembers.field;
import static dev.tandem.internal.JdkMembers.get;
import static dev.tandem.internal.JdkMembers.set;

import dev.tandem.InternalException;
import dev.tandem.internal.lifetime.Reaper;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.IdentityHashMap;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * Makes {@code Unsafe.invokeCleaner}, by which Netty and Lucene free a buffer, wait for its
 * tensors.
 *
 * <p>Meanwhile the buffer has a cleaner that does nothing, and shows whether it was invoked. That
 * one is made of the JDK's classes alone, so a tensor that is never closed keeps no class loader.
 */
@SuppressWarnings("ReferenceEquality")
final class DeferredCleaner {
  private static final Class<?> DIRECT = ByteBuffer.allocateDirect(0).getClass();
  private static final @Nullable Field PARENT = field(DIRECT, "att");
  private static final @Nullable Field SLOT = field(DIRECT, "cleaner");

  /** A cleaner that has run links to itself. Null on a JDK whose cleaners are of another kind. */
  private static final @Nullable Field NEXT = SLOT == null ? null : field(SLOT.getType(), "next");

  private static final @Nullable Method CLEAN =
      SLOT == null ? null : JdkMembers.method(SLOT.getType(), "clean");

  private static final @Nullable Constructor<?> MAKE =
      NEXT == null ? null : JdkMembers.accessible(NEXT.getType().getDeclaredConstructors()[0]);

  /** By the buffer that has the cleaner. The class's lock guards it, and the counts. */
  private static final IdentityHashMap<Object, DeferredCleaner> HELD = new IdentityHashMap<>();

  /** Once it is cancelled it does nothing, and has let go of our lambda. */
  private static final FutureTask<Boolean> NOTHING = new FutureTask<>(() -> true);

  static {
    NOTHING.cancel(false);
  }

  private final Object cleaner;
  private final Object standIn;
  private int holds;

  private DeferredCleaner(Object cleaner, Constructor<?> make) {
    this.cleaner = cleaner;
    try {
      this.standIn = make.newInstance(null, NOTHING);
    } catch (ReflectiveOperationException e) {
      throw new InternalException(e.toString());
    }
  }

  /** Defers the cleaner of a buffer, or of the one that it is a view of, until the result runs. */
  static synchronized Runnable hold(ByteBuffer direct) {
    ByteBuffer root = get(PARENT, direct) instanceof ByteBuffer parent ? parent : direct;
    Object current = get(SLOT, root);
    if (current == null || SLOT == null || MAKE == null || CLEAN == null) {
      return () -> {};
    }
    if (hasRun(current)) {
      throw new IllegalStateException("wrap: the buffer's memory has been freed");
    }
    DeferredCleaner deferred = HELD.get(root);
    if (deferred == null) {
      deferred = new DeferredCleaner(current, MAKE);
      HELD.put(root, deferred);
      set(SLOT, root, deferred.standIn);
    }
    deferred.holds++;
    DeferredCleaner held = deferred;
    Field slot = SLOT;
    Method clean = CLEAN;
    return () -> {
      if (release(held, root, slot)) {
        if (hasRun(held.standIn)) {
          JdkMembers.call(clean, held.cleaner);
        } else if (!BufferOwners.isMapped(root)) {
          Reaper.unwrapped(root.capacity());
        }
      }
    };
  }

  /** Says whether the buffer has its cleaner back. */
  private static synchronized boolean release(DeferredCleaner deferred, Object root, Field slot) {
    if (--deferred.holds > 0) {
      return false;
    }
    HELD.remove(root);
    // If another class loader holds it too, the garbage collector frees it in the end.
    boolean isLast = get(slot, root) == deferred.standIn;
    if (isLast) {
      set(slot, root, deferred.cleaner);
    }
    return isLast;
  }

  private static boolean hasRun(Object cleaner) {
    return get(NEXT, cleaner) == cleaner;
  }
}

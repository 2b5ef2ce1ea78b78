package dev.tandem.internal;

import static dev.tandem.internal.JdkMembers.call;
import static dev.tandem.internal.JdkMembers.field;
import static dev.tandem.internal.JdkMembers.get;
import static dev.tandem.internal.JdkMembers.method;

import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import org.jspecify.annotations.Nullable;

/** Keeps whoever owns a direct buffer's memory from freeing it: an arena, or a cleaner. */
final class BufferOwners {
  private static final @Nullable Field SEGMENT = field(Buffer.class, "segment");
  private static final @Nullable Field FILE = field(MappedByteBuffer.class, "fd");

  private BufferOwners() {}

  /** Whether the JDK mapped it from a file. */
  static boolean isMapped(ByteBuffer direct) {
    return get(FILE, direct) != null;
  }

  /**
   * Holds the memory until the result runs.
   *
   * @throws IllegalStateException if it was freed already
   */
  static Runnable hold(ByteBuffer direct) {
    Runnable release =
        get(SEGMENT, direct) == null ? DeferredCleaner.hold(direct) : Arenas.acquire(direct);
    return () -> {
      release.run();
      Reference.reachabilityFence(direct);
    };
  }

  /** An arena that is acquired refuses to close, as it does during a channel's read. */
  private static final class Arenas {
    /** A session was called a scope before Java 19. */
    static final @Nullable Method SESSION =
        method(Buffer.class, Runtime.version().feature() < 19 ? "scope" : "session");

    /** On Java 17 the first gives a handle, which the second takes. */
    static final @Nullable Method ACQUIRE = ofSession("acquire");

    static final @Nullable Method RELEASE = ofSession("release");

    /** The buffer whose memory it is, in the session of {@code MemorySegment.ofBuffer}. */
    static final @Nullable Field SOURCE =
        field(JdkMembers.type("jdk.internal.foreign.GlobalSession$HeapSession"), "ref");

    static @Nullable Method ofSession(String name) {
      String suffix = Runtime.version().feature() == 17 ? "" : "0";
      return SESSION == null ? null : method(SESSION.getReturnType(), name + suffix);
    }

    static Runnable acquire(ByteBuffer direct) {
      if (SESSION == null || ACQUIRE == null || RELEASE == null) {
        throw new UnsupportedOperationException(
            "wrap: an arena cannot be held open on this JDK; use ByteBuffer.allocateDirect");
      }
      Method release = RELEASE;
      Object session = call(SESSION, direct);
      if (SOURCE != null
          && SOURCE.getDeclaringClass().isInstance(session)
          && get(SOURCE, session) instanceof ByteBuffer source) {
        return hold(source);
      }
      Object handle = call(ACQUIRE, session);
      Object[] arguments = release.getParameterCount() == 0 ? new Object[0] : new Object[] {handle};
      return () -> call(release, session, arguments);
    }
  }
}

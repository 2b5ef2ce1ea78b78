package dev.tandem.internal.lifetime;

import dev.tandem.internal.Events;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Where each open handle was made. It costs a stack trace an allocation, so it is off by default.
 */
public final class Tracing {
  private static final Map<Long, Throwable> SITES = new ConcurrentHashMap<>();

  private static volatile boolean on = Boolean.getBoolean("tandem.trace");

  private Tracing() {}

  public static boolean isOn() {
    return on || Events.isVerbose();
  }

  public static void setOn(boolean enabled) {
    on = enabled;
  }

  static void remember(long handle) {
    if (isOn()) {
      SITES.put(handle, new Throwable("allocated here"));
    }
  }

  static void forget(long handle) {
    if (!SITES.isEmpty()) {
      SITES.remove(handle);
    }
  }

  public static @Nullable Throwable origin(long handle) {
    return SITES.get(handle);
  }

  /** The trace, a frame a line. */
  public static String lines(Throwable trace) {
    StringBuilder text = new StringBuilder();
    for (StackTraceElement frame : trace.getStackTrace()) {
      text.append("\tat ").append(frame).append('\n');
    }
    return text.toString();
  }

  /** The first frame that is neither Tandem's nor the JDK's. */
  public static String site(Throwable trace) {
    for (StackTraceElement frame : trace.getStackTrace()) {
      if (!frame.getClassName().startsWith("java.") && !isOurs(frame.getClassName())) {
        return frame.toString();
      }
    }
    return "an unknown place";
  }

  /** Examples and tests share our package names, so it asks where the class came from. */
  private static boolean isOurs(String className) {
    try {
      return className.startsWith("dev.tandem.")
          && Class.forName(className, false, Tracing.class.getClassLoader()).getProtectionDomain()
              == Tracing.class.getProtectionDomain();
    } catch (ClassNotFoundException e) {
      return false;
    }
  }
}

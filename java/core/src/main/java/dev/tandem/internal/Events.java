package dev.tandem.internal;

import dev.tandem.internal.profile.Site;
import dev.tandem.internal.profile.Span;
import dev.tandem.memory.MemorySpace;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/** Passes the backend's allocations, transfers and pressure to the log and to Flight Recorder. */
public final class Events {
  static final int ALLOCATED = Abi.EventKind.ALLOCATED;
  static final int RELEASED = Abi.EventKind.RELEASED;
  static final int TO_DEVICE = Abi.EventKind.TO_DEVICE;
  static final int TO_HOST = Abi.EventKind.TO_HOST;
  static final int PRESSURE = Abi.EventKind.PRESSURE;

  private static volatile boolean verbose;

  private Events() {}

  public static void setVerbose(boolean on) {
    verbose = on;
    NativeOps.setVerbose(on);
  }

  public static boolean isVerbose() {
    return verbose;
  }

  static void report(int kind, int space, long bytes) {
    if (verbose) {
      String format =
          switch (kind) {
            case ALLOCATED -> "allocated %d bytes in %s";
            case RELEASED -> "released %d bytes in %s";
            case TO_DEVICE -> "copied %d bytes to %s";
            case TO_HOST -> "copied %d bytes from %s";
            default -> "emptied the caches at %d bytes, for a request in %s";
          };
      Log.LOGGER.log(Level.INFO, format.formatted(bytes, MemorySpace.byId(space)));
    }
    if (kind == TO_DEVICE || kind == TO_HOST) {
      Span.noteCopy(MemorySpace.byId(space).devices().get(0), kind == TO_DEVICE, bytes);
    }
    if (Jfr.PRESENT && FlightEvents.isRecording()) {
      FlightEvents.commit(kind, MemorySpace.byId(space).toString(), bytes);
    }
  }

  /** An op's event for {@link #commitOp}, or null unless Flight Recorder wants one. */
  public static @Nullable Object beginOp() {
    return Jfr.PRESENT && FlightEvents.isRecording() ? FlightEvents.beginOp() : null;
  }

  public static void commitOp(Object event, Site site, long nanos, long toDevice, long toHost) {
    FlightEvents.commitOp(event, site, nanos, toDevice, toHost);
  }

  static void reportWrongKernel(int space, Op op) {
    Log.LOGGER.log(
        Level.WARNING,
        "a kernel of %s on %s gave a wrong result; the CPU's stands, and will check each later one"
            .formatted(op.name(), MemorySpace.byId(space).devices().get(0)));
  }

  public static void warn(String message, @Nullable Throwable cause) {
    Log.LOGGER.log(Level.WARNING, message, cause);
  }

  /** Finding a logger is slow, so it waits for the first message. */
  private static final class Log {
    static final Logger LOGGER = System.getLogger("dev.tandem");
  }

  /** A trimmed runtime may lack the module. */
  private static final class Jfr {
    static final boolean PRESENT = ModuleLayer.boot().findModule("jdk.jfr").isPresent();
  }
}

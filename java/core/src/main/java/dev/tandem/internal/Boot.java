package dev.tandem.internal;

import dev.tandem.internal.lifetime.Collector;
import dev.tandem.internal.lifetime.Reaper;
import dev.tandem.internal.loader.NativeLibrary;
import java.util.Locale;

/** What happens once, after the library is loaded and before any other call. */
public final class Boot {
  /** Room for the JVM's own stacks, code and metadata, beside its heap. */
  public static final long JVM_RESERVE = 192L << 20;

  private static final int MOST_THREADS = 1024;

  private Boot() {}

  static void start(long expectedAbi) {
    if (NativeOps.abiHash() != expectedAbi) {
      throw new UnsatisfiedLinkError(
          "The native library is from another build of Tandem than this jar. Check"
              + " -Dtandem.library");
    }
    NativeOps.initialize();
    String limit = System.getProperty("tandem.memory.limit");
    NativeOps.setMemoryLimit(
        limit == null
            ? defaultLimit(NativeOps.totalRam(), Runtime.getRuntime().maxMemory())
            : parseSize("tandem.memory.limit", limit));
    String threads = System.getProperty("tandem.threads");
    // The JVM's count follows the container's quota and -XX:ActiveProcessorCount.
    long count =
        threads == null
            ? Math.min(Runtime.getRuntime().availableProcessors(), MOST_THREADS)
            : parseSize("tandem.threads", threads);
    NativeOps.setThreads((int) Math.min(count, Integer.MAX_VALUE));
    String instructionSet = System.getProperty("tandem.instructionSet");
    if (instructionSet != null) {
      NativeOps.selectInstructionSet(instructionSet);
    } else {
      String differing = NativeOps.checkAvx512();
      if (!differing.isEmpty()) {
        Events.warn(differing + " gave a wrong result with AVX-512, so Tandem uses AVX2", null);
      }
    }
    if (Boolean.getBoolean("tandem.verbose")) {
      Events.setVerbose(true);
    }
    Reaper.start();
    if (NativeLibrary.hasOtherLoaders || NativeOps.wasUnloaded()) {
      // After a redeploy the old application's tensors count against no limit of ours, and nothing
      // in the Java heap would prompt their collection. Redeploys take turns with two copies of the
      // library.
      Collector.collectNow();
    }
  }

  /** What the Java heap and the JVM leave of the RAM, but at least a sixteenth of it. */
  static long defaultLimit(long ram, long maxHeap) {
    long left = ram - Math.min(maxHeap, ram) - Math.max(JVM_RESERVE, ram / 16);
    return Math.max(left, ram / 16);
  }

  /** A whole number with an optional k, m, g or t, as in the JVM's own flags. */
  static long parseSize(String property, String text) {
    String size = text.trim().toLowerCase(Locale.ROOT);
    int unit = size.isEmpty() ? 0 : "kmgt".indexOf(size.charAt(size.length() - 1)) + 1;
    try {
      long number = Long.parseUnsignedLong(unit == 0 ? size : size.substring(0, size.length() - 1));
      return Math.multiplyExact(number, 1L << (10 * unit));
    } catch (NumberFormatException | ArithmeticException e) {
      throw new IllegalArgumentException(
          "-D" + property + "=" + text + " is not a whole number with an optional k, m, g or t", e);
    }
  }
}

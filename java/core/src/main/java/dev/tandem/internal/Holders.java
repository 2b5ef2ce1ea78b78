package dev.tandem.internal;

import dev.tandem.internal.lifetime.Tracing;
import java.util.HashMap;
import java.util.Map;

/** Says who holds the memory. */
public final class Holders {
  private static final int LARGEST = 5;

  private Holders() {}

  /** A sentence to append, on the largest open buffers. Empty if there is none. */
  public static String largest() {
    long[] rows = NativeOps.largestBuffers(LARGEST);
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < rows.length; i += 3) {
      text.append(i == 0 ? ". Largest holders: " : "; ").append(rows[i + 1]).append(" bytes in ");
      text.append(rows[i + 2]).append(' ').append(DTypes.ofHandle(rows[i]).numpyName());
      Throwable origin = Tracing.origin(rows[i]);
      text.append(origin == null ? "" : " from " + Tracing.site(origin));
    }
    return text.toString();
  }

  /** A line for each place that made buffers which are still open, most bytes first. */
  public static String bySite() {
    record Total(long buffers, long bytes) {}
    long[] rows = NativeOps.largestBuffers(Integer.MAX_VALUE);
    Map<String, Total> totals = new HashMap<>();
    for (int i = 0; i < rows.length; i += 3) {
      Throwable origin = Tracing.origin(rows[i]);
      totals.merge(
          origin == null ? "places not traced (Memory.setTracing)" : Tracing.site(origin),
          new Total(1, rows[i + 1]),
          (a, b) -> new Total(a.buffers + b.buffers, a.bytes + b.bytes));
    }
    StringBuilder text = new StringBuilder();
    totals.entrySet().stream()
        .sorted((a, b) -> Long.compare(b.getValue().bytes, a.getValue().bytes))
        .forEach(
            site ->
                text.append(
                    "%d bytes in %d buffers from %s\n"
                        .formatted(site.getValue().bytes, site.getValue().buffers, site.getKey())));
    return text.toString();
  }
}

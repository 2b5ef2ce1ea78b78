package dev.tandem.examples.text;

import java.io.PrintStream;

/**
 * A bar that is redrawn in place on a terminal. Gradle passes on whole lines, so there it adds one.
 */
final class ProgressBar implements AutoCloseable {
  private static final int WIDTH = 30;

  @SuppressWarnings("SystemConsoleNull")
  private final boolean terminal = System.console() != null;

  private final PrintStream out;
  private final String label;
  private final long total;
  private long done;
  private long drawnAt = System.nanoTime();

  /** A negative total is not known. */
  ProgressBar(PrintStream out, String label, long total) {
    this.out = out;
    this.label = label;
    this.total = total;
  }

  void add(long amount) {
    done += amount;
    if (done != total && System.nanoTime() - drawnAt > (terminal ? 1e8 : 2e9)) {
      draw(terminal ? "\r" : "\n");
    }
  }

  private void draw(String end) {
    drawnAt = System.nanoTime();
    int percent = total > 0 ? (int) Math.min(100, 100 * done / total) : 0;
    String bar = "#".repeat(percent * WIDTH / 100);
    out.print(label + " [" + bar + " ".repeat(WIDTH - bar.length()) + "] ");
    out.print((total < 0 ? done + " so far" : percent + "%") + end);
    out.flush();
  }

  @Override
  public void close() {
    draw("\n");
  }
}

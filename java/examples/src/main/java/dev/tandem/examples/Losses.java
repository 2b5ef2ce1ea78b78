package dev.tandem.examples;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The loss of each step of a run. It prints the progress, and draws the whole as SVG. */
public final class Losses {
  private static final int LINES = 20;
  private static final int GRID = 4;
  private static final int LEFT = 60;
  private static final int TOP = 40;
  private static final int WIDTH = 640;
  private static final int HEIGHT = 300;

  private final PrintStream out;
  private final double[] losses;
  private final int stretch;
  private final long start = System.nanoTime();
  private int done;

  /** For a run of that many steps. */
  public Losses(long steps, PrintStream out) {
    this.out = out;
    losses = new double[Math.toIntExact(steps)];
    stretch = Math.max(1, losses.length / LINES);
  }

  /** Takes the next step's loss. */
  public void add(double loss) {
    if (!Double.isFinite(loss)) {
      throw new IllegalArgumentException(
          "the loss of step " + (done + 1) + " is " + loss + ": try a lower --rate");
    }
    losses[done++] = loss;
    if (done % stretch == 0 || done == losses.length) {
      double seconds = (System.nanoTime() - start) / 1e9;
      out.println(
          format(
              "step %5d of %d  loss %.4f  %.1f s", done, losses.length, mean(done - 1), seconds));
    }
  }

  /** Over the stretch that ends with that step. */
  private double mean(int step) {
    return Arrays.stream(losses, Math.max(0, step + 1 - stretch), step + 1).average().orElse(0);
  }

  /** Writes a chart of each step's loss, under its running mean. */
  public void draw(String title, Path file) throws IOException {
    double most = Arrays.stream(losses).max().orElse(0) + Double.MIN_NORMAL;
    StringBuilder svg = new StringBuilder();
    svg.append(
        format(
            """
            <svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
            <rect width="100%%" height="100%%" fill="white"/>
            """,
            LEFT + WIDTH + 40, TOP + HEIGHT + 50));
    svg.append(
        text(LEFT, 24, "start", title + ": each step's loss, and the mean of the last " + stretch));
    for (int i = 0; i <= GRID; i++) {
      int y = TOP + HEIGHT - HEIGHT * i / GRID;
      svg.append(format("<path d=\"M%d %dh%d\" stroke=\"#ddd\"/>\n", LEFT, y, WIDTH));
      svg.append(text(LEFT - 8, y + 4, "end", format("%.3g", most * i / GRID)));
      String step = String.valueOf((long) done * i / GRID);
      svg.append(text(LEFT + WIDTH * i / GRID, TOP + HEIGHT + 18, "middle", step));
    }
    svg.append(text(LEFT + WIDTH / 2, TOP + HEIGHT + 38, "middle", "step"));
    svg.append(curve(step -> losses[step] / most, "#b5cde8"));
    svg.append(curve(step -> mean(step) / most, "#1d5fa8"));
    Files.createDirectories(file.toAbsolutePath().getParent());
    Files.writeString(file, svg.append("</svg>\n"));
    out.println("The loss is drawn in " + file);
  }

  private String curve(IntToDoubleFunction height, String colour) {
    String points =
        IntStream.range(0, done)
            .mapToObj(
                step ->
                    format(
                        "%.1f,%.1f",
                        LEFT + WIDTH * (step + 1.0) / done,
                        TOP + HEIGHT * (1 - height.applyAsDouble(step))))
            .collect(Collectors.joining(" "));
    return format(
        "<polyline points=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\"/>\n",
        points, colour);
  }

  private static String text(int x, int y, String anchor, String words) {
    return format("<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, words);
  }

  @SuppressWarnings("AnnotateFormatMethod") // Its annotation would be a dependency.
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}

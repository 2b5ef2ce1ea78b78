package dev.tandem.examples;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.plot.Plots;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;

/** The loss of each step of a run. It prints the progress, and draws the whole as SVG. */
public final class Losses {
  private static final int LINES = 20;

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
          String.format(
              Locale.ROOT,
              "step %5d of %d  loss %.4f  %.1f s",
              done,
              losses.length,
              mean(done - 1),
              seconds));
    }
  }

  /** Over the stretch that ends with that step. */
  private double mean(int step) {
    return Arrays.stream(losses, Math.max(0, step + 1 - stretch), step + 1).average().orElse(0);
  }

  /** Writes a chart of each step's loss, under its running mean. */
  public void draw(String title, Path file) throws IOException {
    Files.createDirectories(file.toAbsolutePath().getParent());
    try (Scope scope = Scope.open()) {
      Tensor steps = Tensors.arange(DType.INT64, done).add(1);
      Tensor means = Tensors.of(IntStream.range(0, done).mapToDouble(this::mean).toArray());
      Plots.line(steps, Tensors.of(Arrays.copyOf(losses, done)))
          .plus(Plots.line(steps, means))
          .withLegend("each step", "mean of the last " + stretch)
          .withTitle(title)
          .withXLabel("step")
          .withYLabel("loss")
          .save(file);
    }
    out.println("The loss is drawn in " + file);
  }
}

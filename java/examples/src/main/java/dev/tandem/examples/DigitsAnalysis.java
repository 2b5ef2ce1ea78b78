package dev.tandem.examples;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Pictures;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.Svd;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Finds the principal components of the digits, draws them, and classifies by least squares. */
public final class DigitsAnalysis {
  private static final String USAGE = "[PICTURE.png]";
  private static final int DRAWN = 8;

  private DigitsAnalysis() {}

  /** Prints how well a few components do, and saves a picture of the first ones. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.out, System.err));
  }

  static int run(List<String> args, PrintStream out, PrintStream err) {
    return Command.run(USAGE, args, out, err, command -> analyse(command.operands(), out));
  }

  private static void analyse(List<String> operands, PrintStream out) throws IOException {
    if (operands.size() > 1) {
      throw new IllegalArgumentException("one picture is written, not " + operands.size());
    }
    Path picture = Path.of(operands.isEmpty() ? "build/components.png" : operands.get(0));
    out.println(Digits.CREDIT);
    try (Scope scope = Scope.open()) {
      Digits digits = Digits.load();
      Tensor pixels = digits.pixels().castTo(DType.FLOAT64);
      Tensor centred = pixels.sub(pixels.get(Digits.KNOWN).mean(0));
      Svd svd = Linalg.svd(centred.get(Digits.KNOWN), /* fullMatrices= */ false);
      Tensor variance = svd.s().square();
      Tensor explained = variance.cumsum(0).div(variance.sum());
      for (int count : new int[] {2, 8, 32}) {
        Tensor features = centred.mmul(svd.vh().get(Index.until(count)).transpose());
        out.printf(
            Locale.ROOT,
            "%2d components hold %.2f%% of the variance; least squares gets %d of %d right%n",
            count,
            100 * explained.getDouble(count - 1),
            correctByLeastSquares(features, digits.labels()),
            features.get(Digits.UNKNOWN).size(0));
      }
      Pictures.writeHeatMap(sideBySide(svd.vh().get(Index.until(DRAWN))), picture);
    }
    out.println("The first " + DRAWN + " components are in " + picture);
  }

  /** Fits a score for each class to the known digits, and counts the others that it gets right. */
  private static long correctByLeastSquares(Tensor features, Tensor labels) {
    Tensor design = Tensors.concat(1, features, Tensors.ones(DType.FLOAT64, features.size(0), 1));
    Tensor targets = labels.get(Digits.KNOWN).oneHot(DType.FLOAT64, 10);
    Tensor weights = Linalg.lstsq(design.get(Digits.KNOWN), targets).solution();
    Tensor guesses = design.get(Digits.UNKNOWN).mmul(weights).argMax(1);
    return guesses.eq(labels.get(Digits.UNKNOWN)).sum().getLong();
  }

  /**
   * Lays 8×8 images out in two rows. A component's sign is free, so its largest pixel is made
   * positive.
   */
  private static Tensor sideBySide(Tensor components) {
    Tensor peaks = components.takeAlongAxis(components.abs().argMax(1).expandDims(1), 1);
    Tensor images = components.mul(peaks.sign()).reshape(2, -1, 8, 8);
    Tensor framed =
        images.pad(new long[][] {{0, 0}, {0, 0}, {1, 1}, {1, 1}}, Double.NEGATIVE_INFINITY);
    return framed.permute(0, 2, 1, 3).reshape(2 * framed.size(2), -1);
  }
}

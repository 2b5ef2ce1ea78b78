package dev.tandem.io;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Cancellation;
import java.awt.image.BufferedImage;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;

/** Paints what {@link Pictures#heatMap} describes. */
final class HeatMap {
  /** From the least value to the greatest. Each is lighter than the last, so it reads in grey. */
  private static final int[] RAMP = {0x201050, 0x305090, 0x209090, 0x60c860, 0xfff030};

  private static final int NAN_COLOR = 0xff00ff;
  private static final int SMALL_MAP_PIXELS = 512;

  private HeatMap() {}

  static BufferedImage draw(Tensor matrix) {
    double[] values;
    try (Cancellation.Shield shield = Cancellation.shield();
        Scope scope = Scope.open()) {
      values = matrix.castTo(DType.FLOAT64).toDoubleArray();
    }
    DoubleSummaryStatistics finite =
        Arrays.stream(values).filter(Double::isFinite).summaryStatistics();
    int rows = (int) matrix.size(0);
    int columns = (int) matrix.size(1);
    int side = Math.max(1, SMALL_MAP_PIXELS / Math.max(rows, columns));
    BufferedImage image =
        new BufferedImage(columns * side, rows * side, BufferedImage.TYPE_INT_RGB);
    int[] line = new int[columns * side];
    for (int row = 0; row < rows; row++) {
      for (int column = 0; column < columns; column++) {
        int color = color(values[row * columns + column], finite.getMin(), finite.getMax());
        Arrays.fill(line, column * side, (column + 1) * side, color);
      }
      for (int y = row * side; y < (row + 1) * side; y++) {
        image.getRaster().setDataElements(0, y, line.length, 1, line);
      }
    }
    return image;
  }

  private static int color(double value, double least, double greatest) {
    if (Double.isNaN(value)) {
      return NAN_COLOR;
    }
    if (Double.isInfinite(value) || least == greatest) {
      return RAMP[value == Double.POSITIVE_INFINITY ? RAMP.length - 1 : 0];
    }
    double scale = Double.isInfinite(greatest - least) ? 0.5 : 1;
    double share = (value * scale - least * scale) / (greatest * scale - least * scale);
    double position = share * (RAMP.length - 1);
    int stop = Math.min((int) position, RAMP.length - 2);
    int color = 0;
    for (int shift = 0; shift < 24; shift += 8) {
      int from = (RAMP[stop] >> shift) & 0xff;
      int to = (RAMP[stop + 1] >> shift) & 0xff;
      color |= (int) Math.round(from + (to - from) * (position - stop)) << shift;
    }
    return color;
  }
}

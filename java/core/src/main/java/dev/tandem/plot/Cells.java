package dev.tandem.plot;

/** Counts marks in a grid over the axes, so that any number of them takes a bounded drawing. */
final class Cells {
  private final double left;
  private final double top;
  private final double side;
  private final int columns;
  private final int[] counts;
  private int most;

  Cells(Axis x, Axis y, double side) {
    this.side = side;
    left = x.least();
    top = y.least();
    // A mark on the far edge may be rounded past it.
    columns = (int) ((x.greatest() - left) / side) + 2;
    counts = new int[columns * ((int) ((y.greatest() - top) / side) + 2)];
  }

  void add(double x, double y) {
    int cell = cell((x - left) / side, (y - top) / side);
    counts[cell]++;
    most = Math.max(most, counts[cell]);
  }

  /** Marks each cell along a segment, without counting. */
  void cover(double x0, double y0, double x1, double y1) {
    int steps = (int) (Math.max(Math.abs(x1 - x0), Math.abs(y1 - y0)) / side) + 1;
    double column = (x0 - left) / side;
    double row = (y0 - top) / side;
    double across = (x1 - x0) / side / steps;
    double down = (y1 - y0) / side / steps;
    for (int i = 0; i <= steps; i++) {
      counts[cell(column, row)] = 1;
      column += across;
      row += down;
    }
  }

  private int cell(double column, double row) {
    return ((int) (row + 0.5)) * columns + (int) (column + 0.5);
  }

  /** The count of the fullest cell. */
  int most() {
    return most;
  }

  /** A stroke along each run of cells in a row that have at least {@code count} marks. */
  Polylines runs(int count) {
    Polylines runs = new Polylines();
    for (int row = 0; row < counts.length / columns; row++) {
      int length = 0;
      for (int column = 0; column <= columns; column++) {
        if (column < columns && counts[row * columns + column] >= count) {
          length++;
        } else if (length > 0) {
          double y = top + row * side;
          runs.moveTo(left + (column - length) * side, y).lineTo(left + (column - 1) * side, y);
          length = 0;
        }
      }
    }
    return runs;
  }
}

package dev.tandem.plot;

import org.jspecify.annotations.Nullable;

/**
 * Takes the points of a line in order, and keeps what shows. Segments are cut at the axes. Of the
 * points that follow each other in one column of pixels, it keeps the first, the last, the highest
 * and the lowest, so no peak is lost. A line that still has too many, because it turns back or
 * breaks often, is kept as the pixels that it covers.
 */
final class Line {
  private final Axis xAxis;
  private final Axis yAxis;
  private final int mostPoints;
  private final Polylines kept = new Polylines();
  private @Nullable Cells covered;

  private double lastX = Double.NaN;
  private double lastY = Double.NaN;

  /** The end of what has been drawn, and whether the next segment may start there. */
  private double penX;

  private double penY;
  private boolean penDown;

  /** The points in the current column of pixels that wait to be drawn. */
  private int column;

  private int waiting;
  private final Point highest = new Point();
  private final Point lowest = new Point();
  private final Point latest = new Point();

  private static final class Point {
    double x;
    double y;
    int order;

    void set(double newX, double newY, int newOrder) {
      x = newX;
      y = newY;
      order = newOrder;
    }
  }

  Line(Axis xAxis, Axis yAxis, int mostPoints) {
    this.xAxis = xAxis;
    this.yAxis = yAxis;
    this.mostPoints = mostPoints;
  }

  /** A NaN makes a gap. */
  void add(double x, double y) {
    boolean inside = xAxis.holds(x) && yAxis.holds(y);
    if (inside && penDown) {
      extend(x, y);
    } else if (!Double.isNaN(x + y + lastX + lastY)) {
      addPart(x, y);
    } else if (inside) {
      start(x, y);
    }
    if (!inside) {
      flush();
      penDown = false;
    }
    lastX = x;
    lastY = y;
  }

  /** Adds what lies within the axes of the segment from the last point. */
  private void addPart(double x, double y) {
    double[] shares = {0, 1};
    narrow(shares, xAxis, lastX, x);
    narrow(shares, yAxis, lastY, y);
    if (shares[0] <= shares[1]) {
      if (!penDown) {
        start(along(xAxis, lastX, x, shares[0]), along(yAxis, lastY, y, shares[0]));
      }
      extend(along(xAxis, lastX, x, shares[1]), along(yAxis, lastY, y, shares[1]));
    }
  }

  private static void narrow(double[] shares, Axis axis, double from, double to) {
    if (from != to) {
      double a = (axis.least() - from) / (to - from);
      double b = (axis.greatest() - from) / (to - from);
      shares[0] = Math.max(shares[0], Math.min(a, b));
      shares[1] = Math.min(shares[1], Math.max(a, b));
    } else if (!axis.holds(from)) {
      shares[1] = -1;
    }
  }

  private static double along(Axis axis, double from, double to, double share) {
    return axis.clamp(from + (to - from) * share);
  }

  private void start(double x, double y) {
    column = (int) x;
    draw(x, y);
    penDown = true;
  }

  private void extend(double x, double y) {
    if ((int) x != column) {
      flush();
      column = (int) x;
      draw(x, y);
      return;
    }
    if (waiting == 0 || y < highest.y) {
      highest.set(x, y, waiting);
    }
    if (waiting == 0 || y > lowest.y) {
      lowest.set(x, y, waiting);
    }
    latest.set(x, y, waiting++);
  }

  private void flush() {
    if (waiting > 0) {
      Point first = highest.order < lowest.order ? highest : lowest;
      Point second = highest.order < lowest.order ? lowest : highest;
      draw(first.x, first.y);
      draw(second.x, second.y);
      draw(latest.x, latest.y);
      waiting = 0;
    }
  }

  private void draw(double x, double y) {
    if (covered != null) {
      covered.cover(penDown ? penX : x, penDown ? penY : y, x, y);
    } else if ((penDown ? kept.lineTo(x, y) : kept.moveTo(x, y)).size() > mostPoints) {
      covered = coverKept();
    }
    penX = x;
    penY = y;
  }

  private Cells coverKept() {
    Cells cells = new Cells(xAxis, yAxis, 1);
    for (int i = 0; i < kept.size(); i++) {
      int from = kept.startsAt(i) ? i : i - 1;
      cells.cover(
          kept.x(from) / Polylines.STEPS,
          kept.y(from) / Polylines.STEPS,
          kept.x(i) / Polylines.STEPS,
          kept.y(i) / Polylines.STEPS);
    }
    return cells;
  }

  /** What to stroke, once every point has been added. */
  Polylines strokes() {
    flush();
    return covered == null ? kept : covered.runs(1);
  }

  /** The points that have a gap on both sides, which a stroke would hardly show. */
  Polylines lonePoints() {
    Polylines points = new Polylines();
    for (int i = 0; covered == null && i < kept.size(); i++) {
      if (kept.isDot(i)) {
        points.moveTo(kept.x(i) / Polylines.STEPS, kept.y(i) / Polylines.STEPS);
      }
    }
    return points;
  }
}

package dev.tandem.plot;

import dev.tandem.plot.Canvas.Ink;
import java.math.BigDecimal;
import java.util.List;
import java.util.function.IntToDoubleFunction;

/** Draws the series on their axes. */
final class Marks {
  /** Each has a contrast of at least 3 to 1 with white and with a dark page. */
  private static final int[] COLORS = {
    0x2f7ed8, 0xe0701a, 0x2a9d5c, 0xdc4455, 0x9467d6,
    0x1b9aaa, 0xb08a00, 0xd45fa8, 0x858b94, 0xa5703f
  };

  private static final double LINE_WIDTH = 1.6;

  /** The points that all lines may keep together. */
  private static final int MOST_LINE_POINTS = 30_000;

  /** More dots than this are counted in cells, and are drawn darker where they are denser. */
  private static final int MOST_DISCS = 4000;

  private static final int SHADES = 4;

  private final Canvas canvas;
  private final List<Series> all;
  private final Axis xAxis;
  private final Axis yAxis;

  Marks(Canvas canvas, List<Series> all, Axis xAxis, Axis yAxis) {
    this.canvas = canvas;
    this.all = all;
    this.xAxis = xAxis;
    this.yAxis = yAxis;
  }

  static int color(int series) {
    return COLORS[series % COLORS.length];
  }

  /** A series' sample in the legend, around a point. */
  static void drawKey(Canvas canvas, Series.Kind kind, int color, double x, double y) {
    Ink ink = new Ink(color, 1);
    switch (kind) {
      case LINE -> canvas.stroke(new Polylines().moveTo(x - 7, y).lineTo(x + 7, y), 2.5, ink);
      case DOTS -> canvas.discs(new Polylines().moveTo(x + 3, y), 4, ink);
      case BARS -> canvas.fill(new Polylines().box(x - 3, y - 5, x + 7, y + 5), ink);
    }
  }

  void draw() {
    for (int i = 0; i < all.size(); i++) {
      Series series = all.get(i);
      switch (series.kind()) {
        case LINE -> line(series, color(i));
        case DOTS -> dots(series, color(i));
        case BARS -> bars(series, color(i));
      }
    }
  }

  private void line(Series series, int color) {
    IntToDoubleFunction x = xAxis.pixels(series.x());
    IntToDoubleFunction y = yAxis.pixels(series.y());
    // A line from left to right has at most four points in a column, and so is always within this.
    int columns = (int) (xAxis.end() - xAxis.start());
    Line line = new Line(xAxis, yAxis, Math.max(5 * columns, MOST_LINE_POINTS / all.size()));
    for (int i = 0; i < series.y().length(); i++) {
      line.add(x.applyAsDouble(i), y.applyAsDouble(i));
    }
    canvas.stroke(line.strokes(), LINE_WIDTH, new Ink(color, 1));
    Polylines lone = line.lonePoints();
    if (lone.size() <= columns) {
      canvas.discs(lone, 2, new Ink(color, 1));
    }
  }

  private void dots(Series series, int color) {
    long total =
        all.stream().filter(s -> s.kind() == Series.Kind.DOTS).mapToLong(s -> s.y().length()).sum();
    if (total <= MOST_DISCS) {
      Polylines points = new Polylines();
      forEachShown(series, points::moveTo);
      canvas.discs(points, total <= 300 ? 3.2 : 2.2, new Ink(color, 0.7));
      return;
    }
    // Small cells hide the grid while dots lie apart. Large ones hold enough for an even shade.
    Cells cells = new Cells(xAxis, yAxis, total <= 8 * MOST_DISCS ? 1 : 2);
    forEachShown(series, cells::add);
    canvas.stroke(cells.runs(1), 3, new Ink(color, 0.55));
    int drawn = 1;
    for (int shade = 1; shade < SHADES; shade++) {
      int count = (int) Math.ceil(Math.pow(cells.most(), (double) shade / SHADES));
      if (count > drawn) {
        canvas.stroke(cells.runs(count), 3, new Ink(color, 0.25 * shade));
        drawn = count;
      }
    }
  }

  private interface PointSink {
    void add(double x, double y);
  }

  private void forEachShown(Series series, PointSink sink) {
    IntToDoubleFunction xs = xAxis.pixels(series.x());
    IntToDoubleFunction ys = yAxis.pixels(series.y());
    for (int i = 0; i < series.y().length(); i++) {
      double x = xs.applyAsDouble(i);
      double y = ys.applyAsDouble(i);
      if (xAxis.holds(x) && yAxis.holds(y)) {
        sink.add(x, y);
      }
    }
  }

  private void bars(Series series, int color) {
    IntToDoubleFunction edges = xAxis.pixels(series.x());
    IntToDoubleFunction tops = yAxis.pixels(series.y());
    Values zero = new Values(BigDecimal.ZERO, new double[] {0}, true);
    double bottom = yAxis.clamp(yAxis.pixels(zero).applyAsDouble(0));
    Polylines bars = new Polylines();
    for (int i = 0; i < series.y().length(); i++) {
      double from = edges.applyAsDouble(i);
      double to = edges.applyAsDouble(i + 1);
      double top = tops.applyAsDouble(i);
      boolean shows = to > xAxis.least() && xAxis.clamp(from) < xAxis.end();
      if (shows && series.y().offsets[i] > 0 && top <= bottom) {
        double left = xAxis.clamp(from);
        double right = xAxis.clamp(to);
        // A bar is never under a pixel each way, or a rare value would vanish.
        double gap = right - left >= 4 ? 0.5 : Math.min(0, (right - left - 1) / 2);
        bars.box(left + gap, Math.min(yAxis.clamp(top), bottom - 1), right - gap, bottom);
      }
    }
    canvas.fill(bars, new Ink(color, all.size() == 1 ? 0.9 : 0.6));
  }
}

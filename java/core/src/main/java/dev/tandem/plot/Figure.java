package dev.tandem.plot;

import dev.tandem.plot.Canvas.Anchor;
import dev.tandem.plot.Canvas.Ink;
import dev.tandem.plot.Scale.Tick;
import dev.tandem.plot.Scale.Ticks;
import java.util.List;

/** Lays a plot out on its page, and draws all that surrounds the series. */
final class Figure {
  private static final int PADDING = 12;
  private static final int TITLE_HEIGHT = 26;
  private static final int LINE_HEIGHT = 18;
  private static final int TICK_GAP = 7;

  /** The least room between ticks, in pixels. */
  private static final int X_STEP = 60;

  private static final int Y_STEP = 36;

  /** With fewer, an axis could get a single tick. */
  private static final int FEWEST_STEPS = 5;

  private final List<Series> series;
  private final AxisOptions xOptions;
  private final AxisOptions yOptions;
  private final Page page;
  private final Legend legend;
  private final String note;
  private final Axis xAxis;
  private final Axis yAxis;
  private final Ticks xTicks;
  private final Ticks yTicks;

  Figure(List<Series> series, AxisOptions xOptions, AxisOptions yOptions, Page page) {
    this.series = series;
    this.xOptions = xOptions;
    this.yOptions = yOptions;
    this.page = page;
    int width = page.size().width();
    int height = page.size().height();
    boolean bars = series.stream().anyMatch(one -> one.kind() == Series.Kind.BARS);
    Scale xScale = Scale.of(series.stream().map(Series::x).toList(), xOptions, false);
    Scale yScale = Scale.of(series.stream().map(Series::y).toList(), yOptions, bars);
    legend = new Legend(series, width - 2 * PADDING, height / 130);
    note = note(series, xOptions.log(), yOptions.log());

    // Each step needs the room that the one before it left.
    int top = legendTop(page) + legend.height() + 6;
    int bottom = height - PADDING - LINE_HEIGHT - room(xOptions.label());
    int length = bottom - room(note) - top;
    int steps = Math.min(Math.max(FEWEST_STEPS, length / Y_STEP), length / LINE_HEIGHT);
    yTicks = yScale.ticks(Math.max(1, steps));
    int left = PADDING + room(yOptions.label()) + (int) widest(yTicks) + TICK_GAP;
    xAxis = new Axis(xScale, xOptions.log(), left + 0.5, width - PADDING - 6.5);
    xTicks = ticksThatFit(xAxis);
    top += room(yTicks.offset());
    bottom -= room(xTicks.offset());
    yAxis = new Axis(yScale, yOptions.log(), bottom - room(note) + 0.5, top + 0.5);
  }

  private static int legendTop(Page page) {
    return PADDING + (page.title().isEmpty() ? 0 : TITLE_HEIGHT);
  }

  private static int room(String line) {
    return line.isEmpty() ? 0 : LINE_HEIGHT;
  }

  private static double widest(Ticks ticks) {
    return ticks.all().stream().mapToDouble(Figure::width).max().orElse(0);
  }

  private static double width(Tick tick) {
    return TextStyle.TICK.width(tick.label());
  }

  private static Ticks ticksThatFit(Axis axis) {
    int most = Math.max(FEWEST_STEPS, (int) (axis.end() - axis.start()) / X_STEP);
    Ticks ticks = axis.scale().ticks(most);
    while (most > 1 && overlap(axis, ticks)) {
      ticks = axis.scale().ticks(--most);
    }
    return ticks;
  }

  private static boolean overlap(Axis axis, Ticks ticks) {
    double taken = Double.NEGATIVE_INFINITY;
    for (Tick tick : ticks.all()) {
      if (!tick.label().isEmpty()) {
        double center = labelCenter(axis, tick);
        if (center - width(tick) / 2 < taken + TICK_GAP) {
          return true;
        }
        taken = center + width(tick) / 2;
      }
    }
    return false;
  }

  /** A label at the end of the x axis moves inwards, to stay on the page. */
  private static double labelCenter(Axis axis, Tick tick) {
    double half = width(tick) / 2;
    return Math.max(half, Math.min(axis.pixel(tick.share()), axis.end() + PADDING + 4 - half));
  }

  /** Says what is missing, since a gap is easily overlooked. */
  private static String note(List<Series> series, boolean logX, boolean logY) {
    long missing = 0;
    for (Series one : series) {
      double xFloor = one.x().floor(logX);
      double yFloor = one.y().floor(logY);
      missing += one.uncounted();
      for (int i = 0; i < one.y().length(); i++) {
        double y = one.y().offsets[i];
        if (one.kind() == Series.Kind.BARS) {
          missing += Values.fits(one.x().offsets[i + 1], xFloor) ? 0 : (long) y;
        } else if (!Values.fits(one.x().offsets[i], xFloor) || !Values.fits(y, yFloor)) {
          missing++;
        }
      }
    }
    return missing == 0
        ? ""
        : missing + (missing == 1 ? " value is" : " values are") + " not shown";
  }

  void draw(Canvas canvas) {
    drawGrid(canvas, true, 0.05);
    drawGrid(canvas, false, 0.13);
    new Marks(canvas, series, xAxis, yAxis).draw();
    Polylines axes = new Polylines().moveTo(xAxis.start(), yAxis.end());
    axes.lineTo(xAxis.start(), yAxis.start()).lineTo(xAxis.end(), yAxis.start());
    canvas.stroke(axes, 1, new Ink(Canvas.FOREGROUND, 0.55));
    drawTickLabels(canvas);
    drawWords(canvas);
    legend.draw(canvas, PADDING, legendTop(page));
  }

  private void drawGrid(Canvas canvas, boolean minor, double opacity) {
    Polylines grid = new Polylines();
    for (Tick tick : xTicks.all()) {
      if (tick.label().isEmpty() == minor) {
        double x = xAxis.pixel(tick.share());
        grid.moveTo(x, yAxis.end()).lineTo(x, yAxis.start());
      }
    }
    for (Tick tick : yTicks.all()) {
      if (tick.label().isEmpty() == minor) {
        double y = yAxis.pixel(tick.share());
        grid.moveTo(xAxis.start(), y).lineTo(xAxis.end(), y);
      }
    }
    canvas.stroke(grid, 1, new Ink(Canvas.FOREGROUND, opacity));
  }

  private void drawTickLabels(Canvas canvas) {
    TextStyle style = TextStyle.TICK;
    double under = yAxis.start() + LINE_HEIGHT - 2;
    for (Tick tick : xTicks.all()) {
      canvas.text(tick.label(), style, Anchor.MIDDLE, labelCenter(xAxis, tick), under);
    }
    for (Tick tick : yTicks.all()) {
      double y = yAxis.pixel(tick.share()) + 4;
      canvas.text(tick.label(), style, Anchor.END, xAxis.start() - TICK_GAP, y);
    }
    canvas.text(xTicks.offset(), style, Anchor.END, xAxis.end(), under + 14);
    canvas.text(yTicks.offset(), style, Anchor.START, xAxis.start(), yAxis.end() - 7);
  }

  private void drawWords(Canvas canvas) {
    String title = TextStyle.TITLE.fit(page.title(), page.size().width() - 2 * PADDING);
    canvas.text(title, TextStyle.TITLE, Anchor.START, PADDING, PADDING + 13);

    TextStyle style = TextStyle.LABEL;
    int lastLine = page.size().height() - PADDING;
    double middle = xAxis.pixel(0.5);
    String xLabel = style.fit(xOptions.label(), 2 * (page.size().width() - middle));
    canvas.text(xLabel, style, Anchor.MIDDLE, middle, lastLine - room(note));
    canvas.text(note, TextStyle.TICK, Anchor.START, PADDING, lastLine);

    double center = yAxis.pixel(0.5);
    String yLabel = style.fit(yOptions.label(), 2 * Math.min(center, lastLine - center));
    canvas.text(yLabel, style, Anchor.UPWARDS, PADDING + 8, center);
  }
}

package dev.tandem.plot;

import java.util.ArrayList;
import java.util.List;

/** The names of the series, in rows above the axes, where they hide no data. */
final class Legend {
  private static final int ROW_HEIGHT = 18;
  private static final int KEY_WIDTH = 21;
  private static final int GAP = 14;
  private static final TextStyle STYLE = TextStyle.LABEL;

  private record Entry(int series, String name, int row, double x) {
    double end() {
      return x + KEY_WIDTH + STYLE.width(name);
    }
  }

  private final List<Series> series;
  private final List<Entry> entries = new ArrayList<>();

  /** How many names found no room. */
  private int leftOut;

  Legend(List<Series> series, double width, int mostRows) {
    this.series = series;
    int row = 0;
    double x = 0;
    for (int i = 0; i < series.size(); i++) {
      if (!series.get(i).name().isEmpty()) {
        String name = STYLE.fit(series.get(i).name(), width - KEY_WIDTH);
        if (x > 0 && x + KEY_WIDTH + STYLE.width(name) > width) {
          row++;
          x = 0;
        }
        Entry entry = new Entry(i, name, row, x);
        x = entry.end() + GAP;
        if (row < mostRows) {
          entries.add(entry);
        } else {
          leftOut++;
        }
      }
    }
  }

  private int rows() {
    return entries.isEmpty() ? 0 : entries.get(entries.size() - 1).row + 1;
  }

  int height() {
    return ROW_HEIGHT * (rows() + (leftOut > 0 ? 1 : 0));
  }

  void draw(Canvas canvas, double left, double top) {
    for (Entry entry : entries) {
      double x = left + entry.x;
      double y = top + ROW_HEIGHT * entry.row + 8;
      Marks.drawKey(canvas, series.get(entry.series).kind(), Marks.color(entry.series), x + 8, y);
      canvas.text(entry.name, STYLE, Canvas.Anchor.START, x + KEY_WIDTH, y + 4);
    }
    if (leftOut > 0) {
      double y = top + ROW_HEIGHT * rows() + 12;
      canvas.text("and " + leftOut + " more", TextStyle.TICK, Canvas.Anchor.START, left, y);
    }
  }
}

package dev.tandem.profile;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Lays out the rows of a profile as text. */
final class Table {
  private static final int MOST_ROWS = 40;
  private static final int WORD_COLUMNS = 2;

  private record Column(String title, Function<ProfileRow, String> cell) {}

  private Table() {}

  static String of(List<ProfileRow> rows, long toDevice, long toHost) {
    long total = rows.stream().mapToLong(row -> row.time().toNanos()).sum();
    List<Column> columns = columns(rows, total, toDevice + toHost > 0);
    List<ProfileRow> shown = rows.subList(0, Math.min(rows.size(), MOST_ROWS));
    List<StringBuilder> lines = new ArrayList<>();
    for (int line = 0; line <= shown.size(); line++) {
      lines.add(new StringBuilder());
    }
    for (int at = 0; at < columns.size(); at++) {
      List<String> cells = new ArrayList<>(List.of(columns.get(at).title()));
      shown.stream().map(columns.get(at).cell()).forEach(cells::add);
      int width = cells.stream().mapToInt(String::length).max().orElseThrow();
      String format = (at == 0 ? "%" : "  %") + (at < WORD_COLUMNS ? "-" : "") + width + "s";
      for (int line = 0; line < cells.size(); line++) {
        lines.get(line).append(format.formatted(cells.get(line)));
      }
    }
    StringBuilder text = new StringBuilder(String.join("\n", lines)).append('\n');
    if (rows.size() > shown.size()) {
      text.append("... ").append(rows.size() - shown.size()).append(" more rows\n");
    }
    text.append(rows.stream().mapToLong(ProfileRow::calls).sum()).append(" calls in ");
    text.append(time((double) total));
    if (toDevice + toHost > 0) {
      text.append("; copied %s to devices and %s back".formatted(size(toDevice), size(toHost)));
    }
    return text.append('\n').toString();
  }

  private static List<Column> columns(List<ProfileRow> rows, long total, boolean hasCopies) {
    List<Column> columns = new ArrayList<>();
    columns.add(new Column("op", ProfileRow::op));
    columns.add(new Column("operands", ProfileRow::operands));
    columns.add(new Column("device", row -> row.device().toString()));
    columns.add(new Column("calls", row -> Long.toString(row.calls())));
    columns.add(new Column("time", row -> time(nanos(row))));
    columns.add(new Column("share", row -> rounded(100 * nanos(row) / Math.max(total, 1)) + "%"));
    columns.add(new Column("each", row -> time(nanos(row) / (double) row.calls())));
    if (rows.stream().anyMatch(row -> row.device().isCuda())) {
      columns.add(new Column("host time", row -> time((double) row.hostTime().toNanos())));
    }
    columns.add(new Column("bytes", row -> size(row.bytes())));
    columns.add(new Column("GB/s", row -> rounded((double) row.bytes() / Math.max(nanos(row), 1))));
    if (hasCopies) {
      columns.add(new Column("to device", row -> size(row.bytesToDevice())));
      columns.add(new Column("to host", row -> size(row.bytesToHost())));
    }
    return columns;
  }

  private static double nanos(ProfileRow row) {
    return (double) row.time().toNanos();
  }

  private static String time(double nanos) {
    return scaled(nanos, "ns", "us", "ms", "s");
  }

  private static String size(long bytes) {
    return scaled((double) bytes, "B", "kB", "MB", "GB", "TB");
  }

  private static String scaled(double value, String... units) {
    int unit = 0;
    for (; value >= 1000 && unit + 1 < units.length; unit++) {
      value /= 1000;
    }
    return (unit == 0 ? Long.toString(Math.round(value)) : rounded(value)) + " " + units[unit];
  }

  private static String rounded(double value) {
    return String.format(Locale.ROOT, "%.1f", value);
  }
}

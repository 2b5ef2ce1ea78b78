package dev.tandem.plot;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tandem.internal.io.Sink;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Series on a pair of axes, from {@link Plots}. It is immutable, holds no tensor, and needs no
 * closing. A title, a label or a name is drawn as it is, never as markup.
 */
public final class Plot {
  private static final int SHORTEST_SIDE = 200;
  private static final int LONGEST_SIDE = 2000;

  private final List<Series> series;
  private final AxisOptions x;
  private final AxisOptions y;
  private final Page page;

  private Plot(List<Series> series, AxisOptions x, AxisOptions y, Page page) {
    this.series = List.copyOf(series);
    this.x = x;
    this.y = y;
    this.page = page;
  }

  static Plot of(List<Series> series) {
    return new Plot(series, AxisOptions.DEFAULTS, AxisOptions.DEFAULTS, Page.DEFAULTS);
  }

  /**
   * {@return this plot with another's series drawn over its own} The other's title, labels, ranges,
   * size and the like count where this plot has set none.
   */
  public Plot plus(Plot other) {
    List<Series> all = Stream.concat(series.stream(), other.series.stream()).toList();
    Series.checkCount("plus", all.size(), "");
    return new Plot(all, x.or(other.x), y.or(other.y), page.or(other.page));
  }

  /** {@return this plot with a title} */
  public Plot withTitle(String title) {
    Objects.requireNonNull(title, "title");
    return new Plot(series, x, y, new Page(title, page.size(), page.dark()));
  }

  /** {@return this plot with a label under the x axis} */
  public Plot withXLabel(String label) {
    return new Plot(series, x.withLabel(Objects.requireNonNull(label, "label")), y, page);
  }

  /** {@return this plot with a label beside the y axis} */
  public Plot withYLabel(String label) {
    return new Plot(series, x, y.withLabel(Objects.requireNonNull(label, "label")), page);
  }

  /**
   * {@return this plot with a legend}
   *
   * @param names one for each series, in their order; an empty one gets no entry
   */
  public Plot withLegend(String... names) {
    if (names.length != series.size()) {
      throw new IllegalArgumentException(
          "withLegend: " + names.length + " names were given for " + series.size() + " series");
    }
    List<Series> named =
        IntStream.range(0, names.length)
            .mapToObj(i -> series.get(i).named(Objects.requireNonNull(names[i], "a name is null")))
            .toList();
    return new Plot(named, x, y, page);
  }

  /** {@return this plot with a logarithmic x axis, which leaves out what is not above 0} */
  public Plot withLogX() {
    return new Plot(series, x.withLog(), y, page);
  }

  /** {@return this plot with a logarithmic y axis, which leaves out what is not above 0} */
  public Plot withLogY() {
    return new Plot(series, x, y.withLog(), page);
  }

  /** {@return this plot with an x axis from {@code low} to {@code high}} */
  public Plot withXRange(double low, double high) {
    return new Plot(series, x.withRange(low, high), y, page);
  }

  /** {@return this plot with a y axis from {@code low} to {@code high}} */
  public Plot withYRange(double low, double high) {
    return new Plot(series, x, y.withRange(low, high), page);
  }

  /**
   * {@return this plot in another size than 640 by 400} A PNG has twice as many pixels each way.
   *
   * @param width from 200 to 2,000 pixels
   * @param height from 200 to 2,000 pixels
   */
  public Plot withSize(int width, int height) {
    if (Math.min(width, height) < SHORTEST_SIDE || Math.max(width, height) > LONGEST_SIDE) {
      throw new IllegalArgumentException(
          "withSize: each side has 200 to 2000 pixels, so not " + width + " by " + height);
    }
    return new Plot(
        series, x, y, new Page(page.title(), new Page.Size(width, height), page.dark()));
  }

  /** {@return this plot on a dark background in place of white} */
  public Plot withDarkBackground() {
    return new Plot(series, x, y, new Page(page.title(), page.size(), true));
  }

  /** {@return the plot as an SVG document} */
  public String toSvg() {
    return draw(SvgCanvas.document(page)).finish();
  }

  /**
   * {@return the plot as an element for a web page} Without {@link #withDarkBackground} it has the
   * page's own background and text colour. It has no script, style sheet, id or link.
   */
  public String toHtml() {
    return draw(SvgCanvas.element(page)).finish();
  }

  /**
   * {@return the bytes of the plot as a PNG file} This needs the module {@code java.desktop} and a
   * font, but no display.
   *
   * @throws UnsupportedOperationException if this JVM cannot draw, as when it has no font
   */
  public byte[] toPng() {
    try {
      return draw(new PngCanvas(page)).finish();
    } catch (LinkageError | InternalError e) {
      throw cannotDraw(e);
    }
  }

  /**
   * Saves {@link #toSvg} or {@link #toPng}.
   *
   * @param path ends in {@code .svg} or {@code .png}; it is replaced whole, or left as it was
   * @throws IOException if it cannot be written
   */
  public void save(Path path) throws IOException {
    String name = path.toString().toLowerCase(Locale.ROOT);
    if (!name.endsWith(".svg") && !name.endsWith(".png")) {
      throw new IllegalArgumentException("save: " + path + " ends in neither .svg nor .png");
    }
    byte[] bytes = name.endsWith(".svg") ? toSvg().getBytes(UTF_8) : toPng();
    Sink.saveStream(path, out -> out.write(bytes));
  }

  private <C extends Canvas> C draw(C canvas) {
    new Figure(series, x, y, page).draw(canvas);
    return canvas;
  }

  static UnsupportedOperationException cannotDraw(Throwable cause) {
    return new UnsupportedOperationException(
        "a PNG needs the module java.desktop, fontconfig with a font, and -Djava.awt.headless=true"
            + " where DISPLAY names no working screen; an SVG needs none of them",
        cause);
  }

  @Override
  public String toString() {
    String title = page.title().isEmpty() ? "" : '"' + page.title() + "\", ";
    return "Plot(" + title + series.size() + " series)";
  }
}

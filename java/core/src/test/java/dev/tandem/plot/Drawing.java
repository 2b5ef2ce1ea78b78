package dev.tandem.plot;

import dev.tandem.testing.Xml;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.w3c.dom.Element;

/** Reads a plot's SVG as a person does: a mark's value comes from the labels of the axes. */
final class Drawing {
  private static final Pattern COMMAND = Pattern.compile("([mlhv])(-?[\\d.]+) ?(-?[\\d.]+)?");

  /** From a tick to the baseline of its label. */
  private static final double BASELINE = 4;

  record Point(double x, double y) {}

  private final Element svg;

  Drawing(Plot plot) {
    svg = Xml.parse(plot.toSvg());
  }

  List<String> texts() {
    return Xml.all(svg, "text").stream().map(Element::getTextContent).toList();
  }

  List<String> xLabels() {
    return ticks("middle").stream().map(Element::getTextContent).toList();
  }

  List<String> yLabels() {
    return ticks("end").stream().map(Element::getTextContent).toList();
  }

  private List<Element> ticks(String anchor) {
    return Xml.all(svg, "text").stream()
        .filter(text -> text.getAttribute("text-anchor").equals(anchor))
        .filter(text -> text.getTextContent().matches("-?\\d[\\d.e-]*"))
        .toList();
  }

  /** The chains of a series' paths, in pixels. */
  List<List<Point>> chains(int series) {
    List<List<Point>> chains = new ArrayList<>();
    for (Element path : painted("path", series)) {
      double x = 0;
      double y = 0;
      for (Matcher step = COMMAND.matcher(path.getAttribute("d")); step.find(); ) {
        double first = Double.parseDouble(step.group(2));
        x += step.group(1).equals("v") ? 0 : first;
        y += step.group(1).equals("v") ? first : 0;
        y += step.group(3) == null ? 0 : Double.parseDouble(step.group(3));
        if (step.group(1).equals("m")) {
          chains.add(new ArrayList<>());
        }
        chains.get(chains.size() - 1).add(new Point(x, y));
      }
    }
    return chains;
  }

  List<Point> points(int series) {
    return chains(series).stream().flatMap(List::stream).toList();
  }

  List<Point> discs(int series) {
    return painted("g", series).stream()
        .flatMap(group -> Xml.all(group, "circle").stream())
        .map(circle -> new Point(number(circle, "cx"), number(circle, "cy")))
        .toList();
  }

  private List<Element> painted(String tag, int series) {
    String color = "#%06x".formatted(Marks.color(series));
    return Xml.all(svg, tag).stream()
        .filter(e -> e.getAttribute("stroke").equals(color) || e.getAttribute("fill").equals(color))
        .toList();
  }

  double[] xs(List<Point> points) {
    return read(ticks("middle"), "x", points.stream().mapToDouble(Point::x).toArray(), false);
  }

  double[] ys(List<Point> points) {
    return ys(points, false);
  }

  /** With {@code log}, their logarithms. */
  double[] ys(List<Point> points, boolean log) {
    double[] pixels = points.stream().mapToDouble(point -> point.y + BASELINE).toArray();
    return read(ticks("end"), "y", pixels, log);
  }

  private static double[] read(List<Element> ticks, String along, double[] pixels, boolean log) {
    // The last label of the x axis may have moved inwards.
    Element first = ticks.get(0);
    Element last = ticks.get(Math.max(1, ticks.size() - 2));
    double low = value(first, log);
    double slope = (value(last, log) - low) / (number(last, along) - number(first, along));
    double[] values = new double[pixels.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = low + (pixels[i] - number(first, along)) * slope;
    }
    return values;
  }

  private static double value(Element tick, boolean log) {
    double value = new BigDecimal(tick.getTextContent()).doubleValue();
    return log ? Math.log10(value) : value;
  }

  private static double number(Element element, String attribute) {
    return Double.parseDouble(element.getAttribute(attribute));
  }
}

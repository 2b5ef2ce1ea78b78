package dev.tandem.plot;

import dev.tandem.internal.Markup;
import java.util.HexFormat;

/** Writes SVG, in ASCII. It uses no id and no style sheet, which would reach a page around it. */
final class SvgCanvas implements Canvas {
  private final StringBuilder svg = new StringBuilder();
  private final String end;

  private SvgCanvas(Page page, String start, String style, boolean opaque, String end) {
    this.end = end;
    int width = page.size().width();
    int height = page.size().height();
    svg.append(start).append("<svg");
    set("xmlns", "http://www.w3.org/2000/svg").set("width", width).set("height", height);
    set("viewBox", "0 0 " + width + " " + height).set("role", "img");
    set("aria-label", page.title().isEmpty() ? "Plot" : page.title());
    set("font-family", "sans-serif").set("stroke-linecap", "round").set("stroke-linejoin", "round");
    set("style", style + (opaque ? "color:" + color(page.foreground()) : ""));
    svg.append(">\n");
    if (opaque) {
      svg.append("<rect");
      set("width", width).set("height", height).set("fill", color(page.background()));
      svg.append("/>\n");
    }
  }

  static SvgCanvas document(Page page) {
    return new SvgCanvas(page, "", "", true, "\n");
  }

  static SvgCanvas element(Page page) {
    // Notebooks run MathJax over their output, which takes text between dollars for a formula.
    String start = "<div class=\"tex2jax_ignore mathjax_ignore\">";
    return new SvgCanvas(page, start, "max-width:100%;height:auto;", page.dark(), "</div>");
  }

  String finish() {
    return svg + "</svg>" + end;
  }

  @Override
  public void stroke(Polylines lines, double width, Ink ink) {
    if (lines.size() > 0) {
      svg.append("<path");
      set("fill", "none").paint("stroke", ink).set("stroke-width", width).path(lines);
    }
  }

  @Override
  public void fill(Polylines outlines, Ink ink) {
    if (outlines.size() > 0) {
      svg.append("<path");
      paint("fill", ink).path(outlines);
    }
  }

  @Override
  public void discs(Polylines points, double radius, Ink ink) {
    if (points.size() > 0) {
      svg.append("<g");
      paint("fill", ink).svg.append('>');
      for (int i = 0; i < points.size(); i++) {
        svg.append("<circle");
        set("cx", decimal(points.x(i))).set("cy", decimal(points.y(i))).set("r", radius);
        svg.append("/>");
      }
      svg.append("</g>\n");
    }
  }

  @Override
  public void text(String text, TextStyle style, Anchor anchor, double x, double y) {
    if (text.isEmpty()) {
      return;
    }
    svg.append("<text");
    set("x", x).set("y", y).set("font-size", style.size);
    paint("fill", new Ink(FOREGROUND, style.opacity));
    if (style.isBold()) {
      set("font-weight", "bold");
    }
    if (anchor != Anchor.START) {
      set("text-anchor", anchor == Anchor.END ? "end" : "middle");
    }
    if (anchor == Anchor.UPWARDS) {
      set("transform", "rotate(-90 " + pixels(x) + " " + pixels(y) + ")");
    }
    svg.append('>').append(Markup.escaped(text)).append("</text>\n");
  }

  /** Steps from point to point are shorter to write than places. */
  private void path(Polylines lines) {
    svg.append(" d=\"");
    for (int i = 0; i < lines.size(); i++) {
      int dx = lines.x(i) - (i == 0 ? 0 : lines.x(i - 1));
      int dy = lines.y(i) - (i == 0 ? 0 : lines.y(i - 1));
      if (lines.startsAt(i) || (dx != 0 && dy != 0)) {
        svg.append(lines.startsAt(i) ? 'm' : 'l').append(decimal(dx));
        svg.append(dy < 0 ? "" : " ").append(decimal(dy));
      } else {
        svg.append(dy == 0 ? 'h' : 'v').append(decimal(dx + dy));
      }
      if (lines.isDot(i)) {
        svg.append("h0");
      }
    }
    svg.append("\"/>\n");
  }

  private SvgCanvas paint(String property, Ink ink) {
    set(property, color(ink.color()));
    return ink.opacity() == 1 ? this : set(property + "-opacity", Double.toString(ink.opacity()));
  }

  private SvgCanvas set(String attribute, double pixels) {
    return set(attribute, pixels(pixels));
  }

  private SvgCanvas set(String attribute, String value) {
    svg.append(' ').append(attribute).append("=\"").append(Markup.escaped(value)).append('"');
    return this;
  }

  private static String color(int color) {
    return color == FOREGROUND ? "currentColor" : "#" + HexFormat.of().toHexDigits(color, 6);
  }

  private static String pixels(double pixels) {
    return decimal(Polylines.steps(pixels));
  }

  private static String decimal(int tenths) {
    int size = Math.abs(tenths);
    return (tenths < 0 ? "-" : "") + size / 10 + (size % 10 == 0 ? "" : "." + size % 10);
  }
}

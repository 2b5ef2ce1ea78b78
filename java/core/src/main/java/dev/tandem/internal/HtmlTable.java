package dev.tandem.internal;

import dev.tandem.Device;
import dev.tandem.PrintOptions;
import dev.tandem.Tensor;

/**
 * Writes a tensor as a table, with a column for each position on its last axis. It sets no colour,
 * so it suits any page.
 */
public final class HtmlTable {
  private static final String ELLIPSIS = "&#8230;";

  private final Excerpt excerpt;
  private final int rank;
  private final StringBuilder html = new StringBuilder();

  private HtmlTable(Excerpt excerpt) {
    this.excerpt = excerpt;
    rank = excerpt.shape.length;
  }

  public static String of(Tensor tensor, PrintOptions options) {
    return new HtmlTable(new Excerpt(tensor, options)).write(tensor.device());
  }

  private String write(Device device) {
    String instead = excerpt.placeholder.isEmpty() ? "" : excerpt.placeholder + ", ";
    String place = device == Device.cpu() ? "" : ", device=" + device;
    html.append("<div><div style=\"font-family:monospace;opacity:0.75\">")
        .append(Markup.escaped("Tensor(" + instead + excerpt.facts() + place + ")"))
        .append("</div>");
    if (instead.isEmpty()) {
      html.append("<div style=\"max-height:32em;overflow:auto\">\n")
          .append("<table style=\"font-family:monospace;text-align:right;margin:0;")
          .append("width:auto;table-layout:auto;border-spacing:1ch 0\">\n");
      if (rank == 0) {
        html.append("<tbody><tr><td>").append(word()).append("</td></tr>\n");
      } else {
        writeHead();
        writeRows(0, "");
      }
      html.append("</tbody></table></div>");
    }
    return html.append("</div>").toString();
  }

  private void writeHead() {
    html.append("<thead><tr>").append("<th></th>".repeat(rank - 1));
    for (long position : excerpt.positions(rank - 1)) {
      html.append(header(position));
    }
    html.append("</tr></thead>\n<tbody>\n");
  }

  /** {@code headers} are the cells that name the positions on the axes before {@code axis}. */
  private void writeRows(int axis, String headers) {
    if (axis == rank - 1) {
      html.append("<tr>").append(headers);
      for (long position : excerpt.positions(axis)) {
        html.append("<td>").append(position == Excerpt.GAP ? ELLIPSIS : word()).append("</td>");
      }
      html.append("</tr>\n");
      return;
    }
    String before = headers;
    for (long position : excerpt.positions(axis)) {
      if (position == Excerpt.GAP) {
        html.append("<tr>").append(before).append(header(position));
        html.append("<th></th>".repeat(rank - 2 - axis));
        html.append(("<td>" + ELLIPSIS + "</td>").repeat(excerpt.positions(rank - 1).length));
        html.append("</tr>\n");
      } else {
        writeRows(axis + 1, before + header(position));
      }
      // A position is named only in its first row, so that the matrices stand apart.
      before = "<th></th>".repeat(axis);
    }
  }

  private static String header(long position) {
    return "<th>" + (position == Excerpt.GAP ? ELLIPSIS : Long.toString(position)) + "</th>";
  }

  /** The spaces on its right keep the points of a column in line, so they must not collapse. */
  private String word() {
    return excerpt.nextWord().stripLeading().replace(" ", "&#160;");
  }
}

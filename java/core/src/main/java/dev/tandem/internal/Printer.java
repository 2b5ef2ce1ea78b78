package dev.tandem.internal;

import dev.tandem.PrintOptions;
import dev.tandem.Tensor;

/** Writes a tensor as NumPy's repr writes an array, always with its shape and dtype. */
public final class Printer {
  private static final String PREFIX = "Tensor(";

  private final Excerpt excerpt;
  private final int lineWidth;
  private final StringBuilder text = new StringBuilder(PREFIX);
  private int lineStart;

  private Printer(Tensor tensor, PrintOptions options) {
    excerpt = new Excerpt(tensor, options);
    lineWidth = options.lineWidth();
  }

  public static String print(Tensor tensor, PrintOptions options) {
    return new Printer(tensor, options).write();
  }

  private String write() {
    if (excerpt.placeholder.isEmpty()) {
      writeAxis(0);
    } else {
      text.append(excerpt.placeholder);
    }
    text.append(',');
    writeWord(excerpt.facts() + ")", 0, PREFIX.length());
    return text.toString();
  }

  private void writeAxis(int axis) {
    int rank = excerpt.shape.length;
    if (axis == rank) {
      text.append(excerpt.nextWord());
      return;
    }
    int below = rank - 1 - axis;
    int indent = PREFIX.length() + axis + 1;
    long[] positions = excerpt.positions(axis);
    text.append('[');
    for (int i = 0; i < positions.length; i++) {
      boolean gap = positions[i] == Excerpt.GAP;
      if (i > 0) {
        text.append(',');
        if (below == 0) {
          // Room is kept for every closing bracket and the comma after them.
          writeWord(gap ? "..." : excerpt.nextWord(), rank + 1, indent);
          continue;
        }
        breakLine(below, indent);
      }
      if (gap) {
        text.append("...");
      } else {
        writeAxis(axis + 1);
      }
    }
    text.append(']');
  }

  /** After a space, or on a new line if fewer than {@code reserved} columns would be left. */
  private void writeWord(String word, int reserved, int indent) {
    if (text.length() - lineStart + 1 + word.length() + reserved <= lineWidth) {
      text.append(' ');
    } else {
      breakLine(1, indent);
    }
    text.append(word);
  }

  private void breakLine(int breaks, int indent) {
    text.append("\n".repeat(breaks));
    lineStart = text.length();
    text.append(" ".repeat(indent));
  }
}

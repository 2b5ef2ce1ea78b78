package dev.tandem.plot;

import dev.tandem.internal.Markup;

/** The kinds of text on a plot, and the room that they take. */
enum TextStyle {
  TITLE(15, 1),
  LABEL(12, 1),
  TICK(11, 0.75);

  private static final int FIRST_WIDE_CHARACTER = 0x2e80;

  final int size;
  final double opacity;

  TextStyle(int size, double opacity) {
    this.size = size;
    this.opacity = opacity;
  }

  boolean isBold() {
    return this == TITLE;
  }

  /** An estimate for a wide font, since an SVG's viewer chooses the font. */
  double width(String text) {
    return text.codePoints().mapToDouble(this::width).sum();
  }

  private double width(int character) {
    double ems;
    if (character >= FIRST_WIDE_CHARACTER || "mwMW@%…".indexOf(character) >= 0) {
      ems = 1;
    } else if (" .,:;'!|()[]-/fijlrtI".indexOf(character) >= 0) {
      ems = 0.36;
    } else {
      ems = Character.isUpperCase(character) ? 0.74 : 0.64;
    }
    return ems * size * (isBold() ? 1.12 : 1);
  }

  /** The text on one line, cut short if it is wider than {@code room}. */
  String fit(String text, double room) {
    String line = Markup.printable(text);
    if (width(line) <= room) {
      return line;
    }
    int end = 0;
    double used = width('…') + width(line.codePointAt(0));
    for (; used <= room; used += width(line.codePointAt(end))) {
      end = line.offsetByCodePoints(end, 1);
    }
    return line.substring(0, end) + "…";
  }
}

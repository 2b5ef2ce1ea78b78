package dev.tandem.plot;

/** What a plot is drawn on. Lengths are in pixels, from the top left corner. */
interface Canvas {
  /** Stands for the colour of the page's text. */
  int FOREGROUND = -1;

  /** A colour, as RGB or {@link #FOREGROUND}, and its opacity. */
  record Ink(int color, double opacity) {}

  /** Which part of a text lies at its point. */
  enum Anchor {
    START,
    MIDDLE,
    END,
    /** The middle, of a text that runs upwards. */
    UPWARDS
  }

  /** Its ends and corners are round. Ink does not add up where the lines cross. */
  void stroke(Polylines lines, double width, Ink ink);

  void fill(Polylines outlines, Ink ink);

  /** A disc at each point. Ink adds up where they overlap. */
  void discs(Polylines points, double radius, Ink ink);

  /** Its baseline passes through the point. */
  void text(String text, TextStyle style, Anchor anchor, double x, double y);
}

package dev.tandem.plot;

/** What the user asked of a plot as a whole. */
record Page(String title, Size size, boolean dark) {
  static final Page DEFAULTS = new Page("", new Size(640, 400), false);

  record Size(int width, int height) {}

  int background() {
    return dark ? 0x1b1d21 : 0xffffff;
  }

  int foreground() {
    return dark ? 0xe8eaed : 0x1b1d21;
  }

  /** With what {@code other} sets and this does not. */
  Page or(Page other) {
    return new Page(
        title.isEmpty() ? other.title : title,
        size.equals(DEFAULTS.size) ? other.size : size,
        dark || other.dark);
  }
}

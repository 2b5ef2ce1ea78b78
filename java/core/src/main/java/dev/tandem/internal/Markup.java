package dev.tandem.internal;

/** Puts any text into HTML or XML as text. */
public final class Markup {
  private static final int REPLACEMENT = 0xfffd;

  private Markup() {}

  /**
   * The text on one line, with a replacement character for each that XML forbids or that is none.
   */
  public static String printable(String text) {
    StringBuilder line = new StringBuilder();
    text.codePoints().forEach(character -> line.appendCodePoint(printable(character)));
    return line.toString();
  }

  private static int printable(int character) {
    if (character == '\t' || character == '\n' || character == '\r') {
      return ' ';
    }
    boolean bad =
        Character.isISOControl(character)
            || Character.getType(character) == Character.SURROGATE
            || (character & 0xfffe) == 0xfffe;
    return bad ? REPLACEMENT : character;
  }

  /** The {@link #printable} text in ASCII, for an element or a quoted attribute. */
  public static String escaped(String text) {
    StringBuilder markup = new StringBuilder();
    for (int character : printable(text).codePoints().toArray()) {
      if (character > '~' || "<>&\"'".indexOf(character) >= 0) {
        markup.append("&#").append(character).append(';');
      } else {
        markup.append((char) character);
      }
    }
    return markup.toString();
  }
}

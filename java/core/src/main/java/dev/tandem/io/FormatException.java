package dev.tandem.io;

import java.io.IOException;

/** A file is damaged, of another format, or holds something that Tandem cannot represent. */
public final class FormatException extends IOException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message the file and what is wrong with it
   */
  public FormatException(String message) {
    super(message);
  }
}

package dev.tandem.oracle;

/** A way in which Tandem's answer to one case is wrong. */
final class Mismatch extends Exception {
  Mismatch(String message) {
    super(message, null, false, false);
  }
}

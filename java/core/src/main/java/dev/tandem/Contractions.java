package dev.tandem;

import dev.tandem.internal.Op;

/** The ops behind {@link Products}. */
final class Contractions {
  static final Op MMUL = Op.named("mmul");

  private Contractions() {}
}

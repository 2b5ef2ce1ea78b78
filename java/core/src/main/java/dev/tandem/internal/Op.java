package dev.tandem.internal;

/** A row of the native op table. {@link Ops} has a constant for each. */
public record Op(String name, int id) {
  /** For a name that a user gave. */
  public static Op named(String name) {
    return new Op(name, NativeOps.opId(name));
  }
}

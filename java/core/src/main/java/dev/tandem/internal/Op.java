package dev.tandem.internal;

/** A row of the native op table. Look it up once, and keep it in a constant. */
public record Op(String name, int id) {
  public static Op named(String name) {
    return new Op(name, NativeOps.opId(name));
  }
}

package dev.tandem.internal;

/** A row of the native op table. {@link Ops} has a constant for each. */
public record Op(String name, int id, int leastInputs) {
  /** For a name that a user gave. */
  public static Op named(String name) {
    return byId(NativeOps.opId(name));
  }

  /** How it can be joined with its neighbours: one of {@link Abi.Role}. */
  public int role() {
    return Ops.Table.ROLES[id];
  }

  public static Op byId(int id) {
    return Ops.Table.ROWS[id];
  }
}

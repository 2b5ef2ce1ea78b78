package dev.tandem.internal;

import dev.tandem.internal.lifetime.Owner;

/** The kinds of access that outlast a call, in the order of Rust's {@code HoldKind}. */
public enum Holds {
  LEASE(0),
  WRITABLE_LEASE(1),
  LOCK(2),
  DEVICE_POINTER(3);

  private final int code;

  Holds(int code) {
    this.code = code;
  }

  /** The handle of a new hold on {@code buffer}. */
  public long open(Owner buffer, String use) {
    return buffer.call(use, handle -> NativeOps.holdOpen(handle, code));
  }
}

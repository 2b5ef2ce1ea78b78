package dev.tandem.internal;

import dev.tandem.ClosedException;
import dev.tandem.DType;

/** Reads the fields that the backend packs into a handle. */
public final class Handles {
  static final int INDEX_BITS = 26;
  static final int KINDS = 16;

  private static final DType[] DTYPES = new DType[32];

  static {
    for (DType dtype : DType.values()) {
      DTYPES[dtype.code()] = dtype;
    }
  }

  private Handles() {}

  /** The dtype of a buffer's handle. */
  public static DType dtype(long handle) {
    return dtypeOfCode(dtypeCode(handle));
  }

  static int dtypeCode(long handle) {
    return (int) (handle >>> INDEX_BITS) & 31;
  }

  public static DType dtypeOfCode(int code) {
    return DTYPES[code];
  }

  static int kind(long handle) {
    return (int) (handle >>> (INDEX_BITS + 5)) & (KINDS - 1);
  }

  /** Whether it is a buffer's, a lease's, a leased block's or an archive's. */
  static boolean keepsMemory(long handle) {
    return kind(handle) <= 3 || isArchive(handle);
  }

  static boolean isArchive(long handle) {
    return kind(handle) == 7;
  }

  /** Whether it is a TAD pack's, which a cleared registry ends without its owner's knowledge. */
  static boolean mayEndEarly(long handle) {
    return kind(handle) == 4;
  }

  /** No two open handles of a kind have the same index. */
  static int index(long handle) {
    return (int) handle & ((1 << INDEX_BITS) - 1);
  }

  /** Ends a handle, unless a cleared registry has ended it already. */
  static void release(long handle) {
    Tracing.forget(handle);
    try {
      NativeOps.release(handle);
    } catch (ClosedException expected) {
      Failures.clear();
    }
  }
}

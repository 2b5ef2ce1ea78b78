package dev.tandem.internal.lifetime;

import dev.tandem.ClosedException;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Failures;
import dev.tandem.internal.NativeOps;

/** Reads the fields that the backend packs into a handle. */
public final class Handles {
  static final int INDEX_BITS = Abi.Handle.INDEX_BITS;
  static final int KINDS = 1 << Abi.Handle.KIND_BITS;
  private static final int LABELS = 1 << Abi.Handle.LABEL_BITS;

  private Handles() {}

  public static int dtypeCode(long handle) {
    return (int) (handle >>> INDEX_BITS) & (LABELS - 1);
  }

  static int kind(long handle) {
    return (int) (handle >>> (INDEX_BITS + Abi.Handle.LABEL_BITS)) & (KINDS - 1);
  }

  /** Whether it is a buffer's, a lease's, a leased block's or an archive's. */
  static boolean keepsMemory(long handle) {
    return kind(handle) <= Abi.HandleKind.LEASED_BLOCK || isArchive(handle);
  }

  static boolean isArchive(long handle) {
    return kind(handle) == Abi.HandleKind.ARCHIVE;
  }

  /** Whether it is a TAD pack's, which a cleared registry ends without its owner's knowledge. */
  static boolean mayEndEarly(long handle) {
    return kind(handle) == Abi.HandleKind.TAD_PACK;
  }

  /** No two open handles of a kind have the same index. */
  static int index(long handle) {
    return (int) handle & ((1 << INDEX_BITS) - 1);
  }

  /** Ends a handle, unless a cleared registry has ended it already. */
  public static void release(long handle) {
    Tracing.forget(handle);
    try {
      NativeOps.release(handle);
    } catch (ClosedException expected) {
      Failures.clear();
    }
  }
}

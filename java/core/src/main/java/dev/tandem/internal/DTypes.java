package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.internal.lifetime.Handles;

/** Finds a dtype by the code that the backend gives. */
public final class DTypes {
  private static final DType[] BY_CODE = new DType[1 << Abi.Handle.LABEL_BITS];
  private static final int COMPLEX_CODES =
      1 << DType.COMPLEX64.code() | 1 << DType.COMPLEX128.code();

  static {
    for (DType dtype : DType.values()) {
      BY_CODE[dtype.code()] = dtype;
    }
  }

  private DTypes() {}

  public static DType ofCode(int code) {
    return BY_CODE[code];
  }

  /** It loads nothing, for the sake of loops over single elements. */
  public static boolean isComplex(int code) {
    return (COMPLEX_CODES >> code & 1) != 0;
  }

  public static DType ofHandle(long buffer) {
    return ofCode(Handles.dtypeCode(buffer));
  }
}

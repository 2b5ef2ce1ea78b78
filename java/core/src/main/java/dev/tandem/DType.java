package dev.tandem;

/** The type of a tensor's elements. */
public enum DType {
  /** True or false, in one byte. Any byte but 0 is true. */
  BOOL(1, 1, "bool"),
  /** A signed 8-bit integer. */
  INT8(7, 1, "int8"),
  /** A signed 16-bit integer. */
  INT16(8, 2, "int16"),
  /** A signed 32-bit integer. */
  INT32(9, 4, "int32"),
  /** A signed 64-bit integer. */
  INT64(10, 8, "int64"),
  /** An unsigned 8-bit integer. */
  UINT8(11, 1, "uint8"),
  /** An unsigned 16-bit integer. */
  UINT16(12, 2, "uint16"),
  /** An unsigned 32-bit integer. */
  UINT32(13, 4, "uint32"),
  /** An unsigned 64-bit integer. */
  UINT64(14, 8, "uint64"),
  /** IEEE 754 half precision. */
  FLOAT16(3, 2, "float16"),
  /** The upper 16 bits of a float32. */
  BFLOAT16(17, 2, "bfloat16"),
  /** IEEE 754 single precision. */
  FLOAT32(5, 4, "float32"),
  /** IEEE 754 double precision. */
  FLOAT64(6, 8, "float64");

  private final int code;
  private final int byteSize;
  private final String numpyName;

  DType(int code, int byteSize, String numpyName) {
    this.code = code;
    this.byteSize = byteSize;
    this.numpyName = numpyName;
  }

  /** {@return the bytes in one element} */
  public int byteSize() {
    return byteSize;
  }

  /** {@return ND4J's code for this type} */
  public int code() {
    return code;
  }

  /** {@return NumPy's name for this type} */
  public String numpyName() {
    return numpyName;
  }

  /** {@return whether this is one of the four floating-point types} */
  public boolean isFloatingPoint() {
    return this == FLOAT32 || this == FLOAT64 || this == FLOAT16 || this == BFLOAT16;
  }

  /** {@return whether this is a signed or unsigned integer type} */
  public boolean isInteger() {
    return this != BOOL && !isFloatingPoint();
  }

  /** {@return whether this is an unsigned integer type} */
  public boolean isUnsigned() {
    return this == UINT8 || this == UINT16 || this == UINT32 || this == UINT64;
  }
}

package dev.tandem.io;

/** The type of a {@link GgufValue}. The constants are in the order of the format's codes. */
public enum GgufType {
  /** An integer from 0 to 255. */
  UINT8(1),
  /** An integer from −128 to 127. */
  INT8(1),
  /** An unsigned integer of 16 bits. */
  UINT16(2),
  /** A signed integer of 16 bits. */
  INT16(2),
  /** An unsigned integer of 32 bits, which is what llama.cpp asks of most sizes. */
  UINT32(4),
  /** A signed integer of 32 bits. */
  INT32(4),
  /** A float of 32 bits. */
  FLOAT32(4),
  /** True or false. */
  BOOL(1),
  /** Text in UTF-8. */
  STRING(0),
  /** Values of one type, which may be arrays too. */
  ARRAY(0),
  /** An unsigned integer of 64 bits. */
  UINT64(8),
  /** A signed integer of 64 bits. */
  INT64(8),
  /** A float of 64 bits. */
  FLOAT64(8);

  private static final GgufType[] ALL = values();

  /** The bytes of a value, or 0 if that depends on the value. */
  final int size;

  GgufType(int size) {
    this.size = size;
  }

  static GgufType ofCode(int code) {
    return ALL[code];
  }

  @SuppressWarnings("EnumOrdinal") // The format fixes the order.
  int code() {
    return ordinal();
  }

  boolean isFloat() {
    return this == FLOAT32 || this == FLOAT64;
  }

  boolean isInteger() {
    return size > 0 && this != BOOL && !isFloat();
  }

  boolean isUnsigned() {
    return this == UINT8 || this == UINT16 || this == UINT32 || this == UINT64;
  }
}

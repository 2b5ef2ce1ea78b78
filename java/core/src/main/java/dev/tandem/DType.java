package dev.tandem;

import java.math.BigInteger;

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

  /**
   * {@return whether this type converts safely to another, as NumPy's {@code can_cast} says} Every
   * value is kept, except that NumPy also counts 64-bit integers to float64 as safe.
   *
   * @param target the type to convert to
   */
  public boolean canCast(DType target) {
    return this == target
        || this == BOOL
        || target == FLOAT64
        || (kind() <= target.kind() && byteSize < target.byteSize);
  }

  /**
   * {@return the type that arithmetic on tensors of these types gives, by NumPy 2's promotion}
   *
   * @param first one type
   * @param others the other types
   */
  public static DType resultType(DType first, DType... others) {
    DType narrowest = FLOAT64;
    for (DType candidate : values()) {
      boolean holdsAll = first.canCast(candidate);
      for (DType other : others) {
        holdsAll &= other.canCast(candidate);
      }
      if (holdsAll && candidate.isNarrowerThan(narrowest)) {
        narrowest = candidate;
      }
    }
    return narrowest;
  }

  /**
   * {@return the distance from 1 to the next larger number}
   *
   * @throws DTypeException unless this is a floating-point type
   */
  public double epsilon() {
    return switch (this) {
      case FLOAT16 -> 0x1p-10;
      case BFLOAT16 -> 0x1p-7;
      case FLOAT32 -> 0x1p-23;
      case FLOAT64 -> 0x1p-52;
      default -> throw new DTypeException(numpyName + " is not a floating-point type");
    };
  }

  /**
   * {@return the smallest positive number that has full precision}
   *
   * @throws DTypeException unless this is a floating-point type
   */
  public double smallestNormal() {
    return Math.scalb(2.0, -Math.getExponent(largestFinite()));
  }

  /**
   * {@return the largest finite number, whose negation is the lowest}
   *
   * @throws DTypeException unless this is a floating-point type
   */
  public double largestFinite() {
    return Math.scalb(2 - epsilon(), this == FLOAT16 ? 15 : this == FLOAT64 ? 1023 : 127);
  }

  /**
   * {@return the lowest value}
   *
   * @throws DTypeException unless this is an integer type
   */
  public BigInteger minInteger() {
    return isUnsigned() ? BigInteger.ZERO : maxInteger().not();
  }

  /**
   * {@return the highest value}
   *
   * @throws DTypeException unless this is an integer type
   */
  public BigInteger maxInteger() {
    if (!isInteger()) {
      throw new DTypeException(numpyName + " is not an integer type");
    }
    int bits = byteSize * Byte.SIZE - (isUnsigned() ? 0 : 1);
    return BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
  }

  /** Bool, unsigned, signed, floating-point: no safe conversion goes down this order. */
  private int kind() {
    return this == BOOL ? 0 : isUnsigned() ? 1 : isInteger() ? 2 : 3;
  }

  private boolean isNarrowerThan(DType other) {
    return byteSize != other.byteSize ? byteSize < other.byteSize : kind() < other.kind();
  }
}

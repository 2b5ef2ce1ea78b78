package dev.tandem;

import dev.tandem.internal.Abi;
import java.math.BigInteger;

/** The type of a tensor's elements. */
public enum DType {
  /** True or false, in one byte. Any byte but 0 is true. */
  BOOL(DTypeFacts.BOOL),
  /** A signed 8-bit integer. */
  INT8(DTypeFacts.INT8),
  /** A signed 16-bit integer. */
  INT16(DTypeFacts.INT16),
  /** A signed 32-bit integer. */
  INT32(DTypeFacts.INT32),
  /** A signed 64-bit integer. */
  INT64(DTypeFacts.INT64),
  /** An unsigned 8-bit integer. */
  UINT8(DTypeFacts.UINT8),
  /** An unsigned 16-bit integer. */
  UINT16(DTypeFacts.UINT16),
  /** An unsigned 32-bit integer. */
  UINT32(DTypeFacts.UINT32),
  /** An unsigned 64-bit integer. */
  UINT64(DTypeFacts.UINT64),
  /** IEEE 754 half precision. */
  FLOAT16(DTypeFacts.FLOAT16),
  /** The upper 16 bits of a float32. */
  BFLOAT16(DTypeFacts.BFLOAT16),
  /** IEEE 754 single precision. */
  FLOAT32(DTypeFacts.FLOAT32),
  /** IEEE 754 double precision. */
  FLOAT64(DTypeFacts.FLOAT64),
  /** Two float32s: the real part, and then the imaginary one. */
  COMPLEX64(DTypeFacts.COMPLEX64),
  /** Two float64s: the real part, and then the imaginary one. */
  COMPLEX128(DTypeFacts.COMPLEX128);

  private static final DType[] BY_POSITION = values();

  static {
    for (DType dtype : values()) {
      BY_POSITION[dtype.facts.position()] = dtype;
    }
  }

  @SuppressWarnings("ImmutableEnumChecker") // The facts are a record of a name and numbers.
  private final DTypeFacts facts;

  DType(DTypeFacts facts) {
    this.facts = facts;
  }

  /** {@return the bytes in one element} */
  public int byteSize() {
    return facts.byteSize();
  }

  /**
   * {@return ND4J's code for this type} The complex types have 18 and 19, which ND4J leaves free.
   */
  public int code() {
    return facts.code();
  }

  /** {@return NumPy's name for this type} */
  public String numpyName() {
    return facts.name();
  }

  /** {@return whether this is one of the four real floating-point types} */
  public boolean isFloatingPoint() {
    return facts.kind() == Abi.DTypeKind.FLOAT;
  }

  /** {@return whether this is one of the two complex types} */
  public boolean isComplex() {
    return facts.kind() == Abi.DTypeKind.COMPLEX;
  }

  /** {@return the type of a complex type's two parts} Any other type is its own. */
  public DType realType() {
    return this == COMPLEX64 ? FLOAT32 : this == COMPLEX128 ? FLOAT64 : this;
  }

  /** {@return the narrowest complex type that this one {@linkplain #canCast casts to} safely} */
  public DType complexType() {
    return resultType(this, COMPLEX64);
  }

  /** {@return whether this is a signed or unsigned integer type} */
  public boolean isInteger() {
    return facts.kind() == Abi.DTypeKind.SIGNED || isUnsigned();
  }

  /** {@return whether this is an unsigned integer type} */
  public boolean isUnsigned() {
    return facts.kind() == Abi.DTypeKind.UNSIGNED;
  }

  /**
   * {@return whether this type converts safely to another, as NumPy's {@code can_cast} says} Every
   * value is kept, except that NumPy also counts 64-bit integers to float64 as safe.
   *
   * @param target the type to convert to
   */
  public boolean canCast(DType target) {
    return (facts.safeCasts() & (1 << target.facts.position())) != 0;
  }

  /**
   * {@return the type that arithmetic on tensors of these types gives, by NumPy 2's promotion}
   *
   * @param first one type
   * @param others the other types
   */
  public static DType resultType(DType first, DType... others) {
    int shared = first.facts.safeCasts();
    for (DType other : others) {
      shared &= other.facts.safeCasts();
    }
    return BY_POSITION[Integer.numberOfTrailingZeros(shared)];
  }

  /**
   * {@return the distance from 1 to the next larger number}
   *
   * @throws DTypeException unless this is a floating-point or a complex type
   */
  public double epsilon() {
    if (!realType().isFloatingPoint()) {
      throw new DTypeException(numpyName() + " is not a floating-point type");
    }
    return Math.scalb(1.0, 1 - facts.digits());
  }

  /**
   * {@return the smallest positive number that has full precision}
   *
   * @throws DTypeException unless this is a floating-point or a complex type
   */
  public double smallestNormal() {
    return Math.scalb(2.0, -Math.getExponent(largestFinite()));
  }

  /**
   * {@return the largest finite number, whose negation is the lowest}
   *
   * @throws DTypeException unless this is a floating-point or a complex type
   */
  public double largestFinite() {
    return Math.scalb(2 - epsilon(), facts.maxExponent() - 1);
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
      throw new DTypeException(numpyName() + " is not an integer type");
    }
    int bits = byteSize() * Byte.SIZE - (isUnsigned() ? 0 : 1);
    return BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
  }
}

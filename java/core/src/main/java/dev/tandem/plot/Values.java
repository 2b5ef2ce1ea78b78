package dev.tandem.plot;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import java.math.BigDecimal;

/**
 * A series' coordinates along one axis, each as {@code origin + offsets[i]}. The origin is 0 except
 * for integers that a double would round, such as times in nanoseconds.
 */
final class Values {
  /** From here on, a double cannot hold every integer. */
  private static final double INEXACT = 0x1p53;

  final BigDecimal origin;
  final double[] offsets;

  /** Whether ticks between integers would mean nothing. */
  final boolean whole;

  /** The like, in a FLOAT64 tensor of the innermost scope. */
  record Native(BigDecimal origin, Tensor offsets) {}

  Values(BigDecimal origin, double[] offsets, boolean whole) {
    this.origin = origin;
    this.offsets = offsets;
    this.whole = whole;
  }

  static Values of(String op, Tensor vector) {
    try (Scope scope = Scope.open()) {
      Native split = split(op, vector);
      return new Values(
          split.origin, split.offsets.toDoubleArray(), !vector.dtype().isFloatingPoint());
    }
  }

  static Native split(String op, Tensor tensor) {
    checkReal(op, tensor);
    DType dtype = tensor.dtype();
    if (dtype.isInteger() && dtype.byteSize() == Long.BYTES && tensor.length() > 0) {
      Tensor least = tensor.min();
      double low = least.getDouble();
      double high = tensor.max().getDouble();
      if (Math.max(-low, high) >= INEXACT && high - low < INEXACT / 2) {
        long bits = least.getLong();
        String digits = dtype.isUnsigned() ? Long.toUnsignedString(bits) : Long.toString(bits);
        return new Native(new BigDecimal(digits), tensor.sub(least).castTo(DType.FLOAT64));
      }
    }
    return new Native(BigDecimal.ZERO, tensor.castTo(DType.FLOAT64));
  }

  static void checkReal(String op, Tensor tensor) {
    if (tensor.dtype().isComplex()) {
      throw new DTypeException(
          op + ": " + tensor.dtype().numpyName() + " has no axis; plot real(), imag() or abs()");
    }
  }

  int length() {
    return offsets.length;
  }

  BigDecimal exact(double offset) {
    return origin.add(new BigDecimal(offset));
  }

  /** An axis has a place for the finite offsets that are above this one. */
  double floor(boolean log) {
    return log ? -origin.doubleValue() : Double.NEGATIVE_INFINITY;
  }

  static boolean fits(double offset, double floor) {
    return offset > floor && Double.isFinite(offset);
  }

  Values at(int[] positions) {
    double[] some = new double[positions.length];
    for (int i = 0; i < some.length; i++) {
      some[i] = offsets[positions[i]];
    }
    return new Values(origin, some, whole);
  }
}

package dev.tandem.junit;

import dev.tandem.DType;
import dev.tandem.Tensor;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import org.opentest4j.AssertionFailedError;

/**
 * Compares tensors, on any devices and in any layouts. Dtypes and shapes must be the same, and NaN
 * matches NaN. A failure counts the mismatches, names the worst, and prints both tensors.
 */
public final class TensorAssertions {
  private TensorAssertions() {}

  /**
   * Asserts that all elements are equal, integers to the last bit.
   *
   * @param expected the right values
   * @param actual the values under test
   */
  public static void assertEqual(Tensor expected, Tensor actual) {
    assertClose(expected, actual, 0, 0);
  }

  /**
   * Asserts that all elements are close, by tolerances that suit the dtype: relative and absolute,
   * 1e-9 for float64, 1e-5 for float32, 2e-3 for float16, 2e-2 for bfloat16 and 0 for the rest. A
   * complex dtype has those of its parts.
   *
   * @param expected the right values
   * @param actual the values under test
   */
  public static void assertClose(Tensor expected, Tensor actual) {
    double tolerance =
        switch (expected.dtype().realType()) {
          case FLOAT64 -> 1e-9;
          case FLOAT32 -> 1e-5;
          case FLOAT16 -> 2e-3;
          case BFLOAT16 -> 2e-2;
          default -> 0;
        };
    assertClose(expected, actual, tolerance, tolerance);
  }

  /**
   * Asserts that {@code |actual - expected| <= atol + rtol * |expected|} for each element. An
   * infinity matches only itself.
   *
   * @param expected the right values
   * @param actual the values under test
   * @param rtol the relative tolerance
   * @param atol the absolute tolerance
   */
  public static void assertClose(Tensor expected, Tensor actual, double rtol, double atol) {
    if (!(rtol >= 0 && atol >= 0)) {
      throw new IllegalArgumentException(
          "tolerances must be 0 or more, but rtol is " + rtol + " and atol is " + atol);
    }
    if (expected.dtype() != actual.dtype() || !Arrays.equals(expected.shape(), actual.shape())) {
      throw failure("expected " + type(expected) + " but was " + type(actual), expected, actual);
    }
    double[] wanted;
    IntToDoubleFunction errors;
    if (expected.dtype().isComplex()) {
      double[] parts = parts(expected);
      IntToDoubleFunction ofParts = errors(parts, parts(actual));
      wanted = new double[parts.length / 2];
      Arrays.setAll(wanted, i -> Math.hypot(finite(parts[2 * i]), finite(parts[2 * i + 1])));
      errors = i -> Math.hypot(ofParts.applyAsDouble(2 * i), ofParts.applyAsDouble(2 * i + 1));
    } else {
      wanted = expected.toDoubleArray();
      errors =
          expected.dtype().isInteger()
              ? integerErrors(expected, actual)
              : errors(wanted, actual.toDoubleArray());
    }
    int mismatches = 0;
    int worst = 0;
    double worstError = 0;
    for (int i = 0; i < wanted.length; i++) {
      double error = errors.applyAsDouble(i);
      if (Double.isInfinite(error) || error > atol + rtol * Math.abs(wanted[i])) {
        mismatches++;
        if (error > worstError) {
          worst = i;
          worstError = error;
        }
      }
    }
    if (mismatches > 0) {
      long[] index = index(worst, expected.shape());
      throw failure(
          "%d of %d elements differ%s; the worst is at %s: expected %s but was %s"
              .formatted(
                  mismatches,
                  wanted.length,
                  rtol + atol == 0 ? "" : " by more than rtol " + rtol + " and atol " + atol,
                  Arrays.toString(index),
                  element(expected, index),
                  element(actual, index)),
          expected,
          actual);
    }
  }

  private static double[] parts(Tensor complex) {
    try (Tensor pairs = complex.viewAsReal()) {
      return pairs.toDoubleArray();
    }
  }

  /** A part that is infinite or NaN must not widen the other's tolerance. */
  private static double finite(double part) {
    return Double.isFinite(part) ? part : 0;
  }

  private static IntToDoubleFunction errors(double[] wanted, double[] found) {
    return i -> {
      double error = Double.compare(wanted[i], found[i]) == 0 ? 0 : Math.abs(wanted[i] - found[i]);
      return Double.isNaN(error) ? Double.POSITIVE_INFINITY : error;
    };
  }

  /** Doubles cannot tell large 64-bit integers apart. */
  private static IntToDoubleFunction integerErrors(Tensor expected, Tensor actual) {
    long[] wanted = expected.toLongArray();
    long[] found = actual.toLongArray();
    DType dtype = expected.dtype();
    return i ->
        wanted[i] == found[i]
            ? 0
            : integer(wanted[i], dtype).subtract(integer(found[i], dtype)).abs().doubleValue();
  }

  private static BigInteger integer(long bits, DType dtype) {
    return new BigInteger(dtype.isUnsigned() ? Long.toUnsignedString(bits) : Long.toString(bits));
  }

  private static Object element(Tensor tensor, long[] index) {
    return switch (tensor.dtype()) {
      case BOOL -> tensor.getBoolean(index);
      case COMPLEX64, COMPLEX128 -> tensor.getComplex(index);
      case FLOAT64 -> Double.toString(tensor.getDouble(index));
      case FLOAT32, FLOAT16, BFLOAT16 -> Float.toString((float) tensor.getDouble(index));
      default -> integer(tensor.getLong(index), tensor.dtype());
    };
  }

  static long[] index(long position, long[] shape) {
    long[] index = new long[shape.length];
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      index[axis] = position % shape[axis];
      position /= shape[axis];
    }
    return index;
  }

  private static String type(Tensor tensor) {
    return tensor.dtype().numpyName() + " " + Arrays.toString(tensor.shape());
  }

  /** Holds texts, not tensors: those may be closed by the time that the failure is shown. */
  private static AssertionFailedError failure(String what, Tensor expected, Tensor actual) {
    String wanted = expected.toString();
    String found = actual.toString();
    return new AssertionFailedError(
        what + "\nexpected:\n" + wanted + "\nactual:\n" + found, wanted, found);
  }
}

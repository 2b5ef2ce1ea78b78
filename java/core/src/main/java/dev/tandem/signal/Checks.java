package dev.tandem.signal;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;

/** The checks of arguments, whose errors name the method and the argument. */
final class Checks {
  /** No length or rate is greater, so that products of two cannot overflow. */
  private static final long MOST = 1L << 32;

  private Checks() {}

  static long positive(String method, String what, long value) {
    if (value < 1) {
      throw new IllegalArgumentException(method + ": " + what + " " + value + " is below 1");
    } else if (value > MOST) {
      throw new IllegalArgumentException(
          method + ": " + what + " " + value + " is over the limit of 2^32");
    }
    return value;
  }

  static void real(String method, String what, Tensor x) {
    if (x.dtype().isComplex()) {
      throw new DTypeException(
          method + ": " + what + " must be real, not " + x.dtype().numpyName());
    }
  }

  /** A real one that is not empty. */
  static void vector(String method, String what, Tensor x) {
    if (x.rank() != 1 || x.length() == 0) {
      throw new ShapeException(
          "%s: %s must be a vector that is not empty, but has shape %s"
              .formatted(method, what, Arrays.toString(x.shape())));
    }
    real(method, what, x);
  }

  static void floating(String method, DType dtype) {
    if (!dtype.isFloatingPoint()) {
      throw new DTypeException(method + ": needs a floating-point dtype, not " + dtype.numpyName());
    }
  }

  static int[] distinctAxes(String method, int[] axes, int rank) {
    int[] resolved = new int[axes.length];
    long seen = 0;
    for (int i = 0; i < axes.length; i++) {
      resolved[i] = Layout.axis(method, axes[i], rank);
      if ((seen & 1L << resolved[i]) != 0) {
        throw new ShapeException(method + ": axes " + Arrays.toString(axes) + " repeat an axis");
      }
      seen |= 1L << resolved[i];
    }
    return resolved;
  }

  /** Fractions of half the sample rate, as many as the band has edges. */
  static void cutoffs(String method, Band band, double[] cutoffs) {
    int count =
        switch (band) {
          case LOWPASS, HIGHPASS -> 1;
          case BANDPASS, BANDSTOP -> 2;
        };
    if (cutoffs.length != count
        || !(cutoffs[0] > 0 && cutoffs[count - 1] < 1 && (count == 1 || cutoffs[0] < cutoffs[1]))) {
      throw new IllegalArgumentException(
          "%s: %s needs %s between 0 and 1, where 1 is half the sample rate, not %s"
              .formatted(
                  method,
                  band,
                  count == 1 ? "one cutoff" : "two rising cutoffs",
                  Arrays.toString(cutoffs)));
    }
  }

  /**
   * What a transform or a filter computes in: single precision only for floats that have no more.
   */
  static DType inexact(DType dtype) {
    return Pairs.isInexact(dtype) ? Precision.widened(dtype) : DType.FLOAT64;
  }
}

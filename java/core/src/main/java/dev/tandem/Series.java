package dev.tandem;

import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Calculus;
import dev.tandem.internal.ops.Interpolation;
import dev.tandem.internal.ops.SeriesOps.Decay;
import dev.tandem.internal.ops.SeriesOps.Window;

/**
 * Ops on lines of samples: moving statistics, derivatives, integrals and interpolation. A negative
 * axis counts from the end. Unless a method says otherwise, floats keep their dtype and others give
 * FLOAT64.
 */
public sealed interface Series permits Tensor {
  /**
   * Returns the windows of {@code window} elements that end at each position of an axis. Until
   * {@link Rolling#withMinCount} says otherwise, only a full window has a result.
   *
   * @throws IllegalArgumentException if {@code window} is not positive
   */
  default Rolling rolling(long window, int axis) {
    if (window < 1) {
      throw new IllegalArgumentException("rolling: window is " + window + ", but must be positive");
    }
    Tensor self = (Tensor) this;
    return new Rolling(
        self, new Window(Layout.axis("rolling", axis, self.rank()), window, window - 1, 0));
  }

  /** Returns the windows from the start of each line to each position, which need one number. */
  default Rolling expanding(int axis) {
    return rolling(Long.MAX_VALUE, axis).withMinCount(1);
  }

  /**
   * Returns weights that fall by the share {@code alpha} with each step into the past. For pandas'
   * span it is 2 / (span + 1), and for a half-life 1 − 2^(−1 / halfLife).
   *
   * @throws IllegalArgumentException unless {@code alpha} is above 0 and at most 1
   */
  default Ewm ewm(double alpha, int axis) {
    if (!(alpha > 0 && alpha <= 1)) {
      throw new IllegalArgumentException(
          "ewm: alpha is " + alpha + ", but must be above 0 and at most 1");
    }
    Tensor self = (Tensor) this;
    return new Ewm(
        self, new Decay(Layout.axis("ewm", axis, self.rank()), 0, true, false, alpha), false);
  }

  /** Returns {@link #gradient(double, int)} with a spacing of 1. */
  default Tensor gradient(int axis) {
    return gradient(1, axis);
  }

  /**
   * Returns the slope at each sample, by central differences and at the ends by one-sided ones. To
   * differentiate a function, use {@code Grad}.
   *
   * @throws ShapeException if the axis has fewer than 2 elements
   */
  default Tensor gradient(double spacing, int axis) {
    return Calculus.gradient((Tensor) this, spacing, axis);
  }

  /** As {@link #gradient(double, int)}, for samples at the places in the vector {@code x}. */
  default Tensor gradient(Tensor x, int axis) {
    return Calculus.gradient((Tensor) this, x, axis);
  }

  /** Returns {@link #trapezoid(double, int)} with a spacing of 1. */
  default Tensor trapezoid(int axis) {
    return trapezoid(1, axis);
  }

  /** Returns the integral of each line by the trapezoidal rule, without the axis. */
  default Tensor trapezoid(double spacing, int axis) {
    return Calculus.integral((Tensor) this, spacing, axis, false);
  }

  /**
   * As {@link #trapezoid(double, int)}, for samples at the places in {@code x}, which is a vector
   * or has this shape. Its dtype takes part in the result's.
   */
  default Tensor trapezoid(Tensor x, int axis) {
    return Calculus.integral((Tensor) this, x, axis, false);
  }

  /** Returns {@link #trapezoid(double, int)} up to each sample, so that each line starts with 0. */
  default Tensor cumulativeTrapezoid(double spacing, int axis) {
    return Calculus.integral((Tensor) this, spacing, axis, true);
  }

  /** Returns {@link #trapezoid(Tensor, int)} up to each sample, so that each line starts with 0. */
  default Tensor cumulativeTrapezoid(Tensor x, int axis) {
    return Calculus.integral((Tensor) this, x, axis, true);
  }

  /** Returns {@link #unwrap(double, int)} for angles in radians. */
  default Tensor unwrap(int axis) {
    return unwrap(2 * Math.PI, axis);
  }

  /**
   * Adds whole periods to the elements, so that no step along the axis is over half a period.
   *
   * @throws IllegalArgumentException if {@code period} is not positive and finite
   */
  default Tensor unwrap(double period, int axis) {
    return Calculus.unwrap((Tensor) this, period, axis);
  }

  /**
   * Returns, as FLOAT64, the value at each element of the straight lines through some points.
   * Beyond the first and the last point it is theirs.
   *
   * @param xp a vector of the points' places, whose ascending order is not checked
   * @param fp a vector of their values. Complex ones give COMPLEX128.
   * @throws ShapeException unless the two are vectors of one length, which is not 0
   */
  default Tensor interp(Tensor xp, Tensor fp) {
    return Interpolation.of((Tensor) this, xp, fp, null, null);
  }

  /** As {@link #interp(Tensor, Tensor)}, with these values beyond the first and the last point. */
  default Tensor interp(Tensor xp, Tensor fp, double left, double right) {
    return Interpolation.of((Tensor) this, xp, fp, left, right);
  }
}

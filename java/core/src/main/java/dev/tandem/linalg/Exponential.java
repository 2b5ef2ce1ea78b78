package dev.tandem.linalg;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.ops.Precision;
import org.jspecify.annotations.Nullable;

/**
 * The matrix exponential, as a Padé approximant of a fraction of the matrix that is then squared.
 * It is made of products and a solve, which give it its gradient and its route on each device.
 */
final class Exponential {
  /** The norms up to which the degrees 3, 5, 7 and 9 are exact to float64, as Higham found them. */
  private static final double[] DOUBLE_REACH = {0.014955, 0.25393, 0.95041, 2.0978};

  private static final double[] SINGLE_REACH = {0.42587, 1.8801, 3.9257};

  private Exponential() {}

  static Tensor of(Tensor given) {
    Composites.requireSquare("expm", given);
    DType dtype = Precision.fractional(given.dtype());
    if (given.length() == 0) {
      return given.castTo(dtype);
    }
    try (Scope scope = Scope.open()) {
      Tensor a = Precision.as(given, Precision.widened(dtype));
      DType real = a.dtype().realType();
      double[] reach = real == DType.FLOAT32 ? SINGLE_REACH : DOUBLE_REACH;
      Tensor magnitudes = a.abs();
      double norm = magnitudes.sum(-2).max().getDouble();
      for (int step = 0; step < reach.length; step++) {
        if (norm <= reach[step]) {
          return Precision.as(approximant(a, 3 + 2 * step), dtype).keep();
        }
      }
      Tensor halvings = halvings(magnitudes, reach[reach.length - 1]);
      // In two factors, since the whole may be subnormal.
      Tensor first = halvings.floorDiv(2);
      Tensor fraction = halved(halved(a, first, real), halvings.sub(first), real);
      Tensor power = approximant(fraction, 1 + 2 * reach.length);
      long least = halvings.min().getLong();
      for (long done = 0, most = halvings.max().getLong(); done < most; done++) {
        power = squared(power, done < least ? null : halvings.gt(done));
      }
      return Precision.as(power, dtype).keep();
    }
  }

  /**
   * For each matrix, how often it is halved to come within reach, as INT64. The norms of its third
   * and fourth powers bound those of the higher ones, after Al-Mohy and Higham. They can be far
   * below its own, and each needless squaring loses accuracy.
   */
  private static Tensor halvings(Tensor magnitudes, double reach) {
    Tensor wide = Precision.as(magnitudes, DType.FLOAT64);
    Tensor sums = wide.sum(true, -2);
    Tensor third = sums.mmul(wide).mmul(wide);
    Tensor ofThird = third.max(true, -1).pow(1.0 / 3);
    Tensor ofPowers = ofThird.maximum(third.mmul(wide).max(true, -1).pow(0.25));
    Tensor size = sums.max(true, -1).minimum(Double.MAX_VALUE).fmin(ofPowers);
    Tensor halvings = size.div(reach).log2().ceil().fmax(0);
    Tensor isFinite = wide.isFinite().all(true, -2, -1);
    return Tensors.where(isFinite, halvings, 0.0).castTo(DType.INT64);
  }

  private static Tensor halved(Tensor a, Tensor times, DType real) {
    return a.mul(Tensors.fullLike(times.castTo(real), 0.5).pow(times.castTo(real)));
  }

  /** Squares the chosen matrices, or all. It closes both. */
  private static Tensor squared(Tensor power, @Nullable Tensor chosen) {
    try (power;
        chosen;
        Scope scope = Scope.open()) {
      if (chosen == null) {
        return power.mmul(power).keep();
      }
      // The square of another could overflow, which would make its gradient NaN.
      Tensor some = Tensors.where(chosen, power, 0.0);
      return Tensors.where(chosen, some.mmul(some), power).keep();
    }
  }

  /** {@code (even - odd)⁻¹ × (even + odd)}, for those parts of the numerator of an odd degree. */
  private static Tensor approximant(Tensor a, int degree) {
    Tensor square = a.mmul(a);
    Tensor even = Composites.identity(a);
    Tensor odd = even.mul(0.5);
    Tensor power = square;
    double coefficient = 0.5;
    for (int k = 2; k < degree; k += 2) {
      power = k == 2 ? square : power.mmul(square);
      coefficient *= (degree - k + 1.0) / (k * (2 * degree - k + 1));
      even = power.lazy().mul(coefficient).add(even).eval();
      coefficient *= (degree - k) / ((k + 1.0) * (2 * degree - k));
      odd = power.lazy().mul(coefficient).add(odd).eval();
    }
    odd = a.mmul(odd);
    return Linalg.solve(even.sub(odd), even.add(odd));
  }
}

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

  /** Each plain squaring doubles the error of an element near 1, so only this many are made. */
  private static final int PLAIN_SQUARINGS = 3;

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
          return Precision.as(approximant(a, 3 + 2 * step, false), dtype).keep();
        }
      }
      Tensor halvings = halvings(magnitudes, reach[reach.length - 1]);
      // In two factors, since the whole may be subnormal.
      Tensor first = halvings.floorDiv(2);
      Tensor fraction = halved(halved(a, first, real), halvings.sub(first), real);
      int degree = 1 + 2 * reach.length;
      long least = halvings.min().getLong();
      long most = halvings.max().getLong();
      if (most > PLAIN_SQUARINGS) {
        return Precision.as(stiff(fraction, degree, halvings, least, most), dtype).keep();
      }
      Tensor power = approximant(fraction, degree, false);
      for (long done = 0; done < most; done++) {
        power = squared(power, null, done < least ? null : halvings.gt(done));
      }
      return Precision.as(power, dtype).keep();
    }
  }

  /**
   * A slow mode of a small fraction is lost in a sum with 1, and one that has decayed is lost in a
   * difference from 1. So the power is held as a diagonal of ones and zeros, whichever is nearer,
   * and the rest.
   */
  private static Tensor stiff(Tensor fraction, int degree, Tensor halvings, long least, long most) {
    // An exchange of rows in the solve would leave rounding errors in a lower triangle's zeros.
    Tensor isLower = fraction.triu(1).eq(0).all(true, -2, -1);
    Tensor rest = approximant(transposed(fraction, isLower), degree, true);
    Tensor identity = Composites.identity(rest);
    Tensor ones = Tensors.onesLike(diagonal(rest));
    for (long done = 0; done < most; done++) {
      try (Tensor oldRest = rest;
          Tensor oldOnes = ones;
          Scope scope = Scope.open()) {
        ones = diagonal(oldRest).add(oldOnes).gt(0.5).castTo(oldOnes.dtype()).keep();
        Tensor moved = identity.lazy().mul(oldOnes.sub(ones)).add(oldRest).eval();
        rest = squared(moved, ones, done < least ? null : halvings.gt(done)).keep();
      }
    }
    return transposed(identity.mul(ones).add(rest), isLower);
  }

  /** Its real parts, as a row. */
  private static Tensor diagonal(Tensor a) {
    return a.diagonal(0, -2, -1).real().expandDims(-2);
  }

  private static Tensor transposed(Tensor a, Tensor chosen) {
    return Tensors.where(chosen, a.matrixTranspose(), a);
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

  /**
   * Squares the chosen matrices, or all, and closes {@code power} and {@code chosen}.
   *
   * @param ones a row with the diagonal that both {@code power} and the result leave out
   */
  private static Tensor squared(Tensor power, @Nullable Tensor ones, @Nullable Tensor chosen) {
    try (power;
        chosen;
        Scope scope = Scope.open()) {
      // The square of another could overflow, which would make its gradient NaN.
      Tensor some = chosen == null ? power : Tensors.where(chosen, power, 0.0);
      Tensor square = some.mmul(some);
      if (ones != null) {
        square = ones.lazy().add(ones.matrixTranspose()).mul(some).add(square).eval();
      }
      return (chosen == null ? square : Tensors.where(chosen, square, power)).keep();
    }
  }

  /** {@code (even - odd)⁻¹ × (even + odd)}, for those parts of the numerator of an odd degree. */
  private static Tensor approximant(Tensor a, int degree, boolean lessIdentity) {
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
    return Linalg.solve(even.sub(odd), odd.add(lessIdentity ? odd : even));
  }
}

package dev.tandem.linalg;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.ops.Precision;
import java.util.List;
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

  /** From this many rows on, a squaring takes longer than the norms that may spare it. */
  private static final int COSTLY_ROWS = 64;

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
      Tensor magnitudes = Precision.as(a.abs(), DType.FLOAT64);
      Tensor sums = magnitudes.sum(true, -2);
      double norm = sums.max().getDouble();
      for (int step = 0; step < reach.length; step++) {
        if (norm <= reach[step]) {
          Pade near = Pade.of(a, Pade.evenPowers(a, 3 + 2 * step), 1);
          return Precision.as(near.value(), dtype).keep();
        }
      }
      double furthest = reach[reach.length - 1];
      Tensor halvings = halvings(magnitudes, sums, Double.isFinite(norm), furthest);
      long least = (long) halvings.min().getDouble();
      long most = halvings.length() == 1 ? least : (long) halvings.max().getDouble();
      Tensor fraction;
      if (least == most && most <= -Float.MIN_EXPONENT) {
        fraction = a.mul(Math.scalb(1.0, (int) -most));
      } else {
        // In two factors, since the whole may be subnormal.
        Tensor counts = halvings.castTo(DType.INT64);
        Tensor first = counts.floorDiv(2);
        fraction = halved(halved(a, first, real), counts.sub(first), real);
      }
      List<Tensor> powers = Pade.evenPowers(fraction, 1 + 2 * reach.length);
      int spare = needlessHalvings(powers, least, furthest);
      Pade pade = Pade.of(fraction, powers, 1 << spare);
      if (most - spare > PLAIN_SQUARINGS) {
        // An exchange of rows in the solve would leave rounding errors in a lower triangle's zeros.
        Tensor isLower = fraction.triu(1).eq(0).all(true, -2, -1);
        Pade upper = new Pade(transposed(pade.even(), isLower), transposed(pade.odd(), isLower));
        Tensor power = stiff(upper.lessIdentity(), halvings, spare, least, most);
        return Precision.as(transposed(power, isLower), dtype).keep();
      }
      Tensor power = pade.value();
      for (long done = spare; done < most; done++) {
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
  private static Tensor stiff(
      Tensor lessIdentity, Tensor halvings, int spare, long least, long most) {
    Tensor rest = lessIdentity;
    Tensor identity = Composites.identity(rest);
    Tensor ones = Tensors.onesLike(diagonal(rest));
    for (long done = spare; done < most; done++) {
      try (Tensor oldRest = rest;
          Tensor oldOnes = ones;
          Scope scope = Scope.open()) {
        ones = diagonal(oldRest).add(oldOnes).gt(0.5).castTo(oldOnes.dtype()).keep();
        Tensor moved = identity.lazy().mul(oldOnes.sub(ones)).add(oldRest).eval();
        rest = squared(moved, ones, done < least ? null : halvings.gt(done)).keep();
      }
    }
    return identity.mul(ones).add(rest);
  }

  /** Its real parts, as a row. */
  private static Tensor diagonal(Tensor a) {
    return a.diagonal(0, -2, -1).real().expandDims(-2);
  }

  private static Tensor transposed(Tensor a, Tensor chosen) {
    return Tensors.where(chosen, a.matrixTranspose(), a);
  }

  /**
   * For each matrix, how often it is halved to come within reach. The norms of its third and fourth
   * powers bound those of the higher ones, after Al-Mohy and Higham. They can be far below its own,
   * and each needless squaring loses accuracy.
   */
  private static Tensor halvings(Tensor magnitudes, Tensor sums, boolean areFinite, double reach) {
    Tensor third = sums.mmul(magnitudes).mmul(magnitudes);
    Tensor ofThird = third.max(true, -1).pow(1.0 / 3);
    Tensor ofPowers = ofThird.maximum(third.mmul(magnitudes).max(true, -1).pow(0.25));
    Tensor norms = sums.max(true, -1);
    if (!areFinite) {
      Tensor isFinite = magnitudes.isFinite().all(true, -2, -1);
      norms = Tensors.where(isFinite, norms.minimum(Double.MAX_VALUE), 0.0);
    }
    return norms.fmin(ofPowers).div(reach).log2().ceil().fmax(0);
  }

  /**
   * Where signs cancel, the powers of a matrix are far smaller than those of its magnitudes. The
   * approximant's own error has only products of the last two, so their norms bound it. Rounding
   * errors grow with the magnitudes, so only the factor of √n that random signs explain is taken.
   */
  private static int needlessHalvings(List<Tensor> powers, long least, double reach) {
    long rows = powers.get(0).size(-1);
    if (rows < COSTLY_ROWS || least == 0) {
      return 0;
    }
    double size = reach / Math.sqrt((double) rows);
    for (int count = powers.size() - 1; count <= powers.size(); count++) {
      double norm = powers.get(count - 1).abs().sum(-2).max().getDouble();
      size = Math.max(size, Math.pow(norm, 0.5 / count));
    }
    return size < reach ? (int) Math.min(least, Math.getExponent(reach / size)) : 0;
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
}

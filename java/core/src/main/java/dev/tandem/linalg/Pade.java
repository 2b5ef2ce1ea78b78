package dev.tandem.linalg;

import dev.tandem.Expr;
import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.List;

/**
 * A Padé approximant of the exponential, which is {@code (even - odd)⁻¹ × (even + odd)}.
 *
 * @param even the terms of even degree of its numerator
 * @param odd the others
 */
record Pade(Tensor even, Tensor odd) {
  /** The powers 2, 4 and so on that an approximant of this odd degree needs. */
  static List<Tensor> evenPowers(Tensor a, int degree) {
    List<Tensor> powers = new ArrayList<>();
    powers.add(a.mmul(a));
    while (powers.size() < degree / 2) {
      powers.add(powers.get(powers.size() - 1).mmul(powers.get(0)));
    }
    return powers;
  }

  /** That of {@code a × factor}, from the {@link #evenPowers} of {@code a}. */
  static Pade of(Tensor a, List<Tensor> powers, double factor) {
    int degree = 2 * powers.size() + 1;
    double[] coefficients = new double[degree + 1];
    coefficients[0] = 1;
    for (int k = 1; k <= degree; k++) {
      coefficients[k] =
          coefficients[k - 1] * factor * (degree - k + 1) / (k * (2 * degree - k + 1));
    }
    Tensor identity = Composites.identity(a);
    Expr even = identity.lazy();
    Expr odd = even.mul(coefficients[1]);
    for (int k = 2; k < degree; k += 2) {
      Expr power = powers.get(k / 2 - 1).lazy();
      even = power.mul(coefficients[k]).add(even);
      odd = power.mul(coefficients[k + 1]).add(odd);
    }
    return new Pade(even.eval(), a.mmul(odd.eval()));
  }

  Tensor value() {
    return Linalg.solve(even.sub(odd), odd.add(even));
  }

  Tensor lessIdentity() {
    return Linalg.solve(even.sub(odd), odd.add(odd));
  }
}

package dev.tandem;

import java.io.Serializable;

/**
 * One element of a complex tensor, in Java.
 *
 * @param real the real part
 * @param imag the imaginary part
 */
public record Complex(double real, double imag) implements Serializable {
  /** {@return the distance from 0} */
  public double abs() {
    return Math.hypot(real, imag);
  }

  /** {@return the angle from the positive real axis, from -pi to pi} */
  public double angle() {
    return Math.atan2(imag, real);
  }

  /** {@return the number as Python writes one, such as {@code 1.0-2.5j}} */
  @Override
  public String toString() {
    String second = Double.toString(imag);
    return real + (second.startsWith("-") ? "" : "+") + second + "j";
  }
}

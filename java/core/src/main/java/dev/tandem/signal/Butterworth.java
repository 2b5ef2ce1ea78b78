package dev.tandem.signal;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * Designs digital Butterworth filters: the poles of an analogue prototype are moved to the band,
 * and then by the bilinear transform z = (1 + s) / (1 − s).
 */
final class Butterworth {
  private static final int HIGHEST_ORDER = 100;

  private record Root(double re, double im) {
    Root plus(double shift) {
      return new Root(re + shift, im);
    }

    Root plus(Root other) {
      return new Root(re + other.re, im + other.im);
    }

    Root times(double factor) {
      return new Root(re * factor, im * factor);
    }

    Root times(Root other) {
      return new Root(re * other.re - im * other.im, re * other.im + im * other.re);
    }

    double size() {
      return Math.hypot(re, im);
    }

    Root inverse() {
      return new Root(re, -im).times(1 / (re * re + im * im));
    }

    Root sqrt() {
      double larger = Math.sqrt((size() + Math.abs(re)) / 2);
      double smaller = im == 0 ? 0 : im / (2 * larger);
      return re >= 0 ? new Root(larger, smaller) : new Root(smaller, larger);
    }
  }

  /** Of each conjugate pair they have only one. */
  private final List<Root> poles = new ArrayList<>();

  private final List<Root> zeros = new ArrayList<>();
  private double gain = 1;

  private Butterworth() {}

  static Filter design(int order, Band band, double[] cutoffs) {
    if (order < 1 || order > HIGHEST_ORDER) {
      throw new IllegalArgumentException(
          "butter: order " + order + " is not from 1 to " + HIGHEST_ORDER);
    }
    Checks.cutoffs("butter", band, cutoffs);
    double low = Math.tan(Math.PI / 2 * cutoffs[0]);
    double high = Math.tan(Math.PI / 2 * cutoffs[cutoffs.length - 1]);
    Butterworth filter = new Butterworth();
    for (int step = order - 1; step >= 0; step -= 2) {
      double angle = Math.PI * step / (2 * order);
      filter.add(new Root(-Math.cos(angle), Math.sin(angle)), band, low, high);
    }
    if (!(filter.gain >= Double.MIN_NORMAL && Double.isFinite(filter.gain))) {
      throw new IllegalArgumentException(
          "butter: float64 cannot hold the gain of order %d at %s"
              .formatted(order, Arrays.toString(cutoffs)));
    }
    int degree = order * cutoffs.length;
    if (degree % 2 == 1) {
      filter.poles.add(new Root(0, 0));
      filter.zeros.add(new Root(0, 0));
    }
    return forms(filter.sections(), degree);
  }

  /**
   * Adds what comes of a pole of the prototype and of its conjugate. The prototype's poles are on
   * the unit circle, so inverting them for a high or stopped band leaves the same set.
   */
  private void add(Root pole, Band band, double low, double high) {
    int copies = pole.im == 0 ? 1 : 2;
    double centre = low * high;
    if (band == Band.LOWPASS || band == Band.HIGHPASS) {
      addPole(pole.times(low));
    } else {
      Root half = pole.times((high - low) / 2);
      Root spread = half.times(half).plus(-centre).sqrt();
      Root far = half.plus(spread.times(half.re * spread.re + half.im * spread.im < 0 ? -1 : 1));
      addPole(far);
      if (copies == 2 || far.im == 0) {
        // The product of the two is known, and their difference would cancel.
        addPole(far.inverse().times(centre));
      }
    }
    for (int copy = 0; copy < copies; copy++) {
      switch (band) {
        case LOWPASS -> addZeros(low, new Root(-1, 0));
        case HIGHPASS -> addZeros(1, new Root(1, 0));
        case BANDPASS -> addZeros(high - low, new Root(-1, 0), new Root(1, 0));
        case BANDSTOP -> addZeros(1 + centre, digital(new Root(0, Math.sqrt(centre))));
      }
    }
  }

  private void addPole(Root analogue) {
    poles.add(digital(analogue));
    double distance = analogue.plus(-1).size();
    gain /= analogue.im == 0 ? distance : distance * distance;
  }

  private void addZeros(double factor, Root... added) {
    Collections.addAll(zeros, added);
    gain *= factor;
  }

  private static Root digital(Root s) {
    Root z = s.plus(1).times(s.times(-1).plus(1).inverse());
    return new Root(z.re, Math.abs(z.im));
  }

  /**
   * The poles that are nearest to the unit circle ring the longest. So they come last, and have the
   * first choice of the nearest zeros.
   */
  private double[][] sections() {
    List<double[]> sections = new ArrayList<>();
    poles.sort(Comparator.comparingDouble(pole -> -pole.size()));
    while (!poles.isEmpty()) {
      Root pole = poles.remove(0);
      Root other = pole.im != 0 ? pole : remove(poles, firstReal());
      Root zero = nearestZero(pole);
      Root second = zero.im != 0 ? zero : nearestZero(pole);
      sections.add(
          new double[] {
            1, -(zero.re + second.re), product(zero, second),
            1, -(pole.re + other.re), product(pole, other)
          });
    }
    Collections.reverse(sections);
    for (int k = 0; k < 3; k++) {
      sections.get(0)[k] *= gain;
    }
    return sections.toArray(double[][]::new);
  }

  private Root firstReal() {
    return poles.stream().filter(pole -> pole.im == 0).findFirst().orElseThrow();
  }

  private Root nearestZero(Root pole) {
    Comparator<Root> distance = Comparator.comparingDouble(z -> pole.plus(z.times(-1)).size());
    return remove(zeros, Collections.min(zeros, distance));
  }

  private static Root remove(List<Root> roots, Root root) {
    roots.remove(root);
    return root;
  }

  /** Of two real roots, or of a root and its conjugate. */
  private static double product(Root one, Root other) {
    return one.re * other.re + one.im * other.im;
  }

  private static Filter forms(double[][] sections, int degree) {
    try (Scope scope = Scope.open()) {
      Tensor b = Tensors.of(expanded(sections, 0, degree));
      Tensor a = Tensors.of(expanded(sections, 3, degree));
      return new Filter(b, a, Tensors.of(sections)).keep();
    }
  }

  /** The product of the polynomials at an offset in each section. */
  private static double[] expanded(double[][] sections, int offset, int degree) {
    double[] product = new double[degree + 1];
    product[0] = 1;
    for (double[] section : sections) {
      for (int power = degree; power >= 0; power--) {
        double sum = 0;
        for (int k = 0; k <= Math.min(2, power); k++) {
          sum += section[offset + k] * product[power - k];
        }
        product[power] = sum;
      }
    }
    return product;
  }
}

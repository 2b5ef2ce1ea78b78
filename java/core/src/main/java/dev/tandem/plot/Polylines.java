package dev.tandem.plot;

import java.util.Arrays;
import java.util.BitSet;

/** Chains of points, in tenths of a pixel. A chain of one point is a dot. */
final class Polylines {
  static final double STEPS = 10;

  private final BitSet starts = new BitSet();
  private int[] coordinates = new int[16];
  private int size;

  Polylines moveTo(double x, double y) {
    starts.set(size);
    return add(x, y);
  }

  /** A step to where the chain already is adds nothing. */
  Polylines lineTo(double x, double y) {
    return steps(x) == x(size - 1) && steps(y) == y(size - 1) ? this : add(x, y);
  }

  Polylines box(double left, double top, double right, double bottom) {
    return moveTo(left, bottom).lineTo(left, top).lineTo(right, top).lineTo(right, bottom);
  }

  private Polylines add(double x, double y) {
    if (2 * size == coordinates.length) {
      coordinates = Arrays.copyOf(coordinates, 4 * size);
    }
    coordinates[2 * size] = steps(x);
    coordinates[2 * size + 1] = steps(y);
    size++;
    return this;
  }

  static int steps(double pixels) {
    return (int) Math.round(pixels * STEPS);
  }

  int size() {
    return size;
  }

  int x(int point) {
    return coordinates[2 * point];
  }

  int y(int point) {
    return coordinates[2 * point + 1];
  }

  boolean startsAt(int point) {
    return starts.get(point);
  }

  boolean isDot(int point) {
    return startsAt(point) && (point + 1 == size || startsAt(point + 1));
  }
}

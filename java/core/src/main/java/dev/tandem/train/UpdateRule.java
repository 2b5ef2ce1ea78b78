package dev.tandem.train;

import java.util.List;

/** The arguments of the native op for one kind of optimizer, and what it keeps. */
final class UpdateRule {
  final String name;
  final long[] ints;
  final double[] floats;

  /** PyTorch's names for the rows of a parameter's state, in the op's order. */
  final List<String> moments;

  final double weightDecay;

  UpdateRule(String name, long[] ints, double[] floats, List<String> moments, double weightDecay) {
    this.name = name;
    this.ints = ints;
    this.floats = floats;
    this.moments = moments;
    this.weightDecay = weightDecay;
  }
}

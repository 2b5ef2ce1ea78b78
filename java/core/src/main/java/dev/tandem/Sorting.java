package dev.tandem;

import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.LineOps;
import dev.tandem.internal.ops.SetOps;

/**
 * Sorting, searching and sets. The order is NumPy's: NaN comes after every number, and the two
 * zeros tie. Indices are INT64, and a negative axis counts from the end.
 */
public sealed interface Sorting permits Tensor {
  /** Returns a copy with each line along {@code axis} ascending. Ties keep their order. */
  default Tensor sort(int axis) {
    return sort(axis, false);
  }

  /** As {@link #sort(int)}; a descending line has its NaNs first. Ties still keep their order. */
  default Tensor sort(int axis, boolean descending) {
    return LineOps.run(Ops.SORT, (Tensor) this, axis, descending);
  }

  /** Returns the indices along {@code axis} that {@link #sort(int)} takes its elements from. */
  default Tensor argSort(int axis) {
    return argSort(axis, false);
  }

  /** Returns the indices that {@link #sort(int, boolean)} takes its elements from. */
  default Tensor argSort(int axis, boolean descending) {
    return LineOps.run(Ops.ARG_SORT, (Tensor) this, axis, descending);
  }

  /**
   * Returns the first {@code k} of a descending sort along {@code axis}, without sorting the rest.
   *
   * @throws IllegalArgumentException if {@code k} is negative, or more than the axis holds
   */
  default TopK topK(int k, int axis) {
    Tensor[] best = Call.of(Ops.TOP_K).input((Tensor) this).ints(axis, k).runAll();
    return new TopK(best[0], best[1]);
  }

  /**
   * Returns a copy in which element {@code kth} of each line is where a sort would put it. The
   * lesser elements come before those that tie with it and the greater ones after, each in their
   * own order.
   *
   * @param kth a negative one counts from the end
   * @throws IndexOutOfBoundsException if the axis has no such element
   */
  default Tensor partition(long kth, int axis) {
    return Call.of(Ops.PARTITION).input((Tensor) this).ints(axis, kth).run();
  }

  /** Returns the indices along {@code axis} that {@link #partition} takes its elements from. */
  default Tensor argPartition(long kth, int axis) {
    return Call.of(Ops.ARG_PARTITION).input((Tensor) this).ints(axis, kth).run();
  }

  /**
   * Returns, for each of {@code values}, how many elements of this ascending vector come before it.
   * The order is not checked.
   */
  default Tensor searchSorted(Tensor values) {
    return searchSorted(values, false);
  }

  /** As {@link #searchSorted(Tensor)}; with {@code right} the elements that tie are counted too. */
  default Tensor searchSorted(Tensor values, boolean right) {
    return SetOps.searchSorted((Tensor) this, values, right);
  }

  /** Returns whether each element equals one of {@code members}. NaN equals nothing. */
  default Tensor isIn(Tensor members) {
    return SetOps.isIn((Tensor) this, members);
  }

  /** Returns the distinct elements as an ascending vector. All NaNs count as one. */
  default Tensor unique() {
    return SetOps.unique((Tensor) this);
  }

  /** Returns the distinct elements that are in either tensor, as an ascending vector. */
  default Tensor union1d(Tensor other) {
    return SetOps.union((Tensor) this, other);
  }

  /** Returns the distinct elements that are in both tensors, as an ascending vector. */
  default Tensor intersect1d(Tensor other) {
    return SetOps.intersection((Tensor) this, other);
  }

  /** Returns the distinct elements that are not in {@code other}, as an ascending vector. */
  default Tensor setDiff1d(Tensor other) {
    return SetOps.difference((Tensor) this, other);
  }

  /** Returns the distinct elements that are in just one of the tensors, as an ascending vector. */
  default Tensor setXor1d(Tensor other) {
    return SetOps.symmetricDifference((Tensor) this, other);
  }

  /** Returns {@link #unique()} with how often each value occurs. */
  default UniqueCounts uniqueCounts() {
    Tensor[] runs = SetOps.uniqueCounts((Tensor) this);
    return new UniqueCounts(runs[0], runs[1]);
  }

  /** Returns {@link #uniqueCounts()} with where the values occur. */
  default UniqueAll uniqueAll() {
    Tensor[] runs = SetOps.uniqueAll((Tensor) this);
    return new UniqueAll(runs[0], runs[1], runs[2], runs[3]);
  }
}

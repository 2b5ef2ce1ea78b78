package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;

/** Builds the set operations from a sort and a pass over its result. */
public final class SetOps {
  private SetOps() {}

  public static Tensor searchSorted(Tensor sorted, Tensor values, boolean right) {
    return Call.of(Ops.SEARCH_SORTED).input(sorted).input(values).ints(right ? 1 : 0).run();
  }

  public static Tensor isIn(Tensor values, Tensor members) {
    try (Tensor sorted = sortAll(members)) {
      return Call.of(Ops.CONTAINS_SORTED).input(sorted).input(values).run();
    }
  }

  public static Tensor unique(Tensor input) {
    Tensor[] runs = uniqueCounts(input);
    runs[1].close();
    return runs[0];
  }

  public static Tensor union(Tensor a, Tensor b) {
    try (Scope scope = Scope.open()) {
      return unique(Tensors.concat(0, a.ravel(), b.ravel())).keep();
    }
  }

  public static Tensor intersection(Tensor a, Tensor b) {
    try (Scope scope = Scope.open()) {
      Tensor own = unique(Precision.as(a, DType.resultType(a.dtype(), b.dtype())));
      return own.get(Index.of(isIn(own, b))).keep();
    }
  }

  public static Tensor difference(Tensor a, Tensor b) {
    try (Scope scope = Scope.open()) {
      Tensor own = unique(a);
      return own.get(Index.of(isIn(own, b).logicalNoti())).keep();
    }
  }

  public static Tensor symmetricDifference(Tensor a, Tensor b) {
    try (Scope scope = Scope.open()) {
      return Tensors.concat(0, difference(a, b), difference(b, a)).sort(0).keep();
    }
  }

  /** One stable sort for each key, of which the last decides most. */
  public static Tensor lexSort(int axis, Tensor[] keys) {
    if (keys.length == 0) {
      throw new IllegalArgumentException("lexSort: needs at least one key");
    }
    for (Tensor key : keys) {
      if (!Arrays.equals(key.shape(), keys[0].shape())) {
        throw new ShapeException(
            "lexSort: the keys must have one shape, but have %s and %s"
                .formatted(Arrays.toString(keys[0].shape()), Arrays.toString(key.shape())));
      }
    }
    try (Scope scope = Scope.open()) {
      Tensor order = keys[0].argSort(axis);
      for (int i = 1; i < keys.length; i++) {
        try (Tensor earlier = order;
            Tensor key = keys[i].takeAlongAxis(earlier, axis);
            Tensor next = key.argSort(axis)) {
          order = earlier.takeAlongAxis(next, axis);
        }
      }
      return order.keep();
    }
  }

  /** The values and their counts. */
  public static Tensor[] uniqueCounts(Tensor input) {
    try (Tensor sorted = sortAll(input)) {
      long count = countRuns(sorted);
      return Call.of(Ops.RUNS).input(sorted).ints(count).runAll();
    }
  }

  /** The values, their counts, their first indices, and the inverse. */
  public static Tensor[] uniqueAll(Tensor input) {
    try (Tensor flat = input.reshape(input.length());
        Tensor sorted = flat.sort(0);
        Tensor flatOrder = flat.argSort(0);
        Tensor order = flatOrder.reshape(input.shape())) {
      long count = countRuns(sorted);
      return Call.of(Ops.RUNS).input(sorted).input(order).ints(count).runAll();
    }
  }

  private static Tensor sortAll(Tensor input) {
    try (Tensor flat = input.reshape(input.length())) {
      return flat.sort(0);
    }
  }

  private static long countRuns(Tensor sorted) {
    return Call.of(Ops.COUNT_RUNS).input(sorted).runToLong();
  }
}

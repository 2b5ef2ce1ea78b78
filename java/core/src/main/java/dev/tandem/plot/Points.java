package dev.tandem.plot;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Reads the series of line and scatter plots from tensors. */
final class Points {
  private static final long MOST_VALUES = 100_000_000;

  private Points() {}

  static List<Series> overPositions(Tensor y) {
    check("line", y);
    double[] positions = new double[y.length() == 0 ? 0 : (int) y.size(0)];
    Arrays.setAll(positions, i -> i);
    Values x = new Values(BigDecimal.ZERO, positions, true);
    return columns("line", y).stream()
        .map(column -> new Series(Series.Kind.LINE, "", x, column, 0))
        .toList();
  }

  static List<Series> of(String op, Series.Kind kind, Tensor x, Tensor y) {
    check(op, y);
    if (!(x.rank() == 1 && x.length() == y.size(0)) && !Arrays.equals(x.shape(), y.shape())) {
      throw new ShapeException(
          "%s: x of shape %s needs a value for each row of y, of shape %s"
              .formatted(op, Arrays.toString(x.shape()), Arrays.toString(y.shape())));
    }
    List<Values> ys = columns(op, y);
    List<Values> xs = ys.isEmpty() ? List.of() : columns(op, x);
    return IntStream.range(0, ys.size())
        .mapToObj(i -> new Series(kind, "", xs.get(i % xs.size()), ys.get(i), 0))
        .toList();
  }

  static List<Series> byClass(Tensor x, Tensor y, Tensor classes) {
    if (y.rank() != 1 || !Arrays.equals(classes.shape(), y.shape())) {
      throw new ShapeException(
          "scatter: y and the classes must be vectors of one length, but have shapes %s and %s"
              .formatted(Arrays.toString(y.shape()), Arrays.toString(classes.shape())));
    }
    Series all = of("scatter", Series.Kind.DOTS, x, y).get(0);
    Values ids = Values.of("scatter", classes);
    for (double id : ids.offsets) {
      if (id % 1 != 0) {
        throw new IllegalArgumentException("scatter: the class " + id + " is not a whole number");
      }
    }
    // Adding 0 makes one class of 0 and -0.
    double[] distinct = Arrays.stream(ids.offsets).map(id -> id + 0).distinct().sorted().toArray();
    Series.checkCount("scatter", distinct.length, ", and each class is one");
    List<Series> series = new ArrayList<>();
    for (double id : distinct) {
      int[] members = IntStream.range(0, ids.length()).filter(i -> ids.offsets[i] == id).toArray();
      String name =
          classes.dtype() == DType.BOOL ? String.valueOf(id != 0) : ids.exact(id).toPlainString();
      series.add(new Series(all.kind(), name, all.x().at(members), all.y().at(members), 0));
    }
    return series;
  }

  private static void check(String op, Tensor y) {
    String shape = Arrays.toString(y.shape());
    if (y.rank() != 1 && y.rank() != 2) {
      throw new ShapeException(op + ": y of shape " + shape + " is no vector or matrix");
    }
    if (y.length() > MOST_VALUES) {
      throw new ShapeException(
          op + ": y of shape " + shape + " has over " + MOST_VALUES + " values; plot a slice");
    }
    if (y.rank() == 2) {
      Series.checkCount(op, y.size(1), "; each column is one, so transpose a matrix of rows");
    }
  }

  private static List<Values> columns(String op, Tensor tensor) {
    if (tensor.rank() == 1) {
      return List.of(Values.of(op, tensor));
    }
    try (Scope scope = Scope.open()) {
      return IntStream.range(0, (int) tensor.size(1))
          .mapToObj(i -> Values.of(op, tensor.get(Index.all(), Index.point(i))))
          .toList();
    }
  }
}

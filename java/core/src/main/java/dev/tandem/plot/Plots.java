package dev.tandem.plot;

import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.util.List;

/**
 * Makes plots of tensors of any real dtype, strides and device. A plot copies what it needs to the
 * Java heap, so the tensors may change or close afterwards.
 *
 * <p>A point with a NaN or an infinity is left out, and a note on the plot counts such points. A
 * complex tensor throws {@link DTypeException}. More than 100 series, or a line or scatter plot of
 * more than 100,000,000 values, throws {@link ShapeException}.
 */
public final class Plots {
  private Plots() {}

  /**
   * {@return a line through the values, over their positions from 0}
   *
   * @param y a vector, or a matrix with a series in each column
   */
  public static Plot line(Tensor y) {
    return Plot.of(Points.overPositions(y));
  }

  /**
   * {@return a line through the points, in their order}
   *
   * @param x a vector with a value for each row of {@code y}, or a matrix of its shape
   * @param y a vector, or a matrix with a series in each column
   */
  public static Plot line(Tensor x, Tensor y) {
    return Plot.of(Points.of("line", Series.Kind.LINE, x, y));
  }

  /**
   * {@return a dot for each point}
   *
   * @param x a vector with a value for each row of {@code y}, or a matrix of its shape
   * @param y a vector, or a matrix with a series in each column
   */
  public static Plot scatter(Tensor x, Tensor y) {
    return Plot.of(Points.of("scatter", Series.Kind.DOTS, x, y));
  }

  /**
   * {@return a dot for each point, in a series for each class} The series are in the order of their
   * classes, and are named for them.
   *
   * @param x a vector
   * @param y a vector of the same length
   * @param classes a vector of that length, of integers, truth values or whole floats
   */
  public static Plot scatter(Tensor x, Tensor y, Tensor classes) {
    return Plot.of(Points.byClass(x, y, classes));
  }

  /**
   * {@return a histogram of all the elements} Integers within 100 of each other get a bin each.
   * Otherwise {@code n} values get 2∛n equal bins, and at most 100.
   *
   * @param values of any shape
   */
  public static Plot histogram(Tensor values) {
    return Plot.of(List.of(Bins.chosen(values)));
  }

  /**
   * {@return a histogram of all the elements, in equal bins from the least finite value to the
   * greatest}
   *
   * @param values of any shape
   * @param bins from 1 to 10,000
   */
  public static Plot histogram(Tensor values, int bins) {
    return Plot.of(List.of(Bins.equal(values, bins)));
  }

  /**
   * {@return a histogram of all the elements, as {@link Tensor#histogram(Tensor)} counts them}
   *
   * @param values of any shape
   * @param edges a vector of 2 to 10,001 finite values that do not decrease
   */
  public static Plot histogram(Tensor values, Tensor edges) {
    return Plot.of(List.of(Bins.between(values, edges)));
  }
}

package dev.tandem.internal;

import dev.tandem.ClosedException;
import dev.tandem.Complex;
import dev.tandem.DType;
import dev.tandem.PrintOptions;
import dev.tandem.Tensor;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The elements of a tensor that text and HTML show, and the word for each. */
final class Excerpt {
  /** Stands for the positions that are left out. */
  static final long GAP = -1;

  /** Many short axes defeat abridging. Past this count no element is shown. */
  private static final int MOST_ABRIDGED = 50_000;

  /** Whatever the options say, since a string has to hold them. */
  private static final int MOST_SHOWN = 10_000_000;

  final long[] shape;

  /** What stands in place of the elements, or empty if they are shown. */
  final String placeholder;

  private final Tensor tensor;
  private final PrintOptions options;
  private final long[][] positions;
  private Iterator<String> words = List.<String>of().iterator();

  Excerpt(Tensor tensor, PrintOptions options) {
    this.tensor = tensor;
    this.options = options;
    shape = tensor.shape();
    positions = new long[shape.length][];
    placeholder = read();
  }

  /** The positions that are shown on an axis, with a {@link #GAP} between its ends. */
  long[] positions(int axis) {
    return positions[axis];
  }

  /** The words come in C order, and are all of one width. */
  String nextWord() {
    return words.next();
  }

  String facts() {
    String sizes = Arrays.stream(shape).mapToObj(Long::toString).collect(Collectors.joining(", "));
    String comma = shape.length == 1 ? "," : "";
    return "shape=(" + sizes + comma + "), dtype=" + tensor.dtype().numpyName();
  }

  private String read() {
    if (tensor.isClosed()) {
      return "closed";
    } else if (tensor.length() == 0) {
      return "[]";
    }
    boolean abridged = tensor.length() > options.threshold();
    long edge = abridged ? options.edgeItems() : MOST_SHOWN;
    long usualEdge = Math.min(edge, PrintOptions.defaults().edgeItems());
    if (count(edge) > MOST_SHOWN || (abridged && count(usualEdge) > MOST_ABRIDGED)) {
      return "[...]";
    }
    Arrays.setAll(positions, axis -> ends(shape[axis], edge));
    try {
      words = words((int) count(edge)).iterator();
      return "";
    } catch (ClosedException closedMeanwhile) {
      return "closed";
    }
  }

  private long count(long edge) {
    return Arrays.stream(shape).map(size -> Math.min(size, 2 * edge)).reduce(1, (a, b) -> a * b);
  }

  private static long[] ends(long size, long edge) {
    if (size <= 2 * edge) {
      return LongStream.range(0, size).toArray();
    }
    return LongStream.rangeClosed(-edge, edge)
        .map(i -> i < 0 ? i + edge : i == 0 ? GAP : size - edge + i - 1)
        .toArray();
  }

  private Stream<long[]> indices(int count) {
    long[][] shown =
        Arrays.stream(positions)
            .map(axis -> Arrays.stream(axis).filter(position -> position != GAP).toArray())
            .toArray(long[][]::new);
    return IntStream.range(0, count).mapToObj(nth -> index(shown, nth));
  }

  private static long[] index(long[][] shown, int nth) {
    long[] index = new long[shown.length];
    int rest = nth;
    for (int axis = shown.length - 1; axis >= 0; axis--) {
      index[axis] = shown[axis][rest % shown[axis].length];
      rest /= shown[axis].length;
    }
    return index;
  }

  /** Reads every element now, and formats each when it is asked for. */
  private Stream<String> words(int count) {
    DType dtype = tensor.dtype();
    if (dtype.isComplex()) {
      return complexWords(indices(count).map(tensor::getComplex).toList());
    }
    if (dtype.isFloatingPoint()) {
      double[] values = indices(count).mapToDouble(tensor::getDouble).toArray();
      return Arrays.stream(values).mapToObj(new FloatFormat(dtype, values, "", options)::format);
    }
    if (dtype == DType.BOOL) {
      String yes = shape.length == 0 ? "True" : " True";
      return indices(count).map(tensor::getBoolean).toList().stream().map(b -> b ? yes : "False");
    }
    long[] values = indices(count).mapToLong(tensor::getLong).toArray();
    int width = Arrays.stream(values).mapToInt(value -> digits(value).length()).max().orElse(0);
    return Arrays.stream(values).mapToObj(value -> FloatFormat.padded(digits(value), width));
  }

  private String digits(long value) {
    return tensor.dtype().isUnsigned() ? Long.toUnsignedString(value) : Long.toString(value);
  }

  private Stream<String> complexWords(List<Complex> values) {
    DType part = tensor.dtype().realType();
    double[] realParts = values.stream().mapToDouble(Complex::real).toArray();
    double[] imagParts = values.stream().mapToDouble(Complex::imag).toArray();
    var reals = new FloatFormat(part, realParts, "", options);
    var imags = new FloatFormat(part, imagParts, "+", options);
    return values.stream()
        .map(z -> reals.format(z.real()) + imags.format(z.imag()).replaceFirst(" *$", "j$0"));
  }
}

package dev.tandem.internal;

import dev.tandem.ClosedException;
import dev.tandem.Complex;
import dev.tandem.DType;
import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Writes a tensor as NumPy's repr writes an array, always with its shape and dtype. */
public final class Printer {
  private static final String PREFIX = "Tensor(";
  private static final int LINE_WIDTH = 75;

  /** A longer tensor shows only the ends of each axis. */
  private static final int FULL_LENGTH = 1000;

  private static final int EDGE = 3;

  /** Many short axes defeat abridging. Past this count no element is shown. */
  private static final int MOST_SHOWN = 50_000;

  /** Stands for the positions that are left out. */
  private static final long GAP = -1;

  private final Tensor tensor;
  private final long[] shape;
  private final StringBuilder text = new StringBuilder(PREFIX);

  private Printer(Tensor tensor) {
    this.tensor = tensor;
    this.shape = tensor.shape();
  }

  public static String print(Tensor tensor) {
    Printer printer = new Printer(tensor);
    printer.writeElements();
    return printer.withFacts();
  }

  private void writeElements() {
    if (tensor.isClosed()) {
      text.append("closed");
    } else if (tensor.length() == 0) {
      text.append("[]");
    } else if (shownCount() > MOST_SHOWN) {
      text.append("[...]");
    } else {
      try {
        writeAxis(0, words().iterator());
      } catch (ClosedException closedMeanwhile) {
        text.append("closed");
      }
    }
  }

  private String withFacts() {
    String sizes = Arrays.stream(shape).mapToObj(Long::toString).collect(Collectors.joining(", "));
    String facts =
        "shape=("
            + sizes
            + (shape.length == 1 ? "," : "")
            + "), dtype="
            + tensor.dtype().numpyName();
    text.append(',');
    boolean fits = column() + facts.length() + 2 <= LINE_WIDTH;
    return text + (fits ? " " : "\n" + " ".repeat(PREFIX.length())) + facts + ")";
  }

  private long[] shownOn(int axis) {
    long size = shape[axis];
    if (tensor.length() <= FULL_LENGTH || size <= 2 * EDGE) {
      return LongStream.range(0, size).toArray();
    }
    return LongStream.rangeClosed(-EDGE, EDGE)
        .map(i -> i < 0 ? i + EDGE : i == 0 ? GAP : size - EDGE + i - 1)
        .toArray();
  }

  private long shownCount() {
    long count = 1;
    for (int axis = 0; axis < shape.length; axis++) {
      count *= Arrays.stream(shownOn(axis)).filter(position -> position != GAP).count();
    }
    return count;
  }

  private void collect(int axis, long[] index, List<long[]> indices) {
    if (axis == shape.length) {
      indices.add(index.clone());
      return;
    }
    for (long position : shownOn(axis)) {
      if (position != GAP) {
        index[axis] = position;
        collect(axis + 1, index, indices);
      }
    }
  }

  /** The elements that are shown, in C order and all of one width. */
  private List<String> words() {
    List<long[]> indices = new ArrayList<>();
    collect(0, new long[shape.length], indices);
    DType dtype = tensor.dtype();
    if (dtype.isComplex()) {
      return complexWords(indices.stream().map(tensor::getComplex).toList());
    }
    if (dtype.isFloatingPoint()) {
      double[] values = indices.stream().mapToDouble(tensor::getDouble).toArray();
      return Arrays.stream(values).mapToObj(new FloatFormat(dtype, values)::format).toList();
    }
    if (dtype == DType.BOOL) {
      String yes = shape.length == 0 ? "True" : " True";
      return indices.stream().map(index -> tensor.getBoolean(index) ? yes : "False").toList();
    }
    List<String> words =
        indices.stream()
            .map(tensor::getLong)
            .map(value -> dtype.isUnsigned() ? Long.toUnsignedString(value) : value.toString())
            .toList();
    int width = words.stream().mapToInt(String::length).max().orElse(0);
    return words.stream().map(word -> FloatFormat.padded(word, width)).toList();
  }

  private List<String> complexWords(List<Complex> values) {
    DType part = tensor.dtype().realType();
    var reals = new FloatFormat(part, values.stream().mapToDouble(Complex::real).toArray());
    var imags = new FloatFormat(part, values.stream().mapToDouble(Complex::imag).toArray(), "+");
    return values.stream()
        .map(z -> reals.format(z.real()) + imags.format(z.imag()).replaceFirst(" *$", "j$0"))
        .toList();
  }

  private void writeAxis(int axis, Iterator<String> words) {
    if (axis == shape.length) {
      text.append(words.next());
      return;
    }
    int below = shape.length - 1 - axis;
    String indent = " ".repeat(PREFIX.length() + axis + 1);
    long[] positions = shownOn(axis);
    text.append('[');
    for (int i = 0; i < positions.length; i++) {
      text.append(i > 0 ? "," : "");
      if (below == 0) {
        String word = positions[i] == GAP ? "..." : words.next();
        // Room is kept for every closing bracket and the comma after them.
        boolean fits = column() + 1 + word.length() + shape.length + 1 <= LINE_WIDTH;
        text.append(i == 0 ? "" : fits ? " " : "\n" + indent).append(word);
      } else {
        text.append(i > 0 ? "\n".repeat(below) + indent : "");
        if (positions[i] == GAP) {
          text.append("...");
        } else {
          writeAxis(axis + 1, words);
        }
      }
    }
    text.append(']');
  }

  private int column() {
    return text.length() - 1 - text.lastIndexOf("\n");
  }
}

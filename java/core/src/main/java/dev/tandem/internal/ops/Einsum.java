package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Evaluates an Einstein sum as a series of matrix products, taking the cheapest pair each time. */
public final class Einsum {
  /** NumPy's limit. Choosing the order takes time that grows with the fourth power of the count. */
  private static final int MAX_OPERANDS = 64;

  /** A tensor with one distinct label for each axis. No axis has size 1. */
  private record Term(Tensor tensor, String labels) {
    boolean has(int label) {
      return labels.indexOf(label) >= 0;
    }

    String select(IntPredicate wanted) {
      return text(labels.chars().filter(wanted));
    }

    int[] axes(String some) {
      return some.chars().map(labels::indexOf).toArray();
    }
  }

  private final Subscripts subscripts;
  private final List<Term> terms = new ArrayList<>();
  private final DType dtype;

  /** What intermediate results are held in. */
  private final DType working;

  private Einsum(Subscripts subscripts, Tensor[] operands) {
    this.subscripts = subscripts;
    DType[] dtypes = Arrays.stream(operands).map(Tensor::dtype).toArray(DType[]::new);
    dtype = DType.resultType(dtypes[0], dtypes);
    working = dtype.isFloatingPoint() ? DType.resultType(dtype, DType.FLOAT32) : dtype;
    for (int i = 0; i < operands.length; i++) {
      terms.add(term(operands[i], subscripts.inputs.get(i)));
    }
  }

  public static Tensor of(String text, Tensor[] operands) {
    if (operands.length > MAX_OPERANDS) {
      throw new IllegalArgumentException(
          "einsum: " + operands.length + " operands are over the limit of " + MAX_OPERANDS);
    }
    Subscripts subscripts = new Subscripts(text, operands);
    try (Scope scope = Scope.open()) {
      return new Einsum(subscripts, operands).evaluate().keep();
    }
  }

  /** Takes the diagonal where a label repeats, and drops axes of size 1, which broadcast. */
  private static Term term(Tensor operand, String labels) {
    Layout layout = Internals.layout(operand);
    String kept =
        text(labels.chars().distinct().filter(c -> layout.shape()[labels.indexOf(c)] != 1));
    return new Term(relabel(operand, labels, kept), kept);
  }

  private static String text(IntStream labels) {
    int[] codes = labels.toArray();
    return new String(codes, 0, codes.length);
  }

  /** A view with the axes of {@code wanted}. One that the tensor lacks has size 1. */
  private static Tensor relabel(Tensor tensor, String labels, String wanted) {
    Layout layout = Internals.layout(tensor);
    long[] shape = new long[wanted.length()];
    long[] strides = new long[shape.length];
    Arrays.fill(shape, 1);
    for (int axis = 0; axis < layout.rank(); axis++) {
      int place = wanted.indexOf(labels.charAt(axis));
      if (place >= 0) {
        shape[place] = layout.shape()[axis];
        strides[place] += layout.strides()[axis];
      }
    }
    return Internals.view(tensor, new Layout(shape, strides, layout.offset()));
  }

  private Tensor evaluate() {
    for (int i = 0; i < terms.size(); i++) {
      terms.set(i, sumOwnLabels(i));
    }
    while (terms.size() > 1) {
      contractCheapestPair();
    }
    Term last = terms.get(0);
    return relabel(cast(last.tensor, dtype), last.labels, subscripts.output);
  }

  /** Whether the output, or a term other than the two given, has the label. */
  private boolean isNeeded(int label, int first, int second) {
    for (int i = 0; i < terms.size(); i++) {
      if (i != first && i != second && terms.get(i).has(label)) {
        return true;
      }
    }
    return subscripts.output.indexOf(label) >= 0;
  }

  private Term sumOwnLabels(int index) {
    Term term = terms.get(index);
    String summed = term.select(label -> !isNeeded(label, index, index));
    if (summed.isEmpty()) {
      return term;
    }
    // Integer sums widen by themselves, and the low bits that the cast keeps are the right ones.
    Tensor wide = Pairs.isInexact(working) ? cast(term.tensor, working) : term.tensor;
    Tensor sum = cast(wide.sum(term.axes(summed)), working);
    return new Term(sum, term.select(label -> summed.indexOf(label) < 0));
  }

  /** Prefers a pair that has a label in common, and then the one that shrinks the most. */
  private void contractCheapestPair() {
    int first = 0;
    int second = 1;
    double[] least = {Double.POSITIVE_INFINITY};
    for (int j = 1; j < terms.size(); j++) {
      for (int i = 0; i < j; i++) {
        double[] cost = cost(i, j);
        if (Arrays.compare(cost, least) < 0) {
          least = cost;
          first = i;
          second = j;
        }
      }
    }
    terms.set(first, contract(first, second));
    terms.remove(second);
  }

  private double[] cost(int first, int second) {
    Term a = terms.get(first);
    Term b = terms.get(second);
    String all = text((a.labels + b.labels).chars().distinct());
    double work = 1;
    double result = 1;
    for (int i = 0; i < all.length(); i++) {
      double size = (double) subscripts.size(all.charAt(i));
      work *= size;
      result *= isNeeded(all.charAt(i), first, second) ? size : 1;
    }
    boolean apart = all.length() == a.labels.length() + b.labels.length();
    double growth = result - (double) a.tensor.length() - (double) b.tensor.length();
    return new double[] {apart ? 1 : 0, growth, work};
  }

  private Term contract(int first, int second) {
    Term a = terms.get(first);
    Term b = terms.get(second);
    String stack = a.select(label -> b.has(label) && isNeeded(label, first, second));
    String summed = a.select(label -> b.has(label) && stack.indexOf(label) < 0);
    String rows = a.select(label -> !b.has(label));
    String columns = b.select(label -> !a.has(label));
    // The last product needs no wider operands, as long as they promote to the result's dtype.
    DType promoted = DType.resultType(a.tensor.dtype(), b.tensor.dtype());
    boolean asTheyAre = promoted == working || (promoted == dtype && terms.size() == 2);
    Tensor left = asTheyAre ? a.tensor : cast(a.tensor, working);
    Tensor right = asTheyAre ? b.tensor : cast(b.tensor, working);
    int[][] leftAxes = {a.axes(stack), a.axes(rows), a.axes(summed)};
    int[][] rightAxes = {b.axes(stack), b.axes(summed), b.axes(columns)};
    try (left;
        right) {
      return new Term(
          Contractions.contract(left, leftAxes, right, rightAxes), stack + rows + columns);
    }
  }

  /** Takes over {@code tensor}. */
  private static Tensor cast(Tensor tensor, DType to) {
    if (tensor.dtype() == to) {
      return tensor;
    }
    try (tensor) {
      return tensor.castTo(to);
    }
  }
}

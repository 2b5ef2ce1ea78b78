package dev.tandem;

import dev.tandem.internal.Abi;
import java.util.Arrays;
import java.util.Set;

/**
 * An elementwise expression as the words that Rust's {@code fusion} reads. Equal subexpressions
 * become one step. Nothing here recurses, so a chain may be of any length.
 *
 * <p>A step's value is its number, and an input's is the complement of its own.
 */
final class Steps {
  private static final int NO_OPERAND = Integer.MIN_VALUE;

  /** Each is a tensor, or an expression that another pass computes. */
  private final Numbering<Object> inputs = new Numbering<>();

  private final Set<Expr> stored;
  private final Numbering<Step> steps = new Numbering<>();

  /** The expressions that have become steps, and the value of each. */
  private final Numbering<Expr> done = new Numbering<>();

  private int[] values = new int[8];
  private int wordCount;

  private record Step(int first, int second, int third, Node node) {}

  Steps(Expr root, Set<Expr> stored) {
    this.stored = stored;
    if (isInput(root)) {
      valueOf(root);
      return;
    }
    Expr[] path = new Expr[root.depth + 1];
    path[0] = root;
    for (int last = 0; last >= 0; ) {
      Expr expr = path[last];
      // Taking the deepest operand first keeps few values alive at once.
      Expr next = expr;
      for (Expr operand : expr.operands) {
        if ((next == expr || operand.depth > next.depth)
            && !isInput(operand)
            && done.find(operand) == Numbering.ABSENT) {
          next = operand;
        }
      }
      if (next == expr) {
        add(path[last--]);
      } else {
        path[++last] = next;
      }
    }
  }

  Object[] inputs() {
    Object[] all = new Object[inputs.size()];
    for (int i = 0; i < all.length; i++) {
      all[i] = inputs.get(i);
    }
    return all;
  }

  /** The words of the steps, after room for {@code skipped} others. */
  long[] words(int skipped) {
    long[] words = new long[skipped + wordCount];
    for (int i = 0, at = skipped; i < steps.size(); i++) {
      Step step = steps.get(i);
      if (step.node() instanceof Node.Apply apply) {
        words[at++] = apply.op().id();
      } else if (step.node() instanceof Node.Cast cast) {
        words[at++] = Abi.FusionTag.CAST;
        words[at++] = cast.dtype().code();
      } else if (((Node.Constant) step.node()).value() instanceof Double number) {
        words[at++] = Abi.FusionTag.DOUBLE;
        words[at++] = Double.doubleToRawLongBits(number);
      } else {
        words[at++] = Abi.FusionTag.LONG;
        words[at++] = ((Node.Constant) step.node()).value().longValue();
      }
      at = put(words, put(words, put(words, at, step.first()), step.second()), step.third());
    }
    return words;
  }

  private int put(long[] words, int at, int value) {
    if (value == NO_OPERAND) {
      return at;
    }
    words[at] = value < 0 ? ~value : inputs.size() + value;
    return at + 1;
  }

  private boolean isInput(Expr expr) {
    return expr.node instanceof Node.Leaf || (!stored.isEmpty() && stored.contains(expr));
  }

  /** Its operands are inputs, or are done. */
  private void add(Expr expr) {
    Step step = new Step(operand(expr, 0), operand(expr, 1), operand(expr, 2), expr.node);
    int value = steps.find(step);
    if (value == Numbering.ABSENT) {
      value = steps.add(step);
      wordCount += (expr.node instanceof Node.Apply ? 1 : 2) + expr.operands.length;
    }
    int number = done.add(expr);
    if (number == values.length) {
      values = Arrays.copyOf(values, 2 * number);
    }
    values[number] = value;
  }

  private int operand(Expr expr, int index) {
    return index < expr.operands.length ? valueOf(expr.operands[index]) : NO_OPERAND;
  }

  private int valueOf(Expr expr) {
    return isInput(expr)
        ? ~inputs.of(expr.node instanceof Node.Leaf leaf ? leaf.tensor() : expr)
        : values[done.find(expr)];
  }
}

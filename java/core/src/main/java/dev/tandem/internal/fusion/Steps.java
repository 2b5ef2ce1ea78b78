package dev.tandem.internal.fusion;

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

  private final Set<Term> stored;
  private final Numbering<Step> steps = new Numbering<>();

  /** The expressions that have become steps, and the value of each. */
  private final Numbering<Term> done = new Numbering<>();

  private int[] values = new int[8];
  private int wordCount;

  private record Step(int first, int second, int third, Node node) {}

  Steps(Term root, Set<Term> stored) {
    this.stored = stored;
    if (isInput(root)) {
      valueOf(root);
      return;
    }
    Term[] path = new Term[root.depth + 1];
    path[0] = root;
    for (int last = 0; last >= 0; ) {
      Term term = path[last];
      // Taking the deepest operand first keeps few values alive at once.
      Term next = term;
      for (Term operand : term.operands) {
        if ((next == term || operand.depth > next.depth)
            && !isInput(operand)
            && done.find(operand) == Numbering.ABSENT) {
          next = operand;
        }
      }
      if (next == term) {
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

  private boolean isInput(Term term) {
    return term.node instanceof Node.Leaf || (!stored.isEmpty() && stored.contains(term));
  }

  /** Its operands are inputs, or are done. */
  private void add(Term term) {
    Step step = new Step(operand(term, 0), operand(term, 1), operand(term, 2), term.node);
    int value = steps.find(step);
    if (value == Numbering.ABSENT) {
      value = steps.add(step);
      wordCount += (term.node instanceof Node.Apply ? 1 : 2) + term.operands.length;
    }
    int number = done.add(term);
    if (number == values.length) {
      values = Arrays.copyOf(values, 2 * number);
    }
    values[number] = value;
  }

  private int operand(Term term, int index) {
    return index < term.operands.length ? valueOf(term.operands[index]) : NO_OPERAND;
  }

  private int valueOf(Term term) {
    return isInput(term)
        ? ~inputs.of(term.node instanceof Node.Leaf leaf ? leaf.tensor() : term)
        : values[done.find(term)];
  }
}

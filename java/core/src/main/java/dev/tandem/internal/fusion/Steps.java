package dev.tandem.internal.fusion;

import dev.tandem.internal.Abi;
import dev.tandem.internal.Op;
import java.util.Arrays;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * An elementwise expression as the words that Rust's {@code fusion} reads. Equal subexpressions
 * become one step. Nothing here recurses, so a chain may be of any length.
 *
 * <p>A step's value is its number, and an input's is the complement of its own.
 */
final class Steps {
  private static final int NO_OPERAND = Integer.MIN_VALUE;

  /** The odd number nearest to 2^64 over the golden ratio. */
  private static final long SPREAD = 0x9e3779b97f4a7c15L;

  /** Each is a tensor, or an expression that another pass computes. */
  private final Numbering<Object> inputs = new Numbering<>(4);

  private final Set<Term> stored;
  private final Numbering<Step> steps;

  /** The expressions that have become steps, and the value of each. */
  private final Numbering<Term> done;

  private int[] values;
  private int wordCount;

  /** {@code head} is an op's id or a tag, and {@code argument} the word that follows a tag. */
  record Step(long head, long argument, int first, int second, int third) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Step that
          && first == that.first
          && head == that.head
          && argument == that.argument
          && second == that.second
          && third == that.third;
    }

    @Override
    public int hashCode() {
      long hash = (head * SPREAD + (argument ^ argument >>> Integer.SIZE)) * SPREAD + first;
      return (int) ((((hash * SPREAD + second) * SPREAD + third) * SPREAD) >>> Integer.SIZE);
    }
  }

  Steps(Term root, Set<Term> stored) {
    this.stored = stored;
    // Many passes may end one long chain, and must not each pay for its length.
    int expected = stored.isEmpty() ? root.depth : Math.min(root.depth, Plan.FEW_OPS);
    steps = new Numbering<>(2 * expected);
    done = new Numbering<>(expected);
    values = new int[expected + 1];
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
        if ((next.equals(term) || operand.depth > next.depth)
            && operand.depth > 0
            && !isInput(operand)
            && done.find(operand) == Numbering.ABSENT) {
          next = operand;
        }
      }
      if (next.equals(term)) {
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
      words[at++] = step.head();
      if (step.head() < 0) {
        words[at++] = step.argument();
      }
      at = put(words, put(words, put(words, at, step.first()), step.second()), step.third());
    }
    return words;
  }

  /**
   * Whether some op depends on none of the {@code chosen} inputs, in the steps that {@code words}
   * has from {@code at} on.
   */
  static boolean hasOpApartFrom(long[] words, int at, int inputs, IntPredicate chosen) {
    boolean[] depends = new boolean[inputs + words.length / 2];
    for (int input = 0; input < inputs; input++) {
      depends[input] = chosen.test(input);
    }
    for (int value = inputs; at < words.length; value++) {
      long head = words[at];
      int operands =
          head == Abi.FusionTag.CAST ? 1 : head < 0 ? 0 : Op.byId((int) head).leastInputs();
      for (at += head < 0 ? 2 : 1; operands > 0; operands--) {
        depends[value] |= depends[(int) words[at++]];
      }
      if (head >= 0 && !depends[value]) {
        return true;
      }
    }
    return false;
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

  /** Its operands are inputs or numbers, or are done. */
  private void add(Term term) {
    int value = numbered(term);
    int number = done.add(term);
    if (number == values.length) {
      values = Arrays.copyOf(values, 2 * number);
    }
    values[number] = value;
  }

  private int numbered(Term term) {
    Step step = stepOf(term);
    int known = steps.size();
    int value = steps.of(step);
    wordCount +=
        value < known ? 0 : (term.node instanceof Node.Apply ? 1 : 2) + term.operands.length;
    return value;
  }

  private Step stepOf(Term term) {
    long head;
    long argument = 0;
    if (term.node instanceof Node.Apply apply) {
      head = apply.op().id();
    } else if (term.node instanceof Node.Cast cast) {
      head = Abi.FusionTag.CAST;
      argument = cast.dtype().code();
    } else if (((Node.Constant) term.node).value() instanceof Double number) {
      head = Abi.FusionTag.DOUBLE;
      argument = Double.doubleToRawLongBits(number);
    } else {
      head = Abi.FusionTag.LONG;
      argument = ((Node.Constant) term.node).value().longValue();
    }
    return new Step(head, argument, operand(term, 0), operand(term, 1), operand(term, 2));
  }

  private int operand(Term term, int index) {
    return index < term.operands.length ? valueOf(term.operands[index]) : NO_OPERAND;
  }

  private int valueOf(Term term) {
    if (term.node instanceof Node.Constant) {
      return numbered(term);
    }
    return isInput(term)
        ? ~inputs.of(term.node instanceof Node.Leaf leaf ? leaf.tensor() : term)
        : values[done.find(term)];
  }
}

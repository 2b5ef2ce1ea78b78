package dev.tandem;

import dev.tandem.internal.Abi;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * An elementwise expression as the words that Rust's {@code fusion} reads. Equal subexpressions
 * become one step. Nothing here recurses, so a chain may be of any length.
 */
final class Steps {
  /** Leaves, and what another pass computes. */
  final List<Expr> inputs = new ArrayList<>();

  private final Set<Expr> stored;

  private final List<Step> steps = new ArrayList<>();

  /** A step's value is its position, and an input's is the complement of its own. */
  private final Map<Expr, Integer> values = new HashMap<>();

  private final Map<Object, Integer> shared = new HashMap<>();

  private record Step(Node node, List<Integer> operands) {}

  Steps(Expr root, Set<Expr> stored) {
    this.stored = stored;
    Deque<Expr> path = new ArrayDeque<>(List.of(root));
    while (!path.isEmpty()) {
      Expr expr = path.element();
      // Taking the deepest operand first keeps few values alive at once.
      Expr next = expr;
      for (Expr operand : isInput(expr) ? List.<Expr>of() : expr.operands) {
        boolean waits = !isInput(operand) && !values.containsKey(operand);
        if (waits && (next == expr || operand.depth > next.depth)) {
          next = operand;
        }
      }
      if (next == expr) {
        valueOf(path.pop());
      } else {
        path.push(next);
      }
    }
  }

  long[] words() {
    LongStream.Builder words = LongStream.builder();
    for (Step step : steps) {
      if (step.node() instanceof Node.Apply apply) {
        words.add(apply.op().id());
      } else if (step.node() instanceof Node.Cast cast) {
        words.add(Abi.FusionTag.CAST).add(cast.dtype().code());
      } else if (((Node.Constant) step.node()).value() instanceof Double number) {
        words.add(Abi.FusionTag.DOUBLE).add(Double.doubleToRawLongBits(number));
      } else {
        words.add(Abi.FusionTag.LONG).add(((Node.Constant) step.node()).value().longValue());
      }
      for (int value : step.operands()) {
        words.add(value < 0 ? ~value : inputs.size() + value);
      }
    }
    return words.build().toArray();
  }

  private boolean isInput(Expr expr) {
    return expr.node instanceof Node.Leaf || stored.contains(expr);
  }

  /** Its operands are inputs, or already have values. */
  private int valueOf(Expr expr) {
    Integer known = values.get(expr);
    if (known != null) {
      return known;
    }
    int value;
    if (isInput(expr)) {
      Object source = expr.node instanceof Node.Leaf ? expr.node : expr;
      value = shared.computeIfAbsent(source, unused -> ~append(inputs, expr));
    } else {
      Step step = new Step(expr.node, expr.operands.stream().map(this::valueOf).toList());
      value = shared.computeIfAbsent(step, unused -> append(steps, step));
    }
    values.put(expr, value);
    return value;
  }

  private static <E> int append(List<E> list, E element) {
    list.add(element);
    return list.size() - 1;
  }
}

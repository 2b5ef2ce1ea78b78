package dev.tandem;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The native calls of an expression: one, and one more for each reduction that feeds another op.
 */
final class Plan {
  /** Each comes after those that it reads. */
  private final List<Pass> earlier = new ArrayList<>();

  private final Pass last;

  Plan(Expr root) {
    last = new Pass(root);
    Set<Expr> seen = new HashSet<>();
    for (int i = -1; i < earlier.size(); i++) {
      for (Expr input : (i < 0 ? last : earlier.get(i)).inputs) {
        if (input.node instanceof Node.Reduce && seen.add(input)) {
          earlier.add(new Pass(input));
        }
      }
    }
    earlier.sort(Comparator.comparingInt(pass -> pass.root.depth));
  }

  Tensor run(@Nullable Tensor out) {
    return afterEarlier(results -> last.run(results, out));
  }

  String explain() {
    return afterEarlier(
        results -> {
          StringBuilder text = new StringBuilder();
          earlier.forEach(pass -> text.append(pass.explain(results)).append('\n'));
          return text.append(last.explain(results)).toString();
        });
  }

  private <R> R afterEarlier(Function<Map<Expr, Tensor>, R> finish) {
    Map<Expr, Tensor> results = new HashMap<>();
    try {
      for (Pass pass : earlier) {
        results.put(pass.root, pass.run(results, null));
      }
      return finish.apply(results);
    } finally {
      results.values().forEach(Tensor::close);
    }
  }
}

package dev.tandem.internal.fusion;

import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The native calls of an expression: one, one more for each reduction that feeds another op, and
 * one for each long part that many of these would repeat.
 */
final class Plan {
  /** A part of more ops than this is long. A shorter one is never worth the memory to store it. */
  static final int FEW_OPS = 16;

  /** The most passes that compute a long part. It keeps the work linear in the ops. */
  private static final int MOST_REPEATS = 4;

  /** Each comes after those that it reads. */
  private final List<Pass> passes;

  /** The last pass to read each stored result. */
  private final Map<Term, Pass> lastReaders;

  Plan(Term root) {
    if (!root.readsReduction) {
      passes = List.of(new Pass(root, Set.of()));
      lastReaders = Map.of();
      return;
    }
    passes = new ArrayList<>();
    lastReaders = new HashMap<>();
    Set<Term> stored = new HashSet<>();
    for (Term each : rootsOfPasses(root)) {
      Pass pass = new Pass(each, stored);
      for (Object input : pass.inputs) {
        if (input instanceof Term result) {
          lastReaders.put(result, pass);
        }
      }
      passes.add(pass);
      stored.add(each);
    }
  }

  /** Visits each node after all that read it, when the passes that need it are known. */
  private static List<Term> rootsOfPasses(Term root) {
    List<Term> roots = new ArrayList<>();
    Map<Term, Set<Term>> neededBy = new HashMap<>();
    Queue<Term> waiting = new PriorityQueue<>(Comparator.comparingInt(term -> -term.depth));
    for (Term term = root; term != null; term = waiting.poll()) {
      Set<Term> computers = neededBy.remove(term);
      if (computers == null
          || computers.size() > MOST_REPEATS
          || term.node instanceof Node.Reduce) {
        roots.add(term);
        computers = Set.of(term);
      }
      for (Term operand : term.operands) {
        boolean isLong = operand.ops > FEW_OPS;
        if (isLong || operand.readsReduction || operand.node instanceof Node.Reduce) {
          if (!neededBy.containsKey(operand)) {
            waiting.add(operand);
          }
          neededBy
              .computeIfAbsent(operand, unused -> new HashSet<>())
              .addAll(isLong ? computers : Set.of());
        }
      }
    }
    Collections.reverse(roots);
    return roots;
  }

  Tensor run(@Nullable Tensor out) {
    if (passes.size() == 1) {
      return passes.get(0).run(Map.of(), out);
    }
    Map<Term, Tensor> results = new HashMap<>();
    try {
      return runAllButLast(results, (pass, inputs) -> {}).run(results, out);
    } finally {
      results.values().forEach(Tensor::close);
    }
  }

  String explain() {
    Map<Term, Tensor> results = new HashMap<>();
    StringBuilder text = new StringBuilder();
    try {
      Pass last =
          runAllButLast(results, (pass, inputs) -> text.append(pass.explain(inputs)).append('\n'));
      return text.append(last.explain(results)).toString();
    } finally {
      results.values().forEach(Tensor::close);
    }
  }

  /** Leaves in {@code results} what the last pass reads, and returns that pass. */
  private Pass runAllButLast(
      Map<Term, Tensor> results, BiConsumer<Pass, Map<Term, Tensor>> afterEach) {
    for (Pass pass : passes.subList(0, passes.size() - 1)) {
      results.put(pass.root, pass.run(results, null));
      afterEach.accept(pass, results);
      for (Object input : pass.inputs) {
        Tensor spent =
            input instanceof Term result && lastReaders.get(result) == pass
                ? results.remove(result)
                : null;
        if (spent != null) {
          spent.close();
        }
      }
    }
    return passes.get(passes.size() - 1);
  }
}

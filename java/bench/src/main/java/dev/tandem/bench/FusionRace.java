package dev.tandem.bench;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/**
 * Races each fused expression against the quickest way to write it without fusion, which is in
 * place wherever it can be. The arguments are a regular expression for the cases, the threads, and
 * the sides of the square operands.
 */
final class FusionRace {
  private static final int ROUNDS = 7;
  private static final long ROUND_NANOS = 3_000_000;
  private static final int WARM_CALLS = 20_000;
  private static final Rng RNG = Rng.seeded(1);

  /** {@code outputs} has the destination of each expression, or is empty for new results. */
  private record Race(Runnable eager, Supplier<List<Expr>> fused, List<Tensor> outputs) {
    static Race of(Runnable eager, Supplier<Expr> fused) {
      return new Race(eager, () -> List.of(fused.get()), List.of());
    }

    void evaluate(List<Expr> expressions) {
      for (int i = 0; i < expressions.size(); i++) {
        if (outputs.isEmpty()) {
          expressions.get(i).eval();
        } else {
          expressions.get(i).evalInto(outputs.get(i));
        }
      }
    }
  }

  private FusionRace() {}

  private static Tensor any(long... shape) {
    return RNG.uniform(DType.FLOAT32, shape);
  }

  private static Race multiplyAdd(Tensor a, Tensor b, Tensor c) {
    return Race.of(() -> a.mul(b).addi(c), () -> a.lazy().mul(b).add(c));
  }

  private static Race polynomial(Tensor x) {
    return Race.of(
        () -> {
          Tensor sum = x.mul(0.5);
          for (int power = 2; power <= 16; power++) {
            sum.addi(1.0 / power).muli(x);
          }
        },
        () -> {
          Expr sum = x.lazy().mul(0.5);
          for (int power = 2; power <= 16; power++) {
            sum = sum.add(1.0 / power).mul(x);
          }
          return sum;
        });
  }

  private static Race total(int side) {
    Tensor[] terms = new Tensor[16];
    Arrays.setAll(terms, i -> any(side, side));
    return Race.of(
        () -> {
          Tensor sum = terms[0].add(terms[1]);
          for (int i = 2; i < terms.length; i++) {
            sum.addi(terms[i]);
          }
        },
        () -> {
          Expr sum = terms[0].lazy();
          for (int i = 1; i < terms.length; i++) {
            sum = sum.add(terms[i]);
          }
          return sum;
        });
  }

  private static Race activation(Tensor a, Tensor b) {
    return Race.of(() -> a.add(b).gelui().tanhi(), () -> a.lazy().add(b).gelu().tanh());
  }

  private static Race choice(Tensor a, Tensor b) {
    return Race.of(
        () -> Tensors.where(a.gt(0.5), a, b.mul(0.1)),
        () -> Expr.where(a.lazy().gt(0.5), a.lazy(), b.lazy().mul(0.1)));
  }

  private static Race distance(Tensor a, Tensor b, int... axes) {
    return Race.of(() -> a.sub(b).squarei().sum(axes), () -> a.lazy().sub(b).square().sum(axes));
  }

  private static Race variance(Tensor a) {
    return Race.of(() -> a.exp().variance(-1), () -> a.lazy().exp().variance(-1));
  }

  private static Race adam(Tensor p, Tensor g) {
    Tensor m = g.dup();
    Tensor v = g.dup();
    Tensor spare = g.dup();
    return new Race(
        () -> {
          m.muli(0.9).addi(g.mul(0.1, spare));
          v.muli(0.999).addi(g.square(spare).muli(0.001));
          p.subi(m.div(v.sqrt(spare).addi(1e-8), spare).muli(1e-3));
        },
        () ->
            List.of(
                m.lazy().mul(0.9).add(g.lazy().mul(0.1)),
                v.lazy().mul(0.999).add(g.lazy().square().mul(0.001)),
                p.lazy().sub(m.lazy().div(v.lazy().sqrt().add(1e-8)).mul(1e-3))),
        List.of(m, v, p));
  }

  private static Map<String, IntFunction<Race>> cases() {
    Map<String, IntFunction<Race>> all = new LinkedHashMap<>();
    all.put("short", n -> multiplyAdd(any(n, n), any(n, n), any(n, n)));
    all.put("long", n -> polynomial(any(n, n)));
    all.put("operands", FusionRace::total);
    all.put("functions", n -> activation(any(n, n), any(n, n)));
    all.put("where", n -> choice(any(n, n), any(n, n)));
    all.put("adam", n -> adam(any(n, n), any(n, n)));
    all.put("bfloat16", n -> multiplyAdd(half(n), half(n), half(n)));
    all.put("row", n -> multiplyAdd(any(n, n), any(n), any(n)));
    all.put("column", n -> multiplyAdd(any(n, n), any(n, 1), any(n, n)));
    all.put("narrow", n -> multiplyAdd(any((long) n * n / 4, 4), any(4), any(4)));
    all.put("transposed", n -> multiplyAdd(any(n, n).transpose(), any(n, n), any(n, n)));
    all.put("sliced", n -> multiplyAdd(any(n, n + 2).get(":, 1:-1"), any(n, n), any(n, n)));
    all.put("stepped", n -> multiplyAdd(any(n, 2L * n).get(":, ::2"), any(n, n), any(n, n)));
    all.put("sum", n -> distance(any(n, n), any(n, n)));
    all.put("sumRows", n -> distance(any(n, n), any(n), 1));
    all.put("sumColumns", n -> distance(any(n, n), any(n, n), 0));
    all.put("sumTransposed", n -> distance(any(n, n).transpose(), any(n, n), 1));
    all.put("variance", n -> variance(any(n, n)));
    return all;
  }

  private static Tensor half(int side) {
    return any(side, side).castTo(DType.BFLOAT16);
  }

  private static double nanosOf(Runnable work, long calls) {
    long start = System.nanoTime();
    for (long call = 0; call < calls; call++) {
      try (Scope scope = Scope.open()) {
        work.run();
      }
    }
    return (double) (System.nanoTime() - start) / calls;
  }

  /** Eager, then an expression that is kept, then one that is recorded for each call. */
  private static List<Runnable> contenders(Race race) {
    List<Expr> kept = race.fused().get();
    return List.of(
        race.eager(), () -> race.evaluate(kept), () -> race.evaluate(race.fused().get()));
  }

  /** The contenders take turns, and each one's best round counts. */
  private static String cell(Race race) {
    List<Runnable> contenders = contenders(race);
    double[] best = new double[contenders.size()];
    Arrays.setAll(best, i -> nanosOf(contenders.get(i), 1));
    for (int round = 0; round < (best[0] > ROUND_NANOS ? 2 : ROUNDS); round++) {
      for (int i = 0; i < best.length; i++) {
        best[i] = Math.min(best[i], nanosOf(contenders.get(i), 1 + (long) (ROUND_NANOS / best[i])));
      }
    }
    return "%.2f µs: %.2f, %.2f".formatted(best[0] / 1000, best[0] / best[1], best[0] / best[2]);
  }

  public static void main(String[] arguments) {
    Map<String, IntFunction<Race>> cases = cases();
    cases.keySet().removeIf(name -> !name.matches(arguments[0]));
    Tandem.setThreads(Integer.parseInt(arguments[1]));
    int[] sides = Arrays.stream(arguments[2].split(",", 0)).mapToInt(Integer::parseInt).toArray();
    for (IntFunction<Race> each : cases.values()) {
      try (Scope scope = Scope.open()) {
        contenders(each.apply(4)).forEach(work -> nanosOf(work, WARM_CALLS));
      }
    }
    System.out.println("The eager time, then the speed-ups of a kept and of a new expression.\n");
    StringBuilder head = new StringBuilder("| Case |");
    Arrays.stream(sides).forEach(side -> head.append(" %,d |".formatted((long) side * side)));
    System.out.println(head + "\n|" + "---|".repeat(1 + sides.length));
    cases.forEach(
        (name, each) -> {
          List<String> cells = new ArrayList<>();
          for (int side : sides) {
            try (Scope scope = Scope.open()) {
              cells.add(cell(each.apply(side)));
            }
          }
          System.out.println("| " + name + " | " + String.join(" | ", cells) + " |");
        });
  }
}

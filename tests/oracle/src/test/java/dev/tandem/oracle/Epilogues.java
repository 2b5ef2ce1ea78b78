package dev.tandem.oracle;

import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Epilogue;
import java.util.ArrayList;
import java.util.List;

/** Lets a case choose its product's epilogue, which users leave to a compiled function. */
public final class Epilogues {
  private Epilogues() {}

  /** The product's result is the last input. A step is an op's name and the values it takes. */
  public static Tensor fused(
      String name, List<Tensor> factors, long[] ints, List<Object> others, List<Object> steps) {
    return Epilogue.of(product(name, factors, ints), others, others.size(), words(steps)).run();
  }

  /** Whether {@link #fused} gives what the product and then the expression give. */
  public static boolean agrees(
      String name, List<Tensor> factors, long[] ints, List<Object> others, List<Object> steps) {
    Call map = Call.of(Ops.FUSED).ints(words(steps));
    others.forEach(map::operand);
    try (Tensor stored = product(name, factors, ints).run();
        Tensor apart = map.input(stored).run();
        Tensor joined = fused(name, factors, ints, others, steps);
        Tensor differs = apart.lazy().neq(joined).countNonzero().eval()) {
      return differs.getLong() == 0;
    }
  }

  private static Call product(String name, List<Tensor> factors, long[] ints) {
    Call call = Call.of(Op.named(name)).ints(ints);
    factors.forEach(call::input);
    return call;
  }

  private static long[] words(List<Object> steps) {
    List<Long> words = new ArrayList<>(List.of(1L));
    for (Object word : steps) {
      words.add(word instanceof String name ? (long) Op.named(name).id() : (Long) word);
    }
    return words.stream().mapToLong(Long::longValue).toArray();
  }
}

package dev.tandem.pytorch;

import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Ops in both languages. PyTorch's expression names a case, and calls its inputs a, b, c and so on.
 */
final class Table {
  record Case(String torch, Function<List<Tensor>, Tensor> java, List<Input> inputs) {}

  interface Ternary {
    Tensor apply(Tensor a, Tensor b, Tensor c);
  }

  final List<Case> cases = new ArrayList<>();

  void op(String torch, UnaryOperator<Tensor> java, Input a) {
    many(torch, x -> java.apply(x.get(0)), a);
  }

  void op(String torch, BinaryOperator<Tensor> java, Input a, Input b) {
    many(torch, x -> java.apply(x.get(0), x.get(1)), a, b);
  }

  void op(String torch, Ternary java, Input a, Input b, Input c) {
    many(torch, x -> java.apply(x.get(0), x.get(1), x.get(2)), a, b, c);
  }

  void many(String torch, Function<List<Tensor>, Tensor> java, Input... inputs) {
    cases.add(new Case(torch, java, List.of(inputs)));
  }
}

package dev.tandem.stress;

import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import java.lang.reflect.ParameterizedType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** The functions that {@code Grad}, {@code Layers} and {@code Compiled} take, good and bad. */
final class Functions {
  private Functions() {}

  /** One that reads {@code x}. */
  static Supplier<?> forward(ParameterizedType type, Tensor x, Dice dice) {
    List<Supplier<Tensor>> forms =
        List.of(
            () -> x.sin().sum(),
            () -> x.mul(x).muli(x).mean(),
            () -> x.tanh(),
            () -> x.assign(x).sum(),
            () -> Grad.of(List.of(x), () -> x.pow(3).sum()).get(x).sum());
    Supplier<Tensor> one = dice.pick(forms);
    return type.getActualTypeArguments()[0] == Tensor.class ? one : () -> List.of(one.get(), x);
  }

  static UnaryOperator<Tensor> unary(Dice dice) {
    return dice.pick(List.<UnaryOperator<Tensor>>of(x -> x, x -> x.sin().mul(x), x -> x.negi()));
  }

  /** One that captures {@code x}. */
  static Function<List<Tensor>, List<Tensor>> ofList(Tensor x, Dice dice) {
    return dice.pick(
        List.<Function<List<Tensor>, List<Tensor>>>of(
            given -> given,
            given -> List.of(x.abs().add(1).sum(), x.flatten()),
            given -> given.stream().map(y -> x.addi(y).mul(y)).toList(),
            given -> List.of(x.mul(x.sum().getDouble()))));
  }

  static Grad.Backward backward() {
    return (inputs, result, gradient) -> new ArrayList<>(inputs);
  }

  static Grad.BackwardAll backwardAll() {
    return (inputs, results, gradients) -> new ArrayList<>(results);
  }
}

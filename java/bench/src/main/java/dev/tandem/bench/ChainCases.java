package dev.tandem.bench;

import dev.tandem.Compiled;
import dev.tandem.Scope;
import dev.tandem.Tensor;

/** A hundred small ops of several kinds. python/idioms.py has the same chain. */
final class ChainCases {
  private ChainCases() {}

  public static Work compiled(Tensor x, Tensor weight, Tensor bias) {
    Compiled chain = Compiled.unary(input -> chain(input, weight, bias));
    return () -> chain.apply(x);
  }

  public static Work eager(Tensor x, Tensor weight, Tensor bias) {
    return () -> {
      try (Scope scope = Scope.open()) {
        return chain(x, weight, bias).keep();
      }
    };
  }

  private static Tensor chain(Tensor x, Tensor weight, Tensor bias) {
    for (int round = 0; round < 10; round++) {
      Tensor gated = x.mmul(weight).add(bias).tanh().mul(x);
      x = gated.sub(gated.mean(true, 1)).abs().add(1).sqrt().mul(0.5);
    }
    return x;
  }
}

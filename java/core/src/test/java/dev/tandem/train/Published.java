package dev.tandem.train;

import dev.tandem.Tensor;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Each optimizer, beside the algorithm of its page in PyTorch's manual, for one weight. */
record Published(
    String name, BiFunction<List<Tensor>, Double, Optimizer> make, Supplier<Formula> formula) {

  /** Remembers the earlier steps. */
  interface Formula {
    double next(double weight, double gradient, double rate);
  }

  static List<Published> all() {
    SgdOptions heavy = SgdOptions.defaults().withMomentum(0.9).withWeightDecay(0.1);
    AdamOptions tuned = AdamOptions.defaults().withBetas(0.7, 0.8).withEpsilon(0.01);
    AdamOptions amsgrad = tuned.withAmsgrad(true).withWeightDecay(0.2);
    RmsPropOptions quick = RmsPropOptions.defaults().withAlpha(0.8).withEpsilon(0.01);
    return List.of(
        new Published("sgd", Optimizers::sgd, () -> sgd(0, 0, false, 0)),
        new Published(
            "dampened sgd",
            (p, rate) -> Optimizers.sgd(p, rate, heavy.withDampening(0.3)),
            () -> sgd(0.9, 0.3, false, 0.1)),
        new Published(
            "Nesterov",
            (p, rate) -> Optimizers.sgd(p, rate, heavy.withNesterov(true)),
            () -> sgd(0.9, 0, true, 0.1)),
        new Published("adam", Optimizers::adam, () -> adam(0.9, 0.999, 1e-8, false, 0, 0)),
        new Published("adamW", Optimizers::adamW, () -> adam(0.9, 0.999, 1e-8, false, 0, 0.01)),
        new Published(
            "adam with amsgrad",
            (p, rate) -> Optimizers.adam(p, rate, amsgrad),
            () -> adam(0.7, 0.8, 0.01, true, 0.2, 0)),
        new Published(
            "adamW with amsgrad",
            (p, rate) -> Optimizers.adamW(p, rate, amsgrad),
            () -> adam(0.7, 0.8, 0.01, true, 0, 0.2)),
        new Published("rmsProp", Optimizers::rmsProp, () -> rmsProp(0.99, 1e-8, 0, false, 0)),
        new Published(
            "rmsProp with momentum",
            (p, rate) -> Optimizers.rmsProp(p, rate, quick.withMomentum(0.5).withWeightDecay(0.1)),
            () -> rmsProp(0.8, 0.01, 0.5, false, 0.1)),
        new Published(
            "centered rmsProp",
            (p, rate) -> Optimizers.rmsProp(p, rate, quick.withCentered(true)),
            () -> rmsProp(0.8, 0.01, 0, true, 0)),
        new Published(
            "centered rmsProp with momentum",
            (p, rate) -> Optimizers.rmsProp(p, rate, quick.withCentered(true).withMomentum(0.5)),
            () -> rmsProp(0.8, 0.01, 0.5, true, 0)));
  }

  static Formula sgd(double momentum, double dampening, boolean nesterov, double decay) {
    return new Formula() {
      int t;
      double buffer;

      @Override
      public double next(double weight, double gradient, double rate) {
        double g = gradient + decay * weight;
        if (momentum != 0) {
          buffer = ++t > 1 ? momentum * buffer + (1 - dampening) * g : g;
          g = nesterov ? g + momentum * buffer : buffer;
        }
        return weight - rate * g;
      }
    };
  }

  static Formula adam(
      double beta1, double beta2, double epsilon, boolean amsgrad, double decay, double decoupled) {
    return new Formula() {
      int t;
      double m;
      double v;
      double largest;

      @Override
      public double next(double weight, double gradient, double rate) {
        double g = gradient + decay * weight;
        t++;
        m = beta1 * m + (1 - beta1) * g;
        v = beta2 * v + (1 - beta2) * g * g;
        largest = Math.max(largest, v);
        double mean = m / (1 - Math.pow(beta1, t));
        double square = (amsgrad ? largest : v) / (1 - Math.pow(beta2, t));
        return weight - rate * decoupled * weight - rate * mean / (Math.sqrt(square) + epsilon);
      }
    };
  }

  static Formula rmsProp(
      double alpha, double epsilon, double momentum, boolean centered, double decay) {
    return new Formula() {
      double v;
      double mean;
      double buffer;

      @Override
      public double next(double weight, double gradient, double rate) {
        double g = gradient + decay * weight;
        v = alpha * v + (1 - alpha) * g * g;
        mean = centered ? alpha * mean + (1 - alpha) * g : 0;
        buffer = momentum * buffer + g / (Math.sqrt(v - mean * mean) + epsilon);
        return weight - rate * buffer;
      }
    };
  }

  @Override
  public String toString() {
    return name;
  }
}

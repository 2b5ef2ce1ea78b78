package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.GradientAssertions.assertGradient;
import static dev.tandem.junit.GradientAssertions.assertSecondGradient;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/**
 * Random programs of views, aliases, writes, closes and checkpoints, against finite differences.
 */
final class RandomGradientsTest extends Counted {
  private static final int PROGRAMS = Integer.getInteger("tandem.test.programs", 100);

  @Test
  void matchFiniteDifferences() {
    for (int seed = 0; seed < PROGRAMS; seed++) {
      try (Scope scope = Scope.open()) {
        Rng rng = Rng.seeded(seed);
        List<Tensor> inputs =
            List.of(rng.normal(FLOAT64, 2, 3), rng.normal(FLOAT64, 3, 4).get("::-1, 1::2"));
        long own = seed;
        Supplier<Tensor> function = () -> new Program(new Random(own), inputs).run();
        assertThatCode(
                () -> {
                  assertGradient(inputs, function);
                  assertSecondGradient(inputs, function);
                })
            .as("seed %d", seed)
            .doesNotThrowAnyException();
      }
    }
  }

  private static final class Program {
    private final Random random;
    private final List<Tensor> readable = new ArrayList<>();
    private final List<Tensor> writable = new ArrayList<>();

    Program(Random random, List<Tensor> inputs) {
      this.random = random;
      readable.addAll(inputs);
      add(Tensors.full(FLOAT64, 0.5, 3, 3));
    }

    Tensor run() {
      for (int i = 0; i < 12; i++) {
        step();
      }
      return Tensors.concat(0, readable.stream().map(Tensor::flatten).toList());
    }

    private void step() {
      Tensor x = view(pick(readable));
      Tensor out = view(pick(writable));
      switch (random.nextInt(11)) {
        case 0 -> add(x.tanh());
        case 1 -> add(x.mul(fitting(x)).sin());
        case 2 -> add(x.dup(Order.F));
        case 3 -> add(x.lazy().sin().mul(fitting(x)).eval());
        case 4 -> out.muli(fitting(out)).tanhi();
        case 5 -> out.addi(fitting(out));
        case 6 -> out.assign(fitting(out));
        case 7 -> out.assign(0.25);
        case 8 -> fitting(out).cos(out);
        case 9 -> out.addAt(Index.of(Tensors.of(new int[] {0, 0})), fitting(out.get(":1")));
        default ->
            add(
                Grad.checkpoint(
                    () -> {
                      Tensor inner = view(x.cos().mul(fitting(x)).tanh());
                      Tensor early = inner.sin();
                      out.muli(fitting(out).tanh());
                      return early.mul(inner.muli(early)).exp();
                    }));
      }
      x.close();
      out.close();
    }

    private void add(Tensor result) {
      readable.add(result);
      writable.add(result);
    }

    private Tensor pick(List<Tensor> from) {
      return from.get(random.nextInt(from.size()));
    }

    /** Always a new owner of a matrix. */
    private Tensor view(Tensor x) {
      return switch (random.nextInt(8)) {
        case 0 -> x.transpose();
        case 1 -> x.flip(random.nextInt(2));
        case 2 -> x.get("::2");
        case 3 -> x.get(":, -1:");
        case 4 -> x.diagonal().expandDims(0);
        case 5 -> x.reshape(x.size(1), x.size(0));
        case 6 -> x.to(Device.virtual(0));
        default -> x.get("...");
      };
    }

    /** Something that broadcasts to {@code like}, and often shares its storage. */
    private Tensor fitting(Tensor like) {
      Tensor x = view(pick(readable));
      if (x.size(0) >= like.size(0) && x.size(1) >= like.size(1)) {
        return x.get(Index.until(like.size(0)), Index.until(like.size(1)));
      } else if (x.length() >= like.size(0) + like.size(1)) {
        return x.ravel().slidingWindows(like.size(1), 0).get(Index.until(like.size(0)));
      }
      return x.get(":1, :1").broadcastTo(like.shape());
    }
  }
}

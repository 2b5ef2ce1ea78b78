package dev.tandem.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.grad.Custom;
import dev.tandem.internal.grad.Differentiation;
import dev.tandem.internal.grad.Recomputation;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gradients of ordinary tensor code.
 *
 * <pre>{@code
 * Gradients g = Grad.of(List.of(w), () -> x.mmul(w).sub(y).square().mean());
 * w.subi(g.get(w).mul(0.1));
 * }</pre>
 *
 * <p>Ops are recorded only while the function runs, and only if they depend on an input. Calls
 * nest, for higher orders, and threads may differentiate the same inputs at once.
 */
public final class Grad {
  private Grad() {}

  /** The backward pass of {@link #custom}. */
  @FunctionalInterface
  public interface Backward {
    /**
     * {@return the gradient of each input, in its shape, or null where it is zero}
     *
     * @param inputs as they were in the forward pass
     * @param result what that pass gave
     * @param gradient that of the result
     */
    List<@Nullable Tensor> apply(List<Tensor> inputs, Tensor result, Tensor gradient);
  }

  /** The backward pass of {@link #customAll}. */
  @FunctionalInterface
  public interface BackwardAll {
    /**
     * {@return the gradient of each input, in its shape, or null where it is zero}
     *
     * @param inputs as they were in the forward pass
     * @param results what that pass gave
     * @param gradients that of each result, or null where the loss does not depend on it
     */
    List<@Nullable Tensor> apply(
        List<Tensor> inputs, List<Tensor> results, List<@Nullable Tensor> gradients);
  }

  /**
   * Runs {@code loss} once, and differentiates it. An input that it does not depend on gets zeros.
   *
   * @param inputs floating-point tensors, which the loss reads and does not write
   * @param loss gives one floating-point element. It runs in a scope of its own, so {@link
   *     Tensor#keep()} whatever else it makes that is needed later.
   * @return the loss and its gradients
   * @throws IllegalStateException if the gradient cannot be followed, with the op that is the
   *     cause, or if no op read an input
   */
  public static Gradients of(List<Tensor> inputs, Supplier<Tensor> loss) {
    return Differentiation.run(inputs, loss, null, Gradients::new);
  }

  /**
   * {@return the gradients of {@code sum(f × cotangent)}, and what {@code f} gave as their value}
   * The rest is as for {@link #of}.
   *
   * @param cotangent of the shape that {@code f} gives
   */
  public static Gradients vjp(List<Tensor> inputs, Supplier<Tensor> f, Tensor cotangent) {
    Objects.requireNonNull(cotangent, "vjp: the cotangent is null");
    return Differentiation.run(inputs, f, cotangent, Gradients::new);
  }

  /** {@return a copy, which is a constant to every gradient} */
  public static Tensor stop(Tensor tensor) {
    return Differentiation.stop(tensor);
  }

  /**
   * {@return what {@code forward} gives, with {@code backward} as its rule} Each runs in a scope of
   * its own. For higher orders, the ops of {@code backward} are differentiated.
   *
   * @param inputs every tensor that {@code forward} reads and that a gradient may depend on
   * @param backward runs after the loss's scope has closed, so it should read its arguments and not
   *     tensors of that scope
   */
  public static Tensor custom(List<Tensor> inputs, Supplier<Tensor> forward, Backward backward) {
    Objects.requireNonNull(backward, "custom: the backward pass is null");
    BackwardAll ofOne =
        (given, results, gradients) ->
            backward.apply(given, results.get(0), Objects.requireNonNull(gradients.get(0)));
    return customAll(inputs, () -> List.of(forward.get()), ofOne).get(0);
  }

  /**
   * {@return several results, as {@link #custom} gives one} Whatever the backward pass needs of the
   * forward one can be a further result.
   */
  public static List<Tensor> customAll(
      List<Tensor> inputs, Supplier<List<Tensor>> forward, BackwardAll backward) {
    Objects.requireNonNull(backward, "custom: the backward pass is null");
    return Custom.run(inputs, forward, backward::apply);
  }

  /**
   * {@return what {@code part} gives} Its intermediate results are not kept for the backward pass,
   * which computes them again: less memory, for more time. Its ops are repeated and its Java code
   * is not, so random draws and side effects happen once. It runs in a scope of its own.
   */
  public static Tensor checkpoint(Supplier<Tensor> part) {
    return Recomputation.checkpoint(part);
  }
}

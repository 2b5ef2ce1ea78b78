package dev.tandem;

import dev.tandem.internal.trace.Traces;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A function of tensors that is traced once for each signature, and then runs as one native call,
 * with its ops fused and its temporaries in one block.
 *
 * <pre>{@code
 * Compiled layer = Compiled.unary(x -> Nn.linear(x, w, b).gelu().add(x));
 * Tensor y = layer.apply(input);
 * }</pre>
 *
 * <p>Each call reads the tensors that the function captures afresh, repeats its writes in place,
 * and advances its generators and optimizers. The function's Java code runs only in some calls, so
 * any other Java value that it reads is a constant: pass what changes as a tensor. It may not read
 * or write elements from Java, as {@code getDouble} does.
 *
 * <p>Threads may call it at once. It belongs to no scope, and ends by {@link #close} or at last by
 * the garbage collector.
 */
public final class Compiled implements AutoCloseable {
  private final Traces traces;

  private Compiled(Function<List<Tensor>, List<Tensor>> function) {
    traces = new Traces(function);
  }

  /**
   * {@return the compiled form of a function} Nothing runs yet.
   *
   * @param function runs in a scope of its own, so it need not close what it makes
   */
  public static Compiled of(Function<List<Tensor>, List<Tensor>> function) {
    return new Compiled(Objects.requireNonNull(function, "of: the function is null"));
  }

  /** {@return the same as {@link #of}, for a function of one tensor that gives one} */
  public static Compiled unary(UnaryOperator<Tensor> function) {
    Objects.requireNonNull(function, "unary: the function is null");
    return new Compiled(
        arguments -> {
          if (arguments.size() != 1) {
            throw new IllegalArgumentException(
                "apply: the function takes 1 tensor, but got " + arguments.size());
          }
          Tensor result = function.apply(arguments.get(0));
          return List.of(Objects.requireNonNull(result, "apply: the function gave null"));
        });
  }

  /**
   * {@return the function's one result, as a new owner}
   *
   * @throws IllegalStateException as {@link #apply(List)} does, or if the function has run and
   *     given another number of results
   */
  public Tensor apply(Tensor argument) {
    Tensor[] results = traces.apply(new Tensor[] {argument});
    if (results.length != 1) {
      List.of(results).forEach(Tensor::close);
      throw new IllegalStateException(
          "apply: the function gave %d results; apply(List) returns them"
              .formatted(results.length));
    }
    return results[0];
  }

  /**
   * {@return a new owner of each of the function's results}
   *
   * @throws IllegalStateException naming the line, if the function does what cannot be compiled
   */
  public List<Tensor> apply(List<Tensor> arguments) {
    return List.of(traces.apply(arguments.toArray(new Tensor[0])));
  }

  /** {@return the fused steps and the arena of each trace that it keeps} The text may change. */
  public String explain() {
    return traces.explain();
  }

  /** Frees its traces. Calls that have begun run to their end, and closing twice is fine. */
  @Override
  public void close() {
    traces.close();
  }
}

package dev.tandem.nn;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** PyTorch's {@code MultiheadAttention} with {@code batch_first}, and without dropout. */
public final class MultiHeadAttention implements Layer {
  private final Parts parts = Parts.create();
  private final int heads;
  private final Weight weight;
  private final Weight bias;
  private final Layer output;

  MultiHeadAttention(long width, int heads, Rng rng) {
    Initial.requirePositive("multiHeadAttention", "width", width);
    Initial.requireDivides("multiHeadAttention", heads, "heads", width, "features");
    this.heads = heads;
    try (Scope scope = Scope.open()) {
      long rows = Math.multiplyExact(3, width);
      double xavier = Math.sqrt(6.0 / (rows + width));
      Tensor inWeight = rng.uniform(-xavier, xavier, FLOAT32, rows, width);
      Tensor inBias = Tensors.zeros(FLOAT32, rows);
      Tensor outWeight = Initial.uniform((double) width, rng, width, width);
      Tensor outBias = Tensors.zeros(FLOAT32, width);
      weight = parts.parameter("in_proj_weight", inWeight);
      bias = parts.parameter("in_proj_bias", inBias);
      output = parts.layer("out_proj", Initial.of(outWeight, outBias, Nn::linear));
    }
  }

  @Override
  public Parts parts() {
    return parts;
  }

  /** {@return the attention of {@code [..., positions, width]} to itself} */
  @Override
  public Tensor apply(Tensor input) {
    return apply(input, input, input, null, /* causal= */ false);
  }

  /**
   * {@return the attention of the queries to the keys, of shape {@code [..., l, width]}}
   *
   * @param query of shape {@code [..., l, width]}
   * @param key of shape {@code [..., s, width]}
   * @param value of shape {@code [..., s, width]}
   * @param mask null, or as {@link Nn#multiHeadAttention} takes it. True means that a query sees a
   *     key, which is the opposite of the masks of PyTorch's module.
   * @param causal whether query {@code i} sees no key after key {@code i}
   */
  public Tensor apply(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, boolean causal) {
    try (Scope scope = Scope.open()) {
      List<Tensor> in = project(query, key, value);
      return output
          .apply(Nn.multiHeadAttention(in.get(0), in.get(1), in.get(2), heads, mask, causal))
          .keep();
    }
  }

  private List<Tensor> project(Tensor query, Tensor key, Tensor value) {
    if (query == key && key == value) {
      return Nn.linear(query, weight.get(), bias.get()).split(3, -1);
    }
    List<Tensor> weights = weight.get().split(3, 0);
    List<Tensor> biases = bias.get().split(3, 0);
    return List.of(
        Nn.linear(query, weights.get(0), biases.get(0)),
        Nn.linear(key, weights.get(1), biases.get(1)),
        Nn.linear(value, weights.get(2), biases.get(2)));
  }

  @Override
  public String toString() {
    return summary();
  }
}

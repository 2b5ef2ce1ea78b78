package dev.tandem.nn;

import dev.tandem.Tensor;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The text of {@link Layer#summary}. */
final class Summary {
  private Summary() {}

  static String of(Layer layer) {
    Map<String, Tensor> state = layer.state();
    Set<Tensor> parameters = Set.copyOf(layer.parameters());
    int names = state.keySet().stream().mapToInt(String::length).max().orElse(1);
    int shapes = state.values().stream().mapToInt(each -> shape(each).length()).max().orElse(1);
    String line = "%-" + names + "s  %-" + shapes + "s  %-8s %,11d%s\n";
    StringBuilder text = new StringBuilder();
    state.forEach(
        (name, tensor) ->
            text.append(
                String.format(
                    Locale.ROOT,
                    line,
                    name,
                    shape(tensor),
                    tensor.dtype().numpyName(),
                    tensor.length(),
                    parameters.contains(tensor) ? "" : "  (not trained)")));
    long bytes =
        state.values().stream()
            .distinct()
            .mapToLong(tensor -> tensor.length() * tensor.dtype().byteSize())
            .sum();
    long trained = parameters.stream().mapToLong(Tensor::length).sum();
    return text + String.format(Locale.ROOT, "%,d parameters; %,d bytes in all", trained, bytes);
  }

  private static String shape(Tensor tensor) {
    return Arrays.toString(tensor.shape());
  }
}

package dev.tandem.nn;

import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.random.Rng;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The weights of an {@link Lstm} or a {@link Gru}, and the way through its layers and directions.
 */
final class Recurrence {
  /** Far more than any model has. It keeps a wild count from filling the heap. */
  private static final int MOST_LAYERS = 1024;

  private static final int WEIGHTS_OF_A_SCAN = 4;

  final Parts parts = Parts.create();

  private final Cell cell;
  private final long inputs;
  private final long hidden;
  private final int layers;
  private final int directions;
  private final double dropout;
  private final Rng rng;
  private final List<Weight> weights = new ArrayList<>();

  Recurrence(
      Cell cell,
      long inputs,
      long hidden,
      int layers,
      boolean bidirectional,
      double dropout,
      Rng rng) {
    Initial.requirePositive(cell.name(), "sizes and layers", inputs, hidden, layers);
    Initial.requireFraction(cell.name(), "dropout", dropout);
    if (layers > MOST_LAYERS) {
      throw new IllegalArgumentException(
          cell.name() + ": " + layers + " layers are more than " + MOST_LAYERS);
    }
    this.cell = cell;
    this.inputs = inputs;
    this.hidden = hidden;
    this.layers = layers;
    this.directions = bidirectional ? 2 : 1;
    this.dropout = dropout;
    this.rng = rng;
    try (Scope scope = Scope.open()) {
      firstWeights().forEach((name, value) -> weights.add(parts.parameter(name, value)));
    }
  }

  private Map<String, Tensor> firstWeights() {
    Map<String, Tensor> made = new LinkedHashMap<>();
    long rows = Math.multiplyExact(cell.gates(), hidden);
    for (int layer = 0; layer < layers; layer++) {
      for (int direction = 0; direction < directions; direction++) {
        String suffix = "_l" + layer + (direction == 0 ? "" : "_reverse");
        made.put("weight_ih" + suffix, draw(rows, layer == 0 ? inputs : directions * hidden));
        made.put("weight_hh" + suffix, draw(rows, hidden));
        made.put("bias_ih" + suffix, draw(rows));
        made.put("bias_hh" + suffix, draw(rows));
      }
    }
    return made;
  }

  private Tensor draw(long... shape) {
    return Initial.uniform((double) hidden, rng, shape);
  }

  /** The output alone, from states of zeros. */
  Tensor apply(Tensor input) {
    try (Scope scope = Scope.open()) {
      return run(input, List.of()).get(0).keep();
    }
  }

  /** The output and then each last state. With no first states, they are zeros. */
  List<Tensor> run(Tensor input, List<Tensor> first) {
    requireShapes(input, first);
    try (Scope scope = Scope.open()) {
      List<List<Tensor>> lasts = new ArrayList<>();
      Tensor x = input.swapAxes(0, 1);
      for (int layer = 0; layer < layers; layer++) {
        try (Tensor below = x;
            Scope inner = Scope.open()) {
          boolean drops = layer > 0 && dropout > 0 && parts.isTraining();
          Tensor given = drops ? Nn.dropout(below, dropout, rng) : below;
          List<Tensor> outputs = new ArrayList<>();
          for (int direction = 0; direction < directions; direction++) {
            List<Tensor> states = scan(layer * directions + direction, given, first);
            outputs.add(inOrder(direction, states.get(0).get(Index.from(1))));
            lasts.add(states.stream().map(all -> all.get(Index.point(-1)).dup().keep()).toList());
          }
          x = (directions == 1 ? outputs.get(0) : Tensors.concat(2, outputs)).keep();
        }
      }
      List<Tensor> results = new ArrayList<>(List.of(x.swapAxes(0, 1)));
      for (int state = 0; state < cell.states(); state++) {
        int which = state;
        results.add(Tensors.stack(0, lasts.stream().map(last -> last.get(which)).toList()));
      }
      results.forEach(Tensor::keep);
      return results;
    }
  }

  /** One direction of one layer, on {@code [steps, batch, features]}. */
  private List<Tensor> scan(int index, Tensor input, List<Tensor> first) {
    List<Tensor> own =
        weights.subList(WEIGHTS_OF_A_SCAN * index, WEIGHTS_OF_A_SCAN * (index + 1)).stream()
            .map(Weight::get)
            .toList();
    // With its rows adjacent, all steps are one product, and so is the weight's gradient.
    Tensor ordered = inOrder(index % directions, input);
    Tensor projected =
        Nn.linear(ordered.isContiguous() ? ordered : ordered.dup(), own.get(0), own.get(2));
    List<Tensor> states = new ArrayList<>();
    for (int state = 0; state < cell.states(); state++) {
      states.add(
          first.isEmpty()
              ? Zeros.like(projected, input.size(1), hidden)
              : first.get(state).get(Index.point(index)));
    }
    return new Scan(cell).run(projected, own.get(1), own.get(3), states);
  }

  private static Tensor inOrder(int direction, Tensor sequence) {
    return direction == 0 ? sequence : sequence.flip(0);
  }

  private void requireShapes(Tensor input, List<Tensor> first) {
    if (input.rank() != 3 || input.size(2) != inputs) {
      throw new ShapeException(
          "%s: the input has shape %s, not [batch, steps, %d]"
              .formatted(cell.name(), Arrays.toString(input.shape()), inputs));
    }
    long[] wanted = {(long) layers * directions, input.size(0), hidden};
    for (Tensor state : first) {
      if (!Arrays.equals(state.shape(), wanted)) {
        throw new ShapeException(
            "%s: a state has shape %s, but [layers × directions, batch, hidden] is %s"
                .formatted(cell.name(), Arrays.toString(state.shape()), Arrays.toString(wanted)));
      }
    }
  }
}

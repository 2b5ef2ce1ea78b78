package dev.tandem.nn;

import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Elements;
import dev.tandem.internal.trace.Trace;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * The named tensors and inner layers of a {@link Layer}, and whether it is training. A name may
 * have dots, as in {@code "encoder.layer.0"}.
 */
public final class Parts {
  /** Shared by the layers that have none, so it takes no additions. */
  static final Parts NONE = new Parts();

  /** Held by every addition, so that two at once cannot close a cycle. */
  private static final Object ADDING = new Object();

  // An addition replaces a map, so that readers need no lock.
  private volatile Map<String, Weight> weights = Map.of();
  private volatile Map<String, Layer> layers = Map.of();
  private volatile boolean training = true;

  private Parts() {}

  /** {@return an empty list of parts} */
  public static Parts create() {
    return new Parts();
  }

  /**
   * Takes over a layer. Its tensors are then named {@code name.weight} and so on.
   *
   * @return that layer
   */
  public <L extends Layer> L layer(String name, L layer) {
    synchronized (ADDING) {
      requireFree(name);
      if (layer.parts().reaches(this)) {
        throw new IllegalArgumentException("layer '" + name + "' would be a part of itself");
      }
      layers = with(layers, name, layer);
      return layer;
    }
  }

  /** {@return a tensor that training changes} It takes over {@code value}, out of all scopes. */
  public Weight parameter(String name, Tensor value) {
    if (!value.dtype().isFloatingPoint()) {
      throw new DTypeException("parameter '" + name + "' needs floats, not " + value.dtype());
    }
    return add(name, value, true);
  }

  /**
   * {@return a tensor that is saved and moved with the layer, and not trained} It takes over {@code
   * value}, out of all scopes.
   */
  public Weight buffer(String name, Tensor value) {
    return add(name, value, false);
  }

  /** {@return what {@link Layer#setTraining} was last given, or true} */
  public boolean isTraining() {
    Trace trace = Trace.current();
    if (trace != null) {
      trace.guard(this, () -> training);
    }
    return training;
  }

  private Weight add(String name, Tensor value, boolean isParameter) {
    synchronized (ADDING) {
      requireFree(name);
      Weight weight = new Weight(value, isParameter);
      weights = with(weights, name, weight);
      return weight;
    }
  }

  private static <T> Map<String, T> with(Map<String, T> old, String name, T part) {
    Map<String, T> longer = new LinkedHashMap<>(old);
    longer.put(name, part);
    return longer;
  }

  private boolean reaches(Parts other) {
    return this == other || layers.values().stream().anyMatch(each -> each.parts().reaches(other));
  }

  private void requireFree(String name) {
    if (this == NONE) {
      throw new IllegalStateException(
          "to have parts, a layer overrides parts() and returns its own Parts.create()");
    }
    if (name.isEmpty()) {
      throw new IllegalArgumentException("a part needs a name");
    }
    if (weights.containsKey(name) || layers.containsKey(name)) {
      throw twice(name);
    }
  }

  private static IllegalArgumentException twice(String name) {
    return new IllegalArgumentException("two parts are named '" + name + "'");
  }

  void setTraining(boolean training) {
    if (this != NONE) {
      this.training = training;
      Trace trace = Trace.current();
      if (trace != null) {
        // A call that fails keeps the change, which may be that of a finally block.
        trace.act(this, () -> this.training = training);
      }
      layers.values().forEach(layer -> layer.setTraining(training));
    }
  }

  void each(Consumer<Weight> own, Consumer<Layer> inner) {
    weights.values().forEach(own);
    layers.values().forEach(inner);
  }

  /**
   * Replaces the chosen tensors at every depth, all or none, and tied ones by one tensor. The inner
   * layers are then told, for whatever else they keep.
   */
  void convert(Predicate<Tensor> chosen, UnaryOperator<Tensor> conversion, Consumer<Layer> inner) {
    List<Weight> all = new ArrayList<>();
    collect(all);
    try (Scope scope = Scope.open()) {
      Map<Elements, Tensor> converted = new HashMap<>();
      Map<Weight, Tensor> replacements = new HashMap<>();
      for (Weight weight : all) {
        Tensor old = weight.get();
        if (chosen.test(old)) {
          replacements.put(
              weight, converted.computeIfAbsent(Elements.of(old), key -> conversion.apply(old)));
        }
      }
      replacements.forEach(Weight::replace);
    }
    layers.values().forEach(inner);
  }

  private void collect(List<Weight> all) {
    each(all::add, layer -> layer.parts().collect(all));
  }

  /** Its own tensors that are wanted, and then those of each inner layer under that one's name. */
  Map<String, Tensor> named(Predicate<Weight> wanted, Function<Layer, Map<String, Tensor>> inner) {
    Map<String, Tensor> all = new LinkedHashMap<>();
    weights.forEach(
        (name, weight) -> {
          if (wanted.test(weight)) {
            all.put(name, weight.get());
          }
        });
    for (Map.Entry<String, Layer> layer : layers.entrySet()) {
      for (Map.Entry<String, Tensor> tensor : inner.apply(layer.getValue()).entrySet()) {
        String name = layer.getKey() + "." + tensor.getKey();
        if (all.put(name, tensor.getValue()) != null) {
          throw twice(name);
        }
      }
    }
    return Collections.unmodifiableMap(all);
  }
}

package dev.tandem.nn;

import dev.tandem.ClosedException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Elements;
import dev.tandem.internal.io.Offer;
import dev.tandem.io.Archive;
import dev.tandem.io.ArrayHeader;
import java.io.IOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Overwrites a layer's state, wholly or not at all. */
final class Loading {
  private Loading() {}

  static void load(Layer layer, Archive archive) throws IOException {
    // The headers come first, so that a wrong file is refused before it is read.
    Offer offered = new Offer();
    for (String name : archive.names()) {
      ArrayHeader header = archive.header(name);
      offered.add(name, header.dtype(), header.shape());
    }
    requireMatch(layer.state(), archive.names(), offered);
    try (Scope scope = Scope.open()) {
      Map<String, Tensor> values = new LinkedHashMap<>();
      for (String name : archive.names()) {
        values.put(name, archive.get(name));
      }
      layer.load(values);
    }
  }

  static void load(Layer layer, Map<String, Tensor> values) {
    Map<String, Tensor> state = layer.state();
    Offer offered = new Offer();
    values.forEach(
        (name, value) -> {
          if (value.isClosed()) {
            throw new ClosedException("load: the tensor given for '" + name + "' is closed");
          }
          offered.add(name, value.dtype(), value.shape());
        });
    requireMatch(state, values.keySet(), offered);
    try (Cancellation.Shield shield = Cancellation.shield();
        Scope scope = Scope.open()) {
      // Whatever can fail does so in these copies, and a value may be one of the layer's own.
      Map<Elements, Tensor> copies = new LinkedHashMap<>();
      values.forEach(
          (name, value) -> {
            Tensor target = Objects.requireNonNull(state.get(name));
            Tensor copy = value.dup(target.device());
            Tensor tied = copies.put(Elements.of(target), copy);
            if (tied != null && tied.neq(copy).logicalAnd(tied.eq(tied)).any().getBoolean()) {
              throw new IllegalArgumentException(
                  "load: '" + name + "' is tied to an earlier tensor, but has other values");
            }
          });
      state
          .values()
          .forEach(
              target -> target.assign(Objects.requireNonNull(copies.get(Elements.of(target)))));
    }
  }

  private static void requireMatch(
      Map<String, Tensor> state, Collection<String> names, Offer offered) {
    Set<Elements> named = new HashSet<>();
    names.stream()
        .map(state::get)
        .filter(Objects::nonNull)
        .forEach(own -> named.add(Elements.of(own)));
    Map<String, Tensor> wanted = new LinkedHashMap<>(state);
    // Files often hold a tied tensor under one of its names.
    wanted
        .entrySet()
        .removeIf(
            own -> !names.contains(own.getKey()) && named.contains(Elements.of(own.getValue())));
    offered.requireMatch(
        "the layer", wanted, (found, own) -> found.isFloatingPoint() == own.isFloatingPoint());
  }
}

package dev.tandem.nn;

import dev.tandem.ClosedException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.io.Offer;
import dev.tandem.io.Archive;
import dev.tandem.io.ArrayHeader;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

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
    requireMatch(layer.state(), offered);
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
    requireMatch(state, offered);
    try (Scope scope = Scope.open()) {
      // Whatever can fail does so in these copies, and a value may be one of the layer's own.
      Map<Tensor, Tensor> copies = new LinkedHashMap<>();
      values.forEach(
          (name, value) -> {
            Tensor target = Objects.requireNonNull(state.get(name));
            copies.put(target, value.dup(target.device()));
          });
      copies.forEach(Tensor::assign);
    }
  }

  private static void requireMatch(Map<String, Tensor> state, Offer offered) {
    offered.requireMatch(
        "the layer", state, (found, own) -> found.isFloatingPoint() == own.isFloatingPoint());
  }
}

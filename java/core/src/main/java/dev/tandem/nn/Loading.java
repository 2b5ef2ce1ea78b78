package dev.tandem.nn;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Archive;
import dev.tandem.io.ArrayHeader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Overwrites a layer's state, wholly or not at all. */
final class Loading {
  private static final int PROBLEMS_SHOWN = 20;

  private record Offered(DType dtype, String shape) {
    Offered(DType dtype, long[] shape) {
      this(dtype, Arrays.toString(shape));
    }
  }

  private Loading() {}

  static void load(Layer layer, Archive archive) throws IOException {
    // The headers come first, so that a wrong file is refused before it is read.
    Map<String, Offered> offered = new LinkedHashMap<>();
    for (String name : archive.names()) {
      ArrayHeader header = archive.header(name);
      offered.put(name, new Offered(header.dtype(), header.shape()));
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
    Map<String, Offered> offered = new LinkedHashMap<>();
    values.forEach(
        (name, value) -> {
          if (value.isClosed()) {
            throw new ClosedException("load: the tensor given for '" + name + "' is closed");
          }
          offered.put(name, new Offered(value.dtype(), value.shape()));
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

  private static void requireMatch(Map<String, Tensor> state, Map<String, Offered> offered) {
    List<String> problems = new ArrayList<>();
    state.forEach(
        (name, tensor) -> {
          Offered found = offered.get(name);
          if (found == null) {
            problems.add("'" + name + "' is missing");
          } else if (!found.shape.equals(Arrays.toString(tensor.shape()))) {
            problems.add(
                "'%s' has shape %s, and the layer's has %s"
                    .formatted(name, found.shape, Arrays.toString(tensor.shape())));
          } else if (found.dtype.isFloatingPoint() != tensor.dtype().isFloatingPoint()) {
            problems.add(
                "'%s' is %s, and the layer's is %s".formatted(name, found.dtype, tensor.dtype()));
          } else if (tensor.isReadOnly()) {
            problems.add("the layer's '" + name + "' is read-only");
          }
        });
    for (String name : offered.keySet()) {
      if (!state.containsKey(name)) {
        problems.add("'" + name + "' is not in the layer");
      }
    }
    if (!problems.isEmpty()) {
      int shown = Math.min(problems.size(), PROBLEMS_SHOWN);
      throw new IllegalArgumentException(
          "load: "
              + String.join("; ", problems.subList(0, shown))
              + (shown < problems.size() ? "; and " + (problems.size() - shown) + " more" : "")
              + ". Nothing was loaded.");
    }
  }
}

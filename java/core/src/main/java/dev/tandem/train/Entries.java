package dev.tandem.train;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.io.Offer;
import dev.tandem.io.Archive;
import dev.tandem.io.ArrayHeader;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** Reads a state from a file, so that a wrong or damaged file changes nothing. */
final class Entries {
  private Entries() {}

  /** Reads a value for each tensor of {@code state}, into the current scope. */
  static Map<String, Tensor> read(Archive archive, String owner, Map<String, Tensor> state)
      throws IOException {
    Offer offered = new Offer();
    for (String name : archive.names()) {
      ArrayHeader header = archive.header(name);
      offered.add(name, header.dtype(), header.shape());
    }
    // A cast would change the bits of a resumed run.
    offered.requireMatch(owner, state, DType::equals);
    Map<String, Tensor> values = new LinkedHashMap<>();
    for (String name : state.keySet()) {
      values.put(name, archive.get(name));
    }
    return values;
  }

  /** Overwrites each tensor of {@code state} with the value that was read for it. */
  static void assign(Map<String, Tensor> state, Map<String, Tensor> values) {
    state.forEach((name, tensor) -> tensor.assign(get(values, name)));
  }

  static Tensor get(Map<String, Tensor> entries, String name) {
    return Objects.requireNonNull(entries.get(name), name);
  }
}

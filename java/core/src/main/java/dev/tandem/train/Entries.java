package dev.tandem.train;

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

/** Reads a state from a file, so that a wrong or damaged file changes nothing. */
final class Entries {
  private static final int PROBLEMS_SHOWN = 20;

  private Entries() {}

  /** Reads a value for each tensor of {@code state}, into the current scope. */
  static Map<String, Tensor> read(Archive archive, Map<String, Tensor> state) throws IOException {
    List<String> problems = new ArrayList<>();
    Map<String, Tensor> missing = new LinkedHashMap<>(state);
    for (String name : archive.names()) {
      Tensor own = missing.remove(name);
      if (own == null) {
        problems.add("'" + name + "' is not expected");
        continue;
      }
      ArrayHeader found = archive.header(name);
      if (found.dtype() != own.dtype() || !Arrays.equals(found.shape(), own.shape())) {
        problems.add(
            "'%s' is %s%s, and must be %s%s"
                .formatted(
                    name,
                    found.dtype().numpyName(),
                    Arrays.toString(found.shape()),
                    own.dtype().numpyName(),
                    Arrays.toString(own.shape())));
      } else if (own.isReadOnly()) {
        problems.add("the tensor for '" + name + "' is read-only");
      }
    }
    missing.keySet().forEach(name -> problems.add("'" + name + "' is missing"));
    if (!problems.isEmpty()) {
      int shown = Math.min(problems.size(), PROBLEMS_SHOWN);
      String more = shown < problems.size() ? "; and " + (problems.size() - shown) + " more" : "";
      throw refusal(String.join("; ", problems.subList(0, shown)) + more);
    }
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

  static IllegalArgumentException refusal(String problem) {
    return new IllegalArgumentException("load: " + problem + ". Nothing was loaded.");
  }
}

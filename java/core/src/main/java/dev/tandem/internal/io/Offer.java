package dev.tandem.internal.io;

import dev.tandem.DType;
import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;

/** The names, dtypes and shapes of what is about to overwrite some named tensors. */
public final class Offer {
  private static final int PROBLEMS_SHOWN = 20;

  private record Entry(DType dtype, String shape) {}

  private final Map<String, Entry> entries = new LinkedHashMap<>();

  public void add(String name, DType dtype, long[] shape) {
    entries.put(name, new Entry(dtype, Arrays.toString(shape)));
  }

  /**
   * Throws, naming each entry that is missing, is extra or does not fit.
   *
   * @param owner whose state it is, such as "the layer"
   * @param fits whether an offered dtype can stand for one of the state
   */
  public void requireMatch(
      String owner, Map<String, Tensor> state, BiPredicate<DType, DType> fits) {
    List<String> problems = new ArrayList<>();
    state.forEach(
        (name, tensor) -> {
          Entry found = entries.get(name);
          String shape = Arrays.toString(tensor.shape());
          if (found == null) {
            problems.add("'" + name + "' is missing");
          } else if (!found.shape.equals(shape)) {
            problems.add(
                "'%s' has shape %s, and %s's has %s".formatted(name, found.shape, owner, shape));
          } else if (!fits.test(found.dtype, tensor.dtype())) {
            problems.add(
                "'%s' is %s, and %s's is %s".formatted(name, found.dtype, owner, tensor.dtype()));
          } else if (tensor.isReadOnly()) {
            problems.add(owner + "'s '" + name + "' is read-only");
          }
        });
    for (String name : entries.keySet()) {
      if (!state.containsKey(name)) {
        problems.add("'" + name + "' is not in " + owner);
      }
    }
    if (!problems.isEmpty()) {
      int shown = Math.min(problems.size(), PROBLEMS_SHOWN);
      String more = shown < problems.size() ? "; and " + (problems.size() - shown) + " more" : "";
      throw refusal(String.join("; ", problems.subList(0, shown)) + more);
    }
  }

  public static IllegalArgumentException refusal(String problem) {
    return new IllegalArgumentException("load: " + problem + ". Nothing was loaded.");
  }
}

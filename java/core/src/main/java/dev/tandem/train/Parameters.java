package dev.tandem.train;

import dev.tandem.DTypeException;
import dev.tandem.DeviceException;
import dev.tandem.Tensor;
import dev.tandem.internal.Elements;
import dev.tandem.internal.Internals;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Checks that an optimizer can update some tensors. */
final class Parameters {
  private Parameters() {}

  /** Gives each once, in order. Errors name the optimizer as {@code use}. */
  static List<Tensor> checked(String use, List<Tensor> given) {
    List<Tensor> all = List.copyOf(given);
    if (all.isEmpty()) {
      throw new IllegalArgumentException(use + ": there are no parameters");
    }
    for (int i = 0; i < all.size(); i++) {
      Tensor parameter = all.get(i);
      String name = use + ": parameter " + i;
      Internals.owner(parameter).checkOpen(name);
      if (!parameter.dtype().isFloatingPoint()) {
        throw new DTypeException(name + " is " + parameter.dtype() + ", which has no gradient");
      } else if (parameter.isReadOnly()) {
        throw new IllegalArgumentException(name + " is read-only; dup() gives a writable copy");
      } else if (!parameter.device().equals(all.get(0).device())) {
        throw new DeviceException(
            "%s is on %s, and the first is on %s; make an optimizer for each device"
                .formatted(name, parameter.device(), all.get(0).device()));
      }
    }
    Map<Elements, Tensor> distinct = new LinkedHashMap<>();
    for (Tensor parameter : all) {
      Elements own = Elements.of(parameter);
      if (!distinct.containsKey(own) && distinct.keySet().stream().anyMatch(own::overlaps)) {
        throw new IllegalArgumentException(
            "%s: parameter %d shares elements with an earlier one; list a tied weight as one tensor"
                .formatted(use, all.indexOf(parameter)));
      }
      distinct.putIfAbsent(own, parameter);
    }
    return List.copyOf(distinct.values());
  }
}

package dev.tandem.internal.trace;

import java.util.HashMap;
import java.util.Map;

/**
 * The update of each slot that a walk over the steps has passed last, in either direction. A write
 * to one of the caller's tensors counts for them all, since they may share memory.
 */
final class Writes {
  static final int NONE = Integer.MAX_VALUE;

  private final Map<Slot, Integer> local = new HashMap<>();
  private int outside = NONE;

  void note(Step step) {
    for (int i = 0; i < step.outputs.length && step.updates(i); i++) {
      Slot slot = step.outputs[i].slot();
      if (slot.isOutside()) {
        outside = step.position;
      } else {
        local.put(slot, step.position);
      }
    }
  }

  /** The position of that step, or {@link #NONE}. */
  int latest(Slot slot) {
    return slot.isOutside() ? outside : local.getOrDefault(slot, NONE);
  }
}

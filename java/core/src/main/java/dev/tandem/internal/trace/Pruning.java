package dev.tandem.internal.trace;

import dev.tandem.internal.Abi;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Drops the steps that repeat an earlier one, and those whose results nothing needs. */
final class Pruning {
  private Pruning() {}

  static List<Step> of(List<Step> steps) {
    return withoutDead(withoutRepeats(steps));
  }

  private static List<Step> withoutRepeats(List<Step> steps) {
    List<Step> kept = new ArrayList<>();
    Map<Slot, Slot> standIns = new HashMap<>();
    Map<List<Object>, Step> earlier = new HashMap<>();
    Writes writes = new Writes();
    for (Step step : steps) {
      for (int i = 0; i < step.inputs.length; i++) {
        if (step.inputs[i] instanceof Ref ref && standIns.containsKey(ref.slot())) {
          step.inputs[i] = new Ref(standIns.get(ref.slot()), ref.model());
        }
      }
      if (givesValues(step) && copiesConstant(step)) {
        standIns.put(step.outputs[0].slot(), step.reads().get(0).slot());
        continue;
      }
      Step same = givesValues(step) ? earlier.putIfAbsent(key(step, writes), step) : null;
      if (same == null) {
        writes.note(step);
        kept.add(step);
      }
      for (int i = 0; same != null && i < step.outputs.length; i++) {
        standIns.put(step.outputs[i].slot(), same.outputs[i].slot());
      }
    }
    return kept;
  }

  private static boolean givesValues(Step step) {
    for (Ref output : step.outputs) {
      if (!output.slot().isValue()) {
        return false;
      }
    }
    return !step.isFed();
  }

  /** It is the step by which {@link Storages} gives the function a copy that it could write to. */
  private static boolean copiesConstant(Step step) {
    return step.role() == Abi.Role.COPY
        && step.given == 0
        && step.call.integerArguments().length == 0
        && step.inputs[0] instanceof Ref source
        && source.slot().kind == Slot.Kind.CONSTANT
        && source.equals(new Ref(source.slot(), step.outputs[0].model()));
  }

  private static List<Object> key(Step step, Writes writes) {
    List<Object> key = new ArrayList<>();
    key.add(LongBuffer.wrap(step.signature()));
    for (Ref read : step.reads()) {
      key.add(read);
      key.add(writes.latest(read.slot()));
    }
    return key;
  }

  private static List<Step> withoutDead(List<Step> steps) {
    List<Step> kept = new ArrayList<>();
    Set<Slot> needed = new HashSet<>();
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      boolean isNeeded = mayTakeIndices(step);
      for (Ref output : step.outputs) {
        Slot slot = output.slot();
        isNeeded |= slot.kind != Slot.Kind.LOCAL || slot.isReturned || needed.contains(slot);
      }
      if (isNeeded) {
        kept.add(step);
        for (Ref read : step.reads()) {
          needed.add(read.slot());
        }
        for (Ref output : step.outputs) {
          needed.add(output.slot());
        }
      }
    }
    Collections.reverse(kept);
    return kept;
  }

  /** A bad index must throw, whether or not anything reads what it picks. */
  private static boolean mayTakeIndices(Step step) {
    boolean takesIntegers = false;
    for (Ref read : step.reads()) {
      takesIntegers |= read.model().dtype().isInteger();
    }
    return takesIntegers && (step.role() == Abi.Role.OTHER || step.role() == Abi.Role.UPDATE);
  }
}

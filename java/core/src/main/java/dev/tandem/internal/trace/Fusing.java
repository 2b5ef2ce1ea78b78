package dev.tandem.internal.trace;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Epilogue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the steps to fuse. From the last step back, one joins the group that all its readers are
 * in, if they read each of its elements once. So fusing never computes anything twice.
 */
final class Fusing {
  /** The steps in a group. A GPU's compiler takes longer than a longer kernel would save. */
  private static final int MOST_ON_CPU = 256;

  private static final int MOST_ON_DEVICE = 48;

  private static final Layout SCALAR = new Layout(new long[0], new long[0], 0);

  /** {@code group} is null for a step that can take in no other. */
  private record Read(Ref ref, @Nullable Group group) {}

  private final Map<Slot, List<Read>> reads = new HashMap<>();
  private final Writes writes = new Writes();

  private Fusing() {}

  static List<Step> of(List<Step> steps) {
    Fusing fusing = new Fusing();
    List<Group> groups = new ArrayList<>();
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      if (!fusing.join(step)) {
        Group group = new Group(step);
        groups.add(group);
        fusing.noteReads(step, isMap(step) || isFold(step) ? group : null);
        fusing.writes.note(step);
      }
    }
    List<Step> fused = new ArrayList<>();
    for (Group group : groups) {
      fused.add(group.toStep());
    }
    Collections.reverse(fused);
    return fused;
  }

  static boolean isMap(Step step) {
    long[] ints = step.call.integerArguments();
    boolean checksRange = step.role() == Abi.Role.COPY && ints.length > 2 && ints[2] != 0;
    return (step.role() == Abi.Role.ROW
            || step.role() == Abi.Role.COPY
            || step.role() == Abi.Role.FUSED)
        && !checksRange
        && isPlain(step);
  }

  private static boolean isFold(Step step) {
    long[] ints = step.call.integerArguments();
    return (step.role() == Abi.Role.FOLD ? ints.length > 0 : Group.isFusedFold(step))
        && isPlain(step);
  }

  /** Whether it has no flags, reads a tensor, and has all its tensors on one device. */
  private static boolean isPlain(Step step) {
    List<Ref> tensors = step.reads();
    Tensor result = step.outputs[0].model();
    for (Ref tensor : tensors) {
      if (tensor.model().device() != result.device()) {
        return false;
      }
    }
    return !step.call.hasFlag(-1) && !step.isFed() && !tensors.isEmpty();
  }

  private void noteReads(Step step, @Nullable Group group) {
    for (Ref ref : step.reads()) {
      reads.putIfAbsent(ref.slot(), new ArrayList<>());
      reads.get(ref.slot()).add(new Read(ref, group));
    }
  }

  private boolean join(Step step) {
    // A product keeps its own inputs, so they may be on the host.
    boolean isProduct =
        Epilogue.accepts(step.call.op())
            && !step.call.hasFlag(-1)
            && step.reads().size() == step.inputs.length;
    Read read = isProduct || isMap(step) ? onlyRead(step) : null;
    Group group = read == null ? null : read.group();
    if (read == null || group == null || !canWait(step, group.root.position)) {
      return false;
    }
    if (isProduct) {
      boolean joins = read.ref().equals(step.outputs[0]) && group.takeProduct(step);
      if (joins) {
        noteReads(step, null);
      }
      return joins;
    }
    int most = read.ref().model().device() == Device.cpu() ? MOST_ON_CPU : MOST_ON_DEVICE;
    Step member =
        group.size() < most && group.admits(step) ? asSeenThrough(step, read.ref()) : null;
    if (member != null) {
      group.add(member);
      noteReads(member, group);
    }
    return member != null;
  }

  /**
   * How the step's result is read, if one group reads all of it, in one way and with no repeats.
   */
  private @Nullable Read onlyRead(Step step) {
    Ref output = step.outputs[0];
    List<Read> all = output.slot().isValue() ? reads.get(output.slot()) : null;
    if (all == null) {
      return null;
    }
    Read first = all.get(0);
    for (Read other : all) {
      if (other.group() != first.group() || !other.ref().equals(first.ref())) {
        return null;
      }
    }
    boolean suits =
        first.group() != null
            && first.ref().isWhole()
            && first.ref().model().device() == output.model().device()
            && Arrays.equals(first.ref().layout().shape(), first.group().shape());
    return suits ? first : null;
  }

  /** Whether its inputs are the same when the step at {@code position} starts. */
  private boolean canWait(Step step, int position) {
    for (Ref ref : step.reads()) {
      if (writes.latest(ref.slot()) < position) {
        return false;
      }
    }
    return true;
  }

  /** The step as one that gives {@code view} of its result, from such views of its inputs. */
  private static @Nullable Step asSeenThrough(Step step, Ref view) {
    Layout own = step.outputs[0].layout();
    Layout seen = view.layout();
    if (seen.isSameAs(own)) {
      return step;
    }
    Object[] inputs = step.inputs.clone();
    int moved = 0;
    for (int i = 0; i < inputs.length; i++) {
      if (inputs[i] instanceof Ref input) {
        Layout layout = input.layout();
        if (layout.length() == 1) {
          inputs[i] = input.with(SCALAR.at(layout.offset()));
        } else if (liesAlike(layout, own)) {
          inputs[i] = input.with(seen.at(seen.offset() - own.offset() + layout.offset()));
          moved++;
        } else {
          return null;
        }
      }
    }
    // Several inputs that are read across their rows would cost more than one temporary that is.
    return moved > 1 && !seen.isContiguous()
        ? null
        : new Step(step.call, inputs, new Ref[] {view}, 1, true, step.position);
  }

  private static boolean liesAlike(Layout a, Layout b) {
    return (a.isContiguous() && b.isContiguous())
        ? a.length() == b.length()
        : a.at(b.offset()).isSameAs(b);
  }
}

package dev.tandem.internal.trace;

import dev.tandem.Device;
import dev.tandem.internal.Abi.ListTag;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Signature;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.profile.Site;
import dev.tandem.internal.profile.Span;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The steps of a trace, pruned and fused, as the list that Rust's {@code list} runs. */
final class NativeList {
  /** In elements. A larger draw keeps its place, so that it takes memory only when it is needed. */
  private static final long LARGEST_EARLY_DRAW = 1 << 20;

  final Owner owner;

  /** The slots that each run is given, by their numbers. */
  final Slot[] given;

  /** How many slots each run gives. */
  final int results;

  /** For each step, the earliest position in the function of it and those after it. */
  final int[] positions;

  /** What a profile needs of each step, with no hold on a tensor. */
  private final List<Outline> outlines = new ArrayList<>();

  /** Made when a profile first sees it. Races give equal ones. */
  private @Nullable List<Site> sites;

  @SuppressWarnings("ArrayRecordComponent") // None is compared.
  private record Outline(Op op, long[] signature, Device device, long resultBytes) {
    Site site() {
      return Signature.describe(signature).plus(resultBytes).build(op.name(), device);
    }
  }

  private long[] words = new long[256];
  private int size;

  NativeList(List<Step> traced) {
    List<Step> steps = withDrawsFirst(Fusing.of(Pruning.of(traced)));
    List<Slot> slots = new ArrayList<>();
    number(steps, slots, false);
    given = slots.toArray(new Slot[0]);
    number(steps, slots, true);
    int results = 0;
    put(slots.size());
    for (Slot slot : slots) {
      put(tag(slot));
      put(slot.dtype.code());
      put(slot.length);
      if (tag(slot) == ListTag.RESULT) {
        slot.result = results++;
      }
    }
    this.results = results;
    positions = new int[steps.size()];
    put(steps.size());
    int earliest = Integer.MAX_VALUE;
    for (int i = steps.size() - 1; i >= 0; i--) {
      earliest = Math.min(earliest, steps.get(i).position);
      positions[i] = earliest;
    }
    for (Step step : steps) {
      put(step);
    }
    owner = Owner.unscoped(NativeOps.listCreate(Arrays.copyOf(words, size)));
    words = new long[0];
  }

  /** As {@code listRun}, which times the steps while a profile is open. */
  @SuppressWarnings("NullAway") // The generated declaration cannot say that the array may be null.
  long run(long[] arguments, long policy) {
    Span span = Span.begin(Device.cpu());
    long[] times = span == null ? null : span.timesFor(outlines.size());
    long first = NativeOps.listRun(owner.identity(), arguments, policy, times);
    if (span != null) {
      span.endSteps(this::sites, times);
    }
    return first;
  }

  private List<Site> sites() {
    List<Site> known = sites;
    if (known == null) {
      known = List.copyOf(outlines.stream().map(Outline::site).toList());
      sites = known;
    }
    return known;
  }

  /** A draw differs in each run, so on a GPU one in the middle would cut the graph in two. */
  private static List<Step> withDrawsFirst(List<Step> steps) {
    List<Step> ordered = new ArrayList<>();
    int draws = 0;
    for (Step step : steps) {
      boolean moves =
          step.isFed()
              && step.given == 0
              && step.reads().isEmpty()
              && step.outputs[0].model().device().isCuda()
              && step.outputs[0].slot().length <= LARGEST_EARLY_DRAW;
      ordered.add(moves ? draws++ : ordered.size(), step);
    }
    return ordered;
  }

  private static void number(List<Step> steps, List<Slot> slots, boolean local) {
    Set<Slot> seen = new HashSet<>();
    for (Step step : steps) {
      for (Object[] operands : new Object[][] {step.inputs, step.outputs}) {
        for (Object operand : operands) {
          Slot slot = Ref.slotOf(operand);
          if (slot != null && (slot.kind == Slot.Kind.LOCAL) == local && seen.add(slot)) {
            slot.number = slots.size();
            slots.add(slot);
          }
        }
      }
    }
  }

  private static long tag(Slot slot) {
    return switch (slot.kind) {
      case ARGUMENT, FED_TENSOR -> ListTag.ARGUMENT;
      case CAPTURED, CONSTANT -> ListTag.CAPTURED;
      case FED_NUMBER -> ListTag.NUMBER;
      case LOCAL -> slot.isReturned ? ListTag.RESULT : ListTag.TEMPORARY;
    };
  }

  private void put(Step step) {
    long[] signature = step.signature();
    long resultBytes = 0;
    for (int i = step.given; i < step.outputs.length; i++) {
      resultBytes += step.outputs[i].layout().length() * step.outputs[i].model().dtype().byteSize();
    }
    outlines.add(
        new Outline(step.call.op(), signature, step.outputs[0].model().device(), resultBytes));
    put(signature.length);
    for (long word : signature) {
      put(word);
    }
    for (Object[] operands : new Object[][] {step.inputs, step.outputs}) {
      for (Object operand : operands) {
        Slot slot = Ref.slotOf(operand);
        put(slot == null ? ListTag.NO_SLOT : slot.number);
        put(operand instanceof Ref ref ? ref.layout().offset() : 0);
      }
    }
  }

  private void put(long word) {
    if (size == words.length) {
      words = Arrays.copyOf(words, 2 * size);
    }
    words[size++] = word;
  }
}

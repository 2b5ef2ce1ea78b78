package dev.tandem.internal.trace;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.call.Recorder;
import dev.tandem.internal.lifetime.Handles;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A finished trace, and when it holds. It is compiled at its first run, since many have none. */
final class Replay {
  final Key key;

  /** When its cache last found it. */
  int lastUse;

  private final Tensor[] models;
  private final Slot[] argumentSlots;
  private final Trace.Guard[] guards;
  private final Trace.Act[] acts;
  private final Object[] locks;
  private final Ref[] results;
  private final boolean[] isFirstInSlot;
  private final Owner[] captured;
  private final List<Owner> constants;

  /** The storages of {@link #captured}, in order. */
  private final long[] storages;

  /** Its cache, and each run. The last to leave frees the list and the constants. */
  private final AtomicInteger users = new AtomicInteger(1);

  private final int traced;
  private List<Step> steps;
  private volatile @Nullable NativeList list;

  /** {@code models} are the owners that the function was given, and are closed by now. */
  Replay(Key key, Trace trace, Tensor[] models) {
    this.key = key;
    this.models = models;
    steps = trace.steps;
    traced = steps.size();
    argumentSlots = trace.argumentSlots.toArray(new Slot[0]);
    guards = trace.guards.toArray(new Trace.Guard[0]);
    acts = trace.acts.toArray(new Trace.Act[0]);
    results = trace.results.toArray(new Ref[0]);
    isFirstInSlot = new boolean[results.length];
    Set<Slot> returned = new HashSet<>();
    for (int i = 0; i < results.length; i++) {
      isFirstInSlot[i] = returned.add(results[i].slot());
    }
    captured = trace.storages.captured.toArray(new Owner[0]);
    constants = trace.storages.constants;
    storages = new long[captured.length];
    for (int i = 0; i < storages.length; i++) {
      storages[i] = captured[i].identity();
    }
    Arrays.sort(storages);
    locks = locksOf(acts);
  }

  /** In an order that all replays share, so that two cannot each wait for the other. */
  private static Object[] locksOf(Trace.Act[] acts) {
    List<Object> locks = new ArrayList<>();
    for (Trace.Act act : acts) {
      Object lock = act.action().lock();
      if (lock != null && !locks.contains(lock)) {
        int at = 0;
        while (at < locks.size()
            && System.identityHashCode(locks.get(at)) < System.identityHashCode(lock)) {
          at++;
        }
        locks.add(at, lock);
      }
    }
    return locks.toArray();
  }

  /** Whether a tensor that it captured has been closed, so that it can never run again. */
  boolean isDead() {
    for (Owner owner : captured) {
      if (owner.isClosed()) {
        return true;
      }
    }
    return false;
  }

  /** Whether the function would do the same again, for arguments that have its key. */
  boolean holdsFor(Tensor[] arguments) {
    for (int i = 0; i < arguments.length; i++) {
      long storage = Internals.owner(arguments[i]).identity();
      long before = Internals.owner(models[i]).identity();
      // An argument that is captured too is one slot with that tensor.
      if (isCaptured(before)
          ? storage != before || arguments[i].offset() != models[i].offset()
          : isCaptured(storage)) {
        return false;
      }
    }
    for (Slot slot : argumentSlots) {
      if (slot.hasPairs && shiftOf(slot, arguments) % 2 != 0) {
        return false;
      }
    }
    for (Trace.Guard guard : guards) {
      if (!guard.seen().equals(guard.state().get())) {
        return false;
      }
    }
    return !isDead();
  }

  private boolean isCaptured(long storage) {
    return Arrays.binarySearch(storages, storage) >= 0;
  }

  boolean isTrackedBy(Recorder recorder) {
    for (Owner owner : captured) {
      if (recorder.isTracking(owner)) {
        return true;
      }
    }
    return false;
  }

  /** Adds a user, unless the last one has just gone. */
  boolean retain() {
    int seen = users.get();
    while (seen > 0 && !users.compareAndSet(seen, seen + 1)) {
      seen = users.get();
    }
    return seen > 0;
  }

  void release() {
    if (users.decrementAndGet() == 0) {
      NativeList made = list;
      if (made != null) {
        made.owner.close();
      }
      constants.forEach(Owner::close);
    }
  }

  String explain() {
    NativeList compiled = compiled();
    StringJoiner signature = new StringJoiner(", ", "(", ")");
    for (Tensor model : models) {
      signature.add(model.dtype().numpyName() + Arrays.toString(model.shape()));
    }
    return "%s: %d ops in %d steps\n".formatted(signature, traced, compiled.positions.length)
        + compiled.owner.call(Trace.USE, NativeOps::listExplain);
  }

  private NativeList compiled() {
    NativeList made = list;
    if (made != null) {
      return made;
    }
    synchronized (this) {
      made = list;
      if (made == null) {
        made = new NativeList(steps);
        steps = List.of();
        list = made;
      }
      return made;
    }
  }

  Tensor[] run(Tensor[] arguments) {
    return runLocked(compiled(), arguments, 0);
  }

  private Tensor[] runLocked(NativeList compiled, Tensor[] arguments, int held) {
    if (held < locks.length) {
      synchronized (locks[held]) {
        return runLocked(compiled, arguments, held + 1);
      }
    }
    Region region = Scopes.innermost();
    Cancellation.checkDeadline(region, "a compiled function");
    // Made first, so that a full heap cannot strand the results.
    Owner[] made = new Owner[compiled.results];
    long[] words = new long[Math.max(1 + 2 * compiled.given.length, made.length)];
    @Nullable Object[] values = new Object[acts.length];
    int acted = 0;
    long first;
    try {
      for (; acted < acts.length; acted++) {
        values[acted] = acts[acted].action().run();
        feed(acts[acted].slot(), values[acted], words);
      }
      for (Slot slot : compiled.given) {
        bind(slot, arguments, words);
      }
      first = compiled.run(words, Region.policyOf(region));
    } catch (RuntimeException | Error e) {
      undo(compiled, (int) words[0], values, acted);
      throw e;
    } finally {
      Reference.reachabilityFence(arguments);
      Reference.reachabilityFence(this);
      for (Object value : values) {
        if (value instanceof Tensor fed) {
          fed.close();
        }
      }
    }
    own(made, first, words, region);
    return results(made, arguments);
  }

  private static void feed(@Nullable Slot slot, @Nullable Object value, long[] words) {
    if (slot == null || slot.number == Slot.UNNUMBERED) {
      return;
    }
    int at = 1 + 2 * slot.number;
    if (value instanceof Tensor tensor) {
      words[at] = Internals.owner(tensor).handle(Trace.USE);
    } else {
      words[at] = Abi.Frame.LONG_TAG;
      words[at + 1] = (Long) Objects.requireNonNull(value);
    }
  }

  private void bind(Slot slot, Tensor[] arguments, long[] words) {
    if (slot.kind != Slot.Kind.FED_TENSOR && slot.kind != Slot.Kind.FED_NUMBER) {
      Owner owner = ownerOf(slot, arguments);
      words[1 + 2 * slot.number] = owner.handle(Trace.USE);
      words[2 + 2 * slot.number] = shiftOf(slot, arguments);
      if (slot.isUpdated) {
        owner.noteWrite();
      }
    }
  }

  private static Owner ownerOf(Slot slot, Tensor[] arguments) {
    return slot.owner != null ? slot.owner : Internals.owner(arguments[slot.argument]);
  }

  /** How far the slot's elements lie from where they did in the trace, in real numbers. */
  private long shiftOf(Slot slot, Tensor[] arguments) {
    return slot.owner != null
        ? 0
        : Pairs.offsetOf(arguments[slot.argument]) - Pairs.offsetOf(models[slot.argument]);
  }

  /** Takes back the actions that the function would not have come to, as an op failed before. */
  private void undo(NativeList compiled, int done, @Nullable Object[] values, int acted) {
    boolean hasRun = acted == acts.length && done > 0;
    int failed =
        !hasRun ? -1 : done < compiled.positions.length ? compiled.positions[done] : traced;
    for (int i = acted - 1; i >= 0; i--) {
      Slot slot = acts[i].slot();
      if (failed <= Math.max(acts[i].steps() - 1, slot == null ? -1 : slot.lastStep)) {
        acts[i].action().undo(values[i]);
      }
    }
  }

  private static void own(Owner[] made, long first, long[] later, @Nullable Region region) {
    int owned = 0;
    try {
      while (owned < made.length) {
        int index = owned++;
        made[index] = Owner.of(index == 0 ? first : later[index - 1], region);
      }
    } catch (OutOfMemoryError e) {
      for (; owned < made.length; owned++) {
        Handles.release(later[owned - 1]);
      }
      throw e;
    }
  }

  private Tensor[] results(Owner[] made, Tensor[] arguments) {
    Tensor[] tensors = new Tensor[results.length];
    for (int i = 0; i < tensors.length; i++) {
      Slot slot = results[i].slot();
      Tensor model = results[i].model();
      Layout layout = results[i].layout();
      Owner owner;
      if (slot.kind == Slot.Kind.LOCAL) {
        owner = isFirstInSlot[i] ? made[slot.result] : made[slot.result].share(Trace.USE);
      } else {
        owner = ownerOf(slot, arguments).share(Trace.USE);
        long shift = shiftOf(slot, arguments) / (model.dtype().isComplex() ? 2 : 1);
        Layout moved = layout.at(layout.offset() + shift);
        layout = layout.isReadOnly() ? moved.sealed() : moved;
      }
      if (model.device() != Device.cpu()) {
        NativeOps.dbAttach(owner.identity(), model.device().id());
      }
      tensors[i] = results[i].tensorOn(owner, layout, model.isView());
    }
    return tensors;
  }
}

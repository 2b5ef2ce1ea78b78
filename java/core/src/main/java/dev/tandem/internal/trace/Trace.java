package dev.tandem.internal.trace;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Internals;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.call.Recorder;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Tracing;
import dev.tandem.internal.lifetime.Watcher;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Records the ops of one run of a function, which runs as it would anyway. Any other way to a
 * tensor's elements throws, unless code here has made it an op or a constant. Classes that keep
 * state in Java tell of it through {@link #guard}, {@link #act} and {@link #refuse}.
 */
public final class Trace extends Watcher {
  static final String USE = "Compiled";

  /** A replay is good only while {@code state} gives something equal to {@code seen}. */
  record Guard(Supplier<?> state, Object seen) {}

  /** {@code slot} takes what the action gives. {@code steps} had run before it. */
  record Act(Action action, @Nullable Slot slot, int steps) {}

  final List<Step> steps = new ArrayList<>();
  final Storages storages = new Storages(steps);
  final List<Guard> guards = new ArrayList<>();
  final List<Act> acts = new ArrayList<>();
  final List<Slot> argumentSlots = new ArrayList<>();
  final List<Ref> results = new ArrayList<>();

  /** Those that the function made, or was given. Other threads look into it. */
  private final Set<Owner> own = ConcurrentHashMap.newKeySet();

  /** The holders of state that has a guard, or that an action has set. */
  private final Set<Object> known = Collections.newSetFromMap(new IdentityHashMap<>());

  /** Why no replay could stand for the function, once that is so. It then records nothing more. */
  private volatile @Nullable String obstacle;

  Trace() {}

  /** The one that records this thread now. */
  public static @Nullable Trace current() {
    return ofThisThread() instanceof Trace trace && trace.obstacle == null ? trace : null;
  }

  /** Runs work whose outcome depends on no tensor's elements, unseen by any trace. */
  public static <T> T aside(Supplier<T> work) {
    Trace trace = current();
    if (trace == null) {
      return work.get();
    }
    trace.setPaused(true);
    try {
      return work.get();
    } finally {
      trace.setPaused(false);
    }
  }

  /** Throws while this thread is traced. The message goes on from "it" with {@code why}. */
  public static void refuse(String use, String why) {
    Trace trace = current();
    if (trace != null) {
      throw trace.refusal(use, why);
    }
  }

  /** Has a function that is being traced run op by op instead, since it {@code does} something. */
  public static void giveUp(String does) {
    Trace trace = current();
    if (trace != null) {
      trace.block(does);
    }
  }

  /** Tells of new zeros in ordinary memory, and returns them. */
  public static Tensor zeros(Tensor zeros) {
    Trace trace = current();
    if (trace != null) {
      trace.storages.addZeros(zeros);
    }
    return zeros;
  }

  /** The function reads the state of {@code holder}. When that differs, it is traced again. */
  public void guard(Object holder, Supplier<?> state) {
    if (known.add(holder)) {
      guards.add(new Guard(state, aside(state)));
    }
  }

  /**
   * The function has just set the state of {@code holder}, as {@code again} does. If the new state
   * depends on the old, a {@link #guard} must have come first.
   */
  public void act(Object holder, Action again) {
    known.add(holder);
    acts.add(new Act(again, null, steps.size()));
  }

  /** Runs an action that gives a {@code Long}, and returns that as an op's operand. */
  public Number number(Action action) {
    Slot slot = new Slot(Slot.Kind.FED_NUMBER, DType.INT64, 0);
    long value = (Long) Objects.requireNonNull(aside(action::run));
    acts.add(new Act(action, slot, steps.size()));
    return new FedNumber(slot, value);
  }

  /** Runs an action that gives a tensor, for an op to read. The caller closes it. */
  public Tensor tensor(Action action) {
    Tensor tensor = (Tensor) Objects.requireNonNull(aside(action::run));
    own.add(Internals.owner(tensor));
    acts.add(new Act(action, storages.add(tensor, Slot.Kind.FED_TENSOR).slot(), steps.size()));
    return tensor;
  }

  /** Does what {@link Call#runUnrecorded(Tensor[])} says, and records it. */
  public Tensor[] run(Call call, Tensor[] outputs) {
    setPaused(true);
    try {
      call.checkOpen(outputs);
      String op = call.op().name();
      Object[] inputs = new Object[call.inputCount()];
      for (int i = 0; i < inputs.length; i++) {
        inputs[i] = call.inputAt(i) instanceof Tensor tensor ? ref(op, tensor) : call.inputAt(i);
      }
      List<Ref> written = new ArrayList<>(2);
      for (Tensor output : outputs) {
        written.add(ref(op, output));
      }
      Tensor[] made = call.runUnrecorded(outputs);
      boolean replaces =
          outputs.length == 1 && call.op().role() != Abi.Role.UPDATE && written.get(0).isWhole();
      if (replaces) {
        written.set(0, storages.add(outputs[0], Slot.Kind.LOCAL));
      }
      for (Ref output : written) {
        output.slot().isUpdated = !replaces;
      }
      for (Tensor result : made) {
        own.add(Internals.owner(result));
        written.add(storages.add(result, Slot.Kind.LOCAL));
      }
      for (Object input : inputs) {
        Slot slot = Ref.slotOf(input);
        if (slot != null) {
          slot.lastStep = steps.size();
        }
      }
      Ref[] all = written.toArray(new Ref[0]);
      steps.add(
          new Step(call.withoutInputs(), inputs, all, outputs.length, replaces, steps.size()));
      return made;
    } catch (RuntimeException | Error e) {
      block("goes on after an op has thrown");
      throw e;
    } finally {
      setPaused(false);
    }
  }

  /** Calls the function, on owners that only it has. */
  Tensor[] record(Traces function, Tensor[] arguments) {
    for (int i = 0; i < arguments.length; i++) {
      Owner owner = Internals.owner(arguments[i]);
      own.add(owner);
      if (storages.find(owner) == null) {
        Slot slot = storages.add(arguments[i], Slot.Kind.ARGUMENT).slot();
        slot.argument = i;
        argumentSlots.add(slot);
      }
    }
    start();
    try {
      Tensor[] returned = function.call(arguments);
      setPaused(true);
      for (int i = 0; i < returned.length && obstacle == null; i++) {
        Ref result = ref(USE, returned[i]);
        result.slot().isReturned = true;
        results.add(result);
      }
      return returned;
    } finally {
      stop();
    }
  }

  /** After the function's scope has closed: why it cannot be replayed, if it cannot. */
  @Nullable String obstacle() {
    Recorder recorder = Recorder.current();
    for (Owner owner : own) {
      if (!owner.isClosed()) {
        block("keeps a tensor past its end, other than by returning it");
      }
    }
    for (Owner owner : storages.captured) {
      if (recorder != null && recorder.isTracking(owner)) {
        block("reads a tensor that a Grad outside it tracks");
      }
    }
    return obstacle;
  }

  @Override
  protected void onMade(Owner owner, @Nullable Owner base) {
    if (obstacle == null) {
      if (base != null) {
        notice(base);
      }
      own.add(owner);
    }
  }

  @Override
  protected void onUse(Owner owner, String use) {
    if (obstacle == null && !storages.touch(owner)) {
      throw refusal(
          use,
          "reaches elements from Java, which later calls would not do; return the tensor, pass it"
              + " in, or use an op such as where or assign");
    }
  }

  @Override
  protected void onOtherThread(Owner owner) {
    if (own.contains(owner)) {
      block("hands a tensor to another thread");
    }
  }

  private Ref ref(String op, Tensor tensor) {
    notice(Internals.owner(tensor));
    Ref ref = storages.of(tensor);
    if (ref == null) {
      throw refusal(
          op,
          "takes a tensor that the function read from a file, wrapped, or put in a space of its"
              + " choice; make that outside the function");
    }
    return ref;
  }

  private void notice(Owner owner) {
    if (!own.contains(owner)) {
      storages.capture(owner);
      if (isNew(owner)) {
        block("takes a tensor from another thread");
      }
    }
  }

  private void block(String does) {
    if (obstacle == null) {
      obstacle = does;
    }
  }

  private IllegalStateException refusal(String use, String why) {
    block("goes on after a refusal");
    return new IllegalStateException(
        "%s at %s cannot be compiled: it %s".formatted(use, Tracing.site(new Throwable()), why));
  }
}

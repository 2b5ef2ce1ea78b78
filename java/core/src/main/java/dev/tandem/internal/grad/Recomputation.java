package dev.tandem.internal.grad;

import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.call.Call;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A call inside a checkpoint, which runs again when the backward pass first needs a result. Chains
 * of them can be long, so nothing here recurses.
 */
public final class Recomputation {
  private final Tape tape;
  private final Call arguments;

  /** Each is {@link Saved} or a number. Null once they are no longer needed. */
  private Object @Nullable [] operands;

  /** How many of them, from the first, are known to need no computing. */
  private int ready;

  private final List<Value> values = new ArrayList<>(1);
  private Tensor @Nullable [] results;

  /** The checkpoint while it runs, and each saved tensor that stands for a result. */
  private int users = 1;

  Recomputation(Tape tape, Call call) {
    this.tape = tape;
    arguments = call.withoutInputs();
    Object[] saved = new Object[call.inputCount()];
    for (int i = 0; i < saved.length; i++) {
      Object input = call.inputAt(i);
      saved[i] = input instanceof Tensor tensor ? new Saved(tape, call.op().name(), tensor) : input;
    }
    operands = saved;
  }

  public static Tensor checkpoint(Supplier<Tensor> part) {
    List<Tape> tapes = Tape.recording();
    tapes.removeIf(tape -> tape.checkpoint != null);
    tapes.forEach(tape -> tape.checkpoint = new ArrayList<>());
    try (Scope scope = Scope.open()) {
      Tensor result = Objects.requireNonNull(part.get(), "checkpoint: the function gave null");
      return Internals.share("checkpoint", result).keep();
    } finally {
      for (Tape tape : tapes) {
        for (Recomputation each : Objects.requireNonNull(tape.checkpoint)) {
          each.values.forEach(value -> value.origin = null);
          each.release();
        }
        tape.checkpoint = null;
      }
    }
  }

  static boolean outsideCheckpoints(BooleanSupplier work) {
    List<Tape> tapes = Tape.recording();
    List<@Nullable List<Recomputation>> running = new ArrayList<>();
    for (Tape tape : tapes) {
      running.add(tape.checkpoint);
      tape.checkpoint = null;
    }
    try {
      return work.getAsBoolean();
    } finally {
      for (int i = 0; i < tapes.size(); i++) {
        tapes.get(i).checkpoint = running.get(i);
      }
    }
  }

  void gives(int index, Value value) {
    value.origin = this;
    value.resultIndex = index;
    values.add(value);
  }

  void retain() {
    users++;
  }

  void release() {
    Deque<Recomputation> waiting = new ArrayDeque<>(List.of(this));
    while (!waiting.isEmpty()) {
      Recomputation each = waiting.pop();
      if (--each.users == 0) {
        each.dropOperands(waiting);
        for (Tensor result : each.results == null ? new Tensor[0] : each.results) {
          result.close();
        }
      }
    }
  }

  Tensor result(int index) {
    Deque<Recomputation> waiting = new ArrayDeque<>(List.of(this));
    while (results == null) {
      Recomputation each = waiting.getFirst();
      Recomputation earlier = each.firstUncomputedOrigin();
      if (earlier == null) {
        waiting.pop().run();
      } else {
        waiting.push(earlier);
      }
    }
    return results[index];
  }

  private @Nullable Recomputation firstUncomputedOrigin() {
    for (Object[] all = Objects.requireNonNull(operands); ready < all.length; ready++) {
      if (all[ready] instanceof Saved saved
          && saved.origin != null
          && saved.origin.results == null) {
        return saved.origin;
      }
    }
    return null;
  }

  private void run() {
    try (Scope scope = Scope.open()) {
      Call call = arguments.withoutInputs();
      for (Object operand : Objects.requireNonNull(operands)) {
        call.operand(operand instanceof Saved saved ? saved.get() : operand);
      }
      Tensor[] made = call.runAll();
      for (Value value : values) {
        // An operand that became a copy has other strides, which a result's order can follow.
        Layout layout = value.layout;
        Tensor result = made[value.resultIndex];
        if (!layout.isSameAs(Pairs.layoutOf(result))) {
          made[value.resultIndex] = result.dup(layout.isContiguous() ? Order.C : Order.F);
        }
      }
      for (int i = 0; i < made.length; i++) {
        made[i] = tape.hold(made[i]);
      }
      results = made;
    }
    Deque<Recomputation> spent = new ArrayDeque<>();
    dropOperands(spent);
    spent.forEach(Recomputation::release);
  }

  /** Adds to {@code spent} those that lose a user by it. */
  private void dropOperands(Deque<Recomputation> spent) {
    for (Object operand : operands == null ? new Object[0] : operands) {
      if (operand instanceof Saved saved) {
        if (saved.origin == null) {
          saved.release();
        } else {
          spent.push(saved.origin);
        }
      }
    }
    operands = null;
  }
}

package dev.tandem.internal.grad;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tensor as it was in the forward pass. It is an owner of the storage, and becomes a copy if that
 * is about to be written. Inside a checkpoint it may be a way to compute the tensor instead.
 */
final class Saved {
  /** Null if it holds the tensor. */
  final @Nullable Recomputation origin;

  private final Tape tape;
  private final String op;
  private final Layout layout;
  private final Device device;
  private final int resultIndex;
  private @Nullable Tensor held;
  private int version;

  Saved(Tape tape, String op, Tensor tensor) {
    this.tape = tape;
    this.op = op;
    layout = Internals.layout(tensor);
    device = tensor.device();
    version = Internals.owner(tensor).writeVersion(op);
    Mark mark = Mark.of(tape, tensor);
    Value value = mark.value;
    origin = value == null ? null : value.origin;
    resultIndex = value == null ? 0 : value.resultIndex;
    if (origin != null) {
      origin.retain();
    } else {
      held = tape.hold(tensor);
      mark.add(this);
    }
  }

  /** A tensor that is open until this is released or the caller's scope closes. */
  Tensor get() {
    if (origin != null) {
      return Internals.share(op, origin.result(resultIndex), layout, device, true);
    }
    checkUnchanged();
    return Objects.requireNonNull(held);
  }

  /** A write on the tape's thread would have called {@link #copy}, so this finds the others. */
  void checkUnchanged() {
    if (held != null && Internals.owner(held).writeVersion(op) != version) {
      throw new IllegalStateException(
          op + ": another thread wrote to a tensor that its gradient needs");
    }
  }

  void copy() {
    Tensor shared = held;
    if (shared != null) {
      checkUnchanged();
      try (Tensor copy = shared.dup()) {
        version = Internals.owner(copy).writeVersion(op);
        held = tape.hold(copy);
      }
      shared.close();
    }
  }

  /** Called once. */
  void release() {
    if (origin != null) {
      origin.release();
    } else if (held != null) {
      held.close();
      held = null;
    }
  }
}

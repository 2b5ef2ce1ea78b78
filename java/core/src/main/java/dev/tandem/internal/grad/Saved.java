package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.lifetime.Owner;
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
  private final DType dtype;
  private final Layout layout;
  private final Device device;
  private final int resultIndex;
  private @Nullable Tensor held;

  /** Null unless others can write to what it holds. */
  private @Nullable SavedParts sharing;

  Saved(Tape tape, String op, Tensor tensor) {
    this.tape = tape;
    this.op = op;
    dtype = tensor.dtype();
    layout = Internals.layout(tensor);
    device = tensor.device();
    int version = Internals.owner(tensor).writeVersion(op);
    Mark mark = Mark.of(tape, tensor);
    Value value = mark.value;
    origin = value == null ? null : value.origin;
    resultIndex = value == null ? 0 : value.resultIndex;
    if (origin != null) {
      origin.retain();
    } else {
      held = tape.hold(tensor);
      sharing = mark.saved(version);
      sharing.add(this, Pairs.layoutOf(tensor));
    }
  }

  /** A tensor that is open until this is released or the caller's scope closes. */
  Tensor get() {
    if (origin != null) {
      Owner owner = Internals.owner(origin.result(resultIndex)).share(op);
      return Internals.tensor(owner, dtype.code(), layout, device, true);
    }
    checkUnchanged();
    return Objects.requireNonNull(held);
  }

  void checkUnchanged() {
    if (sharing != null && held != null) {
      sharing.checkUnchanged(op, held);
    }
  }

  boolean isShared() {
    return sharing != null;
  }

  /** Holds {@code copy} in place of the tensor. */
  void replace(Tensor copy) {
    Tensor own = tape.hold(copy);
    release();
    held = own;
  }

  /** Called once. */
  void release() {
    if (origin != null) {
      origin.release();
    } else if (held != null) {
      held.close();
      held = null;
      sharing = null;
    }
  }
}

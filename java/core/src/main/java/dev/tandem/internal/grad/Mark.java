package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.lifetime.Owner;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * What one tape knows of one storage. Tracking storages and not tensors means that a view needs no
 * record, and that a write through one view shows in all the others.
 */
final class Mark {
  private static final Object[] NONE = {};

  final Tape tape;

  /** The storage's present contents, if they were computed from an input. */
  @Nullable Value value;

  /** The inputs that lie in the storage. */
  @Nullable Inputs inputs;

  /** The op by which another thread made or changed the contents, out of the tape's sight. */
  volatile @Nullable String unseenOp;

  private @Nullable SavedParts saved;

  private Mark(Tape tape) {
    this.tape = tape;
  }

  /** Each is a mark, though perhaps of a tape that has closed. */
  static Object[] allOf(Object operand) {
    Object[] marks = operand instanceof Tensor tensor ? Internals.owner(tensor).marks() : null;
    return marks == null ? NONE : marks;
  }

  static @Nullable Mark find(Tape tape, Object operand) {
    for (Object each : allOf(operand)) {
      if (((Mark) each).tape == tape) {
        return (Mark) each;
      }
    }
    return null;
  }

  /** Makes it if it is missing, and then drops the marks of closed tapes. */
  static Mark of(Tape tape, Tensor tensor) {
    Owner owner = Internals.owner(tensor);
    while (true) {
      Object[] seen = owner.marks();
      Object[] next = new Object[seen == null ? 1 : seen.length + 1];
      int count = 0;
      for (Object each : seen == null ? NONE : seen) {
        Mark mark = (Mark) each;
        if (mark.tape == tape) {
          return mark;
        } else if (!mark.tape.isClosed()) {
          next[count++] = mark;
        }
      }
      Mark made = new Mark(tape);
      next[count++] = made;
      if (owner.replaceMarks(
          "Grad", seen, count == next.length ? next : Arrays.copyOf(next, count))) {
        return made;
      }
    }
  }

  /** What {@code op} reads through the operand, or null for a constant. */
  static @Nullable Value read(Tape tape, String op, Object operand) {
    Mark mark = find(tape, operand);
    return mark == null ? null : mark.read(op, Pairs.layoutOf((Tensor) operand));
  }

  @Nullable Value read(String op, Layout layout) {
    if (unseenOp != null) {
      throw new IllegalStateException(
          "%s: an operand depends on an input of Grad through %s on another thread, which was not recorded; do that work on the thread that called Grad, or pass it through Grad.stop"
              .formatted(op, unseenOp));
    }
    return inputs == null ? value : inputs.holding(op, layout);
  }

  boolean isTracked() {
    return value != null || inputs != null || unseenOp != null;
  }

  /** {@code version} is the storage's. */
  SavedParts saved(int version) {
    SavedParts parts = saved == null ? new SavedParts(version) : saved;
    saved = parts;
    return parts;
  }

  /** Copies what was saved of the storage, if a write to {@code output} could change it. */
  void beforeWrite(Tensor output) {
    SavedParts parts = saved;
    // A copy must not be recomputed from the storage, which is about to change.
    if (parts != null && Recomputation.outsideCheckpoints(() -> parts.beforeWrite(output))) {
      saved = null;
    }
  }
}

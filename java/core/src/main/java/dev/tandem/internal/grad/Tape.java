package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Elements;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.call.Recorder;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The steps of one differentiation, in the order that they ran. It belongs to one thread. A scope
 * of its own has all that it holds, so that closing it frees everything whatever has failed.
 */
final class Tape implements AutoCloseable {
  private static final ThreadLocal<Tape> INNERMOST = new ThreadLocal<>();

  /** The one of this thread that it runs inside. */
  final @Nullable Tape outer;

  final List<Step> steps = new ArrayList<>();

  /** While a custom forward pass runs, the inputs that it declared. */
  @Nullable List<Elements> declared;

  /** The recomputations of the checkpoint that is running. */
  @Nullable List<Recomputation> checkpoint;

  /** Whether any op has read an input. Other threads set it too. */
  boolean hasBeenRead;

  private final Region region = Scopes.createApart();

  /** Null once closed. Marks outlast a tape, and must not keep a thread. */
  private volatile @Nullable Thread thread = Thread.currentThread();

  private volatile boolean forward = true;

  Tape() {
    outer = INNERMOST.get();
    INNERMOST.set(this);
    Recording.INSTANCE.acquire();
  }

  /** This thread's tapes that record what it does now. */
  static List<Tape> recording() {
    List<Tape> tapes = new ArrayList<>();
    for (Tape tape = INNERMOST.get(); tape != null; tape = tape.outer) {
      if (tape.isRecording()) {
        tapes.add(tape);
      }
    }
    return tapes;
  }

  boolean isClosed() {
    return thread == null;
  }

  boolean isOfThisThread() {
    return thread == Thread.currentThread();
  }

  /** Whether its function is still running. */
  boolean isForward() {
    return forward;
  }

  boolean isRecording() {
    return forward && declared == null;
  }

  boolean isNested() {
    return outer != null && (outer.isRecording() || outer.isNested());
  }

  /** A new owner that lives until it or the tape is closed. */
  Tensor hold(Tensor tensor) {
    return hold(tensor, Internals.layout(tensor));
  }

  Tensor hold(Tensor tensor, Layout layout) {
    return Internals.tensor(
        Internals.owner(tensor).share("Grad", region),
        Internals.dtypeCode(tensor),
        layout,
        tensor.device(),
        tensor.isView());
  }

  void endForward() {
    forward = false;
  }

  void backward() {
    for (int last = steps.size() - 1; last >= 0; last--) {
      steps.remove(last).backward();
    }
  }

  @Override
  public void close() {
    forward = false;
    thread = null;
    steps.clear();
    if (outer == null) {
      INNERMOST.remove();
    } else {
      INNERMOST.set(outer);
    }
    Recorder.release();
    region.close();
  }
}

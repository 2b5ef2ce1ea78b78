package dev.tandem.internal.grad;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import java.util.ArrayList;
import java.util.List;

/** What one tape has saved of one storage, and which it copies before a write would change it. */
final class SavedParts {
  private final List<Saved> parts = new ArrayList<>(2);
  private long lowest = Long.MAX_VALUE;
  private long highest = Long.MIN_VALUE;

  /** The storage's write version, counting the writes that this has been told of. */
  private int version;

  SavedParts(int version) {
    this.version = version;
  }

  void add(Saved part, Layout layout) {
    parts.add(part);
    if (layout.length() > 0) {
      lowest = Math.min(lowest, layout.lowest());
      highest = Math.max(highest, layout.highest());
    }
  }

  /** A write on the tape's thread comes through {@link #beforeWrite}, so this finds the others. */
  void checkUnchanged(String op, Tensor part) {
    if (Internals.owner(part).writeVersion(op) - version > 0) {
      throw new IllegalStateException(
          op + ": another thread wrote to a tensor that its gradient needs");
    }
  }

  /** Returns whether the parts are now copies, which no later write can reach. */
  boolean beforeWrite(Tensor output) {
    Layout written = Pairs.layoutOf(output);
    if (written.length() == 0 || written.highest() < lowest || written.lowest() > highest) {
      version++;
      return false;
    }
    parts.removeIf(part -> !part.isShared());
    double separately = 0;
    for (Saved part : parts) {
      separately += (double) Pairs.layoutOf(part.get()).length();
    }
    try (Scope scope = Scope.open()) {
      if (separately <= highest - lowest + 1) {
        parts.forEach(part -> part.replace(part.get().dup()));
        return true;
      }
      // The parts repeat or overlap, so one copy of all that they span is smaller.
      // It starts at an even offset, where a complex element can.
      long first = lowest & ~1;
      Layout span = new Layout(new long[] {highest - first + 1}, new long[] {1}, first);
      Tensor copy = Internals.view(output, output.dtype().realType(), span).dup();
      for (Saved part : parts) {
        Tensor old = part.get();
        long before = old.dtype().isComplex() ? first / 2 : first;
        Layout layout = Internals.layout(old).at(old.length() == 0 ? 0 : old.offset() - before);
        Tensor moved = Internals.view(copy, old.dtype(), layout);
        part.replace(moved.device() == old.device() ? moved : moved.to(old.device()));
      }
    }
    return true;
  }
}

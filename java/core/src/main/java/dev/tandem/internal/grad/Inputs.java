package dev.tandem.internal.grad;

import dev.tandem.internal.Layout;
import dev.tandem.internal.Overlap;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The inputs of a tape that lie in one storage: usually one, which is all of it. */
final class Inputs {
  /** By their lowest offsets. */
  private final NavigableMap<Long, Value> values = new TreeMap<>();

  private long longestSpan;

  /** Returns false, and does not add it, if it has elements of an earlier one. */
  boolean add(Value input) {
    Layout layout = input.layout;
    if (meet(layout)) {
      return false;
    } else if (layout.length() > 0) {
      values.put(layout.lowest(), input);
      longestSpan = Math.max(longestSpan, layout.highest() - layout.lowest());
    }
    return true;
  }

  boolean meet(Layout layout) {
    for (Value value : near(layout)) {
      if (Overlap.count(value.layout, layout) > 0) {
        return true;
      }
    }
    return false;
  }

  /** The input that has every element of {@code layout}, or null if none has any. */
  @Nullable Value holding(String op, Layout layout) {
    Value usual = values.get(layout.offset());
    if (usual != null && usual.layout.isSameAs(layout)) {
      return usual;
    }
    for (Value value : near(layout)) {
      long common = Overlap.count(value.layout, layout);
      if (common == layout.length()) {
        return value;
      } else if (common > 0) {
        throw new IllegalStateException(
            op
                + ": an operand shares only some of its elements with an input of Grad, so it is"
                + " unclear whether it is a constant; make the input a dup(), or the whole tensor");
      }
    }
    return null;
  }

  private Collection<Value> near(Layout layout) {
    return layout.length() == 0 || values.isEmpty()
        ? List.of()
        : values.subMap(layout.lowest() - longestSpan, true, layout.highest(), true).values();
  }
}

package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The inputs of a tape that lie in one storage: usually one, which is all of it. */
final class Inputs {
  private final List<Value> values = new ArrayList<>(1);

  /** Returns false, and does not add it, if it has elements of an earlier one. */
  boolean add(Value input) {
    return !meet(input.layout) && values.add(input);
  }

  boolean meet(Layout layout) {
    for (Value value : values) {
      if (common(value.layout, layout) > 0) {
        return true;
      }
    }
    return false;
  }

  /** The input that has every element of {@code layout}, or null if none has any. */
  @Nullable Value holding(String op, Layout layout) {
    for (Value value : values) {
      long common = common(value.layout, layout);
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

  /** How many elements of {@code other} are in {@code input}. */
  static long common(Layout input, Layout other) {
    if (input.isSameAs(other)) {
      return other.length();
    } else if (!input.mayMeet(other)) {
      return 0;
    }
    long lowest = Math.min(input.lowest(), other.lowest());
    long span = Math.max(input.highest(), other.highest()) - lowest + 1;
    if (span == input.length()) {
      return other.length();
    }
    try (Scope scope = Scope.open()) {
      Tensor flags = Tensors.zeros(DType.BOOL, span);
      Internals.view(flags, input.at(input.offset() - lowest)).assign(1);
      return Internals.view(flags, other.at(other.offset() - lowest)).countNonzero().getLong();
    }
  }
}

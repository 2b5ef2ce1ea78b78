package dev.tandem.internal.trace;

import org.jspecify.annotations.Nullable;

/**
 * What a traced function did to state that Java keeps, such as a generator's count of draws. A
 * replay repeats its actions in their order, before any of its ops.
 */
@FunctionalInterface
public interface Action {
  /** It may give an op's operand: a {@code Long}, or a new dense tensor that the caller closes. */
  @Nullable Object run();

  /** Takes back the {@link #run} that gave {@code value}, since an op failed before that point. */
  default void undo(@Nullable Object value) {}

  /** What a replay holds the monitor of, from its first action to its last op. */
  default @Nullable Object lock() {
    return null;
  }
}

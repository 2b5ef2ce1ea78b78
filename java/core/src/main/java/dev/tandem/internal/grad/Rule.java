package dev.tandem.internal.grad;

import java.util.function.Consumer;

/**
 * How to differentiate an op.
 *
 * @param backward gives the step the gradient of each input that it needs. It runs in a scope of
 *     its own, and writes only to tensors that it made.
 * @param updates whether the op leaves part of its output as it was. That output is then the last
 *     input too.
 */
record Rule(Saves saves, Consumer<Step> backward, boolean updates) {
  /** For an op whose results do not change when its inputs change a little. */
  static final Rule CONSTANT = new Rule(Saves.NOTHING, step -> {}, false);

  boolean isConstant() {
    return backward == CONSTANT.backward;
  }

  /** It throws only if a gradient reaches the op. */
  static Rule missing(String reason) {
    return new Rule(
        Saves.NOTHING,
        step -> {
          throw new IllegalStateException(
              "%s has no gradient: %s. Pass its operands through Grad.stop, or give it a rule with Grad.custom"
                  .formatted(step.name(), reason));
        },
        true);
  }
}

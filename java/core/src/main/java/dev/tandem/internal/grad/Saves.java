package dev.tandem.internal.grad;

/** Which tensors of the forward pass a rule reads. */
@FunctionalInterface
interface Saves {
  /** The slot of all the results. The slot of an input is its index. */
  int RESULT_SLOT = -1;

  Saves NOTHING = (step, slot) -> false;
  Saves INPUTS = (step, slot) -> slot != RESULT_SLOT;
  Saves RESULTS = (step, slot) -> slot == RESULT_SLOT;
  Saves EVERYTHING = (step, slot) -> true;

  /** It may ask the step for all but tensors and gradients. The arguments are not checked yet. */
  boolean includes(Step step, int slot);

  static Saves input(int index) {
    return (step, slot) -> slot == index;
  }

  static Saves inputsFrom(int first) {
    return (step, slot) -> slot >= first;
  }

  /** These, but only if the gradient of that input is needed. */
  default Saves forGradientOf(int input) {
    return (step, slot) -> step.needs(input) && includes(step, slot);
  }

  default Saves and(Saves other) {
    return (step, slot) -> includes(step, slot) || other.includes(step, slot);
  }
}

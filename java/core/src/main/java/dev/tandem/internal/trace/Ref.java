package dev.tandem.internal.trace;

import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.lifetime.Owner;
import org.jspecify.annotations.Nullable;

/**
 * Some elements of a slot. The tensor may have been closed: it stands for their dtype, layout and
 * device, so that a call can be described as if it ran.
 */
record Ref(Slot slot, Tensor model) {
  /** That of a step's operand, unless it is a fixed number. */
  static @Nullable Slot slotOf(Object operand) {
    return operand instanceof Ref ref ? ref.slot : operand instanceof FedNumber n ? n.slot : null;
  }

  Layout layout() {
    return Internals.layout(model);
  }

  Ref with(Layout layout) {
    return new Ref(slot, tensorOn(Internals.owner(model), layout, true));
  }

  /** A tensor of its dtype and device. */
  Tensor tensorOn(Owner owner, Layout layout, boolean isView) {
    return Internals.tensor(owner, Internals.dtypeCode(model), layout, model.device(), isView);
  }

  /** Whether it is each element of a local slot, once. */
  boolean isWhole() {
    return slot.length > 0
        && model.dtype() == slot.dtype
        && layout().length() == slot.length
        && !layout().overlapsItself();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Ref that
        && slot == that.slot
        && model.dtype() == that.model.dtype()
        && model.device() == that.model.device()
        && layout().isSameAs(that.layout());
  }

  @Override
  public int hashCode() {
    return 31 * slot.hashCode() + Long.hashCode(layout().offset());
  }
}

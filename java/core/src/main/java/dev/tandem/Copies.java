package dev.tandem;

import dev.tandem.backend.Locality;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Failures;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Copy;
import dev.tandem.internal.trace.Trace;
import java.util.Objects;

/** Copies and casts. */
public sealed interface Copies permits Tensor {
  /** {@return a C-ordered copy in storage of its own} */
  default Tensor dup() {
    return dup(Order.C);
  }

  /**
   * {@return a copy in storage of its own}
   *
   * @param order how the copy's elements lie in memory
   */
  default Tensor dup(Order order) {
    Tensor self = (Tensor) this;
    return Copy.of(self, self.dtype(), Objects.requireNonNull(order, "order"));
  }

  /**
   * {@return a copy of this view's elements alone, in storage of its own}
   *
   * @param target where the copy's ops run
   */
  default Tensor dup(Device target) {
    Tensor self = (Tensor) this;
    if (Trace.current() != null) {
      // Where the data is current may differ in a later call.
      try (Tensor source = self.to(self.device() == target ? target : Device.cpu())) {
        return Call.of(Ops.COPY).on(target).input(source).run();
      }
    }
    // Copying where the data is current moves only the view, never the rest of its buffer.
    Device holder = Device.byId(Internals.owner(self).call("dup", NativeOps::dbDeviceId));
    Locality locality = self.locality();
    boolean onDevice =
        locality == Locality.DEVICE || (locality == Locality.BOTH && holder == target);
    try (Tensor source = self.to(onDevice ? holder : Device.cpu());
        Tensor copy = source.dup()) {
      Internals.owner(copy).run("dup", handle -> NativeOps.dbSetDeviceId(handle, target.id()));
      return copy.to(target);
    }
  }

  /**
   * {@return a copy with the values of NumPy's {@code astype}}
   *
   * @param dtype the type of the copy's elements
   */
  default Tensor castTo(DType dtype) {
    return Copy.of((Tensor) this, dtype, Internals.layout((Tensor) this).order());
  }

  /**
   * Overwrites the elements, as NumPy's {@code a[...] = source}.
   *
   * @param source broadcast to this shape, and cast to this dtype
   * @return this tensor
   */
  default Tensor assign(Tensor source) {
    return overwrite(Call.of(Ops.COPY).input(source));
  }

  /**
   * Sets every element.
   *
   * @param value cast to this dtype
   * @return this tensor
   */
  default Tensor assign(double value) {
    return overwrite(Call.of(Ops.COPY).input(value));
  }

  /**
   * Sets every element.
   *
   * @param value cast to this dtype, which must be able to hold it
   * @return this tensor
   */
  default Tensor assign(long value) {
    return overwrite(Call.of(Ops.COPY).input(value));
  }

  private Tensor overwrite(Call copy) {
    Bulk.requireWritable("assign", (Tensor) this);
    try {
      return copy.into((Tensor) this);
    } catch (ShapeException e) {
      throw Failures.renamed("assign", e);
    }
  }
}

package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Zeros;
import java.util.Arrays;

/**
 * {@linkplain Views Views} between complex numbers and their parts. A write to one shows in the
 * other, and gradients pass through them.
 */
public sealed interface ComplexViews permits Tensor {
  /** {@return a view of the real parts} Those of a real tensor are its elements. */
  default Tensor real() {
    Tensor self = (Tensor) this;
    return self.dtype().isComplex() ? part(0) : Internals.view(self, Internals.layout(self));
  }

  /** {@return a view of the imaginary parts} Those of a real tensor are read-only zeros. */
  default Tensor imag() {
    Tensor self = (Tensor) this;
    if (self.dtype().isComplex()) {
      return part(1);
    }
    Internals.owner(self).checkOpen("imag");
    try (Tensor zero = Zeros.like(self)) {
      return zero.broadcastTo(self.shape());
    }
  }

  /**
   * {@return a view of the parts, along a new last axis: the real one, and then the imaginary one}
   *
   * @throws DTypeException unless the tensor is complex
   */
  default Tensor viewAsReal() {
    Tensor self = (Tensor) this;
    if (!self.dtype().isComplex()) {
      throw new DTypeException("viewAsReal: " + self.dtype().numpyName() + " is not complex");
    }
    return Internals.view(self, self.dtype().realType(), Pairs.layoutOf(self));
  }

  /**
   * {@return a view of each pair along the last axis as one complex number} It undoes {@link
   * #viewAsReal}.
   *
   * @throws DTypeException unless the tensor is FLOAT32 or FLOAT64
   * @throws ShapeException unless the last axis has size 2 and stride 1, and the offset and the
   *     other strides are even, as those of a {@code dup()} are
   */
  default Tensor viewAsComplex() {
    Tensor self = (Tensor) this;
    DType dtype = self.dtype();
    if (dtype != DType.FLOAT32 && dtype != DType.FLOAT64) {
      throw new DTypeException("viewAsComplex: needs float32 or float64, not " + dtype.numpyName());
    }
    if (self.rank() == 0 || self.size(-1) != 2) {
      throw new ShapeException(
          "viewAsComplex: shape %s does not end in 2".formatted(Arrays.toString(self.shape())));
    }
    Layout joined = Pairs.joined(Internals.layout(self));
    if (joined == null || !Pairs.isAligned(self)) {
      throw new ShapeException(
          "viewAsComplex: with strides %s at offset %d, the pairs are not adjacent and aligned to %d bytes; view its dup()"
              .formatted(Arrays.toString(self.strides()), self.offset(), 2 * dtype.byteSize()));
    }
    return Internals.view(self, dtype.complexType(), joined);
  }

  private Tensor part(int which) {
    Tensor self = (Tensor) this;
    return Internals.view(
        self, self.dtype().realType(), Pairs.ofPart(Internals.layout(self), which));
  }
}

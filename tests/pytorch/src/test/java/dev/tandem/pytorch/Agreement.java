package dev.tandem.pytorch;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.TensorAssertions;

/** How close to PyTorch's a tensor must be. Infinities and NaNs must be in the same places. */
final class Agreement {
  private Agreement() {}

  /** Within a share of the largest finite element, or of 1 if that is more. */
  static void require(String what, Tensor theirs, Tensor ours) {
    double share = theirs.dtype() == DType.FLOAT64 ? 1e-10 : 2e-5;
    Tensor finite = Tensors.where(theirs.isFinite(), theirs, 0);
    double largest = finite.length() == 0 ? 0 : finite.normMax().getDouble();
    try {
      TensorAssertions.assertClose(theirs, ours, 0, share * Math.max(1, largest));
    } catch (AssertionError e) {
      throw new AssertionError(what + ": " + e.getMessage(), e);
    }
  }
}

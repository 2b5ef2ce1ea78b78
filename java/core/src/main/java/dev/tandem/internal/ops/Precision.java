package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Tensor;

/** What a formula of several ops computes in: a 16-bit float would be rounded at every op. */
public final class Precision {
  private Precision() {}

  public static DType widened(DType dtype) {
    return DType.resultType(dtype, DType.FLOAT32);
  }

  /** The tensor itself unless it is complex. */
  public static Tensor conjugate(Tensor tensor) {
    return tensor.dtype().isComplex() ? tensor.conj() : tensor;
  }

  /** That of a mean: FLOAT64 for integers and BOOL, and otherwise the dtype itself. */
  public static DType fractional(DType dtype) {
    return dtype.isInteger() || dtype == DType.BOOL ? DType.FLOAT64 : dtype;
  }

  /** The conjugate transpose of each matrix, which is a view if it is real. */
  public static Tensor adjoint(Tensor matrices) {
    return conjugate(matrices).matrixTranspose();
  }

  /** The tensor itself if it has that dtype, and else a cast. */
  public static Tensor as(Tensor tensor, DType dtype) {
    return tensor.dtype() == dtype ? tensor : tensor.castTo(dtype);
  }
}

package dev.tandem.bench;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrix4x4;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.fixed.CommonOps_FDF4;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;
import org.ejml.ops.FConvertMatrixStruct;

/** The cases on EJML, always into an output and on one thread. */
final class EjmlCases {
  private EjmlCases() {}

  /** EJML has a class for 4×4 matrices. */
  public static Work mmulInto(Tensor left, Tensor right, Tensor output) {
    FMatrix4x4 a = FConvertMatrixStruct.convert(floats(left), new FMatrix4x4());
    FMatrix4x4 b = FConvertMatrixStruct.convert(floats(right), new FMatrix4x4());
    FMatrix4x4 out = FConvertMatrixStruct.convert(floats(output), new FMatrix4x4());
    return Work.reusing(
        () -> {
          CommonOps_FDF4.mult(a, b, out);
          return out;
        },
        () -> Tensors.of(FConvertMatrixStruct.convert(out, new FMatrixRMaj(4, 4)).data));
  }

  public static Work mmul(Tensor left, Tensor right) {
    if (left.dtype() == DType.FLOAT32) {
      FMatrixRMaj a = floats(left);
      FMatrixRMaj b = floats(right);
      FMatrixRMaj out = new FMatrixRMaj(a.numRows, b.numCols);
      return Work.reusing(() -> CommonOps_FDRM.mult(a, b, out), () -> Tensors.of(out.data));
    }
    DMatrixRMaj a = doubles(left);
    DMatrixRMaj b = doubles(right);
    DMatrixRMaj out = new DMatrixRMaj(a.numRows, b.numCols);
    return Work.reusing(() -> CommonOps_DDRM.mult(a, b, out), () -> Tensors.of(out.data));
  }

  private static FMatrixRMaj floats(Tensor matrix) {
    return FMatrixRMaj.wrap((int) matrix.size(0), (int) matrix.size(1), matrix.toFloatArray());
  }

  private static DMatrixRMaj doubles(Tensor matrix) {
    return DMatrixRMaj.wrap((int) matrix.size(0), (int) matrix.size(1), matrix.toDoubleArray());
  }
}

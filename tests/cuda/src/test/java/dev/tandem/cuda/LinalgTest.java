package dev.tandem.cuda;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.internal.ops.Precision.adjoint;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.linalg.Eig;
import dev.tandem.linalg.Eigh;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.Qr;
import dev.tandem.linalg.Svd;
import dev.tandem.random.Rng;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the oracle cannot judge: vectors, which are not unique, and messages. */
final class LinalgTest extends OnMock {
  private final Rng rng = Rng.seeded(1);

  /** Random, of rank one, with repeated values, nearly collinear, graded, and zero. */
  private Tensor kinds(DType dtype, int m, int n) {
    Tensor noise = rng.normal(FLOAT64, m, n);
    Tensor rows = count(m).reshape(m, 1);
    Tensor columns = count(n).reshape(1, n);
    List<Tensor> kinds =
        List.of(
            noise,
            columns.broadcastTo(m, n).castTo(FLOAT64),
            rows.div(3).floor().eq(columns.div(3).floor()).castTo(FLOAT64),
            noise.mul(64 * dtype.epsilon()).add(1),
            noise.mul(rows.add(columns).castTo(FLOAT64).mul(-0.5).exp()),
            noise.mul(0));
    Tensor all = Tensors.stack(0, kinds.toArray(Tensor[]::new));
    if (dtype.isComplex()) {
      // These phases keep the values of all but the first.
      Tensor angles = rows.square().sub(columns.square()).castTo(FLOAT64);
      all = all.mul(Tensors.complex(angles.cos(), angles.sin()));
      all.get("0").addi(rng.normal(FLOAT64, m, n));
    }
    return all.castTo(dtype);
  }

  private static Tensor wide(Tensor result) {
    return result.to(Device.cpu()).castTo(DType.resultType(result.dtype(), FLOAT64));
  }

  /** The manual's bound, in the Frobenius norm of each matrix. */
  private static void assertNear(Tensor actual, Tensor expected, DType dtype) {
    Tensor bound = expected.norm2(-2, -1).mul(150 * dtype.epsilon());
    assertThat(actual.sub(expected).norm2(-2, -1).sub(bound).max().getDouble()).isNotPositive();
  }

  private static Tensor orthonormal(Tensor columns) {
    Tensor q = wide(columns);
    assertNear(adjoint(q).mmul(q), Tensors.eye(FLOAT64, q.size(-1)), columns.dtype());
    return q;
  }

  /** The largest go to cuSOLVER. */
  @ParameterizedTest
  @CsvSource({
    "FLOAT64, 1, 1",
    "FLOAT32, 3, 3",
    "FLOAT64, 7, 12",
    "FLOAT32, 21, 21",
    "FLOAT64, 22, 22",
    "FLOAT64, 70, 9",
    "FLOAT64, 130, 130",
    "COMPLEX64, 5, 5",
    "COMPLEX128, 7, 12",
    "COMPLEX128, 14, 14",
    "COMPLEX128, 40, 9",
    "COMPLEX128, 90, 90"
  })
  void factorsRebuildTheMatrix(DType dtype, int m, int n) {
    Tensor given = kinds(dtype, m, n).to(GPU);
    Tensor a = wide(given);
    Qr qr = Linalg.qr(given, true);
    assertNear(orthonormal(qr.q()).mmul(wide(qr.r()).triu()), a, dtype);

    Svd svd = Linalg.svd(given, true);
    String thin = "..., :" + Math.min(m, n);
    Tensor u = orthonormal(svd.u()).get(thin);
    Tensor v = orthonormal(adjoint(svd.vh())).get(thin);
    assertNear(u.mul(wide(svd.s()).expandDims(-2)).mmul(adjoint(v)), a, dtype);

    if (m == n) {
      Eigh eigh = Linalg.eigh(given);
      Tensor vectors = orthonormal(eigh.eigenvectors());
      Tensor scaled = vectors.mul(wide(eigh.eigenvalues()).expandDims(-2));
      Tensor symmetric = a.tril(-1).add(adjoint(a.tril(-1))).add(a.real().tril().triu());
      assertNear(scaled.mmul(adjoint(vectors)), symmetric, dtype);
    }
  }

  @ParameterizedTest
  @CsvSource({"FLOAT64, 9", "FLOAT32, 2", "COMPLEX128, 40"})
  void eigenvectorsHaveSmallResidualsAndARealLargestElement(DType dtype, int n) {
    Tensor given = kinds(dtype, n, n).get("0::4").to(GPU);
    Eig eig = Linalg.eig(given);
    Tensor v = wide(eig.eigenvectors());
    assertNear(v.mul(wide(eig.eigenvalues()).expandDims(-2)), wide(given).mmul(v), dtype);
    assertNear(v.norm2(true, -2), Tensors.ones(FLOAT64, 2, 1, n), dtype);
    assertNear(v.real().max(true, -2), v.normMax(true, -2), dtype);
  }

  /** The second device's shared memory is too small for these. */
  @Test
  void aGroupCanWorkInDeviceMemory() {
    Tensor a = rng.normal(FLOAT64, 4, 92, 92);
    Tensor x = rng.normal(FLOAT64, 92, 2);
    Tensor b = a.mmul(x);
    assertNear(a.mmul(wide(Linalg.solve(a.to(OTHER), b.to(OTHER)))), b, FLOAT64);
  }

  @Test
  void aFailureSaysWhichMatrixAndWhy() {
    Tensor stack = Tensors.eye(FLOAT32, 3).broadcastTo(700, 3, 3).dup();
    stack.get("610").assign(1.0);
    stack.get("123").assign(1.0);
    assertThatThrownBy(() -> Linalg.inv(stack.to(GPU)))
        .isInstanceOf(ArithmeticException.class)
        .hasMessageContainingAll("inv", "matrix 123 of the stack is singular");
    assertThatThrownBy(() -> Linalg.cholesky(stack.get("123").to(GPU)))
        .hasMessageContaining("the matrix is not positive definite");
    stack.get("300, 2, 1").assign(Double.NaN);
    assertThatThrownBy(() -> Linalg.eigh(stack.to(GPU)))
        .hasMessageContaining("matrix 300 of the stack holds NaN or infinity");
    assertThat(Linalg.det(stack.to(GPU)).getDouble(300)).isNaN();
  }
}

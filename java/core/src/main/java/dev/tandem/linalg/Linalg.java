package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/**
 * NumPy's {@code linalg}. The last two axes of an operand hold an {@code m × n} matrix, and any
 * others make a stack of them.
 *
 * <p>Solvers and decompositions compute in FLOAT64, or in FLOAT32 for narrower floats, and likewise
 * for complex numbers. Their results have the operand's dtype if it is a float or complex, and are
 * otherwise FLOAT64. Singular values, norms and the like are real. Of a complex matrix, "symmetric"
 * means Hermitian, and a transpose is the conjugate one. NaN passes through the solvers of square
 * systems, {@code inv}, {@code lu}, {@code expm} and the determinants; the other decompositions
 * refuse it with an {@link ArithmeticException}.
 */
public final class Linalg {
  private Linalg() {}

  /**
   * {@return the {@code x} for which {@code a.mmul(x)} is {@code b}}
   *
   * @param a square matrices
   * @param b one vector {@code [m]}, or matrices {@code [..., m, k]} whose stack broadcasts with
   *     that of {@code a}
   * @throws ArithmeticException if a matrix is singular
   */
  public static Tensor solve(Tensor a, Tensor b) {
    return Call.of(Ops.SOLVE).input(a).input(b).run();
  }

  /**
   * {@return as {@link #solve}, for triangular matrices}
   *
   * @param a square matrices, of which only one triangle is read
   * @param b as for {@link #solve}
   * @param upper whether that is the upper triangle
   * @throws ArithmeticException if a diagonal has a zero
   */
  public static Tensor solveTriangular(Tensor a, Tensor b, boolean upper) {
    return solveTriangular(a, b, upper, false);
  }

  /**
   * {@return as {@link #solveTriangular(Tensor, Tensor, boolean)}}
   *
   * @param unitDiagonal whether the diagonal is taken as ones, whatever it holds
   */
  public static Tensor solveTriangular(Tensor a, Tensor b, boolean upper, boolean unitDiagonal) {
    Call call = Call.of(Ops.SOLVE_TRIANGULAR).input(a).input(b);
    return call.ints(upper ? 1 : 0, unitDiagonal ? 1 : 0).run();
  }

  /**
   * {@return as {@link #solve}, for the matrices that have these lower Cholesky factors}
   *
   * @param b as for {@link #solve}
   */
  public static Tensor choleskySolve(Tensor factor, Tensor b) {
    return choleskySolve(factor, b, false);
  }

  /**
   * {@return as {@link #choleskySolve(Tensor, Tensor)}}
   *
   * @param upper whether the factors are the upper ones
   */
  public static Tensor choleskySolve(Tensor factor, Tensor b, boolean upper) {
    return Factored.choleskySolve(factor, b, upper);
  }

  /**
   * {@return the LU decomposition with partial pivoting, as SciPy gives it} A singular matrix has
   * one too.
   *
   * @param a any matrices
   */
  public static Lu lu(Tensor a) {
    return Factored.lu(a);
  }

  /**
   * {@return the factors of {@link #lu} in their compact form}
   *
   * @param a any matrices
   */
  public static LuFactors luFactor(Tensor a) {
    return new LuFactors(Call.of(Ops.LU).input(a).runAll());
  }

  /**
   * {@return as {@link #solve}, for the square matrices that have these {@link LuFactors}}
   *
   * @param b as for {@link #solve}
   * @throws ArithmeticException if a matrix is singular
   */
  public static Tensor luSolve(Tensor lu, Tensor order, Tensor b) {
    return Factored.luSolve(lu, order, b);
  }

  /**
   * {@return the {@code x} for which {@code a.tensordot(x, x.rank())} is {@code b}}
   *
   * @param a with the axes of {@code b}, and then those of {@code x}, which hold as many elements
   */
  public static Tensor tensorSolve(Tensor a, Tensor b) {
    return Factored.tensorSolve(a, b);
  }

  /**
   * {@return the inverse under {@code tensordot}, in which the first {@code axes} axes come last}
   *
   * @param a whose first {@code axes} axes hold as many elements as the others
   */
  public static Tensor tensorInv(Tensor a, int axes) {
    return Factored.tensorInv(a, axes);
  }

  /**
   * {@return the inverse} {@link #solve} is faster and more accurate than a product with it.
   *
   * @param a square matrices
   * @throws ArithmeticException if a matrix is singular
   */
  public static Tensor inv(Tensor a) {
    return Call.of(Ops.INV).input(a).run();
  }

  /**
   * {@return the determinant}
   *
   * @param a square matrices
   */
  public static Tensor det(Tensor a) {
    return Call.of(Ops.DET).input(a).run();
  }

  /**
   * {@return the determinant as a sign and a logarithm, which does not overflow}
   *
   * @param a square matrices
   */
  public static Slogdet slogdet(Tensor a) {
    return new Slogdet(Call.of(Ops.SLOGDET).input(a).runAll());
  }

  /**
   * {@return the lower triangular {@code l} for which {@code a} is {@code l × lᵀ}}
   *
   * @param a symmetric matrices, of which only the lower triangle is read
   * @throws ArithmeticException if a matrix is not positive definite
   */
  public static Tensor cholesky(Tensor a) {
    return cholesky(a, false);
  }

  /**
   * {@return the lower Cholesky factor, or its transpose}
   *
   * @param a symmetric matrices, of which only the triangle that the result fills is read
   * @param upper whether to return the transpose
   * @throws ArithmeticException if a matrix is not positive definite
   */
  public static Tensor cholesky(Tensor a, boolean upper) {
    return Call.of(Ops.CHOLESKY).input(a).ints(upper ? 1 : 0).run();
  }

  /**
   * {@return the reduced QR decomposition, in which Q has {@code min(m, n)} columns}
   *
   * @param a any matrices
   */
  public static Qr qr(Tensor a) {
    return qr(a, false);
  }

  /**
   * {@return the QR decomposition}
   *
   * @param a any matrices
   * @param complete whether Q is square
   */
  public static Qr qr(Tensor a, boolean complete) {
    return new Qr(Call.of(Ops.QR).input(a).ints(complete ? 1 : 0).runAll());
  }

  /**
   * {@return the singular value decomposition with square factors, as NumPy gives it} For a tall or
   * wide matrix, {@code svd(a, false)} is far smaller.
   *
   * @param a any matrices
   */
  public static Svd svd(Tensor a) {
    return svd(a, true);
  }

  /**
   * {@return the singular value decomposition}
   *
   * @param a any matrices
   * @param fullMatrices whether the factors are square, or have only {@code min(m, n)} vectors
   */
  public static Svd svd(Tensor a, boolean fullMatrices) {
    return new Svd(Call.of(Ops.SVD).input(a).ints(fullMatrices ? 1 : 0).runAll());
  }

  /**
   * {@return the singular values, largest first}
   *
   * @param a any matrices
   */
  public static Tensor svdvals(Tensor a) {
    return Call.of(Ops.SVDVALS).input(a).run();
  }

  /**
   * {@return the eigenvalues and eigenvectors}
   *
   * @param a symmetric matrices, of which only the lower triangle is read
   */
  public static Eigh eigh(Tensor a) {
    return new Eigh(Call.of(Ops.EIGH).input(a).runAll());
  }

  /**
   * {@return the eigenvalues, least first}
   *
   * @param a symmetric matrices, of which only the lower triangle is read
   */
  public static Tensor eigvalsh(Tensor a) {
    return Call.of(Ops.EIGVALSH).input(a).run();
  }

  /**
   * {@return the eigenvalues and right eigenvectors} They are complex whatever the matrix is. Those
   * of a defective matrix are nearly parallel.
   *
   * @param a square matrices
   */
  public static Eig eig(Tensor a) {
    return new Eig(Call.of(Ops.EIG).input(a).runAll());
  }

  /**
   * {@return the eigenvalues of {@link #eig}}
   *
   * @param a square matrices
   */
  public static Tensor eigvals(Tensor a) {
    return Call.of(Ops.EIGVALS).input(a).run();
  }

  /**
   * {@return the {@code x} that brings {@code a.mmul(x)} nearest to {@code b}} The rank of {@code
   * a} is that of {@link #matrixRank(Tensor)}.
   *
   * @param a any matrices
   * @param b one vector {@code [m]}, or matrices {@code [..., m, k]} whose stack broadcasts with
   *     that of {@code a}
   */
  public static Lstsq lstsq(Tensor a, Tensor b) {
    return new Lstsq(Call.of(Ops.LSTSQ).input(a).input(b).runAll());
  }

  /**
   * {@return the {@code x} that brings {@code a.mmul(x)} nearest to {@code b}}
   *
   * @param a any matrices
   * @param b one vector {@code [m]}, or matrices {@code [..., m, k]} whose stack broadcasts with
   *     that of {@code a}
   * @param rtol singular values up to this share of the largest count as zero
   */
  public static Lstsq lstsq(Tensor a, Tensor b, double rtol) {
    return new Lstsq(Call.of(Ops.LSTSQ).input(a).input(b).floats(rtol).runAll());
  }

  /**
   * {@return the Moore-Penrose pseudo-inverse} It decides the rank as {@link #matrixRank(Tensor)}
   * does, but keeps real singular values down to 1e-15 of the largest, as NumPy does.
   *
   * @param a any matrices
   */
  public static Tensor pinv(Tensor a) {
    return Call.of(Ops.PINV).input(a).run();
  }

  /**
   * {@return the Moore-Penrose pseudo-inverse}
   *
   * @param a any matrices
   * @param rtol singular values up to this share of the largest count as zero
   */
  public static Tensor pinv(Tensor a, double rtol) {
    return Call.of(Ops.PINV).input(a).floats(rtol).run();
  }

  /**
   * {@return the rank, as INT64} Singular values up to {@code max(m, n)} FLOAT64 epsilons of the
   * largest count as zero. For the narrower floats, so do those up to as many FLOAT32 epsilons that
   * rounding of the elements can explain, so columns in very different units keep their rank.
   *
   * @param a any matrices
   */
  public static Tensor matrixRank(Tensor a) {
    return Call.of(Ops.MATRIX_RANK).input(a).run();
  }

  /**
   * {@return the rank, as INT64}
   *
   * @param a any matrices
   * @param rtol singular values up to this share of the largest count as zero
   */
  public static Tensor matrixRank(Tensor a, double rtol) {
    return Call.of(Ops.MATRIX_RANK).input(a).floats(rtol).run();
  }

  /**
   * {@return a matrix multiplied by itself, in its own dtype}
   *
   * @param a square matrices
   * @param exponent 0 gives the identity, and a negative one a power of {@link #inv}
   */
  public static Tensor matrixPower(Tensor a, long exponent) {
    return Composites.matrixPower(a, exponent);
  }

  /**
   * {@return the matrix exponential}
   *
   * @param a square matrices
   */
  public static Tensor expm(Tensor a) {
    return Exponential.of(a);
  }

  /**
   * {@return the product of two or more matrices, in the order that takes the fewest operations}
   *
   * @param factors matrices, of which the first and the last may be vectors
   */
  public static Tensor multiDot(Tensor... factors) {
    return Chain.product(factors);
  }

  /**
   * {@return the condition number: the largest singular value over the least}
   *
   * @param a any matrices
   */
  public static Tensor cond(Tensor a) {
    return cond(a, MatrixNorm.TWO);
  }

  /**
   * {@return the norm of each matrix times that of its inverse} It is infinite for a singular
   * matrix.
   *
   * @param a square matrices, or any for {@code TWO} and {@code MINUS_TWO}
   */
  public static Tensor cond(Tensor a, MatrixNorm order) {
    return Composites.cond(a, order);
  }

  /**
   * {@return the square root of the sum of the squares of all elements}
   *
   * @param x of any rank
   */
  public static Tensor norm(Tensor x) {
    return vectorNorm(x, 2);
  }

  /**
   * {@return {@code sum(abs(x)^order)^(1 / order)} over some axes}
   *
   * @param x of any rank
   * @param order 0 counts what is not zero, and ∞ and -∞ give the greatest and least magnitude
   * @param axes none means all
   */
  public static Tensor vectorNorm(Tensor x, double order, int... axes) {
    return vectorNorm(x, order, false, axes);
  }

  /**
   * {@return the norm of {@link #vectorNorm(Tensor, double, int...)}}
   *
   * @param x of any rank
   * @param order the power
   * @param keepDims whether the axes stay, with size 1
   * @param axes none means all
   */
  public static Tensor vectorNorm(Tensor x, double order, boolean keepDims, int... axes) {
    return Composites.vectorNorm(x, order, keepDims, axes);
  }

  /**
   * {@return the norm of each matrix}
   *
   * @param a any matrices
   * @param order which norm
   */
  public static Tensor matrixNorm(Tensor a, MatrixNorm order) {
    return matrixNorm(a, order, false);
  }

  /**
   * {@return the norm of each matrix}
   *
   * @param a any matrices
   * @param order which norm
   * @param keepDims whether the last two axes stay, with size 1
   */
  public static Tensor matrixNorm(Tensor a, MatrixNorm order, boolean keepDims) {
    return Composites.matrixNorm(a, order, keepDims);
  }

  /**
   * {@return the sum of the main diagonal of each matrix, in the dtype that {@code sum} gives}
   *
   * @param a any matrices
   */
  public static Tensor trace(Tensor a) {
    return a.trace(0, -2, -1);
  }
}

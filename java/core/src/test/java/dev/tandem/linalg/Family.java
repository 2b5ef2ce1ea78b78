package dev.tandem.linalg;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import java.util.Random;
import java.util.function.DoubleBinaryOperator;
import java.util.function.IntToDoubleFunction;

/** Kinds of matrices whose structure is hard on some step of a decomposition. */
enum Family {
  NORMAL,
  ZEROS,
  ONES,
  IDENTITY,
  SHIFT,
  SPARSE,
  ONE_IN_TWENTY,
  DUMMY_CODED,
  REPEATED_ROWS,
  REPEATED_COLUMNS,
  PERIODIC,
  CHECKERED,
  BLOCKS,
  TRIANGLE,
  LAPLACIAN,
  GLUED_WILKINSON,
  KAHAN,
  HILBERT,
  GRADED_DOWN,
  GRADED_UP,
  WILD_BAND,
  HOLLOW_BAND,
  LOW_RANK,
  ORTHOGONAL,
  CLUSTERED,
  GEOMETRIC,
  NEARLY_CONSTANT;

  /** A FLOAT64 matrix. Its lower triangle has the same kind of structure. */
  Tensor matrix(int m, int n) {
    return plain(m, n, false);
  }

  /** A complex one has phases on its rows and columns, which keep its values. */
  Tensor matrix(int m, int n, DType dtype) {
    Tensor plain = plain(m, n, dtype.isComplex());
    return dtype.isComplex() ? plain.mul(phases(m).expandDims(-1)).mul(phases(n).conj()) : plain;
  }

  private static Tensor phases(int count) {
    Tensor angles = Tensors.arange(DType.FLOAT64, count).square();
    return Tensors.complex(angles.cos(), angles.sin());
  }

  private static Tensor noise(int m, int n, boolean isComplex) {
    Rng rng = Rng.seeded(1);
    Tensor real = rng.normal(DType.FLOAT64, m, n);
    return isComplex ? Tensors.complex(real, rng.normal(DType.FLOAT64, m, n)) : real;
  }

  private Tensor plain(int m, int n, boolean isComplex) {
    Random random = new Random(31L * m + n);
    int size = Math.min(m, n);
    return switch (this) {
      case NORMAL -> isComplex ? noise(m, n, true) : of(m, n, (i, j) -> random.nextGaussian());
      case ZEROS -> of(m, n, (i, j) -> 0);
      case ONES -> of(m, n, (i, j) -> 1);
      case IDENTITY -> of(m, n, (i, j) -> i == j ? 1 : 0);
      case SHIFT -> of(m, n, (i, j) -> i == (j + 1) % m ? 1 : 0);
      case SPARSE -> of(m, n, (i, j) -> random.nextInt(Math.max(m, n)) == 0 ? 1 : 0);
      case ONE_IN_TWENTY -> of(m, n, (i, j) -> random.nextInt(20) == 0 ? 1 : 0);
      case DUMMY_CODED -> {
        // An intercept, and two factors that each add up to it.
        int first = Math.max(1, n / 3);
        int second = Math.max(1, n - 1 - first);
        yield of(m, n, (i, j) -> j == 0 || j == 1 + i % first || j == n - 1 - i % second ? 1 : 0);
      }
      case REPEATED_ROWS -> of(m, n, (i, j) -> j);
      case REPEATED_COLUMNS -> of(m, n, (i, j) -> Math.sin((i + 1) * (i + j % 7)));
      case PERIODIC -> of(m, n, (i, j) -> (i + j) % 12);
      case CHECKERED -> of(m, n, (i, j) -> (i + j) % 2);
      case BLOCKS -> of(m, n, (i, j) -> (int) i / 5 == (int) j / 5 ? 1 : 0);
      case TRIANGLE -> of(m, n, (i, j) -> i >= j ? 1 : 0);
      case LAPLACIAN -> band(m, n, i -> 2, i -> -1);
      case GLUED_WILKINSON -> band(m, n, i -> Math.abs(i % 21 - 10), i -> i % 21 == 20 ? 1e-9 : 1);
      case KAHAN -> of(m, n, (i, j) -> i < j ? 0 : Math.pow(0.96, j) * (i == j ? 1 : -0.28));
      case HILBERT -> of(m, n, (i, j) -> 1 / (i + j + 1));
      case GRADED_DOWN -> of(m, n, (i, j) -> random.nextGaussian() * Math.pow(0.5, i + j));
      case GRADED_UP -> of(m, n, (i, j) -> random.nextGaussian() * Math.pow(0.8, m - i + n - j));
      case WILD_BAND -> {
        IntToDoubleFunction wild = i -> Math.scalb(random.nextGaussian(), -random.nextInt(110));
        yield band(m, n, wild, wild);
      }
      case HOLLOW_BAND -> band(m, n, i -> 0, i -> Math.scalb(1.0, -random.nextInt(1000)));
      case LOW_RANK ->
          withValues(m, n, isComplex, i -> i <= size / 4 ? 1 + random.nextDouble() : 0);
      case ORTHOGONAL -> withValues(m, n, isComplex, i -> 1);
      case CLUSTERED -> withValues(m, n, isComplex, i -> 1 + i % 3 + i * Math.ulp(4.0));
      case GEOMETRIC -> withValues(m, n, isComplex, i -> Math.pow(1e-18, (double) i / size));
      case NEARLY_CONSTANT -> of(m, n, (i, j) -> 1 + 1e-13 * random.nextGaussian());
    };
  }

  static Tensor of(int m, int n, DoubleBinaryOperator element) {
    double[][] rows = new double[m][n];
    for (int i = 0; i < m; i++) {
      for (int j = 0; j < n; j++) {
        rows[i][j] = element.applyAsDouble(i, j);
      }
    }
    return Tensors.of(rows);
  }

  private static Tensor band(
      int m, int n, IntToDoubleFunction diagonal, IntToDoubleFunction beside) {
    return of(
        m,
        n,
        (i, j) -> {
          IntToDoubleFunction line = i == j ? diagonal : beside;
          return Math.abs(i - j) > 1 ? 0 : line.applyAsDouble((int) Math.min(i, j));
        });
  }

  /** It has these singular values, and is symmetric if it is square. */
  private static Tensor withValues(int m, int n, boolean isComplex, IntToDoubleFunction value) {
    int size = Math.min(m, n);
    Tensor left = Linalg.qr(noise(m, size, isComplex)).q();
    Tensor right = Linalg.qr(noise(n, size, isComplex)).q();
    Tensor values = of(1, size, (i, j) -> value.applyAsDouble((int) j));
    return left.mul(values).mmul(right.conj().matrixTranspose());
  }
}

package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Layout;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The products that are composed of views, {@code mmul} and arithmetic. */
public final class Contractions {
  private Contractions() {}

  public static Tensor tensordot(Tensor a, Tensor b, int count) {
    if (count < 0 || count > Math.min(a.rank(), b.rank())) {
      throw mismatch("tensordot", a, b, "cannot sum over " + count + " axes");
    }
    int[] last = IntStream.range(a.rank() - count, a.rank()).toArray();
    return tensordot(a, b, last, IntStream.range(0, count).toArray());
  }

  public static Tensor tensordot(Tensor a, Tensor b, int[] axes, int[] otherAxes) {
    int[] left = distinct(axes, a.rank());
    int[] right = distinct(otherAxes, b.rank());
    if (!Arrays.equals(sizes(a, left), sizes(b, right))) {
      String pairs = Arrays.toString(axes) + " and " + Arrays.toString(otherAxes);
      throw mismatch("tensordot", a, b, "axes " + pairs + " do not have the same sizes");
    }
    int[] none = {};
    return contract(
        a,
        new int[][] {none, others(a, left), left},
        b,
        new int[][] {none, right, others(b, right)});
  }

  /**
   * Multiplies two tensors as stacks of matrices. Each one's axes are given in three groups: those
   * of the stack, of the rows, and of the columns. The result has the stack's axes, those of the
   * rows of {@code a}, and those of the columns of {@code b}.
   */
  static Tensor contract(Tensor a, int[][] left, Tensor b, int[][] right) {
    long[] shape = join(sizes(a, left[0]), sizes(a, left[1]), sizes(b, right[2]));
    try (Scope scope = Scope.open()) {
      Tensor x = asMatrices(a, left);
      Tensor y = asMatrices(b, right);
      // Without a sum, arithmetic gives the same and needs no tiles.
      return (x.size(-1) == 1 ? x.mul(y) : x.mmul(y)).reshape(shape).keep();
    }
  }

  private static Tensor asMatrices(Tensor tensor, int[][] groups) {
    long[] matrix = {
      Layout.lengthOf(sizes(tensor, groups[1])), Layout.lengthOf(sizes(tensor, groups[2]))
    };
    int[] order = Arrays.stream(groups).flatMapToInt(Arrays::stream).toArray();
    return tensor.permute(order).reshape(join(sizes(tensor, groups[0]), matrix));
  }

  public static Tensor outer(Tensor a, Tensor b) {
    try (Tensor column = a.reshape(a.length(), 1);
        Tensor row = b.reshape(1, b.length())) {
      return column.mul(row);
    }
  }

  public static Tensor vecdot(Tensor a, Tensor b, int axis) {
    if (vectorLength("vecdot", a, axis) != vectorLength("vecdot", b, axis)) {
      throw mismatch("vecdot", a, b, "the vectors along axis " + axis + " differ in length");
    }
    requireBroadcast("vecdot", a, b, axis);
    try (Scope scope = Scope.open()) {
      Tensor rows = Precision.conjugate(a).moveAxis(axis, -1);
      Tensor columns = b.moveAxis(axis, -1);
      if (b.rank() == 1 || a.rank() == 1) {
        return (b.rank() == 1 ? rows.mmul(columns) : columns.mmul(rows)).keep();
      }
      return rows.expandDims(-2).mmul(columns.expandDims(-1)).squeeze(-2, -1).keep();
    }
  }

  public static Tensor cross(Tensor a, Tensor b, int axis) {
    if (vectorLength("cross", a, axis) != 3 || vectorLength("cross", b, axis) != 3) {
      throw mismatch("cross", a, b, "the vectors along axis " + axis + " need 3 elements");
    }
    requireBroadcast("cross", a, b, axis);
    if (a.dtype() == DType.BOOL && b.dtype() == DType.BOOL) {
      throw new DTypeException("cross: is not defined for bool");
    }
    try (Scope scope = Scope.open()) {
      Tensor[] x = a.unstack(axis).toArray(Tensor[]::new);
      Tensor[] y = b.unstack(axis).toArray(Tensor[]::new);
      Tensor[] parts = new Tensor[3];
      for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3;
        int k = (i + 2) % 3;
        parts[i] = x[j].mul(y[k]).subi(x[k].mul(y[j]));
      }
      return Tensors.stack(axis, parts).keep();
    }
  }

  /** The ops underneath would refuse too, but under their own names and with other shapes. */
  private static void requireBroadcast(String op, Tensor a, Tensor b, int axis) {
    long[] x = sizes(a, others(a, new int[] {Math.floorMod(axis, a.rank())}));
    long[] y = sizes(b, others(b, new int[] {Math.floorMod(axis, b.rank())}));
    if (!Reshaping.broadcastTogether(x, y)) {
      throw mismatch(op, a, b, "the other axes do not broadcast");
    }
  }

  private static long vectorLength(String op, Tensor tensor, int axis) {
    return tensor.size(Layout.axis(op, axis, tensor.rank()));
  }

  private static int[] distinct(int[] axes, int rank) {
    int[] resolved =
        Arrays.stream(axes).map(axis -> Layout.axis("tensordot", axis, rank)).toArray();
    if (Arrays.stream(resolved).distinct().count() < resolved.length) {
      throw new ShapeException("tensordot: axes " + Arrays.toString(axes) + " repeat an axis");
    }
    return resolved;
  }

  private static int[] others(Tensor tensor, int[] axes) {
    return IntStream.range(0, tensor.rank())
        .filter(axis -> Arrays.stream(axes).noneMatch(given -> given == axis))
        .toArray();
  }

  private static long[] sizes(Tensor tensor, int[] axes) {
    return Arrays.stream(axes).mapToLong(tensor::size).toArray();
  }

  private static long[] join(long[]... parts) {
    return Arrays.stream(parts).flatMapToLong(LongStream::of).toArray();
  }

  private static ShapeException mismatch(String op, Tensor a, Tensor b, String problem) {
    String shapes = Arrays.toString(a.shape()) + " and " + Arrays.toString(b.shape());
    return new ShapeException(op + " of " + shapes + ": " + problem);
  }
}

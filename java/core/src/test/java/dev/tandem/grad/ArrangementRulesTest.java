package dev.tandem.grad;

import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.PadMode;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.List;

/** Views, writes through them, indexing and shaping. */
final class ArrangementRulesTest extends RuleCases {
  private static final Operand MATRIX = normal(3, 4);

  @Override
  void define() {
    views();
    writes();
    indexing();
    shaping();
  }

  private static Tensor indices(long... values) {
    return Tensors.of(values);
  }

  private void views() {
    check("itself", MATRIX, x -> x);
    check("transpose", MATRIX, Tensor::transpose);
    check("permute and reshape", normal(2, 3, 4), x -> x.exp().permute(2, 0, 1).reshape(4, 6));
    check(
        "reshape and permute", normal(2, 6), x -> x.sin().reshape(3, 1, 2, 2).permute(3, 1, 0, 2));
    check("of a result by columns", MATRIX, x -> x.transpose().exp().get("1:, ::2"));
    check("slice", MATRIX, x -> x.get("1:, ::-2"));
    check("flip", MATRIX, x -> x.exp().flip(0, 1));
    check("diagonal", MATRIX, x -> x.diagonal(1));
    check("one element", MATRIX, x -> x.get("2, 1"));
    check("empty slice", MATRIX, x -> x.get("2:2").sum(0).add(x));
    check("only an empty slice", MATRIX, x -> x.get(":0"));
    check("broadcast", normal(3, 1), x -> x.broadcastTo(2, 3, 4));
    check("broadcast slice", MATRIX, x -> x.get(":, 1:2").broadcastTo(2, 3, 2));
    check("windows", normal(2, 6), x -> x.slidingWindows(3, 1));
    check("windows backwards", normal(7), x -> x.exp().flip(0).slidingWindows(3, 2, 0));
    check("broadcast windows", normal(5), x -> x.slidingWindows(2, 0).broadcastTo(2, 4, 2));
    check("overlapping slices", MATRIX, x -> x.get("1:").mul(x.get(":-1")).add(x.sum(0)));
    check(
        "rows in turn",
        MATRIX,
        x -> x.unstack(0).stream().reduce((a, b) -> a.mul(b).tanh()).orElseThrow());
    check("tads", normal(2, 3, 2), x -> x.tensorAlongDimension(1, 0, 2));
    check("to a device", MATRIX, x -> x.to(Device.virtual(0)).exp().to(Device.cpu()).mul(x.sin()));
    check("copied to a device", MATRIX, x -> x.dup(Device.virtual(1)).exp().dup(Device.cpu()));
  }

  private void writes() {
    check(
        "into a constant",
        normal(4),
        x -> {
          Tensor out = Tensors.ones(x.dtype(), 3, 4);
          Tensor column = out.get(":, 1");
          out.get("1").assign(x.exp());
          return column.mul(out.sum(1));
        });
    check(
        "a recurrence through views",
        MATRIX,
        x -> {
          Tensor state = x.dup();
          for (int row = 1; row < 3; row++) {
            state.get(Index.point(row)).muli(state.get(Index.point(row - 1)).tanh());
          }
          return state;
        });
    check(
        "an overwritten operand",
        MATRIX,
        x -> {
          Tensor operand = x.add(1);
          Tensor result = operand.sin();
          operand.muli(3);
          return result.add(operand);
        });
    check(
        "an overwritten result",
        MATRIX,
        x -> {
          Tensor result = x.exp();
          result.get("1:").assign(2);
          return result.mul(result);
        });
    check(
        "an overwritten constant",
        MATRIX,
        x -> {
          Tensor factor = Tensors.full(x.dtype(), 2.0, 4);
          Tensor result = x.mul(factor);
          factor.setDouble(1, 5.0);
          return result.mul(factor);
        });
    check(
        "by its own transpose",
        normal(3, 3),
        x -> {
          Tensor y = x.dup();
          return y.muli(y.transpose());
        });
    check(
        "through a transpose",
        MATRIX,
        normal(3),
        (x, y) -> x.exp().transpose().muli(y).transpose());
    check("to a larger output", normal(4), x -> x.exp(Tensors.zeros(x.dtype(), 2, 4)));
    check(
        "a product into an operand",
        normal(3, 3),
        x -> {
          Tensor y = x.sin();
          return y.mmul(x, y);
        });
  }

  private void indexing() {
    check("take", MATRIX, x -> x.take(indices(3, 0, -1, 3).reshape(2, 2), 1));
    check("take flat", MATRIX, x -> x.take(indices(11, 2, 2)));
    check("take none", MATRIX, x -> x.take(indices(), 0).sum(0).mul(x));
    check(
        "two indices", MATRIX, x -> x.get(Index.of(indices(0, 2, 0)), Index.of(indices(1, 1, 1))));
    check(
        "along an axis", MATRIX, x -> x.takeAlongAxis(indices(0, 0, 3, 1, 2, 2).reshape(3, 2), 1));
    check(
        "along a broadcast",
        normal(1, 4),
        x -> x.takeAlongAxis(indices(0, 0, 3, 0).reshape(2, 2), 1));
    check("a mask", MATRIX, x -> x.get(Index.of(x.gt(0))));
    check("a large mask", normal(1100), x -> x.get(Index.of(x.abs().gt(3.2))));
    check("put", MATRIX, normal(3, 4), (x, y) -> x.dup().put(Index.of(indices(2, 0, 2)), y));
    check("put a row", MATRIX, normal(4), (x, y) -> x.dup().put(Index.of(indices(1, 1)), y));
    check("put by a mask", MATRIX, normal(), (x, y) -> x.dup().put(Index.of(x.gt(0)), y));
    check("put a number", MATRIX, x -> x.exp().put(Index.of(indices(1)), 2.0));
    check("addAt", MATRIX, normal(3, 1), (x, y) -> x.dup().addAt(Index.of(indices(2, 0, 2)), y));
    Operand values = normal(3, 2);
    check(
        "scatter",
        MATRIX,
        values,
        (x, y) -> x.scatter(indices(1, 1, 0, 3, 2, 2).reshape(3, 2), y, 1));
    check(
        "scatterAdd",
        MATRIX,
        values,
        (x, y) -> x.scatterAdd(indices(1, 1, 0, 3, 2, 2).reshape(3, 2), y, 1));
  }

  private void shaping() {
    check("concat", MATRIX, normal(3, 1), (x, y) -> Tensors.concat(-1, x, y, x.get(":, :0"), x));
    check("stack", List.of(normal(3), normal(3), normal(3)), in -> Tensors.stack(1, in));
    check("roll", MATRIX, x -> x.roll(new long[] {-1, 6}, new int[] {0, 1}));
    check("triangles", normal(2, 3, 4), x -> x.tril(1).mul(x.triu(-1)));
    check("tile", normal(2, 2), x -> x.tile(2, 1, 2));
    check("repeat", MATRIX, x -> x.repeat(2, 0));
    check("repeat by counts", MATRIX, x -> x.repeat(indices(2, 0, 1, 3), 1));
    check("diag", normal(3), Tensor::diag);
    check("diff", MATRIX, x -> x.diff(2, 1));
    for (PadMode mode : PadMode.values()) {
      check("pad " + mode, normal(2, 3), x -> x.pad(new long[][] {{1, 0}, {2, 5}}, mode));
    }
  }
}

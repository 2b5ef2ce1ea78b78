package dev.tandem.pytorch;

import static dev.tandem.pytorch.Input.floats;
import static dev.tandem.pytorch.Input.indices;
import static dev.tandem.pytorch.Input.mask;

import dev.tandem.Index;
import dev.tandem.PadMode;
import dev.tandem.Tensors;

/** Views, indexing, reductions, scans and sorting. */
final class ArrayCases {
  private static final Input MATRIX = floats(6, 7);
  private static final Input CUBE = floats(3, 4, 5);
  private static final Input SOME_NAN =
      MATRIX.then(x -> Tensors.where(Tensors.eye(x.dtype(), 6, 7), Double.NaN, x));
  private static final long[][] PADDING = {{0, 0}, {1, 2}, {3, 0}};

  private ArrayCases() {}

  static void define(Table t) {
    views(t);
    shaping(t);
    indexing(t);
    reductions(t);
    lines(t);
    series(t);
  }

  private static void series(Table t) {
    String windows = "a.unfold(1, 3, 1)";
    t.op(windows + ".sum(2)", a -> a.rolling(3, 1).sum().get(":, 2:"), MATRIX);
    t.op(windows + ".mean(2)", a -> a.rolling(3, 1).mean().get(":, 2:"), MATRIX);
    t.op(windows + ".var(2)", a -> a.rolling(3, 1).variance().get(":, 2:"), MATRIX);
    t.op(windows + ".std(2)", a -> a.rolling(3, 1).std().get(":, 2:"), MATRIX);
    t.op(windows + ".max(2).values", a -> a.rolling(3, 1).max().get(":, 2:"), MATRIX);
    t.op(windows + ".min(2).values", a -> a.rolling(3, 1).min().get(":, 2:"), MATRIX);
    String middle = ".sort(dim=2, stable=True).values[..., 1]";
    t.op(windows + middle, a -> a.rolling(3, 1).median().get(":, 2:"), MATRIX);
    String weights = "(0.75 ** (torch.arange(7) - torch.arange(7)[:, None]).to(a.dtype)).triu()";
    t.op("a @ (w := %s) / w.sum(0)".formatted(weights), a -> a.ewm(0.25, 1).mean(), MATRIX);
    t.op("a.kthvalue(3, 1).values", a -> a.partition(2, 1).get(":, 2"), MATRIX.untied());
    t.op("torch.gradient(a, spacing=0.5, dim=1)[0]", a -> a.gradient(0.5, 1), MATRIX);
    t.op("torch.trapezoid(a, dx=0.3)", a -> a.trapezoid(0.3, -1), MATRIX);
    t.op(
        "torch.lerp(a[0, 1], a[0, 2], ((a + 0.3) / 0.7).clamp(0, 1))",
        a -> a.interp(Tensors.of(new double[] {-0.3, 0.4}), a.get("0, 1:3")).castTo(a.dtype()),
        MATRIX);
    t.op("torch.trapezoid(a, b)", (a, b) -> a.trapezoid(b, -1), MATRIX, MATRIX);
  }

  private static void views(Table t) {
    t.op("a.permute(2, 0, 1).reshape(5, -1)", a -> a.permute(2, 0, 1).reshape(5, -1), CUBE);
    t.op("a.T.flatten()", a -> a.transpose().flatten(), MATRIX);
    t.op("a[1:, ::2, None, -1]", a -> a.get("1:, ::2, None, -1"), CUBE);
    t.op("a[:0]", a -> a.get(":0"), CUBE);
    t.op("a.flip(0, 2)", a -> a.flip(0, 2), CUBE);
    t.op("a.expand(2, 4, 3)", a -> a.broadcastTo(2, 4, 3), floats(4, 1));
    t.op("a.diagonal(1, 2, 0)", a -> a.diagonal(1, 2, 0), CUBE);
    t.op("a.unfold(1, 3, 2)", a -> a.slidingWindows(3, 2, 1), MATRIX);
    t.op(
        "a.chunk(3)[0] * a.chunk(3)[2]",
        a -> a.split(3, 0).get(0).mul(a.split(3, 0).get(2)),
        MATRIX);
    t.op("a[1:] * a[:-1]", a -> a.get("1:").mul(a.get(":-1")), MATRIX);
  }

  private static void shaping(Table t) {
    t.op("torch.cat([a, b, a], 1)", (a, b) -> Tensors.concat(1, a, b, a), MATRIX, floats(6, 2));
    t.op("torch.stack([a, b], -1)", (a, b) -> Tensors.stack(-1, a, b), MATRIX, MATRIX);
    t.op("a.tile(2, 1, 3)", a -> a.tile(2, 1, 3), MATRIX);
    t.op("a.repeat_interleave(3, 1)", a -> a.repeat(3, 1), MATRIX);
    t.op("a.repeat_interleave(b, 0)", (a, b) -> a.repeat(b, 0), MATRIX, indices(3, 6));
    t.op("a.roll(2, 1)", a -> a.roll(2, 1), MATRIX);
    t.op("a.roll(-9)", a -> a.roll(-9), MATRIX);
    t.op("a.tril(-1)", a -> a.tril(-1), CUBE);
    t.op("a.triu(1)", a -> a.triu(1), MATRIX);
    t.op("a.diag()", a -> a.diag(), floats(4));
    t.op("F.pad(a, (3, 0, 1, 2), value=1.5)", a -> a.pad(PADDING, 1.5), CUBE);
    t.op("F.pad(a, (3, 0, 1, 2), 'replicate')", a -> a.pad(PADDING, PadMode.EDGE), CUBE);
    t.op("F.pad(a, (3, 0, 1, 2), 'reflect')", a -> a.pad(PADDING, PadMode.REFLECT), CUBE);
    t.op("F.pad(a, (3, 0, 1, 2), 'circular')", a -> a.pad(PADDING, PadMode.WRAP), CUBE);
  }

  private static void indexing(Table t) {
    Input rows = indices(6, 9);
    Input along = indices(7, 6, 4);
    Input distinct = (values, dtype, rng) -> rng.choice(6, 3, false);
    t.op("a.take(b)", (a, b) -> a.take(b), MATRIX, indices(42, 5, 8));
    t.op("a.index_select(1, b)", (a, b) -> a.take(b, 1), MATRIX, rows);
    t.op("a.gather(1, b)", (a, b) -> a.takeAlongAxis(b, 1), MATRIX, along);
    t.op("a[b, c]", (a, b, c) -> a.get(Index.of(b), Index.of(c)), MATRIX, rows, rows);
    t.op("a[b]", (a, b) -> a.get(Index.of(b)), MATRIX, mask(6, 7));
    t.op("a.masked_fill(b, 2)", (a, b) -> a.dup().put(Index.of(b), 2), MATRIX, mask(6, 7));
    t.op(
        "a.index_put([b], c)",
        (a, b, c) -> a.dup().put(Index.of(b), c),
        MATRIX,
        distinct,
        floats(7));
    t.op(
        "a.index_put([b], c, accumulate=True)",
        (a, b, c) -> a.dup().addAt(Index.of(b), c),
        MATRIX,
        rows,
        floats(9, 7));
    t.op(
        "a.scatter(1, b, c)",
        (a, b, c) -> a.scatter(b, c, 1),
        MATRIX,
        indices(7, 6, 1),
        floats(6, 1));
    t.op("a.scatter_add(1, b, c)", (a, b, c) -> a.scatterAdd(b, c, 1), MATRIX, along, floats(6, 4));
  }

  private static void reductions(Table t) {
    t.op("a.sum((0, 2))", a -> a.sum(0, 2), CUBE);
    t.op("a.mean(1, True)", a -> a.mean(true, 1), CUBE);
    t.op("a.prod(1)", a -> a.prod(1), MATRIX);
    t.op("a.prod()", a -> a.prod(), floats(2, 2));
    t.op("a.amax(1)", a -> a.max(1), MATRIX);
    t.op("a.max()", a -> a.max(), MATRIX);
    t.op("a.amin((0, 2))", a -> a.min(0, 2), CUBE);
    t.op("a.logsumexp(0)", a -> a.logSumExp(0), MATRIX);
    t.op("linalg.vector_norm(a, 1, 1)", a -> a.norm1(1), MATRIX);
    t.op("linalg.vector_norm(a, 2, 1)", a -> a.norm2(1), MATRIX);
    t.op("linalg.vector_norm(a, torch.inf, 1)", a -> a.normMax(1), MATRIX);
    t.op("a.var(0, correction=0)", a -> a.variance(0), MATRIX);
    t.op("a.std(1, correction=0)", a -> a.std(1), MATRIX);
    t.op("a.std((0, 1), keepdim=True)", a -> a.std(new int[] {0, 1}, true, 1), CUBE);
    t.op("a.quantile(0.5, 0)", a -> a.median(0), MATRIX);
    t.op("a.quantile(0.3, 1)", a -> a.quantile(0.3, 1), MATRIX);
    t.op(
        "a.quantile(a.new_tensor([0, 0.6, 1]), 1)",
        a -> a.quantiles(new double[] {0, 0.6, 1}, 1),
        MATRIX);
    t.op("a.nansum(1)", a -> a.nanSum(1), SOME_NAN);
    t.op("a.nanmean(1)", a -> a.nanMean(1), SOME_NAN);
    t.op("a.nan_to_num(1).prod(1)", a -> a.nanProd(1), SOME_NAN);
    t.op("a.nan_to_num(-9).amax(1)", a -> a.nanMax(1), SOME_NAN);
    t.op("a.nan_to_num(9).amin(1)", a -> a.nanMin(1), SOME_NAN);
    t.op("a[a == a].var(correction=0)", a -> a.nanVariance(), SOME_NAN);
    t.op("a[a == a].std(correction=0)", a -> a.nanStd(), SOME_NAN);
    t.op("a.nanquantile(0.5, 1)", a -> a.nanMedian(1), SOME_NAN);
    t.op("a.nanquantile(0.3, 1)", a -> a.nanQuantile(0.3, 1), SOME_NAN);
    t.op("a.cov()", a -> a.covariance().castTo(a.dtype()), MATRIX);
    t.op("a.corrcoef()", a -> a.correlation().castTo(a.dtype()), MATRIX.untied());
    t.op(
        "b.new_zeros(5).index_add(0, a, b)",
        (a, b) -> a.bincount(b, 5).castTo(b.dtype()),
        indices(5, 12),
        floats(12));
  }

  private static void lines(Table t) {
    t.op("a.cumsum(1)", a -> a.cumsum(1), CUBE);
    t.op("a.cumprod(1)", a -> a.cumprod(1), MATRIX);
    t.op("a.nan_to_num(0).cumsum(1)", a -> a.nanCumsum(1), SOME_NAN);
    t.op("a.nan_to_num(1).cumprod(1)", a -> a.nanCumprod(1), SOME_NAN);
    t.op("a.diff(2, 1)", a -> a.diff(2, 1), MATRIX);
    t.op("a.softmax(-1)", a -> a.softmax(-1), floats(3, 37));
    t.op("a.softmax(1)", a -> a.softmax(1), CUBE);
    t.op("a.log_softmax(-1)", a -> a.logSoftmax(-1), floats(3, 37));
    t.op("a.log_softmax(0)", a -> a.logSoftmax(0), CUBE);
    t.op("a.sort(dim=1, stable=True).values", a -> a.sort(1), MATRIX);
    t.op("a.sort(dim=0, descending=True, stable=True).values", a -> a.sort(0, true), MATRIX);
    t.op("a.topk(3, 1).values", a -> a.topK(3, 1).values(), MATRIX.untied());
    // Which of equal elements PyTorch's topk takes is not specified.
    t.op(
        "a.sort(dim=1, descending=True, stable=True).values[:, :3]",
        a -> a.topK(3, 1).values(),
        MATRIX);
  }
}

"""The calls that only the small suite makes: with those of ops.py, they reach every op."""

from collections.abc import Iterator

import numpy as np

from idioms import Array
from model import Input, complex_normal, normal, uniform
from ops import FUNCTIONAL, GENERATOR, Op, of_any_size

SIDE = 4
MATRIX = normal(SIDE, SIDE)
ROW = normal(SIDE)
VECTOR = normal(SIDE * SIDE)
POSITIONS = uniform(0, SIDE, SIDE, SIDE, dtype="int64")
LABELS = uniform(0, SIDE, SIDE * SIDE, dtype="int64")


def _positive_definite(rng: np.random.Generator) -> Array:
    root = MATRIX(rng)
    return root @ root.T + np.eye(SIDE, dtype=np.float32)


def _elementwise() -> Iterator[Op]:
    three = [MATRIX] * 3
    yield Op("addNumber", [MATRIX], "a.add(0.5)", "a + 0.5")
    yield Op("addInto", three, "a.add(b, c)", "np.add(a, b, c)", in_place=True)
    yield Op("clipMin", [MATRIX], "a.clip(0.5, null)", "np.maximum(a, 0.5)")
    yield Op("clipMax", [MATRIX], "a.clip(null, 0.5)", "np.minimum(a, 0.5)")
    yield Op("castTo", [MATRIX], "a.castTo(FLOAT64)", "a.astype(np.float64)")
    for name, java, numpy in (
        ("fused", "a.lazy().mul(b).add(c).eval()", "a * b + c"),
        ("fusedReduce", "a.lazy().mul(b).add(c).sum(-1).eval()", "np.add.reduce(a * b + c, -1)"),
    ):
        yield Op(name, three, java, numpy, broadcasts=True, promotes=True)
    yield Op("fusedProduct", three[:2], "Rectified.linear(a, b)", "np.maximum(a.dot(b.T), 0)")


def _complex() -> Iterator[Op]:
    z = complex_normal(SIDE, SIDE)
    yield Op("conj", [z], "a.conj()", "a.conj()")
    yield Op("angle", [z], "a.angle()", "np.arctan2(a.imag, a.real)")
    yield Op("complexMul", [z, z], "a.mul(b)", "a * b", broadcasts=True)
    yield Op("complexSum", [z], "a.sum(-1)", "np.add.reduce(a, -1)")
    yield Op("complexMmul", [z, z], "a.mmul(b)", "a.dot(b) || a @ b")
    for name in ("complex", "polar"):
        yield Op(name, [MATRIX] * 2, f"Tensors.{name}(a, b)", torch=f"torch.{name}(a, b)")
    # A tensor's own methods give views, and run no op.
    call = "dev.tandem.internal.call.Call.of(dev.tandem.internal.Ops.{}).input(a).run()"
    for name in ("real", "imag"):
        yield Op(name, [z], call.format(name.upper()), f"a.{name}.copy()")


def _summaries() -> Iterator[Op]:
    quartiles = "new double[] {0.25, 0.75}"
    ascending: Input = lambda rng: np.sort(VECTOR(rng))  # noqa: E731
    yield from (
        Op("sumAll", [MATRIX], "a.sum()", "np.add.reduce(a, None)"),
        Op("nanQuantile", [MATRIX], "a.nanQuantile(0.25, -1)", "np.nanquantile(a, 0.25, -1)"),
        Op("searchSorted", [ascending, MATRIX], "a.searchSorted(b)", "a.searchsorted(b)"),
        Op("interp", [MATRIX, ascending, VECTOR], "a.interp(b, c)", "np.interp(a, b, c)"),
        Op("isIn", [POSITIONS, uniform(0, 4, 2, dtype="int64")], "a.isIn(b)", "np.isin(a, b)"),
        Op("uniqueCounts", [POSITIONS], "a.uniqueCounts()", "np.unique_counts(a)", compared=1),
        Op("histogram", [MATRIX], "a.histogram(4, -2, 2)", "np.histogram(a, 4, (-2, 2))"),
        Op("bincount", [LABELS], "a.bincount()", "np.bincount(a)"),
    )
    for ours, theirs in (("quantiles", "quantile"), ("nanQuantiles", "nanquantile")):
        yield Op(ours, [MATRIX], f"a.{ours}({quartiles}, -1)", f"np.{theirs}(a, (0.25, 0.75), -1)")


def _series() -> Iterator[Op]:
    """NumPy has no moving statistics, so these are the nearest that it offers."""
    yield Op("rolling", [MATRIX], "a.expanding(-1).max()", "np.fmax.accumulate(a, -1)")
    recursive = "import scipy.signal as sg; sg.lfilter([0.5], [1, -0.5], a, zi=a[:, :1] / 2)[0]"
    yield Op("ewm", [MATRIX], "a.ewm(0.5, -1).withAdjust(false).mean()", recursive)
    java = "dev.tandem.internal.ops.SeriesOps.linearScan(a, b, -1)"
    numpy = "(p := a.cumprod(-1)) * (b / p).cumsum(-1)"
    yield Op("linearScan", [uniform(0.5, 1, SIDE, SIDE), MATRIX], java, numpy)
    # NumPy leaves the order on either side open, so the results are not compared.
    yield Op("partition", [MATRIX], "a.partition(2, -1)", "np.partition(a, 2)", random=True)
    yield Op("argPartition", [MATRIX], "a.argPartition(2, -1)", "a.argpartition(2)", random=True)


def _arranging() -> Iterator[Op]:
    counts = uniform(1, 3, SIDE, dtype="int64")
    yield Op("triu", [MATRIX], "a.triu()", "np.triu(a)")
    yield Op("repeatEach", [MATRIX, counts], "a.repeat(b, 1)", "a.repeat(b, 1)")
    yield Op("oneHot", [POSITIONS], "a.oneHot(INT64, 4)", torch=FUNCTIONAL + "F.one_hot(a, 4)")
    yield Op(
        "scatterAdd",
        [MATRIX, POSITIONS, MATRIX],
        "a.scatterAddi(b, c, 1)",
        torch="a.scatter_add_(1, b, c)",
        in_place=True,
    )
    yield Op(
        "choice",
        [uniform(1 / 16, 1 / 16, 16, dtype="float64")],
        "RNG.choice(16, 16, true, a)",
        GENERATOR + "rng.choice(16, 16, p=a)",
        random=True,
    )
    drawn = "a.softmax(-1).multinomial(1)[:, 0]"
    yield Op("categorical", [MATRIX], "RNG.categorical(a)", torch=drawn, random=True)


def _products() -> Iterator[Op]:
    pair = [MATRIX, MATRIX]
    yield Op("mmul", pair, "a.mmul(b)", "a.dot(b) || a @ b", promotes=True)
    yield Op("mmulVector", [MATRIX, ROW], "a.mmul(b)", "a.dot(b) || a @ b", promotes=True)
    yield Op("mmulBatch", [normal(2, SIDE, SIDE), MATRIX], "a.mmul(b)", "a.dot(b) || a @ b")
    for name, inputs, java, torch in (
        ("linear", [*pair, ROW], "Nn.linear(a, b, c)", "F.linear(a, b, c)"),
        (
            "attention",
            [normal(1, 1, SIDE, SIDE)] * 3,
            "Nn.attention(a, b, c)",
            "F.scaled_dot_product_attention(a, b, c)",
        ),
        (
            "conv2d",
            [normal(1, 1, SIDE, SIDE), normal(1, 1, 3, 3)],
            "Nn.conv2d(a, b, null, 1, 1)",
            "F.conv2d(a, b, padding=1)",
        ),
        (
            "layerNorm",
            [MATRIX, ROW, ROW],
            "Nn.layerNorm(a, b, c, 1e-5)",
            "torch.layer_norm(a, (4,), b, c)",
        ),
        ("rmsNorm", [MATRIX, ROW], "Nn.rmsNorm(a, b, 1e-5)", "torch.rms_norm(a, (4,), b, 1e-5)"),
        ("search", pair, "Neighbors.search(a, b, 2, Metric.DOT)", "F.linear(b, a).topk(2)"),
        ("pairwise", pair, "Neighbors.pairwise(a, b, Metric.EUCLIDEAN)", "torch.cdist(a, b)"),
    ):
        yield Op(name, inputs, java, torch=FUNCTIONAL + torch)
    turns = "t = np.exp(1j * np.outer(range(4), (1, 0.1))).astype('complex64'); "
    yield Op(
        "rope",
        [MATRIX],
        "Nn.rope(a, Rope.of(4, 100), 0)",
        turns + "np.hstack([(z := (a[:, :2] + 1j * a[:, 2:]) * t).real, z.imag])",
    )


def _packed() -> Iterator[Op]:
    """Rows of one Q8_0 block. Their values are whole and reach 127, so rounding changes none."""

    def whole(rng: np.random.Generator) -> Array:
        return np.insert(rng.integers(-127, 128, (SIDE, 31)), 0, 127, 1).astype(np.float32)

    def blocks(rng: np.random.Generator) -> Array:
        scales = np.ones((SIDE, 1), np.float16)
        return np.hstack([scales.view(np.uint8), whole(rng).astype(np.int8).view(np.uint8)])

    def unpacked(x: str) -> str:
        return f"({x}[:, :2].copy().view(np.float16).astype(np.float32) * {x}[:, 2:].view(np.int8))"

    scales = "(s := abs(a).max(1, keepdims=True) / 127).astype(np.float16).view(np.uint8)"
    packed = f"np.hstack([{scales}, np.rint(a / s).astype(np.int8).view(np.uint8)])"
    scores = f"a.dot({unpacked('b')}.T)"
    yield Op("quantize", [whole], "Blocks.quantize(a)", packed)
    yield Op("dequantize", [blocks], "Blocks.dequantize(a)", unpacked("a"))
    yield Op("quantizedLinear", [whole, blocks], "Blocks.linear(a, b)", scores)
    best = f"(np.sort(s := {scores})[:, :-3:-1], s.argsort()[:, :-3:-1])"
    yield Op("quantizedSearch", [whole, blocks], "Blocks.search(a, b)", best)


def _layer_gradients() -> Iterator[Op]:
    """Only a gradient's rule calls these ops, so they have no public method."""
    image, quarter, kernel = (normal(1, 1, side, side) for side in (SIDE, SIDE // 2, 3))
    window, quads = "new long[] {1, 1, 1, 1, 1, 1, 1}", "new long[] {2, 2, 2, 2, 0, 0}"
    aten, pooling = "torch.ops.aten.", "(2, 2), (2, 2), (0, 0)"
    for name, inputs, java, torch in (
        (
            "conv2dBackwardInput",
            [image, kernel],
            f"conv2dInput(a, b, {window}, 4, 4)",
            "torch.conv_transpose2d(a, b, padding=1)",
        ),
        (
            "conv2dBackwardWeight",
            [image, image],
            f"conv2dWeight(a, b, {window}, 3, 3)",
            "torch.nn.grad.conv2d_weight(b, (1, 1, 3, 3), a, padding=1)",
        ),
        (
            "argMaxPool2d",
            [image],
            f"argMaxPool2d(a, {quads})",
            aten + "max_pool2d_with_indices(a, 2)[1]",
        ),
        (
            "maxPool2dBackward",
            [quarter, image],
            f"maxPool2d(a, b, {quads})",
            f"F.max_unpool2d(a, {aten}max_pool2d_with_indices(b, 2)[1], 2)",
        ),
        (
            "avgPool2dBackward",
            [quarter, image],
            f"avgPool2d(a, {quads}, 4, 4)",
            aten + f"avg_pool2d_backward(a, b, {pooling}, False, True, None)",
        ),
        (
            "resizeBackward",
            [quarter],
            "resize(a, 4, 4, 1)",
            aten + "upsample_bilinear2d_backward(a, (2, 2), (1, 1, 4, 4), False)",
        ),
    ):
        calls = "dev.tandem.internal.ops.LayerGradients."
        yield Op(name, inputs, calls + java, torch=FUNCTIONAL + torch)
    yield Op(
        "attentionBackward",
        [image] * 4,
        "dev.tandem.grad.Grad.vjp(java.util.List.of(b, c, d), () -> Nn.attention(b, c, d), a)",
        torch=FUNCTIONAL + "vjp = torch.autograd.functional.vjp; "
        "(a, *vjp(F.scaled_dot_product_attention, (b, c, d), a)[1])",
        compared=1,
    )


def _line_gradients() -> Iterator[Op]:
    """PyTorch has what its forward pass saved, which Tandem's kernels compute again."""
    kernels, aten = "dev.tandem.internal.grad.LineKernels.", "A = torch.ops.aten; "
    pair, classes = [MATRIX, MATRIX], uniform(0, SIDE, SIDE, dtype="int64")
    cube, of_log_softmax = normal(2, SIDE, SIDE), "torch._log_softmax_backward_data"
    for name, inputs, java, torch in (
        ("gelu", pair, "(a, b)", "A.gelu_backward(b, a)"),
        ("geluTanh", pair, "(a, b)", "A.gelu_backward(b, a, approximate='tanh')"),
        ("silu", pair, "(a, b)", "A.silu_backward(b, a)"),
        ("softmax", pair, "(a, b, 1)", "torch._softmax_backward_data(b, a, 1, a.dtype)"),
        ("logSoftmax", pair, "(a, b, 1)", f"{of_log_softmax}(b, a, 1, a.dtype)"),
        (
            "layerNorm",
            pair,
            "(a, b, null, false, 1e-5).get(0)",
            "_, m, r = torch.native_layer_norm(a, (4,), None, None, 1e-5); "
            "A.native_layer_norm_backward(b, a, (4,), m, r, None, None, (True, False, False))",
        ),
        (
            "rmsNorm",
            pair,
            "(a, b, null, false, 1e-5).get(0)",
            "r = ((a * a).mean(1, True) + 1e-5).rsqrt(); u = a * r; "
            "(b - u * (b * u).mean(1, True)) * r",
        ),
        (
            "channelNorm",
            [cube, cube, ROW],
            "(a, b, c, true, 1e-5).get(0)",
            "_, m, r = torch.native_batch_norm(a, c, c, None, None, True, 0.1, 1e-5); "
            "A.native_batch_norm_backward(b, a, c, None, None, m, r, True, 1e-5, (True,) * 3)",
        ),
        (
            "embedding",
            [classes, MATRIX],
            "(a, b, 4)",
            "A.embedding_dense_backward(b, a, 4, -1, False)",
        ),
        (
            "crossEntropy",
            [MATRIX, classes, ROW],
            "(a, b, c, null, new long[] {0, -100})",
            "y, w = a.log_softmax(1), c[0]; "
            f"{of_log_softmax}(A.nll_loss_backward(c, y, b, None, 0, -100, w), y, 1, a.dtype)",
        ),
    ):
        yield Op(f"{name}Backward", inputs, kernels + name + java, torch=aten + torch)
    torch = FUNCTIONAL + "F.huber_loss(a, b, 'none')"
    yield Op("huber", pair, kernels + "huber(a, b, 1, false)", torch=torch)
    yield Op("huberSlope", pair, kernels + "huber(a, b, 1, true)", "(a - b).clip(-1, 1)")
    norm = FUNCTIONAL + "F.group_norm(a, 2, b, c)"
    yield Op("groupNorm", [cube, ROW, ROW], "Nn.groupNorm(a, 2, b, c, 1e-5)", torch=norm)
    loss = FUNCTIONAL + "F.cross_entropy(a, b)"
    yield Op("crossEntropy", [MATRIX, classes], "Nn.crossEntropy(a, b)", torch=loss)


def _recurrence() -> Iterator[Op]:
    """One step of a GRU. PyTorch has no op for its backward pass alone."""
    calls = "first(dev.tandem.internal.ops.RecurrentLoops."
    weight, states = normal(3 * SIDE, SIDE), normal(2, SIDE, SIDE)
    yield Op(
        "recurrence",
        [normal(1, SIDE, 3 * SIDE), weight, normal(3 * SIDE), MATRIX],
        calls + "forward(a, b, c, d))",
        torch="x, eye, zeros = a[0], torch.eye(12), torch.zeros(12); "
        "torch.stack([d, torch.gru_cell(x, d, eye, b, zeros, c)])",
    )
    yield Op(
        "recurrenceBackward",
        [weight, states, uniform(0, 1, 1, 4, SIDE, SIDE), states],
        calls + "backward(a, b, c, d))",
        torch="r, z, n, p = c[0]; h, given, g = b[0], d[0], d[1]; "
        "(x := torch.cat([(s := g * (1 - z) * (1 - n * n)) * p * r * (1 - r), "
        "g * (h - n) * z * (1 - z), s], 1), "
        "y := torch.cat([x[:, :8], s * r], 1), y @ a + g * z + given)",
    )


def _factorizations() -> Iterator[Op]:
    # The signs of singular vectors are arbitrary, and those of a determinant say little.
    compared = {"svd": 1, "slogdet": 1}
    for name in ("inv", "det", "slogdet", "cholesky", "qr", "svd", "svdvals", "eigh", "eigvalsh"):
        java, numpy = f"Linalg.{name}(a)", f"np.linalg.{name}(a)"
        yield Op(name, [_positive_definite], java, numpy, compared=compared.get(name, 0))
    yield Op("pinv", [_positive_definite], "Linalg.pinv(a)", "np.linalg.pinv(a)")
    yield Op("matrixRank", [MATRIX], "Linalg.matrixRank(a)", "np.linalg.matrix_rank(a)")
    # A triangle has its eigenvalues in the same order for every method.
    triangle: Input = lambda rng: np.triu(_positive_definite(rng))  # noqa: E731
    for name in ("eig", "eigvals"):
        yield Op(name, [triangle], f"Linalg.{name}(a)", torch=f"torch.linalg.{name}(a)")
    yield Op("lu", [MATRIX], "Linalg.luFactor(a)", torch="torch.linalg.lu_factor(a)")
    torch = "torch.linalg.solve_triangular(a, b, upper=True)"
    yield Op(
        "solveTriangular", [triangle, MATRIX], "Linalg.solveTriangular(a, b, true)", torch=torch
    )
    for name in ("solve", "lstsq"):
        java, numpy = f"Linalg.{name}(a, b)", f"np.linalg.{name}(a, b)"
        yield Op(name, [_positive_definite, MATRIX], java, numpy, promotes=True)


def _signals() -> Iterator[Op]:
    scipy = "import scipy.signal as sp; "
    for name in ("fft", "rfft", "irfft"):
        yield Op(name, [MATRIX], f"Fft.{name}(a)", f"np.fft.{name}(a)")
    yield Op("convolve", [VECTOR, ROW], "Signal.convolve(a, b)", "np.convolve(a, b)")
    inputs = [MATRIX, ROW, uniform(1, 2, 3)]
    yield Op("lfilter", inputs, "Signal.lfilter(b, c, a)", scipy + "sp.lfilter(b, c, a)")


def _training() -> Iterator[Op]:
    adam = "a.grad = b; adam = torch.optim.Adam([a], 1e-3); adam.step() or a"
    yield Op("adam", [MATRIX, MATRIX], "AdamStep.on(a, b)", torch=adam, in_place=True)


def every_op() -> list[Op]:
    families = (
        _elementwise,
        _complex,
        _summaries,
        _series,
        _arranging,
        _products,
        _packed,
        _layer_gradients,
        _recurrence,
        _line_gradients,
        _factorizations,
        _signals,
        _training,
    )
    return of_any_size(SIDE) + [op for family in families for op in family()]

"""Linear layers, attention and convolution, from PyTorch's definitions written out in NumPy."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness import FLOATS, LAYOUTS, NUMBERS, Array, Check, Family, close, like_float16

Pair = Sequence[int]

CAUSAL = (False, True, "START", "END")

# Input, weight, stride, padding, dilation and groups.
CONVOLUTIONS = (
    ((2, 3, 9, 11), (5, 3, 3, 3), (1, 1), (1, 1), (1, 1), 1),
    ((1, 4, 9, 23), (6, 2, 2, 3), (2, 3), (0, 2), (3, 2), 2),
    ((2, 6, 7, 7), (6, 1, 3, 3), (2, 2), (1, 1), (1, 1), 6),
    ((2, 3, 9, 40), (6, 1, 2, 3), (1, 2), (2, 0), (2, 3), 3),
    ((1, 2, 8, 34), (2, 1, 1, 1), (2, 2), (0, 0), (1, 1), 2),
    ((1, 1, 150, 70), (1, 1, 5, 5), (1, 1), (2, 2), (1, 1), 1),
    ((1, 3, 20, 50), (4, 3, 3, 3), (2, 2), (1, 1), (1, 1), 1),
    ((2, 6, 5, 7), (4, 3, 1, 1), (1, 1), (0, 0), (1, 1), 2),
    ((1, 2, 4, 4), (3, 2, 1, 1), (2, 1), (5, 6), (1, 1), 1),
    ((1, 20, 3, 3), (9, 20, 3, 3), (1, 1), (0, 0), (1, 1), 1),
    ((0, 2, 4, 4), (3, 2, 2, 2), (1, 1), (0, 0), (1, 1), 1),
    ((1, 0, 4, 4), (3, 0, 2, 2), (1, 1), (0, 0), (1, 1), 1),
    ((1, 2, 0, 4), (3, 2, 2, 2), (1, 1), (1, 0), (1, 1), 1),
    ((2, 16, 30, 41), (24, 16, 3, 3), (1, 1), (1, 1), (1, 1), 1),
    ((1, 66, 5, 19), (7, 66, 3, 3), (1, 1), (1, 1), (1, 1), 1),
    ((2, 67, 5, 35), (9, 67, 3, 3), (1, 2), (1, 0), (2, 1), 1),
    ((1, 2, 30, 60), (5, 2, 25, 27), (2, 2), (3, 0), (1, 1), 1),
    ((1, 64, 7, 7), (130, 64, 3, 3), (1, 1), (1, 1), (1, 1), 1),
    ((2, 12, 8, 16), (10, 6, 1, 1), (1, 1), (0, 0), (1, 1), 2),
    ((3, 10, 9, 8), (140, 5, 3, 2), (1, 1), (1, 2), (1, 4), 2),
    ((7, 24, 3, 4), (60, 24, 3, 3), (2, 2), (1, 1), (1, 1), 1),
    ((2, 48, 9, 29), (64, 48, 3, 3), (1, 1), (1, 0), (1, 1), 1),
    ((1, 17, 9, 31), (40, 17, 5, 5), (1, 1), (2, 2), (1, 1), 1),
)


def with_rounded_weights(dtype: object) -> Check:
    """Past 16 queries or 32 keys, a GPU rounds the weights of attention to a 16-bit dtype for its
    tensor cores, as PyTorch does. That costs up to an epsilon of that dtype."""
    return close({"float16": 2**13, "bfloat16": 2**16}.get(str(dtype), 16))


def _linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    return x @ weight.T if bias is None else x @ weight.T + bias


def attention_of(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    causal: bool | str = False,
    scale: float | None = None,
) -> Array:
    scores = query.astype(np.float64) @ key.mT
    scores *= max(query.shape[-1], 1) ** -0.5 if scale is None else scale
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        queries, keys = scores.shape[-2:]
        if causal is True and queries != keys:
            raise ValueError("ambiguous")
        diagonal = keys - queries if causal == "END" else 0
        scores = np.where(np.tri(queries, keys, diagonal) > 0, scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    totals = weights.sum(-1, keepdims=True)
    result = weights / np.where(totals == 0, 1, totals) @ value
    return np.asarray(result, np.result_type(query, key, value))


def _multi_head(
    query: Array, key: Array, value: Array, heads: int, mask: Array | None, causal: bool | str
) -> Array:
    split = (np.stack(np.split(x, heads, -1), -3) for x in (query, key, value))
    query, key, value = split
    return np.concatenate(np.unstack(attention_of(query, key, value, mask, causal), axis=-3), -1)


def convolved(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: Pair,
    padding: Pair,
    dilation: Pair,
    groups: int,
) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), *((width, width) for width in padding)])
    span = [(taps - 1) * gap + 1 for taps, gap in zip(weight.shape[2:], dilation, strict=True)]
    windows = sliding_window_view(padded, span, (2, 3))
    patches = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    parts = zip(np.split(patches, groups, 1), np.split(weight, groups), strict=True)
    result = np.concatenate([np.einsum("ncyxij,fcij->nfyx", *part) for part in parts], 1)
    return result if bias is None else result + bias[:, None, None]


def _define_linear(f: Family) -> None:
    linear = like_float16(_linear)
    bound = close(8, lambda *operands: _linear(*map(np.abs, operands)))
    for dtype, shape in itertools.product(NUMBERS, ((37,), (2, 5, 37), (0, 37))):
        operands = [f.array(dtype, shape), f.array(dtype, (19, 37)), f.array(dtype, (19,))]
        f.case("Nn.linear", operands, linear, bound)
        f.case("Nn.linear", operands[:2], linear, bound)
    for layout, rows in itertools.product(LAYOUTS, (1, 3, 16, 130)):
        shapes = ((2, rows, 70), (90, 70), (90,))
        f.case("Nn.linear", [f.array("float32", shape, layout) for shape in shapes], linear, bound)
    x, weight, bias = (f.array("float32", shape) for shape in ((16, 500), (400, 500), (400,)))
    f.case("Nn.linear", [x, weight.astype("float16"), bias.astype("float16")], linear, bound)
    f.case("Nn.linear", [x, weight, bias], linear, bound)
    for dtype, rows in itertools.product(
        FLOATS, (1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 15, 16, 17, 24, 25)
    ):
        operands = [f.array(dtype, shape) for shape in ((rows, 301), (53, 301), (53,))]
        f.case("Nn.linear", operands, linear, bound)
    f.case("Nn.linear", [x[:, :0], weight[:, :0], bias], linear, bound)
    for wrong in ([x, weight.T], [x, bias], [x, weight, bias[1:]], [x[0, 0], weight]):
        f.refuses("Nn.linear", wrong, "ShapeException")


def _define_heads(f: Family) -> None:
    multi_head, bound = like_float16(_multi_head), close(16)
    for dtype, layout in zip(itertools.cycle(FLOATS), LAYOUTS):
        operands = [f.array(dtype, shape, layout) for shape in ((2, 9, 12), (21, 12), (1, 21, 6))]
        for heads, mask in ((1, None), (3, f.array("bool", (2, 3, 1, 21)))):
            f.case("Nn.multiHeadAttention", [*operands, heads, mask, False], multi_head, bound)
    x = f.array("float32", (2, 300, 40))
    for each in (x, x[0], x[:0], x[:, :0]):
        f.case("Nn.multiHeadAttention", [each, each, each, 5, None, True], multi_head, bound)
    for each, heads in ((x, 3), (x, 0), (x[0, 0], 5)):
        f.refuses("Nn.multiHeadAttention", [each, x, x, heads, None, False], "ShapeException")
    for causal, (query, key) in itertools.product(CAUSAL, ((x[:, -3:], x), (x[:, :9], x[:, :4]))):
        f.case("Nn.multiHeadAttention", [query, key, key, 5, None, causal], multi_head, bound)
    x = x[:, :6]
    for heads, shape in ((2, (2, 1, 6)), (2, (2, 6, 6)), (4, (2, 1, 6))):
        arguments = [x, x, x, heads, f.array("bool", shape), False]
        f.refuses("Nn.multiHeadAttention", arguments, "ShapeException")
    plain = ((2, (2, 1, 1, 6)), (2, (1, 2, 6, 6)), (2, (1, 6, 6)), (4, (4, 6, 6)))
    for each, (heads, sizes) in (*((x, case) for case in plain), (x[0], (2, (2, 6, 6)))):
        arguments = [each, each, each, heads, f.array("bool", sizes), False]
        f.case("Nn.multiHeadAttention", arguments, multi_head, bound)


def _normalize(x: Array, axis: int) -> Array:
    lengths = np.linalg.vector_norm(x.astype(np.float64), axis=axis, keepdims=True)
    return np.asarray(x / np.maximum(lengths, 1e-12), x.dtype)


def _define_normalize(f: Family) -> None:
    for dtype, axis in itertools.product(("float16", "float32", "float64"), (0, -1)):
        x = f.array(dtype, (5, 37))
        x[2], x[3, :2] = 0, 60000
        f.case("Nn.normalize", [x, axis], _normalize, close(4))


def _define_attention(f: Family) -> None:
    attention, bound = like_float16(attention_of), close(16)
    shapes = ((2, 3, 9, 16), (2, 1, 21, 16), (1, 21, 5))
    for dtype, layout in zip(itertools.cycle(FLOATS), LAYOUTS + LAYOUTS[::-1]):
        operands = [f.array(dtype, shape, layout) for shape in shapes]
        f.case("Nn.attention", operands, attention, bound)
    for queries, keys, depth in (
        (1, 600, 32),
        (270, 530, 8),
        (300, 20, 4),
        (130, 130, 4),
        (3, 0, 4),
        (2, 5, 0),
    ):
        sizes = ((queries, depth), (keys, depth), (keys, 9))
        operands = [f.array("float32", (2, *size)) for size in sizes]
        seen = f.array("bool", (queries, keys))
        seen[-1], seen[0, :300] = False, False
        added = np.where(seen, f.array("float32", (queries, keys)), -np.inf)
        for mask, causal in itertools.product((None, seen, added, seen[:1]), CAUSAL):
            f.case("Nn.attention", [*operands, mask, causal], attention, bound)
    q, k, v = (f.array("float64", shape) for shape in ((2, 4, 6), (2, 7, 6), (2, 7, 3)))
    for scale in (0.0, -0.5, 2.0):
        f.case(
            "Nn.attention", [q, k, v, f.array("bool", (2, 1, 7)), False, scale], attention, bound
        )
    f.case("Nn.attention", [q, k, v, None, False, 1e9], attention, bound)
    f.case("Nn.attention", [q, k, v, None, "END", 0.3], attention, bound)
    q[0, 1, 2] = np.nan
    f.case("Nn.attention", [q, k, v], attention, bound)
    for wrong in ([q, v, v], [q, k, q], [q[0, 0], k, v], [q, k, v, np.ones(6, bool), False]):
        f.refuses("Nn.attention", wrong, "ShapeException")
    f.refuses("Nn.attention", [q, k, v, np.ones(7, "int64"), False], "DTypeException")


def _define_tiles(f: Family) -> None:
    """For each tiled kernel of a GPU: aligned rows, ragged tiles, split keys and shared heads."""
    attention = like_float16(attention_of)
    for dtype, depth, width, queries, keys, masking, causal in (
        ("bfloat16", 32, 32, 130, 200, None, "END"),
        ("bfloat16", 24, 13, 70, 131, "bool", False),
        ("bfloat16", 32, 8, 150, 20, "float32", "END"),
        ("float16", 64, 40, 129, 129, "float16", True),
        ("float16", 80, 96, 5, 700, None, False),
        ("bfloat16", 128, 128, 70, 300, None, "START"),
        ("float16", 136, 256, 66, 70, None, False),
        ("bfloat16", 264, 8, 20, 30, "bool", False),
        ("float16", 128, 128, 1, 1100, "bool", False),
        ("float32", 64, 48, 20, 600, None, "END"),
        ("float32", 100, 128, 70, 40, None, False),
        ("float32", 132, 8, 300, 300, None, True),
        ("float64", 6, 5, 270, 40, "bool", "END"),
    ):
        shapes = ((queries, depth), (keys, depth), (keys, width))
        operands = [f.array(dtype, shape) for shape in shapes]
        mask = None if masking is None else f.array(masking, (queries, keys))
        f.case("Nn.attention", [*operands, mask, causal], attention, with_rounded_weights(dtype))
    for dtype, queries in (("bfloat16", 1), ("bfloat16", 7), ("float32", 1)):
        shared = ((2, 4, queries, 32), (2, 1, 90, 32), (2, 1, 90, 32))
        q, k, v = (f.array(dtype, shape) for shape in shared)
        bound = with_rounded_weights(dtype)
        f.case("Nn.attention", [q, k, v], attention, bound)
        for scale in (-0.5, 1e9):
            f.case("Nn.attention", [q, k, v, None, False, scale], attention, bound)


def _define_hidden(f: Family) -> None:
    """NaN or infinity in a key or its value reaches only the queries that see it."""

    def reference(q: Array, k: Array, v: Array, mask: Array | None, causal: bool | str) -> Array:
        spoilt = np.asarray(~(np.isfinite(k).all(-1) & np.isfinite(v).all(-1)))
        k, v = (np.where(spoilt[:, None], 0, each) for each in (k, v))
        shares = attention_of(0 * q, k, spoilt[:, None].astype(q.dtype), mask, causal)
        return np.where(shares > 0, np.nan, attention_of(q, k, v, mask, causal)).astype(q.dtype)

    for dtype, (queries, keys, width) in itertools.product(FLOATS[:3], ((5, 9, 40), (140, 300, 7))):
        q, k, v = (f.array(dtype, shape) for shape in ((queries, 8), (keys, 8), (keys, width)))
        k[-1], v[-2], v[-3] = np.nan, np.nan, np.nan
        bound = with_rounded_weights(dtype) if queries > 16 else close(16)
        f.case("Nn.attention", [q, k, v, None, "END"], reference, bound)
        v[0], k[2] = np.inf, -np.inf
        seen = np.isfinite(k).all(-1) & np.isfinite(v).all(-1)
        for mask in (seen, np.where(seen, 0, -np.inf)):
            f.case("Nn.attention", [q, k, v, mask, False], reference, bound)


def _define_conv2d(f: Family) -> None:
    conv2d, bound = like_float16(convolved), close(16)
    for (shape, kernel, *how), dtype in itertools.product(CONVOLUTIONS, FLOATS):
        bias = None if dtype == np.float64 else f.array(dtype, kernel[:1])
        operands = [f.array(dtype, shape), f.array(dtype, kernel), bias]
        f.case("Nn.conv2d", [*operands, *how], conv2d, bound)
    for layout in LAYOUTS:
        x, weight = (
            f.array("uint8", (2, 3, 9, 11), layout),
            f.array("float32", (5, 3, 3, 3), layout),
        )
        f.case(
            "Nn.conv2d",
            [x, weight, None, 2, 1],
            lambda x, weight, *_: convolved(x, weight, None, (2, 2), (1, 1), (1, 1), 1),
            bound,
        )
    for name in ("float32", "float16"):
        last = [
            f.array(name, shape).transpose(0, 3, 1, 2) for shape in ((2, 6, 7, 24), (9, 3, 3, 24))
        ]
        f.case("Nn.conv2d", [*last, None, (1, 1), (1, 1), (1, 1), 1], conv2d, bound)
    for name, stride in (("float32", 1), ("bfloat16", 2)):
        shapes = ((2, 7, 50 * stride, 49 * stride), (7, 1, 3, 3), (7,))
        depthwise = [f.array(name, shape) for shape in shapes]
        f.case("Nn.conv2d", [*depthwise, (stride, stride), (1, 1), (1, 1), 7], conv2d, bound)
    for wrong in ([x[0], weight], [x[:, :2], weight], [x[:, :, :2], weight], [x, weight[..., :0]]):
        f.refuses("Nn.conv2d", [*wrong, None, 1, 0], "ShapeException")
    for stride, padding in ((0, 0), (1, -1)):
        f.refuses("Nn.conv2d", [x, weight, None, stride, padding], "IllegalArgumentException")


def _define_conv1d(f: Family) -> None:
    def conv1d(
        x: Array,
        weight: Array,
        bias: Array | None,
        stride: int,
        padding: int,
        dilation: int = 1,
        groups: int = 1,
    ) -> Array:
        pairs = (1, stride), (0, padding), (1, dilation)
        return convolved(x[:, :, None], weight[:, :, None], bias, *pairs, groups)[:, :, 0]

    x, weight, bias = (f.array("float32", shape) for shape in ((2, 4, 37), (6, 4, 3), (6,)))
    f.case("Nn.conv1d", [x, weight, bias, 2, 1], conv1d, close(16))
    f.case("Nn.conv1d", [x, weight[:, :2], None, 1, 4, 3, 2], conv1d, close(16))
    f.refuses("Nn.conv1d", [x[0], weight, None, 1, 0], "ShapeException")


def define(f: Family) -> None:
    _define_linear(f)
    _define_attention(f)
    _define_tiles(f)
    _define_hidden(f)
    _define_heads(f)
    _define_normalize(f)
    _define_conv2d(f)
    _define_conv1d(f)

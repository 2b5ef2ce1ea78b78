"""The backward kernels of activations, softmax, the norms and embedding."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from families.functions import spread
from harness import FLOATS, LAYOUTS, Array, Family, close, like_float16

KERNELS = "internal.grad.LineKernels."

# Short lines in several blocks and tasks, lines longer than a block, and lines that threads share.
MANY = ((300, 10), (70, 43), (200, 384), (3, 4099), (2, 33_001))


def pairs(f: Family) -> Iterator[tuple[Array, Array]]:
    """An operand, and a gradient in its own layout or in another."""
    for turn, x in enumerate(f.operands(FLOATS, large=False)):
        layout = ("c", "f", "reversed", "broadcast")[turn % 4] if x.ndim and x.size else "c"
        yield x, f.array(x.dtype, x.shape, layout)
    for shape in MANY:
        yield f.array(np.float32, shape), f.array(np.float32, shape)
    yield f.array(np.float16, (200, 384), "f"), f.array(np.float16, (200, 384), "stepped")
    yield f.array(np.float16, (5, 37)), f.array(np.float32, (5, 37))


def gated_slope(x: Array, linear: float, cubic: float) -> Any:
    """Of x sigmoid(linear x + cubic x³)."""
    z = x * (linear + cubic * x * x)
    bell = special.expit(z) * special.expit(-z)
    return special.expit(z) + bell * x * (linear + 3 * cubic * x * x)


SLOPES = {
    "silu": lambda x: gated_slope(x, 1, 0),
    "geluTanh": lambda x: gated_slope(x, np.sqrt(8 / np.pi), 0.044715 * np.sqrt(8 / np.pi)),
    "gelu": lambda x: special.ndtr(x) + x * np.exp(-x * x / 2) / np.sqrt(2 * np.pi),
}


def activation(name: str, x: Array, g: Array) -> Any:
    # Each slope is 0 or 1 long before the limit, beyond which its formula would give NaN.
    slope = SLOPES[name](np.clip(x.astype(np.float64), -1e4, 1e4))
    return (g * slope).astype(np.result_type(x, g))


def softmax(logarithm: bool, y: Array, g: Array, axis: int) -> Any:
    np.lib.array_utils.normalize_axis_index(axis, y.ndim)
    if logarithm:
        return g - np.exp(y) * g.sum(axis, keepdims=True)
    return y * (g - (g * y).sum(axis, keepdims=True))


def softmax_terms(logarithm: bool, y: Array, g: Array, axis: int) -> Any:
    if logarithm:
        return abs(g) + np.exp(y) * abs(g).sum(axis, keepdims=True)
    return abs(y) * (abs(g) + abs(g * y).sum(axis, keepdims=True))


def norm(
    centered: bool, x: Array, g: Array, weight: Any, parameters: bool, epsilon: float
) -> list[Any]:
    if x.ndim == 0 or x.shape != g.shape or (weight is not None and weight.shape != x.shape[-1:]):
        raise ValueError("the shapes do not match")
    dtype = np.result_type(x, g, *([] if weight is None else [weight]))
    x, g = x.astype(np.float64), g.astype(np.float64)
    mean = partial(np.mean, axis=-1, keepdims=True)
    distance = x - centered * mean(x)
    deviation = np.sqrt(mean(distance**2) + epsilon)
    unit, scaled = distance / deviation, g if weight is None else g * weight
    leading = tuple(range(x.ndim - 1))
    results = [
        (scaled - centered * mean(scaled) - unit * mean(scaled * unit)) / deviation,
        (g * unit).sum(leading),
        g.sum(leading),
    ]
    return [r.astype(dtype) for r in results[: 2 + centered if parameters else 1]]


def channel_norm(x: Array, g: Array, weight: Array, batch: bool, epsilon: float) -> list[Any]:
    samples, groups, length = x.shape
    each = weight.size // groups
    wide, slope = (
        a.astype(np.float64).reshape(samples, groups, each, length // each) for a in (x, g)
    )
    # In long double, because NumPy adds along a leading axis one term after another.
    wide, slope = wide.astype(np.longdouble), slope.astype(np.longdouble)
    mean = partial(np.mean, axis=(0, 3) if batch else (2, 3), keepdims=True)
    distance = wide - mean(wide)
    deviation = np.sqrt(mean(distance**2) + epsilon)
    unit, scaled = distance / deviation, slope * weight.astype(np.float64).reshape(groups, each, 1)
    of_input = (scaled - mean(scaled) - unit * mean(scaled * unit)) / deviation
    vectors = (terms.sum((0, 3)).ravel() for terms in (slope * unit, slope))
    dtype = np.promote_types(x.dtype, np.float32)
    return [of_input.reshape(x.shape).astype(x.dtype), *(v.astype(dtype) for v in vectors)]


def embedding(ids: Array, g: Array, rows: int) -> Any:
    if ids.dtype.kind not in "iu":
        raise TypeError("the ids are not integers")
    if (ids < 0).any() or (ids >= rows).any():
        raise IndexError("no such row")
    table = np.zeros((rows, g.shape[-1]), np.promote_types(g.dtype, np.float32))
    np.add.at(table, ids, g.astype(table.dtype))
    return table.astype(g.dtype)


def define(f: Family) -> None:
    for name in SLOPES:
        reference = like_float16(partial(activation, name))
        operands = list(pairs(f))
        for dtype in FLOATS[:2]:
            x = np.append(spread(f.rng, dtype), np.array([np.inf, -np.inf, np.nan, 0], dtype))
            operands.append((x, np.ones_like(x)))
        for x, g in operands:
            f.case(KERNELS + name, [x, g], reference, close(3, lambda _, g: abs(g)))

    for turn, (x, g) in enumerate(pairs(f)):
        axis = turn % max(x.ndim, 1) if x.ndim != 2 else -1
        for name, logarithm in (("softmax", False), ("logSoftmax", True)):
            check = close(4, partial(softmax_terms, logarithm))
            y = -abs(x) if logarithm else x
            for along in (axis, 0)[: 1 + (x.ndim == 2)]:
                f.case(
                    KERNELS + name, [y, g, along], like_float16(partial(softmax, logarithm)), check
                )
    _norms(f)
    _channel_norms(f)
    _embedding(f)


def _norms(f: Family) -> None:
    for name, centered in (("layerNorm", True), ("rmsNorm", False)):
        method, reference = KERNELS + name, like_float16(partial(norm, centered))
        # With fewer elements a line's gradient cancels to nearly nothing.
        for x, g in ((x, g) for x, g in pairs(f) if x.shape[-1:] not in ((1,), (2,), (3,))):
            weight = f.array(x.dtype, x.shape[-1:], "reversed")
            f.case(method, [x, g, weight, True, 1e-5], reference, close(16))
            if x.ndim and g.strides[-1]:
                f.case(method, [x, g, None, False, 1e-5], reference, close(16))
        x, g = f.array(np.float32, (5, 300)), f.array(np.float32, (5, 300))
        for moved in (x + np.float32(1e5), x * np.float32(1e25), x * np.float32(1e-25)):
            f.case(method, [moved, g, None, True, 0.0], reference, close(16))
        f.case(method, [x, g[1:], None, True, 0.0], reference)
        f.case(method, [x, g, g[0, 1:], True, 0.0], reference)


def _channel_norms(f: Family) -> None:
    def case(x: Array, g: Array, each: int, batch: bool) -> None:
        weight = f.array(x.dtype, (x.shape[1] * each,), "reversed")
        f.case(KERNELS + "channelNorm", [x, g, weight, batch, 1e-5], channel_norm, close(16))

    for dtype in FLOATS:
        for layout in LAYOUTS:
            x, g = f.array(dtype, (9, 5, 38), layout), f.array(dtype, (9, 5, 38), "f")
            for each, batch in ((1, True), (2, False), (38, False)):
                case(x, g, each, batch)
        for shape in ((37, 19, 1), (0, 3, 2), (2, 3, 0)):
            case(f.array(dtype, shape), f.array(dtype, shape), 1, True)
    for shape in ((700, 130, 1), (9, 7, 1100)):
        for dtype in FLOATS[:2]:
            offset = dtype.type(1e5 if dtype == np.float32 else 1)
            x, g = f.array(dtype, shape) + offset, f.array(dtype, shape)
            case(x, g, 1, True)
    case(x, g, 4, False)
    for shape, each in (((5, 19, 6), 2), ((21, 19, 49), 7), ((1, 2, 33_150), 150)):
        small, slope = f.array(np.float32, shape), f.array(np.float32, shape)
        case(small, slope, 1, True)
        case(small, slope, each, False)
    last = f.array(np.float32, (3, 50, 21)).swapaxes(1, 2)
    case(last, f.array(np.float32, last.shape), 1, True)
    for channels, batch in ((8, False), (21, False), (14, True)):
        arguments = [x[:1], g[:1], x[0, 0, :channels], batch, 0.0]
        f.refuses(KERNELS + "channelNorm", arguments, "ShapeException")


def _embedding(f: Family) -> None:
    """Each row's sum is taken in order, in at least float32, so it is exact."""
    method = KERNELS + "embedding"
    for dtype in FLOATS:
        for shape, rows, width, layout in (
            ((), 3, 5, "c"),
            ((0,), 3, 5, "c"),
            ((4,), 3, 0, "c"),
            ((3, 7), 5, 3, "f"),
            ((3, 7), 40, 37, "reversed"),
            ((5, 131), 1, 4, "c"),
            ((5, 131), 300, 130, "stepped"),
        ):
            ids = f.rng.integers(0, rows, shape[::-1], np.int16 if width % 2 else np.int64).T
            f.case(method, [ids, f.array(dtype, (*shape, width), layout), rows], embedding)
    g = f.array(np.float32, (3, 2))
    for ids in (np.array([0, 4, 1]), np.array([0, -1, 1]), np.array([0.0, 1.0, 2.0])):
        f.case(method, [ids, g, 4], embedding)
    f.refuses(method, [np.array([0, 1]), g, 4], "ShapeException")

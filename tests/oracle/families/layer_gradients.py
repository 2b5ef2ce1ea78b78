"""The backward ops of convolution, pooling, resizing and attention, written out in NumPy."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from families.images import POOLS, SIZES, channels_last, resize
from families.layers import CONVOLUTIONS, with_rounded_weights
from harness import EQUAL, FLOATS, LAYOUTS, Array, Family, anything, close, like_float16, ties

Ints = Sequence[int]

CALLS = "internal.ops.LayerGradients."
MODES = (
    "NEAREST",
    "BILINEAR",
    "BILINEAR_ALIGN_CORNERS",
    "BILINEAR_ANTIALIASED",
    "BICUBIC_ANTIALIASED",
)

# Beside the forward ones: several blocks of images, rows and columns, sums in parts, several steps
# of filters, both sides of the switches for few channels, and vast steps.
MORE_CONVOLUTIONS = (
    ((37, 5, 8, 8), (40, 5, 3, 3), (1, 1), (1, 1), (1, 1), 1),
    ((1, 5, 2, 900), (4, 5, 1, 5), (1, 2), (0, 7), (1, 9), 1),
    ((1, 2, 1, 9000), (3, 2, 1, 3), (1, 3), (0, 0), (1, 2), 1),
    ((37, 4, 8, 8), (5, 4, 3, 3), (1, 1), (1, 1), (1, 1), 1),
    ((2, 6, 9, 23), (3, 6, 2, 3), (3, 4), (5, 0), (2, 1), 1),
    ((2, 140, 3, 4), (131, 140, 1, 1), (2, 2), (0, 0), (1, 1), 1),
    ((3, 10, 8, 12), (14, 5, 1, 1), (1, 1), (0, 0), (1, 1), 2),
    ((3, 10, 5, 19), (14, 5, 1, 1), (1, 1), (0, 0), (1, 1), 2),
    ((5, 35, 33, 40), (35, 1, 3, 3), (1, 1), (1, 1), (1, 1), 35),
    ((2, 34, 7, 6), (51, 2, 3, 2), (2, 1), (1, 0), (1, 2), 17),
    ((2, 10, 7, 6), (15, 2, 3, 2), (2, 1), (1, 0), (1, 2), 5),
    ((1, 4, 9, 9), (0, 2, 3, 3), (1, 1), (0, 0), (1, 1), 2),
    ((2, 5, 5, 6), (3, 5, 3, 2), (2**31 - 1, 2**30), (2**30, 2**30), (2**30, 3), 1),
    ((2, 2, 5, 6), (3, 2, 3, 2), (2**31 - 1, 2**30), (2**30, 2**30), (2**30, 3), 1),
    ((2, 2, 5, 6), (2, 1, 3, 2), (2**31 - 1, 2**30), (2**30, 2**30), (2**30, 3), 2),
)


def _counts(sides: Ints, kernel: Ints, window: Ints) -> list[int]:
    return [
        (sides[a] + 2 * window[2 + a] - (kernel[a] - 1) * window[4 + a] - 1) // window[a] + 1
        for a in (0, 1)
    ]


def _taps(sides: Ints, kernel: Ints, window: Ints) -> Iterator[tuple[Any, Any, Any]]:
    """Subscripts of each tap, of the outputs for which it is off the padding, and of its inputs."""
    counts = _counts(sides, kernel, window)
    for tap in np.ndindex(*kernel):
        outputs, inputs = [], []
        for a in (0, 1):
            places = np.arange(counts[a]) * window[a] + tap[a] * window[4 + a] - window[2 + a]
            inside = (places >= 0) & (places < sides[a])
            outputs.append(np.flatnonzero(inside))
            inputs.append(places[inside])
        yield (..., *tap), (..., *np.ix_(*outputs)), (..., *np.ix_(*inputs))


def _grouped(x: Array, axis: int, groups: int) -> Array:
    return np.stack(np.split(x, groups, axis), axis)


def _conv2d_input(gradient: Array, weight: Array, window: Ints, *sides: int) -> Array:
    gradient, weight = _grouped(gradient, 1, window[6]), _grouped(weight, 0, window[6])
    result = np.zeros((*gradient.shape[:2], weight.shape[2], *sides))
    for tap, outputs, inputs in _taps(sides, weight.shape[3:], window):
        result[inputs] += np.einsum("ngfyx,gfc->ngcyx", gradient[outputs], weight[tap], dtype=float)
    return np.asarray(
        np.concatenate(np.unstack(result, axis=1), 1), np.result_type(gradient, weight)
    )


def _conv2d_weight(gradient: Array, x: Array, window: Ints, *kernel: int) -> Array:
    gradient, x = _grouped(gradient, 1, window[6]), _grouped(x, 1, window[6])
    result = np.zeros((*gradient.shape[1:3], x.shape[2], *kernel))
    for tap, outputs, inputs in _taps(x.shape[3:], kernel, window):
        # These sums are long, and einsum adds their terms one by one.
        terms = gradient[outputs].astype(np.longdouble), x[inputs].astype(np.longdouble)
        result[tap] = np.einsum("ngfyx,ngcyx->gfc", *terms)
    return np.asarray(np.concatenate(result), np.result_type(gradient, x))


def _define_conv2d(f: Family) -> None:
    def both(gradient: Array, x: Array, weight: Array, window: Ints) -> None:
        arguments = [gradient, weight, window, *x.shape[2:]]
        f.case(CALLS + "conv2dInput", arguments, like_float16(_conv2d_input), close(16))
        arguments = [gradient, x, window, *weight.shape[2:]]
        f.case(CALLS + "conv2dWeight", arguments, like_float16(_conv2d_weight), close(16))

    others = itertools.cycle(dtype for dtype in FLOATS if dtype != np.float32)
    layouts = itertools.cycle(LAYOUTS)
    for shape, kernel, stride, padding, dilation, groups in (*CONVOLUTIONS, *MORE_CONVOLUTIONS):
        window = [*stride, *padding, *dilation, groups]
        result = (shape[0], kernel[0], *_counts(shape[2:], kernel[2:], window))
        for dtype, layout in ((np.dtype("float32"), "c"), (next(others), next(layouts))):
            gradient, x, weight = (f.array(dtype, each, layout) for each in (result, shape, kernel))
            both(gradient, x, weight, window)
    # For the tensor cores of a GPU: gradients as they lie and as a copy, and overlapping strides.
    for shape, kernel, window in (
        ((9, 12, 8, 8), (10, 6, 3, 3), [1, 1, 1, 1, 1, 1, 2]),
        ((3, 20, 9, 11), (70, 20, 3, 3), [2, 2, 1, 1, 1, 1, 1]),
    ):
        result = (shape[0], kernel[0], *_counts(shape[2:], kernel[2:], window))
        gradient, x, weight = (f.array("bfloat16", each) for each in (result, shape, kernel))
        both(gradient, x, weight, window)
    window = [1, 1, 0, 0, 1, 1, 1]
    gradient, weight = f.array("float32", (2, 4, 3, 3)), f.array("float16", (4, 2, 3, 3))
    x = f.array("uint8", (2, 2, 5, 5))
    both(gradient, x, weight, window)
    for sides in ((6, 5), (-1, 5), (2**62, 2**62)):
        f.refuses(CALLS + "conv2dInput", [gradient, weight, window, *sides], "ShapeException")
        f.refuses(CALLS + "conv2dWeight", [gradient, x, window, *sides], "ShapeException")
    f.refuses(CALLS + "conv2dWeight", [gradient, x[:1], window, 3, 3], "ShapeException")
    f.refuses(CALLS + "conv2dInput", [gradient[0], weight, window, 5, 5], "ShapeException")


def _as_convolution(windows: Ints) -> list[int]:
    return [*windows[2:], 1, 1]


def _arg_max_pool(x: Array, windows: Ints) -> Array:
    """PyTorch's loop: a later pixel wins if it is larger or NaN."""
    sides, window = x.shape[-2:], _as_convolution(windows)
    numbers = np.arange(sides[0] * sides[1]).reshape(sides)
    shape = (*x.shape[:-2], *_counts(sides, windows[:2], window))
    largest, places = np.zeros(shape), np.full(shape, -1)
    for _, outputs, inputs in _taps(sides, windows[:2], window):
        pixels = x[inputs].astype(np.float64)
        wins = (places[outputs] < 0) | (pixels > largest[outputs]) | np.isnan(pixels)
        largest[outputs] = np.where(wins, pixels, largest[outputs])
        places[outputs] = np.where(wins, numbers[inputs], places[outputs])
    return places


def _max_pool(gradient: Array, x: Array, windows: Ints) -> Array:
    result, places = np.zeros(x.shape), _arg_max_pool(x, windows)
    planes = np.indices(places.shape)[:-2]
    np.add.at(result, (*planes, *np.divmod(places, x.shape[-1])), gradient.astype(np.float64))
    return result.astype(x.dtype)


def _avg_pool(gradient: Array, windows: Ints, *sides: int) -> Array:
    result = np.zeros((*gradient.shape[:-2], *sides))
    for _, outputs, inputs in _taps(sides, windows[:2], _as_convolution(windows)):
        result[inputs] += gradient[outputs].astype(np.float64) / (windows[0] * windows[1])
    return result.astype(gradient.dtype)


def _define_pools(f: Family) -> None:
    def all_three(x: Array, pool: Sequence[Ints], layout: str = "c") -> None:
        windows, sides = [*itertools.chain(*pool)], x.shape[-2:]
        shape = (*x.shape[:-2], *_counts(sides, windows[:2], _as_convolution(windows)))
        gradient = f.array(x.dtype, shape, layout)
        f.case(CALLS + "argMaxPool2d", [x, windows], _arg_max_pool, EQUAL)
        f.case(CALLS + "maxPool2d", [gradient, x, windows], _max_pool, close(4))
        f.case(CALLS + "avgPool2d", [gradient, windows, *sides], _avg_pool, close(4))

    # Enough planes to be searched as the lanes of vectors, and some left over.
    for pool, values in itertools.product(POOLS[1:4], (ties, anything)):
        all_three(f.array("float32", (19, 12, 13), "c", values), pool)
    all_three(f.array("float64", (2, 8, 9, 37)), POOLS[1])
    kinds = zip(itertools.cycle(FLOATS), itertools.cycle(LAYOUTS))
    for pool in POOLS[:-1]:
        dtype, layout = next(kinds)
        all_three(f.array("float32", (2, 3, 9, 37), "c", ties), pool)
        all_three(f.array(dtype, (2, 9, 37), layout, anything), pool, layout)
    for width, pool in itertools.product((2, 4, 7, 8, 14, 16, 18, 530), POOLS[:2]):
        x = f.array("float32", (3, 4, width), "c", ties)
        x[1] = np.where(x[1] > x[1].mean(), np.nan, x[1])
        x[2, :3] = -np.inf
        all_three(x, pool)
    for shape, pool in itertools.product(((9, 90, 100), (0, 4, 4)), POOLS[:2]):
        all_three(f.array("float32", shape), pool)
    all_three(channels_last(f, "float32", 16, (33, 35)), POOLS[1])
    all_three(f.array("float32", (1, 257, 258)), POOLS[0])
    x = f.array("float32", (2, 4, 4))
    f.refuses(CALLS + "maxPool2d", [x, x, [2, 2, 2, 2, 0, 0]], "ShapeException")
    for sides in ((4, 4), (0, 8), (2**63 - 1, 8)):
        f.refuses(CALLS + "avgPool2d", [x, [2, 2, 2, 2, 0, 0], *sides], "ShapeException")


def _resize(gradient: Array, height: int, width: int, mode: int) -> Array:
    down, across = (
        resize(np.eye(old), new, old, MODES[mode])
        for old, new in zip((height, width), gradient.shape[-2:], strict=True)
    )
    return np.asarray(down.T @ gradient.astype(np.float64) @ across, gradient.dtype)


def _define_resize(f: Family) -> None:
    def scale(gradient: Array, height: int, width: int, mode: int) -> Array:
        """A position is rounded in the working precision, so its error grows with the side."""
        return _resize(np.abs(gradient), height, width, mode).max(initial=0) * max(height, width)

    kinds = zip(itertools.cycle(FLOATS), itertools.cycle(LAYOUTS))
    shapes = [((9, 37), size) for size in SIZES] + [((2, 1030), (3, 401))]
    for (sides, size), mode in itertools.product(shapes, range(len(MODES))):
        dtype, layout = next(kinds)
        gradient = f.array(dtype, (2, *size), layout)
        f.case(CALLS + "resize", [gradient, *sides, mode], _resize, close(4, scale))
    for gradient in (f.array("float32", (11, 60, 61)), channels_last(f, "float32", 16, (33, 35))):
        f.case(CALLS + "resize", [gradient, 25, 70, 1], _resize, close(4, scale))
    f.refuses(CALLS + "resize", [f.array("int32", (2, 2)), 3, 3, 0], "DTypeException")


def _attention(
    gradient: Array,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    options: Ints,
    scale: float | None = None,
) -> list[Array]:
    dtype = np.result_type(query, key, value)
    # What is hidden counts for nothing, and in these cases only that is not finite.
    g, q, k, v = (
        np.nan_to_num(x.astype(np.float64), posinf=0, neginf=0)
        for x in (gradient, query, key, value)
    )
    scale = max(q.shape[-1], 1) ** -0.5 if scale is None else scale
    scores = q @ k.mT * scale
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    queries, keys = scores.shape[-2:]
    if options[0]:
        scores = np.where(
            np.tri(queries, keys, (keys - queries) * (options[0] == 3)), scores, -np.inf
        )
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    totals = weights.sum(-1, keepdims=True)
    weights /= np.where(totals == 0, 1, totals)
    slopes = g @ v.mT
    slopes = weights * (slopes - (weights * slopes).sum(-1, keepdims=True))
    results = [slopes @ k * scale, slopes.mT @ q * scale, weights.mT @ g]
    if options[1]:
        results = [result.swapaxes(-2, -3) for result in results]
    if options[2] and mask is not None:
        has_rows = mask.ndim > 1 and mask.shape[-2] != 1
        results.append(slopes if has_rows else slopes.sum(-2, keepdims=True))
    return [np.asarray(result, dtype) for result in results]


def _define_attention(f: Family) -> None:
    def case(*arguments: Any) -> None:
        f.case(CALLS + "attention", arguments, like_float16(_attention), close(16))

    shapes = ((2, 3, 9, 5), (2, 3, 9, 16), (2, 1, 21, 16), (1, 21, 5), (3, 1, 21))
    for index, (dtype, layout) in enumerate(zip(itertools.cycle(FLOATS), LAYOUTS * 2)):
        case(*(f.array(dtype, shape, layout) for shape in shapes), [0, index % 3 // 2, 1])
    for queries, keys, depth, width in (
        (1, 300, 70, 3),
        (150, 270, 8, 50),
        (520, 20, 4, 9),
        (3, 0, 4, 2),
        (0, 3, 4, 2),
        (2, 5, 0, 3),
        (2, 5, 3, 0),
    ):
        sizes = ((queries, width), (queries, depth), (keys, depth), (keys, width))
        operands = [f.array("float32", (2, *size)) for size in sizes]
        seen = f.array("bool", (queries, keys))
        seen[1:2] = False
        added = np.where(seen, f.array("float32", (queries, keys)), -np.inf)
        for mask, causal in (
            (None, 0),
            (None, 3),
            (seen, 2),
            (added, 3),
            (added[:1], 0),
            (added[:1], 2),
        ):
            case(*operands, mask, [causal, causal % 2, int(mask is not None and mask is not seen)])
    for name, queries, keys, depth, width, masking, causal in (
        ("bfloat16", 130, 200, 32, 32, None, 3),
        ("bfloat16", 150, 70, 24, 13, None, 3),
        ("float16", 70, 131, 64, 40, "bool", 0),
        ("float16", 20, 40, 136, 8, None, 3),
        ("bfloat16", 65, 129, 128, 100, "bfloat16", 2),
    ):
        sizes = ((queries, width), (queries, depth), (keys, depth), (keys, width))
        g, q, k, v = (f.array(name, (2, *size)) for size in sizes)
        mask = None if masking is None else f.array(masking, (queries, keys))
        if mask is not None and masking == "bool":
            mask[1], mask[:, 2:5] = False, False
            q[:, 1], k[:, 2], k[:, 3], v[:, 4] = np.nan, np.nan, -np.inf, np.nan
        arguments = [g, q, k, v, mask, [causal, causal % 2, 0]]
        f.case(CALLS + "attention", arguments, like_float16(_attention), with_rounded_weights(name))
    g, q, k, v = (f.array("float64", (2, *size)) for size in ((4, 3), (4, 6), (7, 6), (7, 3)))
    case(g[:0], q[:0], k[:0], v[:0], None, [0, 0, 0])
    for scale in (0.0, -0.5):
        case(g, q, k, v, None, [3, 0, 0], scale)
    seen = np.ones((4, 7), bool)
    seen[1], seen[:, 2:5] = False, False
    q[:, 1], k[:, 2], k[:, 3], v[:, 3], v[:, 4] = np.nan, np.nan, -np.inf, np.inf, np.nan
    case(g, q, k, v, seen, [0, 0, 0])
    case(g, q, k, v, np.where(seen, 0, -np.inf), [0, 0, 1])
    f.refuses(CALLS + "attention", [q, q, k, v, None, [0, 0, 0]], "ShapeException")
    f.refuses(CALLS + "attention", [g[0], q[0], k[0], v[0], None, [0, 1, 0]], "ShapeException")
    f.refuses(CALLS + "attention", [g, q, k, v, seen, [0, 0, 1]], "DTypeException")


def define(f: Family) -> None:
    _define_conv2d(f)
    _define_pools(f)
    _define_resize(f)
    _define_attention(f)

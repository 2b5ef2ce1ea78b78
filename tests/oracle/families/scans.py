"""Running totals, differences, softmax and normalisation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from families.reductions import SOME, as_float, near_one, near_one_or_nan
from harness import (
    FLOATS,
    INTEGERS,
    Array,
    Family,
    anything,
    close,
    like_float16,
    with_nan,
)

Reference = Callable[..., Any]


def running_magnitudes(x: Array, axis: int) -> Any:
    return np.nancumsum(np.abs(as_float(x)), axis)


def with_initial(function: Reference, x: Array, axis: int, initial: bool) -> Any:
    return function(x, axis=axis, include_initial=initial)


def extended_diff(x: Array, n: int, axis: int, prepend: Any, append: Any) -> Any:
    ends = {"prepend": prepend, "append": append}
    return np.diff(x, n, axis, **{name: end for name, end in ends.items() if end is not None})


def softmax(function: Reference, x: Array, axis: int) -> Any:
    np.lib.array_utils.normalize_axis_index(axis, x.ndim)
    return function(as_float(x), axis) if x.size else as_float(x)


def normalize(centered: bool, x: Array, *rest: Any) -> Any:
    *operands, epsilon = rest
    given = [operand for operand in operands if operand is not None]
    if x.ndim == 0 or any(operand.shape != x.shape[-1:] for operand in given):
        raise ValueError("no last axis of that shape")
    x = as_float(x.astype(np.result_type(x, *given)))
    if centered:
        x = x - x.mean(-1, keepdims=True)
    x = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + epsilon)
    for operand, apply in zip(given, (np.multiply, np.add), strict=False):
        x = apply(x, operand)
    return x


def _line_lengths(f: Family) -> None:
    """Each side of a short line's limit, and lines that threads share."""
    plain, logs = partial(softmax, special.softmax), partial(softmax, special.log_softmax)
    for shape in ((37, 128), (37, 131), (2, 70_003)):
        for dtype, layout in zip(FLOATS[:3], ("c", "offset", "stepped"), strict=True):
            x = f.array(dtype, shape, layout)
            f.case("softmax", [x, 1], plain, close(4))
            f.case("logSoftmax", [x, 1], logs, close(4, lambda x, _: 32))
            f.case("Nn.layerNorm", [x, 1e-5], like_float16(partial(normalize, True)), close(4))
            f.case("cumsum", [x, 1], np.cumsum, close(2, running_magnitudes))
    masked = f.array(np.float32, (4, 40_001)).copy()
    masked[:, :20_000] = -np.inf
    masked[1, 5], masked[2, 20_000:], masked[3, 30_000:] = np.nan, -np.inf, 60
    f.case("softmax", [masked, 1], plain, close(4))
    odd = f.array(np.int64, (70_003,), values=anything) | 1
    for name, function in (("cumsum", np.cumulative_sum), ("cumprod", np.cumulative_prod)):
        f.case(name, [odd, 0, True], partial(with_initial, function))
    holed = f.array(np.float32, (40_001,), values=with_nan)
    f.case("nanCumsum", [holed, 0], np.nancumsum, close(2, running_magnitudes))
    holed = f.array(np.float64, (40_001,)).copy()
    holed[[20_000, 30_000]] = np.inf, -np.inf
    f.case("cumsum", [holed, 0], np.cumsum, close(2, lambda *_: 40_001))


def define(f: Family) -> None:
    _line_lengths(f)
    f.along("cumsum", np.cumsum, close(2, running_magnitudes))
    f.along("cumsum", np.cumsum, dtypes=INTEGERS, values=anything)
    f.along("cumprod", np.cumprod, close(2), values=near_one)
    f.along("nanCumsum", np.nancumsum, close(2, running_magnitudes), dtypes=SOME, values=with_nan)
    f.along("nanCumprod", np.nancumprod, close(2), dtypes=SOME, values=near_one_or_nan)
    for name, function in (("cumsum", np.cumulative_sum), ("cumprod", np.cumulative_prod)):
        for x in f.operands((np.float64, np.uint8), near_one, large=False):
            if x.ndim:
                f.case(name, [x, x.ndim // 2, True], partial(with_initial, function))
        for dtype in (np.float64, np.uint8):
            wide = f.array(dtype, (2, 5, 530), values=near_one)
            f.case(name, [wide, 1, True], partial(with_initial, function))

    f.along("diff", lambda x, axis: np.diff(x, axis=axis), values=anything)
    for n in (-1, 0, 2, 9):
        f.case("diff", [f.array(np.int8, (3, 6), "f"), n, -1], np.diff)
        x, row = f.array(np.int8, (3, 6), "f"), f.array(np.float32, (2, 6))
        for ends in ((np.int8(7), None), (None, row), (row, np.int64(-1)), (row[0], None)):
            f.case("diff", [x, n, 0, *ends], extended_diff)

    f.along("softmax", partial(softmax, special.softmax), close(4))
    f.along("logSoftmax", partial(softmax, special.log_softmax), close(4, lambda x, _: 16))

    for name, centered in (("Nn.layerNorm", True), ("Nn.rmsNorm", False)):
        reference = like_float16(partial(normalize, centered))
        for x in f.operands(SOME):
            weight, bias = (f.array(x.dtype, x.shape[-1:], "reversed") for _ in range(2))
            f.case(name, [x, 1e-5], reference, close(4))
            f.case(name, [x, *[weight, bias][: 1 + centered], 1e-5], reference, close(8))
        x, weight = f.array(np.float16, (4, 9)), f.array(np.float32, (9,))
        f.case(name, [x, *[weight, None][: 1 + centered], 0.0], reference, close(8))
        f.case(name, [x, *[weight[1:], None][: 1 + centered], 0.0], reference)
    far = f.array(FLOATS[0], (5, 300)) + np.float32(1e5)
    f.case("Nn.layerNorm", [far, 1e-5], partial(normalize, True), close(4))

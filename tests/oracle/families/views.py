"""Views, subscripts in NumPy's syntax, and printing."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness import ALL, BFLOAT16, LAYOUTS, Array, Family, anything, between, java, moderate, ties

LIMIT = 2**63 - 1
SUBSCRIPTS: dict[str, Any] = {
    "": (),
    "...": ...,
    "-1": -1,
    "1, 2, 3": (1, 2, 3),
    "1:, ::-1, None": np.s_[1:, ::-1, None],
    " ... , 1 : -1 : 2 ,": np.s_[..., 1:-1:2],
    "None, 0, ..., newaxis, -2": np.s_[None, 0, ..., None, -2],
    "None:None:-1, 3:1": np.s_[::-1, 3:1],
    f"::{LIMIT}, ::{-LIMIT - 1}": np.s_[::LIMIT, :: -LIMIT - 1],
    f"{-(10**30)}:{10**30}": np.s_[-(10**30) : 10**30],
    "4": 4,
    ":, -7": np.s_[:, -7],
    "0, 0, 0, 0": (0, 0, 0, 0),
    "..., 0, ...": (..., 0, ...),
    "::0": np.s_[::0],
}
SHAPES = ((-1,), (24, 6), (4, 36), (2, 2, 3, 2, 6), (1, -1, 1, 3), (6, 4, 6), (7, -1), (-1, -1))
AXES = ((), (0,), (-1,), (1, 2), (2, 0, 1), (1, 1), (3,), (-4,))


def _subscript(key: Any) -> Callable[..., Any]:
    return lambda x, *_: x[key]


def _windows(x: Array, size: int, step: int, axis: int) -> Array:
    windows = sliding_window_view(x, size, axis)
    return windows.take(np.arange(0, windows.shape[axis % x.ndim], step), axis % x.ndim)


def _text(x: Array, options: dict[str, Any] | None = None) -> str:
    """NumPy's repr under another name, and always with both the shape and the dtype."""
    with np.printoptions(**(options or {})) as chosen:
        text = f"Tensor({np.array2string(x, separator=', ', prefix='Tensor(', suffix=')')},"
    facts = f"shape={x.shape}, dtype={x.dtype.name})"
    fits = len(text.rpartition("\n")[2]) + 1 + len(facts) <= chosen["linewidth"]
    return text + (" " if fits else "\n       ") + facts


def _slices(f: Family) -> None:
    x = f.array("int32", (5,), "reversed", between(0, 999))
    bounds = (None, -7, -5, -1, 0, 2, 4, 5, 9)
    for parts in itertools.product(bounds, bounds, (None, 2, 7, -1, -3)):
        text = ":".join("" if part is None else str(part) for part in parts)
        f.case("get", [x, text], _subscript(slice(*parts)))
    for index, key in (
        (java("Index.all"), np.s_[:]),
        (java("Index.point", -2), -2),
        (java("Index.interval", 1, -1), np.s_[1:-1]),
        (java("Index.from", 3), np.s_[3:]),
        (java("Index.until", 3), np.s_[:3]),
        (java("Index.newAxis"), None),
        (java("Index.ellipsis"), ...),
        (java("step", java("Index.from", 3), -2), np.s_[3::-2]),
    ):
        f.case("get", [x, [index]], _subscript(key))


def _rearrangements(f: Family, x: Array) -> None:
    for text, key in SUBSCRIPTS.items():
        f.case("get", [x, text], _subscript(key))
    for shape in SHAPES:
        f.case("reshape", [x, shape], np.reshape)
    f.case("ravel", [x], np.ravel)
    f.case("flatten", [x], lambda x: x.flatten())
    f.case("transpose", [x], np.transpose)
    f.case("matrixTranspose", [x], np.matrix_transpose)
    f.case("diagonal", [x], np.diagonal)
    for axes in AXES:
        f.case("permute", [x, axes], np.permute_dims)
        f.case("flip", [x, axes], lambda x, axes: np.flip(x, axes or None))
        f.case("expandDims", [x, axes], np.expand_dims)
        f.case("moveAxis", [x, axes, axes[::-1]], np.moveaxis)
    for first, second in ((0, 1), (-1, 0), (1, 1), (0, 3)):
        f.case("swapAxes", [x, first, second], np.swapaxes)
        f.case("moveAxis", [x, first, second], np.moveaxis)
        for offset in (0, 2, -1, 9, -9):
            f.case("diagonal", [x, offset, first, second], np.diagonal)
    for axis in range(-1, x.ndim - 1):
        f.case("unstack", [x, axis], lambda x, axis: np.unstack(x, axis=axis))
        f.case("split", [x, [1, -1, 2, 99], axis], np.split)
        for parts in (1, 2, 4, 9):
            f.case("split", [x, parts, axis], np.split)
            f.case("arraySplit", [x, parts, axis], np.array_split)
            f.case("slidingWindows", [x, parts, axis], sliding_window_view)
            f.case("slidingWindows", [x, parts, 2, axis], _windows)


def _printing(f: Family) -> None:
    shapes = ((), (0,), (2, 0), (1,), (50,), (3, 4), (2, 2, 13), (1001,), (40, 40), (7, 2, 90))
    for dtype, shape in itertools.product((d for d in ALL if d != BFLOAT16), shapes):
        for values in (moderate, anything, ties, between(1, 900)):
            f.case("toString", [f.array(dtype, shape, "f", values)], _text)
    for dtype, power in itertools.product(("float16", "float32", "float64"), range(-9, 10)):
        f.case("toString", [(np.array([1, 1.5, -0.0]) * 10.0**power).astype(dtype)], _text)
        f.case("toString", [(np.array([0.1, np.nan, -np.inf]) * 8.0**power).astype(dtype)], _text)


def _print_options(**options: Any) -> Any:
    methods = {
        "precision": "withPrecision",
        "linewidth": "withLineWidth",
        "threshold": "withThreshold",
        "edgeitems": "withEdgeItems",
        "suppress": "withSuppressSmall",
    }
    made = java("PrintOptions.defaults", value=options)
    for name, value in options.items():
        made = java(methods[name], made, value, value=options)
    return made


def _printing_with_options(f: Family) -> None:
    dtypes = ("float16", "float32", "float64", "complex64", "complex128")
    for dtype, digits, suppress in itertools.product(dtypes, (0, 1, 3, 12, 30), (False, True)):
        options = _print_options(precision=digits, suppress=suppress)
        for values in (moderate, anything, ties, between(-0.002, 0.002)):
            f.case("toString", [f.array(dtype, (3, 4), "f", values), options], _text)
        for scale in (1e-7, 1e-2, 1, 100):
            carries = np.array([0.5, 1.5, 2.5, 0.95, 9.9996, -0.0004, 0.1]) * scale
            f.case("toString", [carries.astype(dtype), options], _text)
    for dtype, shape in itertools.product(("int16", "float32"), ((), (24,), (4, 6), (5, 2, 9))):
        x = f.array(dtype, shape, "stepped", moderate)
        for width in (1, 20, 41, 42, 200):
            f.case("toString", [x, _print_options(linewidth=width)], _text)
        for threshold, edge in itertools.product((0, 23, 24), (1, 2, 12)):
            f.case("toString", [x, _print_options(threshold=threshold, edgeitems=edge)], _text)


def define(f: Family) -> None:
    _slices(f)
    for layout in LAYOUTS:
        _rearrangements(f, f.array("float32", (4, 6, 6), layout))
    for odd in ((), (5,), (4, 0, 6)):
        _rearrangements(f, f.array("int16", odd))
    x = f.array("int64", (1, 3, 1), "stepped")
    for axes in AXES:
        f.case("squeeze", [x, axes], lambda x, axes: np.squeeze(x, axes or None))
    for shape in ((1, 3, 1), (2, 4, 3, 5), (0, 3, 2), (3, 1), (1, 4, 1), (-1, 3, 1)):
        f.case("broadcastTo", [x, shape], np.broadcast_to)
    _printing(f)
    _printing_with_options(f)

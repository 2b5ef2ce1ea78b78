"""Filled tensors, ranges and grids."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from harness import ALL, BFLOAT16, FLOATS, LARGE, NUMBERS, Array, Family

WHOLE_RANGES = (
    (0, 100, 1),
    (3, 3, 1),
    (5, 2, 1),
    (90, 1, -7),
    (1, 2, 500),
    (0, 3000, 1),
    (0, 9, 0),
)
REAL_RANGES = (
    (0.0, 1.0, 0.1),
    (1.0, 1.3, 0.1),
    (0.3, 700.0, 0.3),
    (2.5, -2.5, -0.75),
    (0.0, 1.0, math.inf),
    (0.0, 1.0, 0.0),
    (0.0, math.inf, 1.0),
    (math.nan, 1.0, 1.0),
)
SPACINGS = ((0.0, 1.0, 11), (100.0, 0.1, 2049), (2.0, 2.0, 3), (1.0, 5.0, 1), (1.0, 5.0, 0))


def _arange(dtype: DTypeLike, *bounds: Any) -> Array:
    """NumPy wraps later integers around, and Tandem refuses them."""
    values = np.arange(*bounds, dtype=dtype)
    if np.dtype(dtype).kind in "iu" and len(set(np.diff(values.astype(object)))) > 1:
        raise TypeError("out of range")
    return values


def _linspace(dtype: DTypeLike, start: float, stop: float, count: int, end: bool = True) -> Array:
    return np.linspace(start, stop, count, end, dtype=dtype)


def _eye(dtype: DTypeLike, rows: int, columns: int | None = None, diagonal: int = 0) -> Array:
    return np.eye(rows, columns, diagonal, dtype)


def _fills(f: Family) -> None:
    for dtype, shape in itertools.product(ALL, ((), (3, 0), (5, 67), (-1,))):
        f.case("Tensors.ones", [dtype, shape], lambda dtype, shape: np.ones(shape, dtype))
        for value in (7, 2.75):
            f.case("Tensors.full", [dtype, value, shape], lambda d, v, shape: np.full(shape, v, d))
    f.case("Tensors.full", [np.int64, 2**53 + 1, LARGE], lambda d, v, shape: np.full(shape, v, d))
    for misfit in (300, -1, math.nan):
        f.refuses("Tensors.full", [np.uint8, misfit, (2,)], "DTypeException")
    for number in (2.5, 2**53 + 1, True):
        f.case("Tensors.scalar", [number], np.array)
    for dtype in ALL:
        f.case("Tensors.scalar", [dtype, 3], lambda dtype, value: np.array(value, dtype))
        model = f.array(dtype, (3, 4), "broadcast")
        f.case("Tensors.zerosLike", [model], np.zeros_like)
        f.case("Tensors.onesLike", [model], np.ones_like)
        f.case("Tensors.fullLike", [model, 5], np.full_like)
        f.case("Tensors.fullLike", [model, 0.5], np.full_like)


def _sequences(f: Family) -> None:
    for dtype in NUMBERS:
        f.case("Tensors.arange", [dtype, 9], _arange)
        f.case("Tensors.arange", [dtype, 2, 9], _arange)
        for whole in WHOLE_RANGES:
            f.case("Tensors.arange", [dtype, *whole], _arange)
        for spacing in SPACINGS:
            f.case("Tensors.linspace", [dtype, *spacing], _linspace)
            f.case("Tensors.linspace", [dtype, *spacing, False], _linspace)
    for dtype, real in itertools.product((d for d in FLOATS if d != BFLOAT16), REAL_RANGES):
        f.case("Tensors.arange", [dtype, *real], _arange)
    f.case("Tensors.arange", [np.float32, 0.5, 3e4, 0.1], _arange)
    f.case("Tensors.arange", [np.int32, 0.5, 9.0, 1.5], _arange)
    f.case("Tensors.arange", [np.int64, 2**62, 2**62 + 5], _arange)
    f.case("Tensors.arange", [np.int64, -(2**63), 2**63 - 1, 2**62], _arange)
    f.refuses("Tensors.arange", [np.int64, -(2**63), 2**63 - 1], "ShapeException")
    for edge in ((np.uint8, 256), (np.uint8, 257), (np.int8, 0, -129, -1), (np.int8, 0, -130, -1)):
        f.case("Tensors.arange", edge, _arange)
    f.case("Tensors.linspace", [np.uint8, 0.0, 256.0, 8, False], _linspace)
    for ends in ((0.0, 256.0), (-0.5, 9.0), (0.0, math.nan)):
        f.refuses("Tensors.linspace", [np.uint8, *ends, 8], "DTypeException")
    f.case("Tensors.linspace", [np.int32, -7.0, 7.0, 300_001], _linspace)
    f.case("Tensors.linspace", [np.float64, 0.0, 1e-323, 9], _linspace)
    f.case("Tensors.linspace", [np.float64, 0.0, 1.0, -1], _linspace)


def define(f: Family) -> None:
    _fills(f)
    _sequences(f)
    for dtype in ALL:
        for sizes in ((4,), (0,), (2, 5), (5, 3, -1), (3, 5, 3), (3, 3, 3), (3, 3, -9), (-1,)):
            f.case("Tensors.eye", [dtype, *sizes], _eye)
    vectors = [f.array("float32", (3,), "reversed"), f.array("int8", (4,)), f.array("bool", (2, 1))]
    for count in range(4):
        f.case("Tensors.meshgrid", [vectors[:count]], lambda xs: np.meshgrid(*xs))
        f.case("Tensors.meshgridIj", [vectors[:count]], lambda xs: np.meshgrid(*xs, indexing="ij"))

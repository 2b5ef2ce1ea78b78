"""Joining, repeating, rolling, padding and triangles."""

import itertools
from typing import Any

import numpy as np

from harness import ALL, BFLOAT16, INTEGERS, LARGE, Array, Family, anything, between, like_float16

# These ops move elements by their size.
SIZES = ("float32", "int64", "float16", "bool")
MODES = ("CONSTANT", "EDGE", "REFLECT", "SYMMETRIC", "WRAP")


def _concat(axis: int, parts: list[Array]) -> Array:
    return np.concatenate(parts, axis)


def _stack(axis: int, parts: list[Array]) -> Array:
    return np.stack(parts, axis)


def pad(x: Array, widths: list[list[int]], how: Any = 0) -> Array:
    if isinstance(how, str):
        mode: Any = how.lower()
        return np.asarray(np.pad(x, widths, mode))
    return np.pad(x, widths, constant_values=how)


def _joins(f: Family) -> None:
    for x in f.operands(SIZES, anything):
        for axis in range(-1, x.ndim):
            f.case("Tensors.concat", [axis, [x, x[::-1] if x.ndim else x]], _concat)
            f.case("Tensors.stack", [axis, [x, x]], _stack)
    for pair in itertools.product(ALL, ALL):
        parts = [f.array(dtype, (2, 3), "f") for dtype in pair]
        f.case("Tensors.concat", [0, parts], like_float16(_concat))
    for three in itertools.permutations(("int8", "uint8", "float16")):
        f.case("Tensors.concat", [0, [f.array(dtype, (2,)) for dtype in three]], _concat)
    for shapes in (
        [],
        [(2, 3)],
        [(2, 3), (0, 3), (5, 3)],
        [(2, 0), (2, 0)],
        [(0, 3), (0, 4)],
        [(2, 3), (3,)],
        [(2, 1), (1, 3), ()],
        [(1, 2)] * 100,
    ):
        parts = [f.array("float64", shape) for shape in shapes]
        f.case("Tensors.broadcastArrays", [parts], lambda xs: np.broadcast_arrays(*xs))
        for axis in (0, 1, 3):
            f.case("Tensors.concat", [axis, parts], _concat)
            f.case("Tensors.stack", [axis, parts], _stack)


def _copies(f: Family, x: Array) -> None:
    f.case("repeat", [x, 2], np.repeat)
    f.case("roll", [x, -5], np.roll)
    for times in ((), (2,), (2, 1, 3), (2, 1, 1, 1), (0, 1)):
        f.case("tile", [x, times], np.tile)
    for axis in range(x.ndim):
        f.case("repeat", [x, 3, axis], np.repeat)
        counts = f.array(INTEGERS[x.size % 7], (x.shape[axis],), "stepped", between(0, 11))
        f.case("repeat", [x, counts, axis], np.repeat)
        f.case("roll", [x, 7, axis], np.roll)
    if x.ndim:
        f.case("roll", [x, (2, -1, 10**12), (0, -1, 0)], np.roll)
        for mode in MODES:
            f.case("pad", [x, [[2, 3]], mode], pad)
            f.case("pad", [x, [[axis, 2 - axis] for axis in range(x.ndim)], mode], pad)
    if x.ndim > 1:
        for diagonal in (0, 2, -1, 99, -99):
            f.case("tril", [x, diagonal], np.tril)
            f.case("triu", [x, diagonal], np.triu)


def define(f: Family) -> None:
    _joins(f)
    for x in f.operands(SIZES, anything, large=False):
        if x.ndim != 1 or x.size < 10:
            _copies(f, x)
    for layout in ("c", "f"):
        x = f.array("int16", LARGE, layout)
        f.case("roll", [x, (100, 200), (0, 1)], np.roll)
        f.case("pad", [x, [[3, 1], [0, 5]], "REFLECT"], pad)
        f.case("repeat", [x, f.array("int64", LARGE[1:], "c", between(0, 2)), 1], np.repeat)
        f.case("tril", [x], np.tril)
        f.case("triu", [x], np.triu)
    for size, width, mode in itertools.product((1, 2, 3, 5), (1, 4, 5, 23), MODES):
        f.case("pad", [np.arange(size * 2).reshape(size, 2), [[width, width + 3]], mode], pad)
    for dtype in ALL:
        x = f.array(dtype, (3, 4), "stepped")
        f.case("pad", [x, [[1, 2], [3, 0]]], pad)
        f.case("pad", [x, [[1, 1]], 7], pad)
        f.case("pad", [x, [[1, 1]], 2.5], pad)
        for part in (x, x[0], x[:0, 0], x[None]):
            f.case("diag", [part], np.diag)
    x = f.array(BFLOAT16, (3, 4))
    for widths in ([[-1, 0]], [[1, 1]] * 3, [[1, 2, 3]]):
        f.case("pad", [x, widths], pad)
    for counts in (np.array(2), np.array([2]), np.array([1, 2]), np.array([3, -1, 1]), np.ones(3)):
        f.case("repeat", [x, counts, 0], np.repeat)
    f.case("repeat", [x, -1, 0], np.repeat)
    f.case("repeat", [x, 2, 2], np.repeat)
    f.case("tile", [x, (-1,)], np.tile)
    f.case("roll", [x, 1, 2], np.roll)
    f.refuses("tile", [x, (2**62, 1)], "ShapeException")
    f.refuses("pad", [x, [[2**63 - 1, 2**63 - 1]]], "ShapeException")
    f.refuses("tril", [x[0]], "ShapeException")

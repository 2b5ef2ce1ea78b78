"""Arrays that are long enough for a GPU's packs and tiles, in each way that it can read them."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from families.fusion import identity, lazy
from families.shaping import MODES, pad
from harness import Array, Family, java, ties

WIDTHS = ("uint8", "float16", "float32", "int64")


def _pairs(f: Family, dtype: DTypeLike) -> Iterator[tuple[Array, Array]]:
    def new(*shape: int, layout: str = "c") -> Array:
        return f.array(dtype, shape, layout, ties)

    odd, even = new(173, 211), new(144, 256)
    yield odd, new(173, 211, layout="offset")
    yield odd, new(173, 211, layout="reversed")
    yield new(173, 214)[:, 2:-1], new(211)
    yield even, new(144, 1)
    yield even, new(144, 512)[:, ::2]
    yield new(11003, 3), new(3)
    yield odd, new(211, 173).T
    yield even, new(256, 144).T


def _maps(f: Family, dtype: DTypeLike) -> None:
    for a, b in _pairs(f, dtype):
        f.case("sub", [a, b], np.subtract)
    for rows, width in ((173, 211), (5503, 6)):
        place = f.array(dtype, (rows, width + 3))[:, 1:-2]
        f.case("assign", [place, f.array(dtype, place.shape)], np.copyto, writes=0)
    for shape, axes in (
        ((3, 3671, 3), (0, 2, 1)),
        ((3, 3, 3671), (0, 2, 1)),
        ((2, 1660, 10), (0, 2, 1)),
        ((6, 17, 5, 4, 18), (2, 4, 0, 3, 1)),
    ):
        f.case("dup", [f.array(dtype, shape).transpose(axes), "C"], lambda x, _: x)
    f.case("castTo", [f.array(dtype, (173, 211)), np.dtype("float64")], np.ndarray.astype)


def _shaping(f: Family, dtype: DTypeLike, mode: str) -> None:
    x = f.array(dtype, (3, 57, 211), "offset")
    f.case("pad", [x, [[0, 0], [2, 1], [3, 300]], mode], pad)
    f.case("pad", [x[:, :, ::-1], [[1, 2]]], pad)
    f.case("pad", [f.array(dtype, (48, 50, 16)), [[1, 1], [2, 0], [0, 0]], mode], pad)
    f.case("roll", [x, (5, -9), (1, 2)], np.roll)
    f.case("triu", [x, 3], np.triu)
    f.case("tril", [x.swapaxes(1, 2), -20], np.tril)
    for widths in ((16, 48, 32), (1, 1, 1), (6, 0, 2) * 70):
        parts = [f.array(dtype, (50, width)) for width in widths]
        f.case("Tensors.concat", [1, parts], lambda axis, xs: np.concatenate(xs, axis))


def _fusions(f: Family) -> None:
    """Both have more operands than a GPU's kernel takes."""
    for shape, count in (((7,), 50), ((173, 211), 40)):
        terms = [f.array("int32", shape if i < 3 else shape[-1:]) for i in range(count)]
        value, expr = terms[0], lazy(terms[0])
        for term in terms[1:]:
            value = value * 3 + term
            expr = java("add", java("mul", expr, 3, value=None), lazy(term), value=value)
        f.case("eval", [expr], identity)


def define(f: Family) -> None:
    for dtype in WIDTHS:
        _maps(f, dtype)
    for dtype, mode in zip(itertools.cycle(WIDTHS), MODES):
        _shaping(f, dtype, mode)
    turned = f.array("uint8", (211, 173)).T
    f.case("Tensors.where", [turned > 9, f.array("float32", (173, 211)), turned], np.where)
    f.case("pad", [f.array("float32", (2, 150, 120)).swapaxes(1, 2), [[1, 1]]], pad)
    _fusions(f)

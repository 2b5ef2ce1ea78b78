"""Casts to the half types, which must round once.

NumPy's bfloat16 rounds twice, so the answers come from how the values are made: each is at, just
below or just above the midpoint of two neighbouring halves.
"""

from typing import Any

import numpy as np

from harness import BFLOAT16, Array, Family, java, lay_out

HALVES = (np.dtype(np.float16), BFLOAT16)


def _neighbours(dtype: Any) -> tuple[Array, Array, Array, Array]:
    """Each finite half from 0 up, the next one, the even one of the two, and their midpoint."""
    bits = np.arange(int(np.array(np.inf, dtype).view(np.uint16)), dtype=np.uint16)
    low, high, even = (each.view(dtype) for each in (bits, bits + 1, (bits + 1) & 0xFFFE))
    wide = low.astype(np.float64)
    gaps = np.diff(wide)
    return low, high, even, wide + np.append(gaps, gaps[-1]) / 2


def _gives(f: Family, method: str, arguments: list[Any], answer: Any) -> None:
    f.case(method, arguments, lambda *_: np.asarray(answer))


def _floats(f: Family, dtype: Any) -> None:
    low, high, even, middle = _neighbours(dtype)
    values = np.stack([np.nextafter(middle, 0), middle, np.nextafter(middle, np.inf)])
    values = np.concatenate([values, [middle * (1 - 2.0**-26), middle * (1 + 2.0**-26)]])
    answers = np.stack([low, even, high, low, high])
    _gives(f, "castTo", [values, dtype], answers)
    _gives(f, "castTo", [lay_out(-values[:, ::7], "stepped"), dtype], -answers[:, ::7])
    ends = np.array([np.nan, np.inf, -np.inf, 1e300, 5e-324, -0.0])
    _gives(f, "castTo", [ends, dtype], ends.astype(dtype))
    for i in (0, 1, 0x3C00, 0x4000, 0x4001):
        for number, answer in zip(map(float, values[:, i]), answers[:, i], strict=True):
            _gives(f, "Tensors.full", [dtype, number, (3,)], np.full(3, answer))
            _gives(f, "Tensors.linspace", [dtype, number, 1.0, 1], [answer])
            _gives(f, "add", [np.zeros(3, dtype), number], np.full(3, answer))
            _gives(f, "eq", [np.full(3, answer), number], np.full(3, True))


def _integers(f: Family, dtype: Any) -> None:
    low, high, even, middle = _neighbours(dtype)
    for source in map(np.dtype, ("int32", "uint32", "int64", "uint64")):
        fit = (middle > 2048) & (middle < float(np.iinfo(source).max))
        ties = middle[fit].astype(source)
        values = np.stack([ties - 1, ties, ties + 1])
        answers = np.stack([low[fit], even[fit], high[fit]])
        _gives(f, "castTo", [values, dtype], answers)
        if source.kind == "i":
            _gives(f, "castTo", [-values, dtype], -answers)
            for number, answer in zip(map(int, values[:, -2]), answers[:, -2], strict=True):
                _gives(f, "Tensors.full", [dtype, number, (3,)], np.full(3, answer))
                _gives(f, "add", [np.zeros(3, dtype), number], np.full(3, answer))


def _totals(f: Family, dtype: Any, digits: int) -> None:
    """The first two terms make a tie, which the third is too small to break in float32."""
    top = 2.0**digits
    terms = np.array([top, 1, 2.0**-20]).astype(dtype)
    _gives(f, "sum", [terms], np.array(top + 2, dtype))
    _gives(f, "cumsum", [terms, 0], np.array([top, top, top + 2], dtype))
    bound = top + 1 + 2.0**-30
    f.case(
        "uniform",
        [java("Rng.seeded", 1), bound, bound, dtype, (3,)],
        lambda *_: np.full(3, top + 2, dtype),
    )


def define(f: Family) -> None:
    for dtype, digits in zip(HALVES, (11, 8), strict=True):
        _floats(f, dtype)
        _integers(f, dtype)
        _totals(f, dtype, digits)

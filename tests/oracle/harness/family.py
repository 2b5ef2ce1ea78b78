"""The standard sweeps of dtype, layout, length and special values, so that an op takes one line."""

import functools
import itertools
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from harness.checks import EXACT, Check
from harness.data import (
    ALL,
    LARGE,
    LAYOUTS,
    LENGTHS,
    Array,
    DType,
    Shape,
    Values,
    anything,
    lay_out,
    moderate,
    specials,
)
from harness.recorder import Blobs, Recorder
from harness.references import Reference, accurate, like_float16, store, weak_numbers

DTypes = Sequence[DTypeLike]

FORMS = ("number", "in_place", "out")
"""`add(2.5)`, `addi(b)` and `add(b, out)`."""

_CUBE = (3, 5, 19)
_WRITABLE = ("c", "f", "reversed", "stepped")
_EDGES: tuple[Shape, ...] = ((), (0,), (3, 0, 2), (1, 1), (4099,))
_BROADCASTS: tuple[tuple[Shape, Shape], ...] = (
    ((5, 37), (37,)),
    ((5, 37), (5, 1)),
    ((5, 1), (1, 37)),
    ((37,), ()),
    ((), (37,)),
    ((2, 1, 3, 1), (4, 1, 5)),
    ((0, 3), (1, 3)),
    ((2, 3), (3, 2)),
)
_NUMBERS = (2, -3, 0, 300, 2**40 + 1, 0.1, -2.5, math.nan)


def _draw(rng: np.random.Generator, dtype: DTypeLike, shape: Shape, values: Values) -> Array:
    return values(rng, np.dtype(dtype), math.prod(shape)).reshape(shape)


@functools.cache
def _operand(dtype: DType, shape: Shape, layout: str, values: Values, slot: int = 0) -> Array:
    """Seeded by what it is, so that ops share it and a filter changes no case."""
    seed = zlib.crc32(repr((dtype.name, shape, layout, slot)).encode())
    return lay_out(_draw(np.random.default_rng(seed), dtype, shape, values), layout)


def _grid(dtypes: DTypes, large: bool) -> Iterator[tuple[DType, Shape, str]]:
    for position, dtype in enumerate(np.dtype(like) for like in dtypes):
        yield from ((dtype, _CUBE, layout) for layout in LAYOUTS)
        yield from ((dtype, shape, "c") for shape in _EDGES)
        common = dtype.name in ("float32", "float64", "int32")
        yield from ((dtype, (length,), "c") for length in LENGTHS[:: 1 if common else 4])
        yield dtype, (67, 71), "f"
        if large and position == 0:
            yield dtype, LARGE, "c"


class Family(Recorder):
    """Collects the cases of one file in families/."""

    def __init__(self, name: str, cases: IO[str], blobs: Blobs, ops: re.Pattern[str]) -> None:
        super().__init__(cases, blobs, ops)
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))

    def array(
        self, dtype: DTypeLike, shape: Shape, layout: str = "c", values: Values = moderate
    ) -> Array:
        """A new seeded array."""
        return lay_out(_draw(self.rng, dtype, shape, values), layout)

    def operands(
        self, dtypes: DTypes = ALL, values: Values = moderate, *, large: bool = True
    ) -> Iterator[Array]:
        """For each dtype: every layout, rank 0, empty shapes and edge lengths. One LARGE array."""
        return (_operand(*key, values) for key in _grid(dtypes, large))

    def unary(
        self,
        method: str,
        function: Reference,
        check: Check = EXACT,
        *,
        dtypes: DTypes = ALL,
        values: Values = anything,
        forms: Sequence[str] = FORMS,
    ) -> None:
        """An elementwise `x.method()`."""
        if not self.wants(method):
            return
        calls = [[x] for x in self.operands(dtypes, values)]
        if values is anything:
            calls += [[np.tile(specials(dtype), 5)] for dtype in dtypes]
        written = [[_operand(*key, values)] for key in _destinations(dtypes)]
        self._elementwise(method, function, check, forms, calls, written)

    def binary(
        self,
        method: str,
        function: Reference,
        check: Check = EXACT,
        *,
        dtypes: DTypes = ALL,
        values: Values = anything,
        second: Values | None = None,
        forms: Sequence[str] = FORMS,
    ) -> None:
        """An elementwise `a.method(b)`, with broadcasting and every pair of dtypes.

        `second` draws `b`, where it needs other values than `a`.
        """
        if not self.wants(method):
            return

        def pair(a: tuple[DType, Shape, str], b: tuple[DType, Shape, str]) -> list[Any]:
            return [_operand(*a, values), _operand(*b, second or values, 1)]

        types = [np.dtype(dtype) for dtype in dtypes]
        calls = [pair(key, key) for key in _grid(types, large=True)]
        calls += [pair((a, (37,), "c"), (b, (37,), "c")) for a in types for b in types if a != b]
        for dtype in types:
            calls += [pair((dtype, a, "c"), (dtype, b, "c")) for a, b in _BROADCASTS]
            calls.append(pair((dtype, (67, 71), "c"), (dtype, (67, 71), "f")))
            if values is anything:
                calls.append([grid.ravel() for grid in np.meshgrid(*[specials(dtype)] * 2)])
        written = [pair(key, (key[0], _CUBE, "c")) for key in _destinations(types)]
        written += [pair((a, (9,), "c"), (b, (9,), "c")) for a, b in itertools.pairwise(types)]
        square = _operand(types[0], (33, 33), "c", values)
        written += [[square, square], [square, square.T], [square[1:], square[:-1]]]
        if "number" in forms:
            vectors = [_operand(dtype, (37,), "c", values) for dtype in types]
            calls += [[x, number] for x in vectors for number in _NUMBERS]
            written += [[x, number] for x in vectors for number in (2, -2.5)]
        self._elementwise(method, function, check, forms, calls, written)

    def reduction(
        self,
        method: str,
        function: Reference,
        check: Check = EXACT,
        *,
        dtypes: DTypes = ALL,
        values: Values = moderate,
    ) -> None:
        """`x.method(axes)` and `x.method(keepDims, axes)`, as `function(x, axis=, keepdims=)`.

        The `scale` of a `close` check is called in that way too.
        """
        if not self.wants(method):
            return
        for x in self.operands(dtypes, values):
            choices: list[Shape] = [(), *((axis,) for axis in range(x.ndim) if x.ndim > 1)]
            if x.ndim == 3:
                choices += [(0, -1), (2, 1), (0, 1)]
            for position, axes in enumerate(choices):
                keep = (position + x.size) % 3 == 0
                self._reduce(method, function, check, x, axes, keep)
        x = _operand(np.dtype(dtypes[0]), _CUBE, "c", values)
        for axes in ((3,), (-4,), (1, -2)):
            self._reduce(method, function, check, x, axes, False)

    def along(
        self,
        method: str,
        function: Reference,
        check: Check = EXACT,
        *,
        dtypes: DTypes = ALL,
        values: Values = moderate,
    ) -> None:
        """`x.method(axis)` as `function(x, axis)`, for each axis and for one out of range."""
        if not self.wants(method):
            return
        for x in self.operands(dtypes, values):
            for axis in range(-1, x.ndim - 1):
                self.case(method, [x, axis], like_float16(function), check)
        x = _operand(np.dtype(dtypes[0]), _CUBE, "c", values)
        self.case(method, [x, 3], like_float16(function), check)

    def _reduce(
        self, method: str, function: Reference, check: Check, x: Array, axes: Shape, keep: bool
    ) -> None:
        options = {"axis": axes or None, "keepdims": keep}
        reference = like_float16(lambda x, *_: function(x, **options))
        self.case(method, [x, keep, axes] if keep else [x, axes], reference, check.given(options))

    def _elementwise(
        self,
        method: str,
        function: Reference,
        check: Check,
        forms: Sequence[str],
        calls: list[list[Any]],
        written: list[list[Any]],
    ) -> None:
        reference = weak_numbers(like_float16(function))
        if not check.exact:
            reference = accurate(reference, extended=True, promote=True)
        for arguments in calls:
            self.case(method, arguments, reference, check, widen=False)

        def in_place(*arguments: Any) -> None:
            store(reference(*arguments), arguments[0])

        def into(*arguments: Any) -> None:
            store(reference(*arguments[:-1]), arguments[-1])

        for arguments, layout in zip(written, itertools.cycle(_WRITABLE[1:] + _WRITABLE)):
            if "in_place" in forms:
                self.case(f"{method}i", arguments, in_place, check, writes=0, op=method)
            if "out" in forms and isinstance(arguments[-1], np.ndarray):
                try:
                    out = lay_out(np.ones_like(reference(*arguments)), layout)
                except (TypeError, ValueError):
                    continue
                self.case(method, [*arguments, out], into, check, writes=len(arguments))


def _destinations(dtypes: DTypes) -> Iterator[tuple[DType, Shape, str]]:
    """Every writable layout for the first dtypes, and one for each of the others."""
    for position, dtype in enumerate(np.dtype(like) for like in dtypes):
        layouts = _WRITABLE if position < 2 else [_WRITABLE[position % len(_WRITABLE)]]
        yield from ((dtype, _CUBE, layout) for layout in layouts)

"""Stacks of tiny matrices, which share the lanes of vectors, on both sides of each limit."""

import itertools
from typing import Any

import numpy as np
from numpy import linalg

from families.linalg import BOUND, _slogdet
from families.solvers import DTYPES, _lu, _triangular, regular
from harness import Array, Family, close, lay_out


def _shuffled(f: Family, a: Array) -> Array:
    """Each matrix has its pivots in other rows."""
    return np.array([f.rng.permutation(matrix) for matrix in a])


def _of_each(function: Any) -> Any:
    """The scale of each matrix's own result, which a far larger neighbour must not hide."""

    def scale(*arguments: Any) -> Any:
        return np.nan_to_num(np.abs(function(*arguments))).max((-2, -1), keepdims=True)

    return close(64, scale)


def _sizes(f: Family) -> None:
    forms = itertools.cycle([*itertools.product((False, True), repeat=2), (False, False)])
    sizes = ((2, 4, 3), (3, 1, 1), (11, 3, 1), (17, 8, 16), (9, 8, 17), (9, 9, 2), (300, 4, 5))
    for dtype, (count, n, sides) in itertools.product(DTYPES, sizes):
        definite, b = regular(f, dtype, (count, n, n)), f.array(dtype, (count, n, sides))
        a = _shuffled(f, definite)
        f.case("Linalg.solve", [a, b], linalg.solve, BOUND)
        f.case("Linalg.inv", [a], linalg.inv, BOUND)
        f.case("Linalg.slogdet", [2 * a], _slogdet, BOUND)
        f.case("Linalg.det", [a], linalg.det, BOUND)
        f.case("Linalg.lu", [a], _lu, BOUND)
        f.case("Linalg.solveTriangular", [definite, b, *next(forms)], _triangular, BOUND)
        factor = lambda a, upper: linalg.cholesky(a, upper=upper)  # noqa: E731
        f.case("Linalg.cholesky", [definite + np.eye(n, dtype=dtype), n % 2 == 0], factor, BOUND)
    for dtype, shape in itertools.product(DTYPES[1:3], ((9, 8, 3), (9, 2, 8))):
        f.case("Linalg.lu", [_shuffled(f, regular(f, dtype, shape))], _lu, BOUND)
    a = _shuffled(f, regular(f, "complex128", (10, 4, 4)))
    for view in (lay_out(a, "f"), a[::-2], a[0], a.real):
        for b in (f.array("complex64", (2, 1, 4, 2)), f.array("float64", (4,))):
            f.case("Linalg.solve", [view, b], linalg.solve, BOUND)
    # Of equal elements the first is the pivot, in the order that earlier steps have left.
    tied = np.array([[1.0, 2, 0, 1], [2, 0, 4, 1], [-2, 2, 1, 0], [4, 0, 2, 7]])
    for unit in (1, 1j):
        f.case("Linalg.lu", [unit * np.array([tied, tied[::-1], tied.T])], _lu, BOUND)


def _one_bad_matrix(f: Family) -> None:
    for dtype in DTYPES:
        definite, b = regular(f, dtype, (11, 4, 4)), f.array(dtype, (11, 4, 2))
        a, wide = _shuffled(f, definite), np.finfo(dtype).bits == 64
        for scale in (2.0**-600, 2.0**-130, 2.0**130, 2.0**600) if wide else (2.0**-122, 2.0**122):
            scales = np.where(np.arange(11) == 9, scale, 1).astype(dtype)[:, None, None]
            f.case("Linalg.solve", [a * scales, b * scales], linalg.solve, BOUND)
            f.case("Linalg.inv", [a * scales], linalg.inv, _of_each(linalg.inv))
            f.case("Linalg.slogdet", [a * scales], lambda a: {"sign": linalg.slogdet(a)[0]}, BOUND)
            f.case("Linalg.lu", [a * scales], lambda a: {"l": _lu(a)["l"]}, BOUND)
            arguments = [definite * scales, b * scales, True]
            f.case("Linalg.solveTriangular", arguments, _triangular, BOUND)
            f.case("Linalg.cholesky", arguments[:1], linalg.cholesky, _of_each(linalg.cholesky))
        a[9, :, 2], definite[9, 2, 2] = 0, 0
        f.case("Linalg.det", [a], linalg.det, BOUND)
        f.case("Linalg.slogdet", [a], _slogdet, BOUND)
        f.case("Linalg.lu", [a], _lu, BOUND)
        f.refuses("Linalg.solve", [a, b], "ArithmeticException")
        f.refuses("Linalg.solveTriangular", [definite, b, False], "ArithmeticException")
        f.refuses("Linalg.cholesky", [definite], "ArithmeticException")


def define(f: Family) -> None:
    _sizes(f)
    _one_bad_matrix(f)

"""Triangular solves, LU, eig, expm, cond and the tensor solvers, real and complex."""

import itertools
from typing import Any

import numpy as np
import scipy.linalg
from numpy import linalg

from families.linalg import BOUND, MATRIX_NORMS
from harness import COMPLEX, EXACT, FLOATS, LAYOUTS, Array, Family, close, java, ties

DTYPES = (*FLOATS[:2], *COMPLEX)


def regular(f: Family, dtype: Any, shape: tuple[int, ...]) -> Array:
    """Well conditioned, as are its triangles, with or without its diagonal."""
    n = max(shape[-1], 1)
    return np.asarray(f.array(dtype, shape) / (4 * n**0.5) + np.eye(shape[-2], shape[-1])).astype(
        dtype
    )


def _floating(*arrays: Array) -> Any:
    return np.result_type(*(a.dtype if a.dtype.kind in "fc" else np.float64 for a in arrays))


def _triangular(a: Array, b: Array, upper: bool, unit: bool = False) -> Array:
    triangle = np.triu(a, unit) if upper else np.tril(a, -unit)
    whole = triangle + unit * np.eye(a.shape[-1])
    return np.asarray(linalg.solve(whole, b).astype(_floating(a, b)))


def _triangles(f: Family) -> None:
    forms = itertools.cycle(itertools.product((False, True), repeat=2))
    for dtype, n in itertools.product(DTYPES, (1, 8, 16, 17, 75)):
        for shape in ((n,), (n, 2), (2, 1, n, 37)):
            a, (upper, unit) = regular(f, dtype, (3, n, n)), next(forms)
            # What it must not read.
            a[
                :, ~(np.tri(n, k=-unit, dtype=bool).T if upper else np.tri(n, k=-unit, dtype=bool))
            ] = np.nan
            f.case(
                "Linalg.solveTriangular",
                [a, f.array(dtype, shape), upper, unit],
                _triangular,
                BOUND,
            )
    # The method depends on the layout, and on the number of right sides.
    for dtype, sides, turned in itertools.product(DTYPES, (1, 3, 20), (False, True)):
        a, (upper, unit) = regular(f, dtype, (203, 203)), next(forms)
        arguments = [a.T if turned else a, f.array(dtype, (203, sides)), upper, unit]
        f.case("Linalg.solveTriangular", arguments, _triangular, BOUND)
    for dtype, upper in itertools.product(DTYPES[1:3], (False, True)):
        a, b = regular(f, dtype, (330, 330)), f.array("float32", (330, 9), "f")
        f.case("Linalg.solveTriangular", [a.T if upper else a, b, upper], _triangular, BOUND)
        a[200, 200] = 0
        f.refuses("Linalg.solveTriangular", [a, b, upper], "ArithmeticException")
    a, whole = regular(f, "float64", (40, 40)), np.arange(1, 10).reshape(3, 3)
    for view in (a[::-1, ::-1], a[::2, ::2], a[3:23, 3:23], a[:0, :0], whole, a[:3]):
        b = f.array("complex64", (len(view), 3), "reversed")
        f.case("Linalg.solveTriangular", [view, b, True], _triangular, BOUND)
    # The reciprocals of these diagonals overflow.
    for dtype, upper in itertools.product(DTYPES, (False, True)):
        x, unit = f.array(dtype, (12, 2 + upper), "c", ties), np.finfo(dtype).smallest_subnormal * 4
        a = (f.array(dtype, (12, 12), "c", ties) + 16 * np.eye(12)).astype(dtype)
        b = (np.triu(a) if upper else np.tril(a)) @ x
        f.case(
            "Linalg.solveTriangular",
            [a * unit, b * unit, upper],
            lambda a, *_, x=x: x.astype(a.dtype),
            BOUND,
        )

    def by_factor(factor: Array, b: Array, upper: bool) -> Array:
        lower = np.triu(factor).conj().mT if upper else np.tril(factor)
        return np.asarray(linalg.solve(lower @ lower.conj().mT, b))

    for dtype, shape, upper in itertools.product(
        DTYPES, ((20,), (3, 1, 20, 2), (19,)), (False, True)
    ):
        arguments = [regular(f, dtype, (2, 20, 20)), f.array(dtype, shape), upper]
        f.case("Linalg.choleskySolve", arguments, by_factor, BOUND)


def _lu(a: Array) -> dict[str, Array]:
    p, lower, upper = scipy.linalg.lu(a.astype(_floating(a)))
    return {"p": p.astype(lower.dtype), "l": lower, "u": upper}


def _factors(f: Family) -> None:
    shapes = ((1, 1), (2, 3, 5, 5), (9, 9), (70, 33), (3, 33, 70), (230, 200))
    for dtype, shape in itertools.product(DTYPES, shapes):
        # A heavy element in each column settles the pivots, whatever the rounding.
        a = regular(f, dtype, shape)[..., f.rng.permutation(shape[-2]), :]
        f.case("Linalg.lu", [a], _lu, BOUND)
        if shape[-1] == shape[-2]:
            factors = java("Linalg.luFactor", a)
            parts = [java("lu", factors, value=a), java("order", factors)]
            for sides in (shape[-1:], (4, 1, 1, shape[-1], 2)):
                solve = lambda a, _, b: linalg.solve(a, b)  # noqa: E731
                f.case(
                    "Linalg.luSolve",
                    [*parts, f.array(dtype, sides)],
                    solve,
                    close(256),
                    widen=False,
                )
    for dtype, layout in zip(itertools.cycle(("float64", "complex128")), LAYOUTS):
        f.case("Linalg.lu", [f.array(dtype, (2, 12, 10), layout)], _lu, close(256))
    singular = np.array([[0, 2, 4, 1], [0, 1, 2, 3], [0, 4, 8, 1]])
    for a in (singular, singular.T, np.zeros((3, 3)), np.zeros((200, 200), np.float32)):
        f.case("Linalg.lu", [a], _lu, BOUND)
    tiny = np.array([[1.0, 3], [2, 1]]) * 2.0**-1060
    f.case(
        "Linalg.luFactor", [tiny], lambda a: {"lu": np.array([a[1], [0.5, 2.5 * a[0, 0]]])}, EXACT
    )
    f.case("Linalg.luFactor", [np.ones((3, 0))], lambda a: {"lu": a, "order": np.arange(3)})


def _spectrum(f: Family, a: Array, values: Array | None = None, epsilons: float = 256) -> None:
    """Eigenvalues have no order, so each part is sorted. `values` are the exact ones, if known."""
    wide = a.astype(np.complex128 if a.dtype in COMPLEX else np.float64)
    found = linalg.eigvals(wide) if values is None else values
    dtype = np.float32 if a.dtype in (np.float16, np.float32, np.complex64) else np.float64
    check = close(epsilons, lambda *_: np.abs(found).max(initial=0))
    calls = (java("Linalg.eigvals", a), java("eigenvalues", java("Linalg.eig", a)))
    for call, part in zip(calls, ("real", "imag"), strict=True):
        wanted = np.sort(getattr(found, part), -1).astype(dtype)
        f.case(
            "sort",
            [java(part, call), -1],
            lambda *_, w=wanted: w,
            check,
            op="Linalg.eig",
            widen=False,
        )


def _eig(a: Array) -> dict[str, Array]:
    """Of an upper triangle, whose values stay in their order."""
    values, vectors = linalg.eig(a.astype(np.result_type(a, np.complex64)))
    top = np.take_along_axis(vectors, np.abs(vectors).argmax(-2, keepdims=True), -2)
    return {"eigenvalues": values, "eigenvectors": vectors * top.conj() / np.abs(top)}


def _eigenvalues(f: Family) -> None:
    """Early deflation starts above 60 rows, and panels of reflections above 40."""
    for dtype, shape in itertools.product(
        DTYPES, ((1, 1), (9, 2, 2), (2, 3, 7, 7), (41, 41), (75, 75))
    ):
        _spectrum(f, f.array(dtype, shape))
    for dtype, layout in zip(itertools.cycle(("int16", "float16", "complex64")), LAYOUTS[:6]):
        _spectrum(f, f.array(dtype, (2, 5, 5), layout))
    for n in (4, 60, 61):
        cycle, steps = np.roll(np.eye(n), 1, 0), np.arange(n)
        for a in (cycle, 1j * cycle):
            _spectrum(f, a, a[1, 0] * np.exp(2j * np.pi * steps / n))
        _spectrum(f, cycle - cycle.T, 2j * np.sin(2 * np.pi * steps / n))
        _spectrum(f, np.ones((n, n)), n * (steps == 0.0) + 0j)
        _spectrum(
            f,
            np.kron(np.eye(n // 2), [[1, -2], [2, 1]])[::-1, ::-1],
            np.tile([1 + 2j, 1 - 2j], n // 2),
        )
        # Without balancing, these would lose every digit.
        a, scales = f.array("float64", (n, n)), 2.0 ** (steps * 37 % 100)
        _spectrum(f, a * scales / scales[:, None], linalg.eigvals(a))
    for dtype, scale in itertools.product(("float64", "complex128"), (2.0**-1000, 2.0**1000)):
        a = f.array(dtype, (6, 6))
        _spectrum(f, a * scale, linalg.eigvals(a) * scale)
    # A double value with one vector moves by the root of a rounding error.
    _spectrum(f, np.array([[3.0, 1], [-1, 1]]), np.array([2 + 0j, 2]), 1e8)
    for dtype in DTYPES:
        a = (np.triu(f.array(dtype, (2, 6, 6))) + np.diag(np.arange(6) * 7)).astype(dtype)
        f.case("Linalg.eig", [a], _eig, BOUND)
        a[1, 0, 3] = np.inf
        f.refuses("Linalg.eig", [a], "ArithmeticException")
    for shape in ((0, 0), (0, 3, 3), (2, 3)):
        f.case("Linalg.eigvals", [np.ones(shape)], lambda a: linalg.eigvals(a).astype(complex))


def _exponentials(f: Family) -> None:
    def expm(a: Array) -> Array:
        return np.asarray(scipy.linalg.expm(a.astype(_floating(a))))

    # The norms lie in the reach of each degree, and beyond.
    for dtype, norm in itertools.product(DTYPES, (0.01, 0.2, 0.9, 1.8, 3.8, 20)):
        a = f.array(dtype, (2, 9, 9))
        f.case("Linalg.expm", [a * float(norm / np.abs(a).sum(-2).max())], expm, BOUND)
    mixed = f.array("float64", (4, 3, 3)) * np.array([0, 0.1, 3, 9])[:, None, None]
    mixed = mixed - mixed.mT
    for a in (
        mixed,
        np.array([[0, 1], [-1, 0]]),
        np.zeros((0, 2, 2)),
        -30 * np.eye(2),
        np.ones((2, 3)),
    ):
        f.case("Linalg.expm", [a], expm, close(256))
    # Its norm would ask for 25 squarings, which leave half of the digits.
    steep = np.array([[1.0, 1e8], [0, -1]])
    exact = np.array([[np.e, 1e8 * np.sinh(1)], [0, 1 / np.e]])
    f.case("Linalg.expm", [steep], lambda _: exact, close(1024, lambda _: exact))
    # Slow modes beside fast ones, and one that has decayed. Each element keeps its own digits.
    for dtype, fast in zip(DTYPES, (1e5, 1e20, 1e20, 1e5), strict=True):
        slow = 1 + 2j if dtype in COMPLEX else 1
        rows = [(-fast, 0, slow), (-fast, fast, slow), (slow, 64 * fast, -fast), (-fast, 1, -9)]
        rows += [(0.25, 1, -0.5), (-9, 1, slow)]
        upper = np.array([[[p, q], [0, r]] for p, q, r in rows], dtype)
        for stiff in (upper, upper.mT, upper[0]):
            exact = _expm_of_triangles(stiff)
            f.case("Linalg.expm", [stiff], lambda _: exact, close(128, lambda _: abs(exact)))
    # From 64 rows on, the norms of the powers may spare some halvings.
    for dtype, n in zip(DTYPES, (64, 63, 70, 100), strict=True):
        a = f.array(dtype, (2, n, n))
        a = (a - a.conj().mT) / np.sqrt(np.mean(np.abs(a) ** 2))
        for view in (a[0] / 4, a * np.array([[[1]], [[0.25]]], dtype), np.tril(a[0]) / 4):
            f.case("Linalg.expm", [view], expm, close(256))
    # The square of this is zero, but only by cancellation.
    null = 2.5 * np.outer(np.ones(64), np.resize([1, -1], 64)) / 3
    f.case("Linalg.expm", [null], lambda a: np.eye(64) + a, close(1024))
    unfit = np.array([[[np.nan]], [[5.0]]])
    f.case("Linalg.expm", [unfit], np.exp, BOUND)


def _expm_of_triangles(a: Array) -> Array:
    """For two rows, with the divided difference of `exp` off the diagonal."""
    wide = a.astype(np.result_type(a, np.float64))
    first, last = wide[..., :1, :1], wide[..., 1:, 1:]
    beside = wide * (np.exp(first) - np.exp(last)) / (first - last)
    diagonal = np.exp(np.concatenate([first, last], -1))
    return np.where(np.eye(2, dtype=bool), diagonal, beside).astype(a.dtype)


def _others(f: Family) -> None:
    def cond(a: Array, order: str = "TWO") -> Array:
        return np.asarray(np.real(linalg.cond(a, MATRIX_NORMS[order])))

    for dtype, name in zip(itertools.cycle(DTYPES[::-1]), MATRIX_NORMS):
        f.case("Linalg.cond", [regular(f, dtype, (2, 6, 6)), name], cond, BOUND)
    singular = np.array([[[1, 0], [0, 0]], [[2, 1], [1, 1]], [[0, 0], [0, 0]]])
    for name in ("TWO", "ONE"):
        f.case("Linalg.cond", [singular, name], cond, BOUND)
        f.case("Linalg.cond", [regular(f, "float64", (7, 3)), name], cond, BOUND)
    f.case("Linalg.cond", [np.ones((0, 2))], cond)

    a = regular(f, "float64", (12, 12)).reshape(3, 4, 2, 6)
    for b in (f.array("float64", (3, 4)), f.array("float64", (3,))):
        f.case("Linalg.tensorSolve", [a, b], linalg.tensorsolve, BOUND)
    for axes in (2, 1, 0):
        f.case("Linalg.tensorInv", [a, axes], linalg.tensorinv, BOUND)
    for shapes in (
        ((9, 2), (2, 9), (9, 3), (3, 7)),
        ((4,), (4, 5), (5,)),
        ((2, 3), (2, 3)),
        ((2, 2),),
    ):
        factors = [f.array("float64", shape) for shape in shapes]
        f.case("Linalg.multiDot", [factors], linalg.multi_dot, BOUND)


def define(f: Family) -> None:
    _triangles(f)
    _factors(f)
    _eigenvalues(f)
    _exponentials(f)
    _others(f)

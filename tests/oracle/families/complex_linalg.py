"""The solvers and decompositions of `linalg`, on complex matrices."""

import itertools
from typing import Any

import numpy as np
from numpy import linalg

from families.linalg import BOUND, MATRIX_NORMS, _lstsq, _qr, _slogdet
from families.solvers import regular
from harness import COMPLEX, LAYOUTS, Array, Family, close, lay_out, ties


def _square(f: Family) -> None:
    """The largest go to cuSOLVER."""
    shapes = ((1, 1), (2, 3, 4, 4), (0, 0), (3, 19, 19), (170, 170))
    for dtype, shape in itertools.product(COMPLEX, shapes):
        n, definite = shape[-1], regular(f, dtype, shape)
        a = definite[..., f.rng.permutation(n), :] * dtype.type(0.6 + 0.8j)
        f.case("Linalg.inv", [a], linalg.inv, BOUND)
        f.case("Linalg.det", [a], linalg.det, close(1024))
        f.case("Linalg.slogdet", [2 * a], _slogdet, close(1024))
        f.case("Linalg.solve", [a, f.array("float32", (n,))], linalg.solve, BOUND)
        f.case("Linalg.solve", [definite.real, f.array(dtype, (n, 5))], linalg.solve, BOUND)
        # Each reads one triangle, and ignores the imaginary parts of the diagonal.
        definite = definite + np.eye(n, dtype=dtype)
        f.case("Linalg.cholesky", [definite], linalg.cholesky, BOUND)
        upper = lambda a, upper: linalg.cholesky(a, upper=upper)  # noqa: E731
        f.case("Linalg.cholesky", [definite, True], upper, BOUND)
        if n > 1:
            a[..., n // 2], definite[..., -1, -1] = 0, -1
            f.case("Linalg.slogdet", [a], _slogdet, BOUND)
            f.refuses("Linalg.inv", [a], "ArithmeticException")
            f.refuses("Linalg.cholesky", [definite], "ArithmeticException")
    for layout in LAYOUTS[:6]:
        a = lay_out(regular(f, "complex128", (2, 5, 5)), layout)
        f.case("Linalg.inv", [a], linalg.inv, BOUND)
    f.case("Linalg.matrixPower", [a, -3], linalg.matrix_power, BOUND)
    f.case(
        "Linalg.det",
        [np.diag([1e200j, 1e200 + 1e200j, -1e-300j])],
        lambda _: np.array(1e100 + 1e100j),
        BOUND,
    )
    for dtype in COMPLEX:
        base = (f.array(dtype, (12, 12), "c", ties) + 64 * np.eye(12)).astype(dtype)
        most, x = np.finfo(dtype).maxexp - 12, f.array(dtype, (12, 2), "c", ties)
        scales = np.exp2(np.where(np.arange(12) % 2, most, -most - 20.0))[:, None]
        a, b = ((rows * scales).astype(dtype) for rows in (base, base @ x / 64))
        f.case("Linalg.solve", [a, b], lambda a, _, x=x: (x / 64).astype(a.dtype), BOUND)


def _pinv(a: Array) -> Array:
    return np.asarray(linalg.pinv(a, rtol=float(max(a.shape[-2:]) * np.finfo(a.dtype).eps)))


def _real_lstsq(a: Array, b: Array) -> dict[str, Array]:
    fit = _lstsq(a, b)
    if "residuals" in fit:
        fit["residuals"] = (np.abs(a @ fit["solution"] - b) ** 2).sum(0)
    return fit


def _rectangular(f: Family) -> None:
    shapes = ((1, 1), (2, 9, 4), (4, 9), (27, 27), (70, 25), (25, 70), (110, 100))
    for dtype, shape in itertools.product(COMPLEX, shapes):
        a = f.array(dtype, shape)
        f.case("Linalg.qr", [a], lambda a: _qr(a, "reduced"), close(256))
        f.case("Linalg.svdvals", [a], linalg.svdvals, BOUND)
        if shape[0] < 100:
            f.case("Linalg.svd", [a], lambda a: {"s": linalg.svdvals(a)}, BOUND)
        a = regular(f, dtype, shape)
        if shape[0] < 100:
            f.case("Linalg.pinv", [a], _pinv, BOUND)
        if a.ndim == 2 and (shape[0] < 100 or dtype == np.complex128):
            f.case("Linalg.lstsq", [a, f.array(dtype, (len(a), 2))], _real_lstsq, BOUND)
        square = f.array(dtype, (*shape[:-2], min(shape[-2:]), min(shape[-2:])))
        f.case("Linalg.eigvalsh", [square], linalg.eigvalsh, BOUND)
        square.imag[..., -1, 0] = np.nan
        f.refuses("Linalg.svd", [square], "ArithmeticException")
    f.case(
        "Linalg.qr", [f.array("complex128", (7, 3)), True], lambda a, _: _qr(a, "complete"), BOUND
    )
    f.case(
        "Linalg.lstsq",
        [f.array("float64", (7, 3)), f.array("complex128", (7,))],
        _real_lstsq,
        BOUND,
    )
    for dtype, (m, n) in itertools.product(COMPLEX, ((12, 30), (30, 12))):
        deficient = f.array(dtype, (m, 3), "c", ties) @ f.array(dtype, (3, n), "c", ties)
        f.case("Linalg.matrixRank", [deficient], linalg.matrix_rank)
        f.case("Linalg.pinv", [deficient], _pinv, BOUND)
        f.case("Linalg.lstsq", [deficient, f.array(dtype, (m, 2))], _real_lstsq, BOUND)
        # Rounding cannot explain the small values of columns in small units.
        scaled = (f.array(dtype, (30, 12)) * np.exp2(-2.5 * np.arange(12))).astype(dtype)
        f.case("Linalg.matrixRank", [scaled if m > n else scaled.T], lambda _: np.array(12))


def _norms(f: Family) -> None:
    def matrix(a: Array, order: str) -> Any:
        return linalg.matrix_norm(a, ord=MATRIX_NORMS[order])

    def vector(x: Array, order: float, axes: tuple[int, ...]) -> Any:
        return linalg.vector_norm(x, axis=axes, ord=order)

    for dtype in COMPLEX:
        x = f.array(dtype, (2, 5, 7), "stepped")
        f.case("Linalg.norm", [x], linalg.norm, BOUND)
        f.case("Linalg.trace", [x], linalg.trace, BOUND)
        for order in (0.0, 1.0, 2.0, 3.0, np.inf, -np.inf):
            f.case("Linalg.vectorNorm", [x, order, (1,)], vector, BOUND)
        for name in MATRIX_NORMS:
            f.case("Linalg.matrixNorm", [x, name], matrix, BOUND)


def define(f: Family) -> None:
    _square(f)
    _rectangular(f)
    _norms(f)

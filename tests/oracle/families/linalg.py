"""Solvers, decompositions and norms. Factors that are not unique are tested by their residuals."""

import itertools
from typing import Any

import numpy as np
from numpy import linalg

from harness import ALL, EQUAL, FLOATS, LAYOUTS, Array, Family, close, like_float16, ties
from harness.references import Reference

MATRIX_NORMS: dict[str, Any] = {
    "FROBENIUS": "fro",
    "NUCLEAR": "nuc",
    "ONE": 1,
    "MINUS_ONE": -1,
    "TWO": 2,
    "MINUS_TWO": -2,
    "INFINITY": np.inf,
    "MINUS_INFINITY": -np.inf,
}
BOUND = close(64)


def _slogdet(a: Array) -> dict[str, Array]:
    return dict(zip(("sign", "logAbsDet"), linalg.slogdet(a), strict=True))


def _pinv(a: Array) -> Array:
    """With the Array API's tolerance, which agrees with ours unless the scales differ widely."""
    eps = np.finfo(a.dtype if a.dtype in FLOATS else np.float64).eps
    return np.asarray(linalg.pinv(a, rtol=float(max(a.shape[-2:]) * eps)))


def _lstsq(a: Array, b: Array, rtol: float | None = None) -> dict[str, Array]:
    x, _, rank, values = linalg.lstsq(a, b, rtol)
    fit = {"solution": x, "rank": np.array(rank, np.int64), "singularValues": values}
    if a.shape[0] > rank:
        fit["residuals"] = ((a @ x - b) ** 2).sum(0).astype(x.dtype)
    return fit


def _halves_too(function: Reference) -> Reference:
    """NumPy has no decompositions of 16-bit floats. Ours are rounded from wider ones."""

    def reference(a: Array, *rest: Any) -> Any:
        if a.dtype not in FLOATS[2:]:
            return function(a, *rest)
        return function(a.astype(np.float64), *rest).astype(a.dtype)

    return reference


def _definite(f: Family, dtype: Any, shape: tuple[int, ...]) -> Array:
    """Small whole numbers and a heavy diagonal: well conditioned, with either triangle."""
    values = np.abs(f.array("int8", shape, "c", ties))
    return np.asarray(values + 4 * shape[-1] * np.eye(shape[-1], dtype=int)).astype(dtype)


def _square(f: Family) -> None:
    stacks = [_definite(f, dtype, (2, 5, 5)) for dtype in ALL[:-1]]
    shapes = ((1, 1), (2, 3, 2, 2), (0, 0), (3, 0, 0), (0, 4, 4), (70, 70), (400, 6, 6))
    stacks += [_definite(f, "float64", shape) for shape in shapes]
    stacks += [stacks[0].mT, stacks[1][::-1, ::-1, ::-1], np.broadcast_to(stacks[1][0], (3, 5, 5))]
    stacks += [np.ones((2, 3)), np.ones(3)]
    for a in stacks:
        f.case("Linalg.inv", [a], _halves_too(linalg.inv), BOUND)
        f.case("Linalg.eigvalsh", [a], _halves_too(linalg.eigvalsh), BOUND)
        f.case("Linalg.cholesky", [a], _halves_too(linalg.cholesky), BOUND)
        upper = _halves_too(lambda a, upper: linalg.cholesky(a, upper=upper))
        f.case("Linalg.cholesky", [a, True], upper, BOUND)
        if a.dtype in FLOATS[2:]:
            continue
        # NumPy takes the exponential of a logarithm, and loses as many epsilons as that is large.
        f.case("Linalg.det", [a / 4 if a.size > 4000 else a], linalg.det, close(1024))
        f.case("Linalg.slogdet", [a], _slogdet, BOUND)
        f.case("Linalg.eigh", [a], lambda a: {"eigenvalues": linalg.eigh(a)[0]}, BOUND)
        n = a.shape[-1]
        for shape in ((n,), (n, 3), (2, 1, 1, n, 2), (n + 1,)):
            f.case("Linalg.solve", [a, f.array("float32", shape, "stepped")], linalg.solve, BOUND)

    swapped, singular = np.array([[0.0, 2], [3, 1]]), np.array([[1.0, 2, 3], [2, 4, 6], [0, 1, 5]])
    for a in (swapped, singular, np.zeros((3, 3)), np.diag([1e200, 1e200, 1e-300])):
        f.case("Linalg.det", [a], linalg.det, close(1024))
        f.case("Linalg.slogdet", [a], _slogdet, BOUND)
    f.refuses("Linalg.inv", [singular], "ArithmeticException")
    f.refuses("Linalg.solve", [singular, singular], "ArithmeticException")
    f.refuses("Linalg.cholesky", [swapped], "ArithmeticException")

    for dtype, power in itertools.product(("float64", "int32", "uint8"), (0, 1, 2, 5, 6)):
        a = f.array(dtype, (2, 4, 4), "f", ties)
        f.case("Linalg.matrixPower", [a, power], linalg.matrix_power, EQUAL)
    f.case("Linalg.matrixPower", [stacks[1], -3], linalg.matrix_power, BOUND)
    f.case("Linalg.matrixPower", [np.ones((2, 3)), 1], linalg.matrix_power)


def _rectangular(f: Family) -> None:
    shapes = ((2, 9, 4), (2, 4, 9), (1, 1), (60, 25), (0, 3), (3, 0), (0, 3, 2))
    stacks = [
        f.array(dtype, shape) for dtype in (*FLOATS[:2], np.dtype("int16")) for shape in shapes
    ]
    stacks += [f.array("float64", (2, 9, 4), layout) for layout in LAYOUTS]
    deficient = f.array("float64", (9, 2), "c", ties) @ f.array("float64", (2, 5), "c", ties)
    for a in [*stacks, deficient, np.zeros((4, 3))]:
        f.case("Linalg.svdvals", [a], linalg.svdvals, BOUND)
        f.case("Linalg.svd", [a], lambda a: {"s": linalg.svdvals(a)}, BOUND)
        f.case("Linalg.trace", [a], linalg.trace, BOUND)
        if a.size == 0:
            continue
        f.case("Linalg.pinv", [a], _pinv, BOUND)
        f.case("Linalg.matrixRank", [a], linalg.matrix_rank)
        f.case("Linalg.matrixRank", [a, 0.5], lambda a, rtol: linalg.matrix_rank(a, rtol=rtol))
        one = a.reshape(-1, *a.shape[-2:])[0]
        for shape in (one.shape[:1], (one.shape[0], 3)):
            b = f.array(a.dtype, shape)
            f.case("Linalg.lstsq", [one, b], _lstsq, BOUND)
    # A cut is well conditioned only where the singular values have a gap.
    gapped = deficient + 1e-3 * f.array("float64", deficient.shape)
    f.case("Linalg.pinv", [gapped, 0.01], lambda a, rtol: linalg.pinv(a, rtol=rtol), BOUND)
    f.case("Linalg.lstsq", [gapped, f.array("float64", (9, 3)), 0.01], _lstsq, BOUND)
    for a in stacks[:2] + stacks[7:9] + stacks[10:14]:
        f.case("Linalg.qr", [a], lambda a: _qr(a, "reduced"), BOUND)
        f.case("Linalg.qr", [a, True], lambda a, _: _qr(a, "complete"), BOUND)
    f.refuses("Linalg.pinv", [deficient, -1.0], "IllegalArgumentException")


def _structured(f: Family) -> None:
    """Repeated and zero singular values, in matrices that are divided several times."""
    i, j = np.indices((134, 134))
    sparse = (7 * i * i + j * j * j) % 131 == 0
    dummies = np.hstack([i[:, :1] >= 0, i[:, :40] % 40 == j[:, :40], i[:, :9] % 9 == j[:, :9]])
    kinds = [j, (i + j) % 12, sparse, i // 5 == j // 5]
    for values in (*kinds, *(kind[:31, :31] for kind in kinds), dummies, dummies.T):
        a = values.astype(np.float64)
        f.case("Linalg.svdvals", [a], linalg.svdvals, BOUND)
        f.case("Linalg.matrixRank", [a], linalg.matrix_rank)
        f.case("Linalg.matrixRank", [a.astype(np.float32)], linalg.matrix_rank)
        f.case("Linalg.svdvals", [a.astype(np.float32)], linalg.svdvals, BOUND)
        f.case("Linalg.pinv", [a], _pinv, close(1024))
        if a.shape[0] == a.shape[1]:
            f.case("Linalg.eigh", [a], lambda a: {"eigenvalues": linalg.eigh(a)[0]}, BOUND)
    years = np.vander(np.arange(1995, 2025), 2).astype(np.float32)
    for a in (years, years.T):
        f.case("Linalg.pinv", [a], linalg.pinv, BOUND)


def _large(f: Family) -> None:
    """Both sides of the sizes at which panels, threads and cuSOLVER take over, and odd stacks."""
    for dtype, shape in itertools.product(FLOATS[:2], ((3, 19, 19), (260, 260))):
        n = shape[-1]
        definite = _definite(f, dtype, shape) / dtype.type(4 * n)
        a = definite[..., f.rng.permutation(n), :]
        f.case("Linalg.cholesky", [definite], linalg.cholesky, BOUND)
        f.case("Linalg.inv", [a], linalg.inv, BOUND)
        f.case("Linalg.solve", [a, f.array(dtype, (n, 5))], linalg.solve, BOUND)
        f.case("Linalg.det", [a], linalg.det, close(1024))
        singular, indefinite, infinite = a.copy(), definite.copy(), definite.copy()
        singular[..., n // 2] = 0
        indefinite[..., n - 1, n - 1] = -1
        infinite[..., n - 1, n - 1] = np.inf
        f.case("Linalg.slogdet", [singular], _slogdet, BOUND)
        f.refuses("Linalg.inv", [singular], "ArithmeticException")
        for unfit in (indefinite, infinite):
            f.refuses("Linalg.cholesky", [unfit], "ArithmeticException")
    stack = _definite(f, "float64", (6, 180, 180))[:, ::-1]
    f.case("Linalg.slogdet", [stack], _slogdet, BOUND)

    for dtype, shape in itertools.product(FLOATS[:2], ((3, 19, 13), (200, 130), (9000, 6))):
        a = f.array(dtype, shape)
        f.case("Linalg.qr", [a], lambda a: _qr(a, "reduced"), BOUND)
        f.case("Linalg.svd", [a.mT, False], lambda a, _: {"s": linalg.svdvals(a)}, BOUND)
        if a.ndim == 2:
            f.case("Linalg.lstsq", [a, f.array(dtype, (len(a), 2))], _lstsq, BOUND)
        square = a[..., : shape[-1], :].copy()
        f.case("Linalg.eigh", [square], lambda a: {"eigenvalues": linalg.eigh(a)[0]}, BOUND)
        square[..., -1, 0] = np.nan
        for method in ("qr", "svd", "eigvalsh", "pinv"):
            f.refuses(f"Linalg.{method}", [square], "ArithmeticException")


def _extreme(f: Family) -> None:
    """Scales at which a plain elimination, or a square, leaves the range of its dtype."""
    for dtype, n in itertools.product(FLOATS[:2], (12, 190)):
        base, most = _definite(f, dtype, (n, n)), np.finfo(dtype).maxexp - 12
        scales = np.where(np.arange(n) % 2, most, -most - 20)[:, None]
        x = f.array(dtype, (n, 2), "c", ties)
        # Powers of two keep small whole numbers exact, even where they are subnormal.
        a, b = np.ldexp(base, scales), np.ldexp(base @ x / 64, scales)
        f.case("Linalg.solve", [a, b], lambda a, _, x=x: (x / 64).astype(a.dtype), BOUND)
        for shift in (most, -most):
            f.case("Linalg.svdvals", [np.ldexp(base[:12, :12], shift)], linalg.svdvals, BOUND)


def _qr(a: Array, mode: Any) -> dict[str, Array]:
    return dict(zip("qr", linalg.qr(a, mode), strict=True))


def _norms(f: Family) -> None:
    def vector(x: Array, order: float, keep: bool, axes: tuple[int, ...]) -> Any:
        return linalg.vector_norm(x, axis=axes or tuple(range(x.ndim)), keepdims=keep, ord=order)

    def matrix(a: Array, order: str, keep: bool) -> Any:
        return linalg.matrix_norm(a, keepdims=keep, ord=MATRIX_NORMS[order])

    for dtype, layout in zip(ALL, itertools.cycle(LAYOUTS)):
        x = f.array(dtype, (2, 5, 7), layout)
        f.case("Linalg.norm", [x], like_float16(linalg.norm), BOUND)
        for order, axes in zip(
            (0.0, 1.0, 2.0, 3.0, -1.5, np.inf, -np.inf), itertools.cycle(((), (1,), (0, -1)))
        ):
            f.case("Linalg.vectorNorm", [x, order, order > 1, axes], like_float16(vector), BOUND)
    for dtype, (position, name) in itertools.product(FLOATS[:2], enumerate(MATRIX_NORMS)):
        f.case(
            "Linalg.matrixNorm", [f.array(dtype, (2, 5, 7)), name, position % 3 == 0], matrix, BOUND
        )
    f.refuses("Linalg.matrixNorm", [np.ones(3), "ONE"], "ShapeException")


def define(f: Family) -> None:
    _square(f)
    _rectangular(f)
    _structured(f)
    _large(f)
    _extreme(f)
    _norms(f)

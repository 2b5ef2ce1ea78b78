"""Solvers and decompositions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wide.table import Data, Machine, Row, real

_OF_ANY_SHAPE = {
    "qr": ("Linalg.qr(a)", "torch.linalg.qr(a)"),
    "svd": ("Linalg.svd(a, false)", "torch.linalg.svd(a, full_matrices=False)"),
    "svdvals": ("Linalg.svdvals(a)", "torch.linalg.svdvals(a)"),
}


def _near_identity(*shape: int, dtype: str, symmetric: bool = False) -> Data:
    """Well conditioned, with a determinant in range. Unless symmetric, its rows are shuffled."""
    n = shape[-1]

    def draw(rng: np.random.Generator) -> NDArray[Any]:
        noise = rng.standard_normal((min(math.prod(shape[:-2]), 64), n, n)) / (8 * math.sqrt(n))
        if symmetric:
            return np.asarray((np.eye(n) + noise + noise.mT).astype(dtype))
        return np.asarray((np.eye(n) + noise)[:, rng.permutation(n)].astype(dtype))

    return Data(draw, shape, dtype)


def _eliminations(*shape: int, dtype: str) -> Iterator[Row]:
    a, b = _near_identity(*shape, dtype=dtype), real(*shape[:-1], 16, dtype=dtype)
    definite = _near_identity(*shape, dtype=dtype, symmetric=True)
    yield Row("cholesky", [definite], "Linalg.cholesky(a)", "torch.linalg.cholesky(a)")
    yield Row("solve", [a, b], "Linalg.solve(a, b)", "torch.linalg.solve(a, b)")
    yield Row("inv", [a], "Linalg.inv(a)", "torch.linalg.inv(a)")
    yield Row("det", [a], "Linalg.det(a)", "torch.linalg.det(a)")


def _decompositions(m: Machine, *shape: int, dtype: str) -> Iterator[Row]:
    a = real(*shape, dtype=dtype)
    for name, (java, torch) in _OF_ANY_SHAPE.items():
        yield Row(name, [a], java, torch, compared=int(name == "svd"), tolerance=2e-3)
    if shape[-2] == shape[-1]:
        yield Row("eigh", [a], "Linalg.eigh(a)", "torch.linalg.eigh(a)", tolerance=2e-3)
        yield Row("eigvalsh", [a], "Linalg.eigvalsh(a)", "torch.linalg.eigvalsh(a)", tolerance=2e-3)
        a = _near_identity(*shape, dtype=dtype)
    # On a GPU, PyTorch has no driver that finds the rank and the singular values.
    torch = "torch.linalg.pinv(a) @ b" if m.gpu else "torch.linalg.lstsq(a, b, driver='gelsd')"
    b = real(*shape[:-1], 4, dtype=dtype)
    yield Row("lstsq", [a, b], "Linalg.lstsq(a, b)", torch, tolerance=2e-3)


def rows(m: Machine) -> Iterator[Row]:
    many = 16 if m.gpu else 1
    for dtype in ("float32", "float64"):
        for side in (32, 256, 1024):
            yield from _eliminations(side, side, dtype=dtype)
            yield from _decompositions(m, side, side, dtype=dtype)
        yield from _eliminations(2048, 2048, dtype=dtype)
    for stack in ((4096 * many, 4, 4), (256 * many, 32, 32), (16, 100, 100)):
        yield from _eliminations(*stack, dtype="float32")
        yield from _decompositions(m, *stack, dtype="float32")
    yield from _decompositions(m, 20_000, 50, dtype="float32")

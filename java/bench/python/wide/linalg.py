"""Solvers and decompositions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wide.table import Data, Machine, Row, complexes, real

_OF_ANY_SHAPE = {
    "qr": ("Linalg.qr(a)", "torch.linalg.qr(a)"),
    "svd": ("Linalg.svd(a, false)", "torch.linalg.svd(a, full_matrices=False)"),
    "svdvals": ("Linalg.svdvals(a)", "torch.linalg.svdvals(a)"),
}


def _noise(*shape: int, dtype: str) -> Data:
    return (complexes if "complex" in dtype else real)(*shape, dtype=dtype)


def _near_identity(*shape: int, dtype: str, symmetric: bool = False) -> Data:
    """Well conditioned, with a determinant in range. Unless symmetric, its rows are shuffled."""
    n = shape[-1]

    def draw(rng: np.random.Generator) -> NDArray[Any]:
        noise = rng.standard_normal((min(math.prod(shape[:-2]), 64), n, n)) / (8 * math.sqrt(n))
        if "complex" in dtype:
            noise = noise * np.exp(7j * rng.random(noise.shape))
        if symmetric:
            return np.asarray((np.eye(n) + noise + noise.conj().mT).astype(dtype))
        return np.asarray((np.eye(n) + noise)[:, rng.permutation(n)].astype(dtype))

    return Data(draw, shape, dtype)


def _eliminations(*shape: int, dtype: str) -> Iterator[Row]:
    a, b = _near_identity(*shape, dtype=dtype), _noise(*shape[:-1], 16, dtype=dtype)
    definite = _near_identity(*shape, dtype=dtype, symmetric=True)
    yield Row("cholesky", [definite], "Linalg.cholesky(a)", "torch.linalg.cholesky(a)")
    yield Row("solve", [a, b], "Linalg.solve(a, b)", "torch.linalg.solve(a, b)")
    yield Row("inv", [a], "Linalg.inv(a)", "torch.linalg.inv(a)")
    yield Row("det", [a], "Linalg.det(a)", "torch.linalg.det(a)")


def _decompositions(m: Machine, *shape: int, dtype: str) -> Iterator[Row]:
    a = _noise(*shape, dtype=dtype)
    for name, (java, torch) in _OF_ANY_SHAPE.items():
        if name == "qr" and "complex" in dtype:
            # MKL leaves a large R's last element complex, so Q's last column has another phase.
            java, torch = f'{java}.r().get("..., 0, :")', f"{torch}[1][..., 0, :]"
        yield Row(name, [a], java, torch, compared=int(name == "svd"), tolerance=2e-3)
    if shape[-2] == shape[-1]:
        yield Row("eigh", [a], "Linalg.eigh(a)", "torch.linalg.eigh(a)", tolerance=2e-3)
        yield Row("eigvalsh", [a], "Linalg.eigvalsh(a)", "torch.linalg.eigvalsh(a)", tolerance=2e-3)
        a = _near_identity(*shape, dtype=dtype)
    # On a GPU, PyTorch has no driver that finds the rank and the singular values.
    torch = "torch.linalg.pinv(a) @ b" if m.gpu else "torch.linalg.lstsq(a, b, driver='gelsd')"
    b = _noise(*shape[:-1], 4, dtype=dtype)
    yield Row("lstsq", [a, b], "Linalg.lstsq(a, b)", torch, tolerance=2e-3)


def _general(*shape: int, dtype: str) -> Iterator[Row]:
    a, b = _noise(*shape, dtype=dtype), _noise(*shape[:-1], 16, dtype=dtype)
    # Eigenvalues have no order, so the largest magnitude is compared.
    for name, java, peer in (("eig", ".eigenvalues()", "[0]"), ("eigvals", "", "")):
        call = f"linalg.{name}(a){peer}"
        torch, numpy = f"torch.{call}.abs().amax(-1)", f"np.abs(np.{call}).max(-1)"
        yield Row(name, [a], f"Linalg.{name}(a){java}.abs().max(-1)", torch, numpy)
    yield Row(
        "expm", [a], "Linalg.expm(a.div(4))", "torch.linalg.matrix_exp(a / 4)", tolerance=5e-3
    )
    a, definite = (_near_identity(*shape, dtype=dtype, symmetric=kind) for kind in (False, True))
    yield Row("lu", [a], "Linalg.luFactor(a)", "torch.linalg.lu_factor(a)")
    torch = "torch.linalg.solve_triangular(a, b, upper=False)"
    yield Row("solveTriangular", [definite, b], "Linalg.solveTriangular(a, b, false)", torch)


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
    for dtype in ("float32", "float64", "complex128"):
        for shape in ((32, 32), (256, 256), (512, 512), (1024, 4, 4)):
            yield from _general(*shape, dtype=dtype)
    for dtype in ("complex64", "complex128"):
        for shape in ((32, 32), (256, 256), (512, 512), (1024, 4, 4)):
            yield from _eliminations(*shape, dtype=dtype)
            yield from _decompositions(m, *shape, dtype=dtype)

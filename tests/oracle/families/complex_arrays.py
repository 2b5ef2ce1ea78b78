"""Complex numbers in reductions, scans, products, indexing and shaping."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from harness import COMPLEX, EQUAL, LAYOUTS, Array, Family, close, java, ties, with_nan

Function = Callable[..., Any]
Shapes = tuple[tuple[int, ...], tuple[int, ...]]

CUBE = (3, 5, 19)


def _magnitudes(z: Array, **how: Any) -> Array:
    return np.asarray(np.nansum(abs(z), **how))


def _unit(rng: np.random.Generator, dtype: np.dtype[Any], count: int) -> Array:
    """Factors whose products neither overflow nor vanish."""
    return np.asarray(np.exp(1j * rng.uniform(-3, 3, count) + rng.normal(0, 1e-3, count)), dtype)


def _reductions(f: Family) -> None:
    f.reduction("sum", np.sum, close(8, _magnitudes), dtypes=COMPLEX)
    others: dict[str, Function] = {
        "mean": np.mean,
        "prod": np.prod,
        "variance": np.var,
        "std": np.std,
        "norm1": lambda z, axis: abs(z).sum(axis),
        "norm2": lambda z, axis: np.sqrt((abs(z) ** 2).sum(axis)),
        "normMax": lambda z, axis: abs(z).max(axis),
    }
    skipping: dict[str, Function] = {
        "nanSum": np.nansum,
        "nanMean": np.nanmean,
        "nanProd": np.nanprod,
    }
    skipping |= {"nanVariance": np.nanvar, "nanStd": np.nanstd}
    counting: dict[str, Function] = {"any": np.any, "all": np.all, "countNonzero": np.count_nonzero}
    for dtype, axes in itertools.product(COMPLEX, ((), (1,), (0, -1))):
        for name, function in (others | skipping | counting).items():
            z = f.array(dtype, CUBE, "permuted", ties if name in counting else _unit)
            if name in skipping:
                z = np.where(np.isnan(f.array(dtype, CUBE, values=with_nan)), complex(1, np.nan), z)
            f.case(name, [z, axes], lambda z, axes, g=function: g(z, axis=axes or None), close(32))
    # Dense lines have a loop of their own from 12 elements on, and the longest is cut into parts.
    dense = {name: (others | skipping)[name] for name in ("mean", "variance", "nanMean")}
    for dtype, shape in itertools.product(COMPLEX, ((1, 11), (2, 12), (7, 47), (1, 33_001))):
        z = f.array(dtype, shape, values=_unit) + dtype.type(3 - 5j)
        for name, function in dense.items():
            f.case(name, [z, (1,)], function, close(4))
    for dtype in COMPLEX:
        for name in ("prod", "mean"):
            f.case(name, [f.array(dtype, ()), ()], lambda z, _: z)
        f.case("prod", [f.array(dtype, (0, 3)), True, (0,)], lambda z, *_: z.prod(0, keepdims=True))
        for name in ("min", "max", "median", "logSumExp", "nanMax"):
            f.refuses(name, [f.array(dtype, (3,)), ()], "DTypeException", op="sum")
        for name in ("sort", "argSort", "softmax", "argMax"):
            f.refuses(name, [f.array(dtype, (3,)), 0], "DTypeException", op="sum")
        f.case("covariance", [f.array(dtype, (4, 30))], np.cov, close(16))
        f.case("correlation", [f.array(dtype, (4, 30))], np.corrcoef, close(16))


def _scans(f: Family) -> None:
    scans: dict[str, Function] = {"cumsum": np.cumsum, "cumprod": np.cumprod}
    scans |= {"nanCumsum": np.nancumsum, "nanCumprod": np.nancumprod}
    for dtype, (name, function) in itertools.product(COMPLEX, scans.items()):
        for shape, axis in ((CUBE, 2), ((37, 70), 0), ((1500,), 0), ((0, 3), 0)):
            z = f.array(dtype, shape, values=_unit)
            if name.startswith("nan"):
                z.reshape(-1)[::7] = complex(np.nan, 1)
            f.case(name, [z, axis], function, close(64))
    for dtype in COMPLEX:
        z = f.array(dtype, CUBE, "stepped", ties)
        f.case(
            "cumsum",
            [z, 1, True],
            lambda z, *_: np.cumulative_sum(z, axis=1, include_initial=True),
            EQUAL,
        )
        long = f.array(dtype, (33_001,), values=ties)
        f.case("cumsum", [long, 0], np.cumsum, EQUAL)
        f.case("diff", [z, 1], lambda z, axis: np.diff(z, axis=axis))


def _products(f: Family) -> None:
    check = close(4, lambda a, b: abs(a) @ abs(b))
    # Tiny, then with either factor the larger, with vectors, in stacks, and empty.
    shapes: list[Shapes] = [((4, 4), (4, 8)), ((3, 43), (43, 1))]
    shapes += [((33, 40), (40, 29)), ((70, 40), (40, 3))]
    shapes += [((3, 40), (40, 70)), ((6, 1, 9, 20), (3, 20, 11)), ((2, 20), (5, 20, 31))]
    vectors: list[Shapes] = [((70, 40), (40,)), ((40,), (40, 70))]
    vectors += [((n,), (n,)) for n in (15, 16, 53, 1030, 16384, 40001)]
    vectors += [
        ((7, 1, 50), (7, 50, 1)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
        ((900, 2, 2), (900, 2, 2)),
        ((5, 4, 3), (5, 3, 2)),
        ((5, 2, 7), (5, 7, 3)),
    ]
    for dtype in COMPLEX:
        for (left, right), layouts in itertools.product(
            (*shapes, *vectors), ("cc", "ff", "cf", "fc")
        ):
            if len(left) + len(right) > 2 or layouts == "cc":
                factors = [f.array(dtype, left, layouts[0]), f.array(dtype, right, layouts[1])]
                f.case("mmul", factors, np.matmul, check)
        for (left, right), layout in itertools.product((*shapes[2:5], vectors[4]), LAYOUTS[2:]):
            f.case(
                "mmul",
                [f.array(dtype, left, layout), f.array(dtype, right, layout)],
                np.matmul,
                check,
            )
        for (left, right), other in itertools.product(
            shapes[:5], ("float32", "float64", "int8", "complex64")
        ):
            for layout in ("c", "f"):
                f.case(
                    "mmul",
                    [f.array(dtype, left, layout), f.array(other, right, layout)],
                    np.matmul,
                    check,
                )
                f.case(
                    "mmul",
                    [f.array(other, left, layout), f.array(dtype, right, layout)],
                    np.matmul,
                    check,
                )
        for m, k, n in ((150, 200, 170), (1, 50, 301), (7, 300, 2)):
            f.case("mmul", [f.array(dtype, (m, k)), f.array(dtype, (k, n))], np.matmul, check)
        reals = f.array(dtype, (97, 100)).real
        f.case("mmul", [f.array(dtype, (2, 5, 97)), reals], np.matmul, check)
        a, b = (f.array(dtype, (4, 6, 3), values=ties) for _ in range(2))
        f.case("vecdot", [a, b], np.vecdot, EQUAL)
        f.case("cross", [a, b], np.cross, EQUAL)
        f.case("outer", [a, b[0]], np.outer, EQUAL)
        f.case("trace", [a], np.trace, EQUAL)
        f.case("tensordot", [a, b.T, 1], np.tensordot, EQUAL)
        for text in ("ijk,ilk->jl", "ijk,ijk->i", "ijk,abc->kc"):
            f.case("Tensors.einsum", [text, [a, b]], lambda text, xs: np.einsum(text, *xs), EQUAL)
        out = f.array(dtype, (4, 4), "f")
        f.case(
            "mmul",
            [a[:, 0], b[:, 0].T, out],
            lambda a, b, out: np.matmul(a, b, out=out),
            EQUAL,
            writes=2,
        )


def _put(z: Array, index: Any, values: Any) -> None:
    z[index] = values


def _indexing(f: Family) -> None:
    for dtype, rows in itertools.product(COMPLEX, (9, 5000)):
        z, picks = f.array(dtype, (rows, 7), values=ties), f.rng.integers(-rows, rows, rows + 4)
        at, values = (
            java("Index.of", picks, value=picks),
            f.array(dtype, (rows + 4, 7), values=ties),
        )
        for table in (z, np.asfortranarray(z)):
            f.case("take", [table, picks, 0], np.take)
        f.case("takeAlongAxis", [z, f.rng.integers(0, 7, (rows, 3)), 1], np.take_along_axis)
        f.case("put", [z, at, values], _put, writes=0)
        f.case("put", [z, at, 2.5], _put, writes=0)
        f.case("addAt", [z, at, values], np.add.at, EQUAL, writes=0)
        f.case(
            "addAt",
            [z[:3, 0], java("Index.of", picks % 3, value=picks % 3), values[:, 0]],
            np.add.at,
            EQUAL,
            writes=0,
        )
        mask = java("Index.of", z.real > 0, value=z.real > 0)
        f.case("get", [z, mask], lambda z, mask: z[mask])
        f.case("put", [z, mask, values[0, 0]], _put, writes=0)
        f.case("nonzero", [z], np.nonzero)
        f.refuses("put", [z.real.copy(), at, values], "DTypeException")
        f.case(
            "Tensors.concat",
            [1, [z, z[:, :2], z.real.astype(np.float32)]],
            lambda axis, xs: np.concatenate(xs, axis),
        )
        f.case("repeat", [z, 2, 1], np.repeat)
        f.case("roll", [z, 3, 0], np.roll)
        f.case("tril", [z, 1], np.tril)
        f.case(
            "pad",
            [z, [[1, 2], [0, 3]], -1.5],
            lambda z, widths, v: np.pad(z, widths, constant_values=v),
        )
        f.case(
            "pad",
            [z, [[1, 2], [2, 3]], "REFLECT"],
            lambda z, widths, _: np.pad(z, widths, "reflect"),
        )
        f.case("isClose", [z, values[:rows] * 1e-9 + z], np.isclose)


def define(f: Family) -> None:
    _reductions(f)
    _scans(f)
    _products(f)
    _indexing(f)

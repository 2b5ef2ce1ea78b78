"""NumPy's functions that Java composes of other ops, and partitions."""

from typing import Any

import numpy as np
from scipy import integrate, special

from harness import (
    ALL,
    EQUAL,
    LAYOUTS,
    Array,
    Family,
    anything,
    between,
    close,
    specials,
    ties,
    tolerance,
    ulp,
    with_nan,
)

DOUBLE, SINGLE = np.dtype(np.float64), np.dtype(np.float32)


def define(f: Family) -> None:
    calculus(f)
    interpolation(f)
    polynomials(f)
    summaries(f)
    order(f)
    arrangement(f)
    formulas(f)


def calculus(f: Family) -> None:
    x, places = f.array(DOUBLE, (6, 7)), np.cumsum(f.rng.uniform(0.5, 2, 7))
    for y, axis in ((x, 0), (x[0, :2], 0), (x[0, :1], 0), (f.array(np.int32, (2,)), -1)):
        f.case("gradient", [y, 0.5, axis], lambda y, h, k: np.gradient(y, h, axis=k), close(2))
    f.case("gradient", [x, 0.3, 1], lambda y, h, k: np.gradient(y, h, axis=k), close(2))
    f.case("gradient", [x, places, 1], lambda y, x, k: np.gradient(y, x, axis=k), close(16))
    f.case("gradient", [x, places, 0], lambda y, x, k: np.gradient(y, x, axis=k))
    for y in (x, x[:2], x[:1], x[:0], f.array(np.int32, (6, 7)), f.array("complex64", (6, 7))):
        f.case("trapezoid", [y, 0], lambda y, k: np.trapezoid(y, axis=k), close(8))
    for at in (places, f.array(DOUBLE, (6, 7))):
        f.case("trapezoid", [x, at, -1], lambda y, x, k: np.trapezoid(y, x, axis=k), close(8))
    f.case("trapezoid", [x, 0.3, -1], lambda y, h, k: np.trapezoid(y, dx=h, axis=k), close(8))
    for big in (np.full(1000, 1e36, np.float32), np.full(1000, 1e306)):
        f.case("trapezoid", [big, 1e-3, 0], lambda y, h, _: np.trapezoid(y, dx=h), close(8))
    f.refuses("trapezoid", [x, places, 0], "ShapeException")
    cumulative = integrate.cumulative_trapezoid
    f.case(
        "cumulativeTrapezoid", [x, places, 1], lambda y, x, _: cumulative(y, x, initial=0), close(8)
    )
    f.case("unwrap", [x * 4, 1], lambda x, k: np.unwrap(x, axis=k), close(8))
    halves = np.array([[0.0, 2, 4, 2, 8, 2, 2]] * 6)
    f.case(
        "unwrap", [halves, 4.0, 1], lambda x, period, k: np.unwrap(x, period=period, axis=k), EQUAL
    )


def interpolation(f: Family) -> None:
    xp = np.array([-2.0, -1, 0, 0, 0.5, 1, 2, 3])
    x = np.r_[f.rng.uniform(-3, 4, 40), xp, np.nan, np.inf, -np.inf]
    for fp in (f.array(DOUBLE, (8,)), np.array([np.inf, np.inf, 1, 2, np.nan, 3, -np.inf, 1])):
        f.case("interp", [x, xp, fp], np.interp, close(2))
    f.case("interp", [x, xp, xp**2, -7.0, np.nan], np.interp, close(2))
    inf = np.inf
    for ends in ([-inf, 0, inf], [-inf, -inf, -1, 2, inf, inf], [-inf, 1], [1, inf], [-inf, inf]):
        rising = np.arange(1.0, len(ends) + 1)
        for fp in (rising, np.ones(len(ends)), np.r_[inf, rising[1:]]):
            f.case("interp", [x, np.array(ends), fp], np.interp, close(2))
    f.case("interp", [x[:-3], xp[:1], xp[1:2]], np.interp)
    f.case("interp", [x, xp[:0], xp[:0]], np.interp)
    f.case("interp", [x, xp, xp[1:]], np.interp)


def polynomials(f: Family) -> None:
    x, weights = f.rng.uniform(0, 100, 30), f.rng.uniform(0.5, 2, 30)
    near = tolerance(1e-9)
    for y in (f.array(DOUBLE, (30,)), f.array(DOUBLE, (30, 2))):
        f.case("Polynomials.polyfit", [x, y, 4], np.polyfit, near)
    weighted = [x, y, 2, weights]
    f.case("Polynomials.polyfit", weighted, lambda x, y, n, w: np.polyfit(x, y, n, w=w), near)
    f.case("Polynomials.polyfit", [x, y, -1], np.polyfit)
    f.refuses("Polynomials.polyfit", [x, y[1:], 1], "ShapeException")
    for count in (0, 1, 3, 19):
        f.case("Polynomials.polyval", [f.array(DOUBLE, (count,)), x / 100], np.polyval, close(16))
    p = f.array(np.int64, (3,))
    f.case("Polynomials.polyval", [p, f.array(np.int64, (30,))], np.polyval)
    f.case("Polynomials.polyder", [p], np.polyder)
    f.case("Polynomials.polyint", [p], np.polyint)
    for columns in (0, 1, 4):
        f.case("Polynomials.vander", [x, columns], np.vander, ulp(2))


def summaries(f: Family) -> None:
    x = f.array(DOUBLE, (3, 4, 5))
    for shape, axes in (((3, 4, 5), ()), ((4,), (1,)), ((5, 3), (-1, 0)), ((5,), (1,))):
        weights = f.array(DOUBLE, shape, values=between(0.5, 2))
        f.case("average", [x, weights, axes], lambda x, w, k: np.average(x, k or None, w), close(8))
    counts = np.array([1, 0, 2, 5])
    f.case(
        "average",
        [counts + 3, counts, True, (0,)],
        lambda x, w, *_: np.average(x, 0, w, keepdims=True),
    )
    f.case("ptp", [x, (1,)], np.ptp)

    def counted(x: Array, y: Array, *bins: Any) -> Any:
        weights = bins[2] if bins[2:] else None
        counts, rows, columns = np.histogram2d(x, y, list(bins[:2]), weights=weights)
        counts = counts.astype(np.int64) if weights is None else counts
        return {"counts": counts, "xEdges": rows, "yEdges": columns}

    a, b = f.array(DOUBLE, (500,), values=ties), f.array(DOUBLE, (500,), values=with_nan)
    rows, columns = np.array([-2.0, 0, 0, 1, 2]), np.array([-1.0, 0.5, 1])
    f.case("histogram2d", [a, np.nan_to_num(b), 6, 3], counted)
    f.case("histogram2d", [a, b, rows, columns], counted)
    f.case("histogram2d", [a, b, rows, columns, a + 9], counted)
    f.case("histogram2d", [a[:0], b[:0], 2, 2], counted)
    f.case("histogram2d", [a, b, 2, 2], counted)
    f.case("histogram2d", [a, b, rows[::-1], columns], counted)
    f.case("histogram2d", [a, b[1:], rows, columns], counted)


def partitioning(x: Array, kth: int, axis: int) -> Array:
    """A stable sort by each element's side of NumPy's."""
    pivot = np.take(np.partition(x.astype(np.longdouble), kth, axis), [kth], axis)
    sides = np.where(np.isnan(pivot), x != x, 1 + (x > pivot) + (x != x) - (x < pivot))
    return np.argsort(sides, axis, kind="stable")


def order(f: Family) -> None:
    lines = [(f.array(SINGLE, (3, 5, 19), how, anything), 2, 1) for how in LAYOUTS[:2]]
    lines += [(f.array(SINGLE, (99,), values=with_nan), kth, 0) for kth in (0, 50, 95, -1)]
    lines += [(f.array(dtype, (99,), values=ties), 40, 0) for dtype in (DOUBLE, ALL[2], np.int64)]
    lines += [(f.array(SINGLE, (70_001,), values=ties), 30_000, 0), (np.ones((0, 3)), 1, 1)]
    for x, kth, axis in lines:
        f.case("argPartition", [x, kth, axis], partitioning)
        f.case(
            "partition",
            [x, kth, axis],
            lambda x, *k: np.take_along_axis(x, partitioning(x, *k), k[1]),
        )
    for kth in (3, -4):
        f.refuses("partition", [np.ones(3), kth, 0], "IndexOutOfBoundsException")

    keys = [f.array(dtype, (4, 50), values=ties) for dtype in (SINGLE, np.int64, SINGLE)]
    for chosen in (keys, keys[:1], [keys[0], keys[1][:2]]):
        f.case("Tensors.lexSort", [-1, chosen], lambda axis, keys: np.lexsort(keys, axis))
    a, b = (
        np.r_[f.array(DOUBLE, (9,), values=ties), np.nan, 0.5],
        np.array([[1.0, 7], [np.nan, -2]]),
    )
    for name in ("union1d", "intersect1d", "setDiff1d", "setXor1d"):
        f.case(name, [a, b], getattr(np, name.lower()))


def arrangement(f: Family) -> None:
    x = f.array(SINGLE, (3, 4, 5))
    for turns in range(-1, 4):
        f.case("rot90", [x, turns, 2, 0], lambda x, turns, *axes: np.rot90(x, turns, axes))
    f.case("rot90", [x, 1, 1, -2], lambda x, turns, *axes: np.rot90(x, turns, axes))
    for indices in (np.array([0, -1, 0]), np.array([True, False, False, True]), np.array([4])):
        f.case("delete", [x, indices, 1], np.delete)
    for position in (0, -1, 3, 4):
        f.case("insert", [x, position, x[0], 0], np.insert)
    f.case("insert", [x, 2, x[:, :2], 1], lambda x, i, values, k: np.insert(x, [i], values, k))
    f.case("kron", [x[0], x[:2, :2, :3]], np.kron)
    flat = np.array([[0, 59], [17, 31]])
    for positions in (flat, flat + 1):
        f.case(
            "unravelIndex", [positions, x.shape], lambda i, shape: list(np.unravel_index(i, shape))
        )
    for shape in ((3, 4, 5), (3, 4, 4), (3, 4)):
        indices3 = list(np.unravel_index(flat, x.shape))
        f.case(
            "Tensors.ravelMultiIndex", [[i.copy() for i in indices3], shape], np.ravel_multi_index
        )
    f.case("Tensors.logspace", [DOUBLE, -2.0, 3.0, 6], lambda _, *a: np.logspace(*a), ulp(2))
    for start, stop, count in ((0.3, 700.0, 6), (-8.0, -1.0, 6), (2.0, 3.0, 1), (0.0, 1.0, 6)):
        arguments = [DOUBLE, start, stop, count]
        f.case("Tensors.geomspace", arguments, lambda _, *a: np.geomspace(*a), tolerance(4e-15))
    for shapes in ([(3, 1), (2, 1, 0)], [(2,), (3,)]):
        f.case("Tensors.broadcastShapes", [shapes], lambda all: list(np.broadcast_shapes(*all)))


def formulas(f: Family) -> None:
    """Each has one array, since it is a kernel of its own on a GPU."""
    x = np.r_[3 * f.rng.standard_normal(50), 0, 1e-12, -1e-12, 30, -30, 800, -800, np.nan]
    near = tolerance(1e-15)

    def softplus(x: Array) -> Any:
        return np.logaddexp(x, 0)

    def elu(x: Array, alpha: float) -> Any:
        return np.where(x > 0, x, alpha * np.expm1(x))

    for name, function, *more in (
        ("exp2", np.exp2),
        ("rsqrt", lambda x: x**-0.5),
        ("deg2rad", np.deg2rad),
        ("rad2deg", np.rad2deg),
        ("heaviside", np.heaviside, 0.5),
        ("softplus", softplus),
        ("logSigmoid", special.log_expit),
        ("leakyRelu", lambda x, slope: np.where(x > 0, x, slope * x), 0.1),
        ("elu", elu, 0.7),
        ("selu", lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772)),
        ("mish", lambda x: x * np.tanh(softplus(x))),
        ("softsign", lambda x: x / (1 + abs(x))),
        ("hardSigmoid", lambda x: np.clip(x + 3, 0, 6) / 6),
        ("hardSwish", lambda x: x * np.clip(x + 3, 0, 6) / 6),
    ):
        f.case(str(name), [x, *more], function, near)
    f.case("sinc", [x], np.sinc, close(2))
    f.case(
        "logit", [np.r_[f.rng.random(52), 0, 1, 0.5, 0.5 + 1e-9, 1e-300, 2]], special.logit, near
    )
    f.case("xlogy", [np.trunc(x), x[::-1] - 1e-12], special.xlogy, near)
    f.case("deg2rad", [np.arange(58, dtype=np.int16)], np.deg2rad, ulp(1))
    for decimals in (2, -1):
        f.case("round", [x * 9, decimals], np.round)
        f.case("round", [np.arange(-29, 29, dtype=np.int32), decimals], np.round)
    f.case("nanToNum", [specials(SINGLE)], np.nan_to_num)
    f.case(
        "nanToNum", [specials(SINGLE), 1.0, 2.0, 3.0], lambda x, *to: np.nan_to_num(x, True, *to)
    )
    for dtype in (SINGLE, np.dtype(np.int32)):
        f.case("fmod", [grid.ravel() for grid in np.meshgrid(*[specials(dtype)] * 2)], np.fmod)

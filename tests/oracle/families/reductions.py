"""Reductions over axes, and their forms that skip NaN."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from harness import (
    ALL,
    EQUAL,
    FLOATS,
    INTEGERS,
    Array,
    Family,
    anything,
    between,
    close,
    like_float16,
    specials,
    ties,
    with_nan,
)

Reference = Callable[..., Any]

# The forms that skip NaN share their integer kernels with the plain ones.
SOME = (*FLOATS, np.dtype(np.int16))


def as_float(x: Array) -> Array:
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def magnitudes(x: Array, **how: Any) -> Any:
    return np.nansum(np.abs(as_float(x)), **how)


def mean_magnitude(x: Array, **how: Any) -> Any:
    return np.nanmean(np.abs(as_float(x)), **how)


def near_one(rng: np.random.Generator, dtype: np.dtype[Any], count: int) -> Array:
    """Factors whose product stays in range, or odd integers, whose product wraps but is never 0."""
    if dtype in FLOATS:
        factors = np.exp(rng.uniform(-0.01, 0.01, count)) * rng.choice([-1, 1], count)
        return np.asarray(factors).astype(dtype)
    return (2 * between(0, 3)(rng, dtype, count) + 1).astype(dtype)


def near_one_or_nan(rng: np.random.Generator, dtype: np.dtype[Any], count: int) -> Array:
    holes = np.isnan(with_nan(rng, dtype, count))
    return np.where(holes, np.nan, near_one(rng, dtype, count)).astype(dtype)


def mostly(value: int) -> Callable[..., Array]:
    def draw(rng: np.random.Generator, dtype: np.dtype[Any], count: int) -> Array:
        return np.where(rng.random(count) < 0.05, 1 - value, value).astype(dtype)

    return draw


def log_sum_exp(x: Array, **how: Any) -> Any:
    x = as_float(x)
    shape = np.sum(x, **how).shape
    if x.size == 0:
        return np.full(shape, -np.inf, x.dtype)
    return np.asarray(special.logsumexp(x.astype(np.float64), **how), x.dtype).reshape(shape)


def positions(f: Family, method: str, function: Reference) -> None:
    for values in (ties, with_nan):
        for x in f.operands(ALL if values is ties else FLOATS, values):
            f.case(method, [x], like_float16(function))
            for axis in range(x.ndim):
                f.case(method, [x, axis], like_float16(function))
    x = f.array(np.float32, (4, 5))
    f.case(method, [x, True, -1], lambda x, keep, axis: function(x, axis, keepdims=keep))
    f.case(method, [x, 2], function)
    for dtype in INTEGERS:
        f.case(method, [np.tile(specials(dtype), 9)], function)
    late = np.arange(150_000).reshape(3, -1) % 70_000 > 60_000
    for flags in (late, ~late, late.T, ~late.T):
        f.case(method, [flags], function)
        f.case(method, [flags, 1], function)
    for value in (np.inf, -np.inf, np.nan):
        f.case(method, [np.full((40, 50), value), 0], function)
        f.case(method, [np.full((40, 50), value), 1], function)


def define(f: Family) -> None:
    f.reduction("sum", np.sum, close(4, magnitudes))
    f.reduction("sum", np.sum, dtypes=INTEGERS, values=anything)
    f.reduction("mean", np.mean, close(4, mean_magnitude))
    # A product has one rounding for each factor, and these add up like a random walk.
    f.reduction("prod", np.prod, close(64), values=near_one)
    f.reduction("nanSum", np.nansum, close(4, magnitudes), dtypes=SOME, values=with_nan)
    f.reduction("nanMean", np.nanmean, close(4, mean_magnitude), dtypes=SOME, values=with_nan)
    f.reduction("nanProd", np.nanprod, close(64), dtypes=SOME, values=near_one_or_nan)
    for factors in (np.arange(1000.0), np.tile([2.0**600, 2.0**-600], 50)):
        f.case("prod", [factors, ()], lambda x, _: np.prod(x))

    for name, function in (("min", np.min), ("max", np.max)):
        f.reduction(name, function, EQUAL)
        f.reduction(name, function, EQUAL, values=anything)
    f.reduction("nanMin", np.nanmin, EQUAL, dtypes=SOME, values=anything)
    f.reduction("nanMax", np.nanmax, EQUAL, dtypes=SOME, values=anything)
    positions(f, "argMin", np.argmin)
    positions(f, "argMax", np.argmax)
    positions(f, "nanArgMin", np.nanargmin)
    positions(f, "nanArgMax", np.nanargmax)

    f.reduction("any", np.any, values=mostly(0))
    f.reduction("all", np.all, values=mostly(1))
    f.reduction("countNonzero", partial(int64, np.count_nonzero), values=anything)

    f.reduction("norm1", lambda x, **how: np.abs(as_float(x)).sum(**how), close(4))
    f.reduction("norm2", lambda x, **how: np.sqrt(np.square(as_float(x)).sum(**how)), close(4))
    f.reduction(
        "normMax", lambda x, **how: np.abs(as_float(x)).max(initial=0, **how), values=anything
    )
    f.reduction("logSumExp", log_sum_exp, close(4, lambda x, **how: 1 + abs(log_sum_exp(x, **how))))

    # A GPU groups the rows of narrow columns, where their number allows.
    for dtype, shape, axes in (
        (np.float32, (64, 2048, 2), (0, 1)),
        (np.float32, (64, 2048, 2), (1,)),
        (np.float32, (90_000, 3), (0,)),
        (np.float32, (90_001, 3), (0,)),
        (np.float16, (45_000, 6), (0,)),
    ):
        x = f.array(dtype, shape)
        f.case("sum", [x, axes], partial(over, np.sum), close(4, partial(over, magnitudes)))
        f.case("mean", [x, axes], partial(over, np.mean), close(4, partial(over, mean_magnitude)))

    pairs = np.stack(np.meshgrid(*[[np.nan, np.inf, -np.inf, 0.0, 1000.0]] * 2)).reshape(2, -1)
    for name, special_case in (("sum", np.sum), ("prod", np.prod), ("logSumExp", log_sum_exp)):
        f.case(name, [pairs, (0,)], partial(over, special_case), close(4))


def int64(function: Reference, x: Array, **how: Any) -> Array:
    return np.asarray(function(x, **how), np.int64)


def over(function: Reference, x: Array, axes: tuple[int, ...]) -> Any:
    return function(x, axis=axes)

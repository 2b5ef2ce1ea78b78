"""Spread, quantiles, histograms and covariance."""

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from families.reductions import SOME, as_float
from harness import (
    BOOL,
    EQUAL,
    FLOATS,
    INTEGERS,
    Array,
    Check,
    Family,
    between,
    close,
    like_float16,
    moderate,
    ties,
    ulp,
    with_nan,
)

Reference = Callable[..., Any]


def largest(x: Array, *_: Any, **__: Any) -> Any:
    return np.nanmax(np.abs(as_float(x)), initial=0)


def corrected(function: Reference, x: Array, axes: Any, keep: bool, correction: float) -> Any:
    return function(x, axes, ddof=correction, keepdims=keep)


def quantile(function: Reference, x: Array, q: Any, keep: bool, axes: tuple[int, ...]) -> Array:
    """NumPy's values, in the dtype that it gives for a single quantile."""
    values = function(x.astype(np.float64), q, axes or None, keepdims=keep)
    return np.asarray(values, as_float(x).dtype)


def median(function: Reference, x: Array, **how: Any) -> Array:
    if x.size == 0:
        return np.full(np.sum(x, **how).shape, np.nan, as_float(x).dtype)
    return np.asarray(function(x.astype(np.float64), **how), as_float(x).dtype)


def histogram(x: Array, bins: Any, *rest: Any) -> dict[str, Array]:
    more = {"weights": rest[0]} if len(rest) == 1 else {"range": rest or None}
    counts, edges = np.histogram(x, bins, **more)
    return {"counts": counts, "edges": edges}


def spread_scale(function: Reference, x: Array, **how: Any) -> Any:
    """The largest result. NumPy may give a constant line a rounding error, where 0 is right."""
    x = x.astype(np.float64)
    results = np.asarray(function(x, **how))
    size = results.max(initial=0, where=np.isfinite(results))
    constant = np.nanmax(x, initial=-np.inf, **how) == np.nanmin(x, initial=np.inf, **how)
    return np.fmax(size, np.where(constant, results / (8 * np.finfo(np.float64).eps), 0))


def spread(f: Family) -> None:
    def check(function: Reference) -> Check:
        return close(8, partial(spread_scale, function))

    f.reduction("variance", np.var, check(np.var))
    f.reduction("std", np.std, check(np.std), dtypes=SOME)
    f.reduction("nanVariance", np.nanvar, check(np.nanvar), dtypes=SOME, values=with_nan)
    f.reduction("nanStd", np.nanstd, check(np.nanstd), dtypes=SOME, values=with_nan)
    forms = {"variance": np.var, "std": np.std, "nanVariance": np.nanvar, "nanStd": np.nanstd}
    for name, function in forms.items():
        x = f.array(np.float64, (5, 70), values=with_nan)
        for correction in (1.0, 2.5, 5.0, 9.0):
            f.case(name, [x, (0,), True, correction], partial(corrected, function), close(8))


def quantiles(f: Family) -> None:
    f.reduction("median", partial(median, np.median), EQUAL)
    f.reduction("median", partial(median, np.median), EQUAL, dtypes=FLOATS[:1], values=with_nan)
    f.reduction("nanMedian", partial(median, np.nanmedian), EQUAL, dtypes=SOME, values=with_nan)
    forms = (("quantile", np.quantile, moderate), ("nanQuantile", np.nanquantile, with_nan))
    for name, function, values in forms:
        reference, check = like_float16(partial(quantile, function)), close(2, largest)
        for i, x in enumerate(x for x in f.operands(SOME, values) if x.size):
            axes = ((), (0,), (-1,), (0, 2))[i % (4 if x.ndim == 3 else 3 if x.ndim else 1)]
            f.case(name, [x, 0.3, i % 2 == 0, axes], reference, check)
            f.case(f"{name}s", [x, [1.0, 0.0, 0.62, 0.25], i % 3 == 0, axes], reference, check)
        for q in (-0.1, 1.1, np.nan):
            f.case(name, [np.arange(3.0), q, False, ()], reference)


def long_quantiles(f: Family) -> None:
    """A GPU selects a few fractions of a long line, and sorts it for more."""
    for dtype, shape, values in (
        (np.float32, (2, 2048), with_nan),
        (np.float64, (1, 40_002), with_nan),
        (np.float16, (3, 5001), with_nan),
        (np.int8, (2, 3000), ties),
        (np.int64, (1, 2050), between(-(2**40), 2**40)),
    ):
        x = f.array(dtype, shape, "stepped", values)
        for fractions in ([0.0, 0.4, 1.0], [*np.linspace(0, 1, 18).tolist()]):
            reference = partial(quantile, np.nanquantile)
            f.case("nanQuantiles", [x, fractions, False, (1,)], reference, close(2, largest))


def exact_quantile(line: list[float], q: str) -> float:
    """In fractions, where NumPy subtracts infinities or overflows."""
    ordered = sorted(value for value in line if not math.isnan(value))
    place = Fraction(q) * (len(ordered) - 1)
    a, b = ordered[math.floor(place)], ordered[math.ceil(place)]
    if math.isinf(a) or math.isinf(b):
        return a + b
    return float(Fraction(a) + (Fraction(b) - Fraction(a)) * (place % 1))


def extreme_quantiles(f: Family) -> None:
    inf, fractions = math.inf, ("0", "0.07", "0.25", "0.29", "0.5", "0.75", "1")
    lines = [[1, 5, inf], [-inf, 1, 5], [inf], [inf, inf], [-inf, -inf, 2], [-inf, inf], [1, inf]]
    lines += [[3] * 8 + [inf] * 93, [-inf] * 29 + [3] * 72]
    cases = [*itertools.product(lines, FLOATS), ([-(2.0**1023), 2.0**1023], FLOATS[1])]
    for line, dtype in cases:
        answers = np.array([exact_quantile(line, q) for q in fractions]).astype(dtype)
        check = ulp(2) if max(line) == 2.0**1023 else EQUAL
        for name, more in (("quantile", []), ("nanQuantile", [math.nan])):
            x = np.array([*more, *line[::-1]]).astype(dtype)
            f.case(f"{name}s", [x, [*map(float, fractions)]], partial(given, answers), check)
            f.case(name, [x, 0.5], partial(given, answers[4]), EQUAL)


def given(answer: Any, *_: Any) -> Any:
    return answer


def large_integer_histograms(f: Family) -> None:
    def counted(x: Array, edges: Array) -> dict[str, Array]:
        bins = [*itertools.pairwise(edges.tolist())]
        bins[-1] = (bins[-1][0], bins[-1][1] + 1)
        counts = [sum(low <= n < high for n in x.tolist()) for low, high in bins]
        return {"counts": np.array(counts), "edges": edges}

    near = [2**60 + step for step in range(9)]
    for values, ends in itertools.product((np.int64, np.uint64), repeat=2):
        x = np.array([*near, -1 if values is np.int64 else 2**64 - 1], values)
        f.case("histogram", [x, np.array(near[1:-1:2], ends)], counted)
        limits = np.iinfo(ends)
        f.case("histogram", [x, np.array([limits.min, near[4], limits.max], ends)], counted)


def histograms(f: Family) -> None:
    f.case("histogram", [np.array([1e8, 1e8 + 8], np.float32), 10], histogram)
    uneven = np.array([-5, -1, -1, 0, 0.25, 2, np.inf])
    for x in f.operands((*FLOATS[:2], *INTEGERS)):
        f.case("histogram", [x, 7], histogram)
        f.case("histogram", [x, 10, -1.0, 2.0], histogram)
        f.case("histogram", [x, uneven], histogram)
    for dtype in FLOATS[:2]:
        tenths = (np.arange(-5, 106) / 10).astype(dtype)
        f.case("histogram", [tenths, 110], histogram)
        f.case("histogram", [tenths, 100, 0.0, 10.0], histogram)
    for x in f.operands(FLOATS[:1], with_nan):
        f.case("histogram", [x, 4], histogram)
        f.case("histogram", [x, 4, 1.0, 1.0], histogram)
        f.case("histogram", [x, uneven, f.array(np.float64, x.shape, "f", ties)], histogram, EQUAL)
    x = np.arange(5.0)
    for rest in ([0], [3, 2.0, 1.0], [3, 0.0, np.inf], [uneven[::-1]], [uneven, x[1:]]):
        f.case("histogram", [x, *rest], histogram)

    for x in f.operands((*INTEGERS, BOOL), between(0, 40), large=False):
        f.case("bincount", [x], lambda x: np.bincount(x.astype(np.int64)))
    many = f.array(np.int32, (300_007,), "reversed", between(0, 99))
    weights = f.array(np.float32, many.shape, values=ties)
    f.case("bincount", [many, 120], lambda x, least: np.bincount(x, minlength=least))
    f.case("bincount", [many, weights], np.bincount, EQUAL)
    f.case("bincount", [many, weights, 3], np.bincount, EQUAL)
    f.case("bincount", [f.array(np.int64, (9000,), values=between(0, 20_000))], np.bincount)
    f.case("bincount", [np.array([1, -1])], np.bincount)
    f.case("bincount", [np.array([1.0])], np.bincount)
    f.case("bincount", [many, -1], lambda x, least: np.bincount(x, minlength=least))


def define(f: Family) -> None:
    spread(f)
    quantiles(f)
    long_quantiles(f)
    extreme_quantiles(f)
    histograms(f)
    large_integer_histograms(f)
    for dtype in (np.float32, np.float64, np.float16, np.int32):
        for shape in ((9,), (1, 9), (4, 33), (200, 5), (3, 1), (2, 3, 4)):
            x = f.array(dtype, shape, "stepped")
            f.case("covariance", [x], np.cov, close(16))
            f.case("covariance", [x, 0.0], lambda x, _: np.cov(x, ddof=0), close(16))
            f.case("correlation", [x], np.corrcoef, close(16))

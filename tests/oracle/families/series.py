"""Moving statistics. pandas gives their meaning, and long double arithmetic their digits."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from harness import (
    BFLOAT16,
    EQUAL,
    FLOATS,
    LAYOUTS,
    Array,
    Check,
    Family,
    close,
    java,
    lay_out,
    ties,
    ulp,
    with_nan,
)

WIDE = np.longdouble
SCAN = "internal.ops.SeriesOps.linearScan"
FOLDS = ("sum", "mean", "variance", "std", "min", "max")
PANDAS = {"variance": "var"}


def define(f: Family) -> None:
    if f.wants("rolling"):
        rolling_as_pandas(f)
        rolling_digits(f)
        rolling_refusals(f)
    if f.wants("ewm"):
        ewm_as_pandas(f)
        ewm_digits(f)
        ewm_outliers(f)
    for shape, axis in (((5,), 0), ((5000,), 0), ((300, 3), 0), ((130, 260), 1), ((2, 0), 1)):
        factors = f.rng.random(shape)
        terms = lay_out(f.rng.standard_normal(shape), "reversed")
        f.case(SCAN, [factors**0.01, terms, axis], linear_scan, close(64))
    f.refuses(SCAN, [np.ones(3), np.ones(4), 0], "ShapeException")


def linear_scan(factors: Array, terms: Array, axis: int) -> Array:
    out = np.moveaxis(terms.astype(WIDE), axis, 0)
    for i, factor in enumerate(np.moveaxis(factors, axis, 0)[1:], 1):
        out[i] += factor * out[i - 1]
    return np.moveaxis(out, 0, axis).astype(terms.dtype)


def by_columns(x: Array, axis: int, function: Callable[[pd.DataFrame], Any]) -> Array:
    lines = np.moveaxis(x.astype(np.float64), axis, 0)
    if x.size:
        frame = pd.DataFrame(lines.reshape(len(lines), -1))
        lines = function(frame).to_numpy().reshape(lines.shape)
    return np.moveaxis(lines, 0, axis)


def expect(f: Family, op: str, call: list[Any], x: Array, values: Any, check: Check) -> None:
    expected = np.asarray(values).astype(x.dtype if x.dtype in FLOATS else np.float64)
    f.case(call[0], call[1:], lambda *_: expected, check, op=op, widen=False)


def windows_of(x: Array, window: int, axis: int, least: int | None, centered: bool) -> Any:
    made = java("rolling", x, window, axis)
    made = made if least is None else java("withMinCount", made, least)
    return java("centered", made) if centered else made


def rolling_as_pandas(f: Family) -> None:
    """Windows on both sides of a chunk's length, and lines that do and do not fill the lanes."""
    double = np.float64
    tables: list[tuple[Array, int, int, int | None, bool]] = [
        (f.array(double, (3, 5, 19), layout, with_nan), 4, number % 3, 2, number % 2 == 0)
        for number, layout in enumerate(LAYOUTS)
    ]
    tables += [
        (f.array(double, (700,), values=with_nan), window, 0, least, centered)
        for window, least, centered in (
            (1, 1, False),
            (2, 0, True),
            (7, None, False),
            (8, 3, True),
            (17, 0, False),
            (130, 100, True),
            (248, 1, False),
            (249, 200, True),
            (699, 1, False),
            (1100, 300, True),
            (10**9, 1, False),
            (10**9, 1, True),
        )
    ]
    gaps = f.array(double, (900,))
    gaps[:300] = gaps[500:800] = np.nan
    tables += [
        (gaps, 260, 0, 0, False),
        (f.array(np.float32, (9001,)), 50, 0, None, False),
        (f.array(double, (9001,), values=ties), 1500, 0, 1, True),
        (f.array(np.float32, (300, 35), values=with_nan), 251, 0, 9, False),
        (f.array(np.float32, (18, 300), values=with_nan), 20, -1, 9, True),
        (f.array(double, (600, 2)), 3, 0, None, False),
        (f.array(double, (1,)), 1, 0, None, False),
        (f.array(double, (0, 3)), 2, 0, None, False),
        (f.array(double, (0, 3)), 2, 1, None, False),
    ]
    tables += [
        (f.array(dtype, (40,)), 5, 0, None, False)
        for dtype in (np.float16, BFLOAT16, np.int32, np.bool_)
    ]
    for number, (x, window, axis, least, centered) in enumerate(tables):
        windows = windows_of(x, window, axis, least, centered)
        # Beyond this pandas' bounds of a centred window overflow, and nothing changes.
        options = (min(window, 10**5), least, centered)
        q = (0.0, 0.3, 1.0)[number % 3]
        calls: list[list[Any]] = [[name] for name in (*FOLDS, "median")]
        calls += [["quantile", q], ["std", 0]]
        for name, *more in calls:

            def ask(frame: Any) -> Any:
                return getattr(frame.rolling(*options), PANDAS.get(name, name))(*more)

            # The sums that pandas updates drift, and a root magnifies that near 0.
            drift = 2e6 if name == "std" else 2e3
            check = close(16 if x.itemsize < 8 and x.dtype in FLOATS else drift)
            check = EQUAL if name in ("min", "max") else check
            expect(f, "rolling", [name, windows, *more], x, by_columns(x, axis, ask), check)
        present = x == x
        counts = by_columns(present, axis, lambda p: p.rolling(options[0], 0, centered).sum())
        f.case("count", [windows], lambda _: counts.astype(np.int64), op="rolling")
    x = f.array(double, (50,), values=with_nan)
    expected = by_columns(x, 0, lambda frame: frame.expanding().max())
    expect(f, "rolling", ["max", java("expanding", x, 0)], x, expected, EQUAL)


def rolling_digits(f: Family) -> None:
    """Each window by itself, where pandas keeps a trace of what has left or drops an infinity."""
    for dtype, offset, spike in ((np.float64, 1e12, 1e140), (np.float32, 1e5, 1e15)):
        noise = f.rng.standard_normal(1500)
        spiked = noise.copy()
        spiked[[0, 100, 101, 499, 1003]] = spike, -spike, spike / 3, spike, 1 / spike
        infinite = noise.copy()
        infinite[[3, 400, 402, 900]] = np.inf, np.inf, -np.inf, -np.inf
        steps = np.repeat([0.1, offset / 3, -0.7], 500)
        for values in (noise + offset, spiked, infinite, steps):
            for window in (3, 20, 300):
                x = values.astype(dtype)
                each = sliding_window_view(np.r_[[np.nan] * (window - 1), x].astype(WIDE), window)
                # Distances from an element are exact, where those from a rounded mean are not.
                variance = (each - np.median(each, 1, keepdims=True)).var(1, ddof=1)
                made = java("rolling", x, window, 0)
                # A pivot that is an outlier costs up to the square of a chunk's length.
                lost = window**2 / 4 + 8 if values is spiked else 64
                for name, exact, check in (
                    ("sum", each.sum(1), within(1, abs(each).sum(1))),
                    ("mean", each.mean(1), within(1, abs(each).mean(1))),
                    ("variance", variance, within(lost, variance)),
                    ("std", np.sqrt(variance), within(lost, np.sqrt(variance))),
                    ("min", each.min(1), EQUAL),
                    ("max", each.max(1), EQUAL),
                    ("median", np.median(each, 1), ulp(1)),
                ):
                    expect(f, "rolling", [name, made], x, exact, check)
    x = np.array([1, 1e300, 2, 3, 5])
    variances = [np.nan, np.inf, np.inf, 0.5, 2]
    expect(f, "rolling", ["variance", java("rolling", x, 2, 0)], x, variances, EQUAL)


def within(epsilons: float, sizes: Any) -> Check:
    return close(epsilons, lambda *_: sizes)


def rolling_refusals(f: Family) -> None:
    x = np.ones(5)
    for call in (
        ["rolling", x, 0, 0],
        ["withMinCount", java("rolling", x, 3, 0), 4],
        ["withMinCount", java("rolling", x, 3, 0), -1],
        ["quantile", java("rolling", x, 3, 0), 1.5],
        ["std", java("rolling", x, 3, 0), np.nan],
        ["ewm", x, 0.0, 0],
        ["ewm", x, 1.5, 0],
        ["withMinCount", java("ewm", x, 0.5, 0), -1],
    ):
        f.refuses(str(call[0]), call[1:], "IllegalArgumentException", op="rolling")
    f.refuses("rolling", [x, 2, 1], "ShapeException")


def weights_of(x: Array, alpha: float, axis: int, least: int, adjust: bool, ignore: bool) -> Any:
    made = java("withMinCount", java("ewm", x, alpha, axis), least)
    return java("withIgnoreNaN", java("withAdjust", made, adjust), ignore)


def ewm_as_pandas(f: Family) -> None:
    """One segment and many, few lines and many, and gaps that are longer than a segment."""
    double = np.float64
    gaps = f.array(double, (1500,))
    gaps[:200] = gaps[500:800] = np.nan
    gaps[[300, 1000]] = np.inf, -np.inf
    tables = [(f.array(double, (3, 5, 19), how, with_nan), 0.3, -1) for how in LAYOUTS[1::2]]
    tables += [
        (gaps, 0.01, 0),
        (f.array(double, (5003,), values=with_nan), 0.002, 0),
        (f.array(np.float32, (9001,)), 0.1, 0),
        (f.array(np.float32, (260, 130), values=with_nan), 0.2, 0),
        (f.array(double, (300, 17), values=with_nan), 0.05, 0),
        (f.array(double, (100,)), 1.0, 0),
        (f.array(np.int32, (9,)), 0.4, 0),
        (f.array(np.float16, (9,)), 0.4, 0),
        (f.array(double, (0, 2)), 0.4, 0),
    ]
    calls: list[list[Any]] = [["mean"], ["std"], ["variance", True]]
    modes = [(0, True, False), (3, False, False), (1, True, True), (0, False, True)]
    for x, alpha, axis in tables:
        for least, adjust, ignore in modes[: 2 if x.size > 6000 else 4]:
            weights = weights_of(x, alpha, axis, least, adjust, ignore)
            options = {"alpha": alpha, "min_periods": least, "adjust": adjust, "ignore_na": ignore}
            for name, *more in calls:

                def ask(frame: Any) -> Any:
                    return getattr(frame.ewm(**options), PANDAS.get(name, name))(*more)

                check = close(4 if x.dtype in FLOATS and x.itemsize < 8 else 2e3)
                made = java("withBias", weights, *more) if more else weights
                expect(f, "ewm", [name, made], x, by_columns(x, axis, ask), check)


def ewm_digits(f: Family) -> None:
    """By the weighted sums themselves, since pandas loses the digits that an offset takes."""
    noise, alpha = f.rng.standard_normal(600), 0.0625
    ages = np.subtract.outer(np.arange(600), np.arange(600))
    weights = np.where(ages >= 0, WIDE(1 - alpha) ** abs(ages), 0)
    weights /= weights.sum(1, keepdims=True)
    for x in (noise + 1e12, np.full(600, 0.1)):
        distances = x.astype(WIDE) - x[0]
        mean = weights @ distances
        biased = (weights * (distances - mean[:, None]) ** 2).sum(1)
        variance = biased / (1 - (weights**2).sum(1))
        made = java("ewm", x, alpha, 0)
        expect(f, "ewm", ["mean", made], x, mean + x[0], ulp(1))
        expect(f, "ewm", ["variance", made], x, variance, within(64, variance))


def ewm_outliers(f: Family) -> None:
    """Differences that overflow, and elements that dwarf the mean, in one segment and in many."""
    for length in (5, 5003):
        huge, spiked = np.ones(length), np.ones(length)
        huge[:2] = 1e308, -1e308
        spiked[1:3] = 2, 1e18
        # Some joins of segments have means of opposite signs.
        swings = np.where(np.arange(length) // 3 % 2, -1.7e308, 1.7e308)
        for x, alpha, adjust in (
            (huge, 0.5, True),
            (huge, 1.0, True),
            (swings, 0.75, False),
            (spiked, 1e-17, False),
        ):
            mean = pd.Series(x).ewm(alpha=alpha, adjust=adjust).mean().to_numpy()
            made = weights_of(x, alpha, 0, 0, adjust, False)
            expect(f, "ewm", ["mean", made], x, mean, within(2e3, abs(mean)))

"""The named distributions against SciPy's: the share of a sample at or below each of some points.

A share may stray five standard errors, which a sound sampler exceeds once in 1.7 million.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from harness import Array, Family, close, java

COUNT = 60_000
SPREADS = np.array([-3.3, -2.5, -1.7, -1, -0.45, 0, 0.45, 1, 1.7, 2.5, 3.3])

# Each has SciPy's distribution, and parameters on both sides of each switch of method.
Laws = dict[str, tuple[Callable[..., Any], list[tuple[Any, ...]]]]
CONTINUOUS: Laws = {
    "logNormal": (lambda m, s: stats.lognorm(s, scale=np.exp(m)), [(0.5, 2.0), (-300.0, 1e-6)]),
    "exponential": (lambda scale: stats.expon(scale=scale), [(3.0,)]),
    "laplace": (stats.laplace, [(1.0, 2.0)]),
    "logistic": (stats.logistic, [(1.0, 2.0)]),
    "gumbel": (stats.gumbel_r, [(1.0, 2.0)]),
    "cauchy": (stats.cauchy, [(1.0, 2.0)]),
    "rayleigh": (lambda scale: stats.rayleigh(scale=scale), [(3.0,)]),
    "weibull": (stats.weibull_min, [(1.7,), (0.02,)]),
    "pareto": (stats.lomax, [(2.5,), (1e20,)]),
    "gamma": (
        lambda alpha, scale: stats.gamma(alpha, scale=scale),
        [(0.002, 1.0), (0.99, 2.0), (1.0, 0.5), (7.3, 1e200), (3e5, 1.0), (1e20, 1.0)],
    ),
    "chiSquare": (stats.chi2, [(1.0,), (9.0,)]),
    "studentT": (stats.t, [(0.3,), (4.0,), (1e18,)]),
    "beta": (stats.beta, [(0.001, 0.003), (0.5, 3.0), (2.0, 0.4), (5.0, 1e12), (1e9, 2e9)]),
    "f": (stats.f, [(1.0, 0.7), (5.0, 12.0)]),
}
DISCRETE: Laws = {
    "geometric": (stats.geom, [(0.3,), (1e-17,)]),
    "poisson": (stats.poisson, [(0.01,), (9.99,), (10.0,), (137.5,), (1e15,)]),
    "binomial": (
        stats.binom,
        [
            (1, 0.5),
            (19, 0.5),
            (20, 0.5),
            (500, 0.93),
            (10**15, 3e-15),
            (10**15, 2e-14),
            (10**14, 0.3),
        ],
    ),
    "negativeBinomial": (stats.nbinom, [(0.4, 0.1), (30.0, 0.6)]),
}


def _follows(f: Family, op: str, sample: Any, law: Any, count: int = COUNT) -> None:
    """`sample` has the shape [count, columns], and `law` may have parameters for each column."""
    levels = stats.norm.cdf(SPREADS)[:, None]
    if isinstance(law.dist, stats.rv_discrete):
        points = np.floor(law.mean() + SPREADS[:, None] * np.maximum(law.std(), 1))
    else:
        # Floats cannot tell apart what lies nearer to 0, or to the end of a beta distribution.
        points = law.ppf(levels)
        points = np.where(np.abs(points) < 1e-300, 1e-300, points)
        points = np.where(np.abs(points - 1) < 1e-12, 0.5, points)
    shares = law.cdf(points)
    assert np.isfinite(shares).all() and shares.max() > 0.5, (op, shares)
    # A rare event may come a few times.
    bound = 5 * np.sqrt(shares * (1 - shares) / count) + 2 * (shares % 1 > 0) / count
    check = close(1, lambda *_: bound / np.finfo(np.float64).eps)
    below = java("lte", sample, points[:, None])
    f.case("mean", [below, (1,)], lambda *_: shares, check, op=op, widen=False)


def _scalars(f: Family, seeds: Any) -> None:
    for laws, dtype in ((CONTINUOUS, [np.float64]), (DISCRETE, [])):
        for name, (law, choices) in laws.items():
            for parameters in choices:
                sample = java(name, next(seeds), *parameters, *dtype, (COUNT, 1))
                _follows(f, name, sample, law(*parameters))
            # Neighbours then take different methods.
            columns, count = [np.array(own) for own in zip(*choices, strict=True)], COUNT // 6
            sample = java(name, next(seeds), *columns, *dtype, (count, len(choices)))
            _follows(f, name, sample, law(*columns), count)
    means, deviations, chances = (
        np.array([0, 5]),
        np.array([2, 9, 0.1], np.float32)[::2],
        np.array([0.02, 0.7]),
    )
    sample = java("normal", next(seeds), means, deviations, np.float32, (COUNT, 2))
    _follows(f, "normal", sample, stats.norm(means, deviations.astype(np.float64)))
    sample = java("bernoulli", next(seeds), chances, (COUNT, 2))
    _follows(f, "bernoulli", sample, stats.bernoulli(chances))
    # The parameters give the shape, and one is broadcast along the last axis.
    alphas, scales = np.full((COUNT, 1), 2, np.int32), np.array([1.0, 4.0])
    sample = java("gamma", next(seeds), alphas, scales, np.float32, ())
    _follows(f, "gamma", sample, stats.gamma(2, scale=scales))


def _vectors(f: Family, seeds: Any) -> None:
    """Sums of elements show how the elements depend on each other."""
    count, sums = COUNT // 3, np.array([[1.0, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 1, 0, 1, 0]]).T
    for alpha in (np.array([0.3, 1, 2, 5, 40]), np.array([1.0, 2, 3, 4, 5]) * 1e-4):
        sample = java("mmul", java("dirichlet", next(seeds), alpha, np.float64, (count,)), sums)
        _follows(f, "dirichlet", sample, stats.beta(alpha @ sums, alpha @ (1 - sums)), count)
    weights = np.array([3.0, 0.5, 0, 6, 0.1])
    for trials in (7, np.array(10**6)):
        sample = java("mmul", java("multinomial", next(seeds), trials, weights, (count,)), sums)
        _follows(f, "multinomial", sample, stats.binom(trials, weights @ sums / 9.6), count)
    mean = np.arange(5.0)
    for rank in (5, 2):
        root: Array = f.rng.standard_normal((5, rank))
        covariance = root @ root.T
        vectors = java("multivariateNormal", next(seeds), mean, covariance, np.float64, (count,))
        law = stats.norm(mean @ sums, np.linalg.norm(root.T @ sums, axis=0))
        _follows(f, "multivariateNormal", java("mmul", vectors, sums), law, count)


def _refusals(f: Family, rng: Any) -> None:
    real, some = np.float32, np.array([1.0, 2.0])
    for method, *arguments in (
        ("gamma", -1.0, 1.0, real, (2,)),
        ("gamma", 1.0, np.inf, real, (2,)),
        ("gamma", some, np.array([1, np.nan]), real, ()),
        ("gamma", some, some, real, (3,)),
        ("gamma", 1.0, 1.0, np.int32, (2,)),
        ("beta", 0.0, 1.0, real, (2,)),
        ("studentT", -some, real, ()),
        ("poisson", 1e19, (2,)),
        ("binomial", -1, 0.5, (2,)),
        ("binomial", some / 2, some / 2, ()),
        ("binomial", 3, 1.5, (2,)),
        ("geometric", 0.0, (2,)),
        ("dirichlet", some - 1, real, ()),
        ("dirichlet", np.array(1.0), real, ()),
        ("multinomial", 3, -some, ()),
        ("multinomial", 3, 0 * some, ()),
        ("multinomial", -3, some, ()),
        ("multivariateNormal", some, np.array([[1.0, 2], [2, 1]]), real, ()),
        ("multivariateNormal", some, np.array([[1.0, 0.5], [0, 1]]), real, ()),
        ("multivariateNormal", some, np.eye(3), real, ()),
    ):
        f.refuses(method, [rng, *arguments], "IllegalArgumentException")


def define(f: Family) -> None:
    seeds = (java("Rng.seeded", seed) for seed in range(1000))
    _scalars(f, seeds)
    _vectors(f, seeds)
    _refusals(f, next(seeds))

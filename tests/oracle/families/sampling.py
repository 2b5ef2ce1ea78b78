"""Rng, against the definition in docs/ops/random.md written out in NumPy, bit for bit."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from harness import FLOATS, INTEGERS, Array, Family, between, java

SEEDS = (0, 42, -(2**63) + 0x1234_5678_9ABC)
SHAPES = ((), (0,), (1,), (7, 9), (1023,), (1026,))
THREADED = (70_001,)
Shape = tuple[int, ...]


def philox(counter: list[Array], key: tuple[int, int]) -> list[Array]:
    """Philox4x32-10 on four arrays of 32-bit words, each held in uint64."""
    low = 0xFFFFFFFF
    a, b, c, d = counter
    for step in range(10):
        k0, k1 = (key[0] + step * 0x9E3779B9) & low, (key[1] + step * 0xBB67AE85) & low
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (q >> 32) ^ b ^ k0, q & low, (p >> 32) ^ d ^ k1, p & low
    return [a, b, c, d]


@dataclass(frozen=True)
class Stream:
    seed: int
    draw: int = 0

    def words(self, count: int, bits: int) -> Array:
        blocks = np.arange(count * bits // 128 + 1, dtype=np.uint64)
        upper = [np.full_like(blocks, half) for half in divmod(self.draw, 2**32)[::-1]]
        key_high, key_low = divmod(self.seed % 2**64, 2**32)
        words = philox([blocks & 0xFFFFFFFF, blocks >> 32, *upper], (key_low, key_high))
        return np.stack(words, axis=1).astype("<u4").ravel().view(f"<u{bits // 8}")[:count]

    def units(self, count: int) -> Array:
        return (self.words(count, 64) >> 11) * 2.0**-53

    def below(self, bounds: list[int], bits: int = 64) -> list[int]:
        results: dict[int, int] = {}
        stream = self
        while len(results) < len(bounds):
            for i, value in enumerate(stream.words(len(bounds), bits).tolist()):
                upper, lower = divmod(value * bounds[i], 2**bits)
                if lower >= 2**bits % bounds[i]:
                    results.setdefault(i, upper)
            stream = Stream(self.seed, stream.draw + 2**56)
        return [results[i] for i in range(len(bounds))]


def _series(x: Array, terms: list[float]) -> Array:
    total = np.full_like(x, terms[-1])
    for term in terms[-2::-1]:
        total = total * x + term
    return total


def _log_unit(words: Array) -> Array:
    """The logarithm of the number in (0, 1] that each word stands for, in floats as wide."""
    size = words.itemsize
    fraction, exponent = np.frexp(((words >> 1).astype(f"f{size}") + 0.5) * 2.0 ** (1 - 8 * size))
    small = fraction < math.sqrt(0.5)
    m = np.where(small, 2 * fraction, fraction)
    s = (m - 1) / (m + 1)
    atanh = s * _series(s * s, [1 / (2 * k + 1) for k in range(5 if size == 4 else 10)])
    return np.asarray((exponent - small).astype(m.dtype) * math.log(2) + 2 * atanh)


def _normal(rng: Stream, mean: float, deviation: float, dtype: DTypeLike, shape: Shape) -> Array:
    size, count = 8 if dtype == np.float64 else 4, math.prod(shape)
    radial, angular = rng.words(count + count % 2, 8 * size).reshape(-1, 2).T
    quarters = (angular + (1 << 8 * size - 3)) >> 8 * size - 2
    rest = (angular - (quarters << 8 * size - 2)).astype(f"i{size}")
    x = rest.astype(f"f{size}") * (math.pi * 2.0 ** (1 - 8 * size))
    terms = range(5 if size == 4 else 9)
    cos = _series(x * x, [(-1) ** k / math.factorial(2 * k) for k in terms])
    sin = x * _series(x * x, [(-1) ** k / math.factorial(2 * k + 1) for k in terms])
    turns = ([cos, -sin, -cos, sin], [sin, cos, -sin, -cos])
    radius = np.sqrt(-2 * _log_unit(radial))
    pairs = np.stack([radius * np.choose(quarters.astype(int), turn) for turn in turns], axis=1)
    return np.asarray(mean + deviation * pairs.ravel()[:count], dtype).reshape(shape)


def _uniform(rng: Stream, low: float, high: float, dtype: DTypeLike, shape: Shape) -> Array:
    size, digits = 8 if dtype == np.float64 else 4, int(ml_dtypes.finfo(dtype).nmant) + 1
    words = rng.words(math.prod(shape), 8 * size)
    units = (words >> 8 * size - digits).astype(f"f{size}") * 2.0**-digits
    bounds = np.array([low, high]).astype(dtype)
    first, last = bounds.astype(units.dtype)
    top = np.nextafter(bounds[1], bounds[0])
    return np.asarray(np.minimum((first + units * (last - first)).astype(dtype), top)).reshape(
        shape
    )


def _integers(rng: Stream, low: int, high: int, dtype: DTypeLike, shape: Shape) -> Array:
    offsets = rng.below([high - low] * math.prod(shape), 32 if high - low <= 2**24 else 64)
    return np.array([low + offset for offset in offsets], dtype).reshape(shape)


def _bernoulli(rng: Stream, probability: float, shape: Shape) -> Array:
    return (rng.units(math.prod(shape)) < probability).reshape(shape)


def _choice(rng: Stream, size: Any, count: int, replace: bool, weights: Any = None) -> Array:
    if isinstance(size, np.ndarray):
        return np.asarray(size[_choice(rng, len(size), count, replace, weights)])
    if weights is not None:
        scaled = weights.astype(np.float64) / float(weights.max())
        if replace:
            sums = np.cumsum(scaled)
            return np.searchsorted(sums, rng.units(count) * sums[-1], side="right")
        return np.argsort(-_log_unit(rng.words(size, 64)) / scaled, kind="stable")[:count]
    if replace:
        return _integers(rng, 0, size, np.int64, (count,))
    held: dict[int, int] = {}
    for i, step in enumerate(rng.below([size - i for i in range(count)])):
        held[i], held[i + step] = held.get(i + step, i + step), held.get(i, i)
    return np.array([held[i] for i in range(count)], np.int64)


def _permutation(rng: Stream, x: Any) -> Array:
    return _choice(rng, x, x if isinstance(x, int) else len(x), False)


def _shuffle(rng: Stream, x: Array) -> None:
    x[...] = _permutation(rng, x)


def _standard(draw: Callable[..., Array]) -> Callable[..., Array]:
    return lambda rng, dtype, shape: draw(rng, 0.0, 1.0, dtype, shape)


def define(f: Family) -> None:
    generators = [java("Rng.seeded", seed, value=Stream(seed)) for seed in SEEDS]
    for rng, shape in [*itertools.product(generators, SHAPES), (generators[1], THREADED)]:
        for dtype in FLOATS:
            f.case("uniform", [rng, dtype, shape], _standard(_uniform))
            f.case("normal", [rng, dtype, shape], _standard(_normal))
        f.case("integers", [rng, -5, 1000, np.int64, shape], _integers)
        f.case("bernoulli", [rng, 0.3, shape], _bernoulli)
        f.case("permutation", [rng, math.prod(shape)], _permutation)
    rng = generators[2]
    for dtype in FLOATS:
        for bounds in ((-3.0, 0.1), (100.0, 101.0), (-2.0, -1.0), (-1.0, 0.0), (5.0, 5.0)):
            f.case("uniform", [rng, *bounds, dtype, (999,)], _uniform)
        f.case("normal", [rng, 10.1, 0.3, dtype, (999,)], _normal)
    for dtype in INTEGERS:
        limits = np.iinfo(dtype)
        f.case(
            "integers", [rng, limits.min, min(limits.max + 1, 2**63 - 1), dtype, (99,)], _integers
        )
    # Half of the first tries at this range are rejected.
    f.case("integers", [rng, -(2**62), 2**62 + 1, np.int64, (2000,)], _integers)
    for high in (2**24 - 65_000, 2**24, 2**24 + 1):
        f.case("integers", [rng, 0, high, np.int32, (3001,)], _integers)
    for probability in (0.0, 1.0):
        f.case("bernoulli", [rng, probability, (99,)], _bernoulli)
    for replace in (True, False):
        for size, count in ((1, 1), (9, 0), (0, 0), (50, 20), (30_000, 3000), (2**62, 5)):
            f.case("choice", [rng, size, count, replace], _choice)
        for kind, size, count in (("float32", 1, 1), ("uint8", 40, 9), ("float64", 9000, 5000)):
            weights = f.array(kind, (size,), "stepped", between(0, 3))
            f.case("choice", [rng, size, count, replace, weights], _choice)
        rows = f.array("float32", (6, 3), "f")
        f.case("choice", [rng, rows, 4, replace], _choice)
        f.case(
            "choice", [rng, rows, 4, replace, np.array([1e308, 0, 1e308, 1e307, 1e308, 0])], _choice
        )
    f.case("permutation", [rng, f.array("int16", (40, 3), "reversed")], _permutation)
    f.case("shuffle", [rng, f.array("int16", (40, 3), "stepped")], _shuffle, writes=1)
    _refusals(f, rng)


def _refusals(f: Family, rng: Any) -> None:
    for method, *arguments in (
        ("uniform", np.int32, (2,)),
        ("uniform", 1.0, 0.0, np.float32, (2,)),
        ("uniform", -3e38, 3e38, np.float32, (2,)),
        ("normal", 0.0, -1.0, np.float32, (2,)),
        ("normal", math.nan, 1.0, np.float32, (2,)),
        ("normal", np.float32, (-2,)),
        ("integers", 3, 3, np.int32, (2,)),
        ("integers", 0, 257, np.uint8, (2,)),
        ("integers", 0, 2, np.float32, (2,)),
        ("bernoulli", 1.5, (2,)),
        ("bernoulli", math.nan, (2,)),
        ("permutation", -1),
        ("permutation", np.array(3)),
        ("choice", 3, 4, False),
        ("choice", 0, 1, True),
        ("choice", 3, -1, False),
        ("choice", 3, 1, True, np.ones(2)),
        ("choice", 2, 1, True, np.zeros(2)),
        ("choice", 2, 1, True, np.array([1.0, -1.0])),
        ("choice", 2, 1, True, np.array([1.0, math.nan])),
        ("choice", 2, 2, False, np.array([1.0, 0.0])),
    ):
        f.refuses(method, [rng, *arguments], "IllegalArgumentException")

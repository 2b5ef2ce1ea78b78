"""Operands: dtypes, seeded values and memory layouts."""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]
Values = Callable[[np.random.Generator, DType, int], Array]
"""Draws that many values of a dtype."""

BOOL: DType = np.dtype(np.bool_)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
SIGNED: tuple[DType, ...] = tuple(np.dtype(f"int{bits}") for bits in (8, 16, 32, 64))
UNSIGNED: tuple[DType, ...] = tuple(np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
FLOATS: tuple[DType, ...] = (*map(np.dtype, ("float32", "float64", "float16")), BFLOAT16)
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
ALL = (*NUMBERS, BOOL)
"""All that are real. A sweep takes complex dtypes only if it is given them."""
COMPLEX: tuple[DType, ...] = (np.dtype(np.complex64), np.dtype(np.complex128))
INEXACT = FLOATS + COMPLEX

LAYOUTS = ("c", "f", "offset", "reversed", "stepped", "permuted", "broadcast", "overlapping")

LENGTHS = (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 255, 257, 1023, 1025)
"""Around the edges of vectors, unrolled loops and blocks."""

LARGE = (613, 857)
"""Enough elements to be split among threads, and a multiple of no block."""


def paired(real: Array, imag: Array) -> Array:
    """Complex numbers with these very parts, which arithmetic with 1j would not keep."""
    pairs = np.stack(np.broadcast_arrays(real, imag), -1)
    return np.ascontiguousarray(pairs).view(np.result_type(pairs, np.complex64))[..., 0].copy()


def _by_parts(values: Values, rng: np.random.Generator, dtype: DType, count: int) -> Array:
    part = np.finfo(dtype).dtype
    return paired(values(rng, part, count), values(rng, part, count))


def specials(dtype: DTypeLike) -> Array:
    """The values of a dtype at which kernels go wrong."""
    dtype = np.dtype(dtype)
    if dtype == BOOL:
        return np.array([False, True])
    if dtype in COMPLEX:
        parts = specials(np.zeros(0, dtype).real.dtype)
        return paired(parts[:, None], parts).ravel()
    if dtype in INTEGERS:
        limits = np.iinfo(dtype.name)
        edges = {limits.min, limits.min + 1, -2, -1, 0, 1, 2, 3, limits.bits - 1, limits.bits}
        edges |= {2**24 + 1, 2**53 + 1, limits.max - 1, limits.max}
        return np.array(sorted(e for e in edges if limits.min <= e <= limits.max), dtype)
    info = ml_dtypes.finfo(dtype)
    extremes = map(float, (info.smallest_subnormal, info.smallest_normal, info.max))
    sizes = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, math.inf, *extremes]
    return np.array([math.nan, *sizes, *(-size for size in sizes)]).astype(dtype)


def between(low: float, high: float) -> Values:
    """Uniform values from `low` to `high` inclusive, as far as the dtype holds them."""

    def draw(rng: np.random.Generator, dtype: DType, count: int) -> Array:
        if dtype in COMPLEX:
            return _by_parts(draw, rng, dtype, count)
        if dtype == BOOL:
            return rng.random(count) < 0.5
        if dtype in FLOATS:
            return rng.uniform(low, high, count).astype(dtype)
        limits = np.iinfo(dtype)
        least, most = max(math.ceil(low), limits.min), min(math.floor(high), limits.max)
        return rng.integers(least, most, count, dtype, endpoint=True)

    return draw


def moderate(rng: np.random.Generator, dtype: DType, count: int) -> Array:
    """Standard normal floats, or integers from -9 to 9."""
    if dtype in COMPLEX:
        return _by_parts(moderate, rng, dtype, count)
    if dtype in FLOATS:
        return rng.standard_normal(count).astype(dtype)
    return between(-9, 9)(rng, dtype, count)


def ties(rng: np.random.Generator, dtype: DType, count: int) -> Array:
    """A few whole numbers, each many times."""
    if dtype in COMPLEX:
        return _by_parts(ties, rng, dtype, count)
    return rng.integers(0 if dtype in UNSIGNED else -3, 4, count).astype(dtype)


def with_nan(rng: np.random.Generator, dtype: DType, count: int) -> Array:
    """Moderate values, with NaN for a tenth of the floats."""
    if dtype in COMPLEX:
        return _by_parts(with_nan, rng, dtype, count)
    values = moderate(rng, dtype, count)
    if dtype in FLOATS:
        values[rng.random(count) < 0.1] = np.nan
    return values


def anything(rng: np.random.Generator, dtype: DType, count: int) -> Array:
    """Moderate values mixed with special ones and with the dtype's whole range."""
    if dtype in COMPLEX:
        return _by_parts(anything, rng, dtype, count)
    values = moderate(rng, dtype, count)
    if dtype == BOOL:
        return values
    choice = rng.random(count)
    if dtype in FLOATS:
        values = (values * 4.0 ** rng.integers(-2, 4, count)).astype(dtype)
    any_bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    if dtype in FLOATS:
        # C libraries disagree about signalling NaNs.
        any_bits[np.isnan(any_bits)] = np.nan
    values[choice < 0.3] = any_bits[choice < 0.3]
    values[choice < 0.1] = rng.choice(specials(dtype), count)[choice < 0.1]
    return values


def lay_out(values: Array, layout: str) -> Array:
    """The values in one of LAYOUTS. Only "broadcast" and "overlapping" change them, to repeats."""
    if layout not in LAYOUTS:
        raise SystemExit(f"no layout {layout!r}; there are {LAYOUTS}")
    values = np.array(values, order="C")
    if values.size == 0 or layout == "c":
        return values
    if layout == "offset" or values.ndim == 0:
        view = _poison(values.dtype, (values.size + 4,))[3:-1].reshape(values.shape)
    elif layout == "f":
        return np.asfortranarray(values)
    elif layout == "reversed":
        view = np.flip(np.empty_like(values))
    elif layout == "stepped":
        every_other = (slice(1, None, 2),) * values.ndim
        view = _poison(values.dtype, tuple(2 * size + 1 for size in values.shape))[every_other]
    elif layout == "permuted":
        view = np.moveaxis(np.moveaxis(values, -1, 0).copy(), 0, -1)
    elif layout == "broadcast":
        return np.broadcast_to(values[:1].copy(), values.shape)
    else:
        raw = values.reshape(-1).view(np.uint8)
        return np.ndarray(values.shape, values.dtype, raw, 0, (values.itemsize,) * values.ndim)
    view[...] = values
    return view


def _poison(dtype: DType, shape: Shape) -> Array:
    """What lies between a view's elements: it spoils any result that reads it."""
    return np.full(shape, np.nan if dtype in INEXACT else 101).astype(dtype)

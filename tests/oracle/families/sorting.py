"""Sorting, searching and sets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness import (
    ALL,
    NUMBERS,
    SIGNED,
    Array,
    Family,
    anything,
    between,
    like_float16,
    moderate,
    specials,
    ties,
)


def arg_sort(x: Array, axis: int, descending: bool = False) -> Array:
    """A descending sort is stable too: it is the reverse of sorting the reverse."""
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return np.asarray(x.shape[axis] - 1 - np.flip(arg_sort(np.flip(x, axis), axis), axis))


def sort(x: Array, axis: int, descending: bool = False) -> Array:
    return np.take_along_axis(x, arg_sort(x, axis, descending), axis)


def top_k(x: Array, k: int, axis: int) -> dict[str, Array]:
    if not 0 <= k <= x.shape[axis]:
        raise ValueError("no such k")
    indices = np.take(arg_sort(x, axis, descending=True), np.arange(k), axis)
    return {"values": np.take_along_axis(x, indices, axis), "indices": indices}


def unique_all(x: Array) -> dict[str, Array]:
    values, indices, inverse, counts = np.unique(x, True, True, True)
    return {"values": values, "indices": indices, "inverse": inverse, "counts": counts}


def unique_counts(x: Array) -> dict[str, Array]:
    return {name: unique_all(x)[name] for name in ("values", "counts")}


def search(ascending: Array, values: Array, right: bool) -> Any:
    return np.searchsorted(ascending, values, "right" if right else "left")


def close_together(rng: np.random.Generator, dtype: np.dtype[Any], count: int) -> Array:
    """Clusters far apart whose members differ in their last bits alone."""
    bits = rng.integers(-3, 4, count) * 2**60 + rng.integers(0, 50, count)
    return np.asarray(bits).view(dtype)


def sorts(f: Family) -> None:
    for name, reference in (("sort", sort), ("argSort", arg_sort)):
        f.along(name, reference, values=anything)
        for x in f.operands(ALL, anything, large=False):
            if x.ndim:
                f.case(name, [x, x.ndim // 2, True], like_float16(reference))
        for dtype, values in ((np.float32, anything), (np.int16, ties), (np.int64, close_together)):
            f.case(name, [f.array(dtype, (150_001,), values=values), 0], reference)
    for x in f.operands(ALL, anything):
        for axis in range(x.ndim):
            f.case("topK", [x, min(x.shape[axis], 1 + x.size % 4), axis], like_float16(top_k))
    long = [f.array(dtype, (5000,), values=v) for dtype in NUMBERS[:2] for v in (moderate, ties)]
    long += [np.arange(5000), np.full(5000, np.iinfo(np.int32).min, np.int32)]
    for x in long:
        for k in (-1, 0, 1, 10, 64, 65, 300, 5000, 5001):
            f.case("topK", [x, k, 0], top_k)
    for x in (f.array("float32", (150_001,), values=ties), np.arange(150_001)):
        for k in (3, 700):
            f.case("topK", [x, k, 0], top_k)


def long_lines(f: Family) -> None:
    """Both sides of the lengths at which a GPU changes its way to sort, and to find the top."""
    for dtype, shape, layout, values in (
        ("float32", (3, 2304), "c", anything),
        ("float32", (2, 4608), "f", ties),
        ("float32", (2, 4609), "f", anything),
        ("float64", (2, 6200), "reversed", anything),
        ("float16", (3, 8192), "c", anything),
        ("int64", (2, 5000), "c", between(0, 70_000)),
        ("int64", (1, 5000), "c", between(7, 7)),
        ("uint8", (1, 9000), "stepped", anything),
        ("bool", (1, 5000), "c", anything),
    ):
        x = f.array(dtype, shape, layout, values)
        for descending in (False, True):
            f.case("sort", [x, 1, descending], sort)
            f.case("argSort", [x.T, 0, descending], arg_sort)
        for k in (3, 256, 257, 1153, 2000):
            f.case("topK", [x, k, 1], top_k)
    for values in (anything, ties):
        x = f.array("float32", (70_000,), values=values)
        for line, k in ((x, 100), (np.sort(x), 100), (x, 5000), (x[1:], 600)):
            f.case("topK", [line, k, 0], top_k)
        f.case("topK", [x[:2600].reshape(-1, 13), 12, 0], top_k)


def sets(f: Family) -> None:
    for values in (ties, anything):
        for x in f.operands(ALL, values, large=values is ties):
            f.case("unique", [x], like_float16(lambda x: unique_all(x)["values"]))
            f.case("uniqueCounts", [x], like_float16(unique_counts))
            f.case("uniqueAll", [x], like_float16(unique_all))
    for i, x in enumerate(f.operands(ALL, anything)):
        members = np.concatenate([specials(x.dtype)[i % 2 :: 2], x.ravel()[:40:3]])
        ascending = like_float16(np.sort)(members)
        f.case("searchSorted", [ascending, x, i % 2 == 0], like_float16(search))
        f.case("isIn", [x, members], like_float16(np.isin))
    for a in (np.float32, np.float64, np.int8, np.uint32):
        for b in (np.float64, np.int64, np.uint8):
            x, ascending = f.array(a, (3, 50), "f"), np.sort(f.array(b, (30,)))[::2]
            f.case("searchSorted", [ascending, x], np.searchsorted)
            f.case("searchSorted", [ascending[:0], x], np.searchsorted)
            f.case("isIn", [x, ascending.reshape(3, 5)], np.isin)
            f.case("isIn", [x, ascending[:0]], np.isin)
    f.case("searchSorted", [np.eye(2), np.ones(2)], np.searchsorted)


def signs(f: Family) -> None:
    """NumPy compares int64 with uint64 as floats, so Python's integers give the answers."""

    def exactly(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda a, b, *rest: function(a.astype(object), b.astype(object), *rest)

    near = [end + step for end in (-(2**63), 0, 2**53, 2**63, 2**64) for step in range(-3, 4)]
    unsigned = np.array([n for n in near if 0 <= n < 2**64], np.uint64)
    for dtype in SIGNED:
        limits = np.iinfo(dtype)
        signed = np.array([n for n in near if limits.min <= n <= limits.max], dtype)
        for x, every in ((signed, unsigned), (unsigned, signed)):
            for ascending in (every, every[::2], every[1::2], every[:3], every[-3:], every[:0]):
                f.case("isIn", [x, ascending], exactly(np.isin))
                for right in (False, True):
                    f.case("searchSorted", [ascending, x, right], exactly(search))


def define(f: Family) -> None:
    sorts(f)
    long_lines(f)
    sets(f)
    signs(f)

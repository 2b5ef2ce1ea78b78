"""Index tensors and masks, for reading and for writing."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from harness import (
    ALL,
    INTEGERS,
    LARGE,
    LAYOUTS,
    Array,
    Family,
    anything,
    between,
    java,
    lay_out,
    ties,
)

# Gathers move elements by their size.
SIZES = ("float32", "int64", "float16", "uint8")
WRITABLE = ("c", "f", "reversed", "stepped")
SHAPE = (4, 5, 3, 6)


def _entry(key: Any) -> Any:
    """One entry of a NumPy subscript as an Index."""
    if isinstance(key, np.ndarray):
        return java("Index.of", key, value=key)
    if isinstance(key, slice):
        return java("step", java("Index.all"), key.step or 1, value=key)
    if isinstance(key, int):
        return java("Index.point", key, value=key)
    return java("Index.newAxis" if key is None else "Index.ellipsis", value=key)


def _get(x: Array, keys: list[Any]) -> Any:
    return x[tuple(keys)]


def _put(x: Array, keys: list[Any], values: Any) -> None:
    """Makes the last of repeated positions win, which NumPy leaves open for some layouts."""
    places = np.asarray(np.arange(x.size).reshape(x.shape)[tuple(keys)])
    spread = np.empty(places.shape, x.dtype)
    spread[...] = values
    x.flat[places.ravel()] = spread.ravel()


def _add_at(x: Array, keys: list[Any], values: Array) -> None:
    places = np.asarray(np.arange(x.size).reshape(x.shape)[tuple(keys)])
    sums = x.flatten()
    np.add.at(sums, places.ravel(), np.broadcast_to(values, places.shape).flatten())
    x[...] = sums.reshape(x.shape)


def _along(x: Array, indices: Array, axis: int) -> list[Any]:
    """The subscript that `take_along_axis` stands for."""
    np.take_along_axis(x, indices, axis)
    keys: list[Any] = list(np.indices(x.shape, sparse=True))
    keys[axis] = indices
    return keys


def _one_hot(classes: Array, dtype: DTypeLike, count: int) -> Array:
    return np.eye(count, dtype=dtype)[classes]


def _positions(f: Family, size: int, shape: tuple[int, ...], dtype: DTypeLike = "int64") -> Array:
    return f.array(dtype, shape, str(f.rng.choice(LAYOUTS)), between(-size, size - 1))


def _random_subscript(f: Family) -> list[Any]:
    """Up to four entries for an array of SHAPE. Some do not broadcast, or have too many axes."""
    keys: list[Any] = []
    axis = 0
    while axis < len(SHAPE) and (not keys or f.rng.random() < 0.8):
        kind, covered = int(f.rng.integers(9)), 1
        if kind < 3:
            shape = [(2,), (3, 1), (), (1,), (3, 2), (0, 1, 1)][f.rng.integers(6)]
            keys.append(_positions(f, SHAPE[axis], shape, INTEGERS[f.rng.integers(8)]))
        elif kind == 3:
            covered = int(f.rng.integers(3))
            keys.append(f.array("bool", SHAPE[axis : axis + covered], str(f.rng.choice(WRITABLE))))
        elif kind < 7:
            keys.append([-2, slice(None), slice(None, None, -2)][kind - 4])
        else:
            keys.append(None if kind == 7 else ...)
            covered = 0 if kind == 7 else int(f.rng.integers(2))
        axis += covered
    return keys


def _subscripts(f: Family) -> None:
    for number in range(700):
        keys = _random_subscript(f)
        entries = [_entry(key) for key in keys]
        x = f.array(SIZES[number % 4], SHAPE, LAYOUTS[number // 4 % 8], anything)
        f.case("get", [x, entries], _get)
        x = f.array(ALL[number % 13], SHAPE, WRITABLE[number % 4])
        try:
            shape = np.shape(_get(x, keys))[number % 3 :]
        except IndexError:
            shape = ()
        values = f.array(x.dtype, shape, LAYOUTS[number % 7])
        method, reference = ("put", _put) if number % 2 else ("addAt", _add_at)
        f.case(method, [x, entries, values], reference, writes=0)


def _masks(f: Family) -> None:
    for x in f.operands(ALL, ties):
        if x.ndim:
            f.case("nonzero", [x], np.nonzero)
    for x in f.operands(("float32",), anything, large=False):
        mask = [_entry(np.asarray(x > 0))]
        f.case("get", [x, mask], _get)
        if x.ndim:
            f.case("argWhere", [x], np.argwhere)
    for share, layout in ((0.0, "c"), (0.001, "f"), (0.5, "c"), (0.5, "f"), (1.0, "c")):
        truth = lay_out(f.rng.random((301, 333)) < share, layout)
        x = f.array("int16", truth.shape, layout)
        f.case("get", [x, [_entry(truth)]], _get)
        for value in (7, 2.5, np.arange(truth.sum()).astype("int8")[None]):
            f.case("put", [x, _entry(truth), value], lambda x, m, v: _put(x, [m], v), writes=0)
    # A mask of up to 1,024 elements is walked without a list of positions.
    shapes = ((5,), (3, 4), (2, 3, 4), (32, 32), (25, 41))
    for number, (shape, layout) in enumerate(itertools.product(shapes * 3, WRITABLE)):
        x = f.array(ALL[number % 13], shape, layout)
        mask = _entry(f.array("bool", shape[: 1 + number // 20], LAYOUTS[number % 7]))
        f.case("get", [x, [mask]], _get)
        seven = np.array(7, x.dtype) if number % 2 else 7
        f.case("put", [x, mask, seven], lambda x, m, v: _put(x, [m], v), writes=0)
    f.case("nonzero", [np.array(1)], np.nonzero)
    for shape, layout in itertools.product(
        ((0,), (0, 4), (3, 0), (0, 0), (2, 0), (0, 5)), WRITABLE
    ):
        x, empty = f.array("int16", (3, 4, 4), layout), _entry(np.zeros(shape, bool))
        f.case("get", [x, [empty]], _get)
        f.case("get", [x, [_entry(slice(None)), empty]], _get)
        f.case("put", [x, empty, 7], lambda x, m, v: _put(x, [m], v), writes=0)


def _takes(f: Family) -> None:
    for x in f.operands(SIZES, anything):
        f.case("take", [x, _positions(f, max(x.size, 1), (2, 9))], np.take)
        for axis, size in enumerate(x.shape):
            dtype = INTEGERS[(x.size + axis) % 7]
            f.case("take", [x, _positions(f, max(size, 1), (size + 1,), dtype), axis], np.take)
            along = (*x.shape[:axis], size // 2, *x.shape[axis + 1 :])
            f.case(
                "takeAlongAxis", [x, _positions(f, max(size, 1), along), axis], np.take_along_axis
            )
    x = f.array("float32", (301, 333), "f")
    f.case("take", [x, _positions(f, 301, (400,)), 0], np.take)
    f.case("take", [x, f.array("int32", (90_001,), "c", between(0, x.size - 1))], np.take)
    f.case("get", [x, [_entry(_positions(f, size, (90_001,))) for size in x.shape]], _get)
    cube = f.array("int16", SHAPE, "f")
    for last in ([_positions(f, 6, (2, 7))], [_positions(f, 3, (7,)), _positions(f, 6, ())]):
        f.case("get", [cube, [_entry(key) for key in (..., *last)]], _get)
    for shape in ((1, 5), (301, 1), (2, 2), (301,)):
        f.case("takeAlongAxis", [x, _positions(f, 301, shape), 1], np.take_along_axis)
    for dtype, layout in zip(ALL, itertools.cycle(LAYOUTS)):
        classes = f.array(INTEGERS[dtype.num % 8], (3, 7), layout, between(0, 4))
        f.case("oneHot", [classes, dtype, 5], _one_hot)
        f.case("Nn.embedding", [classes, f.array(dtype, (5, 33), layout)], lambda ids, t: t[ids])
    for odd in (np.array(2), np.zeros((0, 2), "int64"), np.array([3])):
        f.case("oneHot", [odd, np.float32, 3], _one_hot)


def _scatters(f: Family, x: Array, axis: int) -> None:
    shape = (*x.shape[:axis], x.shape[axis] + 2, *x.shape[axis + 1 :])
    arguments = [x, _positions(f, x.shape[axis], shape), f.array(x.dtype, shape), axis]
    for method, write in (("scatter", _put), ("scatterAdd", _add_at)):

        def in_place(
            x: Array, indices: Array, values: Array, axis: int, write: Any = write
        ) -> Array:
            write(x, _along(x, indices, axis), values)
            return x

        f.case(method, arguments, in_place)
        f.case(f"{method}i", arguments, in_place, writes=0, op=method)


def _many_writes(f: Family) -> None:
    """Both sides of the lengths at which a GPU changes its way to order the writes."""
    for dtype, size, count, width in (
        ("float32", 7, 32, 3),
        ("float16", 7, 33, 8),
        ("float32", 70_000, 4608, 1),
        ("float32", 70_000, 4609, 1),
        ("float64", 20_000, 9000, 1),
        ("int16", 20_000, 9000, 1),
        ("float16", 300, 5000, 8),
        ("float32", 1, 1024, 32),
    ):
        table = f.array(dtype, (size, width), "reversed" if size == 300 else "c")
        rows = f.array("int64", (count,), values=between(-size, size - 1))
        arguments = [table, [_entry(rows)], f.array(dtype, (count, width))]
        f.case("put", arguments, _put, writes=0)
        f.case("addAt", arguments, _add_at, writes=0)
    # Whole numbers, whose sum does not depend on its order, at a few positions that most pick.
    for dtype, size, count, width in (
        ("float32", 20_000, 150_000, 1),
        ("int32", 5, 40_000, 1),
        ("float32", 9, 9000, 4),
    ):
        rows = np.minimum(f.rng.geometric(0.9, count), size - 1)
        values = f.array(dtype, (count, width), values=ties)
        table = f.array(dtype, (size, width), values=ties)
        f.case("addAt", [table, [_entry(rows)], values], _add_at, writes=0)
    x = f.array("int16", (2, 3) * 3, "reversed")
    each = [_entry(_positions(f, size, (40,), INTEGERS[axis])) for axis, size in enumerate(x.shape)]
    f.case("get", [x, each], _get)
    f.case("put", [x, each, f.array("int16", (40,))], _put, writes=0)


def _refusals(f: Family) -> None:
    x, out_of_range = f.array("float32", (3, 4)), "IndexOutOfBoundsException"
    for bad in (3, -4, 2**63 - 1, -(2**63), np.uint64(2**64 - 1), np.int8(3)):
        indices = np.array([0, 1, bad], np.asarray(bad).dtype)
        f.refuses("take", [x, indices, 0], out_of_range)
        f.refuses("take", [x[:, :0], indices, 0], out_of_range)
        f.refuses("takeAlongAxis", [x, indices[:, None], 0], out_of_range)
        f.refuses("put", [x, [_entry(indices), _entry(np.arange(3))], 1.0], out_of_range)
        f.refuses("addAt", [x, _entry(indices), x], out_of_range)
        f.refuses("scatteri", [x, indices[:, None], x, 0], out_of_range, op="scatter")
    f.refuses("oneHot", [np.array([0, -1]), np.float32, 3], out_of_range)
    f.refuses("Nn.embedding", [np.array([0, -1]), x], out_of_range)
    f.refuses("get", [x, [_entry(np.ones(4, bool))]], out_of_range)
    f.refuses("take", [x, np.zeros(2), 0], "DTypeException")
    f.refuses("addAt", [x.astype("int32"), _entry(np.arange(3)), x], "DTypeException")
    f.refuses("put", [x.astype("int8"), _entry(np.arange(3)), 300], "DTypeException")
    f.refuses("put", [x, _entry(np.arange(2)), x], "ShapeException")


def define(f: Family) -> None:
    _subscripts(f)
    _masks(f)
    _takes(f)
    for dtype, layout in zip(ALL, itertools.cycle(WRITABLE)):
        for axis in range(3):
            _scatters(f, f.array(dtype, (3, 5, 19), layout), axis)
    for axis in range(2):
        _scatters(f, f.array("float32", (301, 333)), axis)
    table, rows = f.array("float32", (9, LARGE[1])), _entry(_positions(f, 9, (200,)))
    f.case("addAt", [table, [rows], f.array("float32", (200, LARGE[1]))], _add_at, writes=0)
    # Threads share out the positions, and a transposed table is picked from in tiles.
    table, rows = f.array("float32", (150, 130)), _entry(_positions(f, 150, (700,)))
    for method, write in (("put", _put), ("addAt", _add_at)):
        f.case(method, [table, [rows], f.array("float32", (700, 130))], write, writes=0)
    for name, shape in (("float32", (150, 131)), ("uint8", (300, 3, 70)), ("int64", (17, 40))):
        table, picks = f.array(name, shape, "f"), _positions(f, 3, (30_000 // shape[0],))
        f.case("take", [table, picks, 1], np.take)
    bins, picks = f.array("float32", (37,), "reversed"), _positions(f, 37, (20_000,))
    arguments = [bins, [_entry(picks)], f.array("float32", picks.shape)]
    f.case("addAt", arguments, _add_at, writes=0)
    late = np.append(picks, 37)
    f.refuses(
        "addAt", [bins, _entry(late), np.ones(late.size, "float32")], "IndexOutOfBoundsException"
    )
    # The values and the positions are the very elements that are written.
    own = f.rng.permutation(50)
    f.case("put", [own, [_entry(own)], own], lambda x, k, v: _put(x, k, v.copy()), writes=0)
    _many_writes(f)
    _refusals(f)

"""Matrix products and contractions."""

import itertools
from typing import Any

import numpy as np

from harness import (
    ALL,
    BFLOAT16,
    EQUAL,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    NUMBERS,
    Array,
    Check,
    Family,
    anything,
    close,
    lay_out,
    like_float16,
    ties,
)
from harness.references import Reference, accurate, store

STACKS = (
    ((4, 4), (4, 4)),
    ((37,), (37,)),
    ((5, 37), (37,)),
    ((37,), (37, 19)),
    ((2, 3, 7), (7,)),
    ((7,), (2, 7, 3)),
    ((2, 9, 7), (7, 19)),
    ((9, 7), (2, 7, 19)),
    ((3, 1, 5, 40), (4, 40, 17)),
    ((1, 1, 6), (6, 1)),
    ((3, 0), (0, 4)),
    ((0, 3), (3, 4)),
    ((0, 2, 3), (3, 2)),
    ((2, 30, 0), (2, 0, 40)),
    ((0,), (0,)),
    ((), (3,)),
    ((3,), ()),
    ((2, 3), (2, 3)),
    ((2, 2, 3), (3, 3, 2)),
)
# One for each way through the planner, the last ones large enough for threads.
SIZES = (
    (3, 3, 3),
    (7, 17, 33),
    (70, 50, 2),
    (2, 150, 70),
    (16, 100, 130),
    (1, 1100, 300),
    (300, 1100, 1),
    (130, 400, 200),
    (20, 9000, 20),
    (1, 400, 531),
    (30, 200, 49),
)
SUBSCRIPTS: tuple[tuple[str, tuple[tuple[int, ...], ...]], ...] = (
    ("ij,jk", ((3, 4), (4, 5))),
    ("ij,jk->ki", ((3, 4), (4, 5))),
    ("ba", ((3, 4),)),
    ("aB", ((3, 4),)),
    ("ii", ((4, 4),)),
    ("ii->i", ((4, 4),)),
    ("iji->j", ((3, 4, 3),)),
    ("ij->", ((3, 4),)),
    ("i,i", ((5,), (5,))),
    ("i,j", ((5,), (4,))),
    ("ij,ij->ij", ((3, 4), (3, 4))),
    ("ij,ij->i", ((3, 4), (1, 4))),
    ("ij,jk->ik", ((3, 1), (4, 5))),
    (",ij", ((), (3, 4))),
    ("", ((),)),
    ("ij,kl->ik", ((2, 3), (4, 5))),
    ("b h q d, b h k d -> b h q k", ((2, 3, 4, 5), (2, 3, 6, 5))),
    ("...ij,...jk", ((2, 1, 3, 4), (5, 4, 2))),
    ("i...,i...->...", ((3, 2, 4), (3, 4))),
    ("...ii->...i", ((2, 3, 3),)),
    ("ij,jk,kl,l", ((3, 4), (4, 5), (5, 6), (6,))),
    ("ab,cd,bc->da", ((2, 3), (4, 5), (3, 4))),
    ("ia,ja,ka->ijk", ((2, 3), (4, 3), (5, 3))),
    ("ijk,kjl->li", ((2, 3, 4), (4, 3, 1))),
    ("ij,jk", ((3, 0), (0, 5))),
    ("ij,jk", ((0, 3), (3, 5))),
    ("ij,jk", ((3, 4), (5, 5))),
    ("ii", ((3, 4),)),
    ("ii", ((1, 4),)),
    ("ijk", ((3, 4),)),
    ("i", ((3, 4),)),
    ("i,j", ((3,),)),
    ("i->j", ((3,),)),
    ("i->ii", ((3,),)),
    ("i..", ((3,),)),
    ("...i...", ((3,),)),
    ("i1", ((3, 3),)),
    ("i->i->i", ((3,),)),
    ("...i->i", ((2, 3),)),
)


def _bound(function: Reference) -> Check:
    """Relative to the sum of the magnitudes of the terms."""
    return close(8, lambda a, b, *rest: function(np.abs(a), np.abs(b), *rest))


def _vecdot(a: Array, b: Array, axis: int = -1) -> Any:
    return np.vecdot(np.moveaxis(a, axis, -1), np.moveaxis(b, axis, -1))


def _mmul(f: Family) -> None:
    matmul, bound = like_float16(np.matmul), _bound(lambda a, b, *_: a @ b)
    for dtype, (a, b) in itertools.product(ALL, STACKS):
        f.case("mmul", [f.array(dtype, a), f.array(dtype, b)], matmul, bound)
    for first, second in itertools.permutations(ALL, 2):
        f.case("mmul", [f.array(first, (7, 19)), f.array(second, (19, 9))], matmul, bound)
    for dtype in INTEGERS:
        wrapping = [f.array(dtype, shape, "c", anything) for shape in ((9, 40), (40, 21))]
        f.case("mmul", wrapping, matmul)
    for left, right in itertools.product(LAYOUTS, repeat=2):
        operands = [f.array("float32", (2, 13, 37), left), f.array("float32", (37, 21), right)]
        f.case("mmul", operands, matmul, bound)
        f.case("mmul", [operands[1].T, operands[0].mT], matmul, bound)
    for (m, k, n), left, right in itertools.product(SIZES, "cf", "cf"):
        for dtype in FLOATS[: 3 if left == "c" else 1]:
            operands = [f.array(dtype, (m, k), left), f.array(dtype, (k, n), right)]
            f.case("mmul", operands, matmul, bound)
    odd = [f.array("bfloat16", shape) for shape in ((257, 259), (259, 261))]
    f.case("mmul", odd, matmul, bound)
    for dtype in FLOATS[:2]:
        x, y = f.array(dtype, (9, 20), "c", ties), f.array(dtype, (20, 19), "c", ties)
        x[1, 2], x[3, 19], y[5, 18] = np.nan, np.inf, -np.inf
        f.case("mmul", [x, y], lambda x, y: (x[:, :, None] * y).sum(1), EQUAL)

    def into(a: Array, b: Array, out: Array) -> None:
        store(a @ b, out)

    x = f.array("float32", (19, 19), "c", ties)
    for layout in ("c", "f", "stepped"):
        f.case("mmul", [x, x.T, lay_out(np.ones_like(x), layout)], into, EQUAL, writes=2)
    f.case("mmul", [x, x, x], into, EQUAL, writes=2)
    f.refuses("mmul", [x, x, np.ones((19, 18), "float32")], "ShapeException")


def _einsum(f: Family) -> None:
    # Whole numbers, so that the order of the contractions makes no difference.
    def einsum(text: str, operands: list[Array]) -> Any:
        return np.einsum(text, *operands)

    for text, shapes in SUBSCRIPTS:
        for dtype, layout in zip(("float32", "int8", "uint64", "bool"), LAYOUTS[1:], strict=False):
            operands = [f.array(dtype, shape, layout, ties) for shape in shapes]
            f.case("Tensors.einsum", [text, operands], einsum, EQUAL)
    for dtypes in itertools.product(("int8", "uint8", "float16", "bool"), repeat=3):
        mixed = [f.array(dtype, (3, 3), "c", ties) for dtype in dtypes]
        f.case("Tensors.einsum", ["ij,jk,kl->i", mixed], einsum, EQUAL)
    wide = [np.full((2, 2), 100, "int8")] * 2 + [np.ones((2, 2), "float32")]
    f.case("Tensors.einsum", ["ij,jk,kl", wide], einsum, EQUAL)


def _widened(f: Family) -> None:
    def product(a: Array, b: Array, dtype: Any) -> Array:
        wide = np.float64 if dtype == np.float32 else np.int64
        return np.asarray(a.astype(wide) @ b.astype(wide)).astype(dtype)

    terms = close(8, lambda a, b, _: abs(a) @ abs(b))
    shapes = [*STACKS[:14], ((2, 1, 9, 70), (3, 70, 29)), ((2, 12, 64), (64, 32))]
    shapes += [*(((m, k), (k, n)) for m, k, n in (*SIZES[:8], (33, 64, 48)))]
    for left, right in shapes:
        for first, second in (("c", "c"), ("c", "f"), ("stepped", "reversed")):
            a, b = f.array("int8", left, first, anything), f.array("int8", right, second, anything)
            f.case("mmul", [a, b, np.int32], product)
        for half in (np.float16, BFLOAT16):
            f.case("mmul", [f.array(half, left), f.array(half, right), np.float32], product, terms)
    # The largest products, and sums that wrap.
    for rows, depth, x, y in itertools.product((1, 9), (96, 140_000), (-128, 127), (-128, 127)):
        a, b = (
            np.broadcast_to(np.int8(v), shape) for v, shape in ((x, (rows, depth)), (y, (depth, 9)))
        )
        if depth < 100 or x == y == -128:
            f.case("mmul", [a, b, np.int32], product)
    a, b = f.array("uint8", (9, 70), "c", anything), f.array("int8", (70, 20), "c", anything)
    f.case("mmul", [a, b, np.int32], product)
    f.case("mmul", [a, b, np.int64], product)
    f.refuses("mmul", [a, b, np.int8], "DTypeException")
    f.refuses("mmul", [a.astype(np.float32), b, np.float16], "DTypeException")


def define(f: Family) -> None:
    _widened(f)
    _mmul(f)
    _einsum(f)
    tensordot = like_float16(np.tensordot)
    paired = like_float16(lambda a, b, left, right: np.tensordot(a, b, (left, right)))
    vecdot = like_float16(_vecdot)
    cross = like_float16(lambda a, b, axis=-1: np.linalg.cross(a, b, axis=axis))
    for dtype, layout in zip(NUMBERS, itertools.cycle(LAYOUTS)):
        a, b = f.array(dtype, (3, 4, 5), layout, ties), f.array(dtype, (4, 5, 3), "c", ties)
        for count in (0, 1, 2, 4):
            f.case("tensordot", [a, b, count], tensordot, EQUAL)
        for left, right in (([0], [-1]), ([2, 0, 1], [1, 2, 0]), ([0], [0]), ([0, 1], [2])):
            f.case("tensordot", [a, b, left, right], paired, EQUAL)
        f.refuses("tensordot", [a, b, [0, 0], [2, 2]], "ShapeException")
        f.case("outer", [a[0], b[0, 0]], like_float16(np.outer), EQUAL)
        for other in (a, a[:1], a[0, 0], b):
            f.case("vecdot", [a, other], vecdot, EQUAL)
            f.case("vecdot", [other, a, 0], vecdot, EQUAL)
        for other in (b[::-1], b[0, 0], a):
            f.case("cross", [b, other], cross, EQUAL)
        f.case("cross", [a, a[::-1], 0], cross, EQUAL)
        f.case("trace", [a], like_float16(np.trace), EQUAL)
        f.case("trace", [a, -1, 2, 0], like_float16(np.trace), EQUAL)
    rows = [f.array("float32", (700, 390)) for _ in range(2)]
    f.case("vecdot", rows, accurate(vecdot), _bound(vecdot))

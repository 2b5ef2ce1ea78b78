"""Fused expressions. Unit tests hold them to the eager ops; these hold them to NumPy."""

import itertools
from typing import Any

import numpy as np

from harness import EQUAL, FLOATS, LARGE, LAYOUTS, Array, Family, close, java, ties

ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


def define(f: Family) -> None:
    shapes = [((3, 5, 19), layout) for layout in LAYOUTS] + [((0, 4), "c"), (LARGE, "c")]
    for dtype, (shape, layout) in itertools.product((np.float32, np.int16), shapes):
        x = f.array(dtype, shape, layout, ties)
        row = f.array(np.int8, shape[-1:], values=ties)
        scale = java("abs", lazy(row), value=abs(row))
        value = x * abs(row) - 1.5
        expr = java("sub", java("mul", lazy(x), scale, value=None), 1.5, value=value)
        f.case("eval", [expr], identity)
        out = f.array(np.float64, shape, "reversed")
        f.case("evalInto", [expr, out], lambda value, out: np.copyto(out, value), writes=1)
        for axis in (0, -1):
            f.case("eval", [java("sum", expr, [axis], value=value.sum(axis))], identity)
        choice = java("Expr.where", lazy(x), scale, -1, value=np.where(x, abs(row), -1))
        f.case("eval", [choice], identity)
    # Either side of the most operands that a GPU's reduction takes.
    for count in (57, 58):
        terms = [f.array(np.float32, (5, 7), values=ties) for _ in range(count)]
        total = lazy(terms[0])
        for term in terms[1:]:
            total = java("add", total, term, value=None)
        f.case("eval", [java("sum", total, [1], value=np.sum(terms, (0, 2)))], identity, EQUAL)
    # A reduction stores a small result, or one with an input that runs across, and else takes
    # blocks, whose long rows are read where they lie.
    for sides, layout in itertools.product(
        ((64, 64), (65, 64), (70, 300), (1100, 19)), ("c", "f", "stepped")
    ):
        x = f.array(np.float32, sides, layout, ties)
        y = f.array(np.float32, (sides[0], sides[1] + 3), values=ties)[:, 3:]
        row = f.array(np.float32, sides[1:], values=ties)
        expr = java("sub", java("mul", lazy(x), row, value=None), y, value=x * row - y)
        f.case("eval", [expr], identity)
        f.case("evalInto", [expr, y], lambda value, out: np.copyto(out, value), writes=1)
        for axes in ([0], [1], [0, 1]):
            sums = (x * row - y).sum(tuple(axes))
            f.case("eval", [java("sum", expr, axes, value=sums)], identity, EQUAL)
        spread = (x * row - y).var(1, np.float64).astype(np.float32)
        f.case("eval", [java("variance", expr, [1], value=spread)], identity, close(8))
    # Neighbouring arithmetic runs as one loop, and must still round twice.
    for kind, inner, outer in itertools.product(FLOATS[:3], ARITHMETIC, ARITHMETIC):
        a, b, c = (f.array(kind, shape) for shape in ((41, 101), (41, 1), (101,)))
        first = ARITHMETIC[inner](a, b)
        part = java(inner, lazy(a), lazy(b), value=first)
        f.case("eval", [java(outer, part, lazy(c), value=ARITHMETIC[outer](first, c))], identity)
        f.case("eval", [java(outer, lazy(c), part, value=ARITHMETIC[outer](c, first))], identity)


def lazy(x: Array) -> Any:
    return java("lazy", x, value=x)


def identity(value: Array) -> Array:
    return value

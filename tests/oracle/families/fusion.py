"""Fused expressions. Unit tests hold them to the eager ops; these hold them to NumPy."""

import itertools
from typing import Any

import numpy as np

from harness import FLOATS, LARGE, LAYOUTS, Array, Family, java, ties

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

"""Complex dtypes in the ops that only move elements: views of the parts, casts and copies."""

from typing import Any

import numpy as np

from harness import ALL, BOOL, COMPLEX, LAYOUTS, Array, Family, anything, java, paired

SHAPE = (3, 5, 19)


def _pairs(z: Array) -> Array:
    return np.stack([z.real, z.imag], -1)


def _assign(x: Array, value: Any) -> None:
    x[...] = value


def _views(f: Family) -> None:
    for z in f.operands(COMPLEX, anything, large=False):
        f.case("real", [z], np.real)
        f.case("imag", [z], np.imag)
        f.case("viewAsReal", [z], _pairs)
        f.case("neg", [java("imag", z, value=z.imag)], np.negative, op="imag")
        f.case("viewAsComplex", [java("viewAsReal", z, value=z)], lambda z: z)
    for dtype in ("float32", "float64"):
        x = f.array(dtype, (7, 5, 2))
        for view in (x, x[1:, ::-2], x.swapaxes(0, 1), x[0, 0], x[:0]):
            z = paired(view[..., 0], view[..., 1])
            f.case("viewAsComplex", [view], lambda x: paired(x[..., 0], x[..., 1]))
            f.case("dup", [java("viewAsComplex", view, value=z)], np.copy, op="viewAsComplex")
        for view in (x[..., ::-1], x[..., :1], x.ravel()[1:3], x.reshape(10, 7)[:, :2]):
            f.refuses("viewAsComplex", [view], "ShapeException")
        f.case("real", [x], np.real)
        f.case("imag", [x], np.imag)
        f.refuses("viewAsReal", [x], "DTypeException")
    for dtype in ("float16", "int32", "complex64"):
        f.refuses("viewAsComplex", [f.array(dtype, (3, 2))], "DTypeException")


def _casts(f: Family) -> None:
    for z in f.operands(COMPLEX, anything):
        for target in (*COMPLEX, BOOL):
            f.case("castTo", [z, target], lambda z, to: z.astype(to))
    for dtype in COMPLEX:
        for shape in ((67, 71), (257, 130)):
            f.case("dup", [f.array(dtype, shape, "f")], np.copy)
        for real in ALL:
            f.case(
                "castTo",
                [f.array(real, (601,), values=anything), dtype],
                lambda x, to: x.astype(to),
            )
            if real != BOOL:
                f.refuses("castTo", [f.array(dtype, (3,)), real], "DTypeException")
                f.refuses("assign", [f.array(real, (3,)), f.array(dtype, (3,))], "DTypeException")
        for layout in LAYOUTS[:6]:
            for value in (2.5, -3, f.array("int16", (19,)), f.array(COMPLEX[0], (5, 1))):
                f.case("assign", [f.array(dtype, SHAPE, layout), value], _assign, writes=0)


def _creation(f: Family) -> None:
    for dtype in COMPLEX:
        for shape in ((), (5,), (300, 120)):
            f.case("Tensors.zeros", [dtype, shape], lambda d, s: np.zeros(s, d))
            f.case("Tensors.full", [dtype, -1.5, shape], lambda d, v, s: np.full(s, v, d))
        f.case("Tensors.eye", [dtype, 4, 6, 1], lambda d, *how: np.eye(*how, dtype=d))
        f.case("Tensors.arange", [dtype, 2, 40, 3], lambda d, *how: np.arange(*how).astype(d))
        f.case("Tensors.linspace", [dtype, 0.0, 1.0, 9], lambda d, *how: np.linspace(*how, dtype=d))


def define(f: Family) -> None:
    _views(f)
    _casts(f)
    _creation(f)

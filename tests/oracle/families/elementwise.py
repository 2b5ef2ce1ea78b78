"""Elementwise arithmetic, tests and logic."""

import itertools
import math
from typing import Any

import numpy as np

from harness import ALL, EQUAL, FLOATS, INTEGERS, LAYOUTS, Array, Family, anything, between, ulp
from harness.references import Reference, like_float16, store, weak_numbers


def define(f: Family) -> None:
    arithmetic(f)
    tests(f)
    logic(f)
    choices(f)
    equality(f)


def arithmetic(f: Family) -> None:
    f.binary("add", np.add)
    f.binary("sub", np.subtract)
    f.binary("rsub", lambda a, b: np.subtract(b, a))
    f.binary("mul", np.multiply)
    f.binary("div", np.divide)
    f.binary("rdiv", lambda a, b: np.divide(b, a))
    f.binary("floorDiv", np.floor_divide)
    f.binary("remainder", np.remainder)
    f.binary("maximum", np.maximum, EQUAL)
    f.binary("minimum", np.minimum, EQUAL)
    f.binary("fmax", np.fmax, EQUAL)
    f.binary("fmin", np.fmin, EQUAL)
    f.binary("pow", np.power, ulp(1), dtypes=FLOATS)
    f.binary("pow", np.power, ulp(1), values=between(0, 40), second=between(0, 9))
    f.binary("pow", np.power, dtypes=INTEGERS[:4], forms=[])
    f.binary("pow", np.power, dtypes=INTEGERS[:4], second=between(0, 200), forms=[])
    f.unary("neg", np.negative)
    f.unary("positive", np.positive)
    f.unary("abs", np.abs)
    f.unary("sign", np.sign)
    f.unary("square", np.square)
    f.unary("reciprocal", reciprocal)
    f.unary("floor", np.floor)
    f.unary("ceil", np.ceil)
    f.unary("trunc", np.trunc)
    f.unary("round", np.round)
    f.unary("relu", lambda x: np.maximum(x, np.zeros_like(x)), EQUAL)


def reciprocal(x: Array) -> Any:
    """NumPy leaves an integer's 1 / 0 to the C compiler. Tandem gives 0, as for floorDiv."""
    result = np.reciprocal(x)
    return result if x.dtype.kind == "f" else np.where(x == 0, 0, result)


def tests(f: Family) -> None:
    comparisons = {"eq": np.equal, "neq": np.not_equal, "lt": np.less, "lte": np.less_equal}
    for name, function in (comparisons | {"gt": np.greater, "gte": np.greater_equal}).items():
        f.binary(name, function, forms=["number", "out"])
        signed = np.array([-1, 0, 2**53 + 1, 2**63 - 1], np.int64)
        unsigned = np.array([[0], [2**53], [2**63 - 1], [2**63], [2**64 - 1]], np.uint64)
        f.case(name, [signed, unsigned], function)
        f.case(name, [unsigned, signed], function)
    f.unary("isNaN", np.isnan, forms=["out"])
    f.unary("isInfinite", np.isinf, forms=["out"])
    f.unary("isFinite", np.isfinite, forms=["out"])
    f.unary("signBit", np.signbit, forms=["out"])


def logic(f: Family) -> None:
    f.binary("logicalAnd", np.logical_and, forms=["in_place", "out"])
    f.binary("logicalOr", np.logical_or, forms=["in_place", "out"])
    f.binary("logicalXor", np.logical_xor, forms=["in_place", "out"])
    f.unary("logicalNot", np.logical_not)
    f.unary("bitwiseNot", np.invert)
    bits: dict[str, Reference] = {
        "bitwiseAnd": np.bitwise_and,
        "bitwiseOr": np.bitwise_or,
        "bitwiseXor": np.bitwise_xor,
        "leftShift": np.left_shift,
        "rightShift": np.right_shift,
    }
    for name, function in bits.items():
        f.binary(name, function, dtypes=ALL[::-1], forms=["in_place", "out"])
        for dtype, number in itertools.product(INTEGERS, (0, 5, -3, 300)):
            f.case(name, [f.array(dtype, (70,), values=anything), number], function)


def choices(f: Family) -> None:
    where, clip = (weak_numbers(like_float16(function)) for function in (np.where, np.clip))

    def clip_in_place(x: Array, low: Any, high: Any) -> None:
        store(clip(x, low, high), x)

    for dtype, layout in itertools.product(ALL, LAYOUTS):
        x = f.array(dtype, (5, 41), layout, anything)
        row, column = (f.array(dtype, shape, values=anything) for shape in ((41,), (5, 1)))
        f.case("Tensors.where", [f.array(bool, (5, 41)), x, row], where)
        for ends in ((row, column), (row, None), (None, column)):
            f.case("clip", [x, *ends], clip, EQUAL)
    for a, b in itertools.product(ALL, ALL):
        x, y = f.array(a, (9,)), f.array(b, (9,))
        f.case("Tensors.where", [f.array(bool, (9,)), x, y], where)
        f.case("clip", [x, y, x[::-1]], clip, EQUAL)
    for dtype in ALL:
        x, mask = f.array(dtype, (70,), values=anything), f.array(bool, (70,))
        for number in (3, 0.1):
            f.case("Tensors.where", [mask, x, number], where)
            f.case("Tensors.where", [mask, number, x], where)
        f.case("Tensors.where", [x, 1, 0], lambda x, *ends: np.where(x, *ends))
        f.case("Tensors.where", [x, 0.1, -1.5], lambda x, *ends: np.where(x, *ends))
        for bounds in ((1, 5), (5, 1), (-1, 300), (300, 400), (-0.5, 2.1), (math.nan, 1.0)):
            f.case("clip", [x, *bounds], clip, EQUAL)
            f.case("clipi", [x, *bounds], clip_in_place, EQUAL, writes=0, op="clip")
        wide = ((-300, None), (300, None), (None, 300), (None, -300), (None, 2**40))
        for low, high in ((3, None), (None, 3), (0.5, None), (None, -1.5), (None, math.nan), *wide):
            f.case("clip", [x, low, high], clip, EQUAL)
            f.case("clipi", [x, low, high], clip_in_place, EQUAL, writes=0, op="clip")
        f.case("clipi", [x, None, None], lambda *_: None, writes=0, op="clip")
        f.case(
            "clip", [x, None, None, np.zeros_like(x)], lambda x, *rest: store(x, rest[2]), writes=3
        )


def equality(f: Family) -> None:
    for dtype, layout in itertools.product(ALL, LAYOUTS):
        x = f.array(dtype, (5, 41), layout)
        changed = x.copy()
        changed[4, 40] = not changed[4, 40]
        for y in (x.copy(), changed, x.astype(np.float64), x[0], x[:, :2]):
            f.case("contentEquals", [x, y], like_float16(np.array_equal))
            f.case("allClose", [x, y], like_float16(np.allclose))
            f.case("isClose", [x, y], like_float16(np.isclose))
    values = [0.0, 1e-9, 1.0, 1.000005, 1.1, math.inf, -math.inf, math.nan]
    for a, b in itertools.product(map(np.float64, values), repeat=2):
        f.case("allClose", [a, b], np.allclose)
        f.case("allClose", [a, b, 0.095, 0.0], np.allclose)
    row = np.array(values)
    f.case("isClose", [row, row[:, None], 0.095, 0.0], np.isclose)

    def within(a: Array, b: Array, _: float, atol: float) -> Any:
        return abs(a.astype(object) - b.astype(object)) <= atol

    near = [
        end + step for end in (-(2**63), 0, 2**32, 2**53, 2**63, 2**64) for step in (-2, -1, 0, 1)
    ]
    sides = [
        np.array([n for n in near if np.iinfo(dtype).min <= n <= np.iinfo(dtype).max], dtype)
        for dtype in (np.int64, np.uint64, np.int8, np.uint32)
    ]
    for first, second, atol in itertools.product(sides, sides[:2], (0.0, 1.0)):
        f.case("isClose", [first[:, None], second, 0.0, atol], within)
    f.case("allClose", [np.uint8(1), np.uint8(2), 0.0, 1.0], np.allclose)

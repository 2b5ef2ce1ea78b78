"""Products with a fused expression. Sums of small whole numbers are exact in any order, so an
element that the expression misses, or meets twice, shows."""

import itertools
from typing import Any

import numpy as np

from families.layers import CONVOLUTIONS, convolved
from harness import EQUAL, FLOATS, LAYOUTS, Array, Family, moderate, ties

FUSED, AGREES = "oracle.Epilogues.fused", "oracle.Epilogues.agrees"

RELU = ["relu", 0]
# Of a scale, a residual and the product.
RESIDUAL = ["mul", 2, 0, "add", 3, 1, "relu", 4]

# For each way in which a product is cut: few and many terms, rows and columns, and stacks.
PRODUCTS = (
    ((4, 4), (4, 4)),
    ((37,), (37,)),
    ((37,), (37, 1500)),
    ((1500, 37), (37,)),
    ((9, 20), (20, 30)),
    ((700, 8), (8, 50)),
    ((3, 300), (300, 700)),
    ((150, 500), (500, 290)),
    ((40, 5000), (5000, 30)),
    ((3, 50, 33), (3, 33, 41)),
    ((2, 40, 33), (33, 41)),
    ((300, 2, 2), (300, 2, 2)),
    ((50, 0), (0, 41)),
    ((0, 5), (5, 41)),
)

# Winograd's form with ragged tiles, and wide rows in the direct and the depthwise form.
MORE_CONVOLUTIONS = (
    ((2, 40, 13, 27), (50, 40, 3, 3), (1, 1), (1, 1), (1, 1), 1),
    ((1, 2, 3, 400), (5, 2, 2, 3), (1, 1), (0, 1), (1, 1), 1),
    ((1, 3, 9, 300), (3, 1, 3, 3), (1, 1), (1, 1), (1, 1), 3),
    ((2, 6, 15, 17), (20, 6, 1, 1), (1, 1), (0, 0), (1, 1), 1),
)


def _product(name: str, factors: list[Array], ints: list[int]) -> Array:
    a, b, *bias = (factor.astype(np.float64) for factor in factors)
    if name == "conv2d":
        result = convolved(a, b, bias[0] if bias else None, ints[:2], ints[2:4], ints[4:6], ints[6])
    else:
        result = a @ b if name == "mmul" else a @ b.T + sum(bias)
    return np.asarray(result).astype(factors[0].dtype)


def _relu(name: str, factors: list[Array], ints: list[int], *_: Any) -> Array:
    result = _product(name, factors, ints)
    return np.where(result <= 0, np.zeros_like(result), result)


def _residual(
    name: str, factors: list[Array], ints: list[int], others: list[Array], _: Any
) -> Array:
    result = np.asarray(_product(name, factors, ints) * others[0] + others[1])
    return np.maximum(result, np.zeros_like(result))


def define(f: Family) -> None:
    def whole(dtype: Any, shape: tuple[int, ...], layout: str = "c") -> Array:
        return f.array(dtype, shape, layout, ties)

    def residual(name: str, factors: list[Array], ints: list[int], layout: str = "c") -> None:
        shape, dtype = _product(name, factors, ints).shape, factors[0].dtype
        scale = (shape[1], 1, 1) if name == "conv2d" else shape[-1:]
        others = [whole(dtype, scale), whole(dtype, shape, layout)]
        f.case(FUSED, [name, factors, ints, others, RESIDUAL], _residual, EQUAL)

    for (left, right), layout in itertools.product(PRODUCTS, ("c", "f")):
        factors = [whole("float32", left), whole("float32", right, layout)]
        residual("mmul", factors, [])
        f.case(FUSED, ["mmul", factors, [], [], RELU], _relu, EQUAL)
    for dtype, rows in itertools.product((*FLOATS, np.int32), (4, 70)):
        factors = [whole(dtype, shape) for shape in ((rows, 45), (60, 45), (60,))]
        f.case(FUSED, ["linear", factors, [], [], RELU], _relu, EQUAL)
        residual("linear", factors, [])
    for layout in LAYOUTS:
        factors = [whole("float32", shape, layout) for shape in ((2, 30, 45), (60, 45))]
        residual("linear", factors, [], layout)
    for shape, kernel, stride, padding, dilation, groups in CONVOLUTIONS + MORE_CONVOLUTIONS:
        factors = [whole("float32", each) for each in (shape, kernel, kernel[:1])]
        residual("conv2d", factors, [*stride, *padding, *dilation, groups])
    residual("conv2d", [whole("float16", (1, 3, 20, 20)), whole("float16", (4, 3, 3, 3))], [1] * 7)

    x, weight = whole("float32", (50, 33)), whole("float32", (41, 33))
    spoilt = x.copy()
    spoilt[3, 5] = np.nan
    f.case(FUSED, ["linear", [spoilt, weight], [], [], RELU], _relu, EQUAL)
    # Winograd's form starts again when it meets a NaN.
    image = whole("float32", (2, 40, 13, 27))
    image[1, 0, 5, 5] = np.nan
    residual("conv2d", [image, whole("float32", (50, 40, 3, 3))], [1] * 7)
    # The expression has another dtype or a larger shape than the product.
    for scale in (whole("float64", (41,)), whole("float32", (2, 1, 41))):
        f.case(FUSED, ["linear", [x, weight], [], [scale, scale], RESIDUAL], _residual, EQUAL)

    layer = [f.array("float32", shape, values=moderate) for shape in ((70, 45), (90, 45), (90,))]
    row = f.array("float32", (90,), values=moderate)
    for name in ("gelu", "silu", "tanh", "sigmoid"):
        # The row's exponential is stored first.
        steps = ["exp", 0, "mul", 1, 2, name, 3]
        f.case(AGREES, ["linear", layer, [], [row], steps], lambda *_: True)

    f.refuses(FUSED, ["pairwise", [x, weight], [0], [], RELU], "IllegalArgumentException")
    f.refuses(FUSED, ["mmul", [x, weight], [], [], RELU], "ShapeException")
    f.refuses(FUSED, ["linear", [x, weight], [], [row], ["add", 0, 1]], "ShapeException")
    f.refuses(FUSED, ["linear", [x, weight], [], [], ["relu", 1]], "IllegalArgumentException")

"""Reductions, scans and norms of operands so large that a GPU compiles a kernel for each shape."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from families import line_gradients, losses
from families.fusion import identity, lazy
from families.line_gradients import KERNELS
from families.reductions import int64, log_sum_exp, magnitudes, near_one
from families.scans import normalize, running_magnitudes, softmax, with_initial
from harness import (
    BFLOAT16,
    EQUAL,
    EXACT,
    Array,
    Check,
    Family,
    anything,
    between,
    close,
    java,
    like_float16,
    ties,
    with_nan,
)

F16, F32, F64 = np.float16, np.float32, np.float64

# Each has its lines along axis 1, and is shared among threads in a way of its own.
SHORT = (22_001, 3)
ONE_PACK = (16_385, 4)
IN_A_WARP = (90, 768)
IN_A_BLOCK = (17, 4096)
RAGGED = (67, 1001)
SEVERAL_TILES = (2, 40_003)
SPLIT = (1, 70_003)
ODD = (1500, 45)
COLUMNS = (2, 70, 520)
TALL = (1, 17_000, 4)
TALL_AND_ODD = (1, 23_000, 3)
FLAT = (1, 3, 22_004)


def _reductions(f: Family) -> None:
    def case(name: str, function: Callable[..., Any], x: Array, check: Check = EXACT) -> None:
        axes = (0, 2) if x.ndim == 4 else (1,)
        reference = like_float16(lambda x, _: function(x, axis=axes))
        f.case(name, [x, axes], reference, check.given({"axis": axes}))

    def position(name: str, function: Callable[..., Any], x: Array) -> None:
        f.case(name, [x, 1], like_float16(function))

    for shape in (SHORT, ONE_PACK, RAGGED, SPLIT, COLUMNS, TALL_AND_ODD, (9, 5, 40, 40)):
        case("sum", np.sum, f.array(F32, shape), close(4, magnitudes))
    case("sum", np.sum, f.array(BFLOAT16, IN_A_BLOCK), close(4, magnitudes))
    case("sum", np.sum, f.array(np.int8, SPLIT, values=anything))
    case("nanSum", np.nansum, f.array(F64, TALL, values=with_nan), close(4, magnitudes))
    case("countNonzero", partial(int64, np.count_nonzero), f.array(np.bool_, (2, 70, 528)))
    case("prod", np.prod, f.array(F32, SPLIT, values=near_one), close(1))
    case("max", np.max, f.array(F16, RAGGED, values=anything), EQUAL)
    case("min", np.min, f.array(np.int32, FLAT, values=anything))
    for shape in (SHORT, SPLIT, TALL):
        position("argMax", np.argmax, f.array(F32, shape, values=ties))
    position("argMax", np.argmax, f.array(F32, SPLIT, values=with_nan))
    f.case("argMax", [f.array(F32, (260, 256), "f", ties)], np.argmax)
    position("nanArgMin", np.nanargmin, f.array(F32, RAGGED, values=with_nan))
    for shape in (SPLIT, TALL):
        x = f.array(F32, shape)
        steps = np.indices(shape)[1].astype(F32)
        for values in (x + F32(1e5), np.where(steps < 99, x, F32(1e3)), x * F32(0) + F32(0.1)):
            case("variance", np.var, values, close(8))
        for values in (x, steps / F32(1e3), np.where(steps < 20_000, F32(-np.inf), x)):
            scale = close(4, lambda x, **how: 1 + abs(np.nan_to_num(log_sum_exp(x, **how))))
            case("logSumExp", log_sum_exp, values, scale)
    case("nanStd", np.nanstd, f.array(F32, RAGGED, values=with_nan), close(8))

    # Totals that leave float32's range on the way.
    for shape in ((3, 50), SPLIT):
        x = f.array(F32, shape)
        for scaled in (x * F32(1e30), x * F32(1e-30), x * F32(0)):
            case("norm2", partial(in_float64, np.linalg.vector_norm), scaled, close(4))
            case("std", partial(in_float64, np.std), scaled, close(8))
        huge = f.array(F32, shape, values=between(1e38, 3e38))
        case("mean", partial(in_float64, np.mean), huge, close(4))


def in_float64(function: Callable[..., Any], x: Array, **how: Any) -> Any:
    return function(x.astype(F64), **how).astype(x.dtype)


def _fused(f: Family) -> None:
    for shape, other in ((RAGGED, RAGGED), (SHORT, (3,)), (COLUMNS, (70, 1))):
        a, b = f.array(F32, shape, values=ties), f.array(F16, other, values=ties)
        squares = java("square", java("sub", lazy(a), b, value=None), value=None)
        f.case("eval", [java("sum", squares, [1], value=np.square(a - b).sum(1))], identity)
    a = f.array(np.int32, (4, 5), values=ties)
    powers = java("sum", java("pow", lazy(a), a, value=None), [1], value=None)
    f.refuses("eval", [powers], "IllegalArgumentException")


def _scans(f: Family) -> None:
    for shape in (SHORT, IN_A_BLOCK, RAGGED, SPLIT, COLUMNS, TALL_AND_ODD):
        f.case("cumsum", [f.array(F32, shape), 1], np.cumsum, close(2, running_magnitudes))
    # More tiles than a team has lanes, so that totals pass from one run of them to the next.
    f.case("cumsum", [f.array(np.int8, (1, 8400, 15), values=anything), 1], np.cumsum)
    f.case("cumsum", [f.array(np.int32, SPLIT), 1, True], partial(with_initial, np.cumulative_sum))
    for shape in (RAGGED, COLUMNS):
        f.case("cumsum", [f.array(F64, shape), 1], np.cumsum)
    cancelling = np.tile(np.array([1e8, 1, -1e8], F32), (2, 1000))
    f.case("cumsum", [cancelling, 1], lambda x, axis: np.cumsum(x, axis, F64).astype(F32))


def _softmax(f: Family) -> None:
    plain, logarithm = (partial(softmax, each) for each in (special.softmax, special.log_softmax))
    for shape in (SHORT, IN_A_WARP, RAGGED, SEVERAL_TILES, SPLIT, ODD, COLUMNS, TALL):
        f.case("softmax", [f.array(F32, shape), 1], plain, close(4))
    masked = np.where(np.arange(SPLIT[1]) < 30_000, -np.inf, f.array(F32, SPLIT))
    f.case("softmax", [masked, 1], plain, close(4))
    f.case("softmax", [f.array(F32, IN_A_WARP, "f"), 1], plain, close(4))
    f.case("softmax", [f.array(BFLOAT16, IN_A_BLOCK), 1], like_float16(plain), close(4))
    f.case("logSoftmax", [f.array(F64, RAGGED), 1], logarithm, close(4, lambda x, _: 16))
    for shape in (SHORT, SPLIT):
        arguments = [f.array(F32, shape), f.array(F32, shape), 1]
        check = close(4, partial(line_gradients.softmax_terms, False))
        f.case(KERNELS + "softmax", arguments, partial(line_gradients.softmax, False), check)

    for shape, smoothing in (((6600, 10), 0.0), (RAGGED, 0.1), (SPLIT, 0.0), (COLUMNS, 0.1)):
        logits, weights = f.array(F32, shape), f.array(F32, shape[1:2], values=between(0.5, 2))
        classes = f.rng.integers(0, shape[1], shape[:1] + shape[2:])
        options = losses.loss_options(weights, 1, smoothing, "MEAN")
        f.case("Nn.crossEntropy", [logits, classes, options], losses.cross_entropy, close(4))
        arguments = [logits, classes, f.array(F32, ()), weights, [2, 1], smoothing]
        f.case(KERNELS + "crossEntropy", arguments, losses.cross_entropy_gradient, close(8))


def _norms(f: Family) -> None:
    for dtype, shape in (
        (F32, (6600, 10)),
        (BFLOAT16, IN_A_WARP),
        (F32, SEVERAL_TILES),
        (F32, SPLIT),
    ):
        x, g = f.array(dtype, shape), f.array(dtype, shape)
        weight, bias = f.array(dtype, shape[1:]), f.array(dtype, shape[1:])
        forward = like_float16(partial(normalize, True))
        f.case("Nn.layerNorm", [x, weight, bias, 1e-5], forward, close(8))
        backward = like_float16(partial(line_gradients.norm, True))
        f.case(KERNELS + "layerNorm", [x, g, weight, True, 1e-5], backward, close(16))
    # In two warps and in sixteen, far from zero, and with a first element far from the rest.
    for shape in ((65, 1024), (9, 8192)):
        x, g, weight = f.array(F32, shape) + F32(1e5), f.array(F32, shape), f.array(F32, shape[1:])
        x[::2, 0] *= 3
        f.case(KERNELS + "layerNorm", [x, g, weight, True, 1e-5], backward, close(16))
    x, g, weight = f.array(F32, IN_A_BLOCK), f.array(F32, IN_A_BLOCK), f.array(F32, IN_A_BLOCK[1:])
    f.case("Nn.rmsNorm", [x, weight, 1e-5], partial(normalize, False), close(8))
    backward = partial(line_gradients.norm, False)
    f.case(KERNELS + "rmsNorm", [x, g, weight, True, 1e-5], backward, close(16))

    x, g = f.array(F32, (8, 6, 1400)), f.array(F32, (8, 6, 1400))
    weight, bias = f.array(F32, (6,)), f.array(F32, (6,))
    f.case("Nn.groupNorm", [x, 2, weight, bias, 1e-5], losses.group_norm, close(8))
    for images in (x, np.moveaxis(f.array(F32, (8, 1400, 6)), -1, 1)):
        arguments = [images, None, None, weight, bias, True, 0.1, 1e-5]
        f.case("Nn.batchNorm", arguments, losses.batch_norm, close(8))
    for each, batch in ((1, True), (2, False)):
        arguments = [x, g, f.array(F32, (6 * each,)), batch, 1e-5]
        f.case(KERNELS + "channelNorm", arguments, line_gradients.channel_norm, close(16))


def define(f: Family) -> None:
    _reductions(f)
    _fused(f)
    _scans(f)
    _softmax(f)
    _norms(f)

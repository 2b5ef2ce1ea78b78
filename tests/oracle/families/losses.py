"""Losses, the gradient of cross entropy, and the norms over channels, with PyTorch's meaning."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from families.line_gradients import KERNELS
from harness import FLOATS, Array, Check, Family, between, close, java, like_float16, ulp

REDUCTIONS = ("NONE", "SUM", "MEAN")
"""In the order of their native codes."""

LOSS = close(8)

Terms = Callable[..., Any]


def _targets(logits: Array, given: Array, weights: Any, ignored: int, smoothing: float) -> Any:
    """What multiplies each -log p, with the classes last, and the divisor of a mean."""
    if logits.ndim == 0:
        raise ValueError("no classes")
    axis = min(1, logits.ndim - 1)
    count = logits.shape[axis]
    weights = np.ones(count) if weights is None else weights.astype(np.float64)
    if given.dtype.kind in "iu":
        if given.shape != logits.shape[:axis] + logits.shape[axis + 1 :]:
            raise ValueError("not a class for each line")
        own = given[..., None] == np.arange(count)
        counts = given.astype(np.float64)[..., None] != ignored
        if (counts & ~own.any(-1, keepdims=True)).any():
            raise IndexError("no such class")
        weights = weights * counts
        divisor = (own * weights).sum()
    else:
        if given.shape != logits.shape:
            raise ValueError("not a probability for each logit")
        own = np.moveaxis(given, axis, -1).astype(np.float64)
        divisor = np.float64(np.prod(own.shape[:-1]))
    return (own * (1 - smoothing) + smoothing / max(count, 1)) * weights, divisor


def _logs(logits: Array) -> Any:
    lines = np.moveaxis(logits, min(1, logits.ndim - 1), -1).astype(np.float64)
    return special.log_softmax(lines, -1) if lines.size else lines


def cross_entropy(logits: Array, given: Array, options: Any = (None, -100, 0, "MEAN")) -> Any:
    targets, divisor = _targets(logits, given, *options[:3])
    each = np.where(targets == 0, 0, -targets * _logs(logits)).sum(-1)
    loss = {"NONE": each, "SUM": each.sum(), "MEAN": each.sum() / divisor}[options[3]]
    return np.asarray(loss).astype(logits.dtype)


def cross_entropy_gradient(
    logits: Array, classes: Array, g: Array, weights: Any, ints: list[int], smoothing: float
) -> Any:
    targets, divisor = _targets(logits, classes, weights, ints[1], smoothing)
    scale = g.astype(np.float64)[..., None] / (divisor if ints[0] == 2 else 1)
    lines = scale * (np.exp(_logs(logits)) * targets.sum(-1, keepdims=True) - targets)
    lines = np.where(classes.astype(np.float64)[..., None] == ints[1], 0, lines)
    return np.moveaxis(lines, -1, min(1, logits.ndim - 1)).astype(logits.dtype)


def loss_options(weights: Any, ignored: int, smoothing: float, reduction: str) -> Any:
    call = java("CrossEntropyOptions.defaults")
    if weights is not None:
        call = java("withWeights", call, weights)
    call = java("withLabelSmoothing", java("withIgnoredIndex", call, ignored), smoothing)
    return java("withReduction", call, reduction, value=(weights, ignored, smoothing, reduction))


def _cross_entropy(f: Family) -> None:
    def both(logits: Array, classes: Array, *options: Any) -> None:
        weights, ignored, smoothing, reduction = options
        f.case(
            "Nn.crossEntropy", [logits, classes, loss_options(*options)], cross_entropy, close(4)
        )
        g = f.array(logits.dtype, classes.shape if reduction == "NONE" else (), "reversed")
        arguments = [logits, classes, g, weights, [REDUCTIONS.index(reduction), ignored], smoothing]
        f.case(KERNELS + "crossEntropy", arguments, cross_entropy_gradient, close(8))

    def classes_for(logits: Array, dtype: Any = np.int64) -> Array:
        lines = logits.shape[:1] + logits.shape[2:] if logits.ndim > 1 else ()
        count = logits.shape[min(1, logits.ndim - 1)] if logits.ndim else 0
        return np.asarray(f.rng.integers(0, max(min(count, 127), 1), lines[::-1], dtype)).T

    shapes = ((64, 10), (300, 10), (200, 384), (3, 4099), (2, 33_001), (2, 5, 70, 60), (0, 3))
    large = [f.array(np.float32, shape) for shape in shapes]
    for turn, logits in enumerate([*f.operands(FLOATS, large=False), *large]):
        classes = classes_for(logits, (np.int64, np.uint8, np.int32)[turn % 3])
        count = logits.shape[min(1, logits.ndim - 1)] if logits.ndim else 0
        weights = f.array(logits.dtype, (count,), "reversed", between(0.5, 2))
        both(logits, classes, None, -100, 0.0, "MEAN")
        both(logits, classes, weights, 0, 0.1 * (turn % 2), REDUCTIONS[turn // 2 % 3])
        if logits.size:
            given = f.array(logits.dtype, logits.shape, "f", between(0, 1))
            options = loss_options(weights if turn % 2 else None, -100, 0.1, REDUCTIONS[turn % 3])
            f.case("Nn.crossEntropy", [logits, given, options], cross_entropy, close(4))

    extreme = np.array(
        [[1e30, -1e30, 0], [-np.inf, 2, 1], [np.nan, 0, 0], [-90, 90, 0]], np.float32
    )
    for reduction in REDUCTIONS:
        for smoothing in (0.0, 0.2):
            both(extreme, np.array([0, 1, -100, 0]), None, -100, smoothing, reduction)
            both(extreme, np.full(4, 7), None, 7, smoothing, reduction)
            both(large[0], classes_for(large[0]), None, -100, smoothing, reduction)
    for bad in ([0, 3, 0, 0], [0, -1, 0, 0], [0, 0, 0], [[0], [0], [0], [0]]):
        both(extreme, np.array(bad), None, -100, 0.0, "MEAN")
    both(extreme, np.array([0, 0, 0, 2**64 - 100], np.uint64), None, -100, 0.0, "MEAN")
    masked = np.array([[0, 0.5, 0.5]], np.float32)
    f.case("Nn.crossEntropy", [extreme[1:2], masked], cross_entropy, close(4))
    f.case("Nn.crossEntropy", [extreme, extreme[:, 0]], cross_entropy)


def reduced(terms: Terms, x: Array, target: Array, *rest: Any) -> Any:
    *options, reduction = rest or ("MEAN",)
    if x.shape != target.shape:
        raise ValueError("the shapes differ")
    each = np.asarray(terms(x.astype(np.float64), target.astype(np.float64), *options))
    count = {"SUM": 1, "MEAN": x.size, "BATCH_MEAN": x.shape[0] if x.ndim else 1}.get(reduction)
    loss = each if count is None else each.sum() / np.float64(count)
    return loss.astype(np.result_type(x, target) if target.dtype in FLOATS else x.dtype)


def binary(x: Array, target: Array, weight: Any = None, positive: Any = None) -> Any:
    ones = np.where(target == 0, 0, target * np.logaddexp(0, -x))
    zeros = np.where(target == 1, 0, (1 - target) * np.logaddexp(0, x))
    return (ones * (1 if positive is None else positive) + zeros) * (
        1 if weight is None else weight
    )


def huber(x: Array, target: Array, delta: float = 1) -> Any:
    return special.huber(delta, x - target)


def divergence(x: Array, target: Array, logs: bool = False) -> Any:
    target = np.exp(target) if logs else target
    return np.where(target == 0, 0, special.xlogy(target, target) - target * x)


def _pointwise(f: Family) -> None:
    losses: dict[str, Terms] = {
        "mseLoss": lambda x, target: (x - target) ** 2,
        "l1Loss": lambda x, target: abs(x - target),
        "huberLoss": huber,
        "binaryCrossEntropyWithLogits": binary,
        "klDiv": divergence,
    }

    def case(name: str, *arguments: Any, check: Check = LOSS) -> None:
        f.case("Nn." + name, arguments, like_float16(partial(reduced, losses[name])), check)

    for name in losses:
        for dtype in FLOATS:
            for shape, layout in (((), "c"), ((0, 3), "c"), ((5, 37), "stepped")):
                # Logarithms of probabilities, with which a divergence does not cancel.
                x = f.array(dtype, shape, layout, between(-9, -3 if name == "klDiv" else 9))
                target = f.array(dtype, shape, "c", between(0.1, 1))
                case(name, x, target)
                for reduction in (*REDUCTIONS, "BATCH_MEAN"):
                    case(name, x, target, *[0.75] * (name == "huberLoss"), reduction)
        x = f.array(np.float32, (4, 1), values=between(-9, -3))
        case(name, x, x[:, 0])
        case(name, x, np.array([[True], [False], [True], [True]]))
        case(name, x, np.full((4, 1), 0.25))
    x = np.tile(np.array([[0], [30], [-30], [1e30], [-1e30], [np.inf], [-np.inf]], np.float32), 3)
    target = np.tile(np.array([0, 0.25, 1], np.float32), (7, 1))
    name, positive = "binaryCrossEntropyWithLogits", np.array([2, 3, 0.5], np.float32)
    each = close(8, lambda x, target, *rest: np.nan_to_num(binary(x, target, *rest[:-1])))
    case(name, x, target, "NONE", check=each)
    case(name, x, target, target[:, 1:2], positive, "NONE", check=each)
    f.refuses("Nn." + name, [x[0], target[0], target, None, "SUM"], "ShapeException")
    x = np.array([-np.inf, -2, -1], np.float32)
    case("klDiv", x, target[0], "NONE")
    case("klDiv", x, np.array([-np.inf, -0.5, -3], np.float32), True, "NONE")
    for dtype in FLOATS[:2]:
        pair = [
            np.append(f.array(dtype, (70,)), np.array(ends, dtype))
            for ends in ([np.nan, np.inf], [1, 1])
        ]
        f.case(
            KERNELS + "huber",
            [*pair, 0.75, False],
            lambda x, t, d, _: huber(x, t, d).astype(x.dtype),
            ulp(4),
        )
        f.case(KERNELS + "huber", [*pair, 0.75, True], lambda x, t, d, _: np.clip(x - t, -d, d))
    case("huberLoss", np.array([1e30, -np.inf], np.float32), target[0, :2], 2.0, "NONE")


def _affine(x: Array, unit: Array, weight: Any, bias: Any) -> Any:
    shape = (-1, *[1] * (x.ndim - 2))
    unit = unit if weight is None else unit * weight.reshape(shape)
    return (unit if bias is None else unit + bias.reshape(shape)).astype(x.dtype)


def group_norm(x: Array, groups: int, weight: Any, bias: Any, epsilon: float) -> Any:
    if x.ndim < 2 or x.shape[1] % groups:
        raise ValueError("no such groups")
    lines = x.astype(np.float64).reshape(len(x), groups, np.prod(x.shape[1:]) // groups)
    unit = (lines - lines.mean(-1, keepdims=True)) / np.sqrt(lines.var(-1, keepdims=True) + epsilon)
    return _affine(x, unit.reshape(x.shape), weight, bias)


def batch_norm(x: Array, mean: Any, variance: Any, weight: Any, bias: Any, *rest: Any) -> Any:
    training, _, epsilon = rest
    last = np.moveaxis(x, 1, -1).astype(np.float64)
    if training:
        axes = tuple(range(x.ndim - 1))
        mean, variance = last.mean(axes), last.var(axes)
    unit = (last - mean) / np.sqrt(variance.astype(np.float64) + epsilon)
    return _affine(x, np.moveaxis(unit, -1, 1), weight, bias)


def _channel_norms(f: Family) -> None:
    for dtype in FLOATS:
        for shape, layout in (
            ((9, 6), "c"),
            ((0, 6, 2), "c"),
            ((3, 6, 37), "reversed"),
            ((4, 6, 5, 7), "c"),
            ((4, 6, 5, 7), "f"),
        ):
            x = f.array(dtype, shape, layout)
            weight, bias, mean = (f.array(dtype, (6,), "stepped") for _ in range(3))
            variance = f.array(dtype, (6,), values=between(0.5, 2))
            for affine in ((weight, bias), (None, None)):
                for groups in (1, 2, 4):
                    f.case("Nn.groupNorm", [x, groups, *affine, 1e-5], group_norm, close(8))
                for *running, training in ((None, None, True), (mean, variance, False)):
                    arguments = [x, *running, *affine, training, 0.1, 1e-5]
                    f.case("Nn.batchNorm", arguments, batch_norm, close(8))
    for shape in ((700, 130), (9, 8, 1100)):
        far = f.array(np.float32, shape) + np.float32(1e5)
        f.case("Nn.groupNorm", [far, 2, None, None, 1e-5], group_norm, close(8))
        f.case("Nn.batchNorm", [far, *[None] * 4, True, 0.1, 1e-5], batch_norm, close(8))


def define(f: Family) -> None:
    _cross_entropy(f)
    _pointwise(f)
    _channel_norms(f)

"""One step of each rule from a given state, by name. `OptimizerTest` follows whole runs."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from harness import FLOATS, LARGE, LAYOUTS, LENGTHS, Array, Family, between, close, java

SGD, ADAM, RMS_PROP = range(3)


class Rule(NamedTuple):
    ints: list[int]
    floats: list[float]
    moments: int


RULES = (
    Rule([SGD, 0], [0.0, 0.0], 0),
    Rule([SGD, 0], [0.9, 0.25], 1),
    Rule([SGD, 1], [0.9, 0.0], 1),
    Rule([ADAM, 0, 0], [0.9, 0.999, 1e-8], 2),
    Rule([ADAM, 0, 1], [0.8, 0.95, 0.01], 2),
    Rule([ADAM, 1, 1], [0.9, 0.9, 1e-8], 3),
    Rule([RMS_PROP, 0], [0.0, 0.99, 1e-8], 1),
    Rule([RMS_PROP, 0], [0.5, 0.9, 0.01], 2),
    Rule([RMS_PROP, 1], [0.0, 0.9, 1e-8], 2),
    Rule([RMS_PROP, 1], [0.5, 0.9, 1e-8], 3),
)


def step(rule: Rule, settings: Array, p: Array, g: Array, m: Array) -> tuple[Array, list[Array]]:
    """The algorithms of the documentation of `torch.optim`, in float64."""
    rate, decay, t = settings
    kind, flag = rule.ints[:2]
    if kind == ADAM and rule.ints[2]:
        p = p - rate * decay * p
    else:
        g = g + decay * p
    if kind == SGD:
        momentum, dampening = rule.floats
        if not momentum:
            return p - rate * g, []
        buffer = momentum * m[0] + (1 - dampening) * g if t > 1 else g
        return p - rate * (g + momentum * buffer if flag else buffer), [buffer]
    if kind == ADAM:
        beta1, beta2, epsilon = rule.floats
        new = [beta1 * m[0] + (1 - beta1) * g, beta2 * m[1] + (1 - beta2) * g**2]
        new += [np.maximum(m[2], new[1])] if flag else []
        scale = np.sqrt(new[-1] / (1 - beta2**t)) + epsilon
        return p - rate * new[0] / (1 - beta1**t) / scale, new
    momentum, alpha, epsilon = rule.floats
    new = [alpha * m[0] + (1 - alpha) * g**2]
    new += [alpha * m[1] + (1 - alpha) * g] if flag else []
    change = g / (np.sqrt(new[0] - (new[1] ** 2 if flag else 0)) + epsilon)
    new += [momentum * m[-1] + change] if momentum else []
    return p - rate * (new[-1] if momentum else change), new


Parameter = tuple[DTypeLike, tuple[int, ...], str]
"""A dtype, a shape, and the layout of the gradient."""


def case(f: Family, rule: Rule, parameters: Sequence[Parameter], transposed: bool = False) -> None:
    table = np.array([[0.1 / (1 + i), 0.25 * (i % 3), 1 + 7 * i] for i in range(len(parameters))])
    table = table[::-1]
    gradients: list[Array] = []
    outputs: list[Any] = []
    expected: list[Array] = []
    for (dtype, shape, layout), settings in zip(parameters, table, strict=True):
        p, g = f.array(dtype, shape), f.array(dtype, shape, layout)
        wide = np.float64 if p.dtype == np.float64 else np.float32
        # An average square stays well above the square of an average, so no variance cancels.
        state = f.array(wide, (rule.moments, p.size), values=between(0.1, 0.2))
        weights = p.astype(np.float64).ravel()
        if p.dtype != wide:
            # Two of three master weights round to their weights. The third is out of date.
            master = (weights * (1 + 2**-14)).astype(wide)
            weights[np.arange(p.size) % 3 > 0] = master[np.arange(p.size) % 3 > 0]
            master[::3] = 7
            state = np.vstack([state, master])
        gradient = g.astype(np.float64).ravel()
        weights, rows = step(
            rule, settings, weights, gradient, state[: rule.moments].astype(np.float64)
        )
        rows += [weights] if p.dtype != wide else []
        expected += [
            weights.astype(dtype).reshape(shape),
            np.array(rows, wide).reshape(state.shape),
        ]
        gradients.append(g)
        copy = java("dup", p, "F" if transposed else "C", value=None)
        outputs += [copy, java("dup", state, value=None)]
    context = java("OpContext.create", value=None)
    for method, argument in (
        ("setInputs", [table, *gradients]),
        ("setOutputs", outputs),
        ("setIArguments", rule.ints),
        ("setTArguments", rule.floats),
    ):
        context = java(method, context, argument, value=None)
    arguments = [context, "optimizerStep"]
    f.case("exec", arguments, lambda *_: expected, close(8), op="optimizerStep", widen=False)


def define(f: Family) -> None:
    edges = ((), (0,), (3, 0, 2), (1, 1), (4099,), (5204,), (2, 1, 3, 2, 2, 3))
    for rule, dtype in itertools.product(RULES, FLOATS):
        layouts: list[Parameter] = [(dtype, (3, 5, 19), layout) for layout in LAYOUTS]
        case(f, rule, layouts + [(dtype, shape, "c") for shape in edges])
    for rule in RULES:
        # More parameters than one launch on a GPU takes.
        case(f, rule, [(FLOATS[i % 4], (length,), "c") for i, length in enumerate(LENGTHS * 2)])
        case(f, rule, [(dtype, (67, 71), "stepped") for dtype in FLOATS], transposed=True)
    case(f, RULES[4], [(np.float32, (2, 3, 2, 3, 2, 3), "f"), (np.float32, (9,), "c")])
    case(
        f, RULES[4], [(np.float32, (7,), "c"), (np.float32, LARGE, "f"), (FLOATS[3], (70001,), "c")]
    )

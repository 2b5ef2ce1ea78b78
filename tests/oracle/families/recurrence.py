"""The loops of an LSTM and a GRU through time, written out in NumPy."""

import itertools

import numpy as np

from harness import LAYOUTS, Array, Family, between, close

FORWARD = "internal.ops.RecurrentLoops.forward"
BACKWARD = "internal.ops.RecurrentLoops.backward"

# Steps, batch and hidden units. The weight is packed from 4 steps and 4 rows, or 8 rows if it is
# over 256 KiB, or 96 if over 1 MiB. A task has at most 48 rows, and reads a large weight in parts.
SIZES = (
    *((4, batch, 19) for batch in (1, 3, 4, 7, 48, 49)),
    *((steps, 5, units) for steps in (1, 3, 4) for units in (1, 8, 33)),
    (12, 13, 64),
    (4, 7, 131),
    (4, 8, 131),
    (0, 5, 3),
    (4, 0, 3),
    (4, 5, 0),
)
LARGE_SIZES = ((3, (2, 2, 300)), (4, (4, 95, 183)), (4, (4, 96, 183)))


def _sigmoid(x: Array) -> Array:
    return np.asarray((1 + np.tanh(x / 2)) / 2)


def _forward(projected: Array, weight: Array, bias: Array, *first: Array) -> list[Array]:
    states = [[state] for state in first]
    saved = np.zeros((len(projected), 4, *first[0].shape), projected.dtype)
    for time, of_input in enumerate(projected):
        h = states[0][-1]
        of_hidden = h @ weight.T + bias
        if len(first) == 2:
            i, f, g, o = np.split(of_input + of_hidden, 4, 1)
            saved[time] = i, f, g, o = _sigmoid(i), _sigmoid(f), np.tanh(g), _sigmoid(o)
            states[1].append(f * states[1][-1] + i * g)
            states[0].append(o * np.tanh(states[1][-1]))
        else:
            r, z, _ = np.split(_sigmoid(of_input + of_hidden), 3, 1)
            product = np.split(of_hidden, 3, 1)[2]
            n = np.tanh(np.split(of_input, 3, 1)[2] + r * product)
            saved[time] = r, z, n, product
            states[0].append((1 - z) * n + z * h)
    return [*map(np.stack, states), saved]


def _backward(weight: Array, states: Array, saved: Array, *given: Array) -> list[Array]:
    of_input = np.zeros((len(saved), states.shape[1], len(weight)), weight.dtype)
    of_hidden = of_input.copy()
    h, c = given[0][-1], given[-1][-1]
    for time in reversed(range(len(saved))):
        if len(given) == 2:
            i, f, g, o = saved[time]
            squashed = np.tanh(states[time + 1])
            c = c + h * o * (1 - squashed**2)
            gates = [c * g * i * (1 - i), c * states[time] * f * (1 - f), c * i * (1 - g**2)]
            of_input[time] = np.hstack([*gates, h * squashed * o * (1 - o)])
            h, c = of_input[time] @ weight + given[0][time], c * f + given[1][time]
        else:
            r, z, n, product = saved[time]
            inner = h * (1 - z) * (1 - n**2)
            gates = [inner * product * r * (1 - r), h * (states[time] - n) * z * (1 - z)]
            of_input[time] = np.hstack([*gates, inner])
            of_hidden[time] = np.hstack([*gates, inner * r])
            h = of_hidden[time] @ weight + h * z + given[0][time]
    return [of_input, h.copy(), c.copy()] if len(given) == 2 else [of_input, of_hidden, h.copy()]


def define(f: Family) -> None:
    def both(gates: int, sizes: tuple[int, int, int], dtype: str, layout: str) -> None:
        steps, batch, units = sizes

        def draw(bound: float, *shape: int) -> Array:
            return f.array(dtype, shape, layout, between(-bound, bound))

        weight = draw(max(units, 1) ** -0.5, gates * units, units)
        inputs = [draw(3, steps, batch, gates * units), weight, draw(1, gates * units)]
        first = [draw(1, batch, units) for _ in range(gates - 2)]
        f.case(FORWARD, [*inputs, *first], _forward, close(16))
        states, *given = (draw(1, 1 + steps, batch, units) for _ in range(gates - 1))
        saved = f.array(dtype, (steps, 4, batch, units), layout, between(0, 1))
        f.case(BACKWARD, [weight, states, saved, *given], _backward, close(16))

    layouts = itertools.cycle(LAYOUTS)
    for gates in (3, 4):
        for sizes in SIZES:
            both(gates, sizes, "float32", "c")
            both(gates, sizes, "float64", next(layouts))
    for gates, sizes in LARGE_SIZES:
        both(gates, sizes, "float64", "c")

    x, w, b, h = (f.array("float32", shape) for shape in ((2, 5, 9), (9, 3), (9,), (5, 3)))
    for wrong in ([x[0], w, b, h], [x[..., 1:], w, b, h], [x, w, b[1:], h], [x, w, b, h[1:]]):
        f.refuses(FORWARD, wrong, "ShapeException")
    f.refuses(FORWARD, [x, w, b, h, h], "ShapeException")
    f.refuses(FORWARD, [x, w, b, h.astype("float64")], "DTypeException")
    f.refuses(FORWARD, [each.astype("float16") for each in (x, w, b, h)], "DTypeException")
    s, saved = f.array("float32", (3, 5, 3)), f.array("float32", (2, 4, 5, 3))
    for wrong in (
        [w, s[1:], saved, s],
        [w, s, saved[:, 1:], s],
        [w, s, saved, s[1:]],
        [w, s, s, s],
    ):
        f.refuses(BACKWARD, wrong, "ShapeException")

"""Elementwise functions of floats, held to their documented bounds against long double."""

import math
from typing import Any

import numpy as np
from scipy import special

from harness import BFLOAT16, EQUAL, FLOATS, Array, Family, accurate, close, ulp
from harness.references import Reference

WIDE = np.longdouble
PI = 4 * np.arctan(WIDE(1))


def define(f: Family) -> None:
    f.unary("sqrt", np.sqrt)
    f.binary("copySign", np.copysign)
    f.binary("nextAfter", np.nextafter, dtypes=FLOATS[:2])
    # Of two zeros NumPy's float16 keeps the first, where C and its other floats take the second.
    f.binary("nextAfter", np.nextafter, EQUAL, dtypes=[np.float16, np.int8])
    steps = [f.array(BFLOAT16, (99,)) for _ in range(2)]
    f.case("nextAfter", steps, np.nextafter)
    for name, function, bound in UNARY:
        f.unary(name, function, ulp(bound))
        whole_range(f, name, function, bound)
    for name, function, bound in BINARY:
        if name != "pow":
            f.binary(name, function, ulp(bound))
        whole_range(f, name, function, bound, operands=2)
    f.binary("logAddExp", np.logaddexp, ulp(3), values=non_negative)
    for dtype in FLOATS[:2]:
        pair = [spread(f.rng, dtype) for _ in range(2)]
        scale = close(3, lambda a, b: np.maximum(abs(np.maximum(a, b)), abs(np.logaddexp(a, b))))
        f.case("logAddExp", pair, accurate(np.logaddexp, extended=True), scale, widen=False)
    exact_cases(f)


def exact_cases(f: Family) -> None:
    for dtype, digits in ((np.float32, 24), (np.float64, 53)):
        pairs = [(x, y) for x in range(-60, 200) for y in range(54) if abs(x**y) < 2**digits]
        bases, exponents = np.array(pairs, dtype).T
        powers = np.array([x**y for x, y in pairs], dtype)
        f.case("pow", [bases, exponents], lambda *_, powers=powers: powers)
        for name, base, count in (("log2", 2, 120), ("log10", 10, 11 if digits == 24 else 23)):
            x = np.array([float(base**k) for k in range(count)], dtype)
            f.case(name, [x], lambda x: np.arange(x.size, dtype=x.dtype))


def whole_range(f: Family, name: str, function: Reference, bound: int, operands: int = 1) -> None:
    if not f.wants(name):
        return
    for dtype in FLOATS[:2]:
        arguments = [spread(f.rng, dtype) for _ in range(operands)]
        if name == "pow":
            # Results from underflow to overflow, where the logarithm's error is magnified most.
            reach = 1.1 * np.log(np.finfo(dtype).max) * f.rng.uniform(-1, 1, arguments[0].size)
            arguments[1][::2] = (reach / np.log(abs(arguments[0])))[::2]
        wide = np.float64 if dtype == np.float32 else WIDE
        expected = function(*(x.astype(wide) for x in arguments)).astype(dtype)
        f.case(name, arguments, lambda *_, expected=expected: expected, ulp(bound), widen=False)


def spread(rng: np.random.Generator, dtype: Any, count: int = 2000) -> Array:
    """Every exponent, the usual ranges, the neighbourhood of 1, and multiples of π/2."""
    info = np.finfo(dtype)
    sizes = np.concatenate(
        [
            2 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 0.01, count),
            2 ** rng.uniform(-30, 45, count),
            *(rng.uniform(0, most, count) for most in (1.2, 8, 40, 1.1 * np.log(info.max))),
            1 + rng.choice([-1, 1], count) * 2 ** rng.uniform(-info.nmant, 0, count),
            np.floor(2 ** rng.uniform(0, 45, count)) * (math.pi / 2),
        ]
    )
    return rng.permutation((sizes * rng.choice([-1, 1], sizes.size)).astype(dtype))


def non_negative(rng: np.random.Generator, dtype: Any, count: int) -> Array:
    """Where logAddExp cannot cancel."""
    return rng.uniform(0, 30, count).astype(dtype)


def of_floats(function: Reference) -> Reference:
    """Computes in long double, and gives the dtype that NumPy's own functions would."""
    return lambda x: function(np.asarray(x, WIDE)).astype(np.sqrt(x).dtype)


def gated(x: Array, z: Array) -> Any:
    """x sigmoid(z), with its limit at -inf."""
    return np.where(x == -np.inf, -0.0, x / (1 + np.exp(-z)))


def error_function(x: Array) -> Any:
    """By the series whose terms are all positive. From 7 on it is 1 to 22 digits."""
    a = np.minimum(abs(x), 7)
    term = total = a
    for n in range(1, 160):
        term = term * (2 * a * a) / (2 * n + 1)
        total = total + term
    return np.copysign(2 / np.sqrt(PI) * np.exp(-a * a) * total, x)


def gelu(x: Array) -> Any:
    """The negative tail, where 1 + erf cancels, comes from Laplace's continued fraction."""
    a = np.clip(-x, 2, 50)
    fraction = a
    for n in range(200, 0, -1):
        fraction = a + n / fraction
    tail = -a * np.exp(-a * a / 2) / (np.sqrt(2 * PI) * fraction)
    return np.where(x < -2, tail, x / 2 * (1 + error_function(x / np.sqrt(WIDE(2)))))


def gelu_tanh(x: Array) -> Any:
    return gated(x, np.sqrt(8 / PI) * (x + WIDE("0.044715") * x**3))


# The floats allowed between a result and the correctly rounded one: the bound, rounded down.
UNARY: list[tuple[str, Reference, int]] = [
    ("exp", np.exp, 1),
    ("expm1", np.expm1, 2),
    ("log", np.log, 1),
    ("log1p", np.log1p, 1),
    ("log2", np.log2, 2),
    ("log10", np.log10, 2),
    ("sin", np.sin, 2),
    ("cos", np.cos, 2),
    ("tan", np.tan, 2),
    ("asin", np.arcsin, 2),
    ("acos", np.arccos, 2),
    ("atan", np.arctan, 2),
    ("sinh", np.sinh, 2),
    ("cosh", np.cosh, 2),
    ("tanh", np.tanh, 3),
    ("asinh", np.arcsinh, 2),
    ("acosh", np.arccosh, 2),
    ("atanh", np.arctanh, 2),
    ("erf", of_floats(error_function), 2),
    ("sigmoid", of_floats(special.expit), 3),
    ("silu", of_floats(lambda x: gated(x, x)), 3),
    ("gelu", of_floats(gelu), 3),
    ("geluTanh", of_floats(gelu_tanh), 3),
]
BINARY: list[tuple[str, Reference, int]] = [
    ("pow", np.power, 1),
    ("atan2", np.arctan2, 2),
    ("hypot", np.hypot, 1),
]

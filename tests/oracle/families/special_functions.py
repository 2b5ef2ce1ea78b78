"""The relatives of the error and gamma functions, held to their bounds against long double."""

from fractions import Fraction
from typing import Any

import numpy as np
from scipy import special

from families.functions import PI, WIDE, error_function
from harness import FLOATS, Array, Check, Family, close, specials, ulp
from harness.references import Reference

COUNT = 4000
"""Every array has this length, so that a GPU compiles one kernel for each op and dtype."""

SHIFT = 24
BERNOULLI = [
    WIDE(b.numerator) / b.denominator
    for b in map(
        Fraction, ["1/6", "-1/30", "1/42", "-1/30", "5/66", "-691/2730", "7/6", "-3617/510"]
    )
]


def define(f: Family) -> None:
    for dtype in FLOATS[:2]:
        info, rng = np.finfo(dtype), f.rng
        anywhere = 2 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 0.01, COUNT)
        tiny = 2 ** rng.uniform(info.minexp - info.nmant, 0, COUNT)
        close_by = 2 ** rng.uniform(-info.nmant, -1, COUNT) * rng.choice([-1, 1], COUNT)
        reach = 45 if dtype == np.float32 else 190
        usual = [rng.uniform(0, most, COUNT) for most in (1, 3, 9, reach)]
        whole = rng.integers(1, 10, COUNT) + close_by
        positive = mixed(f, dtype, [*usual, anywhere, whole], abs(specials(dtype)))
        negative = -mixed(f, dtype, [*usual, whole], abs(specials(dtype)))

        check(f, "cbrt", [mixed(f, dtype, [anywhere, -anywhere, *usual])], cube_root, ulp(1))
        check(f, "erfc", [mixed(f, dtype, [*usual, -usual[2], tiny, 3 * usual[2]])], erfc, ulp(4))
        # The first of each pair has no element in the tails, and so takes the shortcut alone.
        for x in ([1.99 * usual[0] - 0.995], [usual[0], tiny, 1 + close_by, close_by - 1]):
            edges = specials(dtype)[: 99 * (len(x) > 1)]
            check(f, "erfInv", [mixed(f, dtype, x, edges)], erf_inverse, ulp(4))
            y = [1 - part for part in x] + [tiny] * (len(x) > 1)
            check(f, "erfcInv", [mixed(f, dtype, y, edges)], erfc_inverse, ulp(4))
        for values in (positive, negative):
            check(f, "gamma", [values], gamma, ulp(8))
        check(f, "logGamma", [positive], log_gamma, ulp(8))
        check(f, "digamma", [positive], digamma, ulp(8))
        # A negative element takes its neighbours through the whole formula.
        both = np.where(rng.random(COUNT) < 0.7, negative, positive)
        scale = close(8, lambda x: np.fmax(abs(log_gamma(x)), special.gammaln(3 - np.fmin(x, 0))))
        check(f, "logGamma", [both], log_gamma, scale)
        scale = close(8, lambda x: np.fmax(abs(digamma(x)), np.log(3 - np.fmin(x, 0))))
        check(f, "digamma", [both], digamma, scale)

        operands = [*usual, 2 ** rng.uniform(-40, 60, COUNT)]
        pair = [mixed(f, dtype, operands, np.array([])) for _ in range(2)]
        pair[0][:6], pair[1][:6] = [0, 0, 2, -1, np.nan, 3], [0, 3, np.inf, 2, 1, -0.5]
        check(f, "logBeta", pair, log_beta, close(16, log_beta_scale))
        scale = close(17, lambda a, b: np.exp(log_beta(a, b)) * log_beta_scale(a, b))
        check(f, "beta", pair, lambda a, b: np.exp(log_beta(a, b)), scale)
    small = f.rng.integers(1, 9, COUNT)
    f.case("logGamma", [small], lambda x: log_gamma(x).astype(np.float64), ulp(8))
    f.case("erfc", [small.astype(np.float16) / 4], lambda x: erfc(x).astype(x.dtype), ulp(1))
    with_number = close(16, log_beta_scale)
    f.case("logBeta", [small / 3, 2.5], lambda a, b: log_beta(a, b).astype(a.dtype), with_number)


def mixed(f: Family, dtype: Any, parts: list[Array], edges: Array | None = None) -> Array:
    values = f.rng.choice(np.concatenate(parts), COUNT).astype(dtype)
    edges = specials(dtype) if edges is None else edges
    values[: edges.size] = edges
    return values


def check(f: Family, name: str, operands: list[Array], function: Reference, bound: Check) -> None:
    """The three forms of an op."""
    if not f.wants(name):
        return
    expected = function(*operands).astype(operands[0].dtype)
    count = len(operands)
    f.case(name, operands, lambda *_: expected, bound, widen=False)
    if not bound.scale:
        f.case(f"{name}i", operands, lambda x, *_: np.copyto(x, expected), bound, writes=0, op=name)
        out = np.ones_like(expected)
        f.case(name, [*operands, out], lambda *x: np.copyto(x[-1], expected), bound, writes=count)


def cube_root(x: Array) -> Any:
    return np.cbrt(x.astype(WIDE))


def erfc(x: Array) -> Any:
    """Where 1 - erf cancels, by Laplace's continued fraction."""
    x = x.astype(WIDE)
    fraction = a = np.clip(x, 1.5, 40)
    for n in range(400, 0, -1):
        fraction = a + n / 2 / fraction
    return np.where(x > 1.5, np.exp(-a * a) / np.sqrt(PI) / fraction, 1 - error_function(x))


def erf_inverse(x: Array) -> Any:
    """SciPy's, after a step of Newton's method."""
    z = special.erfinv(x.astype(np.float64)).astype(WIDE)
    miss = np.where(abs(x) < 0.5, abs(x) - error_function(abs(z)), erfc(abs(z)) - (1 - abs(x)))
    return np.copysign(abs(z) + np.nan_to_num(miss * np.exp(z * z)) * np.sqrt(PI) / 2, x)


def erfc_inverse(y: Array) -> Any:
    z = special.erfcinv(np.fmax(y.astype(np.float64), 1e-300)).astype(WIDE)
    for _ in range(4):
        z = z + np.log(erfc(z) / y) * erfc(z) * np.exp(z * z) * np.sqrt(PI) / 2
    return np.select(
        [y < 0, y == 0, y < 0.5], [np.nan, np.inf, z], erf_inverse(1 - y.astype(np.float64))
    )


def stirling(z: Array) -> Any:
    """What ln Γ has beyond (z - ½) ln z - z + ln √(2π), from SHIFT on."""
    return sum(b / (2 * k * (2 * k - 1) * z ** (2 * k - 1)) for k, b in enumerate(BERNOULLI, 1))


def sine(x: Array) -> Any:
    """sin(πx)."""
    return np.sin(PI * (x - np.rint(x))) * (1 - 2 * (np.rint(x) % 2))


def log_gamma(x: Any) -> Any:
    x = np.asarray(x, WIDE)
    z = abs(x) + SHIFT
    value = (z - 0.5) * (np.log(z) - 1) - 0.5 + np.log(2 * PI) / 2 + stirling(z)
    value -= sum(np.log(abs(x) + k) for k in range(SHIFT))
    # Around its roots at 1 and 2 that cancels, and Taylor's series does not.
    for root in (1, 2):
        t = abs(x) - root
        series = sum(special.zeta(k, root) * (-t) ** k / k for k in range(2, 30))
        value = np.where(abs(t) < 0.2, series + t * digamma(np.array(root)), value)
    value = np.where(x < 0, np.log(PI / abs(x * sine(x))) - value, value)
    return np.where(np.isinf(x), np.inf, value)


def gamma(x: Array) -> Any:
    x = x.astype(WIDE)
    sign = np.where(x < 0, sine(x) / abs(sine(x)), np.copysign(1, x))
    return sign * np.exp(log_gamma(x))


def digamma(x: Array) -> Any:
    x = x.astype(WIDE)
    a = np.where(x < 0, 1 - x, x)
    z = a + SHIFT
    value = np.log(z) - 1 / (2 * z) - sum(1 / (a + k) for k in range(1, SHIFT)) - 1 / a
    value -= sum(b / (2 * k * z ** (2 * k)) for k, b in enumerate(BERNOULLI, 1))
    # SciPy has a series around the root.
    value = np.where(abs(a - 1.4616) < 0.01, special.digamma(a.astype(np.float64)), value)
    rest = np.where(x == np.rint(x), np.nan, x - np.rint(x))
    return np.where(x < 0, value - PI / np.tan(PI * rest), value)


def log_beta(a: Any, b: Any) -> Any:
    p, q = np.minimum(a, b).astype(WIDE), np.maximum(a, b).astype(WIDE)
    far = stirling(q) - stirling(p + q) + p - p * np.log(p + q) - (q - 0.5) * np.log1p(p / q)
    value = log_gamma(p) + np.where(q > SHIFT, far, log_gamma(q) - log_gamma(p + q))
    return np.select([p < 0, p == 0, q == np.inf], [np.nan, np.inf, -np.inf], value)


def log_beta_scale(a: Any, b: Any) -> Any:
    return np.fmax(abs(log_beta(a, b)), 1)

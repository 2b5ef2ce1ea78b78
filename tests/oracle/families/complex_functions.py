"""Arithmetic and elementary functions of complex numbers: usual values, special ones, and cuts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness import (
    ALL,
    COMPLEX,
    EQUAL,
    FLOATS,
    Array,
    Check,
    Family,
    accurate,
    between,
    close,
    java,
    moderate,
    paired,
    specials,
    ties,
    ulp,
)

Function = Callable[..., Any]


def _expm1(z: Array) -> Array:
    """NumPy's own has none of the special cases."""
    power = np.exp(z)
    small = np.expm1(z.real) * np.cos(z.imag) + (0 - 2 * np.sin(z.imag / 2) ** 2)
    return paired(np.where(abs(z.real) < 1, small, power.real - 1), power.imag)


def _log1p(z: Array) -> Array:
    """NumPy's own loses the real part near 0."""
    x, y = z.real, z.imag
    far = np.log(paired(x + 1, y))
    return paired(np.where(abs(z) < 0.5, np.log1p(x * (x + 2) + y * y) / 2, far.real), far.imag)


FUNCTIONS: dict[str, Function] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "expm1": _expm1,
    "log": np.log,
    "log1p": _log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "sign": np.sign,
}

WITHOUT_MEANING = (
    "floor ceil trunc erf sigmoid relu gelu silu signBit bitwiseNot",
    "maximum minimum fmax fmin lt lte gt gte floorDiv remainder hypot atan2 copySign nextAfter",
)


def _relative(function: Function, epsilons: float) -> Check:
    """A bound on each part, by the magnitude of the whole result."""
    return close(epsilons, lambda *operands: np.nan_to_num(abs(function(*operands))))


def _wide_range(rng: np.random.Generator, dtype: np.dtype[Any], count: int) -> Array:
    """Parts of unrelated sizes, from far below 1 to past where their squares overflow."""
    reach = 0.7 * np.log(np.finfo(dtype).max)
    parts = np.exp(rng.uniform(-reach, reach, (2, count))) * rng.choice([-1, 1], (2, count))
    return paired(*parts).astype(dtype)


def _near_singularities(f: Family, dtype: np.dtype[Any]) -> Array:
    """Around 0, the branch points, and the unit circle."""
    steps = f.array(dtype, (6, 40)) * 10.0 ** -f.rng.uniform(0, 9, (6, 40))
    centres = np.array([0, 1, -1, 1j, -1j, 0.6 + 0.8j])[:, None]
    return np.asarray(centres + steps, dtype)


def _functions(f: Family) -> None:
    for name, function in FUNCTIONS.items():
        check, reference = _relative(function, 5), accurate(function, extended=True)
        for dtype in COMPLEX:
            arrays = [
                f.array(dtype, (1031,), values=values) for values in (moderate, between(-30, 30))
            ]
            arrays += [f.array(dtype, (23, 13), "stepped"), _near_singularities(f, dtype)]
            for z in (*arrays, f.array(dtype, (601,), values=_wide_range)):
                f.case(name, [z], reference, check, widen=False)
            z = f.array(dtype, (300,), values=ties) + np.array(0.25, dtype)
            f.case(
                f"{name}i",
                [z],
                lambda z, g=reference: np.copyto(z, g(z)),
                ulp(16),
                writes=0,
                op=name,
            )
            grid = specials(dtype)
            if name == "expm1":
                # The square of such an angle underflows, and with it the sign of a zero real part.
                grid = grid[(grid.imag == 0) | ~(abs(grid.imag) < 1e-30)]
            is_finite = np.isfinite(grid)
            f.case(name, [grid[is_finite]], reference, ulp(8), widen=False)
            # Beside a NaN, and for an infinite angle, the standard leaves the signs of zeros open.
            f.case(
                name,
                [grid[~is_finite]],
                _with_open_signs(name, reference),
                Check(8, signed_zero=False),
                widen=False,
            )


def _with_open_signs(name: str, reference: Function) -> Function:
    """Where the standard lets an infinity have either sign, it has that of the operand's part."""

    def signed(z: Array) -> Array:
        w = reference(z)
        if name == "sinh":
            return paired(np.where(np.isnan(w.imag), np.copysign(w.real, z.real), w.real), w.imag)
        if name == "sin":
            return paired(w.real, np.where(np.isnan(w.real), np.copysign(w.imag, z.imag), w.imag))
        return np.asarray(w)

    return signed


def _arithmetic(f: Family) -> None:
    exact: dict[str, Function] = {"neg": np.negative, "positive": np.positive, "round": np.round}
    exact |= {"isNaN": np.isnan, "isInfinite": np.isinf, "isFinite": np.isfinite}
    for name, function in (exact | {"logicalNot": np.logical_not}).items():
        for dtype in COMPLEX:
            for z in (specials(dtype), f.array(dtype, (7, 9), "reversed")):
                f.case(name, [z], function)
    f.unary("conj", np.conj, dtypes=(*COMPLEX, "float32", "float16", "int16", "bool"))
    f.unary("abs", np.abs, ulp(2), dtypes=COMPLEX)
    f.unary("angle", np.angle, ulp(3), dtypes=(*COMPLEX, *FLOATS[:2], "int32"), forms=["out"])
    mixed = ("complex64", "complex128", "float32", "float64", "int16", "int32")
    for dtype in COMPLEX:
        pair = [each.ravel() for each in np.meshgrid(*[specials(dtype)[::7]] * 2)]
        for name, function in {
            "add": np.add,
            "sub": np.subtract,
            "eq": np.equal,
            "neq": np.not_equal,
        }.items():
            f.case(name, pair, function)
            for other in (*(f.array(each, (19,), values=ties) for each in mixed), 2, -1.0):
                f.case(name, [f.array(dtype, (5, 19), values=ties), other], function)
        f.case("Tensors.where", [pair[0], pair[0], pair[1]], np.where)
        f.case("Tensors.where", [pair[0].real > 0, pair[0], 2.5], np.where)
        z = f.array(dtype, (259,), values=ties)
        f.case("square", [z], np.square, EQUAL)
        f.case("muli", [z, z], lambda a, b: np.multiply(a, b, out=a), EQUAL, writes=0, op="mul")
        # A real divisor gives the quotients of the parts.
        f.case("div", [z, 3], lambda z, by: paired(z.real / by, z.imag / by), EQUAL)
        f.case("div", [z, 0], np.divide)
        for exponent in (0, 1, 2, 3, 5, 8):
            f.case("pow", [z, exponent], np.power, EQUAL)
        wide = [f.array(dtype, (601,), values=_wide_range) for _ in range(2)]
        f.case(
            "div", wide, accurate(np.divide, extended=True), _relative(np.divide, 3), widen=False
        )
        f.case("reciprocal", wide[:1], np.reciprocal, _relative(np.reciprocal, 3))
        info = np.finfo(dtype)
        for size in (info.max / 4, info.smallest_subnormal * 64):
            edge = [
                np.array([3 + 1j, 1 - 2j], dtype) * size,
                np.array([2 - 3j, 3 + 3j], dtype) * size,
            ]
            f.case("div", edge, accurate(np.divide, extended=True), ulp(4), widen=False)
        base = f.array(dtype, (259,))
        for power in (-1, -3, 0.5, -2.5, 17, f.array(dtype, (259,)), f.array("float32", (259,))):
            f.case("pow", [base, power], np.power, _relative(np.power, 40))
        f.case("pow", [np.zeros(4, dtype), np.array([0, 2.5, 1 + 1j, -1], dtype)], np.power)
    f.binary("mul", np.multiply, _relative(np.multiply, 2), dtypes=COMPLEX, values=moderate)
    f.binary(
        "div",
        np.divide,
        _relative(np.divide, 3),
        dtypes=COMPLEX,
        values=moderate,
        forms=["in_place"],
    )
    for names, arity in zip(WITHOUT_MEANING, (1, 2), strict=True):
        for name in names.split():
            f.refuses(name, [f.array(COMPLEX[0], (3,))] * arity, "DTypeException", op="add")


def _pairing(f: Family) -> None:
    def polar(radius: Array, angle: Array) -> Array:
        return paired(radius * np.cos(angle), radius * np.sin(angle))

    for dtype in ALL:
        x, y = f.array(dtype, (5, 1)), f.array("float32", (37,))
        part = np.result_type(np.float32 if dtype in FLOATS[2:] else dtype, np.float32)
        f.case("Tensors.complex", [x, y], lambda x, y, d=part: paired(x.astype(d), y.astype(d)))
    for dtype in FLOATS[:2]:
        values = specials(dtype)
        f.case("Tensors.complex", [values[:, None], values], paired)
        f.case("Tensors.polar", [f.array(dtype, (9, 1)), f.array(dtype, (131,))], polar, ulp(4))
        f.case("Tensors.polar", [np.ones((), dtype), values], polar, ulp(4))
    for name in ("Tensors.complex", "Tensors.polar"):
        f.refuses(name, [f.array(COMPLEX[0], (3,)), f.array("float32", (3,))], "DTypeException")


def _fusion(f: Family) -> None:
    for dtype in (*COMPLEX, *ALL):
        for name in ("real", "imag"):
            x = f.array(dtype, (37,))
            f.case("oracle.ByName.run", [name, x], lambda name, x: getattr(x, name), op=name)
    for dtype in COMPLEX:
        for shape in ((4, 9), (190, 181)):
            z, x = f.array(dtype, shape, values=ties), f.array("float32", shape[1:], values=ties)
            value = z.conj() * x + 2
            expr = java("add", java("mul", java("conj", java("lazy", z)), x), 2, value=value)
            results = {"real": value.real, "imag": value.imag, "positive": value}
            for name, result in results.items():
                f.case("eval", [java(name, expr, value=result)], np.asarray, EQUAL)
            reductions = {"sum": value.sum(0), "countNonzero": np.count_nonzero(value, 0)}
            for name, result in reductions.items():
                f.case("eval", [java(name, expr, [0], value=result)], np.asarray, EQUAL)
            spread = value.astype(np.complex128).var(0).astype(value.real.dtype)
            f.case(
                "eval",
                [java("variance", expr, [0], value=spread)],
                np.asarray,
                close(8),
                widen=False,
            )
            f.refuses("eval", [java("castTo", expr, np.float32)], "DTypeException")
            f.refuses("eval", [java("max", expr, [0])], "DTypeException")


def define(f: Family) -> None:
    _functions(f)
    _arithmetic(f)
    _pairing(f)
    _fusion(f)

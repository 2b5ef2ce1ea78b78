"""Wrappers that turn a NumPy function into the reference for a Tandem method."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from harness.data import BFLOAT16, COMPLEX, FLOATS, INEXACT, Array, DType

Reference = Callable[..., Any]


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic)


def cast(value: Any, sources: Sequence[DType], target: DTypeLike) -> Any:
    """Casts the arrays that have one of the `sources` dtypes, in lists too."""
    if isinstance(value, list | tuple):
        return type(value)(cast(item, sources, target) for item in value)
    return value.astype(target) if is_array(value) and value.dtype in sources else value


def widened(value: Any, real: DTypeLike) -> Any:
    """Casts floats to `real`, and complex numbers to pairs of those."""
    return cast(cast(value, FLOATS, real), COMPLEX, np.result_type(real, np.complex64))


def like_float16(function: Reference) -> Reference:
    """Gives bfloat16 its rule: it promotes as float16 does, and the two together give float32."""

    def reference(*arguments: Any) -> Any:
        dtypes = _dtypes(arguments)
        if BFLOAT16 not in dtypes:
            return function(*arguments)
        values = function(*cast(arguments, [BFLOAT16], np.float32))
        if np.dtype(np.float16) in dtypes:
            return values
        types = function(*cast(arguments, [BFLOAT16], np.float16))
        return _merge(types, values, lambda t, v: v.astype(_as_bfloat16(t.dtype)))

    return reference


def accurate(function: Reference, *, extended: bool = False, promote: bool = False) -> Reference:
    """Takes the dtypes from `function` as it is, and rounds its values from a wider run.

    NumPy's own error then takes nothing from a bound. The wider run is in float64, or with
    `extended` in long double where the function has it. `promote` first casts every operand to the
    result's dtype, as an elementwise op does.
    """

    def reference(*arguments: Any) -> Any:
        plain = function(*arguments)
        dtypes = [dtype for dtype in _dtypes([plain]) if dtype in INEXACT]
        if not dtypes:
            return plain
        if promote and (dtypes[0] in COMPLEX or not any(map(np.iscomplexobj, arguments))):
            arguments = tuple(_promoted(a, dtypes[0]) for a in arguments)
        is_double = any(dtype in (np.float64, np.complex128) for dtype in dtypes)
        wide = np.longdouble if extended and is_double else np.float64
        try:
            values = function(*widened(arguments, wide))
        except TypeError:
            values = function(*widened(arguments, np.float64))
        return _merge(plain, values, lambda p, v: v.astype(p.dtype) if p.dtype in INEXACT else p)

    return reference


def weak_numbers(function: Reference) -> Reference:
    """Rounds numbers to a bfloat16 operand's dtype, as NumPy does for its own floats."""

    def reference(*arguments: Any) -> Any:
        if BFLOAT16 in _dtypes(arguments):
            arguments = tuple(
                a if a is None or is_array(a) else float(np.array(float(a)).astype(BFLOAT16))
                for a in arguments
            )
        return function(*arguments)

    return reference


def store(result: Any, destination: Array) -> None:
    """Writes a result as a ufunc's `out` takes it: broadcast, and cast only within its kind."""
    source, target = (np.float16 if d == BFLOAT16 else d for d in (result.dtype, destination.dtype))
    if not np.can_cast(source, target, "same_kind"):
        raise TypeError(f"cannot cast {result.dtype} to {destination.dtype}")
    destination[...] = np.broadcast_to(result, destination.shape).astype(destination.dtype)


def fields(result: Any) -> dict[str, Any] | None:
    """The parts of a result that Java offers through accessors."""
    if hasattr(result, "_asdict"):
        return dict(result._asdict())
    return result if isinstance(result, dict) else None


def _promoted(operand: Any, dtype: DType) -> Array:
    """A real operand stays real, since not every function with a complex result takes complex."""
    array = np.asarray(operand)
    stays_real = dtype in COMPLEX and array.dtype not in COMPLEX
    return array.astype(np.finfo(dtype).dtype if stays_real else dtype)


def _as_bfloat16(dtype: DType) -> DType:
    return BFLOAT16 if dtype == np.float16 else dtype


def _dtypes(values: Any) -> list[DType]:
    if (named := fields(values)) is not None:
        values = list(named.values())
    if isinstance(values, list | tuple):
        return [dtype for value in values for dtype in _dtypes(value)]
    return [values.dtype] if is_array(values) else []


def _merge(first: Any, second: Any, combine: Callable[[Array, Array], Array]) -> Any:
    """Combines the matching arrays of two results that have the same structure."""
    if (named := fields(first)) is not None:
        other = fields(second) or {}
        return {name: _merge(part, other[name], combine) for name, part in named.items()}
    if isinstance(first, list | tuple):
        return [_merge(a, b, combine) for a, b in zip(first, second, strict=True)]
    return combine(np.asarray(first), np.asarray(second)) if is_array(first) else first

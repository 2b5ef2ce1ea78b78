"""Runs references, and writes each case for the Java runner: a line of JSON, and its raw bytes."""

import ctypes
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from harness.checks import EXACT, Check
from harness.data import INEXACT, Array
from harness.references import Reference, accurate, fields, is_array, widened

Json = dict[str, Any]

# NumPy's refusals, the most specific first, and the Java exceptions that may answer each.
_REFUSALS: dict[type[Exception], list[str]] = {
    TypeError: ["DTypeException"],
    np.exceptions.AxisError: ["ShapeException", "IndexOutOfBoundsException"],
    IndexError: ["IndexOutOfBoundsException", "IllegalArgumentException"],
    ValueError: ["IllegalArgumentException", "IndexOutOfBoundsException", "ArithmeticException"],
    ArithmeticError: ["IllegalArgumentException", "ArithmeticException"],
}


@dataclass(frozen=True)
class JavaCall:
    method: str
    arguments: Sequence[Any]
    value: Any


def java(method: str, *arguments: Any, value: Any = None) -> JavaCall:
    """An argument that Java makes by a call of its own. The reference gets `value` in its place."""
    return JavaCall(method, arguments, value)


class Blobs:
    """A file of byte strings, each stored once."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[bytes, list[int]] = {}

    def add(self, data: bytes) -> list[int]:
        key = hashlib.sha1(data).digest()
        if key not in self._places:
            self._places[key] = [self._file.tell(), len(data)]
            self._file.write(data)
        return self._places[key]


class Arguments:
    """Encodes one case's arguments. Arrays that share memory here share a buffer in Java."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._indices: dict[tuple[int, int, str], int] = {}
        self._copies: list[bytearray] = []
        self.buffers: list[Json] = []

    def encode(self, value: Any) -> tuple[Json, Any]:
        """Returns the argument for Java, and a private copy of it for the reference."""
        if is_array(value):
            return self._tensor(np.asarray(value))
        if isinstance(value, JavaCall):
            inner = [self.encode(argument)[0] for argument in value.arguments]
            return {"kind": "call", "text": value.method, "items": inner}, value.value
        if isinstance(value, list | tuple):
            pairs = [self.encode(item) for item in value]
            copy = type(value)(item for _, item in pairs)
            return {"kind": "list", "items": [item for item, _ in pairs]}, copy
        return _plain(value), value

    def _tensor(self, array: Array) -> tuple[Json, Array]:
        root, owner = array, array.base
        while owner is not None:
            root = owner if isinstance(owner, np.ndarray) else root
            owner = getattr(owner, "base", None)
        start, end = byte_bounds(root) if root.size else (0, 0)
        index = self._indices.setdefault((start, end, array.dtype.name), len(self.buffers))
        if index == len(self.buffers):
            data = ctypes.string_at(start, end - start) if root.size else b""
            self._copies.append(bytearray(data))
            self.buffers.append({"dtype": array.dtype.name, "bytes": self._blobs.add(data)})
        offset = array.ctypes.data - start if array.size else 0
        encoded = {
            "kind": "tensor",
            "buffer": index,
            "shape": array.shape,
            "strides": [stride // array.itemsize for stride in array.strides],
            "offset": offset // array.itemsize,
        }
        if array.size == 0:
            return encoded, np.empty_like(array)
        copy = np.ndarray(array.shape, array.dtype, self._copies[index], offset, array.strides)
        return encoded, copy


def _plain(value: Any) -> Json:
    if value is None:
        return {"kind": "null"}
    if isinstance(value, bool):
        return {"kind": "boolean", "text": str(value)}
    if isinstance(value, int):
        return {"kind": "long", "text": str(value)}
    if isinstance(value, float):
        return {"kind": "double", "text": json.dumps(value)}
    if isinstance(value, str):
        return {"kind": "string", "text": value}
    return {"kind": "string", "text": np.dtype(value).name.upper()}


class Recorder:
    """The cases of one family."""

    def __init__(self, cases: IO[str], blobs: Blobs, ops: re.Pattern[str]) -> None:
        self._cases = cases
        self._blobs = blobs
        self._ops = ops

    def wants(self, op: str) -> bool:
        """Whether the filter lets this op's cases through."""
        return any(self._ops.fullmatch(name) for name in (op, op.rpartition(".")[2]))

    def case(
        self,
        method: str,
        arguments: Sequence[Any],
        reference: Reference,
        check: Check = EXACT,
        *,
        writes: int | None = None,
        op: str | None = None,
        widen: bool = True,
    ) -> None:
        """One call of a public Java method, which must return or refuse as `reference` does.

        `method` is "name" for a method of the first argument, or "Class.name" for a static one.
        `writes` is the position of an argument that both sides write, and whose new values are the
        result. `op` files the case under another name than the method's. Under an inexact check
        the reference is made `accurate`, unless it writes or `widen` is false.
        """
        if not self.wants(op or method):
            return
        encoder = Arguments(self._blobs)
        encoded, copies = encoder.encode(list(arguments))
        if widen and writes is None and not check.exact:
            reference = accurate(reference, extended=check.ulps > 0)
        wide = widened(copies, np.float64) if check.scale else []
        try:
            result = reference(*copies)
        except tuple(_REFUSALS) as error:
            names = next(names for kind, names in _REFUSALS.items() if isinstance(error, kind))
            expected = _refusal(names, f"{type(error).__name__}: {error}")
        else:
            expected = self._result(result if writes is None else copies[writes], check, wide)
        self._write(op or method, method, encoded, encoder, expected, writes)

    def refuses(
        self, method: str, arguments: Sequence[Any], exception: str, *, op: str | None = None
    ) -> None:
        """A call that must throw the exception of that simple name, whatever NumPy does."""
        if self.wants(op or method):
            encoder = Arguments(self._blobs)
            encoded, _ = encoder.encode(list(arguments))
            expected = _refusal([exception], "the case says so")
            self._write(op or method, method, encoded, encoder, expected, None)

    def _write(
        self,
        op: str,
        method: str,
        arguments: Json,
        encoder: Arguments,
        expected: Json,
        writes: int | None,
    ) -> None:
        case = {
            "op": op,
            "call": {"kind": "call", "text": method, "items": arguments["items"]},
            "buffers": encoder.buffers,
            "expected": expected,
            "writes": -1 if writes is None else writes,
        }
        self._cases.write(json.dumps(case, separators=(",", ":")) + "\n")

    def _result(self, result: Any, check: Check, arguments: list[Any]) -> Json:
        if (named := fields(result)) is not None:
            parts = [self._result(part, check, arguments) for part in named.values()]
            return {"kind": "object", "names": list(named), "items": parts}
        if isinstance(result, list | tuple):
            return {"kind": "list", "items": [self._result(r, check, arguments) for r in result]}
        if isinstance(result, str):
            return {"kind": "string", "text": result}
        array = np.asarray(result)
        encoded = {
            "kind": "tensor",
            "dtype": array.dtype.name,
            "shape": array.shape,
            "bytes": self._blobs.add(array.tobytes()),
            "ulps": check.ulps,
            "signedZero": check.signed_zero,
        }
        if check.bounded and array.dtype in INEXACT:
            relative, absolute = check.bounds(array, arguments)
            encoded["relative"] = relative
            encoded["absolute"] = self._blobs.add(absolute.astype(np.float64).tobytes())
        return encoded


def _refusal(exceptions: list[str], reason: str) -> Json:
    return {"kind": "refusal", "names": exceptions, "text": reason}

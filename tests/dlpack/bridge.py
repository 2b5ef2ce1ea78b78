"""Tandem in Python's process, through JPype, with DLPack's structs passed as Python's capsules."""

import ctypes
from typing import Any

import jpype

VERSIONED, LEGACY = b"dltensor_versioned", b"dltensor"
# A capsule keeps a pointer to its name, so these must outlive it.
USED = {VERSIONED: b"used_dltensor_versioned", LEGACY: b"used_dltensor"}


def _api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_pointer, _text, _object = ctypes.c_void_p, ctypes.c_char_p, ctypes.py_object
_new_capsule = _api("PyCapsule_New", _object, _pointer, _text, _pointer)
_capsule_pointer = _api("PyCapsule_GetPointer", _pointer, _object, _text)
_rename_capsule = _api("PyCapsule_SetName", ctypes.c_int, _object, _text)


def java(name: str) -> Any:
    return jpype.JClass(f"dev.tandem.{name}")


class Lent:
    """A tensor in the host's memory, for a from_dlpack that takes what it asks for."""

    def __init__(self, tensor: Any, *, legacy: bool = False) -> None:
        self.tensor, self.legacy = tensor, legacy

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)

    def __dlpack__(self, *, max_version: tuple[int, int] | None = None, **_: Any) -> Any:
        dlpack = java("backend.DlPack")
        if self.legacy or max_version is None or max_version < (1, 0):
            return _new_capsule(int(dlpack.exportLegacy(self.tensor)), LEGACY, None)
        return _new_capsule(int(dlpack.export(self.tensor)), VERSIONED, None)


def adopt(array: Any, *, legacy: bool = False) -> Any:
    """A tensor over the memory of anything that has __dlpack__."""
    capsule = array.__dlpack__() if legacy else array.__dlpack__(max_version=(1, 0))
    name = LEGACY if legacy else VERSIONED
    address = _capsule_pointer(capsule, name)
    _rename_capsule(capsule, USED[name])
    dlpack = java("backend.DlPack")
    return dlpack.adoptLegacy(address) if legacy else dlpack.adopt(address)

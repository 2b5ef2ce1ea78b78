"""The cases about files, and NumPy's side of them. Each contender makes a file of its own."""

import os
from pathlib import Path

import numpy as np

from idioms import Array
from model import TANDEM, Case, normal

FOLDER = Path("build/files")
"""FileCases.java uses it too. It is beside the build, since a temporary folder may be in memory."""

STEP = 1 << 16
"""The contenders compare every STEP-th element of a large array."""


def fresh() -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "numpy.npy").unlink(missing_ok=True)
    return FOLDER / "numpy.npy"


def counting(megabytes: int) -> Array:
    return np.arange(megabytes << 18, dtype=np.int32)


def write(array: Array) -> Path:
    path = fresh()
    np.save(path, array)
    return path


def save(array: Array) -> Path:
    """What Tandem's save does: a temporary file, a sync and a rename."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "numpy.tmp").open("wb") as file:
        np.save(file, array)
        os.fsync(file.fileno())
    return (FOLDER / "numpy.tmp").replace(FOLDER / "numpy.npy")


def write_text(array: Array) -> Path:
    path = fresh()
    path.write_text("".join(",".join(map(repr, row)) + "\n" for row in array.tolist()))
    return path


def _case(name: str, title: str, java: str, numpy: str, target: float, threaded: bool) -> Case:
    code = {TANDEM: f"FileCases.{java}", "NumPy": f"import files; {numpy}"}
    inputs = [normal(200_000, 10, dtype="float64")] if name == "csvRead" else []
    return Case(name, title, inputs, code, {"NumPy": target}, threaded=threaded)


def cases() -> list[Case]:
    gigabyte = "a = files.counting(1024)"
    mappings = [
        _case(
            f"npyMap{megabytes}",
            f"mapping an npy of {megabytes} MB",
            f"map {megabytes}",
            f"p = files.save(files.counting({megabytes})); np.load(p, 'r')[::files.STEP]",
            1,
            threaded=False,
        )
        for megabytes in (1, 1024)
    ]
    return [
        _case(
            "npyRead",
            "reading an npy of 1 GB, cached",
            "read 1024",
            "p = files.save(files.counting(1024)); np.load(p)[::files.STEP]",
            1,
            threaded=True,
        ),
        _case(
            "npyWrite",
            "writing an npy of 1 GB, with no sync",
            "write 1024",
            f"{gigabyte}; files.write(a).stat().st_size",
            1,
            threaded=False,
        ),
        _case(
            "npySave",
            "writing an npy of 1 GB, with the sync and the rename",
            "save 1024",
            f"{gigabyte}; files.save(a).stat().st_size",
            1,
            threaded=False,
        ),
        *mappings,
        _case(
            "csvRead",
            "reading a CSV of 200,000 × 10, float64 in full",
            "readCsv",
            "p = files.write_text(a); np.loadtxt(p, delimiter=',')",
            2,
            threaded=True,
        ),
    ]

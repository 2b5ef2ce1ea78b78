"""Writes the oracle's cases. Usage: generate.py FOLDER [FAMILY[:OP_REGEX],...]"""

import importlib
import re
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np

from harness import Family
from harness.recorder import Blobs


def selection(text: str) -> dict[str, list[str]]:
    """The patterns of ops wanted from each family."""
    families = sorted(file.stem for file in (Path(__file__).parent / "families").glob("[!_]*.py"))
    if not text:
        return {family: [".*"] for family in families}
    chosen: dict[str, list[str]] = {}
    for term in text.split(","):
        family, _, ops = term.partition(":")
        if family not in families:
            sys.exit(f"The oracle has no family {family!r}. It has: {', '.join(families)}")
        chosen.setdefault(family, []).append(ops or ".*")
    return chosen


def main(folder: Path, wanted: str) -> None:
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, ops in selection(wanted).items():
        with (
            (folder / f"{name}.jsonl").open("w") as cases,
            (folder / f"{name}.bin").open("wb") as blobs,
        ):
            family = Family(name, cases, Blobs(blobs), re.compile("|".join(ops)))
            importlib.import_module(f"families.{name}").define(family)
            if cases.tell() == 0:
                sys.exit(f"The oracle's family {name} has no op that matches {'|'.join(ops)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "".join(sys.argv[2:]))

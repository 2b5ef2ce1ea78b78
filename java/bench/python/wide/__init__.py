"""Every family of ops at many sizes, dtypes and layouts, on the CPU or on a GPU.

Each module but `table` is a family, whose function `rows` takes a `Machine`.
"""

import importlib
import pkgutil

from model import Case
from wide.table import Machine


def cases(gpu: bool) -> list[Case]:
    families = sorted({module.name for module in pkgutil.iter_modules(__path__)} - {"table"})
    found = {
        case.name: case
        for family in families
        for row in importlib.import_module(f"wide.{family}").rows(Machine(gpu))
        if row.torch or not gpu
        for case in [row.case(family, gpu)]
    }
    return list(found.values())

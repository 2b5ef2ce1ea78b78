"""The ops at 1M float32 elements, against NumPy."""

from dataclasses import replace

import loops
from model import Case
from ops import of_any_size


def cases() -> list[Case]:
    return [
        replace(loops.case(op, layout, {"NumPy": op.numpy}), views=(layout,) * len(op.inputs))
        for op in of_any_size(1024)
        for layout in (("contiguous", "transposed") if op.inputs else ("contiguous",))
    ]

"""Every op at about 16 elements, in each layout that applies to it."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import loops
from model import TANDEM, Case, Input
from ops import Op
from race import load
from small_ops import every_op
from workers import Tools

_WIDER = {"float32": "float64", "int32": "int64"}


def _stored(draw: Input, view: str) -> Input:
    """The array of which that view has the drawn values."""
    return {
        "contiguous": draw,
        "transposed": lambda rng: draw(rng).mT.copy(),
        "sliced": lambda rng: np.insert(array := draw(rng), [0, array.shape[-1]], 0, -1),
        "stepped": lambda rng: draw(rng).repeat(2),
    }[view]


def _op_cases(op: Op) -> Iterator[Case]:
    def case(layout: str, inputs: list[Input], views: list[str]) -> Case:
        peer = {"PyTorch": op.torch} if op.torch else {"NumPy": op.numpy}
        stored = [_stored(draw, view) for draw, view in zip(inputs, views, strict=True)]
        made = loops.case(op, layout, peer, scoped=True)
        return replace(made, inputs=stored, views=tuple(views), threaded=False)

    samples = [draw(np.random.default_rng(0)) for draw in op.inputs]
    ranks = [min(sample.ndim, 2) for sample in samples]
    whole = ["contiguous"] * len(ranks)
    yield case("contiguous", op.inputs, whole)
    if 2 in ranks:
        # Only one operand: if all were transposed, they could be walked as if contiguous.
        views = ["transposed" if i == ranks.index(2) else view for i, view in enumerate(whole)]
        yield case("transposed", op.inputs, views)
    if ranks:
        yield case("sliced", op.inputs, [("contiguous", "stepped", "sliced")[r] for r in ranks])
    if op.broadcasts:
        yield case("broadcast", [*op.inputs[:-1], lambda rng: op.inputs[-1](rng)[0]], whole)
    if op.promotes:
        wider = _WIDER[samples[-1].dtype.name]
        yield case("mixed", [*op.inputs[:-1], lambda rng: op.inputs[-1](rng).astype(wider)], whole)


def cases() -> list[Case]:
    return [case for op in every_op() for case in _op_cases(op)]


def unreached(all_cases: list[Case], tools: Tools) -> list[str]:
    """Runs each case once, and names the ops of the native table that none of them reached."""
    worker = tools.start(TANDEM)
    try:
        missed = worker.ask("ops").split()
        with tempfile.TemporaryDirectory() as data:
            for case in all_cases:
                load(case, {TANDEM: worker}, Path(data))
                reached = worker.ask("reach").split()
                missed = [op for op in missed if op not in reached]
        return missed
    finally:
        worker.close()

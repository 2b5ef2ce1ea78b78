"""Operands on both sides of the sizes and layouts at which the CPU takes a loop of its own."""

from functools import partial
from typing import Any

import numpy as np

from families import line_gradients, losses
from families.line_gradients import KERNELS
from families.reductions import magnitudes
from families.scans import normalize
from harness import BFLOAT16, Array, Family, close, like_float16

F32, F64 = np.float32, np.float64


def _into_first(operation: np.ufunc, a: Array, b: Array) -> None:
    operation(a, b, out=a)


def _arithmetic(f: Family) -> None:
    operations = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
    for dtype, width in ((F32, 15), (F32, 16), (F32, 17), (F32, 83), (F64, 8), (F64, 29)):
        rows = 4200 // width
        x, row, column = (f.array(dtype, s) for s in ((rows, width), (width,), (rows, 1)))
        sliced = f.array(dtype, (rows, width + 2))[:, 1:-1]
        for name, operation in operations.items():
            for a, b in ((x, row), (x, column), (column, row), (sliced, x), (x.T, column.T)):
                f.case(name, [a, b], operation)
        for b in (row, column, sliced):
            f.case("subi", [sliced, b], partial(_into_first, np.subtract), writes=0)


def _copies(f: Family) -> None:
    stacks = [(F32, (37, 8, 8)), (F32, (300, 4, 5)), (F32, (90, 3, 5)), (F32, (2, 3, 32, 33))]
    for dtype, shape in (*stacks, (F64, (3, 700, 2, 3)), (np.uint8, (5, 17, 16))):
        turned = f.array(dtype, shape).swapaxes(-1, -2)
        for x in (turned, turned[::-1, ..., ::-1]):
            f.case("dup", [x, "C"], lambda x, _: x)
    for shape in ((2, 19, 3, 7), (2, 19, 3, 8), (3, 70, 33), (9, 2, 128), (9, 2, 129)):
        f.case("dup", [f.array(F32, shape).swapaxes(-2, -3), "C"], lambda x, _: x)

    parts = [f.array(F64, (rows, 50)) for rows in (3, 0, 200, 170, 1, 30) * 2]
    for some in (parts, [parts[0], f.array(F64, (660, 50)), *parts[2:4]]):
        f.case("Tensors.concat", [0, some], lambda axis, xs: np.concatenate(xs, axis))
    wide, narrow = f.array(F64, (301, 70)), f.array(F32, (301, 3))
    for axis, some in ((1, [wide, narrow]), (0, [wide.T, narrow.T]), (1, [wide, wide.copy("F")])):
        f.case("Tensors.concat", [axis, some], lambda axis, xs: np.concatenate(xs, axis))
    for axis in (0, 1):
        f.case("roll", [wide, 7, axis], np.roll)


def _scatter_add(x: Array, indices: Array, values: Array, axis: int) -> None:
    np.add.at(x, (np.arange(len(x))[:, None], indices), values)


def _picks(f: Family) -> None:
    # The narrower table is saved, and the positions in the wider one are checked first.
    for dtype in (F32, F64):
        x, values = f.array(dtype, (170, 203)), f.array(dtype, (170, 203))
        indices = f.rng.integers(-203, 203, x.shape)
        f.case("scatterAddi", [x, indices, values, 1], _scatter_add, writes=0, op="scatterAdd")
        late = indices.copy()
        late[-1, -1] = 203
        f.refuses("scatterAddi", [x, late, values, 1], "IndexOutOfBoundsException", op="scatterAdd")
    picks = f.rng.integers(-9, 9, 200)
    for width in (31, 32, 33, 1100):
        f.case("take", [f.array(np.float16, (9, width)), picks, 0], np.take)
    for axis in (0, 1, -1):
        f.case("take", [f.array(F32, (9, 10, 11), "f"), picks, axis], np.take)


def _in_order(f: Family) -> None:
    """Blocks of values that are all near each other, and some that only seem so."""
    xp = np.array([-2.0, -1, 0, 0, 0.5, 1, 2, 3])
    rising = np.r_[np.linspace(-4, 0, 1500), np.zeros(600), np.linspace(0, 5, 4000)]
    broken = rising.copy()
    broken[[700, 1300, 3000]] = np.nan, 2.5, -np.inf
    gaps = np.array([np.inf, np.inf, 1, 2, np.nan, 3, -np.inf, 1])
    for x in (rising, rising[::-1], broken):
        f.case("searchSorted", [xp, x], np.searchsorted)
        f.case("searchSorted", [xp, x, True], lambda xp, x, _: np.searchsorted(xp, x, "right"))
        for fp in (f.array(F64, (8,)), gaps):
            f.case("interp", [x, xp, fp, -7.0, 9.0], np.interp, close(2))


def _sums(f: Family) -> None:
    shape: tuple[int, ...]
    for shape in ((7, 40), (37, 300), (140, 13)):
        x = f.array(BFLOAT16, shape)
        f.case(
            "sum",
            [x, [0]],
            like_float16(lambda x, _: x.sum(0)),
            close(4, lambda x, _: abs(x).sum(0)),
        )
    # Eight of these rows overflow in float32.
    huge = np.ones((16, 20), BFLOAT16)
    huge[:8, 3], huge[8:, 3] = 2.0**127, -(2.0**127)
    f.case("sum", [huge, [0]], lambda x, _: x.astype(F64).sum(0).astype(BFLOAT16))
    for dtype, shape in (
        ("complex64", (3, 13)),
        ("complex64", (2, 50, 150)),
        ("complex128", (70, 300)),
    ):
        z = f.array(dtype, shape)
        for view in (z, z[..., ::-2, 1:]):
            check = close(4, magnitudes).given({"axis": -1})
            f.case("sum", [view, [-1]], lambda z, _: z.sum(-1), check)


def _last_gradients(x: Array, g: Array, weight: Array, ints: list[int], epsilon: float) -> Any:
    grouped = [a.swapaxes(1, 2).reshape(len(a), ints[1], -1) for a in (x, g)]
    of_input, *others = line_gradients.channel_norm(grouped[0], grouped[1], weight, False, epsilon)
    return [of_input.reshape(x.swapaxes(1, 2).shape).swapaxes(1, 2), *others]


def _norms(f: Family) -> None:
    shape: tuple[int, ...]
    for dtype, shape, offset in (
        (F32, (3, 5, 7, 12), 1e5),
        (F64, (2, 9, 20), 1),
        (BFLOAT16, (2, 9, 20), 0),
        (F32, (2, 70, 516), 0),
    ):
        stored = f.array(dtype, shape) + np.array(offset, dtype)
        x, weight, bias = (
            np.moveaxis(stored, -1, 1),
            *(f.array(dtype, shape[-1:]) for _ in range(2)),
        )
        f.case("Nn.groupNorm", [x, 4, weight, bias, 1e-5], losses.group_norm, close(8))
        for *running, training in ((None, None, True), (bias, abs(weight), False)):
            arguments = [x, *running, weight, bias, training, 0.1, 1e-5]
            f.case("Nn.batchNorm", arguments, losses.batch_norm, close(8))
        pixels = stored.reshape(shape[0], -1, shape[-1])
        arguments = [pixels, f.array(dtype, pixels.shape, "f"), weight, [0, 4], 1e-5]
        f.case(KERNELS + "channelNormBy", arguments, _last_gradients, close(16))
    for ints in ([0, 5], [0, 0], [0, -4], [1, 4]):
        f.refuses(KERNELS + "channelNormBy", [pixels, pixels, weight, ints, 0.0], "ShapeException")

    for dtype, shape in (
        (F32, (6, 150, 2)),
        (F32, (5, 5, 128)),
        (F32, (5, 3, 129)),
        (F64, (9, 7, 49)),
    ):
        x = f.array(dtype, shape) + dtype(1e5 if dtype == F32 else 1)
        g, weight = f.array(dtype, shape), f.array(dtype, shape[1:2])
        arguments = [x, None, None, weight, weight, True, 0.1, 1e-5]
        f.case("Nn.batchNorm", arguments, losses.batch_norm, close(8))
        arguments = [x, g, weight, True, 1e-5]
        f.case(KERNELS + "channelNorm", arguments, line_gradients.channel_norm, close(16))

    for dtype, shape in ((F32, (600, 32)), (F32, (9, 128)), (F32, (9, 136)), (F64, (70, 12))):
        x = f.array(dtype, shape) + dtype(1e5 if dtype == F32 else 1)
        g, weight = f.array(dtype, shape), f.array(dtype, shape[1:])
        for name, centered in (("layerNorm", True), ("rmsNorm", False)):
            for parameters in (True, False):
                reference = partial(line_gradients.norm, centered)
                f.case(KERNELS + name, [x, g, weight, parameters, 1e-5], reference, close(16))

    layer, rms = (like_float16(partial(normalize, centered)) for centered in (True, False))
    for shape in ((5, 256), (21, 258), (3, 300), (5, 301)):
        x, weight, bias = (f.array(BFLOAT16, s) for s in (shape, shape[1:], shape[1:]))
        x[1, 7], x[2, 8] = np.nan, np.inf
        shifted = np.append(x[0, :1], x)[1:].reshape(shape)
        for lines in (x, shifted):
            f.case("Nn.layerNorm", [lines, weight, bias, 1e-5], layer, close(8))
        f.case("Nn.rmsNorm", [x, weight, 1e-5], rms, close(8))


def define(f: Family) -> None:
    _arithmetic(f)
    _copies(f)
    _picks(f)
    _in_order(f)
    _sums(f)
    _norms(f)

"""Pooling and resizing, from PyTorch's definitions written out in NumPy, and from Pillow."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike
from PIL import Image

from harness import ALL, BFLOAT16, EQUAL, FLOATS, LAYOUTS, Array, Family, anything, close, lay_out

Pair = Sequence[int]
POOLS = (
    ((2, 2), (2, 2), (0, 0)),
    ((3, 3), (2, 2), (1, 1)),
    ((3, 2), (1, 1), (1, 1)),
    ((1, 5), (4, 3), (0, 2)),
    ((9, 37), (1, 1), (0, 0)),
    ((30, 100), (2, 7), (15, 50)),
    ((10, 2), (1, 1), (0, 0)),
)
SIZES = ((9, 37), (18, 74), (4, 11), (1, 1), (31, 5), (3, 100))


def _windows(x: Array, size: Pair, stride: Pair, padding: Pair, fill: float) -> Array:
    widths = [(0, 0)] * (x.ndim - 2) + [(width, width) for width in padding]
    padded = np.pad(x.astype(np.float64), widths, constant_values=fill)
    return sliding_window_view(padded, size, (-2, -1))[..., :: stride[0], :: stride[1], :, :]


def _max_pool(x: Array, size: Pair, stride: Pair, padding: Pair) -> Array:
    return np.asarray(_windows(x, size, stride, padding, -np.inf).max((-2, -1)), x.dtype)


def _avg_pool(x: Array, size: Pair, stride: Pair, padding: Pair) -> Array:
    return np.asarray(_windows(x, size, stride, padding, 0).mean((-2, -1)), x.dtype)


def _keys_cubic(x: Array) -> Array:
    near, far = np.polyval([1.5, -2.5, 0, 1], x), np.polyval([-0.5, 2.5, -4, 2], x)
    return np.select([x < 1, x < 2], [near, far])


FILTERS: dict[str, Callable[[Array], Array]] = {
    "BILINEAR_ANTIALIASED": lambda x: np.maximum(1 - x, 0),
    "BICUBIC_ANTIALIASED": _keys_cubic,
}


def resize(x: Array, height: int, width: int, mode: str) -> Array:
    result = x if mode == "NEAREST" else x.astype(np.float64)
    for axis, new in ((-2, height), (-1, width)):
        old, steps = x.shape[axis], np.arange(new)
        if mode == "NEAREST":
            sources = steps.astype(np.float32) * (np.float32(old) / np.float32(new))
            result = result.take(np.minimum(sources.astype(int), old - 1), axis)
            continue
        if mode in FILTERS:
            distances = (np.arange(old)[:, None] + 0.5 - (steps + 0.5) * old / new) / max(
                old / new, 1
            )
            taps = FILTERS[mode](np.abs(distances))
            result = np.moveaxis(np.moveaxis(result, axis, -1) @ (taps / taps.sum(0)), -1, axis)
            continue
        if mode == "BILINEAR":
            centres = (steps + 0.5) * old / new - 0.5
        else:
            centres = steps * (old - 1) / max(new - 1, 1)
        weights = [np.interp(centres, np.arange(old), pixel) for pixel in np.eye(old)]
        result = np.moveaxis(np.moveaxis(result, axis, -1) @ np.array(weights), -1, axis)
    return result.astype(x.dtype)


def _largest(x: Array, *_: object) -> float:
    return float(np.abs(x).max(initial=0))


def _largest_by_side(x: Array, *_: object) -> float:
    """A position is rounded in the working precision, so its error grows with the side."""
    return _largest(x) * max(x.shape[-2:])


def channels_last(f: Family, dtype: DTypeLike, channels: int, sides: Pair) -> Array:
    return np.moveaxis(f.array(dtype, (2, *sides, channels)), -1, 1)


def _many_channels(f: Family) -> None:
    """A GPU's thread takes several channels, as one vector if they are adjacent."""
    images = [f.array("float32", (11, 75, 81)), channels_last(f, "float32", 3, (75, 81))]
    images += [channels_last(f, "float16", 40, (21, 23)), channels_last(f, "float32", 37, (21, 23))]
    images += [channels_last(f, BFLOAT16, 35, (21, 23)), channels_last(f, "float32", 300, (7, 9))]
    for x in images:
        whole = (x.shape[-2:], (1, 1), (0, 0))
        for pool in (POOLS[1], ((7, 7), (3, 3), (3, 0)), ((2, 2), (3, 3), (1, 1)), whole):
            f.case("Nn.maxPool2d", [x, *pool], _max_pool, EQUAL)
            f.case("Nn.avgPool2d", [x, *pool], _avg_pool, close(3, _largest))
        f.case("Nn.resize", [x, 50, 31, "NEAREST"], resize)
        for mode in ("BILINEAR", "BICUBIC_ANTIALIASED"):
            f.case("Nn.resize", [x, 50, 31, mode], resize, close(4, _largest_by_side))
    x = f.array("float32", (2, 95, 97))
    f.case("Nn.maxPool2d", [x, (95, 96), (1, 1), (0, 0)], _max_pool, EQUAL)


def _pillow(x: Array, height: int, width: int, mode: str) -> Array:
    """Three channels are an RGB picture, and any other plane is a grey one."""
    how = Image.Resampling[mode.removesuffix("_ANTIALIASED")]
    if x.shape[:-2] == (3,):
        picture = Image.fromarray(np.moveaxis(x, 0, -1)).resize((width, height), how)
        return np.moveaxis(np.asarray(picture), -1, 0)
    result = np.empty((*x.shape[:-2], height, width), np.uint8)
    for plane in np.ndindex(x.shape[:-2]):
        result[plane] = np.asarray(Image.fromarray(x[plane]).resize((width, height), how))
    return result


def _bytes(f: Family) -> None:
    def noise(*shape: int) -> Array:
        return f.rng.integers(256, size=shape, dtype=np.uint8)

    rgb = np.moveaxis(noise(45, 70, 3), -1, 0)
    # Black and white make the cubic overshoot, which is clipped after each pass.
    pictures = [rgb, noise(2, 45, 70) // 128 * 255]
    # Pillow changes the height first only if it loses over twice as much as the width.
    sizes = [(25, 60), (24, 60), (44, 71), (45, 33), (15, 70), (135, 97), (7, 10), (1, 1)]
    cases = list(itertools.product(pictures, sizes))
    others = [lay_out(noise(2, 45, 70), layout) for layout in LAYOUTS[1:]]
    others += [rgb[::-1, 3:40, 5:-2], np.moveaxis(noise(45, 70, 4), -1, 0)[:3]]
    others += [np.moveaxis(noise(2, 45, 70, 35), -1, 1), noise(1, 1), noise(0, 45, 70)]
    cases += itertools.product(others, [(9, 66), (50, 37)])
    cases += [(np.moveaxis(noise(240, 500, 3), -1, 0), (112, 112)), (noise(3, 9000), (2, 5))]
    for (x, size), mode in itertools.product(cases, FILTERS):
        f.case("Nn.resize", [x, *size, mode], _pillow)
    f.refuses("Nn.resize", [rgb, 5, 5, "BILINEAR"], "DTypeException")
    f.refuses("Nn.resize", [rgb.astype("int8"), 5, 5, "BICUBIC_ANTIALIASED"], "DTypeException")


def define(f: Family) -> None:
    _bytes(f)
    _many_channels(f)
    images = [f.array(dtype, (2, 3, 9, 37)) for dtype in FLOATS]
    images += [f.array("float32", (2, 9, 37), layout) for layout in LAYOUTS[1:]]
    images += [f.array("float64", (9, 37)), f.array("float32", (0, 9, 37))]
    for dtype, shape in zip(FLOATS, ((2, 9, 37, 19), (9, 37, 16), (1, 9, 37, 70)), strict=False):
        images.append(np.moveaxis(f.array(dtype, shape), -1, -3))
    large = f.array("float32", (5, 150, 190))
    for x, pool in [*itertools.product(images, POOLS), (large, POOLS[1])]:
        f.case("Nn.maxPool2d", [x, *pool], _max_pool, EQUAL)
        f.case("Nn.avgPool2d", [x, *pool], _avg_pool, close(min(4, sum(pool[0]) / 2), _largest))
    for dtype in FLOATS:
        x = f.array(dtype, (2, 9, 37), "c", anything)
        f.case("Nn.maxPool2d", [x, 2], lambda x, _: _max_pool(x, *POOLS[0]), EQUAL)
        for y in (x, np.moveaxis(f.array(dtype, (9, 11, 17), "c", anything), -1, 0)):
            f.case("Nn.maxPool2d", [y, 3, 2, 1], lambda x, *_: _max_pool(x, *POOLS[1]), EQUAL)
    bound = close(2, _largest)
    f.case("Nn.avgPool2d", [images[0], 2], lambda x, _: _avg_pool(x, *POOLS[0]), bound)
    f.case("Nn.avgPool2d", [images[0], 3, 2, 1], lambda x, *_: _avg_pool(x, *POOLS[1]), bound)
    for x, size in [*itertools.product(images, SIZES), (large, (224, 224))]:
        f.case("Nn.resize", [x, *size, "NEAREST"], resize)
        for mode in ("BILINEAR", "BILINEAR_ALIGN_CORNERS", *FILTERS):
            f.case("Nn.resize", [x, *size, mode], resize, close(4, _largest_by_side))
    for dtype in ALL:
        f.case("Nn.resize", [f.array(dtype, (7, 6)), 21, 14, "NEAREST"], resize)
    f.case("Nn.resize", [large.swapaxes(1, 2), 40, 333, "NEAREST"], resize)
    striped = np.repeat(np.array([[1], [np.inf], [2], [3]], "float32"), 8, 1)
    f.case(
        "Nn.resize",
        [striped, 4, 4, "BILINEAR_ANTIALIASED"],
        lambda x, *_: x[:, :4],
        close(4, lambda *_: 3),
    )
    x = images[0]
    for window in ((0, 1, 0), (2, 0, 0), (2, 2, 2), (2, 2, -1)):
        f.refuses("Nn.maxPool2d", [x, *window], "IllegalArgumentException")
    f.refuses("Nn.avgPool2d", [x.astype("int32"), 2], "DTypeException")
    f.refuses("Nn.maxPool2d", [x[0, 0, 0], 2], "ShapeException")
    f.refuses("Nn.resize", [x, 0, 5, "NEAREST"], "ShapeException")
    f.refuses("Nn.resize", [x[..., :0], 5, 5, "BILINEAR"], "ShapeException")

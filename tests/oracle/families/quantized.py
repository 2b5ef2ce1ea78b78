"""Packed weights, against GGUF's own package, and products and searches with the unpacked ones."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

from families.neighbors import METRICS, exact_scores, masks, ranked
from harness import BFLOAT16, FLOATS, LAYOUTS, Array, Check, Family, close, java, lay_out

# Where each format has its float16 fields, and its highest code less its lowest.
FORMATS = {
    "Q8_0": ([0], 254),
    "Q4_0": ([0], 15),
    "Q5_0": ([0], 31),
    "Q4_K": ([0, 2], 15),
    "Q5_K": ([0, 2], 31),
    "Q6_K": ([208], 63),
}
# The layouts that keep the bytes of a block together.
WHOLE = [how for how in LAYOUTS if how != "overlapping"]
EPS = float(np.finfo(np.float32).eps)


def _sizes(name: str) -> tuple[int, int]:
    return GGML_QUANT_SIZES[GGMLQuantizationType[name]]


def _unpacked(blocks: Array, name: str) -> Array:
    elements, size = _sizes(name)
    if blocks.size == 0:
        return np.zeros((*blocks.shape[:-1], blocks.shape[-1] // size * elements), np.float32)
    return quants.dequantize(np.ascontiguousarray(blocks), GGMLQuantizationType[name])


def _blocks(f: Family, name: str, rows: int, count: int) -> Array:
    """Any bytes, but for scales that give weights of about 1."""
    blocks = f.rng.integers(0, 256, (rows, count, _sizes(name)[1]), np.uint8)
    fields, span = FORMATS[name]
    for at in fields:
        scales = f.rng.normal(size=(rows, count, 1)) / (span * (32 if "K" in name else 1))
        blocks[..., at : at + 2] = scales.astype(np.float16).view(np.uint8)
    return blocks.reshape(rows, count * blocks.shape[-1])


def _packed(blocks: Array, name: str) -> Any:
    return java("Quantized.ofBlocks", blocks, name, value=_unpacked(blocks, name).astype(float))


def _lossless(f: Family, *shape: int) -> Array:
    """Every 16 elements have one of the largest size, so rounding them to bytes changes nothing."""
    x = f.rng.integers(-127, 128, shape)
    x[..., 5::16] = 127
    return np.asarray(x * 2.0 ** (np.arange(shape[-1]) // 32 % 3 - 8), np.float32)


def _linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    return np.asarray(x.astype(float) @ weight.T + (0 if bias is None else bias)).astype(x.dtype)


def _terms(x: Array, weight: Array, bias: Array | None = None) -> Array:
    return _linear(abs(x), abs(weight), None if bias is None else abs(bias))


def _rounding(x: Array, weight: Array) -> Array:
    """Half a step of its block's 127 in each element, in epsilons."""
    peaks = abs(x).reshape(len(x), -1, 32).max(-1).repeat(32, -1)
    return np.asarray(peaks / 254 @ abs(weight).T / EPS)


def _conversions(f: Family, name: str) -> None:
    (elements, size), span = _sizes(name), FORMATS[name][1]
    blocks = _blocks(f, name, 6, 3)
    views = [lay_out(blocks, how) for how in WHOLE]
    views += [blocks[0], blocks[:0], blocks[:, :0]]
    views += [blocks.reshape(2, 3, -1)[:, :2], _blocks(f, name, 2, 40_000 // elements)]
    pairs = [(view, np.dtype("float32")) for view in views] + [(blocks, d) for d in FLOATS]
    for view, dtype in pairs:
        expected = _unpacked(view, name).astype(dtype)
        f.case("dequantize", [_packed(view, name), dtype], _constant(expected))
    ids = f.rng.integers(0, 6, (2, 5))
    f.case("Nn.embedding", [ids, _packed(blocks, name)], lambda i, w: w[i].astype(np.float32))
    outside = [np.array([6]), _packed(blocks, name)]
    f.refuses("Nn.embedding", outside, "IndexOutOfBoundsException")

    x = f.rng.normal(size=(10, 2 * elements)).astype(np.float32)
    x[0], x[1], x[2], x[3] = 0, 1.5, -abs(x[2]), abs(x[3])
    x[4], x[5], x[6] = np.round(x[4] * 2), x[5] * (x[5] > 1.5), x[6] * 1e3
    x[7, ::32], x[7, 1::32] = 127, np.arange(2 * elements // 32) - 2.5
    inputs = [x, lay_out(x, "f"), x.astype(np.float16), x.astype(BFLOAT16), x[8].astype(float)]
    for floats in [*inputs, f.rng.normal(size=(3, 256 * 45)).astype(np.float32)]:
        packed, values = java("Quantized.of", floats, name), floats.astype(np.float32)
        if elements == 32:
            f.case(
                "blocks", [packed], _constant(quants.quantize(values, GGMLQuantizationType[name]))
            )
            continue
        # The package has no K quantizers. A step of a grid that spans the block bounds the error.
        peaks = abs(values).reshape(-1, 256).max(-1).repeat(256).reshape(values.shape)
        check = close(1, _constant(2 * peaks / span / EPS))
        f.case("dequantize", [packed, np.float32], _constant(values), check)
    f.refuses("Quantized.of", [x[:, 1:], name], "ShapeException", op="blocks")
    f.refuses("Quantized.ofBlocks", [blocks[:, : size - 1], name], "ShapeException", op="blocks")


def _constant(value: Array) -> Callable[..., Array]:
    return lambda *_: value


def _products(f: Family, name: str) -> None:
    elements = _sizes(name)[0]

    def linear(x: Array, blocks: Array, *bias: Array, check: Check | None = None) -> None:
        f.case("Nn.linear", [x, _packed(blocks, name), *bias], _linear, check or close(8, _terms))

    # Each side of the switches from single rows to panels, and on a GPU to a plain product.
    for count, rows, length in [
        (1, 1, 1),
        (1, 70, 3),
        (2, 37, 2),
        (3, 16, 5),
        (9, 43, 3),
        (33, 9, 2),
    ]:
        blocks, x = _blocks(f, name, rows, length), _lossless(f, count, length * elements)
        linear(x, blocks)
        linear(x, blocks, f.array("float32", (rows,)))
    blocks, x = _blocks(f, name, 21, 3), _lossless(f, 2, 3, 3 * elements)
    for how in WHOLE:
        linear(lay_out(x, how), blocks, f.array("float16", (21,), how))
        linear(x[0, 0], lay_out(blocks, how))
    for half in (np.float16, BFLOAT16):
        linear(x.astype(half), blocks)
    # The sums are in float32.
    linear(x.astype(float), blocks, check=close(8 * 2**29, _terms))
    for empty in [(x[:0], blocks), (x, blocks[:0]), (x[..., :0], blocks[:, :0])]:
        linear(*empty)
    linear(x[0, 0, :0], blocks[:, :0], f.array("float32", (21,)))
    # Threads, and rows that a GPU stages in parts.
    for count in (1, 5):
        linear(_lossless(f, count, 4352), _blocks(f, name, 30, 4352 // elements))
    for count, size in ((1, 1e-30), (2, 1), (6, 1e30)):
        x = (f.rng.normal(size=(count, 3 * elements)) * size).astype(np.float32)
        linear(x, blocks, check=close(1, _rounding))
        x = _lossless(f, count, 3 * elements)
        x[-1, 40] = np.nan
        linear(x, blocks)


def _search(
    corpus: Array, queries: Array, k: int, metric: str, allowed: Array | None = None
) -> dict[str, Array]:
    return ranked(exact_scores(queries, corpus, metric), np.float32, k, metric, allowed)


def _searches(f: Family, name: str) -> None:
    length = 3 if _sizes(name)[0] == 32 else 1
    columns, blocks = length * _sizes(name)[0], _blocks(f, name, 600, length)
    blocks[7] = 0
    search = functools.partial(f.case, "Neighbors.search", reference=_search, check=close(32))
    counts = [(), (2,), (9,), (140,)] if name in ("Q8_0", "Q5_K") else [(), (3,)]
    for count, metric in itertools.product(counts, METRICS):
        queries = _lossless(f, *count, columns)
        search([_packed(blocks, name), queries, 4, metric])
        for allowed in masks(f, count, 600) if name == "Q8_0" and count != (140,) else []:
            search([_packed(blocks, name), queries, 4, metric, allowed])
    queries = _lossless(f, 3, columns)
    queries[0], queries[1, 9] = 0, np.nan
    for k, metric in zip((0, 20, 20), METRICS, strict=True):
        search([_packed(blocks[:20], name), queries, k, metric])


def define(f: Family) -> None:
    for name in FORMATS:
        _conversions(f, name)
        _products(f, name)
        _searches(f, name)

    # Several bands of activations, and halves, to which a GPU unpacks the weights for many rows.
    blocks, x = _blocks(f, "Q4_0", 40, 33), _lossless(f, 261, 33 * 32)
    weight = _packed(blocks, "Q4_0")
    f.case("Nn.linear", [x, weight], _linear, close(8, _terms))
    f.case("Nn.linear", [x[:40].astype(np.float16), weight], _linear, close(2**12, _terms))

    f.refuses("Nn.linear", [x[:, 1:], weight], "ShapeException")
    f.refuses("Nn.linear", [x, weight, x[0, :39]], "ShapeException")
    f.refuses("Nn.linear", [x, _packed(blocks[0], "Q4_0")], "ShapeException")
    f.refuses("Nn.linear", [x.astype(np.int8), weight], "DTypeException")
    f.refuses("Neighbors.search", [weight, x[:, 32:], 1, "DOT"], "ShapeException")
    f.refuses("Neighbors.search", [weight, x, 41, "DOT"], "IllegalArgumentException")
    f.refuses("Quantized.of", [x.astype(np.int32), "Q8_0"], "DTypeException", op="blocks")
    f.refuses("Quantized.ofBlocks", [blocks.view(np.int8), "Q4_0"], "DTypeException", op="blocks")
    f.refuses("dequantize", [weight, np.int8], "DTypeException")

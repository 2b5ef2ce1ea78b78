"""Rotary embeddings, grouped heads and the draw of a class, from their definitions in NumPy."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from families.layers import attention_of, with_rounded_weights
from families.sampling import Stream
from harness import FLOATS, LAYOUTS, Array, Family, close, java, like_float16


@dataclass(frozen=True)
class Rope:
    frequencies: Array
    interleaved: bool = False
    amplitude: float = 1.0


def _rope(x: Array, rope: Rope, positions: Array | int) -> Array:
    """Each pair is a complex number."""
    if isinstance(positions, int):
        positions = positions + np.arange(x.shape[-2])
    turned = 2 * len(rope.frequencies)
    halves = (slice(0, turned // 2), slice(turned // 2, turned))
    real, imaginary = (slice(0, turned, 2), slice(1, turned, 2)) if rope.interleaved else halves
    result = x.astype(np.float64)
    angles = np.asarray(positions, np.float64)[..., None] * rope.frequencies
    pairs = (result[..., real] + 1j * result[..., imaginary]) * np.exp(1j * angles) * rope.amplitude
    result[..., real], result[..., imaginary] = pairs.real, pairs.imag
    return result.astype(x.dtype)


def _plain(features: int, base: float = 1e4, interleaved: bool = False) -> Any:
    rope = Rope(base ** -(np.arange(0, features, 2) / features), interleaved)
    pairing = "INTERLEAVED" if interleaved else "HALVES"
    return java("withPairing", java("Rope.of", features, base), pairing, value=rope)


def _scaled() -> Iterator[Any]:
    plain = _plain(64, 5e5)
    rope, frequencies = plain.value, plain.value.frequencies
    yield java("withLinearScaling", plain, 4.0, value=Rope(frequencies / 4))
    factors = np.linspace(1, 9, 32)
    yield java("withScaling", plain, factors.tolist(), value=Rope(frequencies / factors))
    yield java("withAmplitude", plain, 1.5, value=replace(rope, amplitude=1.5))
    kept = np.interp(8192 * frequencies / math.tau, [1, 4], [0, 1])
    llama = Rope(frequencies * (kept + (1 - kept) / 8))
    yield java("withLlama3Scaling", plain, 8.0, 1.0, 4.0, 8192, value=llama)
    # Over 4,096 positions, the pairs up to 7 turn more than 32 times, and those from 16 under once.
    kept = np.interp(np.arange(32), [7, 16], [1, 0])
    yarn = Rope(frequencies * (kept + (1 - kept) / 4), amplitude=1 + 0.1 * math.log(4))
    yield java("withYarnScaling", plain, 4.0, 4096, value=yarn)


def _define_rope(f: Family) -> None:
    for dtype, interleaved in itertools.product(FLOATS, (False, True)):
        # In float64 the rounding of a frequency shows, times the position.
        bound = close(64 if dtype == np.float64 else 4)
        for features, turned in ((32, 32), (7, 6)):
            x, rope = f.array(dtype, (2, 3, 5, features)), _plain(turned, 1e4, interleaved)
            f.case("Nn.rope", [x, rope, 11], _rope, bound)
    bound = close(4)
    for layout, interleaved in itertools.product(LAYOUTS, (False, True)):
        x, rope = f.array("float32", (2, 3, 5, 24), layout), _plain(16, 1e4, interleaved)
        f.case("Nn.rope", [x, rope, 3_000_000], _rope, bound)
        for shape in ((), (5,), (2, 1, 5), (3, 1), (2, 3, 5)):
            f.case("Nn.rope", [x, rope, f.array("int16", shape, "reversed")], _rope, bound)
    for shape in ((0, 8), (0, 3, 8), (1, 512), (700, 3, 64)):
        x = f.array("float32", shape)
        f.case("Nn.rope", [x.swapaxes(0, -2), _plain(shape[-1]), -4], _rope, bound)
    for rope in _scaled():
        f.case("Nn.rope", [f.array("float32", (3, 64)), rope, 100_000], _rope, bound)
    x, rope = f.array("float32", (3, 8)), _plain(8)
    for wrong in ([x[0], rope, 0], [x[:, :6], rope, 0], [x, rope, np.arange(4)]):
        f.refuses("Nn.rope", wrong, "ShapeException")
    for wrong in ([x.astype("int32"), rope, 0], [x, rope, np.ones(3)]):
        f.refuses("Nn.rope", wrong, "DTypeException")


def _grouped(query: Array, key: Array, value: Array, *rest: Any) -> Array:
    key, value = (np.repeat(x, query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    return attention_of(query, key, value, *rest)


def _joined(query: Array, key: Array, value: Array, heads: int, *rest: Any) -> Array:
    shared = heads * key.shape[-1] // query.shape[-1]
    counts = zip((query, key, value), (heads, shared, shared), strict=True)
    query, key, value = (np.stack(np.split(x, count, -1), -3) for x, count in counts)
    return np.concatenate(np.unstack(_grouped(query, key, value, *rest), axis=-3), -1)


def _define_groups(f: Family) -> None:
    grouped, bound = like_float16(_grouped), close(16)
    for layout, queries in itertools.product(LAYOUTS, (1, 9)):
        shapes = ((2, 6, queries, 16), (2, 2, 21, 16), (2, 21, 8))
        operands = [f.array("float32", shape, layout) for shape in shapes]
        f.case("Nn.attention", [*operands, None, "END"], grouped, bound)
    q, k, v = (
        f.array("float32", shape) for shape in ((2, 6, 3, 16), (2, 3, 21, 16), (2, 3, 21, 8))
    )
    for query, shape in itertools.product((q, q[:, :, :1]), ((21,), (2, 1, 1, 21), (6, 1, 21))):
        f.case("Nn.attention", [query, k, v, f.array("bool", shape), "END", 0.3], grouped, bound)
    f.case("Nn.attention", [q[:, :, :1], k, v, None, "START"], grouped, bound)
    f.case("Nn.attention", [q[:, :, :1], k[:, :, :0], v[:, :, :0]], grouped, bound)
    for wrong in ([q[:, :5], k, v], [q, k, v[:, :2]], [q, k, v, np.ones((3, 1, 21), bool), False]):
        f.refuses("Nn.attention", wrong, "ShapeException")
    # One query over a cache: each size of a tile, keys in parts, and rows with part of a vector.
    for dtype, group, keys, depth, width in (
        ("float16", 3, 1100, 64, 64),
        ("float16", 1, 259, 64, 40),
        ("float16", 2, 37, 48, 56),
        ("bfloat16", 4, 530, 32, 16),
        ("float32", 7, 301, 32, 32),
        ("float32", 5, 3, 16, 96),
        ("float16", 3, 70, 20, 12),
        ("float32", 18, 90, 32, 32),
    ):
        query = f.array("float32", (2 * group, 1, depth))
        cache = [f.array(dtype, (2, keys + 9, size))[:, :keys] for size in (depth, width)]
        f.case("Nn.attention", [query, *cache, None, "END"], _widened, bound)
    operands = [
        f.array("bfloat16", (heads, count, 32)) for heads, count in ((4, 70), (2, 90), (2, 90))
    ]
    f.case("Nn.attention", [*operands, None, "END"], grouped, with_rounded_weights("bfloat16"))
    for queries, shared in itertools.product((1, 9), (1, 2, 3)):
        joined = ((2, queries, 6 * 16), (2, 21, shared * 16), (21, shared * 8))
        operands = [f.array("float32", shape) for shape in joined]
        f.case("Nn.multiHeadAttention", [*operands, 6, None, "END"], _joined, bound)


def _widened(query: Array, key: Array, value: Array, *rest: Any) -> Array:
    return _grouped(query, key.astype(query.dtype), value.astype(query.dtype), *rest)


def _define_widening(f: Family) -> None:
    """float32 rows times 16-bit weights."""

    def linear(x: Array, weight: Array, bias: Array | None) -> Array:
        return x @ weight.astype(x.dtype).T + (0 if bias is None else bias)

    bound = close(8, lambda x, weight, bias: linear(abs(x), abs(weight), None) + 1)
    for dtype, rows, terms in itertools.product(("float16", "bfloat16"), (1, 3, 4, 5), (8, 584)):
        x, weight = f.array("float32", (1, rows, terms)), f.array(dtype, (77, terms + 8))[:, 8:]
        bias = f.array("float32", (77,), "stepped") if rows % 2 else None
        f.case("Nn.linear", [x, weight, bias], linear, bound)


def _weights(gaps: Array, temperature: float) -> list[int]:
    single, spare = np.finfo(np.float32), len(gaps).bit_length()
    rate = np.float32(np.clip(math.log2(math.e) / temperature, single.tiny, float(single.max)))
    halvings = np.minimum(gaps * rate, np.float32(63 - spare))
    whole, power = np.rint(halvings), np.zeros_like(halvings)
    for k in range(6, -1, -1):
        power = power * (whole - halvings) + np.float32(math.log(2) ** k / math.factorial(k))
    pairs = zip((power * 2**24).tolist(), whole.tolist(), strict=True)
    return [int(digits) << 38 >> spare + int(shift) for digits, shift in pairs]


def _draw(row: Array, bits: int, temperature: float, top_k: int, top_p: float) -> int:
    """The definition in docs/ops/random.md, by a sort."""
    gaps = (row.max() - row).astype(np.float32)
    if np.isnan(gaps).any():
        raise ValueError("no distribution")
    if temperature == 0:
        return int(gaps.argmin())
    weights, order = np.array(_weights(gaps, temperature)), gaps.argsort()
    if 0 < top_k < len(row):
        weights[gaps > gaps[order[top_k - 1]]] = 0
    if top_p < 1:
        needed = max(int(weights.sum()) * int(top_p * 2**64) >> 64, 1)
        weights[gaps > gaps[order[np.searchsorted(weights[order].cumsum(), needed)]]] = 0
    return int(np.searchsorted(weights.cumsum(), int(weights.sum()) * bits >> 64, "right"))


def _categorical(
    rng: Stream, logits: Array, temperature: float = 1.0, top_k: int = 0, top_p: float = 1.0
) -> Array:
    wide = logits.astype(np.float64 if logits.dtype == np.float64 else np.float32)
    rows = wide.reshape(-1, logits.shape[-1])
    draws = zip(rows, rng.words(len(rows), 64).tolist(), strict=True)
    with np.errstate(over="ignore", invalid="ignore"):
        classes = [_draw(row, bits, temperature, top_k, top_p) for row, bits in draws]
    return np.array(classes, np.int64).reshape(logits.shape[:-1])


def _define_categorical(f: Family) -> None:
    rng = java("Rng.seeded", 7, value=Stream(7))
    settings = ((0.0, 0, 1.0), (0.7, 5, 1.0), (1.3, 0, 0.9), (2.0, 40, 0.5), (1.0, 0, 0.0))
    for dtype, layout in zip(itertools.cycle(FLOATS), LAYOUTS):
        logits = f.array(dtype, (2, 3, 70), layout)
        f.case("categorical", [rng, logits], _categorical)
        for how in settings:
            f.case("categorical", [rng, logits, *how], _categorical)
    for shape in ((1,), (0, 3), (600, 2), (9, 32), (9, 33), (3, 64), (3, 2048), (3, 9001)):
        logits = f.array("float32", shape)
        tied, sparse = logits.round(), np.where(logits > 0, logits, -np.inf)
        sparse[..., -1] = -3
        for each, how in itertools.product((logits, tied, sparse), (*settings, (9.0, 999, 0.99))):
            f.case("categorical", [rng, each, *how], _categorical)
    logits = f.array("float32", (40, 19))
    for each, temperature in ((logits, 1e-300), (logits, 1e300), (logits.clip(-3, 3) * 1e38, 1e38)):
        f.case("categorical", [rng, each, temperature, 0, 0.9], _categorical)
    f.case("categorical", [rng, logits.astype("float64") - 1e12], _categorical)
    for bad in ([0, math.nan], [math.inf, 0], [-math.inf] * 2):
        f.case("categorical", [rng, np.array([[1, 2], bad], "float32")], _categorical)
    for how in ((-1.0, 0, 1.0), (math.nan, 0, 1.0), (1.0, -1, 1.0), (1.0, 0, 1.5)):
        f.refuses("categorical", [rng, logits, *how], "IllegalArgumentException")
    for each in (logits[0, 0], logits[:, :0]):
        f.refuses("categorical", [rng, each], "ShapeException")
    f.refuses("categorical", [rng, np.arange(3)], "DTypeException")


def define(f: Family) -> None:
    _define_rope(f)
    _define_groups(f)
    _define_widening(f)
    _define_categorical(f)

"""Nearest neighbours and pairwise scores, against sorting all the scores."""

import itertools

import numpy as np
from numpy.typing import DTypeLike

from harness import ALL, BFLOAT16, EQUAL, LAYOUTS, Array, Family, close, lay_out, ties

METRICS = ("DOT", "COSINE", "EUCLIDEAN")


def exact_scores(a: Array, b: Array, metric: str) -> Array:
    a, b = a.astype(np.float64), b.astype(np.float64)
    if metric == "EUCLIDEAN":
        return np.asarray(np.linalg.norm(a[..., None, :] - b, axis=-1))
    lengths = np.linalg.norm(a, axis=-1)[..., None] * np.linalg.norm(b, axis=-1)
    return np.asarray(a @ b.T / (np.where(lengths == 0, 1, lengths) if metric == "COSINE" else 1))


def _pairwise(a: Array, b: Array, metric: str) -> Array:
    dtype = np.result_type(np.float32, *(x.dtype for x in (a, b) if x.dtype != BFLOAT16))
    return exact_scores(a, b, metric).astype(dtype)


def ranked(
    scores: Array, dtype: DTypeLike, k: int, metric: str, allowed: Array | None
) -> dict[str, Array]:
    """The best k of each row of scores. A place that no allowed row takes has NaN and -1."""
    barred = np.broadcast_to(False if allowed is None else ~allowed, scores.shape)
    order = np.lexsort((scores if metric == "EUCLIDEAN" else -scores, barred))[..., :k]
    vacant = np.take_along_axis(barred, order, -1)
    values = np.where(vacant, np.nan, np.take_along_axis(scores, order, -1)).astype(dtype)
    return {"values": values, "indices": np.where(vacant, -1, order)}


def masks(f: Family, queries: tuple[int, ...], rows: int) -> list[Array]:
    """Half the rows, one range, two rows, none, and a strided mask for each query."""
    places = np.arange(rows)
    shared = [f.rng.random(rows) < 0.5, abs(places - rows // 2) < 21, places % (rows - 1) == 0]
    return [*shared, places < 0, lay_out(f.rng.random((*queries, rows)) < 0.01, "stepped")]


def _search(
    corpus: Array, queries: Array, k: int, metric: str, allowed: Array | None = None
) -> dict[str, Array]:
    dtype = _pairwise(queries[..., :0], corpus[:0, :0], "DOT").dtype
    return ranked(exact_scores(queries, corpus, metric), dtype, k, metric, allowed)


def _rescore(
    corpus: Array, queries: Array, candidates: Array, k: int, metric: str
) -> dict[str, Array]:
    allowed = (candidates[..., None] == np.arange(len(corpus))).any(-2)
    return _search(corpus, queries, k, metric, allowed)


def _masked(f: Family) -> None:
    # The last has more results than a GPU's filter keeps.
    for rows, count, k in ((5000, (), 4), (700, (9,), 5), (700, (2,), 600)):
        corpus, queries = f.array("float32", (rows, 8)), f.array("float32", (*count, 8))
        corpus[0, 2] = np.nan
        for allowed, metric in itertools.product(masks(f, count, rows), METRICS):
            f.case("Neighbors.search", [corpus, queries, k, metric, allowed], _search, close(8))
    # A GPU takes these rows in several tiles.
    corpus, queries = f.array("float32", (11000, 4)), f.array("float32", (400, 4))
    allowed = np.arange(11000) % 5000 == 4000
    f.case("Neighbors.search", [corpus, queries, 3, "DOT", allowed], _search, close(8))
    f.refuses("Neighbors.search", [corpus, queries, 3, "DOT", allowed[1:]], "ShapeException")
    f.refuses("Neighbors.search", [corpus, queries, 3, "DOT", allowed * 1], "DTypeException")

    corpus = f.array("float32", (90, 4), "c", ties)
    for count, k in (((), 3), ((19,), 6), ((0,), 2), ((2,), 0)):
        queries = f.array("float32", (*count, 4), "c", ties)
        candidates = np.argsort(f.rng.random((*count, 90)))[..., :6]
        candidates[..., 1] = -1
        for metric in ("DOT", "EUCLIDEAN"):
            f.case("Neighbors.rescore", [corpus, queries, candidates, k, metric], _rescore, EQUAL)
    for wrong, k, exception in (
        (candidates + 90, 1, "IndexOutOfBoundsException"),
        (candidates, 7, "IllegalArgumentException"),
        (candidates[:1], 1, "ShapeException"),
        (candidates * 1.0, 1, "DTypeException"),
    ):
        f.refuses("Neighbors.rescore", [corpus, queries, wrong, k, "DOT"], exception)


def define(f: Family) -> None:
    pairs = [(f.array(dtype, (90, 37)), f.array(dtype, (7, 37))) for dtype in ALL[:-1]]
    pairs += [(f.array("float32", (90, 37), how), f.array("int8", (3, 37), how)) for how in LAYOUTS]
    pairs += [
        (f.array("float32", (90, 37)), f.array("float64", (37,))),
        (f.array("float32", (90, 0)), f.array("float32", (2, 0))),
        (f.array("float32", (90, 5)), f.array("float32", (0, 5))),
        (f.array("float64", (3000, 70)), f.array("float64", (140, 70))),
        (f.array("float32", (9000, 130)), f.array("float32", (1, 130))),
    ]
    for (corpus, queries), metric in itertools.product(pairs, METRICS):
        f.case("Neighbors.search", [corpus, queries, 5, metric], _search, close(8))
        f.case("Neighbors.pairwise", [queries, corpus, metric], _pairwise, close(16))

    for dtype, k in itertools.product(("float32", "bool"), (0, 1, 40, 700)):
        corpus, queries = f.array(dtype, (700, 4), "c", ties), f.array(dtype, (9, 4), "c", ties)
        f.case("Neighbors.search", [corpus, queries, k, "DOT"], _search, EQUAL)
        f.case("Neighbors.search", [corpus, queries, k, "EUCLIDEAN"], _search, EQUAL)

    # Rows of very different lengths, which float16 could not hold and some of whose squares
    # float32 could not. A GPU rules rows out in float16.
    lengths = np.resize([1, 2e-3, 1e6, 0, 1e-25, 1e25, 1, 1], (1200, 1))
    for dtype, count in (("float32", 3), ("float32", 70), ("bfloat16", 20)):
        corpus = (f.array("float64", (1200, 24)) * lengths).astype(dtype)
        queries = f.array(dtype, (count, 24))
        queries[1] = 0
        for metric in METRICS:
            f.case("Neighbors.search", [corpus, queries, 5, metric], _search, close(8))
    corpus, queries = f.array("float32", (11000, 4)), f.array("float32", (400, 4))
    f.case("Neighbors.search", [corpus, queries, 3, "DOT"], _search, close(8))
    for far in (1e30, 1e-30):
        a, b = (f.array("float32", (rows, 70)) * np.float32(far) for rows in (3, 8))
        for metric in METRICS[1:]:
            f.case("Neighbors.pairwise", [a, b, metric], _pairwise, close(16))

    cluster = (f.array("float64", (200, 33)) * 1e-2 + 100).astype(np.float32)
    f.case("Neighbors.search", [cluster, cluster[:9], 3, "EUCLIDEAN"], _search, close(4))
    f.case("Neighbors.pairwise", [cluster[:9], cluster, "EUCLIDEAN"], _pairwise, close(4))
    spoiled = f.array("float32", (6, 9))
    spoiled[1, 3], spoiled[4] = np.nan, 0
    for metric in METRICS:
        f.case("Neighbors.search", [spoiled, spoiled[:3], 6, metric], _search, close(8))

    for k in (-1, 7):
        f.refuses("Neighbors.search", [spoiled, spoiled, k, "DOT"], "IllegalArgumentException")
    for corpus, queries in ((spoiled, spoiled.T), (spoiled[0], spoiled), (spoiled, spoiled[None])):
        f.refuses("Neighbors.search", [corpus, queries, 1, "DOT"], "ShapeException")
        f.refuses("Neighbors.pairwise", [queries, corpus, "DOT"], "ShapeException")

    _masked(f)

"""Nearest neighbours and pairwise scores, against sorting all the scores."""

import itertools

import numpy as np

from harness import ALL, BFLOAT16, EQUAL, LAYOUTS, Array, Family, close, ties

METRICS = ("DOT", "COSINE", "EUCLIDEAN")


def _exact_scores(a: Array, b: Array, metric: str) -> Array:
    a, b = a.astype(np.float64), b.astype(np.float64)
    if metric == "EUCLIDEAN":
        return np.asarray(np.linalg.norm(a[..., None, :] - b, axis=-1))
    lengths = np.linalg.norm(a, axis=-1)[..., None] * np.linalg.norm(b, axis=-1)
    return np.asarray(a @ b.T / (np.where(lengths == 0, 1, lengths) if metric == "COSINE" else 1))


def _pairwise(a: Array, b: Array, metric: str) -> Array:
    dtype = np.result_type(np.float32, *(x.dtype for x in (a, b) if x.dtype != BFLOAT16))
    return _exact_scores(a, b, metric).astype(dtype)


def _search(corpus: Array, queries: Array, k: int, metric: str) -> dict[str, Array]:
    scores = _exact_scores(queries, corpus, metric)
    order = np.argsort(scores if metric == "EUCLIDEAN" else -scores, kind="stable")[..., :k]
    values = np.take_along_axis(_pairwise(queries, corpus, metric), order, -1)
    return {"values": values, "indices": order}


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

"""Sorting, selection, sets and histograms."""

from collections.abc import Iterator

import numpy as np

from wide.table import Data, Machine, Row, between, real


def rows(m: Machine) -> Iterator[Row]:
    n = m.large // 2 if m.gpu else 1024
    for shape in ((m.sides[0],) * 2, (n, n), (n * n // 32, 32), (n * n,)):
        x = real(*shape)
        yield Row("sort", [x], "a.sort(-1)", "a.sort(-1)", "np.sort(a)")
        yield Row("topK10", [x], "a.topK(10, -1)", "a.topk(10)")
    x, line = real(n, n), real(n * n)
    for dtype in ("float64", "bfloat16", "int32"):
        yield Row("sort", [real(n * n, dtype=dtype)], "a.sort(0)", "a.sort()", "np.sort(a)")
    yield Row("sort0", [x], "a.sort(0)", "a.sort(0)", "np.sort(a, 0)")
    yield Row("argSort", [x], "a.argSort(-1)", "a.argsort(dim=-1, stable=True)")
    yield Row("topK1000", [line], "a.topK(1000, 0)", "a.topk(1000)")
    yield Row("median", [real(n, n - 1)], "a.median(-1)", "a.median(-1)", "np.median(a, -1)")
    yield Row("median", [real(n * n - 1)], "a.median()", "a.median()", "np.median(a)")
    labels = between(0, 5000, n * n, dtype="int64")
    yield Row("unique", [labels], "a.unique()", "a.unique()", "np.unique(a)")
    yield Row("bincount", [labels], "a.bincount()", "a.bincount()", "np.bincount(a)")
    yield Row("histogram", [line], "a.histogram(64, -4, 4)", "a.histc(64, -4, 4)")
    ascending = Data(lambda rng: np.sort(rng.standard_normal(100_000)), (100_000,))
    yield Row("searchSorted", [line, ascending], "b.searchSorted(a)", "torch.searchsorted(b, a)")
    logits = real(n // 64, 50_257)
    yield Row("sort", [logits], "a.sort(-1)", "a.sort(-1)")
    yield Row("topK50", [logits], "a.topK(50, -1)", "a.topk(50)")
    yield Row("topK1000", [logits], "a.topK(1000, -1)", "a.topk(1000)")
    yield Row("topK50", [real(n, 1001, dtype="bfloat16")], "a.topK(50, -1)", "a.topk(50)")
    for shape in ((n * n,), (100_003,), (n * n // 1000, 1000)):
        yield Row("argSort", [real(*shape)], "a.argSort(-1)", "a.argsort(dim=-1, stable=True)")
    yield Row("quantile0", [real(n, n // 2)], "a.quantile(0.3, 0)", "a.quantile(0.3, 0)")
    yield Row("bincountWeighted", [labels, line], "a.bincount(b)", "a.bincount(b)", tolerance=0.01)
    drawn = (f"RNG.permutation({n * n}L)", f"torch.randperm({n * n}, device=a.device)")
    yield Row("randperm", [line], *drawn, random=True)
    for count, size, replace in ((1000, 1 << 20, False), (1000, 50_257, True)):
        java = f"RNG.choice({size}, {count}, {str(replace).lower()}, a)"
        torch = f"a.multinomial({count}, {replace})"
        yield Row("choice", [between(0, 1, size, dtype="float64")], java, torch, random=True)

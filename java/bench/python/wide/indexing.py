"""Gathers, scatters and masks."""

from collections.abc import Iterator

from wide.table import Machine, Row, indices, mask, real


def rows(m: Machine) -> Iterator[Row]:
    for n in (m.sides[0], m.large if m.gpu else 2048):
        x, line, each = real(n, n), indices(n, n), indices(n, n, n)
        yield Row(
            "take0", [x, line], "a.take(b, 0)", "a.index_select(0, b)", "a.take(b, 0)", moved=2
        )
        yield Row("takeAlongAxis", [x, each], "a.takeAlongAxis(b, 1)", "a.gather(1, b)")
        add = ("a.scatterAddi(b, c, 1)", "a.scatter_add_(1, b, c)")
        yield Row("scatterAdd", [x, each, x], *add)
        yield Row("getByMask", [x, mask(n, n)], "a.get(Index.of(b))", "a[b]", "a[b]")
    yield Row("take1", [x, line], "a.take(b, 1)", "a.index_select(1, b)", "a.take(b, 1)")
    across = real(n, n, view="transposed")
    yield Row("take1", [across, line], "a.take(b, 1)", "a[:, b]", "a[:, b]")
    yield Row("addAt", [x, line, x], "a.addAt(Index.of(b), c)", "a.index_add_(0, b, c)")
    bins = [real(1000), indices(1000, n * n // 4), real(n * n // 4)]
    yield Row(
        "scatterAdd", bins, "a.scatterAddi(b, c, 0)", "a.scatter_add_(0, b, c)", tolerance=0.01
    )
    yield Row("putByMask", [x, mask(n, n)], "a.put(Index.of(b), 0.5)", "a.masked_fill_(b, 0.5)")
    yield Row("argWhere", [mask(n, n)], "a.argWhere()", "a.nonzero()")
    table, ids = real(30_522, 384), indices(30_522, n * 4)
    yield Row("embedding", [table, ids], "Nn.embedding(b, a)", "F.embedding(b, a)")
    java = "dev.tandem.internal.grad.LineKernels.embedding(b, a, 30522)"
    torch = "torch.ops.aten.embedding_dense_backward(a, b, 30522, -1, False)"
    yield Row("embeddingBackward", [real(n * 4, 384), ids], java, torch)
    yield Row("oneHot", [indices(100, n * 16)], "a.oneHot(INT64, 100)", "F.one_hot(a, 100)")
    for shape, dtype in (((n * n // 4,), "float32"), ((n * 16, 33), "float16")):
        source, at = real(*shape, dtype=dtype), indices(shape[0], shape[0])
        yield Row("take0", [source, at], "a.take(b, 0)", "a.index_select(0, b)")
        add_at = ("a.addAt(Index.of(b), c)", "a.index_add_(0, b, c)")
        yield Row("addAt", [source, at, source], *add_at)
    yield Row("takeByPairs", [x, line, line], "a.get(Index.of(b), Index.of(c))", "a[b, c]")
    counts = indices(4, n * n // 16)
    repeat = ("a.repeat(b, 0)", "a.repeat_interleave(b)")
    yield Row("repeat", [real(n * n // 16), counts], *repeat)

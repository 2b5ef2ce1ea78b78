"""Matrix products, attention, convolution and search."""

from collections.abc import Iterator

from wide.table import Machine, Row, real


def _products(m: Machine) -> Iterator[Row]:
    def mmul(*sizes: int, dtype: str = "float32", view: str = "contiguous") -> Row:
        *batch, rows, terms, columns = sizes
        a = real(*batch, rows, terms, dtype=dtype, view=view)
        flops = 2 * rows * terms * columns * (batch[0] if batch else 1)
        inputs = [a, real(*batch, terms, columns, dtype=dtype)]
        numpy = "" if "int" in dtype else "a @ b"
        return Row(f"mmul{columns}", inputs, "a.mmul(b)", "a @ b", numpy, flops=flops)

    n = 4096 if m.gpu else 1024
    for dtype in ("float32", "float64", "bfloat16"):
        for side in (m.sides[0], n // 4, n):
            yield mmul(side, side, side, dtype=dtype)
    yield mmul(n - 23, n - 5, n + 7, view="transposed")
    yield mmul(64 * n, 64, 64)
    yield mmul(64, 64 * n, 64)
    yield mmul(n // 2, 64, 64, 64)
    yield mmul(4096, 4096, 1)
    yield mmul(1, 4096, 4096)
    yield mmul(300, 16 * n, 300, view="transposed")
    yield mmul(3, n // 2, n // 2, n // 2)
    if not m.gpu:
        yield mmul(256, 256, 256, dtype="int32")
    yield Row(
        "mmulToInt32", [real(n, n, dtype="int8")] * 2, "a.mmul(b, INT32)", "torch._int_mm(a, b)"
    )
    for dtype in ("float32", "bfloat16"):
        for count in (1, 5, 32, n):
            layer = [real(*shape, dtype=dtype) for shape in ((count, n), (4096, n), (4096,))]
            yield Row("linear", layer, "Nn.linear(a, b, c)", "F.linear(a, b, c)")


def _attention(m: Machine) -> Iterator[Row]:
    scale = 8 if m.gpu else 1
    for dtype in ("float32", "bfloat16"):
        for batch, heads, queries, keys, width, causal in (
            (8 * scale, 12, 128, 128, 32, False),
            (scale, 8, 1024, 1024, 64, False),
            (1, 4 * scale, 2048, 2048, 128, True),
            (4 * scale, 12, 197, 197, 64, False),
            (1, 32, 1, 4096, 128, False),
            (1, 2, 1, 32768, 64, False),
        ):
            q, k = (real(batch, heads, count, width, dtype=dtype) for count in (queries, keys))
            java = f"Nn.attention(a, b, c, null, {str(causal).lower()})"
            torch = f"F.scaled_dot_product_attention(a, b, c, is_causal={causal})"
            yield Row("causalAttention" if causal else "attention", [q, k, k], java, torch)


def _convolutions(m: Machine) -> Iterator[Row]:
    batch = 64 if m.gpu else 4
    for dtype in ("float32", "bfloat16")[: 1 + m.gpu]:
        for name, channels, side, filters, window, stride, groups in (
            ("conv7", 3, 224, 64, 7, 2, 1),
            ("conv3", 64, 56, 64, 3, 1, 1),
            ("conv3", 512, 7, 512, 3, 1, 1),
            ("conv1", 256, 28, 128, 1, 1, 1),
            ("conv3stride2", 128, 28, 256, 3, 2, 1),
            ("conv5", 32, 45, 32, 5, 1, 1),
            ("grouped", 128, 28, 128, 3, 1, 32),
            ("depthwise", 96, 56, 96, 3, 1, 96),
            ("depthwise", 384, 14, 384, 3, 1, 384),
            ("depthwise7", 96, 56, 96, 7, 1, 96),
            ("depthwiseStride2", 96, 112, 96, 3, 2, 96),
        ):
            x = real(batch, channels, side, side, dtype=dtype)
            w = real(filters, channels // groups, window, window, dtype=dtype)
            pairs = ", ".join(f"new int[] {{{n}, {n}}}" for n in (stride, window // 2, 1))
            torch = f"F.conv2d(a, b, None, {stride}, {window // 2}, 1, {groups})"
            yield Row(name, [x, w], f"Nn.conv2d(a, b, null, {pairs}, {groups})", torch)


def rows(m: Machine) -> Iterator[Row]:
    yield from _products(m)
    yield from _attention(m)
    yield from _convolutions(m)
    corpus = real(1_000_000 if m.gpu else 50_000, 384)
    for queries in (1, 16, 256):
        search = ("Neighbors.search(a, b, 10, Metric.DOT)", "F.linear(b, a).topk(10)")
        yield Row(f"search{queries}", [corpus, real(queries, 384)], *search, target=1 + m.gpu)
    points = [real(4096 if m.gpu else 1024, 128)] * 2
    yield Row("pairwise", points, "Neighbors.pairwise(a, b, Metric.EUCLIDEAN)", "torch.cdist(a, b)")

"""What a GPU builds on products, beyond that family: masks, gradients, recurrence and search."""

from collections.abc import Iterator

from wide.table import Machine, Row, between, mask, real

GRADIENTS = "dev.tandem.internal.ops.LayerGradients"
DTYPES = ("float32", "bfloat16")


def _attention() -> Iterator[Row]:
    peer = "F.scaled_dot_product_attention"
    for dtype, shape in (
        ("float16", (4, 16, 4096, 128)),
        ("bfloat16", (16, 12, 577, 80)),
        ("bfloat16", (4, 8, 1024, 256)),
        ("float64", (4, 8, 512, 64)),
    ):
        operands = [real(*shape, dtype=dtype)] * 3
        yield Row("attention", operands, "Nn.attention(a, b, c)", f"{peer}(a, b, c)")
    for dtype in DTYPES:
        padded = [*[real(32, 12, 512, 64, dtype=dtype)] * 3, mask(32, 1, 1, 512)]
        yield Row("padded", padded, "Nn.attention(a, b, c, d, false)", f"{peer}(a, b, c, d)")
        cached = [real(4, 8, 4, 128, dtype=dtype), *[real(4, 8, 8192, 128, dtype=dtype)] * 2]
        yield Row("cached", cached, "Nn.attention(a, b, c)", f"{peer}(a, b, c)")
        # Both run the forward pass too.
        java = f"{GRADIENTS}.attention(Nn.attention(a, b, c, null, true), a, b, c, null, "
        java += "new long[] {1, 0, 0})[1]"
        torch = "x = [t.detach().requires_grad_() for t in (a, b, c)]; "
        torch += f"f = torch.enable_grad()(lambda: {peer}(*x, is_causal=True)); "
        torch += "torch.autograd.grad(y := f(), x, y.detach())[1]"
        for shape in ((8, 12, 1024, 64), (2, 16, 2048, 128)):
            yield Row("attentionGradient", [real(*shape, dtype=dtype)] * 3, java, torch)


def _convolution_gradients() -> Iterator[Row]:
    for dtype in DTYPES:
        for name, channels, side, filters, taps, stride, groups in (
            ("conv3", 64, 56, 64, 3, 1, 1),
            ("conv3", 256, 14, 256, 3, 1, 1),
            ("strided", 128, 56, 128, 3, 2, 1),
            ("conv1", 256, 28, 128, 1, 1, 1),
            ("depthwise", 96, 56, 96, 3, 1, 96),
        ):
            x = real(64, channels, side, side, dtype=dtype)
            w = real(filters, channels // groups, taps, taps, dtype=dtype)
            given = real(64, filters, side // stride, side // stride, dtype=dtype)
            pad = taps // 2
            window = f"new long[] {{{stride}, {stride}, {pad}, {pad}, 1, 1, {groups}}}"
            how = f"None, [{stride}] * 2, [{pad}] * 2, [1, 1], False, [0, 0], {groups}"
            for index, (wanted, other, size) in enumerate(
                (("Input", "b", side), ("Weight", "a", taps))
            ):
                java = f"{GRADIENTS}.conv2d{wanted}(c, {other}, {window}, {size}, {size})"
                flags = [index == each for each in range(3)]
                torch = f"torch.ops.aten.convolution_backward(c, a, b, {how}, {flags})[{index}]"
                yield Row(f"{name}{wanted}", [x, w, given], java, torch)


def _recurrence() -> Iterator[Row]:
    for steps, batch, units in ((100, 32, 128), (100, 64, 512), (50, 256, 1024)):
        bound = units**-0.5
        weight, bias = between(-bound, bound, 4 * units, units), between(-bound, bound, 4 * units)
        java = "dev.tandem.internal.ops.RecurrentLoops.forward(Nn.linear(a, b), b, c, d, d)[0]"
        torch = f"m = torch.nn.LSTM({units}, {units}, device=a.device); "
        torch += "[p.data.copy_(t) for p, t in zip(m.parameters(), (b, b, 0 * c, c))]; "
        torch += "h = d[None]; m(a, (h, h))[0].detach()"
        inputs = [real(steps, batch, units), weight, bias, real(batch, units)]
        yield Row("lstm", inputs, f'{java}.get("1:")', torch)


def _search() -> Iterator[Row]:
    for rows, length, queries, k, metric, torch in (
        (1_000_000, 128, 64, 100, "EUCLIDEAN", "torch.cdist(b, a).topk(100, largest=False)"),
        (200_000, 768, 1000, 10, "COSINE", "F.linear(F.normalize(b), F.normalize(a)).topk(10)"),
        (1024, 64, 100_000, 1, "EUCLIDEAN", "torch.cdist(b, a).topk(1, largest=False)"),
        (100_000, 96, 32, 2000, "DOT", "F.linear(b, a).topk(2000)"),
    ):
        java = f"Neighbors.search(a, b, {k}, Metric.{metric})"
        yield Row(
            f"search{queries}", [real(rows, length), real(queries, length)], java, torch, target=2
        )


def rows(m: Machine) -> Iterator[Row]:
    if m.gpu:
        for family in (_attention, _convolution_gradients, _recurrence, _search):
            yield from family()

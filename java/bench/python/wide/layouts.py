"""Elementwise and shaping ops on narrow dtypes, odd lengths and awkward strides."""

from collections.abc import Iterator

from wide.table import Machine, Row, real

NARROW = ("bfloat16", "uint8")


def _maps(n: int) -> Iterator[Row]:
    add, copy = ("a.add(b)", "a + b"), ("a.dup(Order.C)", "a.contiguous()")
    yield Row("add", [real(n, n, dtype="uint8")] * 2, *add, moved=3)
    for dtype in NARROW:
        odd = real(n - 1, n - 1, dtype=dtype)
        yield Row("add", [real(n - 1, n - 1, dtype=dtype, view="sliced"), odd], *add, moved=3)
        yield Row("addRow", [odd, real(n - 1, dtype=dtype)], *add, moved=2)
        yield Row("copy", [real(n - 1, n + 1, dtype=dtype, view="transposed")], *copy, moved=2)
        yield Row("copy", [real(n * n // 3, 3, dtype=dtype, view="transposed")], *copy, moved=2)
        yield Row("copy", [real(3, n * n // 3, dtype=dtype, view="transposed")], *copy, moved=2)
    yield Row("copy", [real(n, n // 2, dtype="float64", view="transposed")], *copy, moved=2)
    yield Row("copy", [real(n * n // 64, 8, 8, view="transposed")], *copy, moved=2)
    yield Row("copy", [real(n * n // 2**17, 2048, 7, 7, view="channelsLast")], *copy, moved=2)
    heads = ("a.permute(0, 2, 1, 3).dup(Order.C)", "a.permute(0, 2, 1, 3).contiguous()")
    yield Row("heads", [real(n // 256, n // 4, 16, 64, dtype="bfloat16")], *heads, moved=2)
    yield Row("flip", [real(n, n)], "a.flip(1).dup(Order.C)", "a.flip(1)", moved=2)
    for dtype in ("float32", "bfloat16"):
        x = [real(n, n, dtype=dtype)]
        yield Row("silu", x, "a.silu()", "F.silu(a)", moved=2)
        yield Row("geluTanh", x, "a.geluTanh()", "F.gelu(a, approximate='tanh')", moved=2)


def _shaping(n: int) -> Iterator[Row]:
    half = real(n, n - 1, dtype="bfloat16")
    yield Row("concat1", [half] * 2, "Tensors.concat(1, a, b)", "torch.cat((a, b), 1)", moved=4)
    stack = ("Tensors.stack(2, a, b, c)", "torch.stack((a, b, c), 2)")
    yield Row("stackLast", [real(n, n // 2)] * 3, *stack, moved=6)
    many = "Tensors.concat(0, java.util.Collections.nCopies(200, a))"
    yield Row("concatMany", [real(n // 32, 250)], many, "torch.cat([a] * 200)")
    yield Row("roll", [half], "a.roll(7, 1)", "a.roll(7, 1)", moved=2)
    yield Row("tile", [real(n // 2, n // 2)], "a.tile(2, 2)", "a.tile(2, 2)", moved=5)
    java = "a.pad(new long[][] {{0, 0}, {0, 0}, {1, 1}, {1, 1}}, PadMode.REFLECT)"
    images = [real(n * n // 2**20, 64, 128, 128)]
    yield Row("padReflect", images, java, "F.pad(a, (1, 1, 1, 1), 'reflect')", moved=2)


def _images(n: int) -> Iterator[Row]:
    batch = n * n // 2**20
    for view in ("contiguous", "channelsLast"):
        halves = [real(batch, 128, 112, 112, dtype="bfloat16", view=view)]
        pool = ("Nn.maxPool2d(a, 3, 2, 1)", "F.max_pool2d(a, 3, 2, 1)")
        yield Row("maxPool2d", halves, *pool, moved=1.25)
        last = [real(8 * batch, 2048, 7, 7, view=view)]
        yield Row("globalPool", last, "Nn.avgPool2d(a, 7)", "F.avg_pool2d(a, 7)", moved=1.02)
    x = [real(batch, 64, 112, 112)]
    grow = ("Nn.resize(a, 224, 224, ResizeMode.NEAREST)", "F.interpolate(a, (224, 224))")
    yield Row("resizeNearest", x, *grow, moved=5)
    java = "Nn.resize(a, 224, 224, ResizeMode.BICUBIC_ANTIALIASED)"
    torch = "F.interpolate(a, (224, 224), mode='bicubic', antialias=True)"
    yield Row("resizeBicubic", [real(batch, 3, 512, 640)], java, torch)
    for name, java, torch in (
        ("maxPool2d", "Nn.maxPool2d(a, 3, 2, 1)", "F.max_pool2d(x, 3, 2, 1)"),
        ("avgPool2d", "Nn.avgPool2d(a, 2)", "F.avg_pool2d(x, 2)"),
        (
            "resize",
            "Nn.resize(a, 150, 150, ResizeMode.BILINEAR)",
            "F.interpolate(x, (150, 150), mode='bilinear')",
        ),
    ):
        java = f"dev.tandem.grad.Grad.of(java.util.List.of(a), () -> {java}.sum()).get(a)"
        torch = f"torch.func.grad(lambda x: {torch}.sum())(a)"
        yield Row(f"{name}Gradient", x, java, torch)


def rows(m: Machine) -> Iterator[Row]:
    n = m.large if m.gpu else 2048
    yield from _maps(n)
    yield from _shaping(n)
    yield from _images(n)

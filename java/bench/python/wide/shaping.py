"""Ops that make or rearrange elements, and those of images."""

from collections.abc import Iterator

from wide.table import Machine, Row, real


def rows(m: Machine) -> Iterator[Row]:
    n = m.large if m.gpu else 2048
    x, like = real(n, n), "dtype=a.dtype, device=a.device"
    for axis in (0, 1):
        joined = (f"Tensors.concat({axis}, a, b)", f"torch.cat((a, b), {axis})")
        yield Row(f"concat{axis}", [x, x], *joined, moved=4)
    yield Row("roll", [x], "a.roll(7, 1)", "a.roll(7, 1)", "np.roll(a, 7, 1)", moved=2)
    yield Row("tril", [x], "a.tril()", "a.tril()", moved=1.5)
    yield Row("pad", [x], "a.pad(new long[][] {{3, 3}})", "F.pad(a, (3, 3, 3, 3))", moved=2)
    yield Row("repeat", [x], "a.repeat(2, 1)", "a.repeat_interleave(2, 1)", moved=3)
    yield Row("full", [x], "Tensors.fullLike(a, 0.5)", "torch.full_like(a, 0.5)")
    count = "a.length()"
    yield Row("arange", [x], f"Tensors.arange(FLOAT32, {count})", f"torch.arange({n * n}, {like})")
    for name, torch in (("uniform", "rand_like(a)"), ("normal", "randn_like(a)")):
        yield Row(name, [x], f"RNG.{name}(FLOAT32, {count})", f"torch.{torch}", random=True)
    yield Row("dropout", [x], "Nn.dropout(a, 0.1, RNG)", "F.dropout(a, 0.1)", random=True)
    shuffled = (f"RNG.permutation({count})", "torch.randperm(a.numel(), device=a.device)")
    yield Row("permutation", [real(1 << 20)], *shuffled, random=True)
    for view in ("contiguous", "channelsLast"):
        images = [real(max(n * n // (64 * 112 * 112), 1), 64, 112, 112, view=view)]
        pool = ("Nn.maxPool2d(a, 3, 2, 1)", "F.max_pool2d(a, 3, 2, 1)")
        yield Row("maxPool2d", images, *pool, moved=1.25)
        yield Row("avgPool2d", images, "Nn.avgPool2d(a, 2)", "F.avg_pool2d(a, 2)", moved=1.25)
        java = "Nn.resize(a, 150, 150, ResizeMode.BILINEAR)"
        yield Row("resize", images, java, "F.interpolate(a, (150, 150), mode='bilinear')")

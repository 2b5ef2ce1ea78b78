"""Softmax, norms and losses, and their gradients."""

from collections.abc import Iterator

from wide.table import Machine, Row, between, indices, real

_KERNELS = "dev.tandem.internal.grad.LineKernels."


def rows(m: Machine) -> Iterator[Row]:
    total = m.large**2
    shapes = [(m.sides[0],) * 2, *((total // w, w) for w in (10, 768, 4096, 50_257))]
    for count, width in shapes + [(256, 256)] * (not m.gpu):
        for dtype in ("float32", "bfloat16")[: 1 + (width == 4096)]:
            x, w = real(count, width, dtype=dtype), real(width, dtype=dtype)
            yield Row("softmax", [x], "a.softmax(-1)", "a.softmax(-1)", moved=2)
            norm = ("Nn.layerNorm(a, b, c, 1e-5)", f"F.layer_norm(a, ({width},), b, c)")
            yield Row("layerNorm", [x, w, w], *norm, moved=2)
    yield Row("softmax", [real(1, total)], "a.softmax(-1)", "a.softmax(-1)", moved=2)
    yield Row("softmax0", [real(m.large, m.large)], "a.softmax(0)", "a.softmax(0)", moved=2)
    x, w = real(total // 1024, 1024), real(1024)
    yield Row("logSoftmax", [x], "a.logSoftmax(-1)", "a.log_softmax(-1)", moved=2)
    yield Row(
        "rmsNorm", [x, w], "Nn.rmsNorm(a, b, 1e-5)", "F.rms_norm(a, (1024,), b, 1e-5)", moved=2
    )
    loss = ("Nn.crossEntropy(a, b)", "F.cross_entropy(a, b)")
    yield Row("crossEntropy", [x, indices(1024, x.shape[0])], *loss, moved=1)
    torch = "torch._softmax_backward_data(b, a, 1, a.dtype)"
    yield Row("softmaxBackward", [x, x], _KERNELS + "softmax(a, b, 1)", torch, moved=3)
    torch = (
        "_, m, r = torch.native_layer_norm(a, (1024,), c, c, 1e-5); "
        "torch.ops.aten.native_layer_norm_backward(b, a, (1024,), m, r, c, c, (True,) * 3)"
    )
    java = _KERNELS + "layerNorm(a, b, c, true, 1e-5).get(0)"
    yield Row("layerNormBackward", [x, x, w], java, torch, moved=3)
    images = [real(total // (64 * 56 * 56), 64, 56, 56), real(64), real(64)]
    norm = ("Nn.groupNorm(a, 8, b, c, 1e-5)", "F.group_norm(a, 8, b, c)")
    yield Row("groupNorm", images, *norm, moved=2)
    java = "Nn.batchNorm(a, null, null, b, c, true, 0.1, 1e-5)"
    yield Row("batchNorm", images, java, "F.batch_norm(a, None, None, b, c, True)", moved=2)
    if m.gpu:
        yield from _training(total)


def _training(total: int) -> Iterator[Row]:
    for width, dtype in ((10, "float32"), (50_257, "float32"), (128_256, "bfloat16")):
        x = real(total // width, width, dtype=dtype)
        operands = [x, indices(width, x.shape[0])]
        yield Row(
            "crossEntropy", operands, "Nn.crossEntropy(a, b)", "F.cross_entropy(a, b)", moved=1
        )
    for width, dtype in ((768, "bfloat16"), (4096, "bfloat16"), (8192, "float32")):
        x, w = real(total // width, width, dtype=dtype), real(width, dtype=dtype)
        torch = (
            f"_, m, r = torch.native_layer_norm(a, ({width},), c, c, 1e-5); "
            f"torch.ops.aten.native_layer_norm_backward(b, a, ({width},), m, r, c, c, (True,) * 3)"
        )
        java = _KERNELS + "layerNorm(a, b, c, true, 1e-5).get(0)"
        g = between(-1, 1, *x.shape, dtype=dtype)
        yield Row("layerNormBackward", [x, g, w], java, torch, moved=3)
    java = "Nn.batchNorm(a, null, null, b, c, true, 0.1, 1e-5)"
    for side, view in ((7, "contiguous"), (28, "contiguous"), (28, "channelsLast")):
        x = real(total // (512 * side * side), 512, side, side, view=view)
        torch = "F.batch_norm(a, None, None, b, c, True)"
        yield Row("batchNorm", [x, real(512), real(512)], java, torch, moved=2)

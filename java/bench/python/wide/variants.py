"""Shapes and dtypes that take other routes on the CPU: 16-bit arithmetic, short and long lines."""

import math
from collections.abc import Iterator

from wide.table import HALVES, Machine, Row, indices, real

_KERNELS = "dev.tandem.internal.grad.LineKernels."


def _elementwise() -> Iterator[Row]:
    x = real(1024, 768)
    yield Row("gelu", [x], "a.gelu()", "F.gelu(a)", target=1.2)
    yield Row("geluBackward", [x, x], _KERNELS + "gelu(a, b)", "torch.ops.aten.gelu_backward(b, a)")
    java = "a.lazy().mul(b).add(1.5).mul(a).sub(b).mul(0.5).add(a).mul(b).sub(2.0).eval()"
    torch = "(a * b).add_(1.5).mul_(a).sub_(b).mul_(0.5).add_(a).mul_(b).sub_(2.0)"
    yield Row("chain", [x, x], java, torch, target=2)
    java = "dev.tandem.grad.Grad.of(java.util.List.of(a), () -> Nn.huberLoss(a, b)).get(a)"
    torch = (
        "one = torch.ones(()); "
        "(F.huber_loss(a, b), torch.ops.aten.huber_loss_backward(one, a, b, 1, 1.0))[1]"
    )
    yield Row("huberGradient", [x, x], java, torch)
    for dtype in HALVES:
        x = real(512, 512, dtype=dtype)
        yield Row("mulNumber", [x], "a.mul(0.5)", "a * 0.5")
        yield Row("addRow", [x, real(512, dtype=dtype)], "a.add(b)", "a + b")


def _lines() -> Iterator[Row]:
    for count, width in ((32_768, 32), (64, 50_257), (1, 1 << 21)):
        x, w = real(count, width), real(width)
        torch = "torch._softmax_backward_data(b, a, 1, a.dtype)"
        yield Row("softmaxBackward", [x, x], _KERNELS + "softmax(a, b, 1)", torch)
        torch = (
            f"_, m, r = torch.native_layer_norm(a, ({width},), c, c, 1e-5); "
            f"torch.ops.aten.native_layer_norm_backward(b, a, ({width},), m, r, c, c, (True,) * 3)"
        )
        java = _KERNELS + "layerNorm(a, b, c, true, 1e-5).get(0)"
        yield Row("layerNormBackward", [x, x, w], java, torch)
        loss = ("Nn.crossEntropy(a, b)", "F.cross_entropy(a, b)")
        yield Row("crossEntropy", [x, indices(width, count)], *loss)


def _channels() -> Iterator[Row]:
    for shape, view in (
        ((32, 256, 4, 4), "contiguous"),
        ((32, 512, 7, 7), "contiguous"),
        ((8, 64, 56, 56), "channelsLast"),
    ):
        x, w = real(*shape, view=view), real(shape[1])
        java = "Nn.batchNorm(a, null, null, b, c, true, 0.1, 1e-5)"
        yield Row("batchNorm", [x, w, w], java, "F.batch_norm(a, None, None, b, c, True)")
        norm = ("Nn.groupNorm(a, 32, b, c, 1e-5)", "F.group_norm(a, 32, b, c)")
        yield Row("groupNorm", [x, w, w], *norm)
        x = real(*shape[:2], math.prod(shape[2:]))
        torch = (
            "_, m, r = torch.native_batch_norm(a, c, c, None, None, True, 0.1, 1e-5); torch.ops"
            ".aten.native_batch_norm_backward(b, a, c, None, None, m, r, True, 1e-5, (True,) * 3)"
        )
        java = _KERNELS + "channelNorm(a, b, c, true, 1e-5).get(0)"
        yield Row("batchNormBackward", [x, x, w], java, torch)


def rows(m: Machine) -> Iterator[Row]:
    if m.gpu:
        return
    yield from _elementwise()
    yield from _lines()
    yield from _channels()
    for side in (224, 960):
        java = f"Nn.resize(a, {side}, {side}, ResizeMode.NEAREST)"
        yield Row(f"nearest{side}", [real(4, 3, 480, 640)], java, f"F.interpolate(a, {side})")

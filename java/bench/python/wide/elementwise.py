"""Elementwise ops, casts, copies and fused chains."""

from collections.abc import Iterator

import numpy as np

from wide.table import Machine, Row, between, mask, real

DTYPES = ("float32", "float64", "bfloat16", "int32")


def _functions(m: Machine) -> Iterator[Row]:
    n = m.large if m.gpu else m.sides[1]
    every = "exp log tanh sigmoid gelu:F.gelu sqrt sin erf silu:F.silu relu abs log1p atan"
    for dtype, names in (
        ("float32", "exp tanh gelu:F.gelu sin" if m.gpu else every),
        ("float64", "exp" if m.gpu else "exp log tanh gelu:F.gelu sin"),
        ("bfloat16", "exp gelu:F.gelu"),
    ):
        for word in names.split():
            name, _, theirs = word.partition(":")
            numpy = f"np.{name}(a)" if hasattr(np, name) else ""
            torch = f"{theirs or 'torch.' + name}(a)"
            x = between(0.1, 4, n, n, dtype=dtype)
            yield Row(name, [x], f"a.{name}()", torch, numpy, moved=2)
    for name, sign, moved in (("div", "/", 3), ("pow", "**", 3), ("neq", "!=", 2.25)):
        pair = [between(0.1, 4, n, n)] * 2
        yield Row(name, pair, f"a.{name}(b)", f"a {sign} b", f"a {sign} b", moved=moved)


def _layouts(n: int) -> Iterator[Row]:
    add = ("a.add(b)", "a + b", "a + b")
    yield Row("add", [real(n - 1, n - 1, view="sliced"), real(n - 1, n - 1)], *add, moved=3)
    yield Row("add", [real(n, n, view="transposed"), real(n, n)], *add, moved=3)
    yield Row("addRow", [real(n, n), real(n)], *add, moved=2)
    yield Row("addColumn", [real(n, n - 3), real(n, 1)], *add, moved=2)
    yield Row("addRow", [real(n * n // 3, 3), real(3)], *add, moved=2)
    yield Row("mulNumber", [real(n, n)], "a.mul(0.5)", "a * 0.5", "a * 0.5", moved=2)
    where = ("Tensors.where(c, a, b)", "torch.where(c, a, b)")
    yield Row("where", [real(n, n), real(n, n), mask(n, n)], *where, moved=3.25)
    cast = ("a.castTo(BFLOAT16)", "a.bfloat16()")
    yield Row("toBfloat16", [real(n, n)], *cast, moved=1.5, tolerance=0.01)
    cast = ("a.castTo(FLOAT32)", "a.float()")
    yield Row("toFloat32", [real(n, n, dtype="uint8")], *cast, moved=5)
    copy = ("a.dup(Order.C)", "a.contiguous()")
    for dtype in ("float32", "bfloat16", "uint8"):
        yield Row("copy", [real(n, n, dtype=dtype, view="transposed")], *copy, moved=2)
    yield Row("copy", [real(n - 1, n + 1, view="transposed")], *copy, moved=2)
    for channels in (3, 64):
        images = real(max(n * n // channels // 4096, 1), channels, 64, 64, view="channelsLast")
        yield Row("copy", [images], *copy, moved=2)


def rows(m: Machine) -> Iterator[Row]:
    for n in m.sides:
        for dtype in DTYPES if n == m.large or not m.gpu else DTYPES[:1]:
            yield Row("add", [real(n, n, dtype=dtype)] * 2, "a.add(b)", "a + b", "a + b", moved=3)
        chain = "a.lazy().mul(b).add(c.lazy().mul(d)).sub(e.lazy().exp()).eval()"
        torch = "(a * b).addcmul_(c, d).sub_(e.exp())"
        yield Row("fused", [real(n, n)] * 5, chain, torch, moved=6, target=2)
        chain = "a.lazy().sub(b).square().sum(-1).eval()"
        yield Row(
            "fusedSum", [real(n, n)] * 2, chain, "(a - b).square_().sum(-1)", moved=2, target=2
        )
    yield from _functions(m)
    for n in m.sides[2 if m.gpu else 1 :]:
        yield from _layouts(n)

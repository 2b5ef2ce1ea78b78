"""Complex numbers: elementwise ops, reductions and products."""

from collections.abc import Iterator

from wide.table import Machine, Row, complexes, real


def _elementwise(m: Machine, dtype: str) -> Iterator[Row]:
    n = m.large // 2 if m.gpu else m.sides[1]
    z = complexes(n, n, dtype=dtype)
    for name, sign in (("add", "+"), ("mul", "*"), ("div", "/"), ("pow", "**")):
        yield Row(name, [z, z], f"a.{name}(b)", f"a {sign} b", f"a {sign} b", moved=3)
    for name in ("abs", "angle", "sqrt", "exp", "log", "sin", "tanh", "asin"):
        yield Row(name, [z], f"a.{name}()", f"a.{name}()", f"np.{name}(a)")
    yield Row("conj", [z], "a.conj()", "a.conj_physical()", "a.conj()", moved=2)
    part = real(n, n, dtype="float32" if dtype == "complex64" else "float64")
    yield Row("mulReal", [z, part], "a.mul(b)", "a * b", "a * b")
    yield Row("polar", [part, part], "Tensors.polar(a, b)", "torch.polar(a, b)")
    yield Row("sum", [z], "a.sum()", "a.sum()", "a.sum()", moved=1)
    yield Row("sumRows", [z], "a.sum(1)", "a.sum(1)", "a.sum(1)", moved=1)
    yield Row("cumsum", [z], "a.cumsum(1)", "a.cumsum(1)", "a.cumsum(1)")
    large = complexes(m.large // 2, m.large, dtype=dtype)
    yield Row("mul", [large, large], "a.mul(b)", "a * b", "a * b", moved=3)


def _products(m: Machine, dtype: str) -> Iterator[Row]:
    n = 2048 if m.gpu else 512
    for *batch, rows, terms, columns in (
        (48, 48, 48),
        (n // 4, n // 4, n // 4),
        (n, n, n),
        (2 * n, 2 * n, 1),
        (1, 2 * n, 2 * n),
        (1, 128 * n, 1),
        (8 * n, 4, 4, 4),
    ):
        shapes = ((*batch, rows, terms), (*batch, terms, columns))
        inputs = [complexes(*shape, dtype=dtype) for shape in shapes]
        flops = 8 * rows * terms * columns * (batch[0] if batch else 1)
        yield Row(f"mmul{columns}", inputs, "a.mmul(b)", "a @ b", "a @ b", flops=flops)


def rows(m: Machine) -> Iterator[Row]:
    for dtype in ("complex64", "complex128"):
        yield from _elementwise(m, dtype)
        yield from _products(m, dtype)

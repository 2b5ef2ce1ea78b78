"""Reductions and scans, along each axis."""

from collections.abc import Iterator

from wide.table import Data, Machine, Row, between, real

_PEERS = {
    "sum": ("a.sum({})", "a.sum({})"),
    "mean": ("a.mean({})", ""),
    "max": ("a.amax({})", "a.max({})"),
    "argMax": ("a.argmax({})", "a.argmax({})"),
    "variance": ("a.var({}, correction=0)", ""),
    "norm2": ("torch.linalg.vector_norm(a, 2, {})", ""),
    "logSumExp": ("a.logsumexp({})", ""),
    "cumsum": ("a.cumsum({})", "a.cumsum({})"),
}


def _row(op: str, x: Data, axis: int | str) -> Row:
    torch, numpy = (peer.format(axis) for peer in _PEERS[op])
    moved = 2 if op == "cumsum" else 1
    return Row(f"{op}{axis}", [x], f"a.{op}({axis})", torch, numpy, moved=moved)


def rows(m: Machine) -> Iterator[Row]:
    for n in m.sides:
        for axis in ("", 0, 1):
            yield _row("sum", between(0, 1, n, n), axis)
    for n in m.sides[2 if m.gpu else 1 :]:
        for op in list(_PEERS)[2:]:
            for axis in (0, 1):
                yield _row(op, between(0, 1, n, n), axis)
        for dtype in ("float64", "bfloat16", "int32"):
            for op, axis in (("sum", 0), ("sum", 1), ("max", "")):
                yield _row(op, between(0, 2, n, n, dtype=dtype), axis)
        for width in (3, 100):
            for op, axis in (("sum", 0), ("sum", 1), ("argMax", 1)):
                yield _row(op, between(0, 1, n * n // width, width), axis)
        yield _row("mean", between(0, 1, n // 8, 64, n // 8), 1)
        yield _row("sum", between(0, 1, n - 1, n - 1, view="sliced"), 1)
        yield _row("cumsum", between(0, 1, n * n), 0)
    if m.gpu:
        yield from _layouts(m.large)
        yield from _fused(m.large)


def _layouts(n: int) -> Iterator[Row]:
    for width in (10, 64):
        for op in ("sum", "variance", "cumsum"):
            yield _row(op, between(0, 1, n * n // width, width), 1)
    for op in ("variance", "argMax", "logSumExp"):
        yield _row(op, between(0, 1, n, n, dtype="bfloat16"), 1)
        yield _row(op, between(0, 1, 8, n * n // 8), 1)
    yield _row("argMax", between(0, 1, n, n, view="transposed"), "")
    yield _row("sum", between(0, 1, 3, n * n // 3), 0)
    yield _row("sum", between(0, 1, n - 1, n - 1), 0)
    yield _row("sum", between(0, 2, n * 2, n * 2, dtype="uint8"), "")
    yield _row("cumsum", between(0, 2, n * n, dtype="int64"), 0)
    yield _row("cumsum", between(0, 1, n * n // 64, 64), 0)
    for axis in (0, 1):
        yield _row("cumsum", between(0, 1, n, n, dtype="float64"), axis)


def _fused(n: int) -> Iterator[Row]:
    horner = "a.lazy()" + "".join(f".mul({x}).add({i}.5)" for i, x in enumerate("bcdebcdebcde"))
    torch = "a.clone()" + "".join(f".mul_({x}).add_({i}.5)" for i, x in enumerate("bcdebcdebcde"))
    terms = [between(0, 1, n, n)] * 5
    yield Row(
        "manyOperands", terms, f"{horner}.sum(1).eval()", f"{torch}.sum(1)", moved=5, target=2
    )
    for x, axis in ((real(n, n), ""), (real(n, n), 0), (real(n, n, dtype="bfloat16"), 1)):
        java = f"a.lazy().sub(b).square().sum({axis}).eval()"
        other = between(0, 1, n, n, dtype=x.dtype)
        torch = f"(a - b).square().sum({axis})"
        yield Row(f"distance{axis}", [x, other], java, torch, moved=2, target=2)

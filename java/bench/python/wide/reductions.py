"""Reductions and scans, along each axis."""

from collections.abc import Iterator

from wide.table import Data, Machine, Row, between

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

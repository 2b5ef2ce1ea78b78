"""What a family of the wide suite is written with."""

import math
import zlib
from dataclasses import dataclass, replace

import loops
from model import FASTEST, Case, Input, Work, coin, complex_normal, normal, uniform
from ops import FUNCTIONAL, Op

PATTERN = 1_000_003
"""A longer input repeats this many values, which each contender does on its own device."""

SMALL = 1 << 14
"""A GPU's op on so few elements is all overhead."""

HALVES = ("float16", "bfloat16")
_BYTES = {"bool": 1, "uint8": 1, "int8": 1, "int16": 2, "float16": 2, "bfloat16": 2}
_BYTES |= {"complex128": 16}


@dataclass(frozen=True)
class Machine:
    gpu: bool

    @property
    def sides(self) -> tuple[int, int, int]:
        """Of square matrices that fit the CPU's L1, its L2 and no cache, or a GPU's like them."""
        return (64, 1024, 8192) if self.gpu else (48, 256, 4096)

    @property
    def large(self) -> int:
        return self.sides[-1]


@dataclass(frozen=True)
class Data:
    """An input. Its view is one of those in workers.py, and `shape` is that of the view."""

    draw: Input
    shape: tuple[int, ...]
    dtype: str = "float32"
    view: str = "contiguous"

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * _BYTES.get(self.dtype, 8 if "64" in self.dtype else 4)

    def steps(self) -> str:
        *outer, last = self.shape
        stored = {
            "transposed": (*outer[:-1], last, *outer[-1:]),
            "sliced": (*outer, last + 2),
            "stepped": (2 * self.shape[0], *self.shape[1:]),
            "channelsLast": (self.shape[0], *self.shape[2:], *self.shape[1:2]),
        }.get(self.view, self.shape)
        return f"cast={self.dtype} repeat={_spelled(stored)} {self.view}"


def _spelled(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _count(shape: tuple[int, ...]) -> int:
    return min(2 * math.prod(shape) + 2, PATTERN)


def real(*shape: int, dtype: str = "float32", view: str = "contiguous") -> Data:
    """Standard normal values, or for an integer dtype those from 1 to 99."""
    if "int" in dtype:
        return between(1, 100, *shape, dtype=dtype, view=view)
    return Data(normal(_count(shape)), shape, dtype, view)


def complexes(*shape: int, dtype: str = "complex64", view: str = "contiguous") -> Data:
    """Both parts are standard normal."""
    return Data(complex_normal(_count(shape), dtype=dtype), shape, dtype, view)


def between(
    low: float, high: float, *shape: int, dtype: str = "float32", view: str = "contiguous"
) -> Data:
    drawn = "float32" if dtype in HALVES else dtype
    return Data(uniform(low, high, _count(shape), dtype=drawn), shape, dtype, view)


def indices(bound: int, *shape: int) -> Data:
    return between(0, bound, *shape, dtype="int64")


def mask(*shape: int) -> Data:
    return Data(coin(_count(shape)), shape, "bool")


@dataclass(frozen=True)
class Row:
    """A call on the inputs `a` to `e`. Java's runs in a scope; PyTorch's knows `F`."""

    op: str
    """Names the row, with the first input's dtype, shape and view."""
    inputs: list[Data]
    java: str
    torch: str
    """As for peer.py: any set-up, then after the last `;` the expression.

    If PyTorch lacks the op it is empty, and a GPU does not race the row.
    """
    numpy: str = ""
    """Given where NumPy may be the faster peer on the CPU."""
    moved: float = 0
    """For an op that bandwidth bounds: the bytes read and written, over the first input's."""
    flops: float = 0
    target: float = 1
    random: bool = False
    compared: int = 0
    """Which of several results is compared."""
    tolerance: float = 1e-3
    scipy: str = ""
    """A peer on the CPU, with as many `workers` as there are threads."""
    pandas: str = ""
    """A peer on the CPU."""
    pillow: str = ""
    """A peer on the CPU, whose expression gives a picture."""
    targets: dict[str, float] | None = None
    """On the CPU, a target for each peer that it names, in place of `target`."""

    def case(self, family: str, gpu: bool) -> Case:
        words = [family, self.op]
        first = self.inputs[0] if self.inputs else None
        if first:
            words += [first.dtype, _spelled(first.shape), first.view * (first.view != "contiguous")]
        name = "-".join(filter(None, words))
        halves = any(data.dtype in HALVES for data in self.inputs)
        peers = {"PyTorch": FUNCTIONAL + self.torch} if self.torch else {}
        if self.scipy and not gpu:
            peers["SciPy"] = self.scipy
        if self.pandas and not gpu:
            peers["pandas"] = self.pandas
        if self.pillow and not gpu:
            peers["Pillow"] = self.pillow
        if self.numpy and not gpu and not halves:
            peers["NumPy"] = self.numpy
        method = f"call{zlib.crc32(self.java.encode())}of{len(self.inputs)}"
        op = Op(method, [data.draw for data in self.inputs], self.java)
        small = gpu and first and all(math.prod(data.shape) <= SMALL for data in self.inputs)
        return replace(
            loops.case_in_scope(op, peers),
            name=name,
            title=name,
            views=tuple(data.steps() for data in self.inputs),
            targets=(not gpu and self.targets) or {FASTEST: 2 if small else self.target},
            work=self._work(gpu),
            threaded=not gpu,
            random=self.random,
            compared=self.compared,
            tolerance=max(self.tolerance, 0.04 * halves),
        )

    def _work(self, gpu: bool) -> Work | None:
        if self.flops and not gpu:
            return Work(
                "fma", self.flops * (2 if self.inputs[0].dtype in ("float64", "complex128") else 1)
            )
        moved = self.moved and self.moved * self.inputs[0].bytes
        # What fits a cache says nothing of the memory's bandwidth.
        if moved < (1 << 27 if gpu else 1 << 25):
            return None
        return Work("read" if self.moved == 1 and not gpu else "copy", moved, 0.85 if gpu else None)

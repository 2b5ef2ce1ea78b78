"""What a benchmark case is, and what measuring one gives."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

TANDEM = "Tandem"
SCOPED = "Tandem in a scope"
EAGER = "eager Tandem"
TORCH_COMPILE = "torch.compile"
FASTEST = "the fastest peer"

Input = Callable[[np.random.Generator], NDArray[Any]]


def normal(*shape: int, dtype: str = "float32") -> Input:
    return lambda rng: rng.standard_normal(shape, np.dtype(dtype))


def complex_normal(*shape: int, dtype: str = "complex64") -> Input:
    return lambda rng: rng.standard_normal((*shape, 2)).view(complex)[..., 0].astype(dtype)


def uniform(low: float, high: float, *shape: int, dtype: str = "float32") -> Input:
    return lambda rng: rng.uniform(low, high, shape).astype(dtype)


def coin(*shape: int) -> Input:
    return lambda rng: rng.random(shape) < 0.5


@dataclass(frozen=True)
class Work:
    """What a call must do at the least, to compare with one of the machine's limits."""

    limit: str
    """"copy" or "read" bandwidth, or "fma" throughput in float32."""
    amount: float
    """Bytes read and written, or float32 operations; one in float64 counts as two."""
    target: float | None = None


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    inputs: list[Input]
    code: dict[str, str]
    """Each contender's Python code on `a` to `e`, or its Java method. See peer.py and Worker."""
    targets: dict[str, float] = field(default_factory=dict)
    """How many times as fast as a peer, or as FASTEST, Tandem should be."""
    work: Work | None = None
    threaded: bool = True
    callers: int = 1
    """Java threads that call Tandem at once. Peers always have one."""
    layout: str = "contiguous"
    views: tuple[str, ...] = ()
    """The view that the contenders take of each input, if any. See workers.py."""
    random: bool = False
    """Each contender draws values of its own, so the results are not compared."""
    compared: int = 0
    """Which of several results is compared."""
    tolerance: float = 1e-3
    """How far, relatively, the contenders' results may differ."""
    java: str = ""
    """The source of the methods that `code` names, where loops.py writes them."""


@dataclass(frozen=True)
class Row:
    """A case on some number of threads."""

    case: Case
    threads: int
    nanoseconds: dict[str, list[float]]
    """For each contender, the time of a call in each round."""

    @property
    def peers(self) -> list[str]:
        return [name for name in self.nanoseconds if name not in (TANDEM, SCOPED)]

    def time(self, contender: str) -> float:
        return statistics.median(self.nanoseconds[contender])

    def fastest(self, peers: Iterable[str]) -> str:
        return min(peers, key=self.time)

    def ratios(self, peer: str, ours: str = TANDEM) -> list[float]:
        """Tandem's speed over the peer's, round by round."""
        peer = self.fastest(self.peers) if peer == FASTEST else peer
        pairs = zip(self.nanoseconds[peer], self.nanoseconds[ours], strict=True)
        return [their_time / our_time for their_time, our_time in pairs]

    def ratio(self, peer: str, ours: str = TANDEM) -> float:
        return statistics.median(self.ratios(peer, ours))


@dataclass(frozen=True)
class Finding:
    """A figure that is no race against a peer."""

    title: str
    measured: str
    target: str = ""
    holds: bool = True


Limits = dict[int, dict[str, float]]
"""For each number of threads, the bytes or operations a nanosecond of each kind of limit."""

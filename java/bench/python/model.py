"""What a benchmark case is, and what measuring one gives."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

TANDEM = "Tandem"
FASTEST = "the fastest peer"

Input = Callable[[np.random.Generator], NDArray[Any]]


def normal(*shape: int, dtype: str = "float32") -> Input:
    return lambda rng: rng.standard_normal(shape, np.dtype(dtype))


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
    random: bool = False
    """Each contender draws values of its own, so the results are not compared."""


@dataclass(frozen=True)
class Row:
    """A case on some number of threads."""

    case: Case
    threads: int
    nanoseconds: dict[str, list[float]]
    """For each contender, the time of a call in each round."""

    @property
    def peers(self) -> list[str]:
        return [name for name in self.nanoseconds if name != TANDEM]

    def time(self, contender: str) -> float:
        return statistics.median(self.nanoseconds[contender])

    def ratios(self, peer: str) -> list[float]:
        """Tandem's speed over the peer's, round by round."""
        peer = min(self.peers, key=self.time) if peer == FASTEST else peer
        pairs = zip(self.nanoseconds[peer], self.nanoseconds[TANDEM], strict=True)
        return [theirs / ours for theirs, ours in pairs]

    def ratio(self, peer: str) -> float:
        return statistics.median(self.ratios(peer))


@dataclass(frozen=True)
class Finding:
    """A target that is no race against a peer."""

    title: str
    measured: str
    target: str
    holds: bool


Limits = dict[int, dict[str, float]]
"""For each number of threads, the bytes or operations a nanosecond of each kind of limit."""

"""Measures a case: every contender on the same data, in turn, round after round."""

import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model import SCOPED, TANDEM, Case, Row, normal
from workers import BATCH_COMPILING, PYTHON_PEERS, Tools, Worker, WorkerError

JIT_MATTERS = 5e6
"""Nanoseconds a call, under which uncompiled Java would show."""

WARM_CALLS = 20_000
"""Enough calls of a loop of loops.py for the JIT to compile it fully."""

WARMING_MATTERS = 1e5
"""Nanoseconds a call, under which a loop of loops.py is warmed up."""

SAMPLE = 1 << 18
"""At most so many elements of a result are compared."""


def load(case: Case, workers: dict[str, Worker], data: Path) -> None:
    """Draws the case's inputs into `data`, and has each contender's worker prepare it."""
    rng = np.random.default_rng(zlib.crc32(case.name.encode()))
    views = case.views or ("contiguous",) * len(case.inputs)
    operands = []
    for number, (draw, view) in enumerate(zip(case.inputs, views, strict=True)):
        file = data / f"{number}.npy"
        np.save(file, draw(rng))
        operands.append(f"{view}:{file}")
    for name, worker in workers.items():
        worker.ask("load", case.code[name], *operands)


def _settle(worker: Worker, callers: int, patience: int) -> None:
    """Runs until `patience` turns of 300 ms in a row bring no gain of 5%, or for 12 times that."""
    best, level = float("inf"), 0
    for _ in range(12 * patience):
        took = float(worker.ask("measure", 300, callers))
        level = 0 if took < 0.95 * best else level + 1
        best = min(best, took)
        if level == patience:
            return


class DisagreementError(WorkerError):
    """The results differ. The workers are sound, and keep their compiled code."""


@dataclass(frozen=True)
class Schedule:
    rounds: int
    milliseconds: int
    pause: float
    """Seconds between turns, in which the last contender's threads stop spinning."""
    fresh_jvm: bool
    """Whether each case gets its own JVM, in which the JIT sees one case and has time to settle."""
    own_loops: bool = False
    """Whether Java's calls are timed in the loops of loops.py, not by JMH."""
    jit_matters: float = JIT_MATTERS
    """More where one call is thousands of ops."""
    patience: int = 3
    """More where the JIT compiles for seconds, on a core that the op's threads want."""
    warming: float = 1e8
    """Nanoseconds for which such a loop runs before it is timed. Less after `Race.warm`."""
    gpu: bool = False


class Race:
    def __init__(self, tools: Tools, schedule: Schedule, threads: list[int], folder: Path) -> None:
        self._tools = tools
        self._schedule = schedule
        self._threads = threads
        self._folder = folder
        self._workers: dict[str, Worker] = {}
        self._cold: set[str] = set()
        self.versions: dict[str, str] = {}

    def warm(self, cases: list[Case]) -> None:
        """Runs every case before any is timed, so that none gains by its place in the order."""
        layouts = Counter(case.title for case in cases)

        def warm_one(name: str) -> None:
            worker = self._workers[name] = self._tools.start(name, BATCH_COMPILING)
            with tempfile.TemporaryDirectory(dir=self._folder) as data:
                for case in cases:
                    load(case, {name: worker}, Path(data))
                    worker.ask("repeat", WARM_CALLS // layouts[case.title])

        with ThreadPoolExecutor() as pool:
            list(pool.map(warm_one, (TANDEM, SCOPED)))

    def run(self, case: Case, contenders: list[str]) -> list[Row]:
        try:
            with tempfile.TemporaryDirectory(dir=self._folder) as data:
                self._load(case, contenders, Path(data))
                if not case.random:
                    self._check(case, contenders, Path(data))
            budgets = self._threads if case.threaded else [1]
            rows = [self._measure(case, contenders, n) for n in budgets]
        except DisagreementError:
            raise
        except WorkerError:
            self.close()
            raise
        if self._schedule.fresh_jvm:
            for name in set(self._workers) - set(PYTHON_PEERS):
                self._workers.pop(name).close()
        return rows

    def copy_bandwidth(self) -> float:
        """The bytes that PyTorch's copy reads and writes in a nanosecond."""
        count = 1 << 27
        code = {"PyTorch": "a.copy_(b)"}
        case = Case("copy", "", [normal(1024)] * 2, code, views=(f"repeat={count}",) * 2)
        with tempfile.TemporaryDirectory(dir=self._folder) as data:
            self._load(case, list(code), Path(data))
        return 8 * count / min(self._measure(case, list(code), 1).nanoseconds["PyTorch"])

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def _load(self, case: Case, contenders: list[str], data: Path) -> None:
        for name in contenders:
            if name not in self._workers:
                flags = [BATCH_COMPILING] * self._schedule.own_loops
                self._workers[name] = self._tools.start(name, *flags)
                if self._schedule.gpu:
                    self.versions["GPU"] = self._workers[name].ask("gpu")
                if name not in PYTHON_PEERS:
                    self._cold.add(name)
        load(case, {name: self._workers[name] for name in contenders}, data)
        for name in contenders:
            if name == TANDEM:
                self.versions["Instruction set"] = self._workers[name].ask("instructions")
            if name in (TANDEM, *PYTHON_PEERS):
                self.versions[name] = self._workers[name].ask("version")

    def _check(self, case: Case, contenders: list[str], data: Path) -> None:
        """Catches a contender that computes something else. The oracle holds the tight bounds."""
        file = data / "result.npy"
        self._workers[TANDEM].ask("save", file, case.compared, SAMPLE)
        ours = np.load(file).ravel() * np.float64(1)
        scale = np.abs(ours).mean(where=np.isfinite(ours))
        # Some peers round to 16 bits at each step, which errs by the size of the whole.
        slack = scale * case.tolerance * (1 if case.tolerance > 1e-3 else 0.1)
        for name in contenders[1:]:
            self._workers[name].ask("save", file, case.compared, SAMPLE)
            theirs = np.load(file).ravel()
            if ours.shape != theirs.shape or not np.allclose(
                ours, theirs, case.tolerance, slack, True
            ):
                raise DisagreementError(f"Tandem's result {ours} differs from {name}'s {theirs}")

    def _measure(self, case: Case, contenders: list[str], threads: int) -> Row:
        def turn(name: str) -> float:
            time.sleep(self._schedule.pause)
            worker, milliseconds = self._workers[name], self._schedule.milliseconds
            if self._schedule.own_loops and name not in PYTHON_PEERS:
                return float(worker.ask_alone("loop", milliseconds))
            callers = case.callers if name == TANDEM else 1
            ask = worker.ask_alone if self._schedule.own_loops else worker.ask
            return float(ask("measure", milliseconds, callers))

        quickest = float("inf")
        for name in reversed(contenders):
            self._workers[name].ask("threads", threads)
            first = turn(name)
            quickest = min(quickest, first)
            if self._schedule.own_loops and name not in PYTHON_PEERS:
                # Cold Java is far slower than the op, so the quickest contender stands for that.
                if quickest < WARMING_MATTERS:
                    calls = min(WARM_CALLS, int(self._schedule.warming / quickest))
                    self._workers[name].ask("repeat", calls)
            elif name in self._cold and first < self._schedule.jit_matters:
                callers = case.callers if name == TANDEM else 1
                _settle(self._workers[name], callers, self._schedule.patience)
        self._cold.clear()
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for number in range(self._schedule.rounds):
            for name in contenders[:: -1 if number % 2 else 1]:
                times[name].append(turn(name))
        return Row(case, threads, times)

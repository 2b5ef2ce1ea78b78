"""Measures a case: every contender on the same data, in turn, round after round."""

import tempfile
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from model import TANDEM, Case, Row
from workers import PYTHON_PEERS, Tools, Worker, WorkerError

JIT_MATTERS = 5e6
"""Nanoseconds a call, under which uncompiled Java would show."""


def _settle(worker: Worker, callers: int) -> None:
    """Runs until three turns in a row bring no gain of 5%, for 12 seconds at most."""
    best, level = float("inf"), 0
    for _ in range(40):
        took = float(worker.ask("measure", 300, callers))
        level = 0 if took < 0.95 * best else level + 1
        best = min(best, took)
        if level == 3:
            return


@dataclass(frozen=True)
class Schedule:
    rounds: int
    milliseconds: int
    pause: float
    """Seconds between turns, in which the last contender's threads stop spinning."""
    fresh_jvm: bool
    """Whether each case gets its own JVM, in which the JIT sees one case and has time to settle."""


class Race:
    def __init__(self, tools: Tools, schedule: Schedule, threads: list[int], folder: Path) -> None:
        self._tools = tools
        self._schedule = schedule
        self._threads = threads
        self._folder = folder
        self._workers: dict[str, Worker] = {}
        self._cold: set[str] = set()
        self.versions: dict[str, str] = {}

    def run(self, case: Case, contenders: list[str]) -> list[Row]:
        try:
            with tempfile.TemporaryDirectory(dir=self._folder) as data:
                self._load(case, contenders, Path(data))
                if not case.random:
                    self._check(contenders, Path(data))
            budgets = self._threads if case.threaded else [1]
            rows = [self._measure(case, contenders, n) for n in budgets]
        except WorkerError:
            self.close()
            raise
        if self._schedule.fresh_jvm:
            for name in set(self._workers) - set(PYTHON_PEERS):
                self._workers.pop(name).close()
        return rows

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def _load(self, case: Case, contenders: list[str], data: Path) -> None:
        rng = np.random.default_rng(zlib.crc32(case.name.encode()))
        files = [data / f"{i}.npy" for i in range(len(case.inputs))]
        for name in contenders:
            if name not in self._workers:
                self._workers[name] = self._tools.start(name)
                if name not in PYTHON_PEERS:
                    self._cold.add(name)
        for file, draw in zip(files, case.inputs, strict=True):
            np.save(file, draw(rng))
        for name in contenders:
            self._workers[name].ask("load", case.code[name], case.layout, *files)
            if name in (TANDEM, *PYTHON_PEERS):
                self.versions[name] = self._workers[name].ask("version")

    def _check(self, contenders: list[str], data: Path) -> None:
        """Catches a contender that computes something else. The oracle holds the tight bounds."""
        file = data / "result.npy"
        self._workers[TANDEM].ask("save", file)
        ours = np.load(file).ravel().astype(np.float64)
        scale = np.abs(ours).mean(where=np.isfinite(ours))
        for name in contenders[1:]:
            self._workers[name].ask("save", file)
            theirs = np.load(file).ravel()
            if ours.shape != theirs.shape or not np.allclose(
                ours, theirs, 1e-3, 1e-4 * scale, True
            ):
                raise WorkerError(f"Tandem's result {ours} differs from {name}'s {theirs}")

    def _measure(self, case: Case, contenders: list[str], threads: int) -> Row:
        def turn(name: str) -> float:
            time.sleep(self._schedule.pause)
            callers = case.callers if name == TANDEM else 1
            return float(self._workers[name].ask("measure", self._schedule.milliseconds, callers))

        for name in contenders:
            self._workers[name].ask("threads", threads)
            first = turn(name)
            if name in self._cold and first < JIT_MATTERS:
                _settle(self._workers[name], case.callers if name == TANDEM else 1)
        self._cold.clear()
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for number in range(self._schedule.rounds):
            for name in contenders[:: -1 if number % 2 else 1]:
                times[name].append(turn(name))
        return Row(case, threads, times)

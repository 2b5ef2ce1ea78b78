"""The small suite's rows that are not races: new shapes, and many threads."""

from collections.abc import Callable

from model import Finding
from probes import MEGABYTE, STILL_JVM, output
from report import duration
from workers import BATCH_COMPILING, STEADY_HEAP, Tools

NOISE = 1.15
"""How much slower than another a time may be and still count as no slower."""


def _figures(tools: Tools, program: str, *arguments: object) -> list[float]:
    # A heap that grows touches its new pages in a pause, which takes longer than a round.
    heap = (*STEADY_HEAP, STEADY_HEAP[1].replace("-Xms", "-Xmx"))
    command = tools.java_command(f"dev.tandem.bench.{program}", *heap, BATCH_COMPILING)
    return [float(word) for word in output([*command, *map(str, arguments)]).split()]


def _new_shapes(op: str) -> Callable[[Tools], Finding]:
    def probe(tools: Tools) -> Finding:
        new, known, transposed, transposed_known = map(duration, _figures(tools, "NewShapes", op))
        return Finding(
            f"{op} of a shape never seen before, on every call",
            f"{new}, transposed {transposed} (once seen: {known}, {transposed_known})",
        )

    return probe


def million_shapes(tools: Tools) -> Finding:
    command = tools.java_command("dev.tandem.bench.NewShapes", *STILL_JVM[1:])
    early, late = (int(word) / MEGABYTE for word in output([*command, "memory"]).split())
    return Finding(
        "resident memory after 200,000 different shapes, and after a million",
        f"{early:.1f} MB, {late:.1f} MB",
        "level: under 8 MB more",
        late - early < 8,
    )


def _threads(mode: str, title: str, counts: tuple[int, ...]) -> Callable[[Tools], Finding]:
    def probe(tools: Tools) -> Finding:
        times = dict(zip(counts, _figures(tools, "ManyThreads", mode, *counts), strict=True))
        return Finding(
            title,
            ", ".join(f"{count}: {duration(time)}" for count, time in times.items()),
            f"129 and 256 within {NOISE - 1:.0%} of 128",
            max(times[129], times[256]) < NOISE * times[128],
        )

    return probe


SMALL_PROBES: dict[str, Callable[[Tools], Finding]] = {
    **{f"new-shapes-{op}": _new_shapes(op) for op in ("add", "sum", "mmul")},
    "million-shapes": million_shapes,
    "threads-shared": _threads(
        "all",
        "N threads add the same operands: elapsed time over all their calls",
        (1, 2, 8, 128, 129, 256),
    ),
    "threads-last": _threads(
        "last", "an add on the Nth thread, while the earlier ones wait", (2, 128, 129, 256)
    ),
}

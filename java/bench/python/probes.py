"""The targets that are not races: start-up, page faults and memory. Probes.java does the work."""

import statistics
import subprocess
import time
from collections.abc import Callable

from model import Finding
from workers import ENVIRONMENT, Tools

MEGABYTE = 1 << 20

STILL_JVM = ("-Xint", "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC")
"""No compiler and no growing heap, whose pages would be counted as Tandem's."""


def output(command: list[str]) -> str:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT
    ).stdout


def probe(tools: Tools, name: str, flags: tuple[str, ...] = STILL_JVM) -> int:
    return int(output([*tools.java_command("dev.tandem.bench.Probes", *flags), *name.split()]))


def startup(tools: Tools) -> Finding:
    def milliseconds(main: str) -> float:
        start = time.perf_counter()
        output(tools.java_command(f"dev.tandem.bench.Startup${main}"))
        return (time.perf_counter() - start) * 1e3

    pairs = [(milliseconds("FirstResult"), milliseconds("OneLine")) for _ in range(9)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    allowed = 1.5 * bare + 50
    return Finding(
        "JVM start to first result, library already unpacked",
        f"{ours:.0f} ms",
        f"under {allowed:.0f} ms: 1.5 × a JVM that prints a line ({bare:.0f} ms), plus 50 ms",
        ours < allowed,
    )


def faults(tools: Tools) -> Finding:
    count = probe(tools, "faults")
    title = "page faults in making and closing 20 results of 64 MB, after warm-up"
    return Finding(title, str(count), "none", count == 0)


def members(tools: Tools) -> Finding:
    ratio = probe(tools, "members") / 100
    title = "time to write and read each member of an npz of 100,000, over that of 10,000"
    return Finding(title, f"{ratio:.2f}", "under 1.5", ratio < 1.5)


def encoder_peak(tools: Tools) -> Finding:
    percent = probe(tools, "encoder-peak")
    title = "native memory, with its cache, for 300 sentences of 2 to 256 tokens, over the weights"
    return Finding(title, f"{percent / 100:.2f}", "under 2", percent < 200)


def encoder_growth(tools: Tools) -> Finding:
    added = probe(tools, "encoder-growth", flags=STILL_JVM[1:]) / MEGABYTE
    title = "resident memory, less the cache, added from batch 5,000 to 10,000 of random sizes"
    return Finding(title, f"{added:.1f} MB", "under 9 MB, a tenth of the weights", added < 9)


def encoder_first(tools: Tools) -> Finding:
    added = statistics.median(probe(tools, "encoder-first", flags=()) for _ in range(3)) / 1e3
    title = "what tracing and compiling add to a new JVM's first two calls of the encoder"
    return Finding(title, f"{added:.0f} ms", "under 100 ms", added < 100)


def _scaling(name: str, title: str) -> Callable[[Tools], Finding]:
    def measure(tools: Tools) -> Finding:
        ratio = probe(tools, f"scaling {name}", flags=()) / 100
        what = f"{title}: cost of an element at ten times the size, over that in the table"
        return Finding(what, f"{ratio:.2f}", "under 1.5", ratio < 1.5)

    return measure


SCALED = {
    "add": "add",
    "exp": "exp",
    "sum0": "sum, axis 0",
    "max1": "max, axis 1",
    "transpose": "transposed copy",
    "softmax": "softmax",
    "layerNorm": "layer norm",
    "fused": "fused",
    "mmul": "mmul at 2048, by multiply-adds",
    "search": "search for 100 queries",
    "sort": "sort",
}


def _memory(name: str, title: str, megabytes: int) -> Callable[[Tools], Finding]:
    def measure(tools: Tools) -> Finding:
        used = probe(tools, name) / MEGABYTE
        return Finding(title, f"{used:.1f} MB", f"under {megabytes} MB", used < megabytes)

    return measure


PROBES: dict[str, Callable[[Tools], Finding]] = {
    "startup": startup,
    "faults": faults,
    "burst": _memory("burst", "resident memory kept after a 4 GB burst, close and gc()", 64),
    "search-memory": _memory("search", "peak native memory of the search beyond its inputs", 32),
    "fused-memory": _memory("fused", "peak native memory of the fused case beyond its result", 64),
    "npy-memory": _memory("npy", "peak native memory beyond a 1 GB array written and read", 51),
    "npz-members": members,
    **{f"scale-{name}": _scaling(name, title) for name, title in SCALED.items()},
}

ENCODER_PROBES: dict[str, Callable[[Tools], Finding]] = {
    "peak": encoder_peak,
    "growth": encoder_growth,
    "first-call": encoder_first,
}

"""The results as Markdown and as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field

from model import FASTEST, TANDEM, Finding, Limits, Row

MEMORY_BOUND = 0.9
"""A row bound by memory holds at this share of the bandwidth, whatever the peers do."""

_LIMITS = {"copy": "copy bandwidth", "read": "read bandwidth", "fma": "FMA peak"}


@dataclass
class Results:
    facts: dict[str, str] = field(default_factory=dict)
    limits: Limits = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def share(self, row: Row) -> float | None:
        work = row.case.work
        return (
            work.amount / row.time(TANDEM) / self.limits[row.threads][work.limit] if work else None
        )

    def by_threads(self) -> dict[int, list[Row]]:
        counts = sorted({row.threads for row in self.rows})
        return {count: [row for row in self.rows if row.threads == count] for count in counts}


def plural(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= 0.9995 * size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def figure(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}"


def spread(row: Row, peer: str) -> str:
    ratios = row.ratios(peer)
    return f"{figure(row.ratio(peer))} ({figure(min(ratios))}–{figure(max(ratios))})"


def verdict(results: Results, row: Row) -> str:
    work, share = row.case.work, results.share(row) or 0
    if not row.case.targets and not (work and work.target):
        return ""
    absent = [peer for peer in row.case.targets if peer not in (*row.peers, FASTEST)]
    holds = all(row.ratio(p) >= goal for p, goal in row.case.targets.items() if p not in absent)
    if holds and share >= (work and work.target or 0):
        return f"not run against {', '.join(absent)}" if absent else "holds"
    bound = work and work.limit != "fma" and share >= MEMORY_BOUND
    return "holds by bandwidth" if bound else "**missed**"


def table(head: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *lines])


def _race_table(results: Results, rows: list[Row]) -> str:
    def line(row: Row) -> list[str]:
        work = row.case.work
        goals = [f"{goal:g} × {peer}" for peer, goal in row.case.targets.items()]
        if work and work.target:
            goals.append(f"{work.target:.0%} of {_LIMITS[work.limit]}")
        return [
            row.case.title.replace("*", r"\*"),
            duration(row.time(TANDEM)),
            *(spread(row, peer) if peer in row.peers else "" for peer in main),
            "; ".join(f"{peer} {spread(row, peer)}" for peer in row.peers if peer not in main),
            f"{results.share(row):.0%} of {_LIMITS[work.limit]}" if work else "",
            ", ".join(goals),
            verdict(results, row),
        ]

    main = ("NumPy", "PyTorch")
    head = ["Case", TANDEM, *(f"× {p}" for p in main), "× others", "Share", "Target", "Result"]
    return table(head, [line(row) for row in rows])


def _sweep_table(rows: list[Row]) -> str:
    ratios = [row.ratio("NumPy") for row in rows]
    slow = [f"{r.case.name} ({figure(r.ratio('NumPy'))})" for r in rows if r.ratio("NumPy") < 0.7]
    cells: dict[str, list[str]] = {}
    for row in rows:
        cells.setdefault(row.case.title, []).extend(
            [duration(row.time(TANDEM)), spread(row, "NumPy")]
        )
    layouts = dict.fromkeys(row.case.layout for row in rows)
    head = ["Op", *(title for layout in layouts for title in (f"Tandem, {layout}", "× NumPy"))]
    return (
        f"Geometric mean of {len(rows)} cases: **{statistics.geometric_mean(ratios):.2f}** × NumPy"
        f" (target 1.5). Under 0.7: {', '.join(slow) or 'none'}.\n\n"
        + table(head, [[title, *line] for title, line in cells.items()])
    )


def facts(results: Results) -> str:
    return "\n".join(f"- {name}: {fact}" for name, fact in results.facts.items())


def findings_table(findings: list[Finding]) -> str:
    lines = [
        [f.title, f.measured, f.target, f.target and ("holds" if f.holds else "**missed**")]
        for f in findings
    ]
    return table(["Case", "Measured", "Target", "Result"], lines)


def failures(results: Results) -> list[str]:
    listed = "\n".join(f"- {error}" for error in results.errors)
    return ["### Failed", listed] if listed else []


def markdown(results: Results, sweep: bool) -> str:
    parts = [
        facts(results),
        "A ratio is Tandem's speed over the peer's: the median of the rounds, then their range.",
    ]
    for threads, rows in results.by_threads().items():
        parts.append(f"### {plural(threads)}")
        if limits := results.limits.get(threads):
            parts.append(
                f"The machine copies {limits['copy']:.1f} GB/s (bytes read plus bytes written),"
                f" reads {limits['read']:.1f} GB/s,"
                f" and peaks at {limits['fma']:.0f} float32 GFLOP/s."
            )
        parts.append(_sweep_table(rows) if sweep else _race_table(results, rows))
    if results.findings:
        parts += ["### Start-up, memory and size", findings_table(results.findings)]
    return "\n\n".join(parts + failures(results)) + "\n"


def as_json(results: Results) -> str:
    rows = [
        {
            "case": row.case.name,
            "title": row.case.title,
            "threads": row.threads,
            "code": {name: row.case.code[name] for name in row.nanoseconds},
            "nanoseconds": row.nanoseconds,
            "ratios": {peer: row.ratio(peer) for peer in row.peers},
            "share": results.share(row),
        }
        for row in results.rows
    ]
    findings = [asdict(finding) for finding in results.findings]
    content = {"facts": results.facts, "limits": results.limits, "rows": rows}
    return json.dumps(content | {"findings": findings, "errors": results.errors}, indent=1) + "\n"

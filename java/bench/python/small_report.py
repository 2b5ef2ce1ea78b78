"""The small suite's results as Markdown: the summary and the worst cases, then all of them."""

from statistics import geometric_mean

from model import FASTEST, SCOPED, TANDEM, Finding, Row
from report import Results, duration, facts, failures, figure, findings_table, table

WORST = 20


def worst(results: Results) -> list[Row]:
    return sorted((row for row in results.rows if row.peers), key=_ratio)[:WORST]


def _ratio(row: Row, ours: str = TANDEM) -> float:
    return row.ratio(FASTEST, ours)


def _summary(rows: list[Row]) -> list[Finding]:
    def goal(title: str, ratio: float, target: float | None) -> Finding:
        measured = f"{figure(ratio)} × the peer"
        if target is None:
            return Finding(title, measured)
        return Finding(title, measured, f"{target:g} ×", ratio >= target)

    found = []
    for ours, how, mean, least in (
        (TANDEM, "result freed", 3, 1.2),
        (SCOPED, "in a scope", 2, None),
    ):
        ratios = [_ratio(row, ours) for row in rows]
        last = rows[ratios.index(min(ratios))].case.name
        found += [
            goal(f"{how}: geometric mean of {len(rows)} cases", geometric_mean(ratios), mean),
            goal(f"{how}: the worst, {last}", min(ratios), least),
        ]
    under = sum(_ratio(row) < 1.2 for row in rows)
    found.insert(2, Finding("result freed: cases under 1.2 ×", str(under), "none", under == 0))
    adds = [row for row in rows if row.case.name == "add-contiguous"]
    return found + [goal(f"add, {duration(row.time(TANDEM))}", _ratio(row), 5) for row in adds]


def _cases_table(rows: list[Row]) -> str:
    def line(row: Row) -> list[str]:
        peer = row.fastest(row.peers)
        ours = [(duration(row.time(name)), figure(_ratio(row, name))) for name in (TANDEM, SCOPED)]
        return [row.case.name, f"{peer} {duration(row.time(peer))}", *ours[0], *ours[1]]

    head = ["Case", "Peer", "Result freed", "× peer", "In a scope", "× peer"]
    return table(head, [line(row) for row in rows])


def _layouts_table(rows: list[Row]) -> str:
    lines = []
    for layout in dict.fromkeys(row.case.layout for row in rows):
        group = [row for row in rows if row.case.layout == layout]
        means = [geometric_mean(_ratio(row, ours) for row in group) for ours in (TANDEM, SCOPED)]
        lines.append([layout, str(len(group)), *map(figure, means)])
    return table(["Operands", "Cases", "Result freed, × peer", "In a scope, × peer"], lines)


def markdown(results: Results) -> str:
    rows = [row for row in results.rows if row.peers]
    parts = ["### Summary", findings_table((_summary(rows) if rows else []) + results.findings)]
    if rows:
        parts += [f"### The worst {min(WORST, len(rows))}", _cases_table(worst(results))]
    parts += [*failures(results), "### Conditions", facts(results)]
    if alone := [row.case.name for row in results.rows if not row.peers]:
        parts.append(f"Left out, for want of their peer: {', '.join(alone)}.")
    if rows:
        parts += ["### Geometric means", _layouts_table(rows), "### Every case", _cases_table(rows)]
    return "\n\n".join(parts) + "\n"

"""The wide suite's results as Markdown: each family's mean, then the rows from the worst up."""

from statistics import geometric_mean

from model import FASTEST, TANDEM, Row
from report import Results, duration, facts, failures, figure, plural, table, verdict


def _summary(results: Results, name: str, rows: list[Row]) -> list[str]:
    ratios = [row.ratio(FASTEST) for row in rows]
    missed = sum(verdict(results, row) == "**missed**" for row in rows)
    return [name, str(len(rows)), figure(geometric_mean(ratios)), figure(min(ratios)), str(missed)]


def _line(results: Results, row: Row) -> list[str]:
    share = results.share(row)
    return [
        row.case.name,
        duration(row.time(TANDEM)),
        f"{figure(row.ratio(FASTEST))} × {row.fastest(row.peers)}",
        f"{share:.0%} of {row.case.work.limit}" if share and row.case.work else "",
        verdict(results, row),
    ]


def markdown(results: Results) -> str:
    parts = [facts(results)]
    for threads, rows in results.by_threads().items():
        families: dict[str, list[Row]] = {"all": rows}
        for row in rows:
            families.setdefault(row.case.name.split("-")[0], []).append(row)
        limits = results.limits.get(threads, {})
        ranked = sorted(rows, key=lambda row: row.ratio(FASTEST))
        parts += [
            f"### {plural(threads)}",
            ", ".join(f"{kind}: {rate:.0f} G/s" for kind, rate in limits.items()),
            table(
                ["Family", "Rows", "Geometric mean", "Worst", "Missed"],
                [_summary(results, name, own) for name, own in families.items()],
            ),
            table(
                ["Case", TANDEM, "Speed", "Share of the limit", "Result"],
                [_line(results, row) for row in ranked],
            ),
        ]
    return "\n\n".join(parts + failures(results)) + "\n"

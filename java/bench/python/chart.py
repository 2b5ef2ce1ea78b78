"""The results as an SVG chart: a bar a case, for its ratio to the fastest peer, on a log axis."""

import math
from collections.abc import Callable
from html import escape

from model import Row
from report import figure

WIDTH, MARGIN, TOP, LINE, BAR = 800, 16, 76, 17, 11
AXIS_START, AXIS_END = 392, 690

# The chart brings its own background, so it is legible even where the page's theme differs from
# the system's.
STYLE = """<style>
text { font-family: Helvetica, Arial, sans-serif; font-size: 12px; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 }
.note { fill: #59636e; font-size: 11px }
.page { fill: #fff } .stripe { fill: #f6f8fa }
.grid { stroke: #d1d9e0 } .level, .range { stroke: #1f2328 }
.win { fill: #3b8fd9 } .loss { fill: #e8710a }
@media (prefers-color-scheme: dark) {
text { fill: #e6edf3 } .note { fill: #9198a1 }
.page { fill: #0d1117 } .stripe { fill: #151b23 }
.grid { stroke: #3d444d } .level, .range { stroke: #e6edf3 }
}
</style>"""


def _text(x: float, y: float, text: str, anchor: str = "start", kind: str = "label") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" class="{kind}">{escape(text)}</text>'


def _rect(x: float, y: float, width: float, height: float, kind: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" class="{kind}"/>'


def _case(row: Row, peer: str, y: int, x: Callable[[float], float]) -> list[str]:
    ratio, ratios = row.ratio(peer), row.ratios(peer)
    start, end = sorted((x(1), x(ratio)))
    layout = "" if row.case.layout == "contiguous" else f", {row.case.layout}"
    return [
        _text(MARGIN, y + 13, row.case.title + layout),
        _rect(start, y + 3, max(end - start, 1), BAR, "win" if ratio >= 1 else "loss"),
        f'<path d="M{x(min(ratios))} {y + LINE / 2}H{x(max(ratios))}" class="range"/>',
        _text(AXIS_END + 44, y + 13, f"{figure(ratio)}×", "end"),
        _text(AXIS_END + 50, y + 13, peer.split()[0], kind="note"),
    ]


def svg(rows: list[Row], peers: tuple[str, ...], title: str, note: str) -> str:
    """The rows that raced any of `peers`, from the largest gain down to the largest loss."""
    bars = [(row, row.fastest(raced)) for row in rows if (raced := set(peers) & set(row.peers))]
    bars.sort(key=lambda bar: -bar[0].ratio(bar[1]))
    octaves = [-1, 1, *(math.log2(row.ratio(peer)) for row, peer in bars)]
    low, high = math.floor(min(octaves)), math.ceil(max(octaves))
    bottom = TOP + LINE * len(bars)

    def x(ratio: float) -> float:
        share = (min(max(math.log2(ratio), low), high) - low) / (high - low)
        return round(AXIS_START + share * (AXIS_END - AXIS_START), 1)

    size = f'width="{WIDTH}" height="{bottom + MARGIN}" viewBox="0 0 {WIDTH} {bottom + MARGIN}"'
    marks = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">',
        f"<title>{escape(title)}</title>",
        STYLE,
        _rect(0, 0, WIDTH, bottom + MARGIN, "page"),
        *(_rect(8, y, WIDTH - 16, LINE, "stripe") for y in range(TOP, bottom, 2 * LINE)),
        _text(MARGIN, 26, title, kind="title"),
        _text(MARGIN, 44, note, kind="note"),
        _text(
            MARGIN,
            TOP - 8,
            "Right of 1× Tandem is faster. Thin lines span the rounds.",
            kind="note",
        ),
    ]
    for octave in range(low, high + 1):
        at, label = x(2**octave), f"{2**octave}×" if octave >= 0 else f"1/{2**-octave}"
        marks.append(
            f'<path d="M{at} {TOP - 3}V{bottom}" class="{"grid" if octave else "level"}"/>'
        )
        marks.append(_text(at, TOP - 8, label, "middle", "note"))
    for number, (row, peer) in enumerate(bars):
        marks += _case(row, peer, TOP + LINE * number, x)
    return "\n".join([*marks, "</svg>\n"])

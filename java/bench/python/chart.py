"""The ratios as an SVG chart: a bar a peer on a logarithmic axis, with the rounds' range."""

import math
from html import escape

from model import Row
from report import figure

COLOURS = {"NumPy": "#0072b2", "PyTorch": "#d55e00", "ND4J": "#009e73"}
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
LEFT, OCTAVE, BAR, GAP, TOP = 340, 60, 12, 10, 60
WIDTH = LEFT + OCTAVE * (len(TICKS) - 1) + 120


def _x(ratio: float) -> float:
    return round(LEFT + OCTAVE * math.log2(min(max(ratio, TICKS[0]), TICKS[-1]) / TICKS[0]), 1)


def _text(x: float, y: float, text: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}">{escape(text)}</text>'


def _bar(row: Row, peer: str, y: int) -> list[str]:
    ratios = row.ratios(peer)
    start, end = sorted((_x(1), _x(row.ratio(peer))))
    colour = COLOURS.get(peer, "#8c8c8c")
    return [
        f'<rect x="{start}" y="{y}" width="{end - start:.1f}" height="{BAR - 2}" fill="{colour}"/>',
        f'<path d="M{_x(min(ratios))} {y + BAR / 2 - 1}H{_x(max(ratios))}" stroke="#222"/>',
        _text(_x(max(1, *ratios)) + 4, y + BAR - 3, f"{figure(row.ratio(peer))} × {peer}", size=10),
    ]


def svg(rows: list[Row], title: str) -> str:
    marks = []
    y = TOP
    for row in rows:
        layout = "" if row.case.layout == "contiguous" else f", {row.case.layout}"
        marks.append(_text(LEFT - 10, y + BAR - 2, row.case.title + layout, "end"))
        for peer in row.peers:
            marks += _bar(row, peer, y)
            y += BAR
        y += GAP
    axis = [_text(WIDTH / 2, 22, title, "middle", 15)]
    for tick in TICKS:
        colour = "#222" if tick == 1 else "#ddd"
        axis.append(f'<path d="M{_x(tick)} {TOP - 8}V{y}" stroke="{colour}"/>')
        axis.append(_text(_x(tick), TOP - 14, f"{tick:g}×", "middle"))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + GAP}"'
    page = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([f'{head} font-family="sans-serif">', page, *axis, *marks, "</svg>\n"])

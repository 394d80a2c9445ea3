"""Draws the first table of ratios in a Markdown page as an SVG bar chart: chart.py PAGE > CHART."""

import sys
from html import escape
from itertools import dropwhile, takewhile
from pathlib import Path

LABEL_WIDTH = 410
UNIT_WIDTH = 150
BAR_HEIGHT = 16
COLOURS = {"NVIDIA's libraries": "#3b7dd8", "driver alone": "#e08a2e"}


def ratios(page: str) -> list[tuple[str, str, float]]:
    """The title, route and ratio of each row, as compare.py prints them."""
    table = takewhile(
        lambda line: line.startswith("|"), dropwhile(lambda line: "| Ratio" not in line, page.split("\n"))
    )
    rows = [[cell.strip() for cell in line.split("|")] for line in table][2:]
    return [(cells[1], cells[2], float(cells[5])) for cells in rows]


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR_HEIGHT - 2}" fill="{colour}"/>'


def chart(rows: list[tuple[str, str, float]]) -> str:
    shapes = [text(LABEL_WIDTH + UNIT_WIDTH, 14, "PyTorch's time", "middle")]
    y, previous = 12, ""
    for title, route, ratio in rows:
        y += BAR_HEIGHT + (6 if title != previous else 0)
        if title != previous:
            shapes.append(text(LABEL_WIDTH - 8, y + 11, title, "end"))
        shapes.append(bar(LABEL_WIDTH, y, ratio * UNIT_WIDTH, COLOURS[route]))
        shapes.append(text(LABEL_WIDTH + ratio * UNIT_WIDTH + 4, y + 11, f"{ratio:.2f}"))
        previous = title
    shapes.append(f'<path d="M{LABEL_WIDTH + UNIT_WIDTH} 20V{y + BAR_HEIGHT}" stroke="#555" stroke-dasharray="3"/>')
    for index, (route, colour) in enumerate(COLOURS.items()):
        x = LABEL_WIDTH + index * UNIT_WIDTH
        shapes += [bar(x, y + 30, BAR_HEIGHT, colour), text(x + BAR_HEIGHT + 4, y + 41, route)]
    width = LABEL_WIDTH + max(2.0, *(ratio for _, _, ratio in rows)) * UNIT_WIDTH + 50
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{y + 56}" font-size="12">'
    background = '<rect width="100%" height="100%" fill="#fff"/><g font-family="sans-serif">'
    return "\n".join([head, background, *shapes, "</g></svg>"])


if __name__ == "__main__":
    print(chart(ratios(Path(sys.argv[1]).read_text(encoding="utf-8"))))

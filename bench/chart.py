"""Ratios as an SVG bar chart. The scale is logarithmic, so that half and twice PyTorch's time look equally far."""

import math
from html import escape

LABEL_WIDTH = 370
PLOT_WIDTH = 420
# Room for the figure at either end of a bar.
MARGIN = 44
ROW_HEIGHT = 20
FASTER = "#3b7dd8"
SLOWER = "#e08a2e"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def chart(ratios: dict[str, float]) -> str:
    low = math.log(min(0.5, *ratios.values()))
    high = math.log(max(2.0, *ratios.values()))

    def position(ratio: float) -> float:
        return LABEL_WIDTH + MARGIN + (math.log(ratio) - low) / (high - low) * PLOT_WIDTH

    parity = position(1)
    height = ROW_HEIGHT * (len(ratios) + 2)
    shapes = [text(parity, 14, "PyTorch eager's time", "middle")]
    for index, (title, ratio) in enumerate(ratios.items()):
        y = ROW_HEIGHT * (index + 1) + 6
        end = position(ratio)
        box = f'x="{min(end, parity):.0f}" y="{y}" width="{abs(end - parity):.0f}" height="{ROW_HEIGHT - 6}"'
        shapes.append(text(LABEL_WIDTH, y + 11, title, "end"))
        shapes.append(f'<rect {box} fill="{FASTER if ratio < 1 else SLOWER}"/>')
        figure = f"{ratio:.2f}"
        shapes.append(text(end - 4, y + 11, figure, "end") if ratio < 1 else text(end + 4, y + 11, figure))
    shapes.append(f'<path d="M{parity:.0f} 20V{height - 10}" stroke="#555"/>')
    width = LABEL_WIDTH + PLOT_WIDTH + 2 * MARGIN
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-size="12">'
    background = '<rect width="100%" height="100%" fill="#fff"/><g font-family="sans-serif">'
    return "\n".join([head, background, *shapes, "</g></svg>"])

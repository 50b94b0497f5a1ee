#!/usr/bin/env python3
"""Draws each workload's time over native as an SVG chart. Usage: chart.py RESULTS.json > X.svg"""

import json
import math
import statistics
import sys
from html import escape
from pathlib import Path

from runner import Record
from tables import ratios

COLOURS = {"warpsan": "#1769aa", "compute-sanitizer": "#b0b0b0"}
LEFT, PLOT, RIGHT, TOP, BAR, GAP = 170, 560, 60, 64, 11, 8
TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}"/>'


def series_of(results: Record) -> dict[str, dict[str, float]]:
    series = {}
    for tool in COLOURS:
        column = results.get("columns", {}).get(tool, {})
        if ratios(column):
            series[tool] = {name: r["ratio"] for name, r in column.items() if "ratio" in r}
            series[tool]["geometric mean"] = statistics.geometric_mean(ratios(column))
    return series


def draw(results: Record) -> str:
    """Bars start at 1, on a logarithmic axis."""
    series = series_of(results)
    values = [1.0, 2.0, *(ratio for bars in series.values() for ratio in bars.values())]
    low, high = min(values), max(values)

    def x_of(ratio: float) -> float:
        return LEFT + PLOT * math.log(ratio / low) / math.log(high / low)

    names = [*results["workloads"], "geometric mean"]
    row = BAR * len(series) + GAP
    width, height = LEFT + PLOT + RIGHT, TOP + row * len(names) + GAP
    shapes = [box(0, 0, width, height, "white")]
    shapes.append(text(8, 20, f"Time over native on {results['device']}", size=14))
    for i, tool in enumerate(series):
        shapes += [box(8 + 90 * i, 29, BAR, BAR, COLOURS[tool]), text(24 + 90 * i, 39, tool)]
    for tick in (tick for tick in TICKS if low <= tick <= high):
        shapes.append(box(x_of(tick), TOP - 4, 1, height - TOP, "#333" if tick == 1 else "#e4e4e4"))
        shapes.append(text(x_of(tick), TOP - 8, f"{tick:g}", "middle", 11))
    for n, name in enumerate(names):
        shapes.append(text(LEFT - 8, TOP + row * (n + 0.5), name.replace("_", " "), "end"))
        for i, (tool, bars) in enumerate(series.items()):
            if name in bars:
                y, (start, end) = (TOP + row * n + BAR * i, sorted([x_of(1), x_of(bars[name])]))
                shapes.append(box(start, y, max(end - start, 1), BAR - 1, COLOURS[tool]))
                label = f"{bars[name]:.{2 if bars[name] < 10 else 0}f}"
                shapes.append(text(end + 4, y + BAR - 2, label, size=10))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    return "\n".join([opening + ' font-family="sans-serif">', *shapes, "</svg>\n"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(draw(json.loads(Path(sys.argv[1]).read_text())), end="")

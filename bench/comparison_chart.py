"""Draws a comparison as an SVG chart, with what each paper published beside what was measured."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from chart import box, text
from comparison import Comparison
from runner import Record
from tools import PEER, TOOLS

# docs/comparison.md says where each figure stands in its paper, and what it was measured on.
PUBLISHED_FOUND = {"cusafe": 100.0, "lmi": 100 * 31 / 38, PEER: 100 * 13 / 33}
PUBLISHED_TIME = {
    "cusafe": 1.13,
    "lmi": 1.0022,
    "gpuarmor": 1.023,
    "gpuarmor-hwonly": 1.022,
    "gasan-128": 1.319,
    "gasan-256": 1.306,
    PEER: 15.0,
}
PUBLISHED_MEMORY = {
    "cusafe": 0.3,
    "lmi": 18.73,
    "gpuarmor": 0.0005,
    "gpuarmor-hwonly": 0.001,
    "gasan-128": 66.8,
    "gasan-256": 65.9,
}
COLOURS = {"measured here": "#1769aa", "published, on other programs and hardware": "#b0b0b0"}
LEFT, PLOT, LABEL, TOP, BAR, GAP = 130, 200, 60, 76, 13, 12


@dataclass
class Panel:
    title: str
    measured: Callable[[str], float | None]
    published: dict[str, float]
    label: Callable[[float], str]
    length: Callable[[float], float]


def percent(value: float) -> str:
    return f"{value:.0f}%" if value >= 10 else f"{value:.2g}%"


def times(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2f}"


def draw_panel(panel: Panel, tools: list[str], left: float) -> list[str]:
    pairs = [(panel.measured(tool), panel.published.get(tool)) for tool in tools]
    longest = max((panel.length(v) for pair in pairs for v in pair if v is not None), default=0)
    height = len(tools) * (2 * BAR + GAP)
    shapes = [text(left, TOP - 12, panel.title, size=13), box(left, TOP - 4, 1, height, "#333")]
    for row, pair in enumerate(pairs):
        for i, (value, colour) in enumerate(zip(pair, COLOURS.values(), strict=True)):
            if value is not None:
                y = TOP + row * (2 * BAR + GAP) + i * BAR
                width = PLOT * panel.length(value) / longest if panel.length(value) > 0 else 0
                shapes.append(box(left + 1, y, width, BAR - 1, colour))
                shapes.append(text(left + width + 5, y + BAR - 3, panel.label(value), size=11))
    return shapes


def draw(results: Record) -> str:
    c = Comparison(results)
    tools = [tool for tool in c.tools() if tool in TOOLS]
    panels = [
        Panel("Faults reported", c.found_percent, PUBLISHED_FOUND, percent, float),
        Panel("Time over native (logarithmic)", c.slowdown, PUBLISHED_TIME, times, math.log),
        Panel(
            "Memory added to large buffers",
            c.large_buffer_percent,
            PUBLISHED_MEMORY,
            percent,
            float,
        ),
    ]
    width, height = LEFT + len(panels) * (PLOT + LABEL), TOP + len(tools) * (2 * BAR + GAP)
    devices = sorted({device for part in results.values() for device in part["devices"]})
    shapes = [box(0, 0, width, height, "white"), text(8, 20, " and ".join(devices), size=14)]
    for i, (name, colour) in enumerate(COLOURS.items()):
        shapes += [box(8 + 130 * i, 29, BAR, BAR, colour), text(26 + 130 * i, 40, name)]
    for row, tool in enumerate(tools):
        shapes.append(text(LEFT - 8, TOP + row * (2 * BAR + GAP) + BAR + 3, tool, "end"))
    for i, panel in enumerate(panels):
        shapes += draw_panel(panel, tools, LEFT + i * (PLOT + LABEL))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    return "\n".join([opening + ' font-family="sans-serif">', *shapes, "</svg>\n"])

"""The colours and the pieces of Vega-Lite that every chart is made of."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from judgetrust.records.text import one_line, printable
from judgetrust.reporting.blocks import Tone

if TYPE_CHECKING:
    from altair import LayerChart

Spec = dict[str, Any]

# A grey with enough contrast on white and on black. In a page it becomes the text's own colour.
INK = "#7b7f86"
BLUE, AMBER, RED, PURPLE, GREEN = "#2a8bd0", "#d99a00", "#d9482b", "#b86aa5", "#009e73"
# Shape says what colour says.
LOOKS: dict[Tone, tuple[str, str]] = {
    "plain": (BLUE, "circle"),
    "strong": (BLUE, "circle"),
    "good": (BLUE, "circle"),
    "warn": (AMBER, "diamond"),
    "bad": (RED, "square"),
    "quiet": (INK, "circle"),
}
SERIES_COLOURS = [BLUE, AMBER, PURPLE, GREEN, RED]
SERIES_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 4]]
_LONGEST_NAME = 36
_CONFIG: Spec = {
    # vl-convert carries this font, so text measures the same on every machine.
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "text": {"color": INK, "fontSize": 12},
    "title": {"color": INK, "fontSize": 13, "anchor": "start", "frame": "group", "offset": 8},
    "legend": {"labelColor": INK, "labelFontSize": 12, "orient": "top", "title": None},
    "axis": {
        "domain": False,
        "labelFlush": False,
        "ticks": False,
        "gridColor": INK,
        "gridOpacity": 0.16,
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 0,
        "labelPadding": 8,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
}
PAGE: Spec = {"config": _CONFIG, "background": "transparent"}


def short_name(text: str) -> str:
    return printable(one_line(text, _LONGEST_NAME))


def as_given(field: str) -> Spec:
    return {"field": field, "type": "nominal", "scale": None}


def layer(mark: Spec, encoding: Spec) -> Spec:
    # A caption describes the chart; a description on every mark would double the file.
    return {"mark": {**mark, "aria": False}, "encoding": encoding}


def reference(channel: Literal["x", "y"], position: Spec, at: float, name: str) -> list[Spec]:
    """A dashed line across the chart, with its name."""
    corner = {"y": {"value": 0}} if channel == "x" else {"x": {"value": 0}}
    text = {"type": "text", "baseline": "bottom", "dy": -2, "fontSize": 11}
    text["align"] = "center" if channel == "x" else "left"
    layers = [
        layer({"type": "rule", "color": INK, "strokeDash": [4, 3]}, {channel: position}),
        layer(text, {channel: position, **corner, "text": {"value": name}}),
    ]
    return [{**each, "data": {"values": [{"at": at}]}} for each in layers]


def layered(
    layers: list[Spec], values: Sequence[Mapping[str, object]], *, title: str, **size: int
) -> Spec:
    heading = {"title": printable(title)} if title else {}
    return {"layer": layers, "data": {"values": values}, **heading, **size}


def finished(spec: Spec) -> "LayerChart":
    import altair as alt

    # Checking against the schema takes far longer than drawing; the tests do it.
    return alt.LayerChart.from_dict(spec | PAGE, validate=False)

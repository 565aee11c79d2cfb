"""The look of each thing drawn. Hues are colour-blind-safe, and never the only difference."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from drivecore.roadmap import Element, Light

INK = "#1a1a1a"
GROUND = "#f8f8f5"
ROAD = "#d9dbdf"
TARGET = "#aa3377"
FORECAST = "#0066b3"
TIME_COLOURS = "viridis_r"  # Darkest at the horizon, where the mass is spread thinnest.

# Painting order, from the ground up.
MAP_Z, LIGHT_Z, HEAT_Z, USER_Z, ELLIPSE_Z, PATH_Z, TRUTH_Z, TARGET_Z, TEXT_Z = range(1, 10)

MAP_AREAS: dict[Element, dict[str, Any]] = {
    # The road's stroke hides the seams between neighbouring polygons.
    Element.ROAD: {"facecolor": ROAD, "edgecolor": ROAD},
    Element.CROSSWALK: {"facecolor": ROAD, "edgecolor": "white", "hatch": "/////"},
}
MAP_LINES: dict[Element, dict[str, Any]] = {
    Element.LANE: {"color": "#c3c6cc", "linewidth": 0.5},
    Element.CONNECTION: {"color": "#c3c6cc", "linewidth": 0.5},
    Element.ROAD_EDGE: {"color": "#a4a8b0", "linewidth": 0.7},
    Element.DASHED_LINE: {"color": "white", "linewidth": 0.9, "linestyle": (0, (5, 5))},
    Element.SOLID_LINE: {"color": "white", "linewidth": 0.9},
    Element.YELLOW_LINE: {"color": "#e3c94f", "linewidth": 0.9},
    Element.STOP_LINE: {"color": "white", "linewidth": 2.2},
}
LIGHTS = {  # label, colour, marker
    Light.PERMITTED: ("light: go", "#009e73", "o"),
    Light.YIELD: ("light: yield", "#e69f00", "v"),
    Light.PROHIBITED: ("light: stop", "#d1400a", "s"),
}
BOXES: dict[str, dict[str, Any]] = {
    "target": {"facecolor": TARGET, "edgecolor": "#5e1640"},
    "other target": {"facecolor": "#e2c3d5", "edgecolor": "#b98aa5"},
    "other road user": {"facecolor": "#9a9fa8", "edgecolor": "#666b73"},
    "cyclist or pedestrian": {"facecolor": "#3b3f46", "edgecolor": INK},
}
LINES: dict[str, dict[str, Any]] = {
    "history": {"color": TARGET, "linewidth": 1.6},
    "true future": {"color": INK, "linewidth": 1.1, "linestyle": (0, (3, 2))},
}
MODES = "forecast (bolder is likelier)"
ELLIPSES = "90% ellipse"
ELLIPSE_LOOK: dict[str, Any] = {"facecolor": (FORECAST, 0.06), "edgecolor": (FORECAST, 0.45)}


def legend_handles() -> dict[str, Artist]:
    """Returns a sample of everything that a legend can explain, by label, in legend order."""
    return {
        MODES: Line2D([], [], color=FORECAST, linewidth=2.4, marker="o", markersize=4.5),
        ELLIPSES: Patch(**ELLIPSE_LOOK),
        "true future": Line2D([], [], marker="x", markersize=4.5, **LINES["true future"]),
        "history": Line2D([], [], **LINES["history"]),
        **{label: Patch(**look) for label, look in BOXES.items()},
        **{
            label: Line2D([], [], color=colour, marker=marker, markersize=5, linewidth=0.8)
            for label, colour, marker in LIGHTS.values()
        },
    }

"""The look of each thing drawn. Hues are colour-blind-safe, and never the only difference."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from drivecore.roadmap import Element, Light

INK = "#1a1a1a"
GROUND = "#f8f8f5"
ROAD = "#d9dbdf"
# One for each target. The first are the furthest from each other, and from the lights' colours.
TARGETS = (
    *("#0066b3", "#aa3377", "#8c510a", "#332288", "#117733"),
    *("#ee7733", "#2299bb", "#cc6677", "#808019", "#7b52c7"),
)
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
    "target": {"facecolor": TARGETS[0], "edgecolor": INK},
    "other target": {"facecolor": TARGETS[0], "edgecolor": INK, "alpha": 0.35},
    "other road user": {"facecolor": "#9a9fa8", "edgecolor": "#666b73"},
    "cyclist or pedestrian": {"facecolor": "#3b3f46", "edgecolor": INK},
}
LINES: dict[str, dict[str, Any]] = {
    "history": {"color": TARGETS[0], "linewidth": 1.8, "linestyle": (0, (1, 1))},
    "true future": {"color": INK, "linewidth": 1.1, "linestyle": (0, (3, 2))},
}
MODES = "forecast (bolder is likelier)"
ELLIPSES = "90% ellipse"


def ellipse_look(colour: str) -> dict[str, Any]:
    """Returns the face and the edge of a target's ellipses."""
    return {"facecolor": (colour, 0.06), "edgecolor": (colour, 0.45)}


def legend_handles() -> dict[str, Artist]:
    """Returns a sample of everything that a legend can explain, by label, in legend order."""
    return {
        MODES: Line2D([], [], color=TARGETS[0], linewidth=2.4, marker="o", markersize=4.5),
        ELLIPSES: Patch(**ellipse_look(TARGETS[0])),
        "true future": Line2D([], [], marker="x", markersize=4.5, **LINES["true future"]),
        "history": Line2D([], [], **LINES["history"]),
        **{label: Patch(**look) for label, look in BOXES.items()},
        **{
            label: Line2D([], [], color=colour, marker=marker, markersize=5, linewidth=0.8)
            for label, colour, marker in LIGHTS.values()
        },
    }

"""A drive's map, over the brightness of its ground."""

from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import ndimage

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length, resample
from drivecore.lanemap import Lanelet, LaneMap, WayType
from hrnet_maps.mapping.backdrop import Backdrop
from hrnet_maps.plots import view

_WAYS: dict[WayType, tuple[str, dict[str, Any]]] = {
    "solid": ("solid", {"color": "#ffb000"}),
    "dashed": ("dashed", {"color": "#56c4f9"}),
    "double": ("double", {"color": "#f78ac8"}),
    "road_edge": ("road edge", {"color": "#ff7a45"}),
    "virtual": ("inferred side", {"color": "#c9ced6", "linestyle": ":"}),
}
_LANES = {True: ("lane driven", "#2fd6a0"), False: ("direction inferred", "#b49bff")}
_LANE_ALPHA = 0.16
_CLOSE_UP_M = 56.0
_GREYS = colors.LinearSegmentedColormap.from_list("ground", [view.GROUND, view.PAINT])


def world_figure(lane_map: LaneMap, backdrop: Backdrop, drive: str) -> Figure:
    """Draws the whole map, and beside it a close-up of the middle of the drive."""
    figure = Figure(figsize=(15, 8), dpi=110, facecolor="white", layout="constrained")
    whole, close_up = figure.subplots(1, 2, width_ratios=(9, 7))
    for axes in (whole, close_up):
        draw_map(axes, lane_map, backdrop)
    whole.set_aspect("equal", adjustable="datalim")
    middle = middle_of(lane_map)
    close_up.set(xlim=middle[0] + _CLOSE_UP_M * np.array([-0.5, 0.5]))
    close_up.set(ylim=middle[1] + _CLOSE_UP_M * np.array([-0.5, 0.5]))
    corner = middle - _CLOSE_UP_M / 2
    whole.indicate_inset((*corner, _CLOSE_UP_M, _CLOSE_UP_M), edgecolor=view.PAINT)
    counts = f"{len(lane_map.lines)} lines and {len(lane_map.lanelets)} lanelets"
    figure.suptitle(f"{drive[-100:]}: {counts}", fontsize=12, parse_math=False)
    add_legend(figure)
    return figure


def middle_of(lane_map: LaneMap) -> FloatArray:
    """Returns the [xy] half-way along the path, or along the lines if the path is short."""
    if arc_length(lane_map.path)[-1] < _CLOSE_UP_M and lane_map.lines:
        return np.concatenate([line.xyz[:, :2] for line in lane_map.lines]).mean(axis=0)
    return lane_map.path[len(lane_map.path) // 2, :2]


def draw_map(axes: Axes, lane_map: LaneMap, backdrop: Backdrop) -> None:
    """Draws the ground, the lanes with an arrow each, and their sides."""
    pixels, extent = backdrop.cropped()
    around = ndimage.maximum_filter(pixels, 3)  # Cells are longer than the finest pixels.
    ground = np.ma.masked_invalid(np.where(np.isfinite(pixels), pixels, around))
    axes.imshow(ground, _GREYS, vmin=1.5, vmax=10, origin="lower", extent=extent)
    for driven, (_, colour) in _LANES.items():
        if lanelets := [lanelet for lanelet in lane_map.lanelets if lanelet.driven == driven]:
            _draw_lanes(axes, lanelets, colour)
    ways = lane_map.ways
    for kind, (_, look) in _WAYS.items():
        lines = [way.xyz[:, :2] for way in ways if way.type == kind]
        axes.add_collection(LineCollection(lines, linewidth=0.9, **look))
    axes.set(facecolor=view.NIGHT, xlabel="world x (m)", ylabel="world y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")


def add_legend(figure: Figure, *more: Artist) -> None:
    """Explains `draw_map`, and more artists by their labels."""
    handles: list[Artist] = [Patch(color=view.PAINT, label="bright return")]
    handles += [Line2D([], [], label=label, **look) for label, look in _WAYS.values()]
    handles += [Patch(color=colour, alpha=0.5, label=label) for label, colour in _LANES.values()]
    look: dict[str, Any] = {"facecolor": view.NIGHT, "framealpha": 1, "labelcolor": view.PAINT}
    figure.legend(handles=[*handles, *more], loc="outside lower center", ncols=12, **look)


def _draw_lanes(axes: Axes, lanelets: list[Lanelet], colour: str) -> None:
    sides = [lanelet.sides for lanelet in lanelets]
    outlines = [np.concatenate([left, right[::-1]])[:, :2] for left, right in sides]
    axes.add_collection(PolyCollection(outlines, color=colour, alpha=_LANE_ALPHA, linewidth=0))
    centres = np.array([resample(left, 21) + resample(right, 21) for left, right in sides]) / 2
    steps = centres[:, 11, :2] - centres[:, 9, :2]
    arrows = 2.5 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    look: dict[str, Any] = {"units": "xy", "scale": 1, "width": 0.2, "pivot": "middle"}
    axes.quiver(*centres[:, 10, :2].T, *arrows.T, color=colour, **look)

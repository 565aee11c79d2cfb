"""A drive's map, over the brightness of its ground."""

from typing import Any

import numpy as np
from matplotlib import colors
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from drivecore.arrays import FloatArray
from drivecore.geometry import resample
from drivecore.lanemap import Lanelet, LaneMap, WayType
from hrnet_maps.mapping.backdrop import Backdrop, Raster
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
_CLOSE_UP_M = 40.0
_BRIGHTNESS = (1.5, 10.0)  # From asphalt to white, in units of noise.
_GREYS = colors.LinearSegmentedColormap.from_list("ground", [view.GROUND, view.PAINT])


def world_figure(lane_map: LaneMap, backdrop: Backdrop, drive: str) -> Figure:
    """Draws the whole map, and beside it a close-up of its busiest part."""
    figure = Figure(figsize=(15, 7.6), dpi=110, facecolor="white")
    figure.subplots_adjust(0.065, 0.13, 0.99, 0.94, wspace=0.17)
    whole, close_up = figure.subplots(1, 2, width_ratios=(8, 7))
    corners = np.reshape(backdrop.whole.extent(), (2, 2)).T
    _draw_map(whole, lane_map, backdrop.whole, corners.mean(axis=0), np.ptp(corners, axis=0))
    detail, middle = backdrop.detail()
    _draw_map(close_up, lane_map, detail, middle, np.full(2, _CLOSE_UP_M))
    frame = Rectangle(tuple(middle - _CLOSE_UP_M / 2), _CLOSE_UP_M, _CLOSE_UP_M)
    whole.add_patch(frame).set(fill=False, edgecolor=view.PAINT, linewidth=0.6)
    counts = f"{len(lane_map.lines)} lines and {len(lane_map.lanelets)} lanelets"
    figure.suptitle(f"{drive[-100:]}: {counts}", fontsize=12, parse_math=False)
    _add_legend(figure)
    return figure


def _draw_map(
    axes: Axes, lane_map: LaneMap, ground: Raster, middle: FloatArray, least_m: FloatArray
) -> None:
    """Draws the ground, the lanes and their sides, at least [xy] metres wide round a middle."""
    pixels = np.array(axes.bbox.size)
    size_m = pixels * np.max(least_m / pixels)
    (left, bottom), (right, top) = middle - size_m / 2, middle + size_m / 2
    axes.set(xlim=(left, right), ylim=(bottom, top), autoscale_on=False)
    brightness = ground.sampled(middle - size_m / 2, size_m, pixels.astype(int))
    rgba = _GREYS(
        ((brightness.clip(*_BRIGHTNESS) - _BRIGHTNESS[0]) / np.ptp(_BRIGHTNESS)), bytes=True
    )
    rgba[brightness == -np.inf] = 0
    axes.imshow(rgba, origin="lower", extent=(left, right, bottom, top), interpolation="nearest")
    for driven, (_, colour) in _LANES.items():
        if lanelets := [lanelet for lanelet in lane_map.lanelets if lanelet.driven == driven]:
            _draw_lanes(axes, lanelets, colour)
    ways = lane_map.ways
    for kind, (_, look) in _WAYS.items():
        lines = [way.xyz[:, :2] for way in ways if way.type == kind]
        axes.add_collection(LineCollection(lines, linewidth=0.9, **look))
    axes.set(facecolor=view.NIGHT, xlabel="world x (m)", ylabel="world y (m)")
    axes.ticklabel_format(useOffset=False, style="plain")


def _add_legend(figure: Figure) -> None:
    handles: list[Artist] = [Patch(color=view.PAINT, label="bright return")]
    handles += [Line2D([], [], label=label, **look) for label, look in _WAYS.values()]
    handles += [Patch(color=colour, alpha=0.5, label=label) for label, colour in _LANES.values()]
    look: dict[str, Any] = {"facecolor": view.NIGHT, "framealpha": 1, "labelcolor": view.PAINT}
    figure.legend(handles=handles, loc="lower center", ncols=12, **look)


def _draw_lanes(axes: Axes, lanelets: list[Lanelet], colour: str) -> None:
    sides = [lanelet.sides for lanelet in lanelets]
    outlines = [np.concatenate([left, right[::-1]])[:, :2] for left, right in sides]
    axes.add_collection(PolyCollection(outlines, color=colour, alpha=_LANE_ALPHA, linewidth=0))
    centres = np.array([resample(left, 21) + resample(right, 21) for left, right in sides]) / 2
    steps = centres[:, 11, :2] - centres[:, 9, :2]
    arrows = 2.5 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    look: dict[str, Any] = {"units": "xy", "scale": 1, "width": 0.2, "pivot": "middle"}
    axes.quiver(*centres[:, 10, :2].T, *arrows.T, color=colour, **look)

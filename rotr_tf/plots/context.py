"""Draws what surrounds the targets: the map, the traffic lights and the road users."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from drivecore.arrays import FloatArray, IntArray
from drivecore.geometry import resample, rotation
from drivecore.roadmap import CENTRE_LINES, Element, RoadMap
from drivecore.scene import AgentClass, Scene, Tracks
from rotr_tf.plots import observed, style
from rotr_tf.plots.sheet import points_per_metre
from rotr_tf.plots.targets import Target
from rotr_tf.plots.view import View

_LANE_WIDTH_M = 3.8
_LONGEST_REACH_M = 15.0  # From the centre of a road user to its end.
_USUAL_SIZE_M = {
    AgentClass.VEHICLE: (4.5, 1.9),
    AgentClass.CYCLIST: (1.9, 0.8),
    AgentClass.PEDESTRIAN: (0.8, 0.8),
    AgentClass.OTHER: (1.0, 1.0),
}
# Outlines of unit size. The box has a nose; the disc stands in where no heading is known.
_BOX = np.array([(-0.5, -0.5), (0.36, -0.5), (0.5, 0.0), (0.36, 0.5), (-0.5, 0.5)])
_DISC = rotation(np.linspace(0, 2 * np.pi, 16, endpoint=False)) @ np.array([0.5, 0.0])


def draw_map(axes: Axes, view: View, scene: Scene, now_s: float) -> None:
    """Draws the shapes that reach into the view, and the lights' states at `now_s`."""
    road_map = scene.road_map
    shapes = _shapes_in(view, road_map)

    def of_kind(*kinds: Element) -> list[FloatArray]:
        return [road_map.points(shape) for shape in shapes[np.isin(road_map.kinds[shapes], kinds)]]

    if not of_kind(Element.ROAD):
        # White paint needs a road under it, which some maps leave to be inferred.
        width = _LANE_WIDTH_M * points_per_metre(axes)
        _add_lines(axes, of_kind(*CENTRE_LINES), color=style.ROAD, linewidth=width)
    for kind, look in style.MAP_AREAS.items():
        areas = PolyCollection(of_kind(kind), linewidth=0.5, zorder=style.MAP_Z, **look)
        axes.add_collection(areas, autolim=False)
    for kind, look in style.MAP_LINES.items():
        _add_lines(axes, of_kind(kind), **look)

    states = scene.signals.at(now_s)
    for light, (label, colour, marker) in style.LIGHTS.items():
        lines = [road_map.points(shape) for shape in shapes if states.get(int(shape)) == light]
        if lines:
            _add_lines(axes, lines, color=colour, linewidth=0.7, alpha=0.4)
            # A quarter of the way along, connections that share a start have parted.
            x, y = np.transpose([resample(line, 5)[1] for line in lines])
            axes.scatter(x, y, 16, colour, marker=marker, label=label, zorder=style.LIGHT_Z)


def draw_road_users(
    axes: Axes,
    view: View,
    tracks: Tracks,
    now_s: float,
    subjects: Sequence[Target],
    others: Sequence[Target] = (),
) -> None:
    """Draws everyone in view at `now_s`: a picture's subjects boldly, its other targets faintly."""
    looks = {t.track: ("other target", t.colour) for t in others}
    looks |= {target.track: ("target", target.colour) for target in subjects}
    boxes = defaultdict(list)
    for track in sorted({*observed.present(tracks, now_s), *looks}):
        xy = observed.position(tracks, track, now_s)
        if view.meets(xy - _LONGEST_REACH_M, xy + _LONGEST_REACH_M):
            unprotected = tracks.class_at(track, now_s) in (
                AgentClass.CYCLIST,
                AgentClass.PEDESTRIAN,
            )
            role = "cyclist or pedestrian" if unprotected else "other road user"
            role, colour = looks.get(track, (role, style.BOXES[role]["facecolor"]))
            boxes[role].append((xy + _outline(tracks, track, now_s), colour))
    for role, listed in boxes.items():
        outlines, colours = zip(*listed, strict=True)
        zorder = style.TARGET_Z if role == "target" else style.USER_Z
        look = style.BOXES[role] | {"facecolor": colours}
        drawn = PolyCollection(outlines, label=role, linewidth=0.5, zorder=zorder, **look)
        axes.add_collection(drawn, autolim=False)


def _outline(tracks: Tracks, track: int, now_s: float) -> FloatArray:
    """[point, xy] around a road user's centre."""
    size_m = tracks.size_m[track]
    size_m = np.where(size_m > 0, size_m, _USUAL_SIZE_M[tracks.class_at(track, now_s)])
    heading_rad = observed.heading(tracks, track, now_s)
    if np.isnan(heading_rad):
        return _DISC * size_m[1]
    return (_BOX * size_m) @ rotation(heading_rad).T


def _shapes_in(view: View, road_map: RoadMap) -> IntArray:
    starts = road_map.offsets[:-1]
    low, high = np.minimum.reduceat(road_map.xy, starts), np.maximum.reduceat(road_map.xy, starts)
    return np.flatnonzero(view.meets(low - _LANE_WIDTH_M, high + _LANE_WIDTH_M))


def _add_lines(axes: Axes, lines: list[FloatArray], **look: Any) -> None:
    if lines:
        axes.add_collection(LineCollection(lines, zorder=style.MAP_Z, **look), autolim=False)

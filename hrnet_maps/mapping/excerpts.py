"""The part of a map that one sweep has in view, as if it had been traced there."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from drivecore.arrays import FloatArray, runs
from drivecore.lanemap import Line
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.mapping.views import is_on_level
from hrnet_maps.tracing import Tracing

_SHORTEST_SEGMENTS = 3


class Excerpts:
    """Cuts lines to the views of sweeps."""

    def __init__(self, lines: Sequence[Line], extent: BirdseyeConfig) -> None:
        self._lines, self._extent = lines, extent
        self._owner = np.repeat(np.arange(len(lines)), [len(line.xyz) for line in lines])
        self._first = np.searchsorted(self._owner, np.arange(len(lines)))
        self._tree = KDTree(np.concatenate([np.empty((0, 3)), *(line.xyz for line in lines)]))

    def seen_from(self, world_from_sensor: FloatArray, sweep_id: str) -> Tracing:
        """Returns the lines in a sensor's view, in its frame. They have no `attention`."""
        ahead_m, side_m = self._extent.ahead_m, self._extent.side_m
        turn, position = world_from_sensor[:3, :3], world_from_sensor[:3, 3]
        near = np.array(self._tree.query_ball_point(position, np.hypot(ahead_m, side_m) + 2), int)
        parts = []
        for index in np.unique(self._owner[near]).tolist():
            own = near[self._owner[near] == index] - self._first[index]
            line = self._lines[index].part(slice(own.min(), own.max()))
            xyz = (line.xyz - position) @ turn
            inside_m = np.min([xyz[:, 0], ahead_m - xyz[:, 0], side_m - np.abs(xyz[:, 1])], axis=0)
            inside = (inside_m > 0) & is_on_level(line.xyz - position)
            local = Line(xyz, line.types, line.seen, line.confidence)
            for run in runs(inside[:-1] | inside[1:]):
                if run.stop - run.start >= _SHORTEST_SEGMENTS:
                    parts.append(_clipped(local.part(run), inside_m[run.start : run.stop + 1]))
        parts.sort(key=lambda part: (part.type == "road_edge", -part.xyz[0, 1]))
        return Tracing(
            boundaries=[part.xyz[:, :2] for part in parts],
            confidences=np.array([part.confidence for part in parts]),
            attention=np.zeros((len(parts), 0, 0)),
            starts_xy=np.reshape([part.xyz[0, :2] for part in parts], (-1, 2)),
            sweep_id=sweep_id,
            view_m=(ahead_m, side_m),
            types=[part.type for part in parts],
            seen=[part.seen for part in parts],
        )


def _clipped(line: Line, inside_m: FloatArray) -> Line:
    """Pulls its ends in to the view's border, and has it start at the one with the lower x."""
    xyz = line.xyz.copy()
    for end, inner in ((0, 1), (-1, -2)):
        if inside_m[end] < 0:
            xyz[end] += (xyz[inner] - xyz[end]) * inside_m[end] / (inside_m[end] - inside_m[inner])
    clipped = Line(xyz, line.types, line.seen, line.confidence)
    return clipped if xyz[0, 0] <= xyz[-1, 0] else clipped.reversed()

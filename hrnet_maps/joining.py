"""Joins the boundaries of many sweeps into one map in the world frame."""

import dataclasses
import os
from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.lidar.crs import Georeference
from drivecore.formats.lidar.geojson import write_boundaries
from drivecore.formats.lidar.poses import transform
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, points_in_view
from hrnet_maps.ground import find_ground
from hrnet_maps.joining_lines import STEP_M, WorldLine

_LEAST_SUPPORT = 0.25  # The share of the sweeps with a line in view that must have drawn it.
_IN_VIEW_M = 5.0
_SIMPLIFY_M = 0.005


@dataclasses.dataclass(frozen=True, eq=False)
class LaneMap:
    """Boundaries in the world frame.

    Attributes:
        boundaries: Each [point, xy] in metres.
        confidences: [boundary] the mean over the sweeps that had it in view, a miss counting 0.
    """

    boundaries: list[FloatArray]
    confidences: FloatArray

    def write(self, path: str | os.PathLike[str], place: Georeference | None = None) -> None:
        """Writes GeoJSON: in WGS84 if the world's `place` on the Earth is known, else in metres."""
        lines = [place.to_wgs84(line) if place else line for line in self.boundaries]
        write_boundaries(path, lines, self.confidences, frame="wgs84" if place else "world")


class MapJoiner:
    """Builds a `LaneMap` sweep by sweep. Its memory grows with the road, and holds no sweep.

    Args:
        view: The part of each sweep in which boundaries were traced.
    """

    def __init__(self, view: BirdseyeConfig | None = None) -> None:
        self._view = view or BirdseyeConfig()
        self._lines: list[WorldLine] = []
        self._poses: list[FloatArray] = []

    def add(
        self,
        sweep: Sweep,
        boundaries: Sequence[FloatArray],
        confidences: Sequence[float] | FloatArray,
    ) -> None:
        """Adds a posed sweep's [point, xy] boundaries, with their [boundary] confidences."""
        if sweep.world_from_sensor is None:
            raise InputError(sweep.sweep_id, "has no pose, so it cannot join a map")
        extent = self._view.ahead_m, self._view.side_m
        # A tilted sensor would put the lines aside if they stayed at its own height.
        ground = find_ground(points_in_view(sweep, *extent)[0], *extent)
        for boundary, confidence in zip(boundaries, confidences, strict=True):
            world = transform(sweep.world_from_sensor, ground.drape(boundary))[:, :2]
            sensor = sweep.world_from_sensor[:2, 3]
            if line := WorldLine.seen_from(sensor, world, {len(self._poses): float(confidence)}):
                self._insert(line)
        self._poses.append(sweep.world_from_sensor)

    def result(self) -> LaneMap:
        """Returns the map so far, without lines that most sweeps looked at and did not draw."""
        boundaries, confidences = [], []
        for line in self._lines:
            chances = len(self._sweeps_viewing(line) | set(line.sightings))
            if len(line.sightings) >= _LEAST_SUPPORT * chances:
                simple = shapely.simplify(shapely.linestrings(line.xy), _SIMPLIFY_M)
                boundaries.append(shapely.get_coordinates(simple))
                confidences.append(sum(line.sightings.values()) / chances)
        return LaneMap(boundaries, np.array(confidences))

    def _insert(self, line: WorldLine) -> None:
        """Merges a line into the closest one it runs along, and any other that it bridges to."""
        distances = {known: known.distance_to(line) for known in self._lines}
        matches = [known for known in self._lines if np.isfinite(distances[known])]
        if not matches:
            self._lines.append(line)
            return
        best, *others = sorted(matches, key=distances.__getitem__)
        best.absorb(line)
        for other in others:
            if np.isfinite(best.distance_to(other)):
                best.absorb(other)
                self._lines.remove(other)

    def _sweeps_viewing(self, line: WorldLine) -> set[int]:
        poses, points = np.array(self._poses), KDTree(line.xy)
        reach_m = np.hypot(self._view.ahead_m, self._view.side_m)
        near = points.query(poses[:, :2, 3], distance_upper_bound=reach_m)[0] < reach_m
        viewing = set()
        for index in np.flatnonzero(near):
            turn, position = poses[index, :2, :2], poses[index, :2, 3]
            x, y = ((line.xy[points.query_ball_point(position, reach_m)] - position) @ turn).T
            inside = (x >= 0) & (x <= self._view.ahead_m) & (np.abs(y) <= self._view.side_m)
            if inside.sum() * STEP_M >= _IN_VIEW_M:
                viewing.add(int(index))
        return viewing

"""Joins the boundaries of many sweeps into one map in the world frame."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Self

import numpy as np
import shapely
from scipy.spatial import KDTree

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.errors import InputError
from drivecore.formats.common.crs import Georeference
from drivecore.formats.lidar.geojson import write_boundaries
from drivecore.geometry import arc_length, resample, transform
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, points_in_view
from hrnet_maps.birdseye.ground import find_ground

_LEAST_SUPPORT = 0.25  # The share of the sweeps with a line in view that must have drawn it.
_IN_VIEW_M = 5.0
_SIMPLIFY_M = 0.005
STEP_M = 0.5

# Assumed error of a traced point: returns thin out with range, and the error grows with its square.
_ERROR_M, _ERROR_DOUBLES_AT_M = 0.05, 15.0
_SAME_LINE_M = 0.4  # Lines are one if they lie within this, plus twice their error...
_LEAST_OVERLAP_M = 2.0  # ...for at least this far...
_LEAST_AGREEMENT = 0.7  # ...and over this share of their overlap, by weight.
_REACH_M = 3.0  # Points farther apart are not compared at all.
_PARALLEL = np.cos(np.radians(30))
_FADE_M = 5.0  # Over which a new end leaves the line that it extends.


@dataclasses.dataclass(frozen=True, eq=False)
class _Beside:
    """The vertices of one line that lie beside another. All arrays are [pair, ...]."""

    own: IntArray
    other: IntArray
    offset_m: FloatArray  # From the vertex to the other line.
    agrees: BoolArray
    alignment: FloatArray  # The cosine between the lines' directions.


@dataclasses.dataclass(eq=False)
class WorldLine:
    """A boundary in the world frame.

    Attributes:
        xy: [point, xy] metres, about `STEP_M` apart.
        weight: [point] the sum of the inverse variances of its sightings.
        error_m: [point] the error of its best sighting.
        sightings: The confidence with which each sweep drew it, by the sweep's number.
    """

    xy: FloatArray
    weight: FloatArray
    error_m: FloatArray
    sightings: dict[int, float]

    @classmethod
    def seen_from(
        cls, sensor_xy: FloatArray, xy: FloatArray, sightings: dict[int, float]
    ) -> Self | None:
        """Returns a first sighting of a [point, xy] line, or None if that has no length."""
        if len(xy) < 2 or (length_m := arc_length(xy)[-1]) < STEP_M:
            return None
        xy = resample(xy, round(length_m / STEP_M) + 1)
        range_m = np.linalg.norm(xy - sensor_xy, axis=1)
        error_m = _ERROR_M * (1 + (range_m / _ERROR_DOUBLES_AT_M) ** 2)
        return cls(xy, error_m**-2, error_m, sightings)

    def distance_to(self, other: "WorldLine") -> float:
        """Returns the mean distance where two lines overlap, or inf if they are not one line."""
        pairs = self._beside(other)
        if pairs is None or pairs.agrees.sum() * STEP_M < _LEAST_OVERLAP_M:
            return np.inf
        weight = np.maximum(self.error_m[pairs.own], other.error_m[pairs.other]) ** -2
        if np.average(pairs.agrees, weights=weight) < _LEAST_AGREEMENT:
            return np.inf
        return float(np.average(np.linalg.norm(pairs.offset_m, axis=1), weights=weight))

    def absorb(self, other: "WorldLine") -> None:
        """Moves towards another sighting of this line, and takes on what lies beyond its ends."""
        pairs = self._beside(other)
        assert pairs is not None
        own, theirs = pairs.own[pairs.agrees], pairs.other[pairs.agrees]
        self.weight[own] += other.weight[theirs]
        share = other.weight[theirs] / self.weight[own]
        self.xy[own] += share[:, None] * pairs.offset_m[pairs.agrees]
        self.error_m[own] = np.minimum(self.error_m[own], other.error_m[theirs])
        self.sightings = other.sightings | self.sightings

        if pairs.alignment[pairs.agrees].mean() < 0:
            other, theirs = other._reversed(), len(other.xy) - 1 - theirs
        if self._is_closed():
            return
        reaches_start, reaches_end = own[0] == 0, own[-1] == len(self.xy) - 1
        if reaches_end:
            self._extend(other, theirs[-1])
        if reaches_start and not self._is_closed():
            turned = self._reversed()
            turned._extend(other._reversed(), len(other.xy) - 1 - theirs[0])
            self.xy, self.weight, self.error_m = turned._arrays(slice(None, None, -1))

    def _extend(self, other: "WorldLine", last_shared: int) -> None:
        xy, weight, error_m = other._arrays(slice(last_shared + 1, None))
        # The shift keeps the joint smooth.
        fade = np.maximum(1 - np.arange(len(xy)) * STEP_M / _FADE_M, 0)
        shift, along = self.xy[-1] - other.xy[last_shared], _tangents(other.xy, last_shared)
        xy = xy + fade[:, None] * (shift - (shift @ along) * along)
        # A line round a closed circuit stops where it meets its own start.
        closed = np.linalg.norm(xy - self.xy[0], axis=1) < STEP_M
        new = closed.argmax() + 1 if closed.any() else len(xy)
        self.xy = np.concatenate([self.xy, xy[:new]])
        self.weight = np.concatenate([self.weight, weight[:new]])
        self.error_m = np.concatenate([self.error_m, error_m[:new]])

    def _is_closed(self) -> bool:
        return len(self.xy) * STEP_M > 4 * _REACH_M and bool(
            np.linalg.norm(self.xy[-1] - self.xy[0]) < _REACH_M
        )

    def _beside(self, other: "WorldLine") -> _Beside | None:
        low, high = other.xy.min(axis=0) - _REACH_M, other.xy.max(axis=0) + _REACH_M
        x, y = self.xy.T
        own = np.flatnonzero((x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]))
        if len(own) == 0:
            return None
        distance_m, nearest = KDTree(other.xy).query(self.xy[own])
        along, to_other = _tangents(other.xy, nearest), other.xy[nearest] - self.xy[own]
        past_m = np.sum(to_other * along, axis=1)
        beside = (distance_m < _REACH_M) & (np.abs(past_m) < STEP_M)
        offset_m = (to_other - past_m[:, None] * along)[beside]
        own, nearest = own[beside], nearest[beside]
        alignment = np.sum(_tangents(self.xy, own) * along[beside], axis=1)
        gate_m = _SAME_LINE_M + 2 * np.maximum(self.error_m[own], other.error_m[nearest])
        agrees = (np.linalg.norm(offset_m, axis=1) < gate_m) & (np.abs(alignment) > _PARALLEL)
        return _Beside(own, nearest, offset_m, agrees, alignment)

    def _arrays(self, part: slice) -> tuple[FloatArray, FloatArray, FloatArray]:
        return self.xy[part], self.weight[part], self.error_m[part]

    def _reversed(self) -> "WorldLine":
        return WorldLine(*self._arrays(slice(None, None, -1)), self.sightings)


def _tangents(xy: FloatArray, index: IntArray | int) -> FloatArray:
    """Returns [..., xy] unit directions at vertices, taken over 2 m to smooth out kinks."""
    steps = xy[np.minimum(index + 2, len(xy) - 1)] - xy[np.maximum(index - 2, 0)]
    return steps / np.maximum(np.linalg.norm(steps, axis=-1, keepdims=True), 1e-9)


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

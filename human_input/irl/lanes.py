"""Follows a map's lanes, and measures positions along and across them."""

import dataclasses

import numpy as np
import shapely
from scipy import ndimage, spatial

from drivecore.arrays import FloatArray
from drivecore.formats.maps.map_builder import MEETING_M
from drivecore.geometry import arc_length, resample, wrap_angle
from drivecore.roadmap import CENTRE_LINES, RoadMap

_NEAREST_M = 2.5
_MOST_TURNED_RAD = 0.6
_METRES_A_RADIAN = 4.0
_AHEAD_M = 150.0
_BEHIND_M = 40.0
_SMOOTHING_M = 4.0
_MOST_LINKS = 100


@dataclasses.dataclass(frozen=True, eq=False)
class LaneFrame:
    """A smooth centre line, as [point] distances, [point, xy] places and [point, xy] directions."""

    along_m: FloatArray
    xy: FloatArray
    tangents: FloatArray

    def lane_from_world(self, xy: FloatArray) -> FloatArray:
        """Maps [..., xy] to [..., (along, left)]."""
        _, nearest = spatial.KDTree(self.xy).query(xy)
        (dx, dy), (cos, sin) = (
            np.moveaxis(a, -1, 0) for a in (xy - self.xy[nearest], self.tangents[nearest])
        )
        return np.stack([self.along_m[nearest] + dx * cos + dy * sin, dy * cos - dx * sin], axis=-1)

    def world_from_lane(self, places: FloatArray) -> FloatArray:
        """Maps [..., (along, left)] to [..., xy]."""
        along_m, left_m = np.moveaxis(places, -1, 0)
        x, y, cos, sin = (
            np.interp(along_m, self.along_m, a) for a in (*self.xy.T, *self.tangents.T)
        )
        beyond_m = along_m - np.clip(along_m, self.along_m[0], self.along_m[-1])
        return np.stack([x + beyond_m * cos - left_m * sin, y + beyond_m * sin + left_m * cos], -1)


class Lanes:
    """The centre lines of one map."""

    def __init__(self, road_map: RoadMap) -> None:
        shapes = map(
            road_map.points, np.flatnonzero(np.isin(road_map.kinds, CENTRE_LINES)).tolist()
        )
        self._lines = [line for line in shapes if arc_length(line)[-1] > 0]
        self._shapes = np.array([shapely.linestrings(line) for line in self._lines], object)
        self._tree = shapely.STRtree(self._shapes)
        self._ends = np.array([line[[0, -1]] for line in self._lines])
        self._frames: dict[int, LaneFrame] = {}

    def __len__(self) -> int:
        return len(self._lines)

    def frame_at(self, xy: FloatArray, heading_rad: float) -> LaneFrame | None:
        """Returns the lane that a vehicle is in, continued the straightest way, if it is in one."""
        point = shapely.points(xy)
        near = self._tree.query(point, "dwithin", _NEAREST_M)
        if not len(near):
            return None
        shapes = self._shapes[near]
        at_m = shapely.line_locate_point(shapes, point)
        behind, ahead = (
            shapely.get_coordinates(shapely.line_interpolate_point(shapes, distance_m))
            for distance_m in (np.maximum(at_m - 1, 0), at_m + 1)
        )
        turned_rad = np.abs(wrap_angle(_direction(ahead - behind) - heading_rad))
        misfit_m = shapely.distance(shapes, point) + _METRES_A_RADIAN * turned_rad
        best = np.where(turned_rad < _MOST_TURNED_RAD, misfit_m, np.inf).argmin()
        if not turned_rad[best] < _MOST_TURNED_RAD:
            return None
        lane = int(near[best])
        if lane not in self._frames:
            behind, ahead = self._beyond(lane, 0, _BEHIND_M), self._beyond(lane, -1, _AHEAD_M)
            self._frames[lane] = _smooth(np.concatenate([behind[::-1], self._lines[lane], ahead]))
        return self._frames[lane]

    def _beyond(self, lane: int, end: int, length_m: float) -> FloatArray:
        """Returns [point, xy] onward from a lane's end (-1) or back from its start (0)."""
        order = 1 if end else -1
        path, covered_m = [self._lines[lane][::order]], 0.0
        while True:
            outward = path[-1][-1] - resample(path[-1], 8)[-2]
            gaps_m = np.linalg.norm(self._ends[:, -1 - end] - path[-1][-1], axis=1)
            options = [self._lines[i][::order] for i in np.flatnonzero(gaps_m < MEETING_M)]
            if not options or covered_m > length_m or len(path) > _MOST_LINKS:
                straight_on = path[-1][-1] + length_m * outward / np.linalg.norm(outward)
                return np.concatenate([*path[1:], [straight_on]])
            chords = np.array([line[-1] - line[0] for line in options])
            path.append(options[np.cos(_direction(chords) - _direction(outward)).argmax()])
            covered_m += arc_length(path[-1])[-1]


def _direction(vectors: FloatArray) -> FloatArray:
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def _smooth(line: FloatArray) -> LaneFrame:
    """Rounds a polyline's corners, which would otherwise look like the driver's swerves."""
    points = resample(line, round(arc_length(line)[-1]))

    def blur(values: FloatArray) -> FloatArray:
        return ndimage.gaussian_filter1d(values, _SMOOTHING_M, axis=0, mode="nearest")

    # Blurring what the first blur took away puts back most of the cut corner of a bend.
    xy = blur(points) + blur(points - blur(points))
    tangents = np.gradient(xy, axis=0)
    return LaneFrame(arc_length(xy), xy, tangents / np.linalg.norm(tangents, axis=1, keepdims=True))

"""Collects a source's shapes into a `RoadMap` that is cheap to draw."""

from collections.abc import Collection

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from drivecore.arrays import FloatArray, offsets_of, owners_of
from drivecore.formats.common.guards import FARTHEST_M, require_at_most
from drivecore.geometry import arc_length, resample
from drivecore.roadmap import CENTRE_LINES, POLYGONS, Element, RoadMap

TOLERANCE_M = 0.05
"""No line moves further than this when it is simplified. Its ends stay where they are."""

MEETING_M = 0.5
"""Ends of centre lines closer than this are one point."""

MAX_SHAPES = 200_000
MAX_POINTS = 10_000_000
MAX_LANE_PAIRS = 4_000_000

_LANES_A_QUERY = 64
_LEAST_CROSSING_SINE = 0.5
_HEADROOM_M = 3.0
_MOST_CENTRE_POINTS = 1000


class MapBuilder:
    """Shapes keep the index that `add` returns, so that signals can refer to them."""

    def __init__(self) -> None:
        self._kinds: list[Element] = []
        self._points: list[FloatArray] = []
        self._lines: dict[bytes, int] = {}
        self._heights_m: dict[int, tuple[float, float]] = {}
        self._point_count = 0

    def add(self, kind: Element, points: FloatArray, heights_m: ArrayLike = ()) -> int | None:
        """Adds a [point, xy] shape. A line that two lanes share is kept once.

        The heights along a centre line, if known, tell a flyover from a junction.

        Returns:
            The shape's index, or None if it has too few points to be drawn.
        """
        if len(points) < (3 if kind in POLYGONS else 2):
            return None
        check_points(points)
        index = len(self._kinds)
        self._point_count += len(points)
        require_at_most(index + 1, MAX_SHAPES, "or more map shapes")
        require_at_most(self._point_count, MAX_POINTS, "or more map points")
        if kind not in POLYGONS + CENTRE_LINES:
            landmarks = np.rint(resample(points, 3) * 10).astype(np.int64)
            key = min(landmarks.tobytes(), landmarks[::-1].tobytes())
            if self._lines.setdefault(key, index) != index:
                return self._lines[key]
        if (heights := np.asarray(heights_m, float)).size:
            self._heights_m[index] = (heights.min(), heights.max())
        self._kinds.append(kind)
        self._points.append(points)
        return index

    def points(self, shape: int) -> FloatArray:
        """Returns the [point, xy] of a shape, as it was added."""
        return self._points[shape]

    def add_area(self, kind: Element, left: FloatArray, right: FloatArray) -> None:
        """Adds the polygon between two [point, xy] sides that run the same way."""
        self.add(kind, np.concatenate([left, right[::-1]]))

    def add_strip(self, kind: Element, centre: FloatArray, width_m: float) -> None:
        """Adds the polygon of one width along a [point, xy] line."""
        line = shapely.simplify(shapely.linestrings(centre), TOLERANCE_M, preserve_topology=False)
        strip = shapely.buffer(line, width_m / 2, cap_style="flat", join_style="mitre")
        self.add(kind, shapely.get_coordinates(shapely.get_exterior_ring(strip))[:-1])

    def add_stop_line(self, end: FloatArray, inner: FloatArray, width_m: float) -> None:
        """Adds a line across the [xy] end of a lane, whose next point is `inner`."""
        dx, dy = inner - end
        if dx or dy:
            across = np.array([-dy, dx]) * width_m / 2 / np.hypot(dx, dy)
            self.add(Element.STOP_LINE, np.stack([end - across, end + across]))

    def mark_connections(self, shapes: Collection[int]) -> None:
        """Declares that these centre lines run through a junction."""
        for shape in shapes:
            self._kinds[shape] = Element.CONNECTION

    def infer_connections(self) -> None:
        """Marks lanes that cross another, and those that fork from them, as connections."""
        lanes = np.flatnonzero(np.isin(self._kinds, CENTRE_LINES))
        if not len(lanes):
            return
        lines = np.array([shapely.linestrings(self._points[lane]) for lane in lanes])
        ends = np.array([self._points[lane][[0, -1]] for lane in lanes])  # [lane, end, xy]
        one, other = _index(lines).query(lines, "intersects")
        # Lanes that follow, fork or merge touch too, but at their ends or at a shallow angle.
        gaps_m = np.linalg.norm(ends[one, :, None] - ends[other, None], axis=-1).min(axis=(1, 2))
        dx, dy = (ends[:, 1] - ends[:, 0]).T
        chord_rad = np.arctan2(dy, dx)
        steep = np.abs(np.sin(chord_rad[one] - chord_rad[other])) > _LEAST_CROSSING_SINE
        heights_m = [self._heights_m.get(lane, (np.nan, np.nan)) for lane in lanes.tolist()]
        low_m, high_m = np.array(heights_m).T
        flyover = np.maximum(low_m[one] - high_m[other], low_m[other] - high_m[one]) > _HEADROOM_M
        crossing = np.unique(one[steep & ~flyover & (gaps_m > MEETING_M)])
        starts = shapely.points(ends[:, 0])
        _, forks = shapely.STRtree(starts).query(starts[crossing], "dwithin", MEETING_M)
        self.mark_connections(lanes[forks].tolist())

    def build(self) -> RoadMap:
        """Returns the map, with every shape simplified."""
        if not self._kinds:
            return RoadMap.from_shapes()
        owners = owners_of(offsets_of([len(points) for points in self._points]))
        lines = shapely.linestrings(np.concatenate(self._points), indices=owners)
        simple = shapely.simplify(lines, TOLERANCE_M, preserve_topology=False)
        simple = np.where(shapely.is_empty(simple), lines, simple)
        offsets = offsets_of(shapely.get_num_coordinates(simple))
        return RoadMap(np.array(self._kinds, np.uint8), offsets, shapely.get_coordinates(simple))


def _index(lines: NDArray[np.object_]) -> shapely.STRtree:
    """Indexes lanes, unless so many lie on one another that their pairs would fill the memory."""
    tree, pairs = shapely.STRtree(lines), 0
    if len(lines) ** 2 > MAX_LANE_PAIRS:
        for first in range(0, len(lines), _LANES_A_QUERY):
            pairs += tree.query(lines[first : first + _LANES_A_QUERY]).shape[1]
            require_at_most(pairs, MAX_LANE_PAIRS, "or more pairs of overlapping lanes")
    return tree


def check_points(xy: FloatArray) -> None:
    """Raises `ValueError` unless all points could be on a map."""
    if not (np.abs(xy) < FARTHEST_M).all():
        raise ValueError("the map has a point that is not finite, or not on Earth")


def centre_line(left: FloatArray, right: FloatArray) -> FloatArray:
    """Returns [point, xy] the line midway between two sides that run the same way."""
    check_points(np.concatenate([left, right]))
    longer_m = max(arc_length(left)[-1], arc_length(right)[-1])
    count = int(np.clip(2 * longer_m, 2, _MOST_CENTRE_POINTS))
    return (resample(left, count) + resample(right, count)) / 2

"""Joins the short pieces of a real map into whole boundaries and lanes, and cuts roads from it."""

import dataclasses
import functools
import math
from collections.abc import Iterator

import numpy as np
import shapely
from scipy.spatial import KDTree

from drivecore import geometry
from drivecore.arrays import FloatArray
from hrnet_maps.simulation.plan import runs
from hrnet_maps.simulation.road import Line, Mark, Pose, Road

_LINE_STEP_M, _LANE_STEP_M = 1.5, 3.0
_SAME_LINE_M = 0.45  # A piece this near to others along most of its length repeats them.
_JOINS_M = 0.6
_JOINS_RAD = math.radians(35)
_AROUND_M = 48.0  # Shapes are kept this far from the middle of the view.
_NARROWEST_M = 2.4


@dataclasses.dataclass
class Pieces:
    """A map as its file has it.

    Attributes:
        lines: Each [point, (x, y, mark)].
        lanes: Each [point, (x, y, half width, whether a test car may start there, whether it is
            for driving and not for stopping, parking or bicycles)].
        crossings: Each [2, xy].
        stop_lines: Each [2, xy].
    """

    lines: list[FloatArray] = dataclasses.field(default_factory=list)
    lanes: list[FloatArray] = dataclasses.field(default_factory=list)
    crossings: list[FloatArray] = dataclasses.field(default_factory=list)
    stop_lines: list[FloatArray] = dataclasses.field(default_factory=list)

    def add_line(self, xy: FloatArray, mark: Mark) -> None:
        if len(xy) > 1 and (length_m := geometry.arc_length(xy)[-1]) > 0.1:
            points = geometry.resample(xy, math.ceil(length_m / _LINE_STEP_M) + 1)
            self.lines.append(np.c_[points, np.full(len(points), mark)])

    def add_lane(
        self, one: FloatArray, other: FloatArray, *, can_start: bool, for_driving: bool = True
    ) -> None:
        """Adds the lane between two [point, xy] sides, which run in the direction of travel."""
        length_m = max(geometry.arc_length(side)[-1] for side in (one, other))
        if length_m > 0.1:
            count = math.ceil(length_m / _LANE_STEP_M) + 1
            centre = (geometry.resample(one, count) + geometry.resample(other, count)) / 2
            sides = [shapely.LineString(side) for side in (one, other)]
            half_m = shapely.distance(shapely.points(centre)[:, None], sides).mean(axis=1)
            starts = can_start & (2 * half_m > _NARROWEST_M)
            self.lanes.append(np.c_[centre, half_m, starts, np.full(count, for_driving)])


class Map:
    """Whole boundaries and lanes."""

    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self._lines = _join(_without_repeats(pieces.lines), directed=False)
        self._lanes = _join(pieces.lanes, directed=True)
        self.starts = [
            (index, int(point))
            for index, lane in enumerate(self._lanes)
            for point in np.flatnonzero(lane[:-1, 3])
        ]

    def road(self, start: int) -> Road:
        """Returns the surroundings of a car at one of `starts`, facing along its lane."""
        return self._along(self._lanes, *self.starts[start], 24, np.array([(22.0, 0.0)]))

    def drive_starts(self, length_m: float) -> list[tuple[int, int]]:
        """Returns those of `starts` from which the lane goes on for so far."""
        left_m = [geometry.arc_length(lane[::-1, :2])[::-1] for lane in self._lanes]
        return [
            (i, point) for i, point in self.starts if point > 1 and left_m[i][point] > length_m + 5
        ]

    def drive(self, rng: np.random.Generator, length_m: float) -> tuple[Road, list[FloatArray]]:
        """Returns the surroundings of a car that drives so far, and their lanes for driving."""
        index, point = rng.choice(self.drive_starts(length_m))
        along_m = geometry.arc_length(self._lanes[index][point:, :2])
        route = index, point, int(np.searchsorted(along_m, length_m + _AROUND_M))
        driving = [lane[run] for lane in self._lanes for run in runs(lane[:, 4] > 0)]
        road = dataclasses.replace(self._along(self._lanes, *route), drive_m=length_m)
        return road, self._along(driving, *route).lanes

    def _along(
        self,
        lanes: list[FloatArray],
        index: int,
        point: int,
        count: int,
        middles: FloatArray | None = None,
    ) -> Road:
        """Returns `count` points of a lane as the route, and what lies round it or `middles`."""
        lane = self._lanes[index][:, :2]
        dx, dy = lane[point + 1] - lane[max(point - 1, 0)]
        pose = Pose(*lane[point], math.atan2(dy, dx))
        route = pose.to_local(lane[max(point - 6, 0) : point + count])
        near = functools.partial(_near, pose, KDTree(route if middles is None else middles))
        return Road(
            [Line(run[:, :2].copy(), run[:, 2].astype(int)) for run in near(self._lines)],
            [run[:, :3].copy() for run in near(lanes)],
            route,
            list(near(self._pieces.crossings)),
            list(near(self._pieces.stop_lines)),
        )


def _near(pose: Pose, middles: KDTree, shapes: list[FloatArray]) -> Iterator[FloatArray]:
    """Yields the stretches of shapes that lie round some points, in the frame of a car."""
    for shape in map(pose.to_local, shapes):
        inside = middles.query(shape[:, :2])[0] < _AROUND_M
        yield from (shape[run] for run in runs(inside))


def _without_repeats(lines: list[FloatArray]) -> list[FloatArray]:
    """A boundary is often stored once for the lane on each of its sides."""
    kept, drawn = [], []
    for line in sorted(lines, key=len, reverse=True):
        points = shapely.points(geometry.resample(line[:, :2], 10))
        covered = shapely.dwithin(points[:, None], np.array(drawn, object), _SAME_LINE_M)
        if (len(line) > 2 and covered.any(axis=1).mean() >= 0.8) or covered.all(axis=0).any():
            continue
        kept.append(line)
        drawn.append(shapely.LineString(line[:, :2]))
    return kept


def _join(pieces: list[FloatArray], *, directed: bool) -> list[FloatArray]:
    """Chains pieces whose ends meet. At a fork, the straightest way continues.

    End `2 i` is the first point of piece `i`, and `2 i + 1` its last.
    """
    if not pieces:
        return []
    ends = np.concatenate([piece[[0, -1], :2] for piece in pieces])
    outwards = ends - np.concatenate([piece[[1, -2], :2] for piece in pieces])
    heading = np.arctan2(outwards[:, 1], outwards[:, 0])
    links = [
        (abs(geometry.wrap_angle(heading[a] - heading[b] - np.pi)), a, b)
        for a, b in KDTree(ends).query_pairs(_JOINS_M)
        if a // 2 != b // 2 and not (directed and a % 2 == b % 2)
    ]
    partner: dict[int, int] = {}
    for turn_rad, a, b in sorted(links):
        if turn_rad < _JOINS_RAD and a not in partner and b not in partner:
            partner[a], partner[b] = b, a
    chains, used = [], set()
    # Loose ends first, so that only closed loops are entered in the middle.
    for first in sorted(range(0, len(ends), 2 if directed else 1), key=partner.__contains__):
        chain, end = [], first
        while end is not None and end // 2 not in used:
            used.add(end // 2)
            chain.append(pieces[end // 2][:: -1 if end % 2 else 1])
            end = partner.get(end ^ 1)
        if chain:
            chains.append(np.concatenate([*(piece[:-1] for piece in chain), chain[-1][-1:]]))
    return chains

"""The shape of a road: what a map would say, before paint, verges or traffic are chosen."""

import dataclasses
import enum
import math
from typing import Literal, NamedTuple

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import kernel

Surroundings = Literal["plain", "town", "country", "tidy", "open"]
"""What lies beside a road: one verge all along each side; plots with kerbs, gardens and parked
cars; grass and thickets; a kerb and level ground, as in a drawing; or only more asphalt."""


class Mark(enum.IntEnum):
    """How a stretch of boundary is painted."""

    SOLID = 0
    DASHED = 1
    DOUBLE = 2
    SOLID_AND_DASHED = 3


class Line(NamedTuple):
    """One whole painted boundary.

    Attributes:
        xy: [point, xy] metres, at most a few metres apart.
        marks: [point] the `Mark` from each point to the next.
    """

    xy: FloatArray
    marks: IntArray


@dataclasses.dataclass(frozen=True, eq=False)
class Road:
    """A road in a frame where the car starts at the origin, facing along +x.

    Attributes:
        lines: The painted boundaries.
        lanes: Each [point, (x, y, half width)] in metres, in the direction of travel. Their union
            is the carriageway.
        route: [point, xy] the centre of the car's own lane, from behind the car onwards.
        crossings: Each [2, xy], the ends of a pedestrian crossing's centre line.
        stop_lines: Each [2, xy].
        hatching: Each [2, xy], one slanted bar of a painted island.
        surroundings: What is to lie beside it.
        drive_m: How far the car is to drive along its route.
    """

    lines: list[Line]
    lanes: list[FloatArray]
    route: FloatArray
    crossings: list[FloatArray] = dataclasses.field(default_factory=list)
    stop_lines: list[FloatArray] = dataclasses.field(default_factory=list)
    hatching: list[FloatArray] = dataclasses.field(default_factory=list)
    surroundings: Surroundings = "plain"
    drive_m: float = 0.0

    def seen_from(self, pose: "Pose") -> "Road":
        """Returns the same road in the frame of a car at `pose`."""
        return Road(
            [Line(pose.to_local(line.xy), line.marks) for line in self.lines],
            [pose.to_local(lane) for lane in self.lanes],
            pose.to_local(self.route),
            [pose.to_local(ends) for ends in self.crossings],
            [pose.to_local(ends) for ends in self.stop_lines],
            [pose.to_local(ends) for ends in self.hatching],
            self.surroundings,
            self.drive_m,
        )


class Pose(NamedTuple):
    """Where a car stands and which way it faces."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0

    def to_local(self, table: FloatArray, points: int = 1) -> FloatArray:
        """Returns [row, column] with its first `points` pairs of columns in this car's frame."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return _moved(np.ascontiguousarray(table), points, self.x_m, self.y_m, cos, sin)


@kernel
def _moved(
    table: FloatArray, points: int, x_m: float, y_m: float, cos: float, sin: float
) -> FloatArray:
    moved = table.copy()
    for row in moved:
        for x in range(0, 2 * points, 2):
            dx, dy = row[x] - x_m, row[x + 1] - y_m
            row[x], row[x + 1] = cos * dx + sin * dy, cos * dy - sin * dx
    return moved


@kernel
def stations(polyline: FloatArray, along_m: FloatArray) -> FloatArray:
    """Returns [station, (x, y, cos, sin)] at distances along [point, xy...]; NaN off its ends."""
    found = np.full((len(along_m), 4), np.nan)
    start_m = 0.0
    for i in range(len(polyline) - 1):
        dx, dy = polyline[i + 1, 0] - polyline[i, 0], polyline[i + 1, 1] - polyline[i, 1]
        length_m = math.sqrt(dx * dx + dy * dy)
        for j in range(len(along_m)):
            if start_m <= along_m[j] < start_m + length_m:
                share = (along_m[j] - start_m) / length_m
                found[j, 0], found[j, 1] = polyline[i, 0] + share * dx, polyline[i, 1] + share * dy
                found[j, 2], found[j, 3] = dx / length_m, dy / length_m
        start_m += length_m
    return found


@kernel
def length_of(polyline: FloatArray) -> float:
    """Returns the length in metres of [point, xy...]."""
    steps = polyline[1:, :2] - polyline[:-1, :2]
    return np.hypot(steps[:, 0], steps[:, 1]).sum()


def segments_of(lanes: list[FloatArray]) -> FloatArray:
    """Returns [segment, (x0, y0, x1, y1, half width 0, half width 1, lane)] of all lanes."""
    points = np.concatenate(lanes)
    lane = np.repeat(np.arange(len(lanes)), [len(points) for points in lanes])
    table = np.column_stack(
        [points[:-1, :2], points[1:, :2], points[:-1, 2], points[1:, 2], lane[1:]]
    )
    return table[lane[:-1] == lane[1:]]


@kernel
def outside_m(segments: FloatArray, i: int, x_m: float, y_m: float) -> float:
    """Returns how far a point lies outside segment `i` of `segments_of`; negative inside."""
    dx, dy = segments[i, 2] - segments[i, 0], segments[i, 3] - segments[i, 1]
    x_m, y_m = x_m - segments[i, 0], y_m - segments[i, 1]
    share = min(max((x_m * dx + y_m * dy) * (1 / (dx * dx + dy * dy + 1e-9)), 0.0), 1.0)
    half_m = segments[i, 4] + share * (segments[i, 5] - segments[i, 4])
    return math.sqrt((x_m - share * dx) ** 2 + (y_m - share * dy) ** 2) - half_m

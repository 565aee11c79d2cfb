"""A road under construction, in distance along a winding spine and offset to its left."""

import dataclasses

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from hrnet_maps.simulation.config import AHEAD_M
from hrnet_maps.simulation.draws import chance, log_uniform, sign
from hrnet_maps.simulation.road import Line, Mark, Road

_STEP_M = 2.0
_BEHIND_M = 20.0
_BEYOND_M = 22.0


@dataclasses.dataclass
class Edge:
    """The side of a lane. Arrays are [station]; offsets are metres left of the spine."""

    offset_m: FloatArray
    marks: IntArray
    painted: BoolArray


class Plan:
    """The spine bends with radii between two bounds, and passes through the origin along +x.

    Attributes:
        length_m: How far ahead features may lie.
        along_m: [station] distance along the spine.
        edges: The sides of the lanes, from left to right.
        lanes: For each, the [station] offsets of its sides, and its direction: 1 or -1.
        end_m: Where the lanes stop.
        road: Holds what does not follow the spine, and the rest once it is finished.
    """

    def __init__(
        self, random: np.random.Generator, length_m: float, radii_m: tuple[float, float]
    ) -> None:
        self.length_m = length_m
        self.along_m = np.arange(-_BEHIND_M, length_m + _BEYOND_M, _STEP_M)
        heading = np.cumsum(_curvature(random, self.along_m, radii_m)) * _STEP_M
        car = round(_BEHIND_M / _STEP_M)
        # Points of the plane are complex numbers here, so that turning is multiplying.
        forward = np.exp(1j * (heading - heading[car]))
        spine = np.cumsum(forward) * _STEP_M - forward * _STEP_M / 2
        self.spine, self.left = spine - spine[car], 1j * forward
        self.edges: list[Edge] = []
        self.lanes: list[tuple[FloatArray, FloatArray, int]] = []
        self.end_m = np.inf
        self.road = Road([], [], self.xy(0.0))

    def xy(self, offset_m: FloatArray | float) -> FloatArray:
        """Returns [station, xy]."""
        return (self.spine + self.left * offset_m).view(np.float64).reshape(-1, 2)

    def point(self, along_m: float, offset_m: float) -> complex:
        """Returns x + iy."""
        i = min(max(round((along_m + _BEHIND_M) / _STEP_M), 0), len(self.spine) - 1)
        return self.spine[i] + self.left[i] * (offset_m - 1j * (along_m - self.along_m[i]))

    def bar(self, start: tuple[float, float], end: tuple[float, float]) -> FloatArray:
        """Returns [2, xy] for two (along, offset) pairs."""
        return np.array([self.point(*start), self.point(*end)]).view(np.float64).reshape(2, 2)

    def offset_at(self, edge: Edge, along_m: float) -> float:
        """Returns an edge's offset at one distance."""
        return float(np.interp(along_m, self.along_m, edge.offset_m))

    def edge(self, offset_m: FloatArray | float, mark: Mark, painted: bool = True) -> Edge:
        """Returns a new edge, alike all along."""
        count = len(self.along_m)
        return Edge(np.zeros(count) + offset_m, np.full(count, mark), np.full(count, painted))

    def finish(self) -> Road:
        """Returns the road, in which each painted stretch of an edge is a line."""
        for edge in self.edges:
            xy, painted = self.xy(edge.offset_m), edge.painted & (self.along_m < self.end_m)
            changes = np.flatnonzero(np.diff(painted, prepend=False, append=False))
            for start, end in changes.reshape(-1, 2).tolist():
                if end - start > 1:
                    self.road.lines.append(Line(xy[start:end], edge.marks[start:end]))
        for one_m, other_m, direction in self.lanes:
            lane = np.column_stack([self.xy((one_m + other_m) / 2), np.abs(one_m - other_m) / 2])
            self.road.lanes.append(lane[self.along_m < self.end_m][:: 2 * direction])
        return self.road


def _curvature(
    random: np.random.Generator, along_m: FloatArray, radii_m: tuple[float, float]
) -> FloatArray:
    """Returns [station] 1 / radius: straights and arcs, joined by clothoids."""
    if chance(random, 0.25) and along_m[-1] < 2 * AHEAD_M:
        return np.zeros_like(along_m)
    knots_m, values = [along_m[0] - random.uniform(0, 60)], []
    while knots_m[-1] < along_m[-1]:
        value = 0.0 if chance(random, 0.25) else sign(random) / log_uniform(random, *radii_m)
        arc_m = min(log_uniform(random, 12, 160), random.uniform(0.4, 1.3) / (abs(value) + 1e-9))
        knots_m += [
            knots_m[-1] + arc_m,
            knots_m[-1] + arc_m + random.uniform(3, min(radii_m[0], 50)),
        ]
        values += [value, value]
    return np.interp(along_m, knots_m[:-1], values)

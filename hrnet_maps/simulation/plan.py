"""A road under construction, in distance along a winding spine and offset to its left."""

import dataclasses
from collections.abc import Callable

import numpy as np

from drivecore.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from hrnet_maps.simulation.config import AHEAD_M
from hrnet_maps.simulation.draws import chance, log_uniform, sign
from hrnet_maps.simulation.road import Line, Mark, Road

_STEP_M = 2.0
_BEHIND_M = 20.0
_BEYOND_M = 22.0
_INNERMOST = 0.8  # Of a bend's radius. Lanes nearer to its middle would fold over.


@dataclasses.dataclass
class Edge:
    """The side of a lane. Arrays are [station]; offsets are metres left of the spine."""

    offset_m: FloatArray
    marks: IntArray
    painted: BoolArray


class Plan:
    """The spine passes through the origin along +x, until it is placed elsewhere.

    Args:
        length_m: How far ahead features may lie.
        bends: Gives [station] 1 / radius for the distances along the spine.
        beyond_m: How much further it goes on.
        behind_m: How far it reaches back.

    Attributes:
        along_m: [station] distance along the spine.
        curvature: [station] 1 / radius, positive to the left.
        edges: The sides of the lanes, from left to right.
        lanes: For each, the [station] offsets of its sides, and its direction: 1 or -1. Where an
            offset is NaN the lane is missing.
        end_m: Where the lanes stop.
        road: Holds what does not follow the spine, and the rest once it is finished.
    """

    def __init__(
        self,
        length_m: float,
        bends: Callable[[FloatArray], FloatArray],
        beyond_m: float = _BEYOND_M,
        behind_m: float = _BEHIND_M,
    ) -> None:
        self.length_m = length_m
        self.along_m = np.arange(-behind_m, length_m + beyond_m, _STEP_M)
        self.curvature = bends(self.along_m)
        heading = np.cumsum(self.curvature) * _STEP_M
        car = round(behind_m / _STEP_M)
        # Points of the plane are complex numbers here, so that turning is multiplying.
        forward = np.exp(1j * (heading - heading[car]))
        spine = np.cumsum(forward) * _STEP_M - forward * _STEP_M / 2
        self.spine, self.left = spine - spine[car], 1j * forward
        self.edges: list[Edge] = []
        self.lanes: list[tuple[FloatArray, FloatArray, int]] = []
        self.end_m = np.inf
        self.road = Road([], [], self.xy(0.0))

    def place(self, at: complex, heading: complex) -> None:
        """Moves the spine's origin to a point, and turns it in a direction."""
        self.spine, self.left = at + heading * self.spine, heading * self.left

    @property
    def is_painted(self) -> bool:
        """Whether it has any painted line."""
        return any(edge.painted.any() for edge in self.edges)

    def xy(self, offset_m: FloatArray | float) -> FloatArray:
        """Returns [station, xy]."""
        return as_xy(self.spine + self.left * offset_m)

    def point(self, along_m: float, offset_m: float) -> complex:
        """Returns x + iy."""
        i = self._station(along_m)
        return self.spine[i] + self.left[i] * (offset_m - 1j * (along_m - self.along_m[i]))

    def heading_at(self, along_m: float) -> complex:
        """Returns the spine's direction."""
        return -1j * self.left[self._station(along_m)]

    def locate(self, points: ComplexArray) -> tuple[FloatArray, IntArray]:
        """Returns the offset of each point, and its nearest station."""
        station = np.abs(points[:, None] - self.spine).argmin(axis=1)
        return ((points - self.spine[station]) * self.left[station].conj()).real, station

    def side_m(self, side: int) -> FloatArray:
        """Returns [station] the offset at which the lanes end, on the left (1) or right (-1)."""
        offsets_m = side * np.array([lane[:2] for lane in self.lanes])
        return side * np.fmax.reduce(offsets_m, axis=(0, 1))

    def beside_m(self, points: ComplexArray) -> FloatArray:
        """Returns how far points lie outside the lanes; negative on them."""
        offset_m, station = self.locate(points)
        return np.maximum(offset_m - self.side_m(1)[station], self.side_m(-1)[station] - offset_m)

    def width_at(self, point: complex) -> float:
        """Returns the width of all lanes near a point."""
        return float((self.side_m(1) - self.side_m(-1))[np.abs(self.spine - point).argmin()])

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

    def unpaint(self) -> None:
        """Takes away all lines."""
        for edge in self.edges:
            edge.painted = np.zeros_like(edge.painted)

    def unpaint_on(self, other: "Plan") -> None:
        """Takes away the lines where they run over another road."""
        for edge in self.edges:
            crossing = other.beside_m(self.spine + self.left * edge.offset_m) < 1
            edge.painted = edge.painted & ~crossing

    def trim_folds(self) -> None:
        """Takes away the lanes and lines for which a bend has no room on its inside."""
        for edge in self.edges:
            edge.painted = edge.painted & ((edge.offset_m * self.curvature).max() < _INNERMOST)
        self.lanes = [
            lane for lane in self.lanes if not (np.array(lane[:2]) * self.curvature > 1).any()
        ]

    def finish(self, stride: int = 2) -> Road:
        """Returns the road, in which each painted stretch of an edge is a line.

        Its lanes have a point at every `stride` stations.
        """
        for edge in self.edges:
            xy, painted = self.xy(edge.offset_m), edge.painted & (self.along_m < self.end_m)
            self.road.lines.extend(Line(xy[run], edge.marks[run]) for run in runs(painted))
        for one_m, other_m, direction in self.lanes:
            lane = np.column_stack([self.xy((one_m + other_m) / 2), np.abs(one_m - other_m) / 2])
            there = (self.along_m < self.end_m) & np.isfinite(one_m)
            self.road.lanes.extend(lane[run][:: stride * direction] for run in runs(there))
        return self.road

    def _station(self, along_m: float) -> int:
        return min(max(round((along_m - self.along_m[0]) / _STEP_M), 0), len(self.spine) - 1)


def as_xy(points: ComplexArray) -> FloatArray:
    """Returns [point, xy] for x + iy."""
    return np.ascontiguousarray(points).view(np.float64).reshape(-1, 2)


def as_complex(xy: FloatArray) -> ComplexArray:
    """Returns x + iy for [point, xy]."""
    return xy[:, 0] + 1j * xy[:, 1]


def runs(chosen: BoolArray) -> list[slice]:
    """Returns the stretches of two or more points that are chosen."""
    fenced = np.concatenate([[False], chosen, [False]])
    changes = np.flatnonzero(fenced[1:] != fenced[:-1])
    return [slice(start, end) for start, end in changes.reshape(-1, 2).tolist() if end - start > 1]


def winding(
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

"""The path of a drive as smooth legs, along which the road is measured in cross-sections."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from drivecore.arrays import ComplexArray, FloatArray
from drivecore.geometry import arc_length
from drivecore.lanemap import Line
from hrnet_maps.mapping import curves

STEP_M = 1.0

_LEAST_STEP_M, _JUMP_M = 0.4, 50.0
_CUSP_RAD = np.radians(60)
_SHORTEST_M = 8.0
_RIPPLE_M = 15.0
_FARTHEST_BEYOND_M, _GUIDING_M = 60, 8.0


@dataclasses.dataclass(frozen=True, eq=False)
class Leg:
    """A stretch that the car drove without a jump or a reversal.

    Attributes:
        xyz: [station, xyz] `STEP_M` apart.
        driven: How many of them the car reached. The others follow the lines that it saw ahead.
    """

    xyz: FloatArray
    driven: int

    def __len__(self) -> int:
        return len(self.xyz)

    @functools.cached_property
    def xy(self) -> ComplexArray:
        """[station] positions."""
        return curves.plane(self.xyz)

    @functools.cached_property
    def forward(self) -> ComplexArray:
        """[station] unit directions."""
        return curves.tangents(self.xy)

    def beside(self, stations: slice, left_m: FloatArray, rise_m: FloatArray) -> FloatArray:
        """Returns [station, xyz] so far to the left of the stations, and so far above them."""
        xy = self.xy[stations] + 1j * self.forward[stations] * left_m
        return curves.in_space(xy, self.xyz[stations, 2] + rise_m)


def legs_of(path: FloatArray, heading: complex = 1) -> list[Leg]:
    """Splits [point, xyz] where it jumps or turns back. A car that stands faces its `heading`."""
    kept = [path[0]]
    for point in path:
        if np.hypot(*(point - kept[-1])[:2]) >= _LEAST_STEP_M:
            kept.append(point)
    points = np.array(kept)
    steps = np.diff(curves.plane(points))
    jumps = np.flatnonzero(np.abs(steps) > _JUMP_M)
    cusps = np.flatnonzero(np.abs(np.angle(steps[1:] * steps[:-1].conjugate())) > _CUSP_RAD) + 1
    cuts = np.unique([0, *jumps, *(jumps + 1), *cusps, len(steps)]).tolist()
    parts = [points[a : b + 1] for a, b in itertools.pairwise(cuts) if a not in jumps]
    lengths_m = [arc_length(part)[-1] for part in parts]
    if max(lengths_m, default=0) < 2 * STEP_M:
        return [Leg(path[-1] + np.outer([0, STEP_M], (heading.real, heading.imag, 0)), 1)]
    least_m = min(_SHORTEST_M, max(lengths_m))
    return [_leg(part) for part, long_m in zip(parts, lengths_m, strict=True) if long_m >= least_m]


def continued(leg: Leg, lines: Sequence[Line]) -> Leg:
    """Returns a leg that goes on for as long as lines run beside it."""
    if not lines:
        return leg
    xyz = np.concatenate([line.xyz for line in lines])
    tangent = np.concatenate([curves.tangents(curves.plane(line.xyz)) for line in lines])
    tree, points, heading = KDTree(xyz), list(leg.xyz), leg.forward[-1]
    for _ in range(_FARTHEST_BEYOND_M):
        near = tree.query_ball_point(points[-1], _GUIDING_M)
        local = curves.plane(xyz[near] - points[-1]) * heading.conjugate()
        turn = tangent[near] * heading.conjugate()
        guiding = (local.real > 0) & (local.real < 2 * STEP_M) & (np.abs(turn.real) > 0.85)
        if not (weight := guiding / (1 + local.imag**2)).any():
            break
        heading *= np.exp(1j * np.angle(weight @ (turn * np.sign(turn.real))))
        ahead = points[-1][:2] + STEP_M * np.array([heading.real, heading.imag])
        points.append(np.append(ahead, weight @ xyz[near, 2] / weight.sum()))
    return Leg(curves.smoothed(np.array(points), _RIPPLE_M / STEP_M), leg.driven)


def _leg(points: FloatArray) -> Leg:
    along_m = arc_length(points[:, :2])
    stations_m = np.linspace(0, along_m[-1], max(round(along_m[-1] / STEP_M), 1) + 1)
    xyz = np.column_stack([np.interp(stations_m, along_m, axis) for axis in points.T])
    # Only the stations at the points count, so that between sparse ones the smoother bends freely.
    weights = np.zeros(len(xyz))
    weights[np.rint(along_m / stations_m[1]).astype(int)] = 1
    return Leg(curves.smoothed(xyz, _RIPPLE_M / STEP_M, weights), len(xyz))

"""Which lines are a sweep's boundaries. The rules look at geometry and returns, never a model."""

import math
from typing import NamedTuple

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.geometry import arc_length, distance_to_lines
from drivecore.labels import Labels, LineType
from hrnet_maps.birdseye.clipping import clip
from hrnet_maps.simulation import terrain
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M
from hrnet_maps.simulation.road import Line

STEEPEST_RAD = math.radians(55)  # Outside `streets`, a line that is turned further has no label.
SHORTEST_M = 5.0

# A return shows paint if that lifts it by two standard deviations of the noise, and counts in full
# from four. A line needs the worth of six full returns, spread over some length.
_FAINTEST, _CLEAR = 2.0, 4.0
_CLEAR_RETURNS = 6
_SPREAD_M = 4.0

_TYPES: tuple[LineType, ...] = ("solid", "dashed", "double", "double")  # By `Mark`.

# An edge is seen where the road has returns in the 3 x 3 cells round it.
_CELL_M = 0.5
_LONGEST_SHADOW_M = 16.0
_UNSEEN_END_M = 7.0  # An edge that is seen this near to its end is labelled to there.
_SHORTEST_EDGE_M = 4.0
_FEWEST_SIGHTINGS = 5


class Returns(NamedTuple):
    """A sweep, with what only the simulator knows. Arrays are [return].

    Attributes:
        xyz: [return, xyz].
        laser: Which saw it.
        owner: The line whose paint it hit, or a negative number.
        paved: Whether it is on the road.
        intensity: As reported.
        bare: What that would be without paint.
        clarity: Their difference, in standard deviations of the noise.
    """

    xyz: FloatArray
    laser: IntArray
    owner: IntArray
    paved: BoolArray
    intensity: FloatArray
    bare: FloatArray
    clarity: FloatArray


def has_evidence(xy: FloatArray, clarity: FloatArray) -> bool:
    """Says whether the returns from a line's paint are enough to call it visible.

    Args:
        xy: [return, xy] metres.
        clarity: [return] what paint adds to the intensity, in standard deviations of its noise.
    """
    shows = clarity >= _FAINTEST
    worth = np.square(np.minimum(clarity[shows], _CLEAR) / _CLEAR).sum()
    return bool(worth >= _CLEAR_RETURNS and math.hypot(*np.ptp(xy[shows], axis=0)) >= _SPREAD_M)


def boundary_of(xy: FloatArray) -> tuple[FloatArray, float]:
    """Cuts a boundary out of a [point, xy] line, which may run either way.

    Returns:
        The longest stretch in view that leads ahead, as [point, xy] from near to far, or no points
        if it is shorter than `SHORTEST_M`; and the metres in view that run across instead.
    """
    forth, back = (clip(line, AHEAD_M, SIDE_M, STEEPEST_RAD) for line in (xy, xy[::-1]))
    best, best_m = xy[:0], SHORTEST_M
    for part in forth.parts + back.parts:
        if (length_m := arc_length(part)[-1]) >= best_m:
            best, best_m = part, length_m
    return best, back.across_m


def parts_in_view(xy: FloatArray) -> list[FloatArray]:
    """Returns the stretches in view of a [point, xy] line, each from its end with the lower x."""
    parts = clip(xy, AHEAD_M, SIDE_M).parts
    if len(parts) > 1 and np.allclose(parts[0][0], parts[-1][-1]):  # A loop began in view.
        parts = [np.concatenate([parts[-1], parts[0][1:]]), *parts[1:-1]]
    return [_from_lower_x(part) for part in parts]


def _from_lower_x(line: FloatArray) -> FloatArray:
    return line if line[0, 0] <= line[-1, 0] else line[::-1]


def type_of(marks: IntArray, weights: FloatArray) -> LineType:
    """Returns the type that most of a line has, given each point's `Mark` and weight."""
    totals = dict.fromkeys(_TYPES, 0.0)
    for name, weight in zip(_TYPES, np.bincount(marks, weights), strict=False):
        totals[name] += weight
    return max(totals, key=totals.__getitem__)


def seen_edges(edges: list[FloatArray], road_xy: FloatArray) -> list[FloatArray]:
    """Returns the stretches of the road's edges that a sweep can show.

    An edge goes on through a shadow, but not through a long one, nor round a corner out of sight.

    Args:
        edges: Each [point, xy], with points about 0.5 m apart.
        road_xy: [return, xy] from the road, in view or within 1 m of it.
    """
    cells = round(AHEAD_M / _CELL_M) + 8, round(2 * SIDE_M / _CELL_M) + 8
    hit = np.zeros(cells, bool)
    hit[_cells_of(road_xy)] = True
    hit[1:-1] |= hit[:-2] | hit[2:]
    hit[:, 1:-1] |= hit[:, :-2] | hit[:, 2:]
    found = []
    for part in (part for edge in edges for part in parts_in_view(edge)):
        along_m, seen = arc_length(part), np.flatnonzero(hit[_cells_of(part)])
        for run in np.split(seen, np.flatnonzero(np.diff(along_m[seen]) > _LONGEST_SHADOW_M) + 1):
            if len(run) >= _FEWEST_SIGHTINGS:
                first = 0 if along_m[run[0]] < _UNSEEN_END_M else run[0]
                last = len(part) - 1 if along_m[-1] - along_m[run[-1]] < _UNSEEN_END_M else run[-1]
                found.append(_from_lower_x(part[[*range(first, last, 2), last]]))
    return sorted((e for e in found if arc_length(e)[-1] >= _SHORTEST_EDGE_M), key=_from_the_left)


def _cells_of(xy: FloatArray) -> tuple[IntArray, IntArray]:
    return (xy[:, 0] / _CELL_M + 4).astype(int), ((xy[:, 1] + SIDE_M) / _CELL_M + 4).astype(int)


def label_all(lines: list[Line], returns: Returns, most: int) -> tuple[Labels, int]:
    """Picks boundaries of any direction, and takes the paint of other lines out of `returns`."""
    painted = np.flatnonzero(returns.owner >= 0)
    owner = returns.owner[painted]
    found, unseen = [], 0
    for index, line in enumerate(lines):
        parts, own = parts_in_view(line.xy), painted[owner == index]
        nearest = np.zeros(len(own), int)
        if len(parts) > 1:
            nearest = np.argmin([distance_to_lines(returns.xyz[own, :2], p) for p in parts], axis=0)
        for number, part in enumerate(parts):
            paint = own[nearest == number]
            if arc_length(part)[-1] < SHORTEST_M:
                continue
            if has_evidence(returns.xyz[paint, :2], returns.clarity[paint]):
                found.append((part, _type_near(line), paint))
            else:
                unseen += 1
    found.sort(key=lambda item: distance_to_lines(np.zeros((1, 2)), item[0])[0])
    found = sorted(found[:most], key=lambda item: _from_the_left(item[0]))
    shown = returns.intensity.copy()
    returns.intensity[painted] = returns.bare[painted]
    for _, _, paint in found:
        returns.intensity[paint] = shown[paint]
    return Labels([part for part, _, _ in found], [name for _, name, _ in found]), unseen


def _type_near(line: Line) -> LineType:
    """Returns the type that a line has in view, where the nearer stretches count for more."""
    x_m, y_m = line.xy.T
    in_view = (x_m > 0) & (x_m < AHEAD_M) & (np.abs(y_m) < SIDE_M)
    return type_of(line.marks, (in_view + 1e-6) / (10 + np.hypot(x_m, y_m)))


def _from_the_left(line: FloatArray) -> tuple[float, float]:
    return -line[0, 1], -line[-1, 1]


def label_ahead(
    lines: list[Line], route: FloatArray, returns: Returns, most: int
) -> tuple[Labels, int]:
    """Picks what leads ahead, and takes the paint of other such lines out of `returns`."""
    painted = np.flatnonzero(returns.owner >= 0)
    owner, xy, clarity = returns.owner[painted], returns.xyz[painted, :2], returns.clarity[painted]
    erased = np.ones(len(lines), bool)
    found, unseen = [], 0
    for index, line in enumerate(lines):
        boundary, across_m = boundary_of(line.xy)
        own = owner == index
        if not len(boundary):
            erased[index] = across_m == 0
        elif has_evidence(xy[own], clarity[own]):
            offset_m = np.mean(boundary[:, 1] - terrain.route_y(route, boundary[:, 0]))
            found.append((float(offset_m), index, boundary))
        else:
            unseen += 1
    found = sorted(sorted(found, key=lambda item: abs(item[0]))[:most], reverse=True)
    erased[[index for _, index, _ in found]] = False
    gone = painted[erased[owner]]
    returns.intensity[gone] = returns.bare[gone]
    types = [_type_near(lines[index]) for _, index, _ in found]
    return Labels([boundary for _, _, boundary in found], types), unseen

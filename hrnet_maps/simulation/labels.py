"""Which lines are a sweep's boundaries. The rules look at geometry and returns, never a model."""

import math

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.geometry import arc_length
from drivecore.labels import LineType
from hrnet_maps.birdseye.clipping import clip
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M
from hrnet_maps.simulation.road import length_of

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
    return [part if part[0, 0] <= part[-1, 0] else part[::-1] for part in parts]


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
                found.append(part[[*range(first, last, 2), last]])
    return [edge for edge in found if length_of(edge) >= _SHORTEST_EDGE_M]


def _cells_of(xy: FloatArray) -> tuple[IntArray, IntArray]:
    return (xy[:, 0] / _CELL_M + 4).astype(int), ((xy[:, 1] + SIDE_M) / _CELL_M + 4).astype(int)

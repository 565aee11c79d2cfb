"""Cuts lanes into lanelets, which share ways with neighbours and ends with successors."""

import collections
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray, runs
from drivecore.lanemap import Lanelet, Line, Way, WayType
from hrnet_maps.mapping.cross_sections import Bound
from hrnet_maps.mapping.lanes import Lane
from hrnet_maps.mapping.legs import Leg

_SHORTEST, _LONGEST = 4, 32  # Stations.
_SAME_NODE_M = 0.4


def cut(lanes: list[Lane], lines: Sequence[Line]) -> tuple[list[Lanelet], list[Way]]:
    """Returns the lanelets, and the stretches of lines that bound none."""
    lanelets, used = [], [np.zeros(len(line.types), bool) for line in lines]
    for leg, group in itertools.groupby(lanes, lambda lane: lane.leg):
        grid = np.array([*range(0, max(len(leg) - _SHORTEST, 1), _SHORTEST), len(leg) - 1])
        own = [trimmed for lane in group for trimmed in _on_grid(lane, grid)]
        cuts = _cuts(own, grid)
        nodes = {station: _nodes(leg, station, own) for station in cuts}
        for first, last in itertools.pairwise(cuts):
            parts = [
                lane.part(first, last + 1) for lane in own if lane.start <= first < lane.stop - 1
            ]
            lanelets += _section(parts, nodes[first], nodes[last], used)
    return lanelets, [way for n, line in enumerate(lines) for way in _loose(line, n, ~used[n])]


def _on_grid(lane: Lane, grid: IntArray) -> Iterator[Lane]:
    within = grid[(grid >= lane.start) & (grid < lane.stop)].tolist()
    if len(within) > 1:
        yield lane.part(within[0], within[-1] + 1)


def _cuts(lanes: list[Lane], grid: IntArray) -> list[int]:
    """Returns the stations at which any lane starts, ends, or has a side that changes."""
    cuts = set()
    for lane in lanes:
        stations = grid[(grid >= lane.start) & (grid < lane.stop)].tolist()
        blocks = (lane.part(a, b + 1).slots for a, b in itertools.pairwise(stations))
        marks = [[_marking(side) for side in zip(*slots, strict=True)] for slots in blocks]
        changes = zip(stations[1:], itertools.pairwise(marks), strict=False)
        cuts |= {stations[0], stations[-1], *(at for at, (a, b) in changes if a != b)}
    for first, last in itertools.pairwise(sorted(cuts)):
        pieces = -(-(last - first) // _LONGEST)
        cuts |= {first + (last - first) * piece // pieces for piece in range(pieces)}
    return sorted(cuts)


def _marking(side: Sequence[Bound]) -> tuple[WayType, int]:
    """Returns the type and the line that a side mostly has."""
    return collections.Counter((bound.type, bound.line) for bound in side).most_common(1)[0][0]


def _nodes(leg: Leg, station: int, lanes: list[Lane]) -> dict[Bound, FloatArray]:
    """Returns the [xyz] of each bound at a station. Close ones share that of a traced one."""
    slots = (
        lane.slots[station - lane.start] for lane in lanes if lane.start <= station < lane.stop
    )
    nodes: dict[Bound, FloatArray] = {}
    for bound in sorted(itertools.chain(*slots), key=lambda bound: bound.type == "virtual"):
        same = (xyz for old, xyz in nodes.items() if abs(old.left_m - bound.left_m) < _SAME_NODE_M)
        nodes[bound] = next(same, _points(leg, station, [bound])[0])
    return nodes


def _points(leg: Leg, start: int, side: Sequence[Bound]) -> FloatArray:
    left_m, rise_m = np.array([(bound.left_m, bound.rise_m) for bound in side]).T
    return leg.beside(slice(start, start + len(side)), left_m, rise_m)


def _section(
    lanes: list[Lane],
    starts: dict[Bound, FloatArray],
    ends: dict[Bound, FloatArray],
    used: list[BoolArray],
) -> list[Lanelet]:
    """Returns a lanelet for each of lanes that lie side by side, and marks the segments `used`."""
    ways: dict[bytes, Way] = {}

    def way_of(lane: Lane, side: Sequence[Bound]) -> Way:
        xyz, (kind, line) = _points(lane.leg, lane.start, side), _marking(side)
        xyz[[0, -1]] = starts[side[0]], ends[side[-1]]
        way = ways.setdefault(xyz[[0, -1]].tobytes(), Way(xyz))
        if kind != "virtual":
            way.xyz, way.type, way.line = xyz, kind, line
            segments = [bound.segment for bound in side if bound.line == line]
            # A line round a circuit has its two ends side by side.
            whole = np.ptp(segments) < 2 * len(side)
            used[line][slice(min(segments), max(segments) + 1) if whole else segments] = True
        return way

    lanelets = []
    for lane in lanes:
        right, left = (way_of(lane, side) for side in zip(*lane.slots, strict=True))
        sides = (right, left) if lane.against else (left, right)
        lanelets.append(Lanelet(*sides, lane.against, lane.driven, lane.two_way))
    return lanelets


def _loose(line: Line, index: int, unused: BoolArray) -> Iterator[Way]:
    for kind in dict.fromkeys(line.types):
        for run in runs(unused & (np.array(line.types) == kind)):
            if run.stop - run.start > 1:
                yield Way(line.xyz[run.start : run.stop + 1], kind, index)

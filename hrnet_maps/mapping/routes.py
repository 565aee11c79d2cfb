"""Makes the way that the car took a route through the lanelets."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from drivecore.arrays import FloatArray
from drivecore.lanemap import Lanelet, Way
from hrnet_maps.mapping import curves
from hrnet_maps.mapping.legs import Leg
from hrnet_maps.mapping.views import OTHER_LEVEL_M

_ON_PATH_M = 4.0  # A connection starts and ends this near to where the car passed.
_AROUND = 40  # Stations: more than the length of a lanelet.


class _Visit(NamedTuple):
    """A lanelet, and the station at which the car entered it."""

    lanelet: Lanelet
    station: int


def connected(lanelets: list[Lanelet], legs: Sequence[Leg]) -> list[Lanelet]:
    """Returns the lanelets, with connections wherever the car drove from one to another.

    The first is where the drive starts, and the last is the farthest that its first leg leads to.
    """
    network = _Network(lanelets)
    routes = [_visits(leg, lanelets) for leg in legs] if lanelets else []
    for leg, visits in zip(legs, routes, strict=False):
        for index, (one, other) in enumerate(itertools.pairwise(visits)):
            if not network.leads(one.lanelet, other.lanelet):
                network.connect(leg, visits[max(index - 1, 0) : index + 1], visits[index + 1 :][:3])
    route = network.continued([visit.lanelet for visit in next(filter(None, routes), [])])
    if len(route) < 2:  # The car hardly moved, in a junction or beside the lanes.
        route = max((network.continued([one]) for one in network.lanelets), key=len, default=[])
    if not route:
        return []
    ranks = {route[-1]: 1, route[0]: -1}
    return sorted(network.lanelets, key=lambda lanelet: ranks.get(lanelet, 0))


class _Network:
    """Lanelets, by what follows and what lies beside them."""

    def __init__(self, lanelets: list[Lanelet]) -> None:
        self.lanelets: list[Lanelet] = []
        self._starting: dict[bytes, list[Lanelet]] = {}
        for lanelet in lanelets:
            self._add(lanelet)
        self._left_of = {lanelet.right: lanelet for lanelet in lanelets}
        self._right_of = {lanelet.left: lanelet for lanelet in lanelets}

    def successors(self, lanelet: Lanelet) -> list[Lanelet]:
        return self._starting.get(lanelet.gate(-1), [])

    def continued(self, route: list[Lanelet]) -> list[Lanelet]:
        """Returns a route that goes on for as long as it has a successor."""
        while route and (onward := self.successors(route[-1])) and onward[0] not in route:
            route = [*route, onward[0]]
        return route

    def leads(self, one: Lanelet, other: Lanelet) -> bool:
        """Says whether one comes before the other, or a change of lanes, which it then allows."""
        ahead = [one, *self.successors(one)]
        if other in ahead or any(other in self.successors(lanelet) for lanelet in ahead):
            return True
        for lanelet in ahead:
            for way, beyond in ((lanelet.left, self._left_of), (lanelet.right, self._right_of)):
                if (beside := beyond.get(way)) and other in (beside, *self.successors(beside)):
                    way.crossed = True
                    return True
        return False

    def connect(self, leg: Leg, before: list[_Visit], after: list[_Visit]) -> None:
        """Adds a lanelet along the leg, from the last of some visits to the first of others."""
        for later, earlier in itertools.product(after, reversed(before)):
            first, last = _passing(leg, earlier, -1), _passing(leg, later, 0)
            if first is not None and last is not None and last - first > 1:
                ends = zip(earlier.lanelet.sides, later.lanelet.sides, strict=True)
                left, right = (_along(leg, first, last, old[-1], new[0]) for old, new in ends)
                self._add(Lanelet(left, right, driven=True))
                return

    def _add(self, lanelet: Lanelet) -> None:
        self.lanelets.append(lanelet)
        self._starting.setdefault(lanelet.gate(0), []).append(lanelet)


def _visits(leg: Leg, lanelets: list[Lanelet]) -> list[_Visit]:
    """Returns the lanelets that the car drove along, in order."""
    outlines = [np.concatenate([one.left.xyz, one.right.xyz[::-1]])[:, :2] for one in lanelets]
    tree = shapely.STRtree([shapely.Polygon(outline) for outline in outlines])
    pairs = tree.query(shapely.points(leg.xyz[: leg.driven, :2]), "dwithin", 0.05)
    visits: list[_Visit] = []
    for station, group in itertools.groupby(pairs.T.tolist(), lambda pair: pair[0]):
        held = [lanelets[index] for _, index in group if _runs_with(lanelets[index], leg, station)]
        if held and not (visits and visits[-1].lanelet in held):
            visits.append(_Visit(held[0], station))
    return visits


def _runs_with(lanelet: Lanelet, leg: Leg, station: int) -> bool:
    side = lanelet.sides[0]
    nearest = np.abs(curves.plane(side[:-1]) - leg.xy[station]).argmin()
    turn = curves.plane(side[nearest + 1] - side[nearest]) / leg.forward[station]
    on_level = abs(side[nearest, 2] - leg.xyz[station, 2]) < OTHER_LEVEL_M
    return bool(on_level and abs(np.angle(turn)) < np.pi / 4)


def _passing(leg: Leg, visit: _Visit, end: int) -> int | None:
    """Returns the station at which the car passed a lanelet's start (0) or end (-1), if it did."""
    middle = curves.plane(np.mean([side[end] for side in visit.lanelet.sides], axis=0))
    first = max(visit.station - _AROUND * (end == 0), 0)
    distance_m = np.abs(leg.xy[first : visit.station + 1 + _AROUND * (end != 0)] - middle)
    return first + int(distance_m.argmin()) if distance_m.min() < _ON_PATH_M else None


def _along(leg: Leg, first: int, last: int, start: FloatArray, end: FloatArray) -> Way:
    """Returns a virtual way between two [xyz] that bends with the leg between their stations."""
    ends, stations = np.array([start, end]), slice(first, last + 1)
    local = (curves.plane(ends) - leg.xy[[first, last]]) / leg.forward[[first, last]]
    share = np.linspace(0, 1, last - first + 1)
    eased = local[0] + np.diff(local) * share**2 * (3 - 2 * share)
    rise_m = np.interp(share, [0, 1], ends[:, 2] - leg.xyz[[first, last], 2])
    xyz = curves.in_space(
        leg.xy[stations] + leg.forward[stations] * eased, leg.xyz[stations, 2] + rise_m
    )
    xyz[[0, -1]] = ends
    return Way(xyz)

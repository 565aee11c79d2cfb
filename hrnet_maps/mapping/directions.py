"""Which way each lane runs: as the car drove it, or as the lines between them suggest."""

import collections
import itertools
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from hrnet_maps.mapping.cross_sections import WIDEST_M, Slot
from hrnet_maps.mapping.lanes import Lane, abreast
from hrnet_maps.mapping.legs import Leg

_IN_LANE_M = 1.5
_DRIVEN_STATIONS = 8
_MEDIAN_M = 0.8
_PARTING = {"double": 2, "solid": 1}  # How strongly a line suggests oncoming traffic beyond it.


def assign_directions(lanes: list[Lane], legs: Sequence[Leg]) -> None:
    """Sets each lane's `against`, `driven` and `two_way`."""
    path = KDTree(np.concatenate([leg.xyz[: leg.driven] for leg in legs]))
    heading = np.concatenate([leg.forward[: leg.driven] for leg in legs])
    for lane in lanes:
        distance_m, nearest = path.query(lane.centre)
        along = (heading[nearest] / lane.forward).real
        passes = np.sign(along[(distance_m < _IN_LANE_M) & (np.abs(along) > 0.85)])
        lane.driven = len(passes) >= min(_DRIVEN_STATIONS, lane.leg.driven)
        lane.against = bool(lane.driven and passes.sum() < 0)
    votes: dict[Lane, int] = collections.Counter()
    shared: dict[Lane, int] = collections.Counter()
    for section in abreast(lanes).values():
        shared[section[0][1]] += len(section) == 1 and _is_open_street(section[0][0])
        for (_, lane), against in zip(section, _oncoming(section), strict=True):
            votes[lane] += 1 if against else -1
    for lane in lanes:
        lane.against = lane.against if lane.driven else votes[lane] > 0
        lane.two_way = shared[lane] > len(lane.slots) / 2


def _is_open_street(slot: Slot) -> bool:
    """Says whether two cars can pass in a lane, and it lacks the edge lines of a slip road."""
    return slot.width_m > WIDEST_M and not any(bound.is_painted for bound in slot)


def _oncoming(section: list[tuple[Slot, Lane]]) -> list[bool]:
    """Parts a cross-section in two where that is likeliest, and agrees with the lanes driven.

    Without a median or a solid line, two lanes are a two-way road, and more are one carriageway.
    """
    slots, count = [slot for slot, _ in section], len(section)
    own = min(range(count), key=lambda index: abs(slots[index].centre_m))
    strengths = [0.5 if count > 2 else -1.0]  # Of no parting at all.
    for right, left in itertools.pairwise(slots):
        is_median = left.right.left_m - right.left.left_m > _MEDIAN_M
        strengths.append(3 if is_median else _PARTING.get(right.left.type, 0))

    def sides(parting: int) -> list[bool]:
        return [(index < parting) != (own < parting) for index in range(count)]

    def merit(parting: int) -> tuple[float, ...]:
        pairs = zip(section, sides(parting), strict=True)
        agreeing = sum(lane.against == against for (_, lane), against in pairs if lane.driven)
        return agreeing, strengths[parting], -abs(parting - count / 2)

    return sides(max(range(count), key=merit))

"""Itineraries in town: along sidewalks, round corners, over crosswalks, and across the road."""

import itertools
import math
from collections.abc import Iterator

from numpy.random import Generator

from rotr_tf.simulation.network import Arm, Network
from rotr_tf.simulation.plan import Control
from rotr_tf.simulation.walkers import UNMARKED, ZEBRA, Party, Waypoint, standing

_PARTIES_PER_S = 0.19
_STRIDE_M = 16.0  # between the waypoints of a sidewalk
_MOST_JUNCTIONS = 3
_WAVERING = 0.85  # a sidewalk leaves less room for it than a square

_Kerb = tuple[Arm, int]
"""The left (1) or right (-1) side of an arm."""


def town_parties(network: Network, end_s: float, rng: Generator) -> list[Party]:
    """Returns people who set off towards a junction, or stand about, before `end_s`."""
    if not network.plan.sidewalks:
        return []
    town, riding = _Town(network, rng), rng.choice([0.02, 0.2])
    count = rng.poisson(_PARTIES_PER_S * end_s * min(3.0, rng.lognormal(0, 0.7)))
    return [
        Party(
            rng.uniform(0, end_s),
            list(town.itinerary()),
            rides=bool(rng.random() < riding),
            pace=min(1, rng.uniform(0.6, 1.8)),
            wavering=_WAVERING,
        )
        for _ in range(count)
    ]


class _Town:
    def __init__(self, network: Network, rng: Generator) -> None:
        self._rng, self._numbers = rng, {arm: n for n, arm in enumerate(network.arms)}
        # The kerbs of each arm's junction, anticlockwise.
        self._rings = {
            arm: [(each, side) for each in junction.arms for side in (-1, 1)]
            for junction in network.junctions
            for arm in junction.arms
        }
        self._starts = [arm for arm in self._rings for _ in range(1 + 2 * arm.crosswalk)]
        self._jaywalking = 0.7 * rng.random() ** 2
        self._looseness_m = rng.triangular(0.4, 1.2, 6)

    def itinerary(self) -> Iterator[Waypoint]:
        """Yields a walk that begins near a junction."""
        rng = self._rng
        arm, side = self._starts[rng.integers(len(self._starts))], 2 * int(rng.integers(2)) - 1
        from_m = min(arm.crosswalk_m + 2 + rng.exponential(22), len(arm.samples[0]))
        start = arm.at_kerb(side, from_m, rng.uniform(0.7, 5))
        yield from (
            standing(start, rng.exponential(20)) if rng.random() < 0.15 else [Waypoint(start)]
        )
        yield from self._sidewalk(arm, side, from_m, arm.crosswalk_m)
        for _ in range(_MOST_JUNCTIONS):
            kerbs = self._way_round((arm, side))
            yield from self._through_junction(kerbs)
            arm, side = kerbs[-1]
            far_m = len(arm.samples[0]) - arm.far.crosswalk_m
            to_m = min(far_m, arm.crosswalk_m + 6 + rng.exponential(70))
            yield from self._sidewalk(arm, side, arm.crosswalk_m, to_m)
            if to_m < far_m - 15:
                if rng.random() > 0.1 + self._jaywalking:  # into a building or a side path
                    yield Waypoint(arm.at_kerb(side, to_m + rng.uniform(0, 12), 12))
                    return
                yield Waypoint(arm.at_kerb(side, to_m + 2, 0.3), crossing=UNMARKED)
                side, over_m = -side, to_m + rng.uniform(2, 14)
                yield Waypoint(arm.at_kerb(side, over_m, 1), pace=rng.uniform(1, 1.5))
                yield from self._sidewalk(arm, side, over_m, far_m)
            if arm.far.node.control is Control.END:
                return
            arm, side = arm.far, -side

    def _way_round(self, start: _Kerb) -> list[_Kerb]:
        """Returns the kerbs up to one to leave by. Straight on and few crossings are likelier."""
        ring = self._rings[start[0]]
        at = ring.index(start)
        ways = [
            [ring[(at + sense * step) % len(ring)] for step in range(steps + 1)]
            for sense in (-1, 1)
            for steps in range(1, len(ring) // 2 + 1)
        ]

        def appeal(way: list[_Kerb]) -> float:
            arm = way[-1][0]
            crossed = [a for (a, _), (b, _) in itertools.pairwise(way) if a is b]
            ease = math.prod(1.0 if a.crosswalk or a.street.rank < 2 else 0.2 for a in crossed)
            straight = math.exp(-math.cos(arm.heading_rad - start[0].heading_rad))
            return ease * straight * arm.street.use**2

        return min(ways, key=lambda way: self._rng.exponential() / appeal(way))

    def _through_junction(self, kerbs: list[_Kerb]) -> Iterator[Waypoint]:
        rng = self._rng
        crossings = [(a, b) for a, b in itertools.pairwise(kerbs) if a[0] is b[0]]
        if len(crossings) > 1 and rng.random() < self._jaywalking:  # diagonally
            crossings = [(crossings[0][0], crossings[-1][1])]
        for near, far in crossings:
            yield Waypoint(self._beside_crosswalk(*near), crossing=self._crossing(near[0]))
            reach_m = rng.uniform(1, 2 + 1.5 * self._looseness_m)
            hurry = 0.98 + rng.exponential(0.1)
            yield Waypoint(self._beside_crosswalk(*far), reach_m, pace=hurry)
        if not crossings or crossings[-1][1] != kerbs[-1]:
            arm, side = kerbs[-1]
            yield Waypoint(arm.at_kerb(side, arm.setback_m, rng.uniform(1, 3)), 2.5)

    def _crossing(self, arm: Arm) -> int:
        if arm.node.control is Control.SIGNALS:
            return self._numbers[arm]
        return ZEBRA if arm.crosswalk or not arm.street.rank else UNMARKED

    def _beside_crosswalk(self, arm: Arm, side: int) -> complex:
        along_m = arm.crosswalk_m + self._looseness_m * self._rng.standard_normal()
        return arm.at_kerb(side, along_m, self._rng.uniform(0.1, 1.8))

    def _sidewalk(self, arm: Arm, side: int, from_m: float, to_m: float) -> Iterator[Waypoint]:
        """Yields waypoints up to a few metres before `to_m`."""
        rng, strides = self._rng, 1 + int(abs(to_m - from_m) / _STRIDE_M)
        usual_m = 0.7 + rng.gamma(2, 0.8 + 0.2 * self._looseness_m)
        for stride in range(1, strides + 1):
            along_m = from_m + (to_m - from_m) * (stride - 0.25) / strides
            wait_s = rng.exponential(8) if rng.random() < 0.03 else 0.0
            yield Waypoint(arm.at_kerb(side, along_m, usual_m + rng.normal(0, 0.3)), 2.5, wait_s)

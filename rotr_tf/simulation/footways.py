"""Itineraries in town: along sidewalks, round corners, over crosswalks, and across the road."""

from collections.abc import Iterator

from numpy.random import Generator

from rotr_tf.simulation.network import Arm, Junction, Network
from rotr_tf.simulation.plan import Control
from rotr_tf.simulation.walkers import UNMARKED, ZEBRA, Party, Waypoint, standing

_PARTIES_PER_S = 0.17
_STRIDE_M = 22.0  # between the waypoints of a sidewalk
_MOST_MOVES = 7


def town_parties(network: Network, end_s: float, rng: Generator) -> list[Party]:
    """Returns people who set off towards a junction, or stand about, before `end_s`."""
    if not network.plan.sidewalks:
        return []
    town, riding = _Town(network, rng), rng.choice([0.02, 0.2])
    count = rng.poisson(_PARTIES_PER_S * end_s * min(3.0, rng.lognormal(0, 0.7)))
    return [
        Party(
            rng.uniform(0, end_s),
            town.itinerary(),
            rng.random() < riding,
            pace=min(1, rng.uniform(0.6, 1.8)),
        )
        for _ in range(count)
    ]


class _Town:
    def __init__(self, network: Network, rng: Generator) -> None:
        self._rng, self._numbers = rng, {arm: n for n, arm in enumerate(network.arms)}
        self._junction_of: dict[Arm, Junction] = {
            arm: junction for junction in network.junctions for arm in junction.arms
        }
        self._starts = [arm for arm in self._junction_of for _ in range(1 + 2 * arm.crosswalk)]
        self._jaywalking = 0.5 * rng.random() ** 2
        self._looseness_m = rng.triangular(0.4, 0.8, 3.5)

    def itinerary(self) -> list[Waypoint]:
        """A random walk over the kerbs' corners, which never makes the same move twice running."""
        rng = self._rng
        arm, side = self._starts[rng.integers(len(self._starts))], 2 * int(rng.integers(2)) - 1
        from_m = min(arm.crosswalk_m + 2 + rng.exponential(24), len(arm.samples[0]))
        start = arm.at_kerb(side, from_m, rng.uniform(0.7, 5))
        points = standing(start, rng.exponential(20)) if rng.random() < 0.15 else [Waypoint(start)]
        points += self._sidewalk(arm, side, from_m, arm.crosswalk_m)
        last = "leave"
        for _ in range(_MOST_MOVES):
            arms = self._junction_of[arm].arms
            odds = {
                "cross": 2.0 if arm.crosswalk or len(arms) > 2 else 0.2,
                "corner": 1.5,
                "leave": 2.0,
            }
            last = min((m for m in odds if m != last), key=lambda m: rng.exponential() / odds[m])
            if last == "corner":
                arm, side = arms[(arms.index(arm) + side) % len(arms)], -side
            elif last == "cross":
                points.append(self._kerb(arm, side, self._crossing(arm)))
                side = -side
                if len(arms) > 3 and rng.random() < 0.6 * self._jaywalking:  # diagonally
                    arm, side = arms[(arms.index(arm) + 2 * side) % len(arms)], -side
                points.append(self._kerb(arm, side))
            else:
                far_m = len(arm.samples[0]) - arm.far.crosswalk_m
                to_m = min(far_m, arm.crosswalk_m + 4 + rng.exponential(50))
                points += [self._kerb(arm, side), *self._sidewalk(arm, side, arm.crosswalk_m, to_m)]
                if to_m < far_m and rng.random() < 2 * self._jaywalking:
                    kerb = Waypoint(arm.at_kerb(side, to_m + 3, 0.3), crossing=UNMARKED)
                    side, over_m = -side, to_m + rng.uniform(2, 14)
                    points += [kerb, Waypoint(arm.at_kerb(side, over_m, 1), pace=1.15)]
                    points += self._sidewalk(arm, side, over_m, max(far_m, over_m + 5))
                elif to_m < far_m:  # into a building or a side path
                    return [*points, Waypoint(arm.at_kerb(side, to_m + rng.uniform(0, 12), 12))]
                if arm.far.node.control is Control.END:
                    break
                arm, side = arm.far, -side
        return [*points, Waypoint(arm.at_kerb(side, len(arm.samples[0]), 2))]

    def _crossing(self, arm: Arm) -> int:
        if arm.node.control is Control.SIGNALS:
            return self._numbers[arm]
        return ZEBRA if arm.crosswalk else UNMARKED

    def _kerb(self, arm: Arm, side: int, crossing: int | None = None) -> Waypoint:
        rng = self._rng
        along_m = arm.crosswalk_m + self._looseness_m * rng.standard_normal()
        xy = arm.at_kerb(side, along_m, rng.uniform(0.1, 1.8))
        if crossing is not None:
            return Waypoint(xy, crossing=crossing)
        return Waypoint(
            xy, rng.uniform(1.5, 3 + 1.5 * self._looseness_m), pace=rng.uniform(1, 1.15)
        )

    def _sidewalk(self, arm: Arm, side: int, from_m: float, to_m: float) -> Iterator[Waypoint]:
        """Yields waypoints up to a few metres before `to_m`."""
        rng, strides = self._rng, 1 + int(abs(to_m - from_m) / _STRIDE_M)
        usual_m = rng.uniform(1, 3.2)
        for stride in range(1, strides + 1):
            along_m = from_m + (to_m - from_m) * (stride - 0.2) / strides
            wait_s = rng.exponential(8) if rng.random() < 0.04 else 0.0
            yield Waypoint(arm.at_kerb(side, along_m, usual_m + rng.normal(0, 0.3)), 2.5, wait_s)

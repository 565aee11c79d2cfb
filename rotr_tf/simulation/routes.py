"""Routes through a network, as reference lines for drivers to follow.

A driver's place is an index into the samples of the routes, which lie about a metre apart, and a
distance to the left. That distance stays the same for whoever keeps to a lane, through junctions
too. Lanes are numbered likewise: lane `n` lies `n` lane widths to the left.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from rotr_tf.simulation import curves
from rotr_tf.simulation.network import Carriageway, Movement, Network
from rotr_tf.simulation.plan import CYCLE_LANE_M

MARGIN_M = 10
"""Smoothing spoils this much of both ends of a route."""

SAMPLE = np.dtype(
    [
        ("xy", complex),
        ("tangent", complex),
        ("curvature", float),
        ("left_m", float),  # the distance to the left that `xy` itself has
        ("limit_mps", float),
        ("verge_m", float),  # how far to the right of a lane's centre cyclists ride
        ("first_lane", int),
        ("last_lane", int),
        ("overtaking", bool),  # whether the oncoming lane may be borrowed
    ],
    align=True,
)
PASSAGE = np.dtype([("movement", int), ("line_m", float), ("end_m", float)])
"""A route's way through a junction, from the stop line on."""


@dataclasses.dataclass(frozen=True)
class Stretch:
    """The samples of a route on one carriageway, whose outermost lane is `first_lane` there."""

    way: Carriageway
    samples: range
    first_lane: int


@dataclasses.dataclass(frozen=True)
class Route:
    """Where one route lies in the tables."""

    stretches: list[Stretch]
    passages: range


class Routes:
    """Collects the routes that drivers take, each once."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._known: dict[tuple[object, ...], Route] = {}
        self._lines: list[tuple[np.ndarray, ...]] = []
        self._sections: list[tuple[int, float, float, int, int, bool]] = []
        self._passages: list[tuple[int, int, int]] = []
        self._count = 0

    def along(self, origin: Carriageway, movements: Sequence[Movement], *, wide: bool) -> Route:
        """Returns a route. If `wide`, its turns end one lane farther out than they should."""
        wide &= any(m.side and m.target.street.lanes > len(m.lanes) for m in movements)
        key = (origin, *movements, wide)
        if key not in self._known:
            self._known[key] = self._add(origin, movements, wide)
        return self._known[key]

    def tables(self, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """Returns the `SAMPLE` and `PASSAGE` records of all routes."""
        samples = np.zeros(self._count, SAMPLE)
        if self._count:
            # Drivers steer into a turn gradually.
            weights = curves.bell(rng.uniform(1.2, 2.6))
            for name, pieces in zip(
                ("xy", "tangent", "left_m"), zip(*self._lines, strict=True), strict=True
            ):
                samples[name] = np.convolve(np.concatenate(pieces), weights, "same")
            samples["tangent"] /= np.abs(samples["tangent"]) + 1e-9
            samples["curvature"][1:] = np.angle(
                samples["tangent"][1:] * samples["tangent"][:-1].conj()
            )
            counts, *columns = zip(*self._sections, strict=True)
            names = ("limit_mps", "verge_m", "first_lane", "last_lane", "overtaking")
            for name, column in zip(names, columns, strict=True):
                samples[name] = np.repeat(column, counts)
        return samples, np.array(self._passages, PASSAGE)

    def _add(self, way: Carriageway, movements: Sequence[Movement], wide: bool) -> Route:
        first_passage, first_lane, entry, stretches = len(self._passages), 0, 0, []
        for movement in movements:
            # The innermost lane of a turn is the reference, as lines outside it cannot kink.
            lane = movement.lanes[-1 if movement.side > 0 else 0]
            stretches.append(self._add_way(way, first_lane, entry, lane))
            way, entry = movement.target, lane + movement.shift
            if wide and way.street.lanes > len(movement.lanes):
                entry = int(np.clip(entry - movement.side, 0, way.street.lanes - 1))
            self._add_turn(movement, first_lane, lane, entry)
            first_lane += lane - entry
        stretches.append(self._add_way(way, first_lane, entry, entry))
        return Route(stretches, range(first_passage, len(self._passages)))

    def _add_way(self, way: Carriageway, first_lane: int, entry: int, exit_: int) -> Stretch:
        (axis, tangent), street, start = way.samples, way.street, self._count
        across_m = way.lane_width_m * (entry + (exit_ - entry) / len(axis) * np.arange(len(axis)))
        xy = axis + 1j * tangent * (way.left_m(0) + across_m)
        self._lines.append((xy, tangent, first_lane * way.lane_width_m + across_m))
        last_lane, widened = first_lane + street.lanes - 1, round(way.turn_lane_m)
        overtaking = street.lanes == 1 and street.lanes_back > 0 and not street.median_m
        for count, last in ((len(axis) - widened, last_lane), (widened, last_lane + 1)):
            self._add_section(count, way, first_lane, last, overtaking)
        return Stretch(way, range(start, self._count), first_lane)

    def _add_turn(self, movement: Movement, first_lane: int, lane: int, onto: int) -> None:
        xy, tangent = curves.every_metre(movement.curve(lane, onto))
        left_m = (first_lane + lane) * movement.source.lane_width_m
        self._lines.append((xy, tangent, np.full(len(xy), left_m)))
        number = self._network.movements[movement]
        self._passages.append((number, self._count, self._count + len(xy)))
        lanes = (first_lane + movement.lanes[0], first_lane + movement.lanes[-1])
        faster = max(movement.source, movement.target, key=lambda way: way.street.speed_mps)
        self._add_section(len(xy), faster, *lanes, overtaking=False)

    def _add_section(
        self, count: int, way: Carriageway, first_lane: int, last_lane: int, overtaking: bool
    ) -> None:
        verge_m = way.lane_width_m / 2 + (CYCLE_LANE_M / 2 if way.street.cycle_lane else -0.55)
        self._sections.append(
            (count, way.street.speed_mps, verge_m, first_lane, last_lane, overtaking)
        )
        self._count += count

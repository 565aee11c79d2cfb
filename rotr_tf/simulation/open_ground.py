"""Itineraries on open ground, where there is no road and no map."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from rotr_tf.simulation import curves
from rotr_tf.simulation.walkers import Party, Waypoint, standing

_STEADY_SHARE = 0.03


@dataclasses.dataclass(frozen=True)
class Ground:
    """A place round the origin.

    Attributes:
        radius_m: Of the part that a camera would see.
        doors: (position, half width in metres, share of the traffic) of each way in and out.
        bends: Points that people pass on their way, for some (lower, higher) pairs of doors.
        parties_per_s: How many arrive.
        loitering: Share of them who stop on the way.
    """

    radius_m: float
    doors: list[tuple[complex, float, float]]
    bends: dict[tuple[int, int], list[complex]]
    parties_per_s: float
    loitering: float


def square(rng: Generator) -> Ground:
    """A square or a campus, crossed in all directions."""
    radius_m, count = rng.triangular(6, 8, 34), int(rng.integers(3, 8))
    angles_rad = 2 * np.pi * (np.arange(count) + rng.uniform(-0.3, 0.3, count)) / count
    doors = [
        (1.2 * radius_m * curves.direction(angle_rad), rng.uniform(0.05, 0.3) * radius_m, share)
        for angle_rad, share in zip(angles_rad, rng.dirichlet(np.full(count, 1.5)), strict=True)
    ]
    corners = [complex(*rng.normal(0, 0.4 * radius_m, 2)) for _ in range(3)]
    bends = {}
    for a, b in itertools.combinations(range(count), 2):
        if rng.random() < 0.45:
            ends = (doors[a][0], doors[b][0])
            bends[a, b] = [min(corners, key=lambda xy: abs(xy - ends[0]) + abs(xy - ends[1]))]
    return Ground(radius_m, doors, bends, rng.uniform(0.25, 1.6), rng.uniform(0, 0.5))


def footpath(rng: Generator) -> Ground:
    """A sidewalk or a promenade, used both ways, with doors and side paths."""
    radius_m, half_width_m = rng.triangular(6, 8, 44), rng.uniform(0.8, 3.5)
    bend_rad = rng.normal(0, 0.5) * (rng.random() < 0.5)
    ends = (complex(-1.2 * radius_m), 1.2 * radius_m * curves.direction(bend_rad))
    doors, bends = [(end, half_width_m, 1.0) for end in ends], {(0, 1): [0j]}
    for door in range(2, rng.integers(2, 5)):
        mouth, side = complex(rng.uniform(-0.7, 0) * radius_m), rng.choice([-1j, 1j])
        away = side * curves.direction(rng.normal(0, 0.35)) * rng.uniform(5, radius_m)
        doors.append((mouth + away, rng.uniform(0.3, 1.5), rng.uniform(0.03, 0.3)))
        bends[0, door], bends[1, door] = [mouth - 2], [mouth + 2]
    return Ground(radius_m, doors, bends, rng.uniform(0.2, 0.9), rng.uniform(0, 0.2))


GROUNDS: dict[str, Callable[[Generator], Ground]] = {"square": square, "footpath": footpath}


def open_parties(ground: Ground, end_s: float, rng: Generator) -> list[Party]:
    """Returns people who cross the ground, or stay a while, before `end_s`."""
    riding = rng.choice([0.0, 0.1, 0.6], p=[0.5, 0.25, 0.25]) * (ground.radius_m > 14)
    steady_share = 1.0 if rng.random() < _STEADY_SHARE else _STEADY_SHARE
    shares = np.array([share for _, _, share in ground.doors])
    odds = (
        np.outer(shares, shares)
        * rng.lognormal(0, 0.6, (len(shares),) * 2)
        * (1 - np.eye(len(shares)))
    )
    count = 1 + rng.poisson(ground.parties_per_s * end_s)
    parties, strolling = [], rng.beta(0.7, 1.3)
    # The denser the crowd, the more people weave through it.
    wavering = min(0.8 + 12 * ground.parties_per_s / ground.radius_m, 2.0)
    for pair in rng.choice(odds.size, count, p=odds.ravel() / odds.sum()):
        rides, steady = rng.random() < riding, rng.random() < steady_share
        itinerary = _itinerary(ground, pair // len(shares), pair % len(shares), rng)
        if steady:
            start, end = itinerary[0].xy, itinerary[-1].xy
            itinerary = [Waypoint(start), Waypoint(start + 3 * (end - start))]
        elif rng.random() < ground.loitering:
            itinerary = _with_pauses(itinerary, ground, rng)
        pace = rng.uniform(0.5, 0.9) if not rides and rng.random() < strolling else 1.0
        parties.append(Party(rng.uniform(0, end_s), itinerary, bool(rides), steady, pace, wavering))
    return parties


def _itinerary(ground: Ground, way_in: int, way_out: int, rng: Generator) -> list[Waypoint]:
    (start, start_m, _), (end, end_m, _) = ground.doors[way_in], ground.doors[way_out]
    bends = ground.bends.get((min(way_in, way_out), max(way_in, way_out)), [])
    line = np.array([start, *bends, end])
    widths_m = np.linspace(start_m, end_m, len(line))
    # People tend to keep to their own side of a stream.
    left = np.clip(rng.normal(-0.15, 0.5) + rng.normal(0, 0.25, len(line)), -1.2, 1.2)
    line = line + 1j * curves.tangents(line) * widths_m * left
    return [Waypoint(xy, rng.uniform(1, 4)) for xy in line]


def _with_pauses(itinerary: list[Waypoint], ground: Ground, rng: Generator) -> list[Waypoint]:
    """Adds a stop beside the way, and perhaps a stroll to a few more."""
    before, after = itinerary[-2].xy, itinerary[-1].xy
    xy = (
        before
        + (after - before) * rng.uniform(0.2, 0.7)
        + complex(*rng.normal(0, 0.12 * ground.radius_m, 2))
    )
    if rng.random() < 0.35:
        points = standing(xy, rng.exponential(25))
    else:
        points = [
            *itinerary[:-1],
            Waypoint(xy, wait_s=rng.exponential(12), pace=rng.uniform(0.6, 1)),
        ]
    for _ in range(rng.poisson(1.0)):
        xy += rng.uniform(1, 7) * curves.direction(rng.uniform(-np.pi, np.pi))
        wait_s = rng.exponential(8) * (rng.random() < 0.6)
        points.append(Waypoint(xy, 0.8, wait_s, rng.uniform(0.25, 0.8)))
    return [*points, itinerary[-1 if rng.random() < 0.8 else 0]]

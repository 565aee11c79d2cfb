"""Simulated people who move freely, on foot or on a bicycle, alone or in groups.

Walking speeds centre on 1.34 m/s (Weidmann, "Transporttechnik der Fussgänger"). Groups walk
abreast, and the larger the slower (Moussaïd et al., "The Walking Behaviour of Pedestrian Social
Groups and Its Impact on Crowd Dynamics").
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from drivecore.arrays import IntArray
from drivecore.scene import AgentClass
from rotr_tf.simulation.movers import draw_habits, random_movers

NO_ROAD, UNMARKED, ZEBRA = -3, -2, -1
"""What lies between a waypoint and the next. From 0 on, it is that arm's signalled crosswalk."""


class Waypoint(NamedTuple):
    """A place on an itinerary.

    Attributes:
        xy: Where.
        reach_m: How near one comes before heading for the next.
        wait_s: How long one stands there.
        pace: Share of one's usual speed on the way there.
        crossing: What lies between it and the next.
    """

    xy: complex
    reach_m: float = 1.5
    wait_s: float = 0.0
    pace: float = 1.0
    crossing: int = NO_ROAD


@dataclasses.dataclass(frozen=True)
class Party:
    """People who go together.

    Attributes:
        enter_s: When they appear.
        itinerary: Where they go, from where they appear.
        rides: Whether they are on bicycles.
        steady: Whether they hold their velocity, whatever happens round them.
        pace: Share of the usual speed. Those who dawdle also waver more.
        wavering: Share of the usual changes of speed and direction.
    """

    enter_s: float
    itinerary: Sequence[Waypoint]
    rides: bool = False
    steady: bool = False
    pace: float = 1.0
    wavering: float = 1.0


class Crowd(NamedTuple):
    """[walker] `WALKER` records, and the `WAYPOINT` records of all their itineraries."""

    walkers: np.ndarray
    waypoints: np.ndarray


# See `draw_habits` for the columns.
_HABITS = {
    "pace_mps": (1.34, 4.0, 0.1, 0.15),
    "mood_share": (0.11, 0.13, 0.3, 0.4),  # by which the wanted speed varies
    "veer_rad": (0.1, 0.05, 0.3, 0.4),  # by which the wanted direction does
    "whims_per_s": (0.035, 0.04, 0.5, 0.5),  # sudden changes of both
    "relax_s": (0.6, 1.5, 0.15, 0.25),  # to reach the wanted velocity
    "turn_s": (1.4, 1.4, 0.25, 0.4),  # to face the next waypoint
    "shyness": (0.6, 1.0, 0.3, 0.4),
    "fidget_mps": (0.03, 0.01, 0.6, 0.9),  # while standing
    "margin_s": (2.5, 2.5, 0.25, 0.35),  # left to vehicles
}
_STATE = {
    "enter_s": float,
    "leader": int,  # a walker's own index, or that of the one whom it keeps beside
    "slot": complex,  # its place in the leader's frame
    "waypoint": int,
    "end_waypoint": int,
    "course": complex,
    "wish": complex,  # velocity
    "velocity": complex,
    "fidget": complex,
    "mood": float,
    "veer": float,
    "waited_s": float,
    "rides": bool,
    "heeds_lights": bool,
}
WALKER = np.dtype(list((dict.fromkeys(_HABITS, float) | _STATE).items()), align=True)
WAYPOINT = np.dtype(list(Waypoint.__annotations__.items()))

_RUNNING_SHARE = 0.02


def gather(parties: Sequence[Party], rng: Generator) -> tuple[np.ndarray, Crowd]:
    """Draws the members of the parties, and returns their `MOVER` records and the crowd."""
    sociability = rng.uniform(0.1, 0.9) * np.array([0.2 if p.rides else 1.0 for p in parties])
    sizes = 1 + rng.poisson(sociability).clip(max=4)
    members = [party for party, size in zip(parties, sizes, strict=True) for _ in range(size)]
    walkers = _random_walkers(members, np.repeat(sizes, sizes), rng)
    count, rides = len(walkers), walkers["rides"]

    leader = walkers["leader"] = np.repeat(np.cumsum(sizes) - sizes, sizes)
    place = np.arange(count) - leader
    abreast = np.where(place % 2, 1j, -1j) * ((place + 1) // 2) * rng.uniform(0.55, 0.95, count)
    walkers["slot"] = abreast + place * np.where(rides, -2.5, rng.normal(-0.05, 0.25, count))

    waypoints = np.array([point for party in parties for point in party.itinerary], WAYPOINT)
    lengths = np.array([len(party.itinerary) for party in parties], int)
    first = np.repeat(np.cumsum(lengths) - lengths, sizes)
    walkers["waypoint"], walkers["end_waypoint"] = first + 1, first + np.repeat(lengths, sizes)
    onward = waypoints["xy"][first + 1] - waypoints["xy"][first]
    walkers["course"] = np.exp(1j * np.angle(onward))
    speed_mps = walkers["pace_mps"][leader] * waypoints["pace"][first + 1]
    walkers["velocity"] = walkers["course"] * speed_mps * (np.abs(onward) > 1)

    movers = random_movers(np.where(rides, AgentClass.CYCLIST, AgentClass.PEDESTRIAN), rng)
    movers["xy"] = waypoints["xy"][first] + walkers["slot"] * walkers["course"]
    movers["ahead"] = walkers["course"]
    return movers, Crowd(walkers, waypoints)


def _random_walkers(parties: Sequence[Party], sizes: IntArray, rng: Generator) -> np.ndarray:
    """Returns `WALKER` records with habits, given [walker] the party of each and its size."""
    count = len(parties)
    walkers = np.zeros(count, WALKER)
    walkers["enter_s"], walkers["rides"] = [p.enter_s for p in parties], [p.rides for p in parties]
    rides, pace = walkers["rides"], np.array([party.pace for party in parties])
    draw_habits(walkers, _HABITS, rng)
    walkers["pace_mps"] *= pace * (1 - 0.05 * (sizes - 1)) * rng.lognormal(0, 0.2 * rides)
    walkers["pace_mps"][~rides & (rng.random(count) < _RUNNING_SHARE)] *= 2.1
    for name in ("mood_share", "veer_rad"):
        walkers[name] *= np.array([party.wavering for party in parties]) / pace**1.5
    for name in ("mood_share", "veer_rad", "shyness"):
        walkers[name] *= [not party.steady for party in parties]
    walkers["heeds_lights"] = rng.random(count) > rng.uniform(0, 0.5)
    walkers["mood"], walkers["veer"] = rng.standard_normal((2, count))
    return walkers


def standing(xy: complex, wait_s: float) -> list[Waypoint]:
    """Returns the start of an itinerary for someone who is first seen standing."""
    return [Waypoint(xy), Waypoint(xy, wait_s=wait_s)]

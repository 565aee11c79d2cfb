"""Who drives or rides where, and when."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from drivecore.arrays import FloatArray
from drivecore.scene import AgentClass
from rotr_tf.simulation import curves
from rotr_tf.simulation.drivers import random_drivers
from rotr_tf.simulation.movers import STEP_S, Record, random_movers
from rotr_tf.simulation.network import Carriageway, Movement, Network
from rotr_tf.simulation.plan import PARKING_M, Control
from rotr_tf.simulation.routes import MARGIN_M, Route, Routes, Stretch

_CYCLIST_SHARES = {0.01: 0.55, 0.1: 0.27, 0.55: 0.18}
_HALTING_SHARE = 0.025
_PULL_OUTS_PER_S = 0.003  # on each carriageway with parking
_HAIRPIN_APPEAL = 0.06
_JAM_LANES = 6


class Trips(NamedTuple):
    """The drivers of a scene, and where they go.

    Attributes:
        drivers: [driver] `DRIVER` records.
        samples: `SAMPLE` records of their routes.
        passages: `PASSAGE` records of those.
        lane_width_m: Of every lane.
        jam_mps: [lane, step] the speed at the end of a motorway, which sends waves upstream.
    """

    drivers: np.ndarray
    samples: np.ndarray
    passages: np.ndarray
    lane_width_m: float
    jam_mps: FloatArray

    def halts(self) -> curves.Points:
        """Returns the places where drivers are yet to halt, or to pull out."""
        along_m = self.drivers["halt_m"]
        return self.samples["xy"][along_m[np.isfinite(along_m)].astype(int)]


@dataclasses.dataclass(frozen=True)
class _Departure:
    way: Carriageway
    time_s: float
    lane: int
    along_m: float = MARGIN_M
    parked_s: float = 0.0


def random_trips(network: Network, end_s: float, rng: Generator) -> tuple[np.ndarray, Trips]:
    """Returns the `MOVER` records and the trips of those who set off before `end_s`."""
    plan, routes = network.plan, Routes(network)
    departures = [
        *_queue(network, rng),
        *_arrivals(network, end_s, rng),
        *_pull_outs(network, end_s, rng),
    ]
    cycling = rng.choice(list(_CYCLIST_SHARES), p=list(_CYCLIST_SHARES.values()))
    rides = rng.random(len(departures)) < (0 if plan.mainline else cycling)
    heavy_share = rng.uniform(0, 0.2 if plan.mainline else 0.08)
    movers = random_movers(
        np.where(rides, AgentClass.CYCLIST, AgentClass.VEHICLE), rng, heavy_share
    )
    drivers, choices = random_drivers(movers, rng), _choices(network, rng)
    halting = 0 if plan.mainline else rng.exponential(_HALTING_SHARE)
    movers["on_road"], movers["passable"] = True, rides
    # Whoever starts in the middle of a motorway may be past its exit already.
    through = {
        way: [option for option in options if option[0].target.road in plan.mainline]
        for way, options in choices.items()
    }
    for driver, departure in zip(drivers, departures, strict=True):
        midway = plan.mainline and departure.along_m > MARGIN_M
        movements = list(_random_walk(departure.way, through if midway else choices, rng))
        route = routes.along(departure.way, movements, wide=rng.random() < 0.35)
        _set_off(driver, departure, route)
        if not departure.parked_s and rng.random() < halting:
            _plan_halt(driver, route.stretches[rng.integers(len(route.stretches))], rng)
    jam_mps = _jam(plan.jam_mps, round(end_s / STEP_S) + 1, rng)
    return movers, Trips(drivers, *routes.tables(rng), plan.lane_width_m, jam_mps)


def _arrivals(network: Network, end_s: float, rng: Generator) -> Iterator[_Departure]:
    plan = network.plan
    for arm in network.arms:
        if arm.node.control is Control.END and (way := arm.leaving):
            rate = plan.flow_per_s * way.street.use * way.street.lanes * rng.uniform(0.6, 1.4)
            times_s = rng.uniform(0, end_s, rng.poisson(rate * end_s))
            if not plan.mainline and rng.random() < 0.4:
                # A light upstream sends traffic in platoons.
                cycle_s = rng.uniform(40, 90)
                times_s -= 0.55 * ((times_s + rng.uniform(0, cycle_s)) % cycle_s)
            lanes = rng.integers(way.street.lanes, size=len(times_s)).tolist()
            yield from (_Departure(way, *both) for both in zip(times_s.clip(0), lanes, strict=True))


def _queue(network: Network, rng: Generator) -> Iterator[_Departure]:
    """Fills a jammed motorway at the start, as a queue would take minutes to grow."""
    plan = network.plan
    if plan.jam_mps is None:
        return
    way = next(a.leaving for a in network.arms if a.road is plan.mainline[0] and a.leaving)
    length_m = sum(curves.distances(road.axis)[-1] for road in plan.mainline)
    spacing_m = 8 + 1.2 * plan.jam_mps
    for lane in range(way.street.lanes):
        for along_m in np.arange(length_m - 40, MARGIN_M, -spacing_m):
            yield _Departure(way, 0.0, lane, along_m + rng.uniform(0, 0.3 * spacing_m))


def _pull_outs(network: Network, end_s: float, rng: Generator) -> Iterator[_Departure]:
    for arm in network.arms:
        if (way := arm.leaving) and way.street.parking and (length_m := len(way.samples[0])) > 45:
            for _ in range(min(2, rng.poisson(_PULL_OUTS_PER_S * end_s))):
                yield _Departure(way, 0.0, 0, rng.uniform(15, length_m - 25), rng.uniform(1, end_s))


_Choices = dict[Carriageway, list[tuple[Movement, float]]]


def _choices(network: Network, rng: Generator) -> _Choices:
    """Busy streets, and those straight ahead, draw more of the traffic."""
    straight_appeal = np.exp(rng.uniform(0.4, 2.2))
    choices: _Choices = {}
    for movement in network.movements:
        street = movement.target.street
        appeal = street.use * street.lanes * (1 if movement.side else straight_appeal)
        appeal *= rng.lognormal(0, 0.5) * (_HAIRPIN_APPEAL if movement.turns_back else 1)
        choices.setdefault(movement.source, []).append((movement, appeal))
    return choices


def _random_walk(way: Carriageway, choices: _Choices, rng: Generator) -> Iterator[Movement]:
    """Yields movements until the edge of the network, using no carriageway twice."""
    used = {way}
    while options := [option for option in choices.get(way, ()) if option[0].target not in used]:
        # The first of several exponential clocks to ring is a weighted choice.
        movement, _ = min(options, key=lambda option: rng.exponential() / option[1])
        used.add(way := movement.target)
        yield movement


def _set_off(driver: Record, departure: _Departure, route: Route) -> None:
    first = route.stretches[0]
    driver["enter_s"], driver["start_m"] = departure.time_s, first.samples.start + MARGIN_M
    driver["along_m"] = first.samples.start + departure.along_m
    driver["end_m"] = route.stretches[-1].samples.stop - MARGIN_M
    driver["passage"], driver["end_passage"] = route.passages.start, route.passages.stop
    driver["lane"] = driver["wanted_lane"] = lane = 0 if driver["rides"] else departure.lane
    driver["left_m"] = driver["aim_m"] = lane * first.way.lane_width_m + driver["bias_m"]
    if departure.parked_s:
        driver["halt_m"], driver["halt_s"] = driver["along_m"], departure.parked_s
        driver["left_m"] = driver["aim_m"] = driver["halt_left_m"] = _kerbside_m(first)


def _plan_halt(driver: Record, stretch: Stretch, rng: Generator) -> None:
    """A delivery or a drop-off at the kerb, or parking, which half of drivers do in reverse."""
    if len(stretch.samples) < 60:
        return
    driver["halt_m"] = rng.uniform(stretch.samples.start + 35, stretch.samples.stop - 20)
    driver["halt_left_m"], driver["halt_s"] = _kerbside_m(stretch), rng.uniform(2, 25)
    if stretch.way.street.parking and rng.random() < 0.6:
        driver["halt_s"] = np.inf
        driver["back_m"] = 8.0 * (not driver["rides"] and rng.random() < 0.5)


def _kerbside_m(stretch: Stretch) -> float:
    way = stretch.way
    left_of_lane_m = PARKING_M / 2 - way.street.kerb_m(way.lane_width_m) - way.left_m(0)
    return stretch.first_lane * way.lane_width_m + left_of_lane_m


def _jam(mean_mps: float | None, steps: int, rng: Generator) -> FloatArray:
    if mean_mps is None:
        return np.full((_JAM_LANES, steps), np.inf)
    shared = curves.smooth_noise(steps, rng.uniform(4, 9) / STEP_S, rng)
    own = curves.smooth_noise(_JAM_LANES * steps, 4 / STEP_S, rng).reshape(_JAM_LANES, steps)
    swing_mps = 2.4 * shared + 1.8 * own + rng.normal(0, 2.0, (_JAM_LANES, 1))
    return (mean_mps + rng.uniform(0.5, 1.3) * swing_mps).clip(0.3)

"""Who travels where, and when."""

import dataclasses
from collections.abc import Iterator
from xml.etree import ElementTree

import numpy as np
from numpy.random import Generator

from drivecore import sumo
from drivecore.geometry import arc_length
from rotr_tf.simulation import curves, drivers
from rotr_tf.simulation.plan import Carriageway, Control, Plan

_CYCLIST_SHARE = 0.012
_STOPPING_SHARE = 0.02


@dataclasses.dataclass
class Demand:
    """The content of SUMO's route file, and the body of each traveller by name."""

    bodies: dict[str, drivers.Body] = dataclasses.field(default_factory=dict)
    types: list[ElementTree.Element] = dataclasses.field(default_factory=list)
    journeys: list[ElementTree.Element] = dataclasses.field(default_factory=list)

    def elements(self) -> list[ElementTree.Element]:
        """Returns the types, then the journeys by departure, as SUMO requires."""
        return self.types + sorted(self.journeys, key=lambda trip: float(trip.attrib["depart"]))


def random_demand(plan: Plan, end_s: float, rng: Generator) -> Demand:
    """Draws vehicles, cyclists and pedestrians that set off between time 0 and `end_s`."""
    demand = Demand()
    exits = [way for way in plan.carriageways if way.end.control is Control.END]
    straight_bias = rng.uniform(0, 1.5)
    for origin, departure in (*_queue(plan, rng), *_arrivals(plan, end_s, rng)):
        choices = [way for way in exits if way.end is not origin.start]
        if origin in plan.mainline[1:]:
            choices = plan.mainline[-1:]
        if not choices:
            continue
        odds = np.array([_appeal(origin, way, straight_bias) for way in choices])
        destination = choices[rng.choice(len(choices), p=odds / odds.sum())]
        cycles = not plan.mainline and rng.random() < _CYCLIST_SHARE
        name = str(len(demand.bodies))
        body = demand.bodies[name] = drivers.BICYCLE if cycles else drivers.random_vehicle(rng)
        on_motorway = bool(plan.mainline)
        demand.types.append(drivers.random_driver(name, body, on_motorway=on_motorway, rng=rng))
        stops = []
        if not on_motorway and rng.random() < _STOPPING_SHARE:
            stops.append(_brief_stop(plan, destination, rng))
        route = {"from_": origin.name, "to": destination.name, **departure}
        demand.journeys.append(sumo.element("trip", stops, id=name, type=name, **route))
    if plan.sidewalks:
        _add_pedestrians(demand, plan, end_s, rng)
    return demand


def bottleneck(plan: Plan, end_s: float, rng: Generator) -> Iterator[ElementTree.Element]:
    """Yields changing speed limits at the end of a jammed motorway, which send waves upstream."""
    if plan.jam_mps is None:
        return
    last = plan.mainline[-1]
    times_s = np.arange(end_s)
    shared = curves.smooth_noise(times_s.shape, 5.0, rng)
    for lane in range(last.street.lanes):
        own = curves.smooth_noise(times_s.shape, 3.0, rng)
        swing_mps = 2.4 * shared + 1.8 * own + rng.normal(2.0, 2.2)
        speeds_mps = np.clip(plan.jam_mps + swing_mps, 0.5, last.street.speed_mps)
        steps = [
            sumo.element("step", time=round(time_s), speed=speed_mps)
            for time_s, speed_mps in zip(times_s, speeds_mps, strict=True)
        ]
        name = f"{last.name}_{lane}"
        yield sumo.element("variableSpeedSign", steps, id=name, lanes=name)


_Departures = Iterator[tuple[Carriageway, dict[str, object]]]


def _arrivals(plan: Plan, end_s: float, rng: Generator) -> _Departures:
    for way in plan.carriageways:
        if way.start.control is Control.END:
            rate = plan.flow_per_s * way.street.use * way.street.lanes * rng.uniform(0.7, 1.3)
            # Joining right behind the last vehicle keeps a jam as dense as it began.
            jammed = plan.jam_mps is not None and way in plan.mainline
            entry = {"departSpeed": "avg", "departPos": "last" if jammed else "base"}
            for time_s in rng.uniform(0, end_s, rng.poisson(rate * end_s)):
                yield way, {"depart": time_s, "departLane": "best", **entry}


def _queue(plan: Plan, rng: Generator) -> _Departures:
    """Fills a jammed motorway at the start, as a queue would take minutes to grow."""
    if plan.jam_mps is None:
        return
    spacing_m = 8 + 1.1 * plan.jam_mps
    for way in plan.mainline:
        speed_mps = min(plan.jam_mps, way.street.speed_mps)
        through_lanes = range(way.street.lanes)[-plan.mainline[0].street.lanes :]
        for lane in through_lanes:
            for along_m in np.arange(arc_length(way.border)[-1] - spacing_m / 2, 0, -spacing_m):
                place = {"departLane": lane, "departPos": along_m + rng.uniform(0, 2)}
                start = {"departSpeed": 0.9 * speed_mps, "insertionChecks": "collision"}
                yield way, {"depart": 0, **place, **start}


def _appeal(origin: Carriageway, destination: Carriageway, straight_bias: float) -> float:
    """Busy exits, and those straight ahead, draw more of the traffic."""
    ahead_rad, onward_rad = (curves.headings_of(way.border) for way in (origin, destination))
    alignment = np.cos(onward_rad[0] - ahead_rad[-1])
    street = destination.street
    return float(street.use * street.lanes * np.exp(straight_bias * alignment))


def _brief_stop(plan: Plan, way: Carriageway, rng: Generator) -> ElementTree.Element:
    """A delivery or a drop-off, in the outermost lane."""
    lane, along_m = f"{way.name}_{plan.first_lane(way)}", rng.uniform(25, 70)
    duration_s = rng.uniform(2, 15)
    return sumo.element("stop", lane=lane, endPos=along_m, friendlyPos=True, duration=duration_s)


def _add_pedestrians(demand: Demand, plan: Plan, end_s: float, rng: Generator) -> None:
    """People start near a junction, and walk to another of its streets."""
    approaches = [way for way in plan.carriageways if way.end.control is not Control.END]
    for _ in range(rng.integers(2, 16)):
        origin = approaches[rng.integers(len(approaches))]
        choices = [way for way in plan.carriageways if way.start is origin.end]
        if not choices:
            continue
        name = str(len(demand.bodies))
        demand.bodies[name] = drivers.PEDESTRIAN
        destination = choices[rng.integers(len(choices))]
        walk = sumo.element("walk", from_=origin.name, to=destination.name, arrivalPos="max")
        start = {"depart": rng.uniform(0, 0.8 * end_s), "departPos": -rng.uniform(3, 15)}
        demand.journeys.append(sumo.element("person", [walk], id=name, **start))

"""Random road plans, one function for each kind."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from rotr_tf.simulation import curves
from rotr_tf.simulation.plan import RING_RANK, Control, Node, Plan, Street

_ORIGIN = 0j


def signalised(rng: Generator) -> Plan:
    """A crossroads or T with lights."""
    return _junction(Control.SIGNALS, _avenue(rng), _any_street(rng), (0.08, 0.2), rng)


def priority(rng: Generator) -> Plan:
    """A crossroads or T where the side street yields or stops."""
    control = Control.STOP if rng.random() < 0.6 else Control.PRIORITY
    return _junction(control, _any_street(rng, rank=3), _side_street(rng), (0.05, 0.14), rng)


def all_way_stop(rng: Generator) -> Plan:
    """A crossroads or T where everyone stops."""
    return _junction(Control.ALL_WAY_STOP, _side_street(rng), _side_street(rng), (0.04, 0.11), rng)


def grid(rng: Generator) -> Plan:
    """Two or three streets each way, some of them one-way."""
    plan = _town((0.05, 0.13), rng)
    xs, ys = (np.cumsum(rng.uniform(75, 150, count)) for count in (rng.integers(2, 4), 2))
    shear = rng.normal(0, 0.15)
    controls = [Control.SIGNALS, Control.STOP, Control.PRIORITY, Control.ALL_WAY_STOP]
    odds = rng.dirichlet([1.5, 0.7, 0.4, 0.4])
    rows = [
        [plan.node(complex(x + shear * y, y), controls[rng.choice(4, p=odds)]) for x in row]
        for row, y in zip(itertools.repeat(xs - xs.mean()), ys - ys.mean())
    ]
    for line in (*rows, *zip(*rows, strict=True)):
        street = _one_way_at_times(_any_street(rng, rank=int(rng.integers(1, 9))), 0.35, rng)
        for start, end in itertools.pairwise(line):
            plan.join(start, end, street)
        heading_rad = float(np.angle(line[1].xy - line[0].xy))
        _arm(plan, line[-1], heading_rad, street, rng)
        _arm(plan, line[0], heading_rad + np.pi, street.reversed(), rng)
    return plan


def arterial(rng: Generator) -> Plan:
    """A wide, busy road through two or three junctions, most of them with lights."""
    plan = _town((0.1, 0.26), rng)
    lanes = int(rng.integers(2, 5))
    road = Street(lanes, lanes, rng.uniform(11, 19), rank=3, median_m=_median(0.75, rng))
    gaps_m = rng.uniform(100, 190, rng.integers(1, 3))
    node, heading_rad = plan.node(complex(-gaps_m.sum() / 2), Control.SIGNALS), 0.0
    _arm(plan, node, np.pi, road, rng)
    across_rad = _crossing_angle(rng)  # shared, so that the side streets do not meet
    _cross(plan, node, across_rad, dataclasses.replace(_any_street(rng), use=0.4), rng)
    for gap_m in gaps_m:
        bend_rad, lights = _bend(0.2, rng), rng.random() < 0.7
        axis = curves.arc(node.xy, heading_rad, gap_m, bend_rad)
        node = plan.extend(node, axis, road, Control.SIGNALS if lights else Control.STOP)
        heading_rad += bend_rad
        side = dataclasses.replace(_side_street(rng), use=0.5 if lights else 0.15)
        _cross(plan, node, across_rad, side, rng)
    _arm(plan, node, heading_rad, road, rng)
    return plan


def roundabout(rng: Generator) -> Plan:
    """A ring of one or two lanes with three to five arms."""
    plan = _town((0.05, 0.13), rng, sidewalks=False)
    plan.kerb_radius_m = rng.uniform(6, 12)
    lanes, arms = 1 + int(rng.random() < 0.25), rng.choice([3, 4, 4, 5])
    radius_m = rng.uniform(9, 20) + 6 * (lanes - 1) + 2 * (arms - 3)
    angles = (np.arange(arms + 1) + np.resize(rng.uniform(-0.1, 0.1, arms), arms + 1)) / arms
    angles *= 2 * np.pi
    ring = [plan.node(radius_m * curves.direction(a), Control.PRIORITY) for a in angles[:-1]]
    for index, (angle, following) in enumerate(itertools.pairwise(angles)):
        axis = (radius_m * np.exp(1j * np.linspace(angle, following, 12))).astype(complex)
        plan.join(ring[index], ring[(index + 1) % arms], Street(lanes, 0, 11.0, RING_RANK), axis)
        arm = Street(lanes, lanes, rng.uniform(9, 15), median_m=rng.uniform(0, 2.5))
        _arm(plan, ring[index], angle, arm, rng)
    return plan


def fork(rng: Generator) -> Plan:
    """A road that divides at a shallow angle."""
    plan = _town((0.08, 0.22), rng, sidewalks=False)
    lanes, two_way = int(rng.integers(1, 3)), int(rng.random() < 0.5)
    stem = Street(lanes, lanes * two_way, rng.uniform(9, 22), rank=3)
    centre, side = plan.node(_ORIGIN, Control.PRIORITY), rng.choice([-1, 1])
    _arm(plan, centre, np.pi, stem.reversed(), rng)
    for street, angle_rad in (
        (stem, -side * rng.uniform(0, 0.4)),
        (Street(1, two_way, rng.uniform(8, 16), use=0.8), side * rng.uniform(0.4, 0.8)),
    ):
        bend_rad = np.sign(angle_rad) * rng.uniform(0, 0.8)
        plan.extend(centre, curves.arc(_ORIGIN, angle_rad, 160, bend_rad), street)
    return plan


def winding(rng: Generator) -> Plan:
    """A road of bends and straights, with side streets and driveways."""
    plan = _town((0.08, 0.22), rng)
    road = dataclasses.replace(_any_street(rng, rank=3), median_m=0.0)
    centre = plan.node(_ORIGIN, Control.PRIORITY)
    for heading_rad in (0.0, np.pi):
        node = centre
        for control in (Control.PRIORITY, Control.PRIORITY, Control.END):
            bend_rad = rng.uniform(-1.1, 1.1) * (rng.random() < 0.65)
            axis = curves.arc(node.xy, heading_rad, rng.uniform(45, 80), bend_rad)
            node = plan.extend(node, axis, road, control)
            heading_rad += bend_rad
            if control is not Control.END and rng.random() < 0.5:
                _driveway(plan, node, heading_rad - np.copysign(np.pi / 2, bend_rad), rng)
    return plan


def corners(rng: Generator) -> Plan:
    """A street without junctions, whose tight bends follow each other closely."""
    plan = _town((0.06, 0.16), rng, sidewalks=False)
    street = dataclasses.replace(_side_street(rng), speed_mps=rng.uniform(4, 15))
    street = _one_way_at_times(street, 0.25, rng)
    least_radius_m = street.kerb_m(plan.lane_width_m) + 3
    axis, heading_rad = curves.arc(_ORIGIN, 0.0, 60, 0), 0.0
    for _ in range(5):
        # It never heads back by much, so it cannot meet itself.
        bend_rad = np.clip(rng.uniform(-1.65, 1.65) - heading_rad, -2.2, 2.2)
        radius_m = least_radius_m * np.exp(rng.uniform(0, 1.4))
        bend = curves.arc(axis[-1], heading_rad, max(2, abs(bend_rad) * radius_m), bend_rad)
        heading_rad += bend_rad
        axis = np.concatenate([axis, bend[1:]])
        axis = np.append(axis, axis[-1] + rng.uniform(2, 35) * curves.direction(heading_rad))
    axis = np.append(axis, axis[-1] + 40 * curves.direction(heading_rad))
    axis -= axis[len(axis) // 2]
    plan.extend(plan.node(axis[0], Control.END), axis, street)
    return plan


def car_park(rng: Generator) -> Plan:
    """Slow aisles lined with parked cars."""
    aisle = Street(1, 1, rng.uniform(2.5, 6), parking=True)
    return _junction(Control.PRIORITY, aisle, aisle, (0.03, 0.07), rng)


def motorway(rng: Generator) -> Plan:
    """One carriageway, flowing or congested, most often with an entry ramp and an exit."""
    jam_mps = rng.triangular(2, 14, 25) if rng.random() < 0.7 else None
    flow_per_s = rng.uniform(0.2, 0.45) if jam_mps is None else 0.7
    plan = Plan(rng.uniform(3.4, 3.9), flow_per_s, jam_mps=jam_mps)
    speed_mps = rng.uniform(22, 36) if jam_mps is None else rng.uniform(19, 25) + 0.2 * jam_mps
    road, ramps = Street(int(rng.integers(2, 6)), 0, speed_mps, rank=3), rng.random() < 0.6
    # Traffic enters at about the jam's speed, or everything in view would be braking.
    feeder = dataclasses.replace(road, speed_mps=(jam_mps or speed_mps) * rng.uniform(0.7, 1.1))
    weave = dataclasses.replace(road, lanes=road.lanes + ramps)
    stretches = ((feeder, 80), (road, 70), (weave, rng.uniform(170, 260)), (road, 50), (road, 80))
    curvature = _bend(1 / 1200, rng)
    nodes, headings = [plan.node(-260 + 0j, Control.END)], [-260 * curvature / 2]
    for street, length_m in stretches:
        axis = curves.arc(nodes[-1].xy, headings[-1], length_m, curvature * length_m)
        control = Control.PRIORITY if len(nodes) < len(stretches) else Control.END
        nodes.append(plan.extend(nodes[-1], axis, street, control))
        headings.append(headings[-1] + curvature * length_m)
    plan.mainline = list(plan.roads)
    if ramps:
        ramp = Street(1, 0, 0.85 * feeder.speed_mps, use=rng.uniform(0.05, 0.25))
        _ramp(plan, nodes[2], headings[2], ramp.reversed(), rng)
        if rng.random() < 0.75:
            _ramp(plan, nodes[3], headings[3], ramp, rng)
    return plan


ROADS: dict[str, Callable[[Generator], Plan]] = {
    layout.__name__: layout
    for layout in (
        *(signalised, priority, all_way_stop, grid, arterial),
        *(roundabout, fork, winding, corners, car_park, motorway),
    )
}


def _town(flows_per_s: tuple[float, float], rng: Generator, *, sidewalks: bool = True) -> Plan:
    return Plan(
        lane_width_m=rng.uniform(2.9, 3.8),
        flow_per_s=rng.uniform(*flows_per_s) * rng.choice([0.5, 1.0], p=[0.25, 0.75]),
        sidewalks=sidewalks and rng.random() < 0.75,
        kerb_radius_m=rng.triangular(2.5, 4.5, 12),
    )


def _avenue(rng: Generator, rank: int = 3) -> Street:
    lanes, speed_mps = int(rng.choice([1, 2, 2, 3])), rng.uniform(10, 18)
    parking, cycle_lane = bool(rng.random() < 0.35), bool(rng.random() < 0.25)
    return Street(lanes, lanes, speed_mps, rank, 1.0, parking, cycle_lane, _median(0.55, rng))


def _median(odds: float, rng: Generator) -> float:
    return rng.triangular(2.5, 3.8, 7) if rng.random() < odds else 0.0


def _side_street(rng: Generator, rank: int = 1) -> Street:
    use, parking = rng.uniform(0.5, 1), bool(rng.random() < 0.6)
    return Street(1, 1, rng.uniform(7, 13), rank, use, parking)


def _any_street(rng: Generator, rank: int = 2) -> Street:
    return _avenue(rng, rank) if rng.random() < 0.5 else _side_street(rng, rank)


def _one_way_at_times(street: Street, odds: float, rng: Generator) -> Street:
    if rng.random() > odds:
        return street
    lanes = int(rng.integers(1, 4))
    street = dataclasses.replace(street, lanes=lanes, lanes_back=0, median_m=0.0)
    return street if rng.random() < 0.5 else street.reversed()


def _bend(spread: float, rng: Generator) -> float:
    """Most roads are straight."""
    return rng.normal(0, spread) if rng.random() < 0.4 else 0.0


def _crossing_angle(rng: Generator) -> float:
    return np.pi / 2 + (rng.uniform(-0.6, 0.6) if rng.random() < 0.35 else 0.0)


def _arm(plan: Plan, node: Node, heading_rad: float, street: Street, rng: Generator) -> None:
    """Adds a street from a junction to the edge of the network, at times with a driveway on it."""
    length_m, bend_rad = 55 + 8 * street.speed_mps, _bend(0.35, rng)
    if not street.median_m and rng.random() < 0.2:
        first_m = rng.uniform(40, 60)
        node = plan.extend(
            node, curves.arc(node.xy, heading_rad, first_m, 0), street, Control.PRIORITY
        )
        _driveway(plan, node, heading_rad + rng.choice([-1, 1]) * np.pi / 2, rng)
        length_m = max(length_m - first_m, 50)
    plan.extend(node, curves.arc(node.xy, heading_rad, length_m, bend_rad), street)


def _driveway(plan: Plan, node: Node, heading_rad: float, rng: Generator) -> None:
    street = Street(1, 1, rng.uniform(2.5, 7), rank=0, use=0.25, mapped=bool(rng.random() < 0.4))
    plan.extend(node, curves.arc(node.xy, heading_rad, 40, _bend(0.6, rng)), street)


def _ramp(plan: Plan, node: Node, heading_rad: float, street: Street, rng: Generator) -> None:
    """Adds an exit at a motorway's outer edge, or an entry if `street` runs backwards."""
    width_m = plan.mainline[0].street.lanes * plan.lane_width_m
    edge = node.xy + width_m * curves.direction(heading_rad - np.pi / 2)
    away, heading_rad = (-1, heading_rad) if street.lanes else (1, heading_rad + np.pi)
    axis = curves.arc(edge, heading_rad + 0.12 * away, 130, rng.uniform(0.1, 0.6) * away)
    plan.extend(node, axis, street)


def _cross(plan: Plan, node: Node, heading_rad: float, street: Street, rng: Generator) -> None:
    """Adds a street across a road, along `heading_rad`, perhaps on one side only."""
    across_rad = heading_rad + rng.choice([0, np.pi])
    if rng.random() < 0.7:
        street = _one_way_at_times(street, 0.15, rng)
        _arm(plan, node, across_rad + np.pi + _bend(0.12, rng), street.reversed(), rng)
    _arm(plan, node, across_rad, street, rng)


def _junction(
    control: Control, main: Street, side: Street, flows_per_s: tuple[float, float], rng: Generator
) -> Plan:
    plan = _town(flows_per_s, rng)
    centre, main = plan.node(_ORIGIN, control), _one_way_at_times(main, 0.12, rng)
    _arm(plan, centre, _bend(0.15, rng), main, rng)
    _arm(plan, centre, np.pi, main.reversed(), rng)
    _cross(plan, centre, _crossing_angle(rng), side, rng)
    return plan

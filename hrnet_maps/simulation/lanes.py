"""The lanes across a generated road, and the car's place in its own."""

import math

import numpy as np

from hrnet_maps.simulation import features
from hrnet_maps.simulation.draws import chance
from hrnet_maps.simulation.plan import Plan
from hrnet_maps.simulation.road import Mark, Pose


def driving_pose(random: np.random.Generator) -> Pose:
    """Returns a car's pose against its lane's centre: usually close, sometimes changing lane."""
    if chance(random, 0.1):
        return Pose(0.0, random.uniform(-1.8, 1.8), random.normal(0, 0.12))
    return Pose(0.0, random.normal(0, 0.25), random.normal(0, 0.015))


def lay_lanes(
    random: np.random.Generator, plan: Plan, *, motorway: bool, street: bool, narrow: bool
) -> None:
    """Lays the car's carriageway and the oncoming one, with the car's lane on the spine."""
    own = random.integers(2, 6) if motorway else (1, 1, 1, 2, 2, 2, 3, 4)[random.integers(8)]
    own = min(own, 2) if narrow else own
    oncoming = (
        0 if chance(random, 0.5 if motorway else 0.2) else random.integers(1, min(own, 3) + 1)
    )
    usual_m = random.uniform(3.3, 3.9) if motorway else random.uniform(2.7, 3.9)
    divided = oncoming > 0 and (motorway or chance(random, 0.2))
    outer = (0.15, 0.85)[random.integers(2)] if street else 0.95

    def width_m() -> float:
        return usual_m + random.normal(0, 0.3 if street else 0.06)

    def divider() -> Mark:
        return Mark.DASHED if chance(random, 0.8) else Mark.SOLID

    # Each strip, from the oncoming side across: width, direction, and the edge that closes it.
    centre = Mark.SOLID if divided else Mark(int(random.integers(4)))
    strips = [(width_m(), -1, divider(), True) for _ in range(oncoming - 1)]
    strips += [(width_m(), -1, centre, True)] * bool(oncoming)
    median = len(strips)
    if divided:
        paved = not motorway and chance(random, 0.5)
        strips.append((random.uniform(1.2, 3.5 if paved else 7), int(paved), Mark.SOLID, True))
    car = len(strips) + random.integers(own)
    strips += [(width_m(), 1, divider(), True) for _ in range(own - 1)]
    cycle_lane = street and chance(random, 0.2)
    last = divider() if cycle_lane or chance(random, 0.1) else Mark.SOLID
    strips.append((width_m(), 1, last, cycle_lane or chance(random, outer)))
    if cycle_lane:
        strips.append((random.uniform(1.2, 2.4), 1, Mark.SOLID, chance(random, 0.5)))

    hand = 1 if chance(random, 0.7) else -1  # Traffic keeps right, or left.
    offset_m = sum(strip[0] for strip in strips[:car]) + strips[car][0] / 2
    # Streets widen and narrow; surveyed lines are never quite parallel.
    spread = 1 + random.normal(0, 0.03 if street else 0.004) * np.sin(
        plan.along_m / random.uniform(15, 50) + random.uniform(0, 2 * math.pi)
    )
    plan.edges.append(plan.edge(hand * offset_m * spread, Mark.SOLID, chance(random, outer)))
    for strip_m, direction, mark, painted in strips:
        offset_m -= strip_m
        plan.edges.append(plan.edge(hand * offset_m * spread, mark, painted))
        if direction:
            plan.lanes.append((plan.edges[-2].offset_m, plan.edges[-1].offset_m, direction))
    if divided and strips[median][1] and chance(random, 0.5):
        features.hatch(random, plan, plan.edges[median], plan.edges[median + 1])
    plan.edges = plan.edges[::hand]

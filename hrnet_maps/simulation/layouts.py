"""Generated road shapes: motorways, country roads and streets."""

import functools

import numpy as np

from hrnet_maps.simulation import features
from hrnet_maps.simulation.config import AHEAD_M, SimulationConfig
from hrnet_maps.simulation.draws import chance
from hrnet_maps.simulation.lanes import driving_pose, lay_lanes
from hrnet_maps.simulation.plan import Plan, winding
from hrnet_maps.simulation.road import Road
from hrnet_maps.simulation.streets.layouts import generate_network

_SINGLE_ROADS = 0.1  # Of the sweeps of `streets`.


def generate_road(
    random: np.random.Generator, config: SimulationConfig, length_m: float = AHEAD_M
) -> Road:
    """Returns a motorway, country road or street that reaches at least `length_m` ahead."""
    if config.setting == "streets" and (length_m > AHEAD_M or not chance(random, _SINGLE_ROADS)):
        return generate_network(random, not chance(random, config.unpainted), length_m)
    # In the motorway setting, one road in ten is a country road, which stands for a slip road.
    kind = random.random() * (0.28 if config.setting == "motorway" else 1.0)
    motorway, street, tight = kind < 0.25, kind > 0.42, kind > 0.9
    tight &= length_m <= AHEAD_M  # A long winding road would cross itself.
    radii_m = (200, 3e3) if motorway else (12, 80) if tight else (35, 3e3)
    plan = Plan(length_m, functools.partial(winding, random, radii_m=radii_m))
    lay_lanes(random, plan, motorway=motorway, street=street, narrow=tight)
    if street and chance(random, 0.25):
        features.shift_lanes(random, plan)
    if not tight and chance(random, 0.22):
        features.add_branch(random, plan)
    for _ in range(random.poisson(0.5 if street else 0.08)):
        features.repaint(random, plan)
    if street and chance(random, 0.42):
        features.add_junction(random, plan)
    elif street and chance(random, 0.12):
        features.add_crossing(plan, random.uniform(4, length_m))
    if street and not tight and chance(random, 0.15):
        features.add_side_road(random, plan)
    if chance(random, config.unpainted):
        plan.edges.clear()
        plan.road.lines.clear()
        plan.road.hatching.clear()
    return plan.finish().seen_from(driving_pose(random))

"""A LiDAR simulator that makes labelled sweeps on the fly. See docs/hrnet_simulation.md."""

import numpy as np

from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.simulation.config import AHEAD_M, SimulationConfig
from hrnet_maps.simulation.draws import chance
from hrnet_maps.simulation.layouts import generate_road
from hrnet_maps.simulation.road import Road
from hrnet_maps.simulation.sensors import Spinning
from hrnet_maps.simulation.world import Rendering, draw_world, render

__all__ = ["Rendering", "Road", "SimulationConfig", "simulate", "simulate_road"]

_DEFAULT = SimulationConfig()
_FEWEST_RETURNS = 2000
_SURVEYED = 0.7  # Of accumulated sweeps, the share whose scans are spread over the whole view.


def simulate(
    random: np.random.Generator, config: SimulationConfig = _DEFAULT
) -> tuple[Sweep, Labels]:
    """Makes a sweep of a new road, with a new sensor. Threads may call it side by side.

    Returns:
        The returns in view, and the boundaries from left to right: each [point, xy] in metres,
        from its end with the lower x. They also have `types`, and the road's `edges`.
    """
    sweep, boundaries, _ = simulate_road(random, generate_road(random, config), config)
    if config.setting == "streets" and len(sweep.xyz) < _FEWEST_RETURNS:  # It faces a wall.
        return simulate(random, config)
    return sweep, boundaries


def simulate_road(
    random: np.random.Generator, road: Road, config: SimulationConfig = _DEFAULT
) -> Rendering:
    """Makes a sweep of a given road shape, with random paint, verges, traffic and sensor."""
    scans_m = [0.0]
    if chance(random, config.accumulated_share):
        count = random.integers(2, 11)
        own = (count - 1, count // 2, 0)[random.integers(3)]  # The last, middle or first scan.
        scans_m = ((np.arange(count) - own) * random.uniform(0.3, 1.6)).tolist()
    world = draw_world(random, road, config)
    can_survey = isinstance(world.scanner, Spinning) and road.route[-1, 0] > AHEAD_M
    if config.setting == "streets" and scans_m[1:] and can_survey and chance(random, _SURVEYED):
        scans_m = np.linspace(-8, 44, random.integers(6, 13)).tolist()
    return render(random, world, config, scans_m=scans_m)

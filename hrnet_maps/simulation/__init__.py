"""A LiDAR simulator that makes labelled sweeps on the fly. See docs/hrnet_simulation.md."""

import numpy as np

from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.simulation.config import SimulationConfig
from hrnet_maps.simulation.draws import chance
from hrnet_maps.simulation.layouts import generate_road
from hrnet_maps.simulation.road import Road
from hrnet_maps.simulation.world import Rendering, draw_world, render

__all__ = ["Rendering", "Road", "SimulationConfig", "simulate", "simulate_road"]

_DEFAULT = SimulationConfig()


def simulate(
    random: np.random.Generator, config: SimulationConfig = _DEFAULT
) -> tuple[Sweep, Labels]:
    """Makes a sweep of a new road, with a new sensor. Threads may call it side by side.

    Returns:
        The returns in view, and the boundaries from left to right: each [point, xy] in metres,
        from near to far.
    """
    sweep, boundaries, _ = simulate_road(random, generate_road(random, config), config)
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
    return render(random, draw_world(random, road, config), config, scans_m=scans_m)

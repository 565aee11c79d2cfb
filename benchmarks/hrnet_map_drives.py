"""Simulated drives of 300 m: a test set that is only ever scored, and a set to tune on.

The test set has the sensors that training never draws. Its even drives follow a lane of a real
map, and its odd ones are generated networks on a random stream of their own. The development set
has generated networks and the training sensors.
"""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path

import hrnet_roads
import numpy as np

from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.simulation import SimulationConfig
from hrnet_maps.simulation.drive import STEP_M, draw_drive, simulate_drive
from hrnet_maps.simulation.world import World, draw_world

LENGTH_M = 300.0
_TEST_STREAM, _DEVELOPMENT_STREAM = 9101, 9102
_TEST, _DEVELOPMENT = SimulationConfig(sensors="unseen"), SimulationConfig()


@dataclasses.dataclass(frozen=True)
class SimulatedDrive:
    """A world, and the sweeps of a drive through it, which are the same each time."""

    source: str
    world: World
    config: SimulationConfig
    seed: tuple[int, int]
    sweeps: int = round(LENGTH_M / STEP_M)

    def __iter__(self) -> Iterator[tuple[Sweep, Labels]]:
        rng = np.random.default_rng([*self.seed, 1])
        return simulate_drive(rng, self.sweeps, self.config, self.world)


def development_drive(index: int, length_m: float = LENGTH_M) -> SimulatedDrive:
    """Returns a drive to tune on."""
    return _generated((_DEVELOPMENT_STREAM, index), _DEVELOPMENT, length_m)


def held_out_drive(drive_data: Path, index: int) -> SimulatedDrive:
    """Returns a drive of the test set."""
    seed = _TEST_STREAM, index
    if index % 2:
        return _generated(seed, _TEST, LENGTH_M)
    rng, maps = np.random.default_rng(seed), _real_maps(drive_data)
    source, real_map = maps[index // 2 % len(maps)]
    road = real_map.drive(rng, LENGTH_M)
    road = dataclasses.replace(road, surroundings="country" if source == "A9" else "town")
    return SimulatedDrive(source, draw_world(rng, road, _TEST), _TEST, seed)


def _generated(seed: tuple[int, int], config: SimulationConfig, length_m: float) -> SimulatedDrive:
    sweeps = round(length_m / STEP_M)
    world = draw_drive(np.random.default_rng(seed), sweeps, config)
    return SimulatedDrive("generated", world, config, seed, sweeps)


@functools.cache
def _real_maps(drive_data: Path) -> list[tuple[str, hrnet_roads.Map]]:
    """Returns one map of each source that has a lane long enough."""
    sources = zip(hrnet_roads.SOURCES, hrnet_roads.real_maps(drive_data), strict=True)
    longest = (
        (name, max(maps, key=lambda one: len(one.drive_starts(LENGTH_M)))) for name, maps in sources
    )
    return [(name, real_map) for name, real_map in longest if real_map.drive_starts(LENGTH_M)]

"""Simulated drives of 300 m: a test set that is only ever scored, and a set to tune on.

Even drives follow a lane of a real map, and odd ones are generated networks. Each set has a random
stream of its own, but the real maps are the same. Only the test set has the sensors that training
never draws.
"""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path

import hrnet_roads
import numpy as np

from drivecore.arrays import FloatArray
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.simulation import SimulationConfig
from hrnet_maps.simulation.drive import STEP_M, draw_drive, simulate_drive
from hrnet_maps.simulation.world import World, draw_world

LENGTH_M = 300.0
_SWEEPS = round(LENGTH_M / STEP_M)
_TEST_STREAM, _DEVELOPMENT_STREAM = 9101, 9102
_TEST, _DEVELOPMENT = SimulationConfig(sensors="unseen"), SimulationConfig()


@dataclasses.dataclass(frozen=True)
class SimulatedDrive:
    """A world, and the sweeps of a drive through it, which are the same each time.

    `driving_lanes` are the road's lanes but for those that a real map gives to stopping, parking or
    bicycles, or closes.
    """

    source: str
    world: World
    driving_lanes: list[FloatArray]
    config: SimulationConfig
    seed: tuple[int, int]

    def __iter__(self) -> Iterator[tuple[Sweep, Labels]]:
        rng = np.random.default_rng([*self.seed, 1])
        return simulate_drive(rng, _SWEEPS, self.config, self.world)


def development_drive(drive_data: Path, index: int) -> SimulatedDrive:
    """Returns a drive to tune on."""
    return _drive(drive_data, (_DEVELOPMENT_STREAM, index), _DEVELOPMENT)


def held_out_drive(drive_data: Path, index: int) -> SimulatedDrive:
    """Returns a drive of the test set."""
    return _drive(drive_data, (_TEST_STREAM, index), _TEST)


def _drive(drive_data: Path, seed: tuple[int, int], config: SimulationConfig) -> SimulatedDrive:
    rng, index = np.random.default_rng(seed), seed[1]
    if index % 2:
        world = draw_drive(rng, _SWEEPS, config)
        return SimulatedDrive("generated", world, world.road.lanes, config, seed)
    maps = _real_maps(drive_data)
    source, real_map = maps[index // 2 % len(maps)]
    road, driving_lanes = real_map.drive(rng, LENGTH_M)
    road = dataclasses.replace(road, surroundings="country" if source == "A9" else "town")
    return SimulatedDrive(source, draw_world(rng, road, config), driving_lanes, config, seed)


@functools.cache
def _real_maps(drive_data: Path) -> list[tuple[str, hrnet_roads.Map]]:
    """Returns one map of each source that has a lane long enough."""
    sources = zip(hrnet_roads.SOURCES, hrnet_roads.real_maps(drive_data), strict=True)
    longest = (
        (name, max(maps, key=lambda one: len(one.drive_starts(LENGTH_M)))) for name, maps in sources
    )
    return [(name, real_map) for name, real_map in longest if real_map.drive_starts(LENGTH_M)]

"""Consecutive sweeps of one road, with their poses."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from drivecore import geometry
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.simulation.config import AHEAD_M, SimulationConfig
from hrnet_maps.simulation.labels import type_of
from hrnet_maps.simulation.layouts import generate_road
from hrnet_maps.simulation.road import Pose, stations
from hrnet_maps.simulation.streets.land import Land
from hrnet_maps.simulation.world import World, draw_world, render

STEP_M = 1.2  # Between sweeps: 43 km/h at 10 Hz.
_WHEELBASE_M = 3.0


def draw_drive(
    random: np.random.Generator, count: int, config: SimulationConfig | None = None
) -> World:
    """Returns a level, painted road that is long enough for `count` sweeps, and its sensor."""
    config = dataclasses.replace(config or SimulationConfig(), unpainted_share=0.0)
    world = draw_world(random, generate_road(random, config, AHEAD_M + count * STEP_M), config)
    if isinstance(world.ground, Land):
        return world
    return dataclasses.replace(world, ground=world.ground._replace(pitch=0.0, roll=0.0, sag=0.0))


def true_map(world: World) -> Labels:
    """Returns all lines and edges of a drive, seen or not, in the frame of its poses."""
    lines = world.road.lines
    types = [type_of(line.marks, np.ones(len(line.marks))) for line in lines]
    edges = world.ground.edges if isinstance(world.ground, Land) else None
    return Labels([line.xy for line in lines], types, edges)


def simulate_drive(
    random: np.random.Generator,
    count: int,
    config: SimulationConfig | None = None,
    world: World | None = None,
) -> Iterator[tuple[Sweep, Labels]]:
    """Yields sweeps that have poses, each with its labels, along a `world` from `draw_drive`."""
    config = config or SimulationConfig()
    world = world or draw_drive(random, count, config)
    road = world.road
    start_m = geometry.arc_length(road.route)[np.hypot(*road.route.T).argmin()]
    for index in range(count):
        axles_m = start_m + index * STEP_M + np.array([-0.5, 0.5]) * _WHEELBASE_M
        rear, front = stations(road.route, axles_m)[:, :2]
        (x_m, y_m), (dx, dy) = (rear + front) / 2, front - rear
        pose = Pose(x_m, y_m, math.atan2(dy, dx))
        sweep, boundaries, _ = render(random, world, config, pose, index * STEP_M, keep_paint=True)
        world_from_sensor = np.eye(4)
        world_from_sensor[:2, :2] = geometry.rotation(pose.heading_rad)
        world_from_sensor[:2, 3] = pose.x_m, pose.y_m
        named = dataclasses.replace(
            sweep, sweep_id=f"simulated-{index:06d}", world_from_sensor=world_from_sensor
        )
        yield named, boundaries

"""A road with everything on it, a sensor, and the labelled sweep that the two make."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.simulation import labels, terrain
from hrnet_maps.simulation.casting import Mount, cast
from hrnet_maps.simulation.config import SimulationConfig
from hrnet_maps.simulation.draws import chance, log_uniform, noise
from hrnet_maps.simulation.markings import draw_strokes
from hrnet_maps.simulation.obstacles import Obstacles, draw_obstacles
from hrnet_maps.simulation.painting import paint_hits
from hrnet_maps.simulation.response import Response, draw_response, respond
from hrnet_maps.simulation.road import Pose, Road, segments_of
from hrnet_maps.simulation.sensors import Scanner, draw_scanner

_FULL_SCANS = 4  # More accumulated scans share the rays of this many, to bound the cost.
_POSE_ERROR_M = 0.015
_ROUTE_POINTS = 48  # Enough to cross the view. The rest of a long drive may lead anywhere.


@dataclasses.dataclass(frozen=True, eq=False)
class World:
    """All that stays the same along a drive.

    Attributes:
        road: Its shape, whose frame the others share.
        segments: The road's lanes, from `segments_of`.
        ground: Relief and verges.
        strokes: [stroke, 10] paint and patches.
        obstacles: Traffic and roadside.
        scanner: Where the rays point.
        mount: Where they start.
        response: What is reported of them.
        divergence_rad: How they widen.
        ground_z_m: Height of the ground under the origin, in the sweep's frame.
        names_lasers: Whether sweeps say which laser saw a point, as only some formats do.
    """

    road: Road
    segments: FloatArray
    ground: terrain.Ground
    strokes: FloatArray
    obstacles: Obstacles
    scanner: Scanner
    mount: Mount
    response: Response
    divergence_rad: float
    ground_z_m: float
    names_lasers: bool


class Rendering(NamedTuple):
    """A labelled sweep.

    Attributes:
        sweep: The returns in view.
        boundaries: Each [point, xy] from near to far, ordered from left to right.
        unseen: Lines in view that left too little evidence; their paint was taken out.
    """

    sweep: Sweep
    boundaries: Labels
    unseen: int


class _Returns(NamedTuple):
    xyz: FloatArray
    laser: IntArray
    owner: IntArray
    intensity: FloatArray
    bare: FloatArray
    clarity: FloatArray


def draw_world(random: np.random.Generator, road: Road, config: SimulationConfig) -> World:
    """Dresses a road, and picks a sensor for it."""
    segments, ground = segments_of(road.lanes), terrain.draw_ground(random, len(road.lanes))
    scanner = draw_scanner(random, config)
    axle_frame = chance(random, 0.3)  # As Argoverse's sweeps, whose origin is not the sensor.
    mount = Mount(
        x_m=random.uniform(0.8, 1.8) if axle_frame else 0.0,
        y_m=0.0,
        height_m=random.uniform(1.6, 2.2) if chance(random, 0.85) else random.uniform(1.2, 2.8),
        blind_m=random.uniform(1.5, 4.5),
        range_noise_m=random.uniform(0.005, 0.03),
        laser_lift_m=random.normal(0, log_uniform(random, 0.002, 0.02), scanner.lasers),
    )
    return World(
        road=road,
        segments=segments,
        ground=ground,
        strokes=draw_strokes(random, road),
        obstacles=draw_obstacles(random, road, segments, ground),
        scanner=scanner,
        mount=mount,
        response=draw_response(random, scanner.lasers, config.setting == "motorway"),
        divergence_rad=random.uniform(0.001, 0.004),
        ground_z_m=-random.uniform(0, 0.4) if axle_frame else -mount.height_m,
        names_lasers=chance(random, 0.5),
    )


def render(
    random: np.random.Generator,
    world: World,
    config: SimulationConfig,
    pose: Pose = Pose(),  # noqa: B008 (immutable)
    driven_m: float = 0.0,
    scans_m: Sequence[float] = (0.0,),
) -> Rendering:
    """Scans a world.

    Args:
        random: The source of noise.
        world: What to scan, and with what.
        config: For the most boundaries.
        pose: The car's, in the road's frame. The result is in the car's frame.
        driven_m: How far the traffic has come.
        scans_m: For each accumulated scan, how far ahead of `pose` it is taken.
    """
    route, strokes = pose.to_local(world.road.route), pose.to_local(world.strokes, 2)
    nearest = int(np.hypot(*route.T).argmin())
    route = route[max(nearest - _ROUTE_POINTS // 4, 0) : nearest + _ROUTE_POINTS]
    grid = terrain.survey(random, world.ground, pose.to_local(world.segments, 2), route)
    thinning = max(len(scans_m) / _FULL_SCANS, 1.0)
    aside_m = terrain.route_y(route, np.array([0.0, *scans_m]))
    scans = []
    for ahead_m, y_m in zip(scans_m, aside_m[1:] - aside_m[0], strict=True):
        mount = world.mount._replace(x_m=world.mount.x_m + ahead_m, y_m=float(y_m))
        panels = pose.to_local(world.obstacles.panels(driven_m + ahead_m), 2)
        scans.append(_scan(random, world, mount, grid, strokes, panels, thinning))
        if ahead_m:
            scans[-1].xyz[:] += random.normal(0, _POSE_ERROR_M, 3).astype(np.float32)
    returns = _Returns(*map(np.concatenate, zip(*scans, strict=True))) if scans[1:] else scans[0]
    lines = [pose.to_local(line.xy) for line in world.road.lines]
    boundaries, unseen = _label(lines, route, returns, config.max_boundaries)
    returns.xyz[:, 2] += world.ground_z_m
    laser = returns.laser if world.names_lasers else None
    sweep = Sweep("simulated", returns.xyz, returns.intensity, laser)
    return Rendering(sweep, Labels.of(boundaries), unseen)


def _scan(
    random: np.random.Generator,
    world: World,
    mount: Mount,
    grid: FloatArray,
    strokes: FloatArray,
    panels: FloatArray,
    thinning: float,
) -> _Returns:
    # A sensor ahead of the origin has to look back to fill the view.
    span_rad = math.pi / 2 + math.atan(max(mount.x_m, 0.0) / 4)
    rays = world.scanner.rays(random, span_rad, thinning)
    hits = cast(rays, span_rad, mount, world.ground, grid, panels, noise(random, len(rays.slope)))
    xyz, range_m, laser, surface, paved = hits
    paint, owner = paint_hits(strokes, xyz, range_m, paved, surface, world.divergence_rad)
    kept, *values = respond(world.response, range_m, laser, surface, paint, noise(random, len(xyz)))
    return _Returns(xyz.take(kept, axis=0), laser.take(kept), owner.take(kept), *values)


def _label(
    lines: list[FloatArray], route: FloatArray, returns: _Returns, most: int
) -> tuple[list[FloatArray], int]:
    """Picks the boundaries, and takes the paint of other lines along the road out of `returns`."""
    painted = np.flatnonzero(returns.owner >= 0)
    owner, xy, clarity = returns.owner[painted], returns.xyz[painted, :2], returns.clarity[painted]
    erased = np.ones(len(lines), bool)
    found, unseen = [], 0
    for index, line in enumerate(lines):
        boundary, across_m = labels.boundary_of(line)
        own = owner == index
        if not len(boundary):
            erased[index] = across_m == 0
        elif labels.has_evidence(xy[own], clarity[own]):
            offset_m = np.mean(boundary[:, 1] - terrain.route_y(route, boundary[:, 0]))
            found.append((float(offset_m), index, boundary))
        else:
            unseen += 1
    found = sorted(sorted(found, key=lambda item: abs(item[0]))[:most], reverse=True)
    erased[[index for _, index, _ in found]] = False
    gone = painted[erased[owner]]
    returns.intensity[gone] = returns.bare[gone]
    return [boundary for _, _, boundary in found], unseen

"""A road with everything on it, a sensor, and the labelled sweep that the two make."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.simulation import labels, terrain
from hrnet_maps.simulation.casting import Mount, cast
from hrnet_maps.simulation.config import SimulationConfig
from hrnet_maps.simulation.draws import chance, log_uniform, noise
from hrnet_maps.simulation.flaws import Flaws, draw_flaws
from hrnet_maps.simulation.labels import Returns
from hrnet_maps.simulation.markings import draw_strokes
from hrnet_maps.simulation.obstacles import Obstacles, draw_obstacles
from hrnet_maps.simulation.painting import paint_hits
from hrnet_maps.simulation.plan import as_complex
from hrnet_maps.simulation.response import Response, draw_response, respond
from hrnet_maps.simulation.road import Line, Mark, Pose, Road, segments_of
from hrnet_maps.simulation.sensors import Scanner, draw_scanner
from hrnet_maps.simulation.streets import casting as street_casting
from hrnet_maps.simulation.streets.furniture import furnish
from hrnet_maps.simulation.streets.land import BEYOND, Land, draw_land

_FULL_SCANS = 4  # More accumulated scans share the rays of this many, to bound the cost.
_POSE_ERROR_M = 0.015
_OUTLINED = 0.1  # Of painted roads, the share whose outer lines follow their edges.
_APART_M = 1.5
_ROUTE_POINTS = 48  # Enough to cross the view. The rest of a long drive may lead anywhere.


@dataclasses.dataclass(frozen=True, eq=False)
class World:
    """All that stays the same along a drive.

    Attributes:
        road: Its shape, whose frame the others share.
        segments: The road's lanes, from `segments_of`.
        ground: Relief and verges: a `Land`, unless the road's surroundings are plain.
        strokes: [stroke, 10] paint and patches.
        obstacles: Traffic and roadside.
        scanner: Where the rays point.
        mount: Where they start.
        response: What is reported of them.
        divergence_rad: How they widen.
        ground_z_m: Height of the ground under the origin, in the sweep's frame.
        names_lasers: Whether sweeps say which laser saw a point, as only some formats do.
        flaws: What else the sensor gets wrong.
    """

    road: Road
    segments: FloatArray
    ground: terrain.Ground | Land
    strokes: FloatArray
    obstacles: Obstacles
    scanner: Scanner
    mount: Mount
    response: Response
    divergence_rad: float
    ground_z_m: float
    names_lasers: bool
    flaws: Flaws | None = None


class Rendering(NamedTuple):
    """A labelled sweep.

    Attributes:
        sweep: The returns in view.
        boundaries: Each from its end with the lower x, ordered from left to right.
        unseen: Lines in view that left too little evidence for a label.
    """

    sweep: Sweep
    boundaries: Labels
    unseen: int


def draw_world(random: np.random.Generator, road: Road, config: SimulationConfig) -> World:
    """Dresses a road, and picks a sensor for it."""
    segments = segments_of(road.lanes)
    ground: terrain.Ground | Land
    if road.surroundings == "plain":
        ground, scanner = terrain.draw_ground(random, len(road.lanes)), draw_scanner(random, config)
        mount, strokes = _draw_mount(random, scanner), draw_strokes(random, road)
        obstacles = draw_obstacles(random, road, segments, ground)
        response, flaws = draw_response(random, scanner.lasers, config.setting == "motorway"), None
    else:
        scanner = draw_scanner(random, config)
        mount, response = _draw_mount(random, scanner), _street_response(random, road, scanner)
        flaws = draw_flaws(random, scanner.lasers, response.is_faint)
        vividness = random.uniform(0.1, 0.5) if response.is_faint else random.uniform(0.3, 1.1)
        worn = road.surroundings in ("town", "country") and chance(random, 0.7)
        streakiness = worn * min(response.noise, 0.15) * random.uniform(0.2, 1.6)
        ground = draw_land(random, road, segments, vividness, streakiness)
        mount = mount._replace(range_noise_m=log_uniform(random, 0.004, 0.03))
        if road.lines and ground.edges and chance(random, _OUTLINED):
            road = _with_edge_lines(road, ground, random.uniform(0.2, 0.7))
        strokes, obstacles = draw_strokes(random, road), furnish(random, road, ground)
    return World(
        road=road,
        segments=segments,
        ground=ground,
        strokes=strokes,
        obstacles=obstacles,
        scanner=scanner,
        mount=mount,
        response=response,
        divergence_rad=random.uniform(0.001, 0.004),
        ground_z_m=-random.uniform(0, 0.4) if mount.x_m else -mount.height_m,
        names_lasers=chance(random, 0.5),
        flaws=flaws,
    )


def _draw_mount(random: np.random.Generator, scanner: Scanner) -> Mount:
    axle_frame = chance(random, 0.3)  # As Argoverse's sweeps, whose origin is not the sensor.
    return Mount(
        x_m=random.uniform(0.8, 1.8) if axle_frame else 0.0,
        y_m=0.0,
        height_m=random.uniform(1.6, 2.2) if chance(random, 0.85) else random.uniform(1.2, 2.8),
        blind_m=random.uniform(1.5, 4.5),
        range_noise_m=random.uniform(0.005, 0.03),
        laser_lift_m=random.normal(0, log_uniform(random, 0.002, 0.02), scanner.lasers),
    )


def _street_response(random: np.random.Generator, road: Road, scanner: Scanner) -> Response:
    """Returns a response as on a plain road, or in ideal surroundings often a cleaner one."""
    response = draw_response(random, scanner.lasers, retroreflective=False)
    if road.surroundings in ("town", "country") or chance(random, 0.35):
        return response
    noise = random.uniform(0.04, 0.25)
    return response._replace(
        gain=response.gain ** random.random(),
        bias=response.bias * random.uniform(0, 1),
        noise=noise,
        contrast=max(response.contrast, 8 * noise),
        speckle=random.uniform(0, 0.2),
        floor=0.0,
        reach_m=200.0,
        levels=max(response.levels, 15.0),
    )


def _with_edge_lines(road: Road, land: Land, inset_m: float) -> Road:
    """Replaces the outermost lines by ones that follow the road's edge round its corners."""
    inner = [
        line
        for line in road.lines
        if np.median(land.look_up(as_complex(line.xy), BEYOND)) < -inset_m - _APART_M
    ]
    outer = [Line(xy, np.full(len(xy), Mark.SOLID)) for xy in land.edge_lines(inset_m)]
    return dataclasses.replace(road, lines=inner + outer)


def render(
    random: np.random.Generator,
    world: World,
    config: SimulationConfig,
    pose: Pose = Pose(),  # noqa: B008 (immutable)
    driven_m: float = 0.0,
    scans_m: Sequence[float] = (0.0,),
    keep_paint: bool = False,
) -> Rendering:
    """Scans a world.

    Args:
        random: The source of noise.
        world: What to scan, and with what.
        config: For the rules of the labels.
        pose: The car's, in the road's frame. The result is in the car's frame.
        driven_m: How far the traffic has come.
        scans_m: For each accumulated scan, how far ahead of `pose` it is taken.
        keep_paint: Whether in `streets` a line too faint for a label keeps its paint. Along a drive
            it must, or it would come and go from sweep to sweep.
    """
    route, strokes = pose.to_local(world.road.route), pose.to_local(world.strokes, 2)
    nearest = int(np.hypot(*route.T).argmin())
    route = route[max(nearest - _ROUTE_POINTS // 4, 0) : nearest + _ROUTE_POINTS]
    if isinstance(world.ground, Land):
        grid = world.ground.seen_from(pose)
    else:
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
    returns = Returns(*map(np.concatenate, zip(*scans, strict=True))) if scans[1:] else scans[0]
    lines = [Line(pose.to_local(line.xy), line.marks) for line in world.road.lines]
    if config.setting == "streets":
        judged = returns._replace(intensity=returns.intensity.copy()) if keep_paint else returns
        boundaries, unseen = labels.label_all(lines, judged, config.most_lines)
        edges = (
            [pose.to_local(edge) for edge in world.ground.edges]
            if isinstance(world.ground, Land)
            else terrain.edges_of(world.ground, grid)
        )
        edges = labels.seen_edges(edges, returns.xyz.compress(returns.paved, axis=0))
        boundaries = dataclasses.replace(boundaries, edges=edges)
    else:
        boundaries, unseen = labels.label_ahead(lines, route, returns, config.most_lines)
    returns.xyz[:, 2] += world.ground_z_m
    laser = returns.laser if world.names_lasers else None
    sweep = Sweep("simulated", returns.xyz, returns.intensity, laser)
    return Rendering(sweep, boundaries, unseen)


def _scan(
    random: np.random.Generator,
    world: World,
    mount: Mount,
    grid: FloatArray,
    strokes: FloatArray,
    panels: FloatArray,
    thinning: float,
) -> Returns:
    # A sensor ahead of the origin has to look back to fill the view.
    span_rad = math.pi / 2 + math.atan(max(mount.x_m, 0.0) / 4)
    rays = world.scanner.rays(random, span_rad, thinning)
    jitter = noise(random, len(rays.slope))
    if isinstance(world.ground, Land):
        hits = street_casting.cast(rays, span_rad, mount, world.ground, grid, panels, jitter)
    else:
        hits = cast(rays, span_rad, mount, world.ground, grid, panels, jitter)
    if world.flaws:
        world.flaws.spoil(random, hits)
    xyz, range_m, laser, surface, paved = hits
    paint, owner = paint_hits(strokes, xyz, range_m, paved, surface, world.divergence_rad)
    kept, *values = respond(world.response, range_m, laser, surface, paint, noise(random, len(xyz)))
    if world.flaws:
        values[2] /= math.hypot(1, world.flaws.noise / world.response.noise)
    return Returns(xyz.take(kept, axis=0), laser[kept], owner[kept], paved[kept], *values)

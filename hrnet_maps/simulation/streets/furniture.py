"""What stands on the plots beside a road: fences, houses, parked cars, bushes and posts."""

import numpy as np

from drivecore.arrays import BoolArray, ComplexArray, FloatArray
from hrnet_maps.simulation.draws import chance, log_uniform
from hrnet_maps.simulation.obstacles import Obstacles, boxes, draw_bodies, draw_traffic
from hrnet_maps.simulation.plan import as_complex, as_xy
from hrnet_maps.simulation.road import Road
from hrnet_maps.simulation.streets.land import BEYOND, END, ROUGHNESS, Land
from hrnet_maps.simulation.terrain import CELL_M

_PANEL_POINTS = 4  # Of the kerbside, for each panel of a fence.
_SLACK_M = 0.7  # What comes out nearer to a road than was meant is left out.
_OWN_WAY_M = 2.1  # From the car's route to the middle of anything else.
_GRASS_M = 0.01  # Rougher ground is planted.


def furnish(random: np.random.Generator, road: Road, land: Land) -> Obstacles:
    """Returns the traffic and all that stands still."""
    fixed = [_fences(land), _parked_cars(random, road, land)]
    ideal = road.surroundings in ("tidy", "open")
    if not ideal:
        fixed += [_side_fences(random, land), _houses(random, land), _plants(random, land)]
        fixed.append(_posts(random, road, land))
    quiet = chance(random, 0.65 if ideal else 0.35)
    return Obstacles(np.concatenate(fixed), [] if quiet else draw_traffic(random, road))


def _fences(land: Land) -> FloatArray:
    at, outwards, edge, plot = land.kerbside
    start = np.arange(0, len(at) - _PANEL_POINTS, _PANEL_POINTS)
    end, fences = start + _PANEL_POINTS, np.array([one.fence for one in land.plots])
    start, end = (a[np.isfinite(fences[plot[start], 0])] for a in (start, end))
    offset_m, looks = fences[plot[start], 0], fences[plot[start], 1:]
    ends = [at[index] + outwards[index] * offset_m for index in (start, end)]
    whole = (edge[start] == edge[end]) & _is_clear(land, offset_m, *ends)
    return np.column_stack([*map(as_xy, ends), looks])[whole]


def _side_fences(random: np.random.Generator, land: Land) -> FloatArray:
    """Fences that lead away from the road, where one plot meets the next."""
    at, outwards, _, plot = land.kerbside
    first, fences = np.flatnonzero(np.diff(plot)), np.array([one.fence for one in land.plots])
    fence = np.fmax(fences[plot[first]], fences[plot[first + 1]])
    wanted = (fence[:, 0] > 1.5) & (random.random(len(first)) < 0.6)
    first, fence = first[wanted], fence[wanted]
    far_m = fence[:, 0] + random.uniform(3, 14, len(first))
    ends = [at[first] + outwards[first] * offset_m for offset_m in (fence[:, 0], far_m)]
    return np.column_stack([*map(as_xy, ends), fence[:, 1:]])[_is_clear(land, fence[:, 0], *ends)]


def _houses(random: np.random.Generator, land: Land) -> FloatArray:
    at, outwards, _, plot = land.kerbside
    numbers, first, points = np.unique(plot, return_index=True, return_counts=True)
    front_m = np.array([one.house_m for one in land.plots])[numbers]
    built = np.isfinite(front_m) & (random.random(len(numbers)) < 0.8)
    middle, front_m = (first + points // 2)[built], front_m[built]
    length_m = points[built] * CELL_M * random.uniform(0.6, 1.1, len(middle))
    half_m, away = random.uniform(3, 6, len(middle)), outwards[middle]
    centre = at[middle] + away * (front_m + half_m)
    corners = [centre + away * (a * half_m + b * 0.5j * length_m) for a in (1, -1) for b in (1, -1)]
    bodies = np.tile((0.0, 0.0, -2.0, 8.0, 2.0, 0.0), (len(middle), 1))
    bodies[:, 0], bodies[:, 1] = 2 * half_m, length_m
    return _boxes(centre, away, bodies, _is_clear(land, front_m, centre, *corners))


def _parked_cars(random: np.random.Generator, road: Road, land: Land) -> FloatArray:
    at, outwards, _, plot = land.kerbside
    offset_m, turn_rad, share = np.array([one.parking for one in land.plots])[plot].T
    spaces = np.cumsum(CELL_M / np.where(turn_rad > 0, 2.8, random.uniform(5.2, 6.5)))
    used = np.flatnonzero(np.diff(spaces.astype(int), prepend=0))
    used = used[random.random(len(used)) < share[used]]
    aside_m, askew_rad = random.normal(0, (0.1, 0.03), (len(used), 2)).T
    centre = at[used] + outwards[used] * (offset_m[used] + aside_m)
    forward = 1j * outwards[used] * np.exp(1j * (turn_rad[used] + askew_rad))
    fits = np.abs(land.look_up(centre, BEYOND) - offset_m[used]) < _SLACK_M
    bodies = draw_bodies(random, len(used), lorries=0.02)
    return _boxes(centre, forward, bodies, fits & _leaves_room(road, centre, forward))


def _plants(random: np.random.Generator, land: Land) -> FloatArray:
    """Bushes, tufts and trunks on all planted ground."""
    at, outwards, _, plot = land.kerbside
    count = round(len(at) * log_uniform(random, 0.03, 0.5))
    point = random.integers(max(len(at), 1), size=count)
    offset_m, (size, height, turn) = 0.3 + random.exponential(5, count), random.random((3, count))
    band = (offset_m[:, None] > land.bands[plot[point], :, END]).sum(axis=1)
    size_m = np.minimum(0.2 * 15**size, 1.5 * offset_m)
    centre = at[point] + outwards[point] * offset_m
    planted = land.bands[plot[point], band, ROUGHNESS] > _GRASS_M
    bodies = np.tile((0.0, 0.0, -0.3, 0.0, 2.5, 0.0), (count, 1))
    bodies[:, :2], bodies[:, 3] = size_m[:, None], 0.25 + 3 * height**3 + 0.3 * size_m
    bodies[:, 5] = 0.3 * size_m
    return _boxes(centre, np.exp(6.3j * turn), bodies, planted & _is_clear(land, offset_m, centre))


def _posts(random: np.random.Generator, road: Road, land: Land) -> FloatArray:
    """Poles, bollards, bins and people, mostly on the pavement."""
    at, outwards = land.kerbside[:2]
    count = round(len(at) * log_uniform(random, 0.004, 0.05))
    point = random.integers(max(len(at), 1), size=count)
    centre = at[point] + outwards[point] * random.normal(1, 1, count)
    size, height, shine = random.random((3, count))
    size_m = 0.08 * 9**size
    bodies = np.column_stack([size_m, size_m, 0 * size, 0.8 + 2 * height, 10**shine, 0.1 * size_m])
    return _boxes(centre, outwards[point], bodies, _leaves_room(road, centre, 0 * centre))


def _is_clear(land: Land, offset_m: FloatArray, *places: ComplexArray) -> BoolArray:
    return np.all([land.look_up(at, BEYOND) > offset_m - _SLACK_M for at in places], axis=0)


def _leaves_room(road: Road, centre: ComplexArray, forward: ComplexArray) -> BoolArray:
    """Says which things are out of the car's way."""
    route = as_complex(road.route)
    driven = route[np.abs(route) < road.drive_m + 9]
    ends = centre[:, None] + forward[:, None] * np.array([-1.5, 0, 1.5])
    return (np.abs(ends[..., None] - driven) > _OWN_WAY_M).all(axis=(1, 2))


def _boxes(
    centre: ComplexArray, forward: ComplexArray, bodies: FloatArray, wanted: BoolArray
) -> FloatArray:
    return boxes(np.column_stack([as_xy(centre), as_xy(forward)])[wanted], bodies[wanted])

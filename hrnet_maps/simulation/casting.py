"""Where rays hit. Ground and panels are tabulated by azimuth once, so a ray is a few look-ups."""

import math
from typing import NamedTuple

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M
from hrnet_maps.simulation.obstacles import BOTTOM, BRIGHTNESS, DEPTH, TOP
from hrnet_maps.simulation.sensors import Rays
from hrnet_maps.simulation.terrain import HEIGHT, MARGIN_M, OFFSET, OUTSIDE, SHADE, Ground, sample

_GROUND_BIN_RAD = math.radians(1.5)
PANEL_BIN_RAD = math.radians(0.25)
_PANELS_DEEP = 5
_RANGES_M = np.geomspace(1.0, 70.0, 48)
_KERBSTONE_M = 0.15
_RUT_M, _RUT_HALF_WIDTH_M = 0.8, 0.75  # Wheel tracks, from a lane's edge.


class Mount(NamedTuple):
    """A sensor's place and precision.

    Attributes:
        x_m: Position in the sweep's frame.
        y_m: Likewise.
        height_m: Above the ground.
        blind_m: Nearer hits are hidden by the car itself.
        range_noise_m: Standard deviation along the ray.
        laser_lift_m: [laser] error of calibration in z.
    """

    x_m: float
    y_m: float
    height_m: float
    blind_m: float
    range_noise_m: float
    laser_lift_m: FloatArray


class Hits(NamedTuple):
    """Arrays are [hit]; `xyz` is [hit, xyz], with the ground under the origin at z = 0."""

    xyz: FloatArray
    range_m: FloatArray
    laser: IntArray
    surface: FloatArray
    paved: BoolArray


class Outlook(NamedTuple):
    """What a sensor has around it.

    Attributes:
        origin: Its (x, y, z).
        span_rad: Rays lie within this angle of ahead.
        cosines: [ray] of the azimuth.
        sines: Likewise.
        horizons: The ground, as `ground_range` reads it.
        walls: [azimuth, nearest first, (range, lowest and highest slope, brightness, depth)].
    """

    origin: tuple[float, float, float]
    span_rad: float
    cosines: FloatArray
    sines: FloatArray
    horizons: FloatArray
    walls: FloatArray


def look_out(
    rays: Rays, span_rad: float, mount: Mount, grid: FloatArray, panels: FloatArray
) -> Outlook:
    """Tabulates the smooth ground and the panels by azimuth."""
    origin = (mount.x_m, mount.y_m, sample(grid, mount.x_m, mount.y_m, HEIGHT) + mount.height_m)
    tables = _horizons(grid, origin, span_rad), _walls(panels, grid, origin, span_rad)
    return Outlook(origin, span_rad, np.cos(rays.azimuth_rad), np.sin(rays.azimuth_rad), *tables)


def cast(
    rays: Rays,
    span_rad: float,
    mount: Mount,
    ground: Ground,
    grid: FloatArray,
    panels: FloatArray,
    noise: FloatArray,
) -> Hits:
    """Returns the hits in view of rays within `span_rad` of ahead, given [ray, 3] noise."""
    outlook = look_out(rays, span_rad, mount, grid, panels)
    return Hits(*_cast(rays, outlook, mount, ground, grid, noise))


@kernel
def _horizons(grid: FloatArray, origin: tuple[float, float, float], span_rad: float) -> FloatArray:
    """Returns [azimuth, range] the steepest slope that meets the ground by that range."""
    horizons = np.empty((int(2 * span_rad / _GROUND_BIN_RAD) + 3, len(_RANGES_M)))
    for i in range(len(horizons)):
        azimuth = i * _GROUND_BIN_RAD - span_rad
        cos, sin, highest = math.cos(azimuth), math.sin(azimuth), -np.inf
        for k, range_m in enumerate(_RANGES_M):
            z_m = sample(grid, origin[0] + range_m * cos, origin[1] + range_m * sin, HEIGHT)
            horizons[i, k] = highest = max(highest + 1e-9, (z_m - origin[2]) / range_m)
    return horizons


@kernel
def _walls(
    panels: FloatArray, grid: FloatArray, origin: tuple[float, float, float], span_rad: float
) -> FloatArray:
    walls = np.full((int(2 * span_rad / PANEL_BIN_RAD) + 2, _PANELS_DEEP, 5), np.inf, np.float32)
    azimuths = (np.arange(len(walls)) + 0.5) * PANEL_BIN_RAD - span_rad
    cos, sin = np.cos(azimuths), np.sin(azimuths)
    for panel in panels:
        x0, y0 = panel[0] - origin[0], panel[1] - origin[1]
        x1, y1 = panel[2] - origin[0], panel[3] - origin[1]
        one, other = math.atan2(y0, x0), math.atan2(y1, x1)
        if abs(one - other) > math.pi:  # It crosses the line straight behind.
            continue
        first = max(round((min(one, other) + span_rad) / PANEL_BIN_RAD), 0)
        for i in range(first, min(round((max(one, other) + span_rad) / PANEL_BIN_RAD), len(walls))):
            range_m = (x0 * y1 - x1 * y0) / (cos[i] * (y1 - y0) - sin[i] * (x1 - x0))
            k = _PANELS_DEEP - 1
            if not 0 < range_m < walls[i, k, 0]:
                continue
            while k > 0 and walls[i, k - 1, 0] > range_m:
                for field in range(5):
                    walls[i, k, field] = walls[i, k - 1, field]
                k -= 1
            x_m, y_m = origin[0] + range_m * cos[i], origin[1] + range_m * sin[i]
            foot_m = sample(grid, x_m, y_m, HEIGHT) - origin[2]
            walls[i, k, 0] = range_m
            walls[i, k, 1] = (foot_m + panel[BOTTOM]) / range_m
            walls[i, k, 2] = (foot_m + panel[TOP]) / range_m
            walls[i, k, 3], walls[i, k, 4] = panel[BRIGHTNESS], panel[DEPTH]
    return walls


@kernel
def _cast(
    rays: Rays,
    outlook: Outlook,
    mount: Mount,
    ground: Ground,
    grid: FloatArray,
    noise: FloatArray,
) -> tuple[FloatArray, FloatArray, IntArray, FloatArray, BoolArray]:
    azimuths, slopes, lasers = rays
    origin, span_rad, cosines, sines, horizons, walls = outlook
    left, right, lifts_m = ground.left, ground.right, mount.laser_lift_m
    xyz, paved = np.empty((len(slopes), 3), np.float32), np.empty(len(slopes), np.bool_)
    ranges_m, surfaces, laser = np.empty_like(slopes), np.empty_like(slopes), np.empty_like(lasers)
    count = step = 0
    for i in range(len(slopes)):
        slope, cos, sin = slopes[i], cosines[i], sines[i]
        turned = max(azimuths[i] + span_rad, 0.0)
        range_m, step = ground_range(horizons, turned, slope, step)
        surface, is_paved = -1.0, False
        column = int(turned * (1 / PANEL_BIN_RAD))
        for k in range(_PANELS_DEEP):
            if walls[column, k, 0] >= range_m:
                break
            if walls[column, k, 1] <= slope <= walls[column, k, 2]:
                range_m = walls[column, k, 0] + walls[column, k, 4] * abs(noise[i, 1])
                surface = walls[column, k, 3] * max(1 + 0.25 * noise[i, 2], 0.1)
                break
        x_m, y_m = origin[0] + range_m * cos, origin[1] + range_m * sin
        if range_m < mount.blind_m or not in_view(x_m, y_m):
            continue
        if surface < 0:
            surface = sample(grid, x_m, y_m, SHADE)
            outside_m = sample(grid, x_m, y_m, OUTSIDE)
            is_paved = True
            rut = rut_share(-outside_m)
            if rut > 0:
                own_lane = abs(sample(grid, x_m, y_m, OFFSET)) < 2 * _RUT_M
                surface *= 1 - rut * (ground.ruts if own_lane else ground.other_ruts)
            if outside_m > 0:
                verge = left if sample(grid, x_m, y_m, OFFSET) > 0 else right
                beyond_m = outside_m - verge.shoulder_m
                is_paved = beyond_m < 0
                if is_paved:
                    in_gutter = beyond_m > -verge.gutter_m
                    surface *= verge.kerb_brightness if in_gutter else verge.shoulder_brightness
                else:
                    # Raised ground stops the ray early; if that is over the road, the kerb does.
                    on_land = beyond_m > verge.pavement_m
                    rise_m = verge.kerb_m + on_land * verge.land_roughness_m * abs(noise[i, 1])
                    early_m = range_m * min(rise_m / mount.height_m, 0.5)
                    there_m = sample(grid, x_m - early_m * cos, y_m - early_m * sin, OUTSIDE)
                    there_m -= verge.shoulder_m
                    range_m -= early_m * (beyond_m / (beyond_m - there_m) if there_m < 0 else 1.0)
                    if there_m < min(_KERBSTONE_M, verge.pavement_m):
                        surface *= verge.kerb_brightness
                    elif 0 <= there_m < verge.pavement_m:
                        surface *= verge.pavement_brightness
                    else:
                        surface *= verge.land_brightness * max(1 + 0.15 * noise[i, 2], 0.1)
        range_m += mount.range_noise_m * noise[i, 0]
        x_m, y_m = origin[0] + range_m * cos, origin[1] + range_m * sin
        if in_view(x_m, y_m):
            xyz[count, 0], xyz[count, 1] = x_m, y_m
            xyz[count, 2] = origin[2] + range_m * slope + lifts_m[lasers[i]]
            ranges_m[count], surfaces[count] = range_m, surface
            laser[count], paved[count] = lasers[i], is_paved
            count += 1
    return xyz[:count], ranges_m[:count], laser[:count], surfaces[:count], paved[:count]


@kernel
def ground_range(horizons: FloatArray, turned: float, slope: float, k: int) -> tuple[float, int]:
    """Returns the range to the ground, and its step, searching from the last ray's step `k`."""
    column = turned * (1 / _GROUND_BIN_RAD)
    i = int(column)
    share = column - i
    while True:
        near = horizons[i, k] + share * (horizons[i + 1, k] - horizons[i, k])
        far = horizons[i, k + 1] + share * (horizons[i + 1, k + 1] - horizons[i, k + 1])
        if slope > far:
            if k == len(_RANGES_M) - 2:
                return 1e3, k
            k += 1
        elif slope < near - 1e-12 and k > 0:
            k -= 1
        else:  # On a plane, the slope is linear in 1 / range.
            near_m, far_m = _RANGES_M[k], _RANGES_M[k + 1]
            weight = (far - slope) * far_m + (slope - near) * near_m
            return near_m * far_m * (far - near) / weight, k


@kernel
def rut_share(in_lane_m: float) -> float:
    """Returns 1 in the middle of a wheel track, and less than 0 beside it."""
    return 1 - abs(_RUT_M - in_lane_m) / _RUT_HALF_WIDTH_M


@kernel
def in_view(x_m: float, y_m: float) -> bool:
    """Says whether a point lies in the view or its margin."""
    return -MARGIN_M < x_m < AHEAD_M + MARGIN_M and abs(y_m) < SIDE_M + MARGIN_M

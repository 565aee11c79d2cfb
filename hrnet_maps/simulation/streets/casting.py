"""Where rays hit a `Land`. Off the road they are followed down, over kerbs and into the grass."""

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel, lean_kernel
from hrnet_maps.simulation import casting
from hrnet_maps.simulation.casting import Hits, Mount, Outlook
from hrnet_maps.simulation.sensors import Rays
from hrnet_maps.simulation.streets.land import (
    ALONG,
    BEYOND,
    BRIGHTNESS,
    END,
    IN_LANE,
    KERB,
    LIFT,
    PLOT,
    ROUGHNESS,
    RUTS,
    STREAK_M,
    STREAKS,
    Gutter,
    Land,
)
from hrnet_maps.simulation.terrain import HEIGHT, SHADE, between, cell_of

_TALLEST_M = 0.3  # A ray is followed from this height above the smooth ground...
_DROP_M, _DROPS = 0.075, 7  # ...in steps down, and then the step that hits is halved.
_HALVINGS = 4
_CLOSE_M = 0.004  # A first guess that is this near to the ground spares the steps.
_OPAQUE_M, _MOST_POROUS = 0.2, 0.3  # Deeper foliage lets some rays through.


def cast(
    rays: Rays,
    span_rad: float,
    mount: Mount,
    land: Land,
    grid: FloatArray,
    panels: FloatArray,
    noise: FloatArray,
) -> Hits:
    """Like `casting.cast`, for the grid that `Land.seen_from` gives."""
    outlook = casting.look_out(rays, span_rad, mount, grid, panels)
    return Hits(*_cast(rays, outlook, mount, grid, land.bands, land.gutter, land.streaks, noise))


@kernel
def _cast(
    rays: Rays,
    outlook: Outlook,
    mount: Mount,
    grid: FloatArray,
    bands: FloatArray,
    gutter: Gutter,
    streaks: FloatArray,
    noise: FloatArray,
) -> tuple[FloatArray, FloatArray, IntArray, FloatArray, BoolArray]:
    azimuths, slopes, lasers = rays
    origin, span_rad, cosines, sines, horizons, walls = outlook
    lifts_m = mount.laser_lift_m
    xyz, paved = np.empty((len(slopes), 3), np.float32), np.empty(len(slopes), np.bool_)
    ranges_m, surfaces, laser = np.empty_like(slopes), np.empty_like(slopes), np.empty_like(lasers)
    count = step = 0
    for i in range(len(slopes)):
        slope, cos, sin = float(slopes[i]), float(cosines[i]), float(sines[i])
        turned = max(azimuths[i] + span_rad, 0.0)
        range_m, step = casting.ground_range(horizons, turned, slope, step)
        metres_per_drop = min(range_m / mount.height_m, 30.0)
        highest_m = range_m - _TALLEST_M * metres_per_drop

        wall_m, surface, is_paved = np.inf, 1.0, False
        column = int(turned * (1 / casting.PANEL_BIN_RAD))
        for k in range(walls.shape[1]):
            near_m, depth_m = walls[column, k, 0], walls[column, k, 4]
            if near_m >= range_m:
                break
            top = walls[column, k, 2] + 0.3 * depth_m * noise[i, 2] / near_m
            luck = abs(1e3 * noise[i, 0] * (k + 1)) % 1
            if walls[column, k, 1] <= slope <= top and luck >= min(
                depth_m - _OPAQUE_M, _MOST_POROUS
            ):
                wall_m = near_m + depth_m * abs(noise[i, 1])
                surface = walls[column, k, 3] * max(1 + 0.25 * noise[i, 2], 0.1)
                break

        ray = (origin[0], origin[1], origin[2], cos, sin, slope)
        x_m, y_m = origin[0] + highest_m * cos, origin[1] + highest_m * sin
        if highest_m < wall_m and casting.in_view(max(x_m, 0.0) if cos > 0 else x_m, y_m):
            tuft = 0.6 * abs(noise[i, 1])
            range_m = _follow(grid, bands, gutter, ray, range_m, metres_per_drop, tuft)
        range_m = min(range_m, wall_m)
        x_m, y_m = origin[0] + range_m * cos, origin[1] + range_m * sin
        if range_m < mount.blind_m or not casting.in_view(x_m, y_m):
            continue
        if range_m < wall_m:
            surface, is_paved = _brightness(grid, bands, gutter, streaks, x_m, y_m, noise[i, 2])
        range_m += mount.range_noise_m * noise[i, 0]
        x_m, y_m = origin[0] + range_m * cos, origin[1] + range_m * sin
        if casting.in_view(x_m, y_m):
            xyz[count, 0], xyz[count, 1] = x_m, y_m
            xyz[count, 2] = origin[2] + range_m * slope + lifts_m[lasers[i]]
            ranges_m[count], surfaces[count] = range_m, surface
            laser[count], paved[count] = lasers[i], is_paved
            count += 1
    return xyz[:count], ranges_m[:count], laser[:count], surfaces[:count], paved[:count]


_Ray = tuple[float, float, float, float, float, float]  # x, y, z, cos, sin, slope.


@lean_kernel
def _follow(
    grid: FloatArray,
    bands: FloatArray,
    gutter: Gutter,
    ray: _Ray,
    smooth_m: float,
    metres_per_drop: float,
    tuft: float,
) -> float:
    """Returns the range to the ground, given that to the ground without its steps and grass."""
    above_m, beyond_m = _clearance(grid, bands, gutter, ray, smooth_m, tuft)
    near_m = smooth_m - _TALLEST_M * metres_per_drop
    guess_m = smooth_m + above_m * metres_per_drop
    if beyond_m < near_m - smooth_m:  # It has only the road beneath it.
        return guess_m
    if beyond_m < 0 and _clearance(grid, bands, gutter, ray, near_m, tuft)[1] < 0:
        return guess_m
    if beyond_m > 0 and abs(_clearance(grid, bands, gutter, ray, guess_m, tuft)[0]) < _CLOSE_M:
        return guess_m
    near_above_m = far_above_m = _TALLEST_M
    far_m = near_m
    for _ in range(_DROPS):
        near_m, near_above_m = far_m, far_above_m
        far_m += _DROP_M * metres_per_drop
        far_above_m = _clearance(grid, bands, gutter, ray, far_m, tuft)[0]
        if far_above_m <= 0:
            break
    else:
        return np.inf
    for _ in range(_HALVINGS):
        middle_m = (near_m + far_m) / 2
        above_m = _clearance(grid, bands, gutter, ray, middle_m, tuft)[0]
        if above_m > 0:
            near_m, near_above_m = middle_m, above_m
        else:
            far_m, far_above_m = middle_m, above_m
    return near_m + (far_m - near_m) * near_above_m / (near_above_m - far_above_m)


@lean_kernel
def _clearance(
    grid: FloatArray, bands: FloatArray, gutter: Gutter, ray: _Ray, range_m: float, tuft: float
) -> tuple[float, float]:
    """Returns how far a point of a ray is above the ground, and how far beyond the road's edge."""
    u, v = cell_of(ray[0] + range_m * ray[3], ray[1] + range_m * ray[4])
    beyond_m = between(grid, u, v, BEYOND)
    above_m = ray[2] + range_m * ray[5] - between(grid, u, v, HEIGHT)
    if beyond_m < 0:
        return above_m + gutter.depth_m * (beyond_m > -gutter.width_m), beyond_m
    plot, band = _band_at(grid, bands, u, v, beyond_m)
    above_m -= between(grid, u, v, KERB) * min(beyond_m / gutter.face_m, 1.0)
    return above_m - bands[plot, band, LIFT] - bands[plot, band, ROUGHNESS] * tuft, beyond_m


@lean_kernel
def _brightness(
    grid: FloatArray,
    bands: FloatArray,
    gutter: Gutter,
    streaks: FloatArray,
    x_m: float,
    y_m: float,
    noise: float,
) -> tuple[float, bool]:
    """Returns the ground's brightness, and whether it is road."""
    u, v = cell_of(x_m, y_m)
    beyond_m, shade = between(grid, u, v, BEYOND), between(grid, u, v, SHADE)
    if beyond_m < -gutter.width_m:
        along, across = between(grid, u, v, ALONG), -beyond_m / STREAK_M
        shade *= between(streaks, along % STREAKS, across % STREAKS, 0)
        rut = casting.rut_share(between(grid, u, v, IN_LANE))
        return shade * (1 - max(rut, 0.0) * between(grid, u, v, RUTS)), True
    if beyond_m < 0:
        return shade * gutter.brightness, True
    plot, band = _band_at(grid, bands, u, v, beyond_m)
    speckle = min(20 * bands[plot, band, ROUGHNESS], 0.18)
    return shade * bands[plot, band, BRIGHTNESS] * max(1 + speckle * noise, 0.1), False


@lean_kernel
def _band_at(
    grid: FloatArray, bands: FloatArray, u: float, v: float, beyond_m: float
) -> tuple[int, int]:
    plot, band = int(grid[int(u + 0.5), int(v + 0.5), PLOT]), 0
    while beyond_m >= bands[plot, band, END]:
        band += 1
    return plot, band

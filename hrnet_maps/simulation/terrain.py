"""The ground in view, as a coarse grid. Interpolating a distance keeps the kerbs sharp."""

import math
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M
from hrnet_maps.simulation.contours import outlines
from hrnet_maps.simulation.draws import chance, log_uniform, noise
from hrnet_maps.simulation.road import outside_m

MARGIN_M = 1.0  # Returns are kept this far outside the view.
CELL_M = 0.5
_FIRST_X_M, _FIRST_Y_M = -2 * MARGIN_M, -SIDE_M - 2 * MARGIN_M
FIRST = complex(_FIRST_X_M, _FIRST_Y_M)
CELLS = round((AHEAD_M + 4 * MARGIN_M) / CELL_M) + 1
_FARTHEST_M = 6.0  # Distances from the lanes are capped here.
_BLOTCH_CELLS = 5

# The layers of the grid.
OUTSIDE, HEIGHT, SHADE, OFFSET = range(4)


class Verge(NamedTuple):
    """One side of the road, outwards: shoulder, gutter, kerb, pavement, and the land beyond.

    Brightness is in units of asphalt's; roughness is the scatter of heights.
    """

    shoulder_m: float
    shoulder_brightness: float
    gutter_m: float
    kerb_m: float
    kerb_brightness: float
    pavement_m: float
    pavement_brightness: float
    land_brightness: float
    land_roughness_m: float
    land_slope: float


class Ground(NamedTuple):
    """The lie of the land under the sensor, and the look of its asphalt.

    Attributes:
        pitch: Rise per metre ahead: the road's slope less the sensor's pitch.
        roll: Rise per metre to the left.
        sag: Change of `pitch` per metre; negative on a crest.
        camber: Fall per metre on both sides of the crown.
        crown_m: Offset of the crown from the car's route.
        waves_m: Height of the road's unevenness.
        blotches: Standard deviation of asphalt's brightness from place to place.
        polish: How much darker traffic has made the middle of a lane.
        ruts: How much darker again the two wheel tracks of the car's lane are.
        other_ruts: Likewise for the other lanes.
        lane_shades: [lane] brightness.
        left: The verge on that side of the route.
        right: The other.
    """

    pitch: float
    roll: float
    sag: float
    camber: float
    crown_m: float
    waves_m: float
    blotches: float
    polish: float
    ruts: float
    other_ruts: float
    lane_shades: FloatArray
    left: Verge
    right: Verge


def draw_ground(random: np.random.Generator, lanes: int) -> Ground:
    """Returns a ground for a road with so many lanes."""
    tilt = 0.025 if chance(random, 0.2) else 0.008
    kerbed = chance(random, 0.55)
    ruts = random.uniform(-0.15, 0.55) if chance(random, 0.6) else 0.0
    return Ground(
        pitch=random.normal(0, tilt),
        roll=random.normal(0, tilt),
        sag=random.normal(0, 8e-4 if chance(random, 0.2) else 2e-4),
        camber=random.uniform(0, 0.04),
        crown_m=random.uniform(-5, 6),
        waves_m=random.uniform(0, 0.012),
        blotches=random.uniform(0.02, 0.14),
        polish=random.uniform(-0.1, 0.35) if chance(random, 0.6) else 0.0,
        ruts=ruts,
        other_ruts=ruts * random.uniform(0.1, 1.1),
        lane_shades=np.exp(random.normal(0, log_uniform(random, 0.03, 0.35), lanes)),
        left=_draw_verge(random, kerbed ^ chance(random, 0.15)),
        right=_draw_verge(random, kerbed ^ chance(random, 0.15)),
    )


def _draw_verge(random: np.random.Generator, kerbed: bool) -> Verge:
    return Verge(
        shoulder_m=random.uniform(0.18, 0.9) if chance(random, 0.6) else random.uniform(0.9, 3.2),
        shoulder_brightness=log_uniform(random, 0.8, 1.4) if chance(random, 0.4) else 1.0,
        gutter_m=random.uniform(0.2, 0.5) if kerbed and chance(random, 0.25) else 0.0,
        kerb_m=random.uniform(0.05, 0.22) if kerbed else random.uniform(0, 0.04),
        kerb_brightness=log_uniform(random, 0.9, 4.5),
        pavement_m=log_uniform(random, 0.3, 6) if kerbed and chance(random, 0.8) else 0.0,
        pavement_brightness=log_uniform(random, 0.8, 2.5),
        land_brightness=log_uniform(random, 0.8, 4),
        land_roughness_m=log_uniform(random, 0.008, 0.12),
        land_slope=random.normal(0, 0.12 if chance(random, 0.4) else 0.02),
    )


def survey(
    random: np.random.Generator, ground: Ground, segments: FloatArray, route: FloatArray
) -> FloatArray:
    """Returns the [x, y, layer] grid for lanes (`segments_of`) and a [point, xy] route."""
    grid = np.empty((CELLS, CELLS, 4), np.float32)
    _pave(grid, segments, ground.lane_shades)
    knots = CELLS // _BLOTCH_CELLS + 2
    blotches = noise(random, knots**2).reshape(knots, knots, 3)
    _shape(grid, ground, route_y(route, _FIRST_X_M + CELL_M * np.arange(CELLS)), blotches)
    return grid


def edges_of(ground: Ground, grid: FloatArray) -> list[FloatArray]:
    """Returns the [point, xy] lines at which the shoulders of a surveyed grid end."""
    shoulder_m = np.where(grid[..., OFFSET] > 0, ground.left.shoulder_m, ground.right.shoulder_m)
    return outlines(grid[..., OUTSIDE] - shoulder_m, FIRST, CELL_M, CELL_M)


def route_y(route: FloatArray, x_m: FloatArray) -> FloatArray:
    """Returns the y at which a [point, xy] route first reaches each x."""
    return np.interp(x_m, np.maximum.accumulate(route[:, 0]), route[:, 1])


@kernel
def _pave(grid: FloatArray, segments: FloatArray, lane_shades: FloatArray) -> None:
    """Fills in each cell's distance from the nearest lane, and that lane's brightness."""
    nearest_m = np.full((CELLS, CELLS), _FARTHEST_M)
    shades = np.ones((CELLS, CELLS))
    for i in range(len(segments)):
        reach_m = _FARTHEST_M + segments[i, 4]
        rows = span(segments[i, 0] - _FIRST_X_M, segments[i, 2] - _FIRST_X_M, reach_m / 2, CELLS)
        columns = span(segments[i, 1] - _FIRST_Y_M, segments[i, 3] - _FIRST_Y_M, reach_m, CELLS)
        if abs(segments[i, 3] - segments[i, 1]) > 0.4 * abs(segments[i, 2] - segments[i, 0]):
            rows = span(segments[i, 0] - _FIRST_X_M, segments[i, 2] - _FIRST_X_M, reach_m, CELLS)
        shade = lane_shades[int(segments[i, 6])]
        for row in range(*rows):
            for column in range(*columns):
                x_m, y_m = _FIRST_X_M + row * CELL_M, _FIRST_Y_M + column * CELL_M
                distance_m = outside_m(segments, i, x_m, y_m)
                if distance_m < nearest_m[row, column]:
                    nearest_m[row, column], shades[row, column] = distance_m, shade
    grid[:, :, OUTSIDE], grid[:, :, SHADE] = nearest_m, shades


@kernel
def span(one_m: float, other_m: float, reach_m: float, cells: int) -> tuple[int, int]:
    """Returns the range of cells within reach of a stretch, measured from the first cell."""
    first, last = min(one_m, other_m) - reach_m, max(one_m, other_m) + reach_m
    return max(int(first / CELL_M), 0), min(int(last / CELL_M) + 2, cells)


@kernel
def _shape(grid: FloatArray, ground: Ground, route_y_m: FloatArray, blotches: FloatArray) -> None:
    """Fills in the heights, short of the kerbs' steps, and stains the asphalt."""
    crown_m = ground.crown_m
    for row in range(CELLS):
        x_m = _FIRST_X_M + row * CELL_M
        for column in range(CELLS):
            y_m = _FIRST_Y_M + column * CELL_M
            offset_m = y_m - route_y_m[row]
            verge = ground.left if offset_m > 0 else ground.right
            distance_m = grid[row, column, OUTSIDE]
            land_m = max(distance_m - verge.shoulder_m - verge.pavement_m, 0.0)
            fall_m = min(math.sqrt((offset_m - crown_m) ** 2 + 1), 12.0) - math.sqrt(crown_m**2 + 1)
            u, v = row / _BLOTCH_CELLS, column / _BLOTCH_CELLS
            height_m = (ground.pitch + ground.sag * x_m / 2) * x_m + ground.roll * y_m
            height_m += verge.land_slope * land_m - ground.camber * fall_m
            height_m += (ground.waves_m + 0.015 * land_m) * between(blotches, u, v, 0)
            stain = ground.blotches * (2 if land_m > 0 else 1) * between(blotches, u, v, 1)
            polish = ground.polish * min(max(-distance_m - 0.1, 0.0), 0.8) / 0.8
            shade = grid[row, column, SHADE] if distance_m < verge.shoulder_m + 1 else 1.0
            grid[row, column, SHADE] = shade * max(1 + stain, 0.3) * (1 - polish)
            grid[row, column, HEIGHT], grid[row, column, OFFSET] = height_m, offset_m


@kernel
def sample(grid: FloatArray, x_m: float, y_m: float, layer: int) -> float:
    """Returns a layer's value at a point. Beyond the grid it is that of the border."""
    u, v = cell_of(x_m, y_m)
    return between(grid, u, v, layer)


@kernel
def cell_of(x_m: float, y_m: float) -> tuple[float, float]:
    """Returns the row and column of a point, with their fractions, or of the nearest border."""
    u = min(max((x_m - _FIRST_X_M) / CELL_M, 0.0), CELLS - 1.001)
    return u, min(max((y_m - _FIRST_Y_M) / CELL_M, 0.0), CELLS - 1.001)


@kernel
def between(grid: FloatArray, u: float, v: float, layer: int) -> float:
    """Returns a layer's value at a fractional row and column."""
    # Unsigned indices spare Numba its checks for negative ones.
    i, j, k, one = np.uint32(u), np.uint32(v), np.uint32(layer), np.uint32(1)
    near = grid[i, j, k] + (v - j) * (grid[i, j + one, k] - grid[i, j, k])
    far = grid[i + one, j, k] + (v - j) * (grid[i + one, j + one, k] - grid[i + one, j, k])
    return near + (u - i) * (far - near)

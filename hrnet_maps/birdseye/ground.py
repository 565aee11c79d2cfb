"""Finds the ground in a sweep, and tells it from what stands on it.

A plane is fitted to the lowest points of 1 m cells near the car. The surface then grows outwards
from the car through the cells that continue it, which follows camber and hills and passes under
vehicles. Only differences of height are used, so the sensor may sit at any height.
"""

import dataclasses

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel

_CELL_M = 1.0
_LAYER_M = 0.12  # Points this close to the lowest of their cell lie on one surface with it.
_OWN_CAR_M = 2.5  # Nearer returns may come from the car's own roof and bonnet.
_STEP_UP_M, _STEP_DOWN_M = 0.12, 0.25  # Between neighbouring cells of ground...
_SLOPE, _LONGEST_GAP_M = 0.08, 8.0  # ...plus this much for each metre without returns.
_GROUND_FROM_M, _GROUND_TO_M = -0.35, 0.22  # Pavements count as ground.
_STANDING_FROM_M, _STANDING_TO_M = 0.3, 2.0  # Branches and bridges are higher.
_RIDGE = np.diag([1e-12, 1e-3, 1e-3])  # Keeps the plane's fit solvable with a single cell.
_FOOT_M = 0.2  # Returns in a square this wide under something standing are its foot.


@dataclasses.dataclass(frozen=True, eq=False)
class Ground:
    """Where points lie relative to the ground.

    Attributes:
        height_m: [point] above the smoothed ground.
        on_ground: [point] whether it is road, pavement or verge.
        standing: [point] whether it is part of a vehicle, wall, pole or bush.
        z_at_car_m: The ground's z at x = y = 0.
        surface_z_m: [x, y] the ground's z in the middle of each cell.
        side_m: How far to the right of the car the cells begin.
    """

    height_m: FloatArray
    on_ground: BoolArray
    standing: BoolArray
    z_at_car_m: float
    surface_z_m: FloatArray
    side_m: float

    def drape(self, xy: FloatArray) -> FloatArray:
        """Returns [point, xyz] on the ground, for [point, xy]."""
        last = (np.array(self.surface_z_m.shape) - 1) * _CELL_M - (0, self.side_m)
        inside = np.zeros((len(xy), 3), np.float32)
        inside[:, :2] = np.clip(xy, (0, -self.side_m), last)
        return np.column_stack([xy, -_heights(inside, self.surface_z_m, self.side_m)])


def find_ground(xyz: FloatArray, ahead_m: float, side_m: float) -> Ground:
    """Classifies [point, xyz] float32 points, all with 0 <= x <= ahead_m and |y| <= side_m."""
    ahead_m, side_m = float(ahead_m), float(side_m)  # One compiled signature.
    level, cluttered = _lowest_layers(xyz, ahead_m, side_m)
    x, y = np.indices(level.shape) * _CELL_M + _CELL_M / 2
    y -= side_m
    level[np.hypot(x, y) < _OWN_CAR_M] = np.inf
    z_at_car, along, across = _fit_plane(x.ravel(), y.ravel(), level.ravel(), cluttered.ravel())
    plane = z_at_car + along * x + across * y
    outwards = np.argsort((x + np.abs(y)).ravel(), kind="stable")
    surface = plane + _smooth(*_grow(level - plane, cluttered, outwards))
    height = _heights(xyz, surface, side_m)
    return Ground(
        height, *_classify(xyz, height, ahead_m, side_m), float(z_at_car), surface, side_m
    )


@kernel
def _lowest_layers(xyz: FloatArray, ahead_m: float, side_m: float) -> tuple[FloatArray, BoolArray]:
    """Returns [x, y] the z of each cell's lowest layer (or inf), and whether more stands there."""
    shape = (int(ahead_m / _CELL_M) + 2, int(2 * side_m / _CELL_M) + 2)
    lowest = np.full(shape, np.inf)
    for point in range(len(xyz)):
        i, j = int(xyz[point, 0] / _CELL_M), int((xyz[point, 1] + side_m) / _CELL_M)
        lowest[i, j] = min(lowest[i, j], xyz[point, 2])
    total, weight, cluttered = np.zeros(shape), np.full(shape, 1e-9), np.zeros(shape, np.bool_)
    for point in range(len(xyz)):
        i, j = int(xyz[point, 0] / _CELL_M), int((xyz[point, 1] + side_m) / _CELL_M)
        above = xyz[point, 2] - lowest[i, j]
        if above < _LAYER_M:
            total[i, j] += above * (_LAYER_M - above)
            weight[i, j] += _LAYER_M - above
        elif _STANDING_FROM_M < above < _STANDING_TO_M:
            cluttered[i, j] = True
    return lowest + total / weight, cluttered


def _fit_plane(x: FloatArray, y: FloatArray, z: FloatArray, cluttered: BoolArray) -> FloatArray:
    """Returns (z at the car, slope in x, slope in y) of the plane that the car drives on."""
    plane = np.zeros(3)
    cells = np.flatnonzero(np.isfinite(z))
    if len(cells) == 0:
        return plane
    x, y, z = x[cells], y[cells], z[cells]
    fall_off = (1 + np.square(np.square(x / 15))) * (1 + np.square(np.square(y / 5)))
    trust = np.where(cluttered[cells], 0.05, 1.0) / fall_off
    plane[0] = np.sum(trust * z) / np.sum(trust)
    terms = np.stack([np.ones_like(x), x, y])
    # Geman-McClure weights on a shrinking scale. Roofs lie above the ground and nothing lies
    # below it, so points above are doubted sooner.
    for scale_m in (2.0, 1.0, 0.6, 0.4, 0.25, 0.15, 0.15):
        above = z - plane @ terms
        weighted = terms * (trust / (1 + (np.maximum(2 * above, -above) / scale_m) ** 2) ** 2)
        plane += np.linalg.solve(weighted @ terms.T + _RIDGE, weighted @ above)
    return plane


@kernel
def _grow(
    level: FloatArray, cluttered: BoolArray, outwards: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Returns [x, y] the ground's height above the plane, and metres to where it was seen."""
    rows, columns = level.shape
    relief, gap = np.zeros(level.shape), np.full(level.shape, np.inf)
    for cell in outwards:
        i, j = divmod(cell, columns)
        total, weight, nearest = 0.0, 1e-9, _LONGEST_GAP_M
        for k in range(max(i - 1, 0), min(i + 2, rows)):
            for m in range(max(j - 1, 0), min(j + 2, columns)):
                trust = 1 / (1 + gap[k, m] ** 2)
                total += trust * relief[k, m]
                weight += trust
                nearest = min(nearest, gap[k, m])
        expected = total / weight
        # In a cluttered cell the lowest point may be a bumper, so it gets no slack upwards.
        up = _STEP_UP_M + (0.0 if cluttered[i, j] else _SLOPE * nearest)
        if -_STEP_DOWN_M - _SLOPE * nearest < level[i, j] - expected < up:
            relief[i, j], gap[i, j] = level[i, j], 0.0
        else:
            relief[i, j], gap[i, j] = expected, nearest + _CELL_M
    return relief, gap


@kernel
def _smooth(relief: FloatArray, gap: FloatArray) -> FloatArray:
    """Averages over 5 x 5 cells, so that kerbs stand out. Guessed cells count for little."""
    rows, columns = relief.shape
    trust = 1 / (1 + 20 * gap)
    smooth = np.empty_like(relief)
    for i in range(rows):
        for j in range(columns):
            total, weight = 0.0, 0.0
            for k in range(max(i - 2, 0), min(i + 3, rows)):
                for m in range(max(j - 2, 0), min(j + 3, columns)):
                    share = trust[k, m] * ((3 - abs(k - i)) * (3 - abs(m - j)))
                    total += share * relief[k, m]
                    weight += share
            smooth[i, j] = total / weight
    return smooth


@kernel
def _heights(xyz: FloatArray, surface: FloatArray, side_m: float) -> FloatArray:
    """Returns [point] heights above a surface that is given at the cells' centres."""
    height = np.empty(len(xyz), np.float32)
    for point in range(len(xyz)):
        u, v = xyz[point, 0] / _CELL_M - 0.5, (xyz[point, 1] + side_m) / _CELL_M - 0.5
        i, j = int(u), int(v)  # Towards zero, so the first half cell is extrapolated.
        near = surface[i, j] + (v - j) * (surface[i, j + 1] - surface[i, j])
        far = surface[i + 1, j] + (v - j) * (surface[i + 1, j + 1] - surface[i + 1, j])
        height[point] = xyz[point, 2] - (near + (u - i) * (far - near))
    return height


@kernel
def _classify(
    xyz: FloatArray, height_m: FloatArray, ahead_m: float, side_m: float
) -> tuple[BoolArray, BoolArray]:
    """Returns [point] which are on the ground, and which are standing."""
    standing = (height_m > _STANDING_FROM_M) & (height_m < _STANDING_TO_M)
    on_ground = (height_m > _GROUND_FROM_M) & (height_m < _GROUND_TO_M)
    per_m = 1 / _FOOT_M
    covered = np.zeros((int(ahead_m * per_m) + 2, int(2 * side_m * per_m) + 2), np.bool_)
    for point in range(len(xyz)):
        if standing[point]:
            covered[int(xyz[point, 0] * per_m), int((xyz[point, 1] + side_m) * per_m)] = True
    for point in range(len(xyz)):
        if covered[int(xyz[point, 0] * per_m), int((xyz[point, 1] + side_m) * per_m)]:
            on_ground[point] = False
    return on_ground, standing

"""Measures how bright each ground return is, in a way that is the same for every sensor.

The lasers of one sensor can differ by as much as paint differs from asphalt. So a return is
compared only with its neighbours on the same ring, and the difference is stated in units of the
sweep's own noise. Rings are recovered from elevation angles: neither the order of the points nor
a laser number is used. A cloud without rings simply gets neighbours at the same range.
"""

from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import inner_kernel, kernel

_SENSOR_HEIGHT_M = 1.8  # Assumed. Another height relabels the rings, and hardly bends them.
_RING_STEP = 0.002  # In the tangent of the angle below the horizon: a third of KITTI's spacing.
_HIGHEST_RING, _RINGS = -0.1, 400
_SECTORS = 256  # Over the half circle ahead.
_SECTOR_RAD = np.pi / _SECTORS
_AROUND_M = 2.0  # The surface around a return: this far along its ring, to each side.
_BESIDE_FROM_M, _BESIDE_TO_M = 0.12, 0.5  # The surface beside a painted line.
_STEP_WITHIN_M, _TEXTURE_WITHIN_M = 1.0, 0.1  # Along a ring, to each side.
_CLIP = 2.0  # In units of noise: anything brighter may be paint, and is not background.


class Rings(NamedTuple):
    """Where ground returns lie in the scan. Arrays are [point].

    Attributes:
        ring: Counted downwards, with a fraction.
        sector: Along the ring.
        sectors_per_m: How many sectors make a metre there.
    """

    ring: FloatArray
    sector: IntArray
    sectors_per_m: FloatArray


def find_rings(xyz: FloatArray, ground_z_m: float) -> Rings:
    """Places [point, xyz] float32 ground returns with x >= 0, given the z under the sensor."""
    x, y, z = np.ascontiguousarray(xyz.T)
    range_m = np.maximum(np.sqrt(x * x + y * y), 0.5)
    below_horizon = (ground_z_m + _SENSOR_HEIGHT_M - z) / range_m
    ring = np.clip((below_horizon - _HIGHEST_RING) / _RING_STEP, 0, _RINGS - 2)
    sector = np.minimum((np.arctan2(x, y) / _SECTOR_RAD).astype(np.int32), _SECTORS - 1)
    return Rings(ring, np.maximum(sector, 0), 1 / (_SECTOR_RAD * range_m))


def ring_contrast(rings: Rings, intensity: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Compares the [point] intensities of ground returns, on any scale, with their neighbours'.

    Returns:
        Two [point] arrays in units of the noise. `excess` is the brightness over the surface
        around. `ridge` is the brightness over the brighter of the two sides, so it is large on a
        line and not at the edge of a bright verge.
    """
    if len(intensity) == 0 or intensity.min() == intensity.max():
        return np.zeros(len(intensity), np.float32), np.zeros(len(intensity), np.float32)
    return _contrast((intensity - intensity.min()) / np.ptp(intensity), *rings)


def ring_relief(rings: Rings, height_m: FloatArray) -> list[FloatArray]:
    """Compares [point] heights along each ring, which removes each laser's own error of height.

    Returns:
        [point] metres above the ring's mean nearby, and [point] metres from its next neighbours'.
    """
    sums, counts = (_running_sums(x, *rings[:2]) for x in (height_m, np.ones_like(height_m)))
    return list(_relief(height_m, sums, counts, *rings))


def _contrast(
    value: FloatArray, ring: FloatArray, sector: IntArray, sectors_per_m: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Finds each return's background twice: the second time without the paint."""
    counts = _running_sums(np.ones_like(value), ring, sector)
    sums = _running_sums(value, ring, sector)
    excess, ridge = _compare(value, sums, counts, ring, sector, sectors_per_m)
    paint = np.maximum(ridge - np.float32(_CLIP * _noise(excess)), np.float32(0))
    sums = _running_sums(value - paint, ring, sector)
    excess, ridge = _compare(value, sums, counts, ring, sector, sectors_per_m)
    per_noise = np.float32(1 / _noise(excess))
    return excess * per_noise, ridge * per_noise


@kernel
def _compare(
    value: FloatArray,
    sums: FloatArray,
    counts: FloatArray,
    ring: FloatArray,
    sector: IntArray,
    sectors_per_m: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Returns [point] each value less the mean around it, and less the brighter side's mean."""
    excess, ridge = np.empty_like(value), np.empty_like(value)
    for point in range(len(value)):
        row, at = int(ring[point] + 0.5), sector[point]
        reach = int(_AROUND_M * sectors_per_m[point]) + 2
        near = int(_BESIDE_FROM_M * sectors_per_m[point]) + 1
        far = int(_BESIDE_TO_M * sectors_per_m[point]) + 2
        around = _mean(sums, counts, row, at - reach, at + reach, 0.0)
        left = _mean(sums, counts, row, at - far, at - near, around)
        right = _mean(sums, counts, row, at + near, at + far, around)
        excess[point] = value[point] - around
        ridge[point] = value[point] - max(left, right)
    return excess, ridge


@kernel
def _relief(
    height_m: FloatArray,
    sums: FloatArray,
    counts: FloatArray,
    ring: FloatArray,
    sector: IntArray,
    sectors_per_m: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    step_m, texture_m = np.empty_like(height_m), np.empty_like(height_m)
    for point, own_m in enumerate(height_m):
        row, at = int(ring[point] + 0.5), sector[point]
        far = int(_STEP_WITHIN_M * sectors_per_m[point]) + 2
        near = int(_TEXTURE_WITHIN_M * sectors_per_m[point]) + 1
        step_m[point] = own_m - _mean(sums, counts, row, at - far, at + far, 0.0)
        texture_m[point] = abs(own_m - _mean(sums, counts, row, at - near, at + near, 0.0))
    return step_m, texture_m


@kernel
def _running_sums(value: FloatArray, ring: FloatArray, sector: IntArray) -> FloatArray:
    """Returns [sector + 1, ring] the sum of the values in all earlier sectors."""
    sums = np.zeros((_SECTORS + 1, _RINGS), np.float32)
    for point in range(len(value)):
        row = int(ring[point])
        upper = (ring[point] - row) * value[point]
        sums[sector[point] + 1, row] += value[point] - upper
        sums[sector[point] + 1, row + 1] += upper
    for at in range(_SECTORS):
        before, after = sums[at], sums[at + 1]
        for row in range(_RINGS):
            after[row] += before[row]
    return sums


@inner_kernel
def _mean(
    sums: FloatArray, counts: FloatArray, row: int, first: int, last: int, if_empty: float
) -> float:
    """Returns the mean value in the sectors `first` to `last` of a ring."""
    start, stop = min(max(first, 0), _SECTORS), min(max(last + 1, 0), _SECTORS)
    count = counts[stop, row] - counts[start, row]
    lacking = max(0.5 - count, 0.0)
    return (sums[stop, row] - sums[start, row] + lacking * if_empty) / (count + lacking)


@kernel
def _noise(excess: FloatArray) -> float:
    """Estimates a standard deviation that ignores paint, and survives quantised intensities."""
    limit, mean, floor = np.inf, 0.0, 1e-5
    for _ in range(4):
        total = 0.0
        for value in excess:
            total += min(abs(value), limit)
        mean = total / len(excess)
        floor = max(floor, 0.3 * mean)  # Where asphalt has no noise, rounding must not become it.
        limit = 2.5 * mean
    return 1.3 * max(mean, floor)

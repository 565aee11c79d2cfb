"""A heat map as a few hundred points of equal mass, and geometry on such points.

Points are [2, point] arrays of (column, row), a layout in which loops over points vectorise.
"""

import functools

import numba
import numpy as np

from drivecore.arrays import FloatArray, IntArray

POINTS = 256

FLOOR = 0.25
"""Cells with less than this multiple of the uniform probability are a softmax's diffuse floor."""

kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})
"""Compiles a function. Sums may be reordered, which is what lets them vectorise."""

_SOFTNESS_CELLS = 0.7
_MEDIAN_ROUNDS = 12
_R2 = (0.7548776662466927, 0.5698402909980532)  # Strides of an evenly spread 2D sequence.


@functools.lru_cache(maxsize=8)
def z_order(rows: int, columns: int) -> IntArray:
    """Returns a grid's flat cells along the Z curve, on which neighbours stay together."""
    row, column = np.indices((rows, columns)).reshape(2, -1)
    code = np.zeros_like(row)
    for bit in range(max(rows, columns).bit_length()):
        code |= (column >> bit & 1) << 2 * bit | (row >> bit & 1) << 2 * bit + 1
    return np.argsort(code).astype(np.uint32)


@kernel
def scatter(heat: FloatArray, order: IntArray) -> FloatArray:
    """Returns [2, POINTS] a systematic sample of the mass above the floor.

    Args:
        heat: [row, column] probabilities that sum to 1.
        order: The grid's `z_order`, along which the sample is stratified.
    """
    flat, floor = heat.ravel(), FLOOR / heat.size
    total = 0.0
    for cell in range(len(flat)):
        total += flat[cell] if flat[cell] > floor else 0.0
    points = np.empty((2, POINTS))
    count, mass, due = 0, 0.0, 0.5 * total / POINTS
    for cell in order:
        if flat[cell] > floor:
            mass += flat[cell]
            while mass > due and count < POINTS:
                row, column = divmod(cell, heat.shape[1])
                points[0, count] = column + (0.5 + count * _R2[0]) % 1 - 0.5
                points[1, count] = row + (0.5 + count * _R2[1]) % 1 - 0.5
                count += 1
                due += total / POINTS
    return points


@kernel
def distances(points: FloatArray, x: float, y: float, out: FloatArray) -> None:
    """Writes [point] distances from (x, y), softened so that little is gained within a cell."""
    for point in range(points.shape[1]):
        dx, dy = points[0, point] - x, points[1, point] - y
        out[point] = np.sqrt(dx * dx + dy * dy + _SOFTNESS_CELLS**2)


@kernel
def median(points: FloatArray, weight: FloatArray) -> tuple[float, float]:
    """Returns the geometric median under [point] weights, by Weiszfeld's iteration.

    Unlike the mean, it stays on the heavier of two branches. The softened distance keeps it from
    snapping to the centre of the heaviest cell.
    """
    x, y = 0.0, 0.0
    for turn in range(_MEDIAN_ROUNDS):
        total, sum_x, sum_y = 0.0, 0.0, 0.0
        for point in range(points.shape[1]):
            dx, dy = points[0, point] - x, points[1, point] - y
            # The first round finds the mean.
            pull = weight[point] / (np.sqrt(dx * dx + dy * dy + _SOFTNESS_CELLS**2) if turn else 1)
            total += pull
            sum_x += pull * dx
            sum_y += pull * dy
        x, y = x + sum_x / total, y + sum_y / total
        if turn and np.hypot(sum_x, sum_y) < 0.005 * total:
            break
    return x, y

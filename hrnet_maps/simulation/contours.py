"""The lines along which a grid of values crosses zero, by marching squares."""

import itertools

import numpy as np

from drivecore import geometry
from drivecore.arrays import ComplexArray, FloatArray, IntArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.plan import as_xy
from hrnet_maps.simulation.road import length_of


def outlines(values: FloatArray, first: complex, cell_m: float, step_m: float) -> list[FloatArray]:
    """Returns the [point, xy] lines that have a grid's negative values on their left.

    Each ends at the border, or is a loop whose last point is its first.

    Args:
        values: [x, y].
        first: x + iy of the first value.
        cell_m: Between two values.
        step_m: About how far apart the points are to be.
    """
    points, starts = _march(np.ascontiguousarray(values, np.float32))
    xy = as_xy(first + cell_m * points)
    lines = (xy[start:end] for start, end in itertools.pairwise(starts.tolist()))
    counts = ((line, round(length_of(line) / step_m) + 1) for line in lines)
    return [geometry.resample(line, count) for line, count in counts if count > 2]


@kernel
def _march(values: FloatArray) -> tuple[ComplexArray, IntArray]:
    """Side `2 n` of the cells leads from node `n` to the next row, and `2 n + 1` to its right."""
    rows, columns = values.shape
    flat = values.ravel()
    following = np.full(2 * len(flat), -1)
    is_followed = np.zeros(2 * len(flat), np.bool_)
    count = 0
    for row in range(rows - 1):
        for n in range(row * columns, (row + 1) * columns - 1):
            inside = (
                flat[n] < 0,
                flat[n + columns] < 0,
                flat[n + columns + 1] < 0,
                flat[n + 1] < 0,
            )
            if inside[0] == inside[1] and inside[1] == inside[2] and inside[2] == inside[3]:
                continue
            sides = (2 * n, 2 * (n + columns) + 1, 2 * (n + 1), 2 * n + 1)
            for entry in range(4):
                if inside[entry] and not inside[(entry + 1) % 4]:
                    last = entry + 1
                    while not inside[(last + 1) % 4]:
                        last += 1
                    following[sides[entry]], is_followed[sides[last % 4]] = sides[last % 4], True
                    count += 1

    points, starts = np.empty(2 * count, np.complex128), np.zeros(count + 1, np.int64)
    count = lines = 0
    for loops in range(2):  # Lines from the border come first, so that none is entered midway.
        for side in range(len(following)):
            if following[side] < 0 or (is_followed[side] and not loops):
                continue
            at = side
            while at >= 0:
                n, right = at // 2, at % 2
                share = flat[n] / (flat[n] - flat[n + (1 if right else columns)])
                points[count] = complex(
                    n // columns + share * (1 - right), n % columns + share * right
                )
                count += 1
                ahead = following[at]
                following[at], at = -1, ahead
            lines += 1
            starts[lines] = count
    return points[:count], starts[: lines + 1]

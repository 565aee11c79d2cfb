"""Cuts lines to a sweep's view: for the tracer's results, and for simulated and recorded labels."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.compiled import kernel

_SHORTEST_STEP_M = 1e-6


class Clipped(NamedTuple):
    """What is in view of a line.

    Attributes:
        parts: Each [point, xy], in the line's own order and direction.
        across_m: The length in view that is too steep to count, whichever way the line is run.
    """

    parts: list[FloatArray]
    across_m: float


def clip(
    line: FloatArray,
    ahead_m: float,
    side_m: float,
    steepest_rad: float = math.pi,
    *,
    margin_m: float = 0.0,
    compiled: bool = True,
) -> Clipped:
    """Keeps the stretches of a [point, xy] line with 0 <= x <= `ahead_m` and |y| <= `side_m`.

    Args:
        line: In metres.
        ahead_m: The view's length.
        side_m: Half its width.
        steepest_rad: A step that is turned further from straight ahead ends a stretch.
        margin_m: Points this far outside count as on the edge.
        compiled: False spares a job with a few short lines the compilation.
    """
    low, high = np.array([0.0, -side_m]), np.array([ahead_m, side_m], np.float64)
    points, starts, across_m = (_compiled_walk if compiled else _walk)(
        np.array(line, np.float64, order="C"),
        low - margin_m,
        high + margin_m,
        math.cos(steepest_rad),
    )
    points = np.minimum(np.maximum(points, low), high)
    return Clipped([points[a:b] for a, b in itertools.pairwise(starts)], across_m)


def _walk(
    line: FloatArray, low: FloatArray, high: FloatArray, least_cos: float
) -> tuple[FloatArray, list[int], float]:
    """Returns [point, xy] of all stretches, the bounds between them, and the metres across."""
    points, starts = np.empty((2 * len(line), 2)), [0]
    count, across_m, joined = 0, 0.0, False
    for i in range(len(line) - 1):
        dx, dy = line[i + 1, 0] - line[i, 0], line[i + 1, 1] - line[i, 1]
        length_m, enter, leave = math.hypot(dx, dy), 0.0, 1.0
        for axis, step in enumerate((dx, dy)):  # Liang and Barsky's shares of the step.
            below, above = low[axis] - line[i, axis], high[axis] - line[i, axis]
            if step != 0:
                enter = max(enter, min(below / step, above / step))
                leave = min(leave, max(below / step, above / step))
            elif below > 0 or above < 0:
                leave = 0.0
        if leave > enter and abs(dx) < length_m * least_cos:
            across_m += (leave - enter) * length_m
        kept = leave > enter and dx >= length_m * least_cos
        if joined and (enter > 0 or not kept):
            starts.append(count)
            joined = False
        if not kept or (leave - enter) * length_m <= _SHORTEST_STEP_M:
            continue
        for end in range(int(joined), 2):
            point, other = points[count], (points[count - 1] if end else line[i + 1])
            point[0], point[1] = line[i + end, 0], line[i + end, 1]
            for axis in range(2):  # An end that is outside slides along the step to the edge.
                edge = min(max(point[axis], low[axis]), high[axis])
                if edge != point[axis] != other[axis]:
                    # Stored runs know their labels by a digest, so the rounding must stay.
                    share = (edge - point[axis]) / (other[axis] - point[axis])
                    point[1 - axis] += (other[1 - axis] - point[1 - axis]) * share
                    point[axis] = edge
            count += 1
        joined = True
    if joined:
        starts.append(count)
    return points[:count], starts, across_m


_compiled_walk = kernel(_walk)

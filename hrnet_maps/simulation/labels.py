"""Which lines are a sweep's boundaries. The rules look at geometry and returns, never a model."""

import math

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.compiled import kernel
from hrnet_maps.simulation.config import AHEAD_M, SIDE_M

STEEPEST_RAD = math.radians(55)  # A line that is turned further belongs to a crossing street.
SHORTEST_M = 5.0

# A return shows paint if that lifts it by two standard deviations of the noise, and counts in full
# from four. A line needs the worth of six full returns, spread over some length.
_FAINTEST, _CLEAR = 2.0, 4.0
_CLEAR_RETURNS = 6
_SPREAD_M = 4.0


def has_evidence(xy: FloatArray, clarity: FloatArray) -> bool:
    """Says whether the returns from a line's paint are enough to call it visible.

    Args:
        xy: [return, xy] metres.
        clarity: [return] what paint adds to the intensity, in standard deviations of its noise.
    """
    shows = clarity >= _FAINTEST
    worth = np.square(np.minimum(clarity[shows], _CLEAR) / _CLEAR).sum()
    return bool(worth >= _CLEAR_RETURNS and math.hypot(*np.ptp(xy[shows], axis=0)) >= _SPREAD_M)


@kernel
def clip_to_view(xy: FloatArray) -> tuple[FloatArray, float]:
    """Cuts a boundary out of a [point, xy] line, which may run either way.

    Returns:
        The longest stretch in view that leads ahead, as [point, xy] from near to far, or no points
        if it is shorter than `SHORTEST_M`; and the metres in view that run across instead.
    """
    best, best_m, across_m = xy[:0].copy(), SHORTEST_M, 0.0
    for line in (xy.copy(), xy[::-1].copy()):
        run, count, run_m, across_m = np.empty_like(line), 0, 0.0, 0.0
        for i in range(len(line) - 1):
            dx, dy = line[i + 1, 0] - line[i, 0], line[i + 1, 1] - line[i, 1]
            length_m = math.hypot(dx, dy)
            enter, leave = _overlap(line[i, 0] - AHEAD_M / 2, dx, AHEAD_M / 2, 0.0, 1.0)
            enter, leave = _overlap(line[i, 1], dy, SIDE_M, enter, leave)
            ahead = dx >= length_m * math.cos(STEEPEST_RAD)
            if leave > enter and abs(dx) < length_m * math.cos(STEEPEST_RAD):
                across_m += (leave - enter) * length_m
            if leave <= enter or not ahead or enter > 0:
                count, run_m = 0, 0.0
            if leave > enter and ahead and (leave - enter) * length_m > 1e-6:
                if count == 0:
                    run[0], count = (line[i, 0] + enter * dx, line[i, 1] + enter * dy), 1
                run[count] = line[i, 0] + leave * dx, line[i, 1] + leave * dy
                count, run_m = count + 1, run_m + (leave - enter) * length_m
                if run_m >= best_m:
                    best, best_m = run[:count].copy(), run_m
    best[:, 0] = np.clip(best[:, 0], 0.0, AHEAD_M)  # Rounding may have left it just outside.
    best[:, 1] = np.clip(best[:, 1], -SIDE_M, SIDE_M)
    return best, across_m


@kernel
def _overlap(
    start_m: float, step_m: float, limit_m: float, enter: float, leave: float
) -> tuple[float, float]:
    """Narrows a share of a step to the part that stays within +-`limit_m`."""
    if step_m == 0:
        return (enter, leave) if abs(start_m) <= limit_m else (1.0, 0.0)
    one, other = (-limit_m - start_m) / step_m, (limit_m - start_m) / step_m
    return max(enter, min(one, other)), min(leave, max(one, other))

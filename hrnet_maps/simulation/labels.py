"""Which lines are a sweep's boundaries. The rules look at geometry and returns, never a model."""

import math

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.geometry import arc_length
from hrnet_maps.birdseye.clipping import clip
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


def boundary_of(xy: FloatArray) -> tuple[FloatArray, float]:
    """Cuts a boundary out of a [point, xy] line, which may run either way.

    Returns:
        The longest stretch in view that leads ahead, as [point, xy] from near to far, or no points
        if it is shorter than `SHORTEST_M`; and the metres in view that run across instead.
    """
    forth, back = (clip(line, AHEAD_M, SIDE_M, STEEPEST_RAD) for line in (xy, xy[::-1]))
    best, best_m = xy[:0], SHORTEST_M
    for part in forth.parts + back.parts:
        if (length_m := arc_length(part)[-1]) >= best_m:
            best, best_m = part, length_m
    return best, back.across_m

"""Boundaries as functions of x, which is how the network draws them."""

from collections.abc import Sequence

import numpy as np

from drivecore.arrays import FloatArray
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.birdseye.clipping import clip

SAME_LINE_M = 0.4
REPEATED_SHARE = 0.6
"""A line with this share of its vertices within `SAME_LINE_M` of others only repeats them."""

_END_M = 2.0  # A boundary is continued in the direction of this much of its end.


def clip_to_view(line: FloatArray, view: BirdseyeConfig, *, compiled: bool = True) -> FloatArray:
    """Returns the first stretch of a [point, xy] polyline that is in view. It may be empty."""
    if ((line >= (0, -view.side_m)) & (line <= (view.ahead_m, view.side_m))).all():
        return line.copy()
    parts = clip(line, view.ahead_m, view.side_m, compiled=compiled).parts
    return parts[0] if parts else line[:0]


def forward_part(line: FloatArray) -> FloatArray:
    """Returns the stretch of a [point, xy] polyline that advances farthest in x, near to far."""
    if (line[1:, 0] > line[:-1, 0]).all():
        return line
    line = line[np.append(True, np.diff(line, axis=0).any(axis=1))] if len(line) else line
    if len(line) < 2:
        return line
    direction = np.sign(np.diff(line[:, 0]))
    turns = np.concatenate([[0], np.flatnonzero(np.diff(direction)) + 1, [len(direction)]])
    best = int(np.argmax(np.abs(np.diff(line[turns, 0]))))
    part = line[turns[best] : turns[best + 1] + 1]
    return part if part[0, 0] < part[-1, 0] else part[::-1]


def y_at(line: FloatArray, x_m: FloatArray) -> FloatArray:
    """Returns y at each x, for a [point, xy] polyline that rises in x. Its ends go straight on."""
    x, y = line.T
    reach = min(_END_M, x[-1] - x[0])
    near = (np.interp(x[0] + reach, x, y) - y[0]) / reach
    far = (y[-1] - np.interp(x[-1] - reach, x, y)) / reach
    return (
        np.interp(x_m, x, y) + near * np.minimum(x_m - x[0], 0) + far * np.maximum(x_m - x[-1], 0)
    )


def repeats(line: FloatArray, others: Sequence[FloatArray]) -> bool:
    """Says whether most of a line lies on the others. All are [point, xy], and rise in x."""
    covered = np.zeros(len(line), bool)
    for other in others:
        beside = np.interp(line[:, 0], other[:, 0], other[:, 1], left=np.inf, right=np.inf)
        covered |= np.abs(beside - line[:, 1]) < SAME_LINE_M
    return bool(covered.mean() > REPEATED_SHARE)

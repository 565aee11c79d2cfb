"""Positions, velocities and headings from one track's rows.

Callers pass only the rows that may be seen, which is what keeps every estimate causal.
"""

import math

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.compiled import inner_kernel
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S

VELOCITY_SPAN_S = 0.5

LABEL_SLACK_S = 0.05
"""Frame times jitter, so a track that ends this much short of a step is carried on to it."""

# Neither is a round number, which made-up tracks would hit exactly.
_CLEAR_CHORD_M = 1.23
_FAINT_CHORD_M = 0.31


@inner_kernel
def rows_until(time_s: FloatArray | IntArray, first: int, end: int, when_s: float) -> int:
    """Returns the end of those rows in `first:end` that are no later than `when_s`."""
    while first < end:
        middle = (first + end) // 2
        if time_s[middle] <= when_s + SAME_TIME_S:
            first = middle + 1
        else:
            end = middle
    return first


@inner_kernel
def position_at(
    time_s: FloatArray, xy: FloatArray, first: int, end: int, when_s: float
) -> tuple[float, float, bool]:
    """Returns x and y between the rows `first:end`, and whether the track was observed then."""
    after = rows_until(time_s, first, end, when_s)
    if after == first:
        return 0.0, 0.0, False
    row = after - 1
    if when_s - time_s[row] <= SAME_TIME_S:
        return xy[row, 0], xy[row, 1], True
    if after == end or time_s[after] - time_s[row] > LONGEST_GAP_S:
        return 0.0, 0.0, False
    share = (when_s - time_s[row]) / (time_s[after] - time_s[row])
    x = xy[row, 0] + share * (xy[after, 0] - xy[row, 0])
    return x, xy[row, 1] + share * (xy[after, 1] - xy[row, 1]), True


@inner_kernel
def recent_velocity(
    time_s: FloatArray, xy: FloatArray, first: int, end: int
) -> tuple[float, float]:
    """Returns the mean velocity over the last half second, or the nearest span observed."""
    last = end - 1
    if last == first:
        return 0.0, 0.0
    span_s = VELOCITY_SPAN_S
    x, y, observed = position_at(time_s, xy, first, end, time_s[last] - span_s)
    if not observed:
        row = max(first, rows_until(time_s, first, end, time_s[last] - span_s) - 1)
        x, y, span_s = xy[row, 0], xy[row, 1], time_s[last] - time_s[row]
    return (xy[last, 0] - x) / span_s, (xy[last, 1] - y) / span_s


@inner_kernel
def label_at(
    time_s: FloatArray, xy: FloatArray, first: int, end: int, when_s: float
) -> tuple[float, float, bool]:
    """Like `position_at`, with `LABEL_SLACK_S` of grace after the last row."""
    late_s = when_s - time_s[end - 1]
    if SAME_TIME_S < late_s < LABEL_SLACK_S - SAME_TIME_S:
        vx, vy = recent_velocity(time_s, xy, first, end)
        return xy[end - 1, 0] + vx * late_s, xy[end - 1, 1] + vy * late_s, True
    return position_at(time_s, xy, first, end, when_s)


@inner_kernel
def direction(
    time_s: FloatArray, xy: FloatArray, heading_rad: FloatArray, first: int, end: int
) -> tuple[float, float]:
    """Returns the (cos, sin) of the latest heading, or zeros if nothing tells.

    Clear movement decides, so that sources with and without headings look alike. The source's
    heading serves a track at rest; jitter never does.
    """
    last = end - 1
    dx = dy = 0.0
    for row in range(last - 1, first - 1, -1):
        dx, dy = xy[last, 0] - xy[row, 0], xy[last, 1] - xy[row, 1]
        long_ago = time_s[last] - time_s[row] >= VELOCITY_SPAN_S - SAME_TIME_S
        if long_ago and dx * dx + dy * dy >= _CLEAR_CHORD_M**2:
            break
    chord_m = math.sqrt(dx * dx + dy * dy)
    if chord_m < _CLEAR_CHORD_M and np.isfinite(heading_rad[last]):
        return math.cos(heading_rad[last]), math.sin(heading_rad[last])
    return (dx / chord_m, dy / chord_m) if chord_m >= _FAINT_CHORD_M else (0.0, 0.0)

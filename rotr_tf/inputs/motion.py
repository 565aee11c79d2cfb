"""Positions, velocities and headings from one track's rows.

Callers pass only the rows that may be seen, which is what keeps every estimate causal.
"""

import math

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.compiled import kernel
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S
from rotr_tf.inputs import layout

VELOCITY_SPAN_S = 0.5

LABEL_SLACK_S = 0.05
"""Frame times jitter, so a track that ends this much short of a step is carried on to it."""

# Neither is a round number, which made-up tracks would hit exactly.
_CLEAR_CHORD_M = 1.23
_FAINT_CHORD_M = 0.31

_POSITION_VARIANCE = 0.15**2
_FIRST_VELOCITY_VARIANCE = 20.0**2
_FIRST_ACCELERATION_VARIANCE = 1.5**2
_JERK_DENSITY = 2.0


@kernel
def rows_until(time_s: FloatArray, first: int, end: int, when_s: float) -> int:
    """Returns the end of those rows in `first:end` that are no later than `when_s`."""
    while first < end:
        middle = (first + end) // 2
        if time_s[middle] <= when_s + SAME_TIME_S:
            first = middle + 1
        else:
            end = middle
    return first


@kernel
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


@kernel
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


@kernel
def label_at(
    time_s: FloatArray, xy: FloatArray, first: int, end: int, when_s: float
) -> tuple[float, float, bool]:
    """Like `position_at`, with `LABEL_SLACK_S` of grace after the last row."""
    late_s = when_s - time_s[end - 1]
    if SAME_TIME_S < late_s < LABEL_SLACK_S - SAME_TIME_S:
        vx, vy = recent_velocity(time_s, xy, first, end)
        return xy[end - 1, 0] + vx * late_s, xy[end - 1, 1] + vy * late_s, True
    return position_at(time_s, xy, first, end, when_s)


@kernel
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


@kernel
def filter_track(
    time_s: FloatArray,
    xy: FloatArray,
    heading_rad: FloatArray,
    first: int,
    end: int,
    frame_s: FloatArray,
    states: FloatArray,
) -> None:
    """Runs a constant-acceleration Kalman filter, and notes its state at each frame.

    Both axes have the same covariance, so one symmetric 3 x 3 matrix serves.

    Args:
        time_s: [row] of all tracks.
        xy: [row, xy].
        heading_rad: [row].
        first: The track's first row to use.
        end: One past its last.
        frame_s: [frame] rising times.
        states: [frame, column] output in the world frame. `VALID` is 0 where the track is absent.
    """
    x, y = xy[first, 0], xy[first, 1]
    vx = vy = ax = ay = pv = pa = va = dt = 0.0
    pp, vv, aa = _POSITION_VARIANCE, _FIRST_VELOCITY_VARIANCE, _FIRST_ACCELERATION_VARIANCE
    row = first
    for frame in range(len(frame_s)):
        while row + 1 < end and time_s[row + 1] <= frame_s[frame] + SAME_TIME_S:
            row += 1
            dt = time_s[row] - time_s[row - 1]
            half = 0.5 * dt * dt
            x, y = x + dt * vx + half * ax, y + dt * vy + half * ay
            vx, vy = vx + dt * ax, vy + dt * ay
            jerk = _JERK_DENSITY * dt
            with_p, with_v = pp + dt * pv + half * pa, pv + dt * vv + half * va
            with_a = pa + dt * va + half * aa
            pp = with_p + dt * with_v + half * with_a + jerk * half * half * 0.2
            pv = with_v + dt * with_a + jerk * half * dt * 0.25
            pa = with_a + jerk * half * (1 / 3)
            vv += 2 * dt * va + dt * dt * aa + jerk * half * (2 / 3)
            va += dt * aa + jerk * dt * 0.5
            aa += jerk

            precision = 1.0 / (pp + _POSITION_VARIANCE)
            gain_p, gain_v, gain_a = pp * precision, pv * precision, pa * precision
            off_x, off_y = xy[row, 0] - x, xy[row, 1] - y
            x, vx, ax = x + gain_p * off_x, vx + gain_v * off_x, ax + gain_a * off_x
            y, vy, ay = y + gain_p * off_y, vy + gain_v * off_y, ay + gain_a * off_y
            vv, va, aa = vv - gain_v * pv, va - gain_v * pa, aa - gain_a * pa
            pp, pv, pa = pp - gain_p * pp, pv - gain_p * pv, pa - gain_p * pa

        age_s = frame_s[frame] - time_s[row]
        present = -SAME_TIME_S <= age_s <= min(LONGEST_GAP_S, max(0.25, 1.5 * dt))
        states[frame, layout.VALID] = present
        states[frame, layout.X] = xy[row, 0] + age_s * vx
        states[frame, layout.Y] = xy[row, 1] + age_s * vy
        states[frame, layout.VX], states[frame, layout.VY] = vx, vy
        states[frame, layout.AX], states[frame, layout.AY] = ax, ay
        states[frame, layout.POSITION_COV] = math.sqrt(2) * pp
        states[frame, layout.VELOCITY_COV] = math.sqrt(2) * vv
        states[frame, layout.ACCELERATION_COV] = math.sqrt(2) * aa
        cos, sin = direction(time_s, xy, heading_rad, first, row + 1)
        states[frame, layout.COS], states[frame, layout.SIN] = cos, sin

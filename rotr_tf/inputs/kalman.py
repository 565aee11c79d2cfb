"""A causal constant-acceleration Kalman filter, which stands in for the paper's tracker.

Both axes share one symmetric 3 x 3 covariance. It depends on the timestamps alone, so the tracks
of a scene mostly share it too: a schedule keeps it from one track to the next.
"""

import math

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.compiled import inner_kernel
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S
from rotr_tf.inputs import layout, motion

_POSITION_VARIANCE = 0.15**2
_FIRST_VELOCITY_VARIANCE = 20.0**2
_FIRST_ACCELERATION_VARIANCE = 1.5**2
_JERK_DENSITY = 2.0

# Columns of a schedule: the time since the row before, and the covariance after the update.
_DT, _PP, _PV, _PA, _VV, _VA, _AA = range(7)


@inner_kernel
def new_schedule(rows: int) -> FloatArray:
    """Returns a schedule for tracks of up to so many rows, which knows only the first."""
    schedule = np.empty((rows + 1, 7))
    schedule[:] = 0.0
    schedule[0, _PP] = _POSITION_VARIANCE
    schedule[0, _VV], schedule[0, _AA] = _FIRST_VELOCITY_VARIANCE, _FIRST_ACCELERATION_VARIANCE
    return schedule


@inner_kernel
def filter_track(
    time_s: FloatArray,
    xy: FloatArray,
    heading_rad: FloatArray,
    first: int,
    end: int,
    frame_s: FloatArray,
    schedule: FloatArray,
    states: FloatArray,
) -> None:
    """Filters one track, and notes its state at each frame.

    Args:
        time_s: [row] of all tracks.
        xy: [row, xy].
        heading_rad: [row].
        first: The track's first row to use.
        end: One past its last.
        frame_s: [frame] rising times.
        schedule: From `new_schedule`; updated where this track's timestamps differ.
        states: [frame, column] output in the world frame. `VALID` is 0 where the track is absent.
    """
    for step in range(1, end - first):
        dt = time_s[first + step] - time_s[first + step - 1]
        if dt != schedule[step, _DT]:
            _advance(schedule, step, dt)

    x, y = xy[first, 0], xy[first, 1]
    vx = vy = ax = ay = 0.0
    row = first
    for frame in range(len(frame_s)):
        while row + 1 < end and time_s[row + 1] <= frame_s[frame] + SAME_TIME_S:
            row += 1
            dt = schedule[row - first, _DT]
            x, y = x + (dt * vx + 0.5 * dt * dt * ax), y + (dt * vy + 0.5 * dt * dt * ay)
            off_x, off_y = xy[row, 0] - x, xy[row, 1] - y
            # The gain is the updated covariance with position, over the measurement's variance.
            gain_p = schedule[row - first, _PP] * (1 / _POSITION_VARIANCE)
            gain_v = schedule[row - first, _PV] * (1 / _POSITION_VARIANCE)
            gain_a = schedule[row - first, _PA] * (1 / _POSITION_VARIANCE)
            x, vx, ax = x + gain_p * off_x, vx + dt * ax + gain_v * off_x, ax + gain_a * off_x
            y, vy, ay = y + gain_p * off_y, vy + dt * ay + gain_v * off_y, ay + gain_a * off_y

        step, age_s = row - first, frame_s[frame] - time_s[row]
        patience_s = min(LONGEST_GAP_S, max(0.25, 1.5 * schedule[step, _DT]))
        states[frame, layout.VALID] = -SAME_TIME_S <= age_s <= patience_s + SAME_TIME_S
        states[frame, layout.X] = xy[row, 0] + age_s * vx
        states[frame, layout.Y] = xy[row, 1] + age_s * vy
        states[frame, layout.VX], states[frame, layout.VY] = vx, vy
        states[frame, layout.AX], states[frame, layout.AY] = ax, ay
        # The Frobenius norm of a 2 x 2 covariance with equal, independent axes.
        states[frame, layout.POSITION_COV] = math.sqrt(2) * schedule[step, _PP]
        states[frame, layout.VELOCITY_COV] = math.sqrt(2) * schedule[step, _VV]
        states[frame, layout.ACCELERATION_COV] = math.sqrt(2) * schedule[step, _AA]
        cos, sin = motion.direction(time_s, xy, heading_rad, first, row + 1)
        states[frame, layout.COS], states[frame, layout.SIN] = cos, sin


@inner_kernel
def _advance(schedule: FloatArray, step: int, dt: float) -> None:
    """Predicts the covariance over `dt` under white jerk, and updates it with one position."""
    pp, pv, pa = schedule[step - 1, _PP], schedule[step - 1, _PV], schedule[step - 1, _PA]
    vv, va, aa = schedule[step - 1, _VV], schedule[step - 1, _VA], schedule[step - 1, _AA]
    half, jerk = 0.5 * dt * dt, _JERK_DENSITY * dt
    with_p, with_v = pp + dt * pv + half * pa, pv + dt * vv + half * va
    with_a = pa + dt * va + half * aa
    pp = with_p + dt * with_v + half * with_a + jerk * half * half / 5
    pv = with_v + dt * with_a + jerk * half * dt / 4
    pa = with_a + jerk * half / 3
    vv += 2 * dt * va + dt * dt * aa + jerk * dt * dt / 3
    va += dt * aa + jerk * dt / 2
    aa += jerk

    precision = 1 / (pp + _POSITION_VARIANCE)
    left = _POSITION_VARIANCE * precision
    schedule[step, _PP], schedule[step, _PV], schedule[step, _PA] = left * pp, left * pv, left * pa
    schedule[step, _VV] = vv - pv * pv * precision
    schedule[step, _VA] = va - pv * pa * precision
    schedule[step, _AA] = aa - pa * pa * precision
    # What followed belonged to other timestamps; no track has a zero interval.
    schedule[step, _DT], schedule[step + 1, _DT] = dt, 0.0

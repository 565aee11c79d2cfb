"""Refuses times and positions that only another unit would make into traffic."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.errors import UserError
from drivecore.traffic import FASTEST_MPS, LONGEST_GAP_S, SAME_TIME_S

_SHORTEST_FRAME_S = 0.002  # Seconds or frame numbers read as milliseconds give 0.001 or less.
_FASTEST_DEGREES_S = 0.002  # 75 m/s eastwards at a latitude of 70 degrees.
_SAMPLE_ROWS = 100_000
_FEW_FRAMES = 10
_FEW_STEPS = 4  # Among so few, one bad row could pass for a wrong unit.


class UnitError(UserError, ValueError):
    """Timestamps or positions seem to be in another unit than the one assumed."""


def check(track: IntArray, time_s: FloatArray, xy: FloatArray) -> None:
    """Raises an error unless [row] observations, sorted by track and time, are like road traffic.

    Raises:
        UnitError: If another unit of time or length would explain them.
        ValueError: If ids number the rows.
    """
    follows = track[1:] == track[:-1]
    if not follows.any() and len(np.unique(time_s)) > _FEW_FRAMES:
        raise ValueError(
            "has a different id in every row; an id must stay with its road user (see --id_column)"
        )
    steps_s = np.diff(time_s)
    # Times in a far too small unit all look like one moment.
    moves_on = follows & (steps_s >= SAME_TIME_S)
    rows = np.flatnonzero(moves_on if moves_on.any() else follows & (steps_s > 0))
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    if not len(rows):
        return
    usual_s = np.median(steps_s[rows])
    if not _SHORTEST_FRAME_S <= usual_s <= LONGEST_GAP_S:
        raise UnitError(
            f"timestamps are {usual_s:.3g} s apart, outside the usable {_SHORTEST_FRAME_S} to 1 s, "
            "so they may be in another unit; frame numbers need --frame_rate_hz"
        )

    with np.errstate(over="ignore", invalid="ignore"):
        steps = xy[rows + 1] - xy[rows]
        speeds = np.hypot(*steps.T) / steps_s[rows]
    moving = speeds > 0
    if not moving.any():
        return
    # A bad row makes two fast steps, and a parked car none at all.
    fast = speeds[moving] > FASTEST_MPS
    if (
        fast.mean() > 0.5
        and fast.sum() > min(_FEW_STEPS, len(rows) - 1)
        and fast.sum() > len(rows) / 10
    ):
        raise UnitError(
            f"road users move at {np.median(speeds[moving]):.4g} m/s, so positions or timestamps "
            "may be in another unit"
        )
    if _are_degrees(xy[rows[moving]], steps[moving], speeds[moving], track[rows[moving]]):
        raise UnitError("positions look like degrees; name them with --lat_column and --lon_column")


def _are_degrees(xy: FloatArray, steps: FloatArray, speeds: FloatArray, track: IntArray) -> bool:
    """In metres, traffic this slow is parked: its cars lie apart, and only jitter."""
    if np.quantile(speeds, 0.75, method="lower") >= _FASTEST_DEGREES_S:
        return False
    middle = np.quantile(xy, 0.5, axis=0, method="lower")
    if np.abs(middle).max() > 360 or np.abs(middle).min() > 90:
        return False
    if np.quantile(np.abs(xy - middle), 0.9, method="lower") < 0.5:
        return True
    slow = speeds < _FASTEST_DEGREES_S
    net = np.hypot(*(np.bincount(track[slow], axis) for axis in steps[slow].T)).sum()
    return bool(slow.mean() > 0.95 and net > 0.5 * np.hypot(*steps[slow].T).sum())

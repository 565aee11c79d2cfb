"""Signatures of motion, by which a track is recognised in two cuts of one recording."""

import numpy as np

from drivecore.arrays import FloatArray, IntArray

_GRAIN_M = 0.01
_SHORTEST_STEP = 10  # In grains. Standing tracks look alike everywhere.


def moving_runs(xy: FloatArray, steps: int) -> IntArray:
    """Returns [run, step] every run of step lengths, in centimetres, in which a track moves.

    Step lengths survive a change of origin, clock and track ids.

    Args:
        xy: [row, xy] positions in order of time.
        steps: The length of a run.
    """
    lengths = np.rint(np.linalg.norm(np.diff(xy, axis=0), axis=1) / _GRAIN_M).astype(np.int64)
    if len(lengths) < steps:
        return np.empty((0, steps), np.int64)
    runs = np.lib.stride_tricks.sliding_window_view(lengths, steps)
    return runs[runs.min(axis=1) > _SHORTEST_STEP]

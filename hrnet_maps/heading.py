"""Notices sweeps that are turned by 90 degrees: their road passes the car from side to side.

The tracer draws only a part of such a road, since a scan's rings run along its lines. So it looks
in all four directions, unless it finds plenty of lines and road edges ahead.
"""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.lidar.options import AXES, SweepOptions
from drivecore.formats.lidar.sweeps import options_for, read_sweep
from drivecore.sweep import Sweep
from hrnet_maps.tracer import Tracer
from hrnet_maps.tracing import Tracing

# Of traced lines and road edges, each weighted by its confidence.
_PLENTY_M, _ENOUGH_M = 80.0, 35.0
_CLEARLY, _MARGIN_M = 1.5, 15.0
_OWN_ROAD_M = 12.0  # The car is on a road if lines start this near on both its sides.
_SIDE_M, _SIDE_SHARE = 2.0, 0.1  # A sensor that looks this way has points on both sides.
_PROBES = 3


def require_ahead(tracer: Tracer, sweep: Sweep, tracing: Tracing, options: SweepOptions) -> None:
    """Refuses a sweep, traced with edges, whose road runs across it, unless `forward` is given."""
    if not options.forward and (cause := _why_turned(tracer, sweep, _drawn_m(tracing), options)):
        raise InputError(sweep.sweep_id, cause)


def turned_sweeps(tracer: Tracer, paths: Sequence[Path], options: SweepOptions) -> dict[Path, str]:
    """Returns the cause for each turned file of one folder.

    A car may cross a road, so of a longer drive the first, middle and last sweep judge for all.
    """
    if options.forward:
        return {}
    probes = paths if len(paths) <= _PROBES else [paths[0], paths[len(paths) // 2], paths[-1]]
    causes = {}
    for path in probes:
        with contextlib.suppress(InputError):  # Tracing it will report a bad file.
            sweep = read_sweep(path, options)
            ahead_m = _road_m(tracer, sweep, (1, 0))
            if cause := _why_turned(tracer, sweep, ahead_m, options_for(path, options)):
                causes[path] = cause
    if len(paths) <= _PROBES:
        return causes
    return dict.fromkeys(paths, next(iter(causes.values()))) if 2 * len(causes) > _PROBES else {}


def _why_turned(tracer: Tracer, sweep: Sweep, ahead_m: float, options: SweepOptions) -> str:
    if ahead_m >= _PLENTY_M:
        return ""
    across_m, side = max((_road_m(tracer, sweep, (0, side)), side) for side in (-1, 1))
    if across_m < max(_ENOUGH_M, _CLEARLY * ahead_m + _MARGIN_M):
        return ""
    if across_m < _CLEARLY * _road_m(tracer, sweep, (-1, 0)) + _MARGIN_M:
        return ""
    forward, left, _ = np.array(options.axes)
    likely, other, assumed = (_name_of(axis) for axis in (side * left, -side * left, forward))
    return (
        "seems to be turned by 90 degrees, since its road runs from side to side; try "
        f"--forward={likely} or --forward={other}, or --forward={assumed} if it is not"
    )


def _road_m(tracer: Tracer, sweep: Sweep, heading: tuple[int, int]) -> float:
    """Returns how much the tracer draws in a direction, if the car would be on a road there."""
    cos, sin = heading
    xyz = sweep.xyz @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], np.float32)
    y_m = xyz[xyz[:, 0] > 0, 1]
    if sin and min(np.sum(y_m > _SIDE_M), np.sum(y_m < -_SIDE_M)) <= _SIDE_SHARE * len(y_m):
        return 0.0
    try:
        tracing = tracer.trace(dataclasses.replace(sweep, xyz=xyz), edges=True)
    except InputError:
        return 0.0
    sides = {line[0, 1] > 0 for line in tracing.boundaries if np.hypot(*line[0]) < _OWN_ROAD_M}
    if sin and len(sides) < 2:
        return 0.0
    return _drawn_m(tracing)


def _drawn_m(tracing: Tracing) -> float:
    return float(np.dot(tracing.confidences, [np.ptp(line[:, 0]) for line in tracing.boundaries]))


def _name_of(axis: FloatArray) -> str:
    return next(name for name, vector in AXES.items() if vector == tuple(axis))

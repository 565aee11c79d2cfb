"""Turns the columns of a table of observations into tracks."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from drivecore.arrays import FloatArray, IntArray
from drivecore.formats.tracks.csv_table import Labels
from drivecore.scene import AgentClass, Tracks

_LABELS_OF = {
    AgentClass.VEHICLE: (
        "vehicle, car, passenger_car, taxi, van, suv, truck, lorry, bus, truck_bus, trailer, "
        "tram, av, ego, parkedvehicle, priorityvehicle"
    ),
    AgentClass.CYCLIST: "cyclist, bicycle, bicyclist, bike, motorcycle, motorcyclist, motorbike, "
    "moped, scooter, tricycle",
    AgentClass.PEDESTRIAN: "pedestrian, person, ped, pedestrian/bicycle",
    AgentClass.OTHER: "other, unknown, static, background, construction, riderless_bicycle, "
    "animal, train",
}
USUAL_CLASSES = {name: kind for kind, names in _LABELS_OF.items() for name in names.split(", ")}
"""What the datasets' class labels, and everyday ones, mean. Keys are in lower case."""

_LARGEST_M = 60.0
_FASTEST_MPS = 100.0

_log = logging.getLogger(__name__)


def classes_of(labels: Labels, source: object, extra: Iterable[tuple[str, str]] = ()) -> IntArray:
    """Returns [row] `AgentClass` values. Unknown labels are `OTHER`, with a log line.

    Args:
        labels: A column of class labels. A blank one means a vehicle, as no column would.
        source: What the log line names.
        extra: (label, class name) pairs that add to `USUAL_CLASSES`, or override them.
    """
    meanings = {"": AgentClass.VEHICLE, **USUAL_CLASSES}
    meanings |= {label.lower(): AgentClass[name.upper()] for label, name in extra}
    unknown = [repr(name[:24]) for name in labels.names.tolist() if name.lower() not in meanings]
    if unknown:
        _log.warning(
            "%s: the classes %s are unknown and count as 'other'; --classes maps a plain CSV's",
            source,
            ", ".join(unknown[:8]),
        )
    return labels.translate(meanings, AgentClass.OTHER)


def sizes_of(length_m: FloatArray | float, width_m: FloatArray | float) -> FloatArray:
    """Returns [row, (length, width)] float32, with NaN for placeholders such as 0 and -1."""
    sizes = np.stack(np.broadcast_arrays(length_m, width_m), axis=-1)
    return np.where((sizes > 0) & (sizes < _LARGEST_M), sizes, np.nan).astype(np.float32)


def headings_of(heading_rad: FloatArray) -> FloatArray:
    """Returns [row] headings with NaN for placeholders. Unwrapped angles are ordinary."""
    return np.where(np.abs(heading_rad) < 1e3, heading_rad, np.nan)


def speeds_of(vx: FloatArray, vy: FloatArray | float = 0.0) -> FloatArray:
    """Returns [row] speeds with NaN for placeholders."""
    speed_mps = np.hypot(vx, vy)
    return np.where(speed_mps < _FASTEST_MPS, speed_mps, np.nan)


def elapsed(time: FloatArray) -> FloatArray:
    """Returns [row] times since the earliest. Scaling a Unix time first would lose precision."""
    return time - time.min(where=np.isfinite(time), initial=np.finfo(float).max)


def tracks_of(ids: Labels, time_s: FloatArray, xy: FloatArray, **columns: Any) -> Tracks:
    """Builds tracks as `Tracks.from_rows` does, and refuses rows that belong to no track."""
    if len(ids.names) and ids.names[0] == "" and np.isfinite(xy[ids.index == 0]).any():
        raise ValueError("has a row with a position but no track id")
    if any(name.lower() in ("total", "grand total") for name in ids.names.tolist()):
        raise ValueError("has a row of totals; delete it")
    return Tracks.from_rows(ids.names, ids.index, time_s, xy, **columns)

"""Turns the columns of a table of observations into tracks."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from drivecore import accounts
from drivecore.arrays import FloatArray, IntArray
from drivecore.cleaning.classes import UNSURE, USUAL_CLASSES
from drivecore.formats.tracks.table import Labels
from drivecore.scene import AgentClass, Tracks

_LARGEST_M = 60.0
_FASTEST_MPS = 100.0


def class_meanings(extra: Iterable[tuple[str, str]] = ()) -> dict[str, int]:
    """Returns `USUAL_CLASSES`, with (label, class name) pairs added or overriding."""
    return USUAL_CLASSES | {label.lower(): AgentClass[name.upper()] for label, name in extra}


def classes_of(
    labels: Labels, extra: Iterable[tuple[str, str]] = (), default: str = "vehicle"
) -> IntArray:
    """Returns [row] codes for `Tracks.from_rows`. Unknown labels are `OTHER`, with a note.

    Args:
        labels: A column of class labels.
        extra: As for `class_meanings`.
        default: The class of a blank label.
    """
    meanings = {"": AgentClass[default.upper()] + UNSURE} | class_meanings(extra)
    if not meanings.keys() >= {name.lower() for name in labels.names.tolist()}:
        labels = labels.as_whole_numbers()
    unknown = [repr(name[:24]) for name in labels.names.tolist() if name.lower() not in meanings]
    if unknown:
        listed = ", ".join(unknown[:8])
        accounts.remark(f"the classes {listed} are unknown and count as 'other'; see --classes")
    return labels.translate(meanings, AgentClass.OTHER + UNSURE)


def sizes_of(length_m: FloatArray | float, width_m: FloatArray | float) -> FloatArray:
    """Returns [row, (length, width)] float32, with NaN for placeholders such as 0 and -1."""
    sizes = np.stack(np.broadcast_arrays(length_m, width_m), axis=-1)
    return np.where((sizes > 0) & (sizes < _LARGEST_M), sizes, np.nan).astype(np.float32)


def headings_of(heading: FloatArray) -> FloatArray:
    """Returns [row] headings with NaN for placeholders. Unwrapped angles are ordinary."""
    return np.where(np.abs(heading) < 999, heading, np.nan)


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


def from_zero(tracks: Tracks) -> Tracks:
    """Forgets the rows' clock, for a reader that counts lights and the present from their start."""
    return dataclasses.replace(tracks, origin_s=0.0)

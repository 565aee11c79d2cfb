"""Argoverse 1 forecasting scenarios: one CSV each, without a map."""

import numpy as np

from drivecore.formats import rows
from drivecore.formats.csv_table import CsvFile
from drivecore.formats.plausibility import check_units
from drivecore.scene import Scene

COLUMNS = ("timestamp", "track_id", "object_type", "x", "y", "city_name")

_PRESENT_FRAME = 19


def read_scene(file: CsvFile, scene_id: str) -> Scene:
    """Reads one scenario. The dataset gives no classes, so every track is a vehicle."""
    labels, numbers = file.read(["track_id", "object_type", "city_name"], ["timestamp", "x", "y"])
    tracks = rows.tracks_of(
        labels["track_id"],
        numbers["timestamp"],
        np.stack([numbers["x"], numbers["y"]], axis=-1),
        marked=labels["object_type"].translate({"agent": True}, False),
    )
    check_units(tracks)
    frames_s = np.unique(tracks.time_s)
    if len(frames_s) <= _PRESENT_FRAME:
        raise ValueError(
            f"is cut short: it has {len(frames_s)} frames, and the 20th is the present"
        )
    return Scene(
        scene_id,
        tracks,
        present_s=float(frames_s[_PRESENT_FRAME]),
        place=str(labels["city_name"].names[-1]),
    )

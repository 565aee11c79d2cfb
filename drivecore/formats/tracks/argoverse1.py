"""Argoverse 1 forecasting scenarios: one CSV each, without a map."""

import numpy as np

from drivecore.formats.tracks import rows
from drivecore.formats.tracks.csv_table import CsvFile
from drivecore.formats.tracks.plausibility import check_units
from drivecore.scene import Scene

COLUMNS = ("timestamp", "track_id", "object_type", "x", "y", "city_name")

_PRESENT_FRAME = 19
_USUAL_FRAME_S = 0.1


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
    # A file that ends early keeps its present, like any other format's: when it would have come.
    lacking = max(0, _PRESENT_FRAME + 1 - len(frames_s))
    present_s = float(frames_s[_PRESENT_FRAME - lacking] + lacking * _USUAL_FRAME_S)
    cities = labels["city_name"]
    city, last = str(cities.names[-1]), cities.names[cities.index[-1]]
    if last != city and np.isfinite(numbers["x"][-1]) and file.unended_column():
        raise ValueError("is cut short in its last row")
    return Scene(scene_id, tracks, present_s=present_s, place=city)

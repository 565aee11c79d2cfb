"""Argoverse 1 forecasting scenarios: one CSV each, without a map."""

import dataclasses

import numpy as np

from drivecore.formats.tracks.table import Table
from drivecore.formats.tracks.table_reader import Rows
from drivecore.scene import Scene

_PRESENT_FRAME = 19
_USUAL_FRAME_S = 0.1


def scene_of(table: Table, rows: Rows, scene_id: str) -> Scene:
    """Builds one scenario. The dataset gives no classes, so every track is a vehicle."""
    scene = rows.scene(scene_id)
    frames_s = np.union1d(scene.tracks.time_s, scene.tracks.dropped_s)
    # A file that ends early keeps its present, like any other format's: when it would have come.
    lacking = max(0, _PRESENT_FRAME + 1 - len(frames_s))
    present_s = float(frames_s[_PRESENT_FRAME - lacking] + lacking * _USUAL_FRAME_S)
    cut = rows.places and rows.places.names[rows.places.index[-1]] != scene.place
    if cut and np.isfinite(rows.values["xy"][-1, 0]) and table.unended_column():
        raise ValueError("is cut short in its last row")
    return dataclasses.replace(scene, present_s=present_s)

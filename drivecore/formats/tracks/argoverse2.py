"""Argoverse 2 forecasting scenarios: a Parquet file of tracks, and a JSON map beside it."""

import dataclasses
from pathlib import Path

import numpy as np
import pyarrow as pa

from drivecore.formats.common import parquet_file
from drivecore.formats.tracks import rows
from drivecore.formats.tracks.table import Labels, MissingColumnsError, Table, floats_of
from drivecore.roadmap import RoadMap
from drivecore.scene import Scene

_LABELS = ("track_id", "object_type", "scenario_id", "city")
_NUMBERS = ("timestep", "position_x", "position_y", "heading", "object_category")
_VELOCITY = ("velocity_x", "velocity_y")
_STEPS_PER_S = 10
_PRESENT_STEP = 49
_SCORED, _FOCAL = 2, 3  # Values of `object_category`.


def map_beside(path: Path) -> Path | None:
    """Returns a scenario's map, if it is there."""
    candidate = path.with_name(f"log_map_archive_{path.stem.removeprefix('scenario_')}.json")
    return candidate if candidate.is_file() else None


def recognises(table: Table, path: Path) -> bool:
    """Returns whether a Parquet file is meant as a scenario."""
    named = path.name.startswith("scenario_") and not table.has(["x"])
    return named or table.has(["position_x", "timestep", "object_category"])


def read_scene(path: Path, map_path: Path | None) -> Scene:
    """Reads one scenario. The focal and the scored tracks are marked."""
    from drivecore.formats.maps import argoverse2_map  # It needs shapely.

    with path.open("rb") as stream:
        file = parquet_file.open_table(stream)
        found = file.schema_arrow.names
        if missing := [name for name in _LABELS + _NUMBERS if name not in found]:
            raise ValueError(
                f"is not an Argoverse 2 scenario: {MissingColumnsError(missing, found)}"
            )
        table = file.read([*_LABELS, *_NUMBERS, *_VELOCITY], use_threads=False)
    if not len(table):
        raise ValueError("has no rows")
    for name in {*_NUMBERS, *_VELOCITY}.intersection(found):
        if not pa.types.is_primitive(table[name].type):
            raise ValueError(f"has a column {name} that does not hold numbers")
    ids, kinds, scenarios, cities = (Labels.from_arrow(table[name]) for name in _LABELS)
    step, x, y, heading, category = (floats_of(table[name].cast("double")) for name in _NUMBERS)
    if len(scenarios.names) > 1:
        raise ValueError(f"holds {len(scenarios.names)} scenarios instead of one")

    xy = np.stack([x, y], axis=-1)
    velocity = [floats_of(table[name].cast("double")) for name in _VELOCITY if name in found]
    tracks = rows.tracks_of(
        ids,
        step / _STEPS_PER_S,
        xy,
        classes=rows.classes_of(kinds),
        heading_rad=rows.headings_of(heading),
        speed_mps=rows.speeds_of(*velocity) if velocity else np.nan,
        marked=category >= _SCORED,
    )
    focal = np.isin(tracks.ids, ids.names[ids.index[category == _FOCAL]])
    first_step = step[np.isfinite(step) & np.isfinite(xy).all(axis=-1)].min()
    return Scene(
        str(scenarios.names[0]),
        dataclasses.replace(rows.from_zero(tracks), focal=focal),
        argoverse2_map.read_map(map_path) if map_path else RoadMap.from_shapes(),
        present_s=float(_PRESENT_STEP - first_step) / _STEPS_PER_S,
        place=str(cities.names[0]),
    )

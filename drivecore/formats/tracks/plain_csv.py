"""A table with one row per observation, and no map."""

import dataclasses
from typing import Any

import numpy as np

from drivecore.formats.tracks import rows
from drivecore.formats.tracks.csv_options import (
    METRES_PER,
    SECONDS_PER,
    CsvOptions,
)
from drivecore.formats.tracks.csv_table import CsvFile, column_key
from drivecore.formats.tracks.plausibility import (
    UnitError,
    check_last_row,
    check_radians,
    check_units,
)
from drivecore.scene import Scene

_PLAIN = CsvOptions("track_id", "timestamp_ms", "agent_type", "x", "y", "", "", "", "ms", "m")


def needed_columns(given: CsvOptions) -> list[str]:
    """Returns the id, time, x and y columns, as `CsvFile` spells them."""
    options: Any = dataclasses.replace(_PLAIN, **given.given())
    names = (options.id_column, options.time_column, options.x_column, options.y_column)
    return [column_key(name) for name in names]


def read_scene(file: CsvFile, scene_id: str, given: CsvOptions) -> Scene:
    """Reads the one scene of a file."""
    options: Any = dataclasses.replace(_PLAIN, **given.given())
    track, time, x, y = needed_columns(options)
    kind, heading = column_key(options.class_column), column_key(options.heading_column)
    size = column_key(options.length_column), column_key(options.width_column)
    if kind == _PLAIN.class_column and not file.has([kind]):
        kind = ""
    labels, numbers = file.read(
        [name for name in (track, kind) if name],
        [name for name in (time, x, y, heading, *size) if name],
    )

    metres = METRES_PER[options.length_unit]
    optional: dict[str, Any] = {}
    if kind:
        optional["classes"] = rows.classes_of(labels[kind], file.path, options.classes)
    if heading:
        check_radians(numbers[heading])
        optional["heading_rad"] = rows.headings_of(numbers[heading])
    if any(size):
        optional["size_m"] = rows.sizes_of(*(numbers.get(n, np.nan) * metres for n in size))
    xy = np.stack([numbers[x], numbers[y]], axis=-1)
    xy *= metres
    time_s = rows.elapsed(numbers[time]) / round(1 / SECONDS_PER[options.time_unit])
    ids = labels[track]
    del labels, numbers  # Sorting a large file needs the room.

    try:
        tracks = rows.tracks_of(ids, time_s, xy, **optional)
        check_units(tracks)
    except UnitError as error:
        assumed = f"--time_unit={options.time_unit} --length_unit={options.length_unit}"
        raise ValueError(f"{error} (read with {assumed})") from error
    if (last := file.unended_column()) in (x, y):
        check_last_row(ids.index, time_s, xy[:, int(last == y)])
    return Scene(scene_id, tracks)

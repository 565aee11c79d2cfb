"""SinD: a folder for each recording, whose vehicles and pedestrians are one scene."""

import dataclasses
from pathlib import Path

from drivecore.formats.common.guards import MAX_CSV_BYTES, reading
from drivecore.formats.tracks import columns, layouts, table_reader
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.formats.tracks.table import Table
from drivecore.scene import Scene

_VEHICLES, _PEDESTRIANS = "Veh_smoothed_tracks", "Ped_smoothed_tracks"


def recognises(path: Path) -> bool:
    """Returns whether a file has one of the dataset's two names."""
    return path.name.partition(".")[0] in (_VEHICLES, _PEDESTRIANS)


def companions(path: Path) -> list[Path]:
    """Returns the pedestrians that belong to a file of vehicles, if there are any."""
    walkers = path.with_name(path.name.replace(_VEHICLES, _PEDESTRIANS))
    return [walkers] if walkers != path and walkers.is_file() else []


def read_scene(table: Table, options: CsvOptions, path: Path, name: str) -> Scene:
    """Reads one recording. Its place is the city, whose folder holds the map."""
    rows = table_reader.read_rows(table, layouts.SIND, options, name)
    for walkers in companions(path):
        with reading(walkers, MAX_CSV_BYTES):
            if not (file := columns.open_csv(walkers, options)).is_empty:
                rows = rows.joined(table_reader.read_rows(file, layouts.SIND, options, name))
    return dataclasses.replace(rows.scene(name), place=path.resolve().parent.parent.name)

"""Tells which dataset a table belongs to, and reads it as that dataset means it."""

from collections.abc import Iterable
from pathlib import Path

from drivecore.formats.maps.choice import MapChoice
from drivecore.formats.tracks import (
    argoverse1,
    interaction,
    interaction_layout,
    layouts,
    levelx,
    sind,
    sumo_fcd,
    table_reader,
)
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.formats.tracks.table import Table
from drivecore.scene import Scene


def companions(path: Path) -> list[Path]:
    """Returns the files that a dataset keeps beside a table of this name, and that belong to it."""
    site = interaction_layout.locate(path)
    return [*(site.files if site else ()), *sind.companions(path), *levelx.companions(path)]


def read_scenes(
    table: Table, path: Path, name: str, options: CsvOptions, maps: MapChoice
) -> Iterable[Scene]:
    """Yields the scenes of a table.

    Args:
        table: The table.
        path: Its file, beside which a dataset keeps others.
        name: The scene's id, where the format has none of its own.
        options: What the user says of it.
        maps: Is told of the dataset's own map.
    """
    if sumo_fcd.recognises(table):
        return sumo_fcd.read_table(table, options, name)
    if sind.recognises(path) and table.has(layouts.SIND.signature):
        return [sind.read_scene(table, options, path, name)]
    site = interaction_layout.locate(path)
    if interaction_layout.recognises(table, site, options):
        site = site or interaction_layout.Layout(path.parent.resolve().name)
        return interaction.read_scenes(table, site, options, path, maps)

    known = (layout for layout in layouts.BY_HEADER if table.has(layout.signature))
    layout = layouts.HIGHD if levelx.is_highd(table, path) else next(known, layouts.PLAIN)
    if layout is layouts.HIGHD or layout is layouts.IND:
        return levelx.read_scenes(table, layout, options, path, name)
    rows = table_reader.read_rows(table, layout, options, name)
    if layout is layouts.ARGOVERSE_1:
        return [argoverse1.scene_of(table, rows, name)]
    return table_reader.scenes_of(rows, name)

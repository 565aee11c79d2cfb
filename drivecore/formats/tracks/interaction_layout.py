"""Where the INTERACTION layout keeps the files that belong to a file of tracks."""

import dataclasses
import re
from pathlib import Path

from drivecore.formats.common import gzip_file
from drivecore.formats.common.folders import SPLIT_OF_FOLDER
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.formats.tracks.layouts import INTERACTION
from drivecore.formats.tracks.table import Table

_RECORDING = re.compile(r"(vehicle|pedestrian)_tracks_(\d+)")
_CHALLENGE = re.compile(r"(.+)_(train|val|test|obs)")
_LEVELS_UP_TO_MAPS = 4


@dataclasses.dataclass(frozen=True)
class Layout:
    """A track file's site, and those of its companions that exist.

    Attributes:
        site: The name of the junction or road.
        number: A recording's number, as its file name spells it; empty for a challenge file.
        road_map: The site's Lanelet2 map.
        pedestrians: The same recording's pedestrians and cyclists.
        metadata: TAF-BW's table of recordings, with the map's origin.
        phases: TAF-BW's states of each signal group.
        signal_map: TAF-BW's KML file, which ties signal groups to lanes.
    """

    site: str
    number: str = ""
    road_map: Path | None = None
    pedestrians: Path | None = None
    metadata: Path | None = None
    phases: Path | None = None
    signal_map: Path | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        """The companions that exist."""
        found = (self.road_map, self.pedestrians, self.metadata, self.phases, self.signal_map)
        return tuple(filter(None, found))


def locate(path: Path) -> Layout | None:
    """Returns the layout round a file, or None if its name is not one of this layout's."""
    stem = gzip_file.plain_name(path).stem
    if challenge := _CHALLENGE.fullmatch(stem):
        return Layout(challenge[1], road_map=_find_map(path, challenge[1]))
    if not (recording := _RECORDING.fullmatch(stem)):
        return None
    kind, number = recording.groups()
    folder = path.parent.resolve()
    site = folder.parent.name if folder.name in SPLIT_OF_FOLDER else folder.name
    pedestrians = path.with_name(path.name.replace("vehicle", "pedestrian", 1))
    phases = _existing(path.with_name(f"signal_phases_{number}.csv"))
    return Layout(
        site,
        number,
        road_map=_find_map(path, site),
        pedestrians=_existing(pedestrians) if kind == "vehicle" else None,
        metadata=_existing(path.with_name("meta_data.csv")),
        phases=phases,
        signal_map=min(path.parent.glob("[!.]*.kml"), default=None) if phases else None,
    )


def recognises(table: Table, layout: Layout | None, options: CsvOptions) -> bool:
    """Returns whether a table is in this layout. Its basic columns are also a plain table's."""
    if not table.has(INTERACTION.signature):
        return False
    if table.has(["case_id"]):
        return layout is not None or (table.has(["frame_id"]) and not options.about_tables())
    return layout is not None and bool(layout.files or (layout.number and table.has(["frame_id"])))


def _find_map(path: Path, site: str) -> Path | None:
    folder = path.parent.resolve()
    # A site's folder may be a link into another tree, and either tree may hold the maps.
    trees = (path.absolute().parents, [folder, *folder.parents])
    places = [folder, *(up / "maps" for tree in trees for up in list(tree)[:_LEVELS_UP_TO_MAPS])]
    return next(filter(None, (_existing(place / f"{site}.osm") for place in places)), None)


def _existing(path: Path) -> Path | None:
    return path if path.is_file() else None

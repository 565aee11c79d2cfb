"""Finds the recordings under a path, and reads each with the reader for its format."""

import collections
import dataclasses
import enum
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from drivecore.accounts import Account
from drivecore.errors import InputError
from drivecore.formats.common import folders
from drivecore.formats.common.guards import MAX_CSV_BYTES, MAX_DOCUMENT_BYTES, one_line, reading
from drivecore.formats.maps import map_formats
from drivecore.formats.maps.choice import MapChoice, MapFinder
from drivecore.formats.tracks import (
    argoverse1,
    argoverse2,
    commonroad,
    interaction,
    interaction_layout,
    native,
    plain_csv,
)
from drivecore.formats.tracks.csv_options import DEFAULT_OPTIONS, CsvOptions
from drivecore.formats.tracks.csv_table import CsvFile, MissingColumnsError
from drivecore.formats.tracks.plausibility import check_extent, describe_leap
from drivecore.scene import Scene

_KNOWN = (
    "CSV tracks (plain, Argoverse 1, INTERACTION), Argoverse 2 scenarios (.parquet), "
    "CommonRoad (.xml), Waymo Scenario records (.tfrecord) and .scenes files"
)
_METADATA_CSV = re.compile(r"(.*meta_?(data)?|signal_phases_\d+)\.csv", re.IGNORECASE)

_log = logging.getLogger(__name__)


class Container(enum.Enum):
    """What a file's name says about it."""

    CSV = enum.auto()
    PARQUET = enum.auto()
    XML = enum.auto()
    TFRECORD = enum.auto()
    NATIVE = enum.auto()
    MEMORY = enum.auto()


_CONTAINER_OF = {
    ".csv": Container.CSV,
    ".tsv": Container.CSV,
    ".parquet": Container.PARQUET,
    ".xml": Container.XML,
    native.SUFFIX: Container.NATIVE,
}
_MAX_BYTES = {Container.CSV: MAX_CSV_BYTES, Container.XML: MAX_DOCUMENT_BYTES}


@dataclasses.dataclass(frozen=True)
class Source:
    """One file of tracks, found but not yet read.

    Attributes:
        path: The file.
        files: Every file that the read depends on: `path` first, then maps, lights and the like.
        split: "train", "val" or "test" if a folder below the path searched says so, else "".
        name: The scene's id, where the format has none of its own.
        container: The kind of file. A CSV's format is known only once its header is read.
        content: The scene or the table, if it is in memory. `path` then only names it.
        nearby_maps: Those beside a table, or one folder up.
    """

    path: Path
    files: tuple[Path, ...]
    split: str
    name: str
    container: Container
    content: Any = dataclasses.field(default=None, compare=False)
    nearby_maps: tuple[Path, ...] = ()

    def read(
        self, options: CsvOptions = DEFAULT_OPTIONS, account: Account | None = None
    ) -> Iterator[Scene]:
        """Yields the file's scenes, at least one.

        Args:
            options: How to read a table, and the map.
            account: Takes what was read, repaired and dropped. Without it, repairs are logged.

        Raises:
            InputError: If this file or one that it depends on is bad, possibly after some scenes.
        """
        scenes, own = self._read(options), Account()
        try:
            while True:
                with own.recording():
                    scene = next(scenes, None)
                if scene is None:
                    return
                own.count("scenes")
                own.count("tracks", len(scene.tracks))
                own.count("rows", len(scene.tracks.time_s))
                yield scene
        finally:
            self._hand_over(own, account)

    def _hand_over(self, own: Account, account: Account | None) -> None:
        if changes := [line for line in own.totals() if not line.startswith(("Read", "Map"))]:
            own.note(f"{self.path}: {' '.join(changes)}")
        if account is None:
            for line in own.notes:
                _log.warning("%s", line)
        elif own.counts.get("scenes"):
            own.count("files", self.container is not Container.MEMORY)
            account.add(own)

    def _read(self, options: CsvOptions) -> Iterator[Scene]:
        maps = MapChoice(self.path, options, self.nearby_maps)
        if self.container is Container.MEMORY:
            yield maps.apply(self.content)
            return
        with reading(self.path, _MAX_BYTES.get(self.container)):
            for scene in self._scenes(options, maps):
                check_extent(scene)
                self._warn(scene)
                yield maps.apply(scene)

    def _warn(self, scene: Scene) -> None:
        """Neither is an error, since the time to forecast from may come before it."""
        if scene.ends_early:
            _log.warning("%s: %.80r ends before its present.", self.path, scene.scene_id)
        if leap := describe_leap(scene.tracks):
            _log.warning("%s: %s. Leave unknown positions blank.", self.path, one_line(leap))

    def _scenes(self, options: CsvOptions, maps: MapChoice) -> Iterable[Scene]:
        match self.container:
            case Container.CSV:
                return self._csv_scenes(options, maps)
            case Container.PARQUET:
                return [argoverse2.read_scene(self.path, argoverse2.map_beside(self.path))]
            case Container.XML:
                return [commonroad.read_scene(self.path, self.name)]
            case Container.TFRECORD:
                from drivecore.formats.tracks import waymo  # Only this format needs protobuf.

                return waymo.read_scenes(self.path)
            case _:
                return native.read_scenes(self.path)

    def _csv_scenes(self, options: CsvOptions, maps: MapChoice) -> Iterable[Scene]:
        headers = (plain_csv.needed_columns(options), argoverse1.COLUMNS, interaction.COLUMNS)
        try:
            file = CsvFile.open(self.path, *headers)
        except MissingColumnsError as error:
            flags = "--id_column, --time_column, --x_column and --y_column"
            raise ValueError(f"{error}; {flags} name other columns") from error
        if file.has(argoverse1.COLUMNS):
            return [argoverse1.read_scene(file, self.name)]
        layout = interaction_layout.locate(self.path)
        if interaction.recognises(file, layout):
            site = self.path.parent.resolve().name
            return interaction.read_scenes(file, layout or interaction_layout.Layout(site), maps)
        return [plain_csv.read_scene(file, self.name, options)]


def source_in_memory(content: Any, name: str) -> Source:
    """Returns the source of a `Scene`."""
    if not isinstance(content, Scene):
        raise InputError(name, "is not a path or a Scene")
    return Source(Path(content.scene_id), (), "", content.scene_id, Container.MEMORY, content)


def find_sources(
    path: str | os.PathLike[str],
    options: CsvOptions = DEFAULT_OPTIONS,
    account: Account | None = None,
) -> list[Source]:
    """Lists the recordings at a path, in a fixed order, without reading them.

    Args:
        path: A file, a folder of files or of scenario folders, or a dataset as published.
        options: How tables will be read.
        account: Takes what is passed over.

    Raises:
        InputError: If the path is missing, or nothing there is in a known format.
    """
    root = Path(path).expanduser()
    try:
        if not root.exists():
            raise InputError(root, "no such file or folder")
        sources = _search(root) if root.is_dir() else [_single(root)]
    except OSError as error:
        raise InputError(error.filename or root, f"cannot be read: {error.strerror}") from error
    if not sources:
        raise InputError(root, f"holds no recordings; the formats are {_KNOWN}")
    maps = MapFinder(options)
    return [_with_maps(source, maps) for source in sources]


def _with_maps(source: Source, maps: MapFinder) -> Source:
    has_own_map = source.container in (Container.TFRECORD, Container.NATIVE) or any(
        map(map_formats.is_named_as_map, source.files[1:])
    )
    nearby = () if has_own_map else maps.near(source.path)
    files = (*source.files, *nearby, *filter(None, [maps.given]))
    return dataclasses.replace(source, files=files, nearby_maps=nearby)


def _single(path: Path) -> Source:
    # In a folder, a .txt file is far likelier to be a licence than tracks.
    container = Container.CSV if path.suffix.lower() == ".txt" else _container_of(path.name)
    if container is None:
        raise InputError(path, f"is not a recording; the formats are {_KNOWN}")
    return _source(path, container, split="")


def _search(root: Path) -> list[Source]:
    sources = []
    for folder, names in folders.walk(root):
        split = folders.split_of(folder.parts[len(root.parts) :])
        for name in names:
            container = _container_of(name)
            if container and not _is_beside_the_data(folder / name, container):
                sources.append(_source(folder / name, container, split))
    return _with_distinct_names(sources, root)


def _container_of(name: str) -> Container | None:
    if re.search(r"\.tfrecords?(-\d+-of-\d+)?$", name):
        return Container.TFRECORD
    return _CONTAINER_OF.get(name[name.rfind(".") :].lower())


def _is_beside_the_data(path: Path, container: Container) -> bool:
    """Returns whether a file with a recording's suffix is a map, metadata, a part or a result."""
    match container:
        case Container.CSV:
            return bool(_METADATA_CSV.fullmatch(path.name)) or interaction_layout.is_merged(path)
        case Container.PARQUET if not path.name.startswith("scenario_"):
            return path.name == "predictions.parquet" or argoverse2.is_other_table(path)
        case Container.XML:
            return map_formats.is_map(path)
    return False


def _source(path: Path, container: Container, split: str) -> Source:
    companions: Iterable[Path | None] = ()
    if container is Container.PARQUET:
        companions = [argoverse2.map_beside(path)]
    elif container is Container.CSV and (layout := interaction_layout.locate(path)):
        companions = layout.files
    return Source(path, (path, *filter(None, companions)), split, path.stem, container)


def _with_distinct_names(sources: list[Source], root: Path) -> list[Source]:
    """Adds the relative folder to names that collide, and then the suffix if they still do."""
    for keep_suffix in (False, True):
        counts = collections.Counter(source.name for source in sources)
        for index, source in enumerate(sources):
            if counts[source.name] > 1:
                relative = source.path.relative_to(root)
                name = relative if keep_suffix else relative.with_suffix("")
                sources[index] = dataclasses.replace(source, name=name.as_posix())
    return sources

"""Finds the recordings under a path, and reads each with the reader for its format."""

import collections
import contextlib
import dataclasses
import enum
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from drivecore import accounts
from drivecore.accounts import Account
from drivecore.errors import InputError
from drivecore.formats.common import folders, gzip_file, xml_stream
from drivecore.formats.common.guards import MAX_CSV_BYTES, MAX_DOCUMENT_BYTES, blaming, reading
from drivecore.formats.lidar import argoverse2_logs
from drivecore.formats.maps import map_formats
from drivecore.formats.maps.choice import MapChoice, MapFinder
from drivecore.formats.tracks import (
    argoverse2,
    columns,
    geographic,
    native,
    routing,
    sumo_fcd,
)
from drivecore.formats.tracks.arrow_table import ArrowTable, is_table
from drivecore.formats.tracks.csv_options import DEFAULT_OPTIONS, CsvOptions
from drivecore.formats.tracks.plausibility import check_extent
from drivecore.formats.tracks.table import Table
from drivecore.scene import Scene

_KNOWN = (
    "tables (.csv, .tsv, .txt or .parquet), SUMO FCD and CommonRoad (.xml), "
    "Waymo Scenario records (.tfrecord), Argoverse 2 sensor logs and .scenes files; "
    "text may be packed as .gz"
)
# Tables that datasets keep beside their tracks. A table of any other name must hold tracks.
_LIKELY_NO_TRACKS = re.compile(
    r"meta|signal_phases|traffic_?(light|volume)|weather|air_quality|road_condition|predictions"
    r"|\.txt(\.gz)?$",
    re.IGNORECASE,
)
_MOST_NAMED = 5

_log = logging.getLogger(__name__)


class Container(enum.Enum):
    """What a file's name says about it."""

    CSV = enum.auto()
    PARQUET = enum.auto()
    XML = enum.auto()
    TFRECORD = enum.auto()
    NATIVE = enum.auto()
    MEMORY = enum.auto()
    SENSOR_LOG = enum.auto()


_CONTAINER_OF = {
    ".csv": Container.CSV,
    ".tsv": Container.CSV,
    ".txt": Container.CSV,
    ".parquet": Container.PARQUET,
    ".xml": Container.XML,
    native.SUFFIX: Container.NATIVE,
}
_MAX_BYTES = {Container.CSV: MAX_CSV_BYTES, Container.XML: xml_stream.MAX_BYTES}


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
                with own.recording(self.path):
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
            own.repaired.append(f"{self.path}: {' '.join(changes)}")
        if account is None:
            for line in (*own.notes, *own.repaired):
                _log.warning("%s", line)
        elif own.counts.get("scenes"):
            own.count("files", self.container is not Container.MEMORY)
            account.add(own)

    def _read(self, options: CsvOptions) -> Iterator[Scene]:
        maps = MapChoice(self.path, options, self.nearby_maps)
        guard = reading(self.path, _MAX_BYTES.get(self.container))
        with blaming(self.path) if self.container is Container.MEMORY else guard:
            if options.crs:
                geographic.require_metres(options.crs)
            for scene in self._scenes(options, maps):
                check_extent(scene)
                if scene.ends_early:  # Not an error, since one may forecast from an earlier time.
                    accounts.remark(f"{scene.scene_id[:80]!r} ends before its present")
                # Only a caller's scene keeps its clock. Times about a file count from its start.
                scene = scene if scene is self.content else scene.from_zero()
                yield maps.apply(dataclasses.replace(scene, crs=options.crs or scene.crs))

    def _scenes(self, options: CsvOptions, maps: MapChoice) -> Iterator[Scene]:
        with contextlib.ExitStack() as files:
            if table := self._open_table(options, files):
                yield from routing.read_scenes(table, self.path, self.name, options, maps)
            elif self.container is Container.XML and sumo_fcd.is_xml_of(self.path):
                yield from sumo_fcd.read_xml(self.path, options, self.name)
            else:
                yield from self._without_columns(options)

    def _open_table(self, options: CsvOptions, files: contextlib.ExitStack) -> Table | None:
        if self.container is Container.CSV:
            return columns.open_csv(self.path, options)
        if self.container is Container.PARQUET:
            table = files.enter_context(ArrowTable.from_parquet(self.path))
            return None if argoverse2.recognises(table, self.path) else table
        return ArrowTable.from_memory(self.content) if is_table(self.content) else None

    def _without_columns(self, options: CsvOptions) -> Iterable[Scene]:
        """Reads a format that leaves nothing about its tracks to the user."""
        options.refuse_about_tables(self.path)
        match self.container:
            case Container.PARQUET:
                return [argoverse2.read_scene(self.path, argoverse2.map_beside(self.path))]
            case Container.XML:
                from drivecore.formats.tracks import commonroad  # It needs shapely.

                with reading(self.path, MAX_DOCUMENT_BYTES):
                    return [commonroad.read_scene(self.path, self.name)]
            case Container.TFRECORD:
                from drivecore.formats.tracks import waymo  # Only this format needs protobuf.

                return waymo.read_scenes(self.path)
            case Container.SENSOR_LOG:
                from drivecore.formats.tracks import argoverse2_sensor  # It needs SciPy.

                with reading(self.path, MAX_DOCUMENT_BYTES):
                    return [argoverse2_sensor.read_scene(self.path)]
            case Container.NATIVE:
                return native.read_scenes(self.path)
        return [self.content]


def source_in_memory(content: Any, name: str) -> Source:
    """Returns the source of a `Scene`, or of a table whose scene will be called `name`."""
    if isinstance(content, Scene):
        name = content.scene_id
    elif not is_table(content):
        kind = type(content).__name__
        raise InputError(name, f"is a {kind}, not a path, a Scene, or a pandas or Arrow table")
    return Source(Path(name), (), "", name, Container.MEMORY, content)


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
        passed = Account()
        sources = _search(root, options, passed) if root.is_dir() else [_single(root)]
    except OSError as error:
        raise InputError(error.filename or root, f"cannot be read: {error.strerror}") from error
    if not sources:
        causes = [f"holds no recordings; the formats are {_KNOWN}", *passed.notes]
        raise InputError(root, ". ".join(causes))
    if account:
        account.add(passed)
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
    if (container := _container_of(path)) is None:
        raise InputError(path, f"is not a recording; the formats are {_KNOWN}")
    return _source(path, container, split="")


def _search(root: Path, options: CsvOptions, passed: Account) -> list[Source]:
    sources, others = [], []
    own_folders: list[Path] = []
    for folder, names in folders.walk(root, own_folders):
        split = folders.split_of(folder.parts[len(root.parts) :])
        for path in map(folder.joinpath, names):
            container = _container_of(path)
            if container and not _holds_no_tracks(path, container, options):
                sources.append(_source(path, container, split))
            elif not map_formats.is_map(path):  # The choice of maps accounts for them.
                others.append(path)
    parts = {path for source in sources for path in source.files[1:]}
    others = [path for path in others if path not in parts]
    passed.count("other_files", len(others))
    passed.count("own_folders", len(own_folders))
    # Tables come first, since they are what a user may have expected to be read.
    if listed := [*own_folders, *sorted(others, key=lambda path: _container_of(path) is None)]:
        shown = ", ".join(path.relative_to(root).as_posix() for path in listed[:_MOST_NAMED])
        more = f" and {len(listed) - _MOST_NAMED:,} more" if len(listed) > _MOST_NAMED else ""
        passed.note(str(InputError(root, f"no tracks were found in {shown}{more}")))
    return _with_distinct_names([source for source in sources if source.path not in parts], root)


def _container_of(path: Path) -> Container | None:
    if re.search(r"\.tfrecords?(-\d+-of-\d+)?$", path.name):
        return Container.TFRECORD
    if path.name == argoverse2_logs.ANNOTATIONS:
        return Container.SENSOR_LOG
    container = _CONTAINER_OF.get(gzip_file.plain_name(path).suffix.lower())
    return container if container in _MAX_BYTES or not gzip_file.is_packed(path) else None


def _holds_no_tracks(path: Path, container: Container, options: CsvOptions) -> bool:
    """Returns whether a file with a recording's suffix is a map, metadata, a result or the like.

    A file that cannot be read is a bad recording, unless its name says that it is something else.
    """
    doubted = bool(_LIKELY_NO_TRACKS.search(path.name))
    with contextlib.suppress(InputError):
        if container is Container.CSV and doubted:
            with reading(path):
                columns.open_csv(path, options)
                return False
        if container is Container.PARQUET and not path.name.startswith("scenario_"):
            with reading(path), ArrowTable.from_parquet(path) as table:
                if table.has(["mode", "probability", "now_s"]):  # Our own forecasts.
                    return True
                return not (
                    argoverse2.recognises(table, path) or columns.has_positions(table, options)
                )
        if container is Container.XML:
            with reading(path):
                known = xml_stream.root_tag(path) in ("", "commonRoad", sumo_fcd.ROOT_TAG)
                return not known or map_formats.is_map(path)
    return doubted and container in (Container.CSV, Container.PARQUET)


def _source(path: Path, container: Container, split: str) -> Source:
    companions: Iterable[Path | None] = ()
    if container is Container.PARQUET:
        companions = [argoverse2.map_beside(path)]
    elif container is Container.CSV:
        companions = routing.companions(path)
    elif container is Container.SENSOR_LOG:
        companions = argoverse2_logs.companions(path)
    name = gzip_file.plain_name(path).stem
    return Source(path, (path, *filter(None, companions)), split, name, container)


def _with_distinct_names(sources: list[Source], root: Path) -> list[Source]:
    """Adds the relative folder to names that collide, and then the suffix if they still do."""
    for keep_suffix in (False, True):
        counts = collections.Counter(source.name for source in sources)
        for index, source in enumerate(sources):
            if counts[source.name] > 1:
                relative = source.path.relative_to(root)
                name = relative if keep_suffix else gzip_file.plain_name(relative).with_suffix("")
                sources[index] = dataclasses.replace(source, name=name.as_posix())
    return sources

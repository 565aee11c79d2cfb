"""One pass over the scenes of any data, which keeps the errors of bad files for the end."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from drivecore import bad_files
from drivecore.accounts import Account
from drivecore.errors import InputError
from drivecore.formats.sources import Source, find_sources, source_in_memory
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import AgentClass, Scene


class SceneReader:
    """Yields (file, scene) one at a time, each with an id of its own.

    The first scene is read at once, so data of which nothing is usable is refused before any
    costly work, such as loading a model.

    Args:
        data: A file or folder, a `Scene`, a pandas or Arrow table, or a list of these.
        options: How to read tables, and the map.

    Attributes:
        path: The file or folder, or a name for other data.
        errors: Of the bad files met so far.
        account: Of all that was met so far.
        has_vehicles: Whether a vehicle or a marked track was met so far.

    Raises:
        InputError: If no scene can be read.
    """

    def __init__(self, data: Any, options: CsvOptions | None = None) -> None:
        self._options, self._passed_over = options or CsvOptions(), Account()
        self._sources = list_sources(data, self._options, self._passed_over)
        self.path = name_of(data, self._sources)
        self.rewind()

    def rewind(self) -> None:
        """Starts again at the first scene, with the errors and the account."""
        self.errors: list[InputError] = []
        self.account, self.has_vehicles = Account(), False
        self.account.add(self._passed_over)
        scenes = self._read(self._sources, self._options)
        first = list(itertools.islice(scenes, 1))
        if not first:
            raise bad_files.nothing_usable(self.path, self.errors)
        self._scenes = itertools.chain(iter(first), scenes)

    def __iter__(self) -> Iterator[tuple[Path, Scene]]:
        return self._scenes

    def _read(self, sources: list[Source], options: CsvOptions) -> Iterator[tuple[Path, Scene]]:
        met: set[str] = set()
        for source in tqdm(sources, unit="file", disable=None, delay=1):
            try:
                for scene in source.read(options, self.account):
                    if scene.scene_id in met:
                        cause = f"its scene id {scene.scene_id[:80]!r} was met before"
                        raise InputError(source.path, f"{cause}; give the two separately")
                    met.add(scene.scene_id)
                    tracks = scene.tracks
                    self.has_vehicles |= AgentClass.VEHICLE in tracks.classes or any(tracks.marked)
                    yield source.path, scene
            except InputError as error:
                self.errors.append(error)


def list_sources(data: Any, options: CsvOptions, account: Account) -> list[Source]:
    """Lists the sources of any data that `SceneReader` takes."""
    items = data if isinstance(data, list | tuple | Iterator) else [data]
    sources = []
    for number, item in enumerate(items):
        if isinstance(item, str | os.PathLike):
            sources += find_sources(item, options, account)
        else:
            sources.append(source_in_memory(item, f"table_{number}" if items is data else "table"))
    if not sources:
        raise InputError("data", "is an empty list")
    return sources


def name_of(data: Any, sources: list[Source]) -> str | Path:
    """Returns what messages call the data."""
    if isinstance(data, str | Path):
        return data
    return sources[0].path if len(sources) == 1 else "data"

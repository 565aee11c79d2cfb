"""One pass over the scenes at a path, which keeps the errors of bad files for the end."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from drivecore import bad_files
from drivecore.errors import InputError
from drivecore.formats.sources import find_sources
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import Scene


class SceneReader:
    """Yields (file, scene) one at a time, each with an id of its own.

    The first scene is read at once, so data of which nothing is usable is refused before any
    costly work, such as loading a model.

    Attributes:
        path: The file or folder.
        errors: Of the bad files met so far.

    Raises:
        InputError: If no scene can be read.
    """

    def __init__(self, path: str | Path, options: CsvOptions | None = None) -> None:
        self.path = path
        self.errors: list[InputError] = []
        scenes = self._read(options or CsvOptions())
        first = list(itertools.islice(scenes, 1))
        if not first:
            raise bad_files.nothing_usable(path, self.errors)
        self._scenes = itertools.chain(iter(first), scenes)

    def __iter__(self) -> Iterator[tuple[Path, Scene]]:
        return self._scenes

    def _read(self, options: CsvOptions) -> Iterator[tuple[Path, Scene]]:
        met: set[str] = set()
        for source in tqdm(find_sources(self.path), unit="file", disable=None, delay=1):
            try:
                for scene in source.read(options):
                    if scene.scene_id in met:
                        cause = f"its scene id {scene.scene_id[:80]!r} was met before"
                        raise InputError(source.path, f"{cause}; give the two separately")
                    met.add(scene.scene_id)
                    yield source.path, scene
            except InputError as error:
                self.errors.append(error)

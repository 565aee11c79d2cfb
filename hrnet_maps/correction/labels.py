"""Where a corrected sweep's label is read from and saved to. No earlier label is ever lost."""

import filecmp
import itertools
import logging
import shutil
from pathlib import Path

from drivecore import storage
from drivecore.errors import InputError
from drivecore.formats.lidar.geojson import read_labels, write_labels
from drivecore.formats.lidar.sweeps import stem_of
from drivecore.labels import Labels

_log = logging.getLogger(__name__)


class Label:
    """The `<stem>.geojson` of a sweep: beside it, or beside a copy of it in the folder `out`.

    Raises:
        InputError: If `out` has another file of the sweep's name.
    """

    def __init__(self, sweep: Path, out: Path | None = None) -> None:
        self._sweep, self._copy = sweep, (out or sweep.parent) / sweep.name
        self.path = self._copy.with_name(f"{stem_of(sweep)}.geojson")
        if self._copy.exists() and not filecmp.cmp(sweep, self._copy, shallow=False):
            raise InputError(self._copy, f"exists, and is not {sweep}; choose another folder")

    def read(self) -> Labels | None:
        """Returns the boundaries saved so far, else those beside the sweep, else None."""
        for path in (self.path, self._sweep.with_name(self.path.name)):
            if path.exists():
                _log.info("Starting from %s", path)
                return read_labels(path)
        return None

    def save(self, labels: Labels) -> None:
        """Writes a person's label. What was there stays as `<stem>.geojson.1`, `.2` and so on."""
        if not self._copy.exists():
            _copy(self._sweep, self._copy)
        staged = self.path.with_name(f".{self.path.name}.partial")
        staged.unlink(missing_ok=True)
        write_labels(staged, labels, "person")
        if self.path.exists() and not filecmp.cmp(staged, self.path, shallow=False):
            names = (self.path.with_name(f"{self.path.name}.{n}") for n in itertools.count(1))
            backup = next(path for path in names if not path.exists())
            _copy(self.path, backup)
            _log.info("The earlier label is kept as %s", backup)
        staged.replace(self.path)
        _log.info("Saved %d boundaries to %s", len(labels.with_edges()[0]), self.path)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as reader, storage.writing(target) as writer:
        shutil.copyfileobj(reader, writer)

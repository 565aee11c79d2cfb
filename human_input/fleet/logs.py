"""Writes CSV logs: an operator's as it happens, and simulated choices at once."""

import csv
import io
import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from drivecore import storage
from drivecore.errors import InputError, UserError
from human_input.fleet import choices as choice_log
from human_input.imitation.columns import FORMAT_VERSION

CHOICES_STEM = "choices"
INTERVENTIONS_STEM = "interventions"


class Journal:
    """A person's log, `<stem>-1.csv` or the next free number. It never opens an earlier file.

    Each `append` is on the disk when it returns, so killing the process loses nothing. The file
    appears with the first rows.

    Attributes:
        path: The file, once there is one.
    """

    def __init__(self, folder: str | Path, stem: str, header: Sequence[str]) -> None:
        self._folder, self._stem, self._header = Path(folder), stem, header
        self._folder.mkdir(parents=True, exist_ok=True)
        self.path: Path | None = None

    def append(self, rows: Iterable[Sequence[object]]) -> None:
        """Adds rows in one write, so that a choice is there whole or not at all."""
        text = _csv(rows, self._header if self.path is None else None)
        self.path = self.path or self._claim()
        with self.path.open("ab") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())

    def _claim(self) -> Path:
        numbers = itertools.count(1)
        while True:
            path = self._folder / f"{self._stem}-{next(numbers)}.csv"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return path


def journals_in(folder: str | Path, stem: str) -> list[Path]:
    """Returns the files that journals have written, oldest first."""
    paths = (path for path in Path(folder).glob(f"{stem}-*.csv") if path.stat().st_size)
    return sorted(paths, key=lambda path: (len(path.name), path.name))


def logs_at(path: str | Path) -> list[Path]:
    """Returns a file, or a folder's console logs, or else all of its CSV files."""
    if not Path(path).is_dir():
        return [Path(path)]
    tables = (p for p in Path(path).iterdir() if p.suffix.lower() == ".csv" and p.name[0] != ".")
    paths = journals_in(path, CHOICES_STEM) or sorted(tables)
    if not paths:
        raise InputError(path, "holds no CSV file")
    return paths


def write_choices(path: storage.PathLike, choices: choice_log.Choices) -> None:
    """Writes choices as the log that `read_choices` reads, replacing the file."""
    names = choices.feature_names or [f"feature_{i}" for i in range(choices.states.shape[-1])]
    rows = (
        row
        for number, (states, valid, chosen) in enumerate(
            zip(choices.states, choices.valid, choices.chosen, strict=True)
        )
        for row in choice_log.rows_of(number, states[valid], int(valid[:chosen].sum()))
    )
    storage.write_text(path, _csv(rows, [*choice_log.COLUMNS, *names]))


def _csv(rows: Iterable[Sequence[object]], header: Sequence[str] | None) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        if formulas := [name for name in header if name.startswith(("=", "+", "-", "@"))]:
            raise UserError(f"a spreadsheet would take the column name {formulas[0]} for a formula")
        writer.writerow([*header, "format_version"])
    writer.writerows([*row, FORMAT_VERSION] for row in rows)
    return text.getvalue()

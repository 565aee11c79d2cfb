"""An operator's choices, and the CSV log that holds them: a row for each robot on offer."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray, StrArray
from drivecore.errors import InputError, UserError
from drivecore.formats.common import guards
from drivecore.formats.tracks.csv_table import CsvFile
from drivecore.formats.tracks.table import column_key
from human_input.imitation import columns

COLUMNS = ("choice", "robot", "chosen")
MAX_NUMBERS = 100_000_000
"""In all choices, once each is padded to the widest."""

_YES = ("1", "1.0", "1,0", "true", "yes", "x")
_NO = ("0", "0.0", "0,0", "false", "no", "")

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Choices:
    """Which robot was taken over, among which.

    Attributes:
        states: [choice, robot, feature], NaN for the padding of a smaller fleet.
        chosen: [choice] an index along `robot`.
        feature_names: [feature], if they have names.
    """

    states: FloatArray
    chosen: IntArray
    feature_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.states.ndim != 3 or self.chosen.shape != self.states.shape[:1]:
            raise UserError("choices need [choice, robot, feature] states and [choice] indices")
        if not np.isfinite(self.states[self.valid]).all():
            raise UserError("a robot's state must be finite, or all NaN if it is padding")
        if not (self.is_chosen & self.valid).any(axis=1).all():
            raise UserError("each choice must be of a robot that was on offer")

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, rows: slice | IntArray | BoolArray) -> Self:
        return dataclasses.replace(self, states=self.states[rows], chosen=self.chosen[rows])

    @property
    def valid(self) -> BoolArray:
        """[choice, robot] who was on offer."""
        return np.logical_not(np.isnan(self.states).all(axis=-1))

    @property
    def is_chosen(self) -> BoolArray:
        """[choice, robot] who was taken over."""
        return self.chosen[:, None] == np.arange(self.states.shape[1])


def rows_of(number: int, states: FloatArray, chosen: int) -> Iterator[list[object]]:
    """Yields one choice among [robot, feature] `states`, under `COLUMNS` and the features."""
    for robot, state in enumerate(states):
        yield [number, robot, int(robot == chosen), *state]


def read_choices(paths: Sequence[str | Path], features: Sequence[str] = ()) -> Choices:
    """Reads logs with the same features. Fleets may differ in size, and rows be in any order.

    Args:
        paths: CSV files.
        features: The columns that describe a robot. By default, all of the first file's but
            `COLUMNS` and `columns.BOOKKEEPING`.

    Raises:
        InputError: If a log cannot be used.
    """
    names = [column_key(name) for name in features]
    parts = []
    for path in map(Path, paths):
        with guards.reading(path, columns.MAX_FILE_BYTES):
            file = CsvFile.open(path, COLUMNS)
            names = names or columns.state_columns(file, COLUMNS)
            if reserved := set(names) & set(COLUMNS):
                raise ValueError(f"column {min(reserved)} cannot be a feature")
            parts.append(_read(file, names))
    values, is_chosen, sizes = (np.concatenate(part) for part in zip(*parts, strict=True))
    if len(sizes) * sizes.max() * len(names) > MAX_NUMBERS:
        size = f"{len(sizes):,} choices among up to {sizes.max():,} robots"
        raise InputError(paths[0], f"{size} are over the limit of {MAX_NUMBERS:,} numbers")
    valid = np.arange(sizes.max()) < sizes[:, None]
    states = np.full((*valid.shape, len(names)), np.nan, np.float32)
    states[valid] = values
    return Choices(states, np.nonzero(valid)[1][is_chosen], tuple(names))


def _read(file: CsvFile, features: list[str]) -> tuple[FloatArray, BoolArray, IntArray]:
    """Returns [row, feature] states and [row] marks, choice by choice, and [choice] sizes."""
    text, values = columns.read_columns(file, COLUMNS, features, "--features picks the columns")
    for name in ("choice", "robot"):
        if (blank := text[name] == "").any():
            raise ValueError(f"{name} is blank in data row {blank.argmax() + 1}")
    order = np.lexsort([key for name in ("robot", "choice") for key in _natural(text[name])])
    choice, robot, marks = (text[name][order] for name in COLUMNS)
    same_choice = choice[1:] == choice[:-1]
    if (twice := same_choice & (robot[1:] == robot[:-1])).any():
        row = twice.argmax()
        raise ValueError(f"robot {robot[row]} appears twice in choice {choice[row]}")
    is_chosen = _marks(marks)
    group = np.cumsum(np.r_[0, ~same_choice])
    picks = np.bincount(group, is_chosen)
    if picks.max() > 1:
        raise ValueError(f"choice {choice[group == picks.argmax()][0]} has several chosen robots")
    if not picks.any():
        raise ValueError("has no chosen robot; mark one in each choice with 1")
    if not picks.all():
        _log.info("%s: %d choices of no robot are left out", file.path, np.sum(picks == 0))
    kept = picks[group] == 1
    return values[order][kept], is_chosen[kept], np.bincount(group)[picks == 1]


def _natural(ids: StrArray) -> tuple[StrArray, IntArray]:
    """Returns keys for `lexsort` that put "9" before "10"."""
    return ids, np.char.str_len(ids)


def _marks(marks: StrArray) -> BoolArray:
    lower = np.char.lower(marks)
    if (unknown := ~np.isin(lower, _YES + _NO)).any():
        raise ValueError(f"chosen must be 1 or 0, true or false, not '{marks[unknown][0]}'")
    return np.isin(lower, _YES)

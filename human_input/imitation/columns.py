"""Tables whose numeric columns together are a state: recordings and choice logs."""

from collections.abc import Collection, Sequence

import numpy as np

from drivecore import storage
from drivecore.arrays import FloatArray, StrArray
from drivecore.formats.tracks.csv_table import CsvFile

FORMAT_VERSION = 1
"""Of the logs that we write, in their column `format_version`. A user's table need have none."""

MAX_FILE_BYTES = 500_000_000

BOOKKEEPING = (
    *("format_version", "episode", "step", "frame", "index", "robot", "operator", "session"),
    *("t", "time", "time_s", "timestamp", "timestamp_ms", "date", "note", "notes", "comment"),
    *("reward", "done", "terminated", "truncated"),
)
"""Columns that are part of a state only if they are asked for."""

_LARGEST = float(np.finfo(np.float32).max)


def state_columns(file: CsvFile, taken: Collection[str]) -> list[str]:
    """Returns the named columns that are neither `taken`, bookkeeping, nor about the next step."""
    ignored = {"", *taken, *BOOKKEEPING}
    names = [n for n in file.columns if n not in ignored and not n.startswith(("unnamed", "next_"))]
    if not names:
        raise ValueError("has no column that describes the state")
    return names


def read_columns(
    file: CsvFile, labels: Sequence[str], numbers: Sequence[str], advice: str
) -> tuple[dict[str, StrArray], FloatArray]:
    """Returns [row] columns of text and [row, column] finite numbers, without empty rows.

    `advice` is added to the error for text among the numbers.
    """
    version = ["format_version"] if file.has(["format_version"]) else []
    try:
        coded, columns = file.read(labels, [*numbers, *version])
    except ValueError as error:
        if "not a number" in str(error):
            raise ValueError(f"{error}; {advice}") from error
        raise
    if version:
        found = np.nan_to_num(columns["format_version"]).max(initial=0)
        storage.require_version(file.path, int(found), FORMAT_VERSION)
    text = {name: column.names[column.index] for name, column in coded.items()}
    values = np.stack([columns[name] for name in numbers], axis=-1)
    used = np.any([*(column != "" for column in text.values()), *~np.isnan(values).T], axis=0)
    if not used.any():
        raise ValueError("has a header but no rows")
    require_finite(values[used], numbers)
    return {name: column[used] for name, column in text.items()}, values[used]


def require_small(unpacked_bytes: int) -> None:
    """Refuses compressed arrays that are larger than a file may be."""
    if unpacked_bytes > MAX_FILE_BYTES:
        raise ValueError(f"unpacks to more than {MAX_FILE_BYTES / 1e6:.0f} MB")


def require_finite(values: FloatArray, names: Sequence[str]) -> None:
    """Names the first cell of [row, column] that single precision cannot hold."""
    if len(bad := np.argwhere(~(np.abs(values) <= _LARGEST))):
        row, column = bad[0]
        raise ValueError(f"{names[column]} is blank or not finite in data row {row + 1}")

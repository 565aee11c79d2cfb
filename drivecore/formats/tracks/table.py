"""What tables have in common, whether they are text files, Parquet or in memory."""

import abc
import dataclasses
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from drivecore.arrays import FloatArray, IntArray, StrArray
from drivecore.arrow import to_arrow, to_numpy
from drivecore.formats.common.guards import require_at_most

MAX_CELLS = 120_000_000
MAX_LABELS = 1_000_000
MAX_LABEL_LENGTH = 128

BLANK_CELLS = tuple(pyarrow.csv.ConvertOptions().null_values)
"""What stands for no value, such as "", "NaN" and "n/a"."""

_LONGEST_NUMBER = 40
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d[\d:.]*(?P<zone>Z|[+-]\d\d(:?\d\d)?)?")


@dataclasses.dataclass(frozen=True, eq=False)
class Labels:
    """A column of text, with each distinct value stored once.

    Attributes:
        names: [label] sorted, without surrounding spaces. An empty cell is "".
        index: [row] into `names`.
    """

    names: StrArray
    index: IntArray

    @classmethod
    def from_names(cls, names: Sequence[str] | StrArray, index: IntArray) -> Self:
        """Sorts [label] names and merges equal ones, renumbering the [row] index."""
        distinct, merged = np.unique(np.asarray(names, np.str_), return_inverse=True)
        return cls(distinct, merged.astype(np.int32)[index])

    @classmethod
    def from_arrow(cls, column: pa.ChunkedArray) -> Self:
        """Converts a column of text or numbers. Text is cheapest as a dictionary."""
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        encoded = column.combine_chunks()
        names, index = np.char.strip(_texts(encoded.dictionary)), encoded.indices
        if index.null_count:
            names, index = np.append(names, ""), index.cast(pa.int32()).fill_null(len(names))
        return cls.from_names(names, to_numpy(index))

    def translate(self, meanings: Mapping[str, int], default: int) -> IntArray:
        """Returns [row] the meaning of each label, looked up in lower case, as uint8."""
        table = [meanings.get(name.lower(), default) for name in self.names]
        return np.array(table, np.uint8)[self.index]

    def as_whole_numbers(self) -> Self:
        """Respells the labels that a program wrote as "7.0" or "7.0e+00" as "7"."""
        return self.from_names([_whole(name) for name in self.names.tolist()], self.index)


class Table(abc.ABC):
    """Columns that are read by name, or by their position as text.

    Attributes:
        columns: The names, as `column_key` spells them. A column without one has "".
    """

    columns: tuple[str, ...]

    def has(self, names: Collection[str]) -> bool:
        """Returns whether every one of these columns is present."""
        return all(name in self.columns or self._is_position(name) for name in names)

    def positions(self, names: Collection[str]) -> dict[str, int]:
        """Returns where each column is, or raises `ValueError` if one is absent or ambiguous."""
        if missing := [name for name in names if not self.has([name])]:
            raise MissingColumnsError(missing, self.columns)
        for name in names:
            if self.columns.count(name) > 1:
                raise ValueError(f"has two columns named {name}")
        return {n: self.columns.index(n) if n in self.columns else int(n) for n in names}

    def holds_dates(self, name: str) -> bool:
        """Returns whether a column holds times that carry their own unit."""
        return date_type(self.first_cell(name)) is not None

    def unended_column(self) -> int | None:
        """Returns the position of a last cell that may be cut short, if there is one."""
        return None

    @abc.abstractmethod
    def first_cell(self, name: str) -> str:
        """Returns the first cell of a column that is not blank, or ""."""

    @abc.abstractmethod
    def read(
        self, labels: Sequence[str], numbers: Sequence[str], dates: Sequence[str] = ()
    ) -> tuple[dict[str, Labels], dict[str, FloatArray]]:
        """Reads columns of text, and columns of numbers as [row] float64 with NaN where blank.

        Dates come with the numbers, as microseconds since 1970.
        """

    def _is_position(self, name: str) -> bool:
        return is_position(name) and int(name) < len(self.columns)


class MissingColumnsError(ValueError):
    """A table lacks columns that its format needs."""

    def __init__(self, missing: Sequence[str], found: Sequence[str]) -> None:
        shown = ", ".join(name[:24] for name in found[:12]) + (", ..." if len(found) > 12 else "")
        found_text = shown if any(found) else f"{len(found)} columns without names"
        super().__init__(f"has no column {', '.join(missing)} (found: {found_text})")


def column_key(name: str) -> str:
    """Returns a column's name as tables spell it: " Track ID" is "track_id"."""
    return "_".join(name.lower().split())


def is_position(name: str) -> bool:
    """Returns whether a column is given by its position."""
    return name.isascii() and name.isdigit()


def is_number(cell: str) -> bool:
    """Returns whether a cell is a number, with either decimal mark."""
    return bool(re.fullmatch(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*", cell[:400]))


def date_type(cell: str) -> pa.DataType | None:
    """Returns the type that parses an ISO 8601 date like this one, or None if it is not one."""
    found = _DATE.fullmatch(cell.strip())
    return pa.timestamp("ns", "UTC" if found["zone"] else None) if found else None


def parse_dates(column: pa.ChunkedArray, name: str, example: str) -> pa.ChunkedArray:
    """Returns a column of ISO 8601 text, whose first date is `example`, as times."""
    try:
        return without_blanks(column).cast(date_type(example))
    except pa.ArrowInvalid as error:
        raise ValueError(f"column {name}: not a date like {example.strip()}: {error}") from error


def without_blanks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Returns a column as text without surrounding spaces, and with nulls for `BLANK_CELLS`."""
    import pyarrow.compute as pc  # Slow to import, and most tables hold only numbers.

    for chunk in column.chunks:  # Spelling out a dictionary's rows could fill the memory.
        if pa.types.is_dictionary(chunk.type):
            longest = pc.max(pc.binary_length(chunk.dictionary.cast(pa.string()))).as_py()
            require_at_most(longest or 0, _LONGEST_NUMBER, "characters in a number or a date")
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    blank = pc.is_in(text, to_arrow(np.array(BLANK_CELLS)).cast(pa.string()))
    return pc.if_else(blank, pa.nulls(1, pa.string())[0], text)


def text_array(values: pa.Array) -> StrArray:
    """Converts ids or labels for NumPy, which gives each the room of the longest."""
    require_at_most(len(values), MAX_LABELS, "different ids or labels")
    encoded = values.dictionary_encode()
    return _texts(encoded.dictionary)[to_numpy(encoded.indices)]


def floats_of(column: pa.ChunkedArray) -> FloatArray:
    """Returns [row] float64 with NaN for nulls, from doubles or from times in nanoseconds."""
    is_time = pa.types.is_temporal(column.type)
    floats, start = np.empty(len(column)), 0
    for chunk in filter(len, column.chunks):
        valid, data = chunk.buffers()
        rows, out = slice(chunk.offset, chunk.offset + len(chunk)), floats[start:][: len(chunk)]
        values = np.frombuffer(data, np.int64 if is_time else np.float64, rows.stop)[rows]
        out[:] = values // 1000 if is_time else values
        if chunk.null_count:
            bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
            out[bits[rows] == 0] = np.nan
        start += len(chunk)
    return floats


def _texts(values: pa.Array) -> StrArray:
    require_at_most(len(values), MAX_LABELS, "different ids or labels")
    if pa.types.is_binary(values.type):
        values = values.cast(pa.string())
    names = ["" if value is None or value != value else str(value) for value in values.to_pylist()]
    longest = max(map(len, names), default=0)
    require_at_most(longest, MAX_LABEL_LENGTH, "characters in one id or label")
    return np.array(names, np.str_)


def _whole(name: str) -> str:
    if name.isdigit() or not is_number(name):
        return name
    if not (number := float(name.replace(",", "."))).is_integer():
        return name
    return f"{number:.0f}" if abs(number) < 2**53 else name

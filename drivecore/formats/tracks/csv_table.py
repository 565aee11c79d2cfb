"""Named columns of a CSV file, whichever way a spreadsheet saved it."""

import csv
import dataclasses
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from drivecore.arrays import FloatArray, IntArray, StrArray
from drivecore.formats.common.guards import MAX_ROWS, require_at_most

MAX_CELLS = 120_000_000
MAX_LABELS = 1_000_000
MAX_LABEL_LENGTH = 128

_DELIMITERS = ",;\t|"
_HEAD_BYTES = 32_768
_HEAD_LINES = 50
_MANY_LINES = 500_000
_NOT_UTF8 = "is not UTF-8 text; save it as CSV UTF-8"
_LABELS = pa.dictionary(pa.int32(), pa.string())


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
    def from_arrow(cls, column: pa.ChunkedArray) -> Self:
        """Converts a column of text or numbers. Text is cheapest as a dictionary."""
        encoded = column.dictionary_encode().combine_chunks()
        if encoded.null_count:
            raise ValueError("has rows without an id or a class")
        stripped = np.char.strip(text_array(encoded.dictionary))
        names, merged = np.unique(stripped, return_inverse=True)
        return cls(names, merged.astype(np.int32)[encoded.indices.to_numpy()])

    def translate(self, meanings: Mapping[str, int], default: int) -> IntArray:
        """Returns [row] the meaning of each label, looked up in lower case, as uint8."""
        table = [meanings.get(name.lower(), default) for name in self.names]
        return np.array(table, np.uint8)[self.index]


@dataclasses.dataclass(frozen=True)
class CsvFile:
    """A file whose header has been found.

    Attributes:
        path: The file, in UTF-8.
        columns: The header's names, as `column_key` spells them.
        delimiter: What separates cells.
        header_line: How many lines precede the header.
        sample: The first lines after the header.
    """

    path: Path
    columns: tuple[str, ...]
    delimiter: str
    header_line: int
    sample: tuple[str, ...]

    @classmethod
    def open(cls, path: Path, *headers: Collection[str]) -> Self:
        """Finds the header: the first line and delimiter that give all names of one of `headers`.

        Searching for known names needs no guess about titles or dialects.

        Raises:
            ValueError: If there is none. The message is about the first of `headers`.
        """
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if b"\0" in head:
            raise ValueError(_NOT_UTF8)
        text = head.decode("utf-8-sig", errors="replace")
        lines = re.split(r"\r\n|\r|\n", text, maxsplit=2 * _HEAD_LINES)[: 2 * _HEAD_LINES]
        tried = []
        for number, line in enumerate(lines[:_HEAD_LINES]):
            for delimiter in _DELIMITERS:
                columns = tuple(map(column_key, _cells(line, delimiter)))
                if any(set(names) <= set(columns) for names in headers):
                    return cls(path, columns, delimiter, number, tuple(lines[number + 1 :]))
                tried.append(columns)
        closest = max(tried, key=lambda names: (len(set(names) & set(headers[0])), len(names)))
        raise MissingColumnsError([name for name in headers[0] if name not in closest], closest)

    @property
    def is_empty(self) -> bool:
        """Whether nothing follows the header."""
        return not any(line.strip() for line in self.sample) and len(self.sample) < _HEAD_LINES

    def unended_column(self) -> str:
        """Returns the column of a last cell that no line end follows, and so may be cut short."""
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return "" if file.read() in b"\r\n" else self.columns[-1]

    def has(self, names: Collection[str]) -> bool:
        """Returns whether every one of these lower-case columns is present."""
        return set(names) <= set(self.columns)

    def read(
        self, labels: Sequence[str], numbers: Sequence[str]
    ) -> tuple[dict[str, Labels], dict[str, FloatArray]]:
        """Reads columns of text, and columns of numbers as [row] float64 with NaN where blank."""
        types = dict.fromkeys(labels, _LABELS) | dict.fromkeys(numbers, pa.float64())
        if not self.has(types):
            raise MissingColumnsError(
                [name for name in types if not self.has([name])], self.columns
            )
        for name in types:
            if self.columns.count(name) > 1:
                raise ValueError(f"has two columns named {name}")
        if self.is_empty:
            raise ValueError("has a header but no rows")
        require_at_most(lines := _count_lines(self.path), MAX_ROWS, "lines")
        require_at_most(lines * len(types), MAX_CELLS, "cells to read")

        columns = self._parse(types, self._decimal_point(numbers))
        converted: dict[str, Any] = {}
        for name in types:
            convert = _floats if name in numbers else Labels.from_arrow
            converted[name] = convert(columns.pop(name))
            if lines > _MANY_LINES:  # Arrow would keep the memory, and the file be held twice.
                pa.default_memory_pool().release_unused()
        return {n: converted[n] for n in labels}, {n: converted[n] for n in numbers}

    def _decimal_point(self, numbers: Sequence[str]) -> str:
        """Returns the mark seen in the first rows. A later cell with the other is an error."""
        wanted = [self.columns.index(name) for name in numbers]
        rows = (_cells(line, self.delimiter) for line in self.sample)
        cells = "".join(row[i] for row in rows if len(row) == len(self.columns) for i in wanted)
        if "." in cells:
            return "."
        return "," if "," in cells or self.delimiter == ";" else "."

    def _parse(self, types: dict[str, pa.DataType], point: str) -> dict[str, pa.ChunkedArray]:
        def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
            return "error" if row.text.strip(f' \t"{self.delimiter}') else "skip"

        try:
            table = pyarrow.csv.read_csv(
                self.path,
                read_options=pyarrow.csv.ReadOptions(
                    column_names=self.columns, skip_rows=self.header_line + 1, use_threads=False
                ),
                parse_options=pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, invalid_row_handler=skip_if_blank
                ),
                convert_options=pyarrow.csv.ConvertOptions(
                    column_types=types, include_columns=list(types), decimal_point=point
                ),
            )
        except pa.ArrowInvalid as error:
            raise ValueError(self._explain(str(error))) from error
        return dict(zip(table.column_names, table.columns, strict=True))

    def _explain(self, message: str) -> str:
        """Names the column that Arrow's message gives by number."""
        message = re.sub(
            r"In CSV column #(\d+)", lambda found: f"column {self.columns[int(found[1])]}", message
        )
        if "straddling object" in message:
            return "has a line of over 1 MB"
        return message.replace("CSV conversion error to double: invalid value", "not a number:")


class MissingColumnsError(ValueError):
    """A table lacks columns that its format needs."""

    def __init__(self, missing: Sequence[str], found: Sequence[str]) -> None:
        shown = ", ".join(name[:24] for name in found[:12]) + (", ..." if len(found) > 12 else "")
        super().__init__(f"has no column {', '.join(missing)} (found: {shown})")


def text_array(values: pa.Array) -> StrArray:
    """Converts ids or labels for NumPy, which gives each the room of the longest."""
    require_at_most(len(values), MAX_LABELS, "different ids or labels")
    encoded = values.dictionary_encode()
    names = encoded.dictionary.cast(pa.string()).to_pylist()
    longest = max(map(len, names), default=0)
    require_at_most(longest, MAX_LABEL_LENGTH, "characters in one id or label")
    return np.array(names, np.str_)[encoded.indices.to_numpy()]


def column_key(name: str) -> str:
    """Returns a column's name as `CsvFile` spells it: " Track ID" is "track_id"."""
    return "_".join(name.lower().split())


def _count_lines(path: Path) -> int:
    try:
        with path.open(encoding="utf-8") as file:
            return sum(block.count("\n") for block in iter(lambda: file.read(1 << 16), ""))
    except UnicodeDecodeError as error:
        raise ValueError(_NOT_UTF8) from error


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter), [])


def _floats(column: pa.ChunkedArray) -> FloatArray:
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in column.chunks]
    return np.concatenate([np.empty(0), *chunks])

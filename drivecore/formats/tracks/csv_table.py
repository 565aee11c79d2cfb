"""Columns of a text file, whichever way a spreadsheet or a script saved it."""

import csv
import dataclasses
import io
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Self

import pyarrow as pa
import pyarrow.csv

from drivecore.arrays import FloatArray
from drivecore.formats.common import gzip_file
from drivecore.formats.common.guards import MAX_CSV_BYTES, MAX_ROWS, require_at_most
from drivecore.formats.tracks.table import (
    BLANK_CELLS,
    MAX_CELLS,
    Labels,
    MissingColumnsError,
    Table,
    column_key,
    date_type,
    floats_of,
    is_number,
    parse_dates,
)

MAX_SPACED_BYTES = 500_000_000
"""For cells that are separated by runs of spaces, since such a file is rewritten in memory."""

_DELIMITERS = ",;\t| "
_DELIMITERS_OF_NUMBERS = ";\t|, "  # A comma between digits may be a decimal mark.
_HEAD_BYTES = 32_768
_HEAD_LINES = 50
_BLOCK = 1 << 16
_MANY_LINES = 500_000
_LINE_BYTES = 1 << 20  # The size of the blocks that Arrow parses.
_LONG_LINE = "has a line of over 1 MB"
_NOT_UTF8 = "is not UTF-8 text; save it as CSV UTF-8"
_LABELS = pa.dictionary(pa.int32(), pa.string())


@dataclasses.dataclass(frozen=True)
class CsvFile(Table):
    """A file whose first row has been found.

    Attributes:
        path: The file, in UTF-8 and perhaps packed with gzip.
        columns: As in `Table`.
        delimiter: What separates cells. A space stands for any run of spaces and tabs.
        header_line: How many lines precede the header; one less than the first row's number.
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
        lines, tried = _head(path), []
        for number, line in enumerate(lines[:_HEAD_LINES]):
            for delimiter in _DELIMITERS:
                columns = _names(line, delimiter)
                if any(map(set(columns).issuperset, headers)):
                    return cls(path, columns, delimiter, number, tuple(lines[number + 1 :]))
                tried += [columns] if delimiter != " " or not re.search("[,;|]", line) else []
        closest = max(tried, key=lambda names: (len(set(names) & set(headers[0])), len(names)))
        raise MissingColumnsError([name for name in headers[0] if name not in closest], closest)

    @classmethod
    def open_by_position(cls, path: Path, numeric: Collection[int]) -> Self:
        """Finds the first row: the first line with numbers or dates at these positions.

        A line above it with as many cells is the header, if it has no number there.
        """
        lines = _head(path)
        for first, line in enumerate(lines[:_HEAD_LINES]):
            for delimiter in _DELIMITERS_OF_NUMBERS:
                if all(_are_numbers(_cells(line, delimiter), numeric)):
                    first, columns = _first_row(lines, first, delimiter, numeric)
                    return cls(path, columns, delimiter, first - 1, tuple(lines[first:]))
        listed = ", ".join(map(str, sorted(numeric)))
        raise ValueError(f"has no row with numbers in the columns {listed}, counting from 0")

    @property
    def is_empty(self) -> bool:
        """Whether nothing follows the header."""
        return not any(line.strip() for line in self.sample) and len(self.sample) < _HEAD_LINES

    def unended_column(self) -> int | None:
        if gzip_file.is_packed(self.path):  # Its checksum tells.
            return None
        with self.path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            return None if file.read() in b"\r\n" else len(self.columns) - 1

    def first_cell(self, name: str) -> str:
        cells = self._sample_cells(self.positions([name]).values())
        return next((cell for cell in cells if cell.strip() not in BLANK_CELLS), "")

    def read(
        self, labels: Sequence[str], numbers: Sequence[str], dates: Sequence[str] = ()
    ) -> tuple[dict[str, Labels], dict[str, FloatArray]]:
        types = dict.fromkeys(labels, _LABELS) | dict.fromkeys(numbers, pa.float64())
        types |= dict.fromkeys(dates, pa.string())
        where = self.positions(types)
        if len(set(where.values())) < len(where) or set(labels) & {*numbers, *dates}:
            raise ValueError("cannot give one column two meanings")
        if self.is_empty:
            raise ValueError("has a header but no rows")
        require_at_most(lines := self._count_lines(), MAX_ROWS, "lines")
        require_at_most(lines * len(types), MAX_CELLS, "cells to read")

        point = self._decimal_point([where[name] for name in numbers])
        columns = self._parse({str(where[name]): kind for name, kind in types.items()}, point)
        for name in dates:
            key = str(where[name])
            columns[key] = parse_dates(columns[key], name, self.first_cell(name))
        converted: dict[str, Any] = {}
        for name in types:
            convert = Labels.from_arrow if name in labels else floats_of
            converted[name] = convert(columns.pop(str(where[name])))
            if lines > _MANY_LINES:  # Arrow would keep the memory, and the file be held twice.
                pa.default_memory_pool().release_unused()
        return {n: converted.pop(n) for n in dict.fromkeys(labels)}, converted

    def _sample_cells(self, positions: Collection[int]) -> Iterator[str]:
        rows = (_cells(line, self.delimiter) for line in self.sample)
        return (row[at] for row in rows if len(row) == len(self.columns) for at in positions)

    def _decimal_point(self, positions: Collection[int]) -> str:
        """Returns the first mark seen in these columns. A cell with the other is an error."""
        for cell in self._sample_cells(positions):
            if "." in cell or "," in cell:
                return "." if "." in cell else ","
        return "," if self.delimiter == ";" else "."

    def _count_lines(self) -> int:
        """Also checks the encoding, and stops unpacking at the limits."""
        most = MAX_SPACED_BYTES if self.delimiter == " " else MAX_CSV_BYTES
        lines = size = 0
        try:
            with _open_text(self.path) as file:
                while lines <= MAX_ROWS and (block := file.read(_BLOCK)):
                    lines, size = lines + block.count("\n"), size + len(block)
                    require_at_most(size, most, "or more characters")
                    if size > (lines + 2) * _LINE_BYTES:
                        raise ValueError(_LONG_LINE)
        except UnicodeDecodeError as error:
            raise ValueError(_NOT_UTF8) from error
        return lines

    def _open_rows(self) -> Any:
        if self.delimiter != " ":
            return pa.input_stream(self.path, "gzip" if gzip_file.is_packed(self.path) else None)
        single_spaced = io.BytesIO()
        with _open_text(self.path) as file:
            while lines := file.readlines(_BLOCK):
                single_spaced.write("".join(" ".join(x.split()) + "\n" for x in lines).encode())
        return pa.BufferReader(single_spaced.getbuffer())

    def _parse(self, types: dict[str, pa.DataType], point: str) -> dict[str, pa.ChunkedArray]:
        def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
            return "error" if row.text.strip(f' \t"{self.delimiter}') else "skip"

        try:
            with self._open_rows() as stream:
                table = pyarrow.csv.read_csv(
                    stream,
                    read_options=pyarrow.csv.ReadOptions(
                        column_names=list(map(str, range(len(self.columns)))),
                        skip_rows=self.header_line + 1,
                        use_threads=False,
                    ),
                    parse_options=pyarrow.csv.ParseOptions(
                        delimiter=self.delimiter, invalid_row_handler=skip_if_blank
                    ),
                    convert_options=pyarrow.csv.ConvertOptions(
                        column_types=types,
                        include_columns=list(types),
                        decimal_point=point,
                        null_values=[*BLANK_CELLS, *(f" {cell}" for cell in BLANK_CELLS)],
                    ),
                )
        except pa.ArrowInvalid as error:
            raise ValueError(self._explain(str(error))) from error
        return dict(zip(table.column_names, table.columns, strict=True))

    def _explain(self, message: str) -> str:
        """Names the column that Arrow's message gives by number."""
        if "straddling object" in message:
            return _LONG_LINE
        message = re.sub(
            r"In CSV column #(\d+)",
            lambda found: f"column {self.columns[int(found[1])] or found[1]}",
            message,
        )
        return message.replace("CSV conversion error to double: invalid value", "not a number:")


def _open_text(path: Path) -> IO[str]:
    return io.TextIOWrapper(gzip_file.open_binary(path), encoding="utf-8-sig")


def _head(path: Path) -> list[str]:
    with gzip_file.open_binary(path) as file:
        head = file.read(_HEAD_BYTES)
    if b"\0" in head:
        raise ValueError(_NOT_UTF8)
    text = head.decode("utf-8-sig", errors="replace")
    return re.split(r"\r\n|\r|\n", text, maxsplit=2 * _HEAD_LINES)[: 2 * _HEAD_LINES]


def _are_numbers(cells: Sequence[str], positions: Collection[int]) -> list[bool]:
    picked = [cells[at] if at < len(cells) else "" for at in positions]
    return [is_number(cell) or date_type(cell) is not None for cell in picked]


def _first_row(
    lines: list[str], sound: int, delimiter: str, numeric: Collection[int]
) -> tuple[int, tuple[str, ...]]:
    """Returns where the rows begin and what the columns are called, given the first sound row."""
    cells = _cells(lines[sound], delimiter)
    unnamed = ("",) * len(cells)
    # pandas heads a table without names with 0, 1, 2 and so on.
    if cells == [*map(str, range(len(cells)))] and "." in "".join(lines[sound : sound + 2]):
        return sound + 1, unnamed
    for first in range(sound, 0, -1):
        if len(above := _cells(lines[first - 1], delimiter)) != len(cells):
            names = _names(lines[first - 1], delimiter)
            return first, names if len(names) == len(cells) else unnamed
        if not any(_are_numbers(above, numeric)):  # Else it is a row with a bad cell.
            return first, _names(lines[first - 1], delimiter)
    return 0, unnamed


def _names(line: str, delimiter: str) -> tuple[str, ...]:
    """NumPy writes a header as a comment."""
    return tuple(map(column_key, _cells(line.removeprefix("# "), delimiter)))


def _cells(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    return next(csv.reader([line], delimiter=delimiter), [])

"""Tables whose columns have types: Parquet files, and pandas or Arrow tables in memory."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from drivecore.arrays import FloatArray
from drivecore.formats.common import parquet_file
from drivecore.formats.common.guards import MAX_ROWS, require_at_most
from drivecore.formats.tracks.table import (
    BLANK_CELLS,
    MAX_CELLS,
    Labels,
    Table,
    column_key,
    floats_of,
    parse_dates,
    without_blanks,
)

_SAMPLE_ROWS = 100


@dataclasses.dataclass(frozen=True)
class ArrowTable(Table):
    """A table that gives what it would give if it were saved as a CSV.

    Attributes:
        columns: As in `Table`.
        rows: How many there are.
        column_at: Fetches the column at a position. Those that are not read may hold anything.
    """

    columns: tuple[str, ...]
    rows: int
    column_at: Callable[[int], pa.ChunkedArray]

    @classmethod
    def from_memory(cls, data: Any) -> Self:
        """Wraps a pandas table, a dictionary of columns, or anything that exports Arrow."""
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, pandas.DataFrame):
            named = [name for name in data.index.names if name and name not in data.columns]
            series = [values for _, values in data.items()]
            series += [data.index.get_level_values(name) for name in named]
            names = [*data.columns, *named]
            return cls(_keys(names), len(data), lambda at: _from_pandas(series[at]))
        table = pa.table(data)
        return cls(_keys(table.column_names), len(table), table.column)

    @classmethod
    @contextlib.contextmanager
    def from_parquet(cls, path: Path) -> Iterator[Self]:
        """Opens a file, whose columns are unpacked one at a time."""
        with path.open("rb") as stream:
            file = parquet_file.open_table(stream)
            names = file.schema_arrow.names

            @functools.lru_cache(1)  # A column is often looked at just before it is read.
            def column_at(position: int) -> pa.ChunkedArray:
                return file.read([names[position]], use_threads=False).column(0)

            yield cls(_keys(names), file.metadata.num_rows, column_at)

    def holds_dates(self, name: str) -> bool:
        kind = self._column(name).type
        return (
            pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or super().holds_dates(name)
        )

    def first_cell(self, name: str) -> str:
        cells = (str(cell) for cell in self._column(name)[:_SAMPLE_ROWS] if cell.is_valid)
        return next((cell for cell in cells if cell.strip() not in BLANK_CELLS), "")

    def read(
        self, labels: Sequence[str], numbers: Sequence[str], dates: Sequence[str] = ()
    ) -> tuple[dict[str, Labels], dict[str, FloatArray]]:
        count = len(self.positions([*labels, *numbers, *dates]))
        if not self.rows:
            raise ValueError("has no rows")
        require_at_most(self.rows, MAX_ROWS, "rows")
        require_at_most(self.rows * count, MAX_CELLS, "cells to read")
        texts, floats = {}, {}
        try:
            for name in labels:
                texts[name] = Labels.from_arrow(self._column(name))
            for name in numbers:
                floats[name] = floats_of(_as_doubles(self._column(name)))
            for name in dates:
                floats[name] = floats_of(self._as_times(name))
        except pa.ArrowException as error:
            raise ValueError(f"column {name}: {error}") from error
        return texts, floats

    def _column(self, name: str) -> pa.ChunkedArray:
        return self.column_at(self.positions([name])[name])

    def _as_times(self, name: str) -> pa.ChunkedArray:
        column = self._column(name)
        if pa.types.is_timestamp(column.type):
            return column.cast(pa.timestamp("ns", column.type.tz))
        if pa.types.is_duration(column.type):
            return column.cast(pa.duration("ns"))
        return parse_dates(column, name, self.first_cell(name))


def is_table(data: object) -> bool:
    """Returns whether `ArrowTable.from_memory` takes this."""
    marks = ("__arrow_c_stream__", "__arrow_c_array__", "__dataframe__")
    return isinstance(data, Mapping) or any(hasattr(data, mark) for mark in marks)


def _keys(names: Sequence[object]) -> tuple[str, ...]:
    return tuple(column_key(str(name)) for name in names)


def _from_pandas(series: Any) -> pa.ChunkedArray:
    if series.dtype == object:  # It may mix numbers and text.
        series = series.astype("string")
    column = pa.array(series, from_pandas=True)
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _as_doubles(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_float32(column.type):  # By its digits, so that 0.1 stays 0.1.
        column = column.cast(pa.string())
    elif not (pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)):
        column = without_blanks(column)
    return column.cast(pa.float64(), safe=False)

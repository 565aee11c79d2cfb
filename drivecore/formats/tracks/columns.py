"""Decides which column of a table is which, from the flags, the layout and the header."""

import dataclasses
import itertools
import re
from pathlib import Path
from typing import Any

from drivecore.formats.common import gzip_file
from drivecore.formats.tracks import layouts
from drivecore.formats.tracks.csv_options import SECONDS_PER, CsvOptions
from drivecore.formats.tracks.csv_table import CsvFile
from drivecore.formats.tracks.layouts import PLAIN, PLAIN_SYNONYMS, TableLayout
from drivecore.formats.tracks.table import (
    MissingColumnsError,
    Table,
    column_key,
    is_number,
    is_position,
)

_ADVICE = "--time_column, --x_column and --y_column name other columns, or their positions from 0"
_FRAMES = re.compile(r"frames?_?(id|idx|index|no|nr|num|number)?")
_OPTIONAL = ("class_column", "heading_column", "length_column", "width_column")
_PLANES = [("x", "y"), *itertools.product(*(PLAIN_SYNONYMS[f"{n}_column"] for n in ("lon", "lat")))]
_KNOWN = (*layouts.BY_HEADER, layouts.HIGHD)
_OTHER_HEADERS = [
    *(layout.signature for layout in _KNOWN),
    *(["timestep_time", f"{kind}_x", f"{kind}_y"] for kind in ("vehicle", "person")),
]


@dataclasses.dataclass(frozen=True)
class Columns:
    """The columns to read, as the table spells them. "" means that there is none.

    Attributes:
        ticks_per_s: Of the time column; None if its observations are `TableLayout.step_s` apart.
        clock: The flag that `ticks_per_s` amounts to, for messages.
        geographic: Whether `x` is a longitude and `y` a latitude.
        kind_is_guessed: Whether only its name suggests that `kind` holds classes.
    """

    id: str
    time: str
    x: str
    y: str
    kind: str
    heading: str
    length: str
    width: str
    ticks_per_s: float | None
    clock: str
    geographic: bool
    kind_is_guessed: bool


def open_csv(path: Path, options: CsvOptions) -> CsvFile:
    """Finds where the rows of a text file begin, and what its columns are called."""
    x, y = options.lon_column or options.x_column, options.lat_column or options.y_column
    given = [column_key(name) for name in (options.time_column, x, y) if name]
    if len(given) == 3 and all(map(is_position, given)):
        return _with_known_order(CsvFile.open_by_position(path, [int(name) for name in given]))
    times = [options.time_column] if options.time_column else PLAIN_SYNONYMS["time_column"]
    planes = [(x or "x", y or "y")] if x or y else _PLANES
    headers = [
        [name for name in map(column_key, (time, *plane)) if not is_position(name)]
        for time, plane in itertools.product(times, planes)
    ]
    try:
        return CsvFile.open(path, *headers, *_OTHER_HEADERS)
    except MissingColumnsError as error:
        if _layout_by_name(path):
            return _with_known_order(CsvFile.open_by_position(path, range(5)))
        raise ValueError(f"{error}; {_ADVICE}") from error


def has_positions(table: Table, options: CsvOptions) -> bool:
    """Returns whether a table has columns of positions."""
    x, y = options.lon_column or options.x_column, options.lat_column or options.y_column
    given = [[column_key(x or "x"), column_key(y or "y")]]
    return any(map(table.has, [*given, *_PLANES, *_OTHER_HEADERS]))


def choose(table: Table, layout: TableLayout, options: CsvOptions) -> Columns:
    """Lays the given options over a layout's.

    Raises:
        ValueError: If a column is missing, or an option cannot be obeyed.
    """
    own = layout.options.given()
    own = {k: v for k, v in own.items() if k not in _OPTIONAL or table.has([v])}
    if layout.name == PLAIN.name:
        own = _plain_columns(table, own, options)
    given = options.given()
    chosen: dict[str, Any] = dict.fromkeys(_OPTIONAL, "") | own | given
    names = {key: column_key(name) for key, name in chosen.items() if key.endswith("_column")}
    geographic = bool(names.get("lat_column"))
    x, y = ("lon_column", "lat_column") if geographic else ("x_column", "y_column")
    try:
        table.positions([names["time_column"], names[x], names[y]])
    except MissingColumnsError as error:
        raise ValueError(f"{error}; {_ADVICE}") from error
    if options.heading_unit and not names["heading_column"]:
        raise ValueError("has no column for --heading_unit; name it with --heading_column")
    if options.classes and not (
        names["class_column"] or layout.class_of_id or layout.class_columns
    ):
        raise ValueError("has no column for --classes; name it with --class_column")
    if options.length_unit not in (None, "m") and geographic and not names["length_column"]:
        raise ValueError("has latitudes and longitudes, to which --length_unit does not apply")
    ticks_per_s, clock = _clock(table, names["time_column"], layout, options)
    return Columns(
        id=names["id_column"],
        time=names["time_column"],
        x=names[x],
        y=names[y],
        kind=names["class_column"],
        heading=names["heading_column"],
        length=names["length_column"],
        width=names["width_column"],
        ticks_per_s=ticks_per_s,
        clock=clock,
        geographic=geographic,
        kind_is_guessed=layout.name == PLAIN.name
        and not (options.class_column or options.classes)
        and names["class_column"] != PLAIN.options.class_column,
    )


def _plain_columns(table: Table, own: dict[str, Any], options: CsvOptions) -> dict[str, Any]:
    """Returns a plain table's columns under the names that this one uses."""
    taken = {column_key(v) for k, v in options.given().items() if k.endswith("_column")}
    taken |= {table.columns[int(n)] for n in taken if is_position(n) and table.has([n])}
    found = {
        key: next((name for name in names if name in table.columns and name not in taken), "")
        for key, names in PLAIN_SYNONYMS.items()
    }
    in_plane = table.has(["x", "y"]) or options.x_column or options.y_column
    if in_plane or not (found["lat_column"] and found["lon_column"]):
        del found["lat_column"], found["lon_column"]
    sizes = [own.pop(key, "") for key in ("length_column", "width_column")]
    if all(
        name and name not in taken and is_number(table.first_cell(name) or "0") for name in sizes
    ):
        found["length_column"], found["width_column"] = sizes
    return own | found | {"time_column": found["time_column"] or own["time_column"]}


def _clock(
    table: Table, time: str, layout: TableLayout, options: CsvOptions
) -> tuple[float | None, str]:
    """Returns `Columns.ticks_per_s` and `Columns.clock`."""
    given = options.frame_rate_hz or options.time_unit
    if table.holds_dates(time):
        if given:
            raise ValueError(f"has dates in {time}; leave out --time_unit and --frame_rate_hz")
        return 1e6, "dates"
    name, cell = table.columns[table.positions([time])[time]], table.first_cell(time)
    if re.search(r"\d:\d|\d[/.-]\w+[/.-]\d", cell):
        advice = "write times as numbers, or in ISO 8601 like 2024-05-01 13:45:30.100"
        raise ValueError(f"has {cell[:40]!r} in {time}; {advice}")
    own = layout.options if name == layout.options.time_column else CsvOptions()
    rate_hz = options.frame_rate_hz or (None if given else own.frame_rate_hz)
    if rate_hz:
        return rate_hz, f"--frame_rate_hz={rate_hz:g}"
    if layout.step_s and not given:
        return None, f"{layout.step_s} s between observations"
    # Whole numbers in such a column are no seconds, and would stretch time without a sign.
    if _FRAMES.fullmatch(name) and not re.search(r"[.,]0*[1-9]", cell):
        raise ValueError(f"counts frames in {name}; give their rate with --frame_rate_hz")
    suffix = name.rpartition("_")[2]
    unit = options.time_unit or own.time_unit or (suffix if suffix in SECONDS_PER else None)
    if cell and not (unit or options.time_column):
        raise ValueError(f"does not say the unit of {name}; give --time_unit or --frame_rate_hz")
    return round(1 / SECONDS_PER[unit or "ms"]), f"--time_unit={unit or 'ms'}"


def _layout_by_name(path: Path) -> TableLayout | None:
    stem = gzip_file.plain_name(path).stem.lower()
    return next(
        (one for one in _KNOWN if one.file_name and re.fullmatch(one.file_name, stem)), None
    )


def _with_known_order(file: CsvFile) -> CsvFile:
    """Names the columns of a file without a header, if its own name tells its layout."""
    layout = _layout_by_name(file.path)
    if any(file.columns) or not layout or len(file.columns) < len(layout.column_order):
        return file
    names = layout.column_order + file.columns[len(layout.column_order) :]
    return dataclasses.replace(file, columns=names)

"""How to read tracks. Imports nothing heavy, since flags are defined from it."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

from drivecore.errors import InputError, UserError

SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
METRES_PER = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048}
HEADING_UNITS = ("rad", "deg", "compass")
CLASS_NAMES = ("vehicle", "cyclist", "pedestrian", "other")

_PLACEMENT = ("map", "crs", "map_origin")
_EXCLUSIVE = [
    ("time_unit", "frame_rate_hz"),
    ("x_column", "lon_column"),
    ("y_column", "lat_column"),
]


@dataclasses.dataclass(frozen=True)
class CsvOptions:
    """The columns and units of a table of tracks, and the map of any tracks.

    None leaves a field to the table's layout, or to the default in brackets. A field that is set is
    obeyed, or the file is refused. A column is given by its name, in any case, or by its position
    from 0; "" means that there is none. Values may also be spelled as their flags are.

    Attributes:
        id_column: Tells the tracks apart (`track_id`). Without one, the table is one track.
        time_column: Numbers on any clock, or ISO 8601 dates (`timestamp_ms`).
        class_column: The kind of road user (`agent_type`).
        x_column: Position in a plane (`x`).
        y_column: Likewise (`y`).
        heading_column: Where the road user points.
        length_column: The road user's length.
        width_column: Likewise.
        time_unit: A key of `SECONDS_PER` (ms).
        length_unit: A key of `METRES_PER`, for positions and sizes (m).
        classes: (label in the file, one of `CLASS_NAMES`) pairs, added to the usual labels.
        lat_column: WGS84 latitude in degrees, in place of `y_column`.
        lon_column: WGS84 longitude in degrees, in place of `x_column`.
        frame_rate_hz: Says that the time column counts frames, at this rate.
        heading_unit: `rad` or `deg` anticlockwise from +x, or `compass`, which is degrees
            clockwise from +y (rad).
        default_class: One of `CLASS_NAMES`, for rows without a label (vehicle).
        map: The file of the tracks' map.
        crs: The coordinate reference system of x and y, as PROJ spells it. Latitudes and
            longitudes are projected into it (their UTM zone).
        map_origin: The (latitude, longitude) at which x and y are 0.
    """

    id_column: str | None = None
    time_column: str | None = None
    class_column: str | None = None
    x_column: str | None = None
    y_column: str | None = None
    heading_column: str | None = None
    length_column: str | None = None
    width_column: str | None = None
    time_unit: str | None = None
    length_unit: str | None = None
    classes: tuple[tuple[str, str], ...] = ()
    lat_column: str | None = None
    lon_column: str | None = None
    frame_rate_hz: float | None = None
    heading_unit: str | None = None
    default_class: str | None = None
    map: str | None = None
    crs: str | None = None
    map_origin: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            object.__setattr__(self, name, _PARSERS.get(name, str)(value))
        object.__setattr__(self, "classes", self.classes or ())
        self._check_choices()
        for one, other in _EXCLUSIVE:
            if getattr(self, one) and getattr(self, other):
                raise UserError(f"give --{one} or --{other}, not both")
        if bool(self.lat_column) != bool(self.lon_column):
            raise UserError("give both --lat_column and --lon_column")
        x, y = self.lon_column or self.x_column, self.lat_column or self.y_column
        if "" in (self.time_column, x, y):
            raise UserError("the time, x and y columns cannot be left out")
        needed = (self.id_column, self.time_column, x or "x", y or "y")
        named = [name.strip().lower() for name in needed if name]
        if len(set(named)) < len(named):
            raise UserError("the id, time, x and y columns must have four different names")

    def given(self) -> dict[str, Any]:
        """Returns the fields that are set."""
        return {name: value for name, value in vars(self).items() if value not in (None, ())}

    def about_tables(self) -> dict[str, Any]:
        """Returns the fields that are set and describe a table, rather than its map."""
        return {name: value for name, value in self.given().items() if name not in _PLACEMENT}

    def refuse_about_tables(self, data: object) -> None:
        """Raises `InputError` if a field describes a table, which `data` is not."""
        flags = [f"--{k}" for k, v in self.about_tables().items() if (k, v) != ("length_unit", "m")]
        if flags:
            cause = f"has a format of its own, to which {', '.join(flags)} cannot apply"
            raise InputError(data, f"{cause}; give it apart from the tables")

    def _check_choices(self) -> None:
        choices = [
            ("time unit", self.time_unit, tuple(SECONDS_PER)),
            ("length unit", self.length_unit, tuple(METRES_PER)),
            ("heading unit", self.heading_unit, HEADING_UNITS),
            ("class", self.default_class, CLASS_NAMES),
            *(("class", name, CLASS_NAMES) for _, name in self.classes),
        ]
        for what, value, allowed in choices:
            if value is not None and value not in allowed:
                raise UserError(f"unknown {what} {value!r}; choose from {', '.join(allowed)}")


def _class_pairs(given: str | Mapping[Any, str] | Iterable[Any]) -> tuple[tuple[str, str], ...]:
    if isinstance(given, str):
        given = given.split(",") if given else ()
    pairs = []
    for item in given.items() if isinstance(given, Mapping) else given:
        pair = item.rsplit("=", 1) if isinstance(item, str) else item
        if len(pair) != 2:
            raise UserError(
                f"--classes takes label=class pairs, such as 1=vehicle, not {item!r}; "
                "--targets chooses what to forecast"
            )
        pairs.append((str(pair[0]).strip(), str(pair[1]).strip().lower()))
    return tuple(pairs)


def _origin(given: str | Iterable[Any]) -> tuple[float, float]:
    try:
        lat, lon = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        lat = lon = math.nan
    if not (abs(lat) < 90 and abs(lon) <= 180):
        raise UserError(f"--map_origin takes LAT,LON in degrees, such as 49.0,8.4, not {given!r}")
    return lat, lon


def _rate(given: str | float) -> float:
    try:
        rate_hz = float(given)
    except ValueError:
        rate_hz = math.nan
    if not 0 < rate_hz < math.inf:
        raise UserError(f"--frame_rate_hz must be a positive number, not {given!r}")
    return rate_hz


_PARSERS: dict[str, Any] = {
    "classes": _class_pairs,
    "frame_rate_hz": _rate,
    "map": os.path.expanduser,
    "map_origin": _origin,
}

DEFAULT_OPTIONS = CsvOptions()

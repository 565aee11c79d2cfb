"""The flags that describe a table of tracks, and the map of any tracks."""

from collections.abc import Callable
from typing import Any

from absl import flags

from drivecore.formats.tracks.csv_options import (
    CLASS_NAMES,
    HEADING_UNITS,
    METRES_PER,
    SECONDS_PER,
    CsvOptions,
)

_TEXTS = {
    "map": "The tracks' map: Lanelet2, OpenDRIVE, OpenStreetMap, SUMO, CommonRoad or Argoverse 2.",
    "crs": "Coordinate reference system of x and y, such as EPSG:32632. "
    "Default for latitudes and longitudes: their UTM zone.",
    "map_origin": "LAT,LON at which x and y are 0.",
    "id_column": "Table: column of track ids, by name or by position from 0, like every column. "
    "Default: track_id; without it the file is one track.",
    "time_column": "Table: column of timestamps, frames or ISO dates. Default: timestamp_ms.",
    "x_column": "Table: column of x positions. Default: x.",
    "y_column": "Table: column of y positions. Default: y.",
    "lat_column": "Table: column of WGS84 latitudes, in place of y.",
    "lon_column": "Table: column of WGS84 longitudes, in place of x.",
    "class_column": "Table: column of classes. Default: agent_type, class or type.",
    "heading_column": "Table: column of headings, if there is one.",
    "length_column": "Table: column of road users' lengths, if there is one.",
    "width_column": "Table: column of road users' widths, if there is one.",
    "frame_rate_hz": "Table: frames a second, if the time column counts frames.",
    "classes": "Table: what its class labels mean, such as 1=vehicle,2=cyclist. The classes are "
    f"{', '.join(CLASS_NAMES)}.",
}
_CHOICES = {
    "default_class": (CLASS_NAMES, "Table: class of rows without a label. Default: vehicle."),
    "time_unit": (SECONDS_PER, "Table: unit of timestamps. Default: ms."),
    "length_unit": (METRES_PER, "Table: unit of positions and sizes. Default: m."),
    "heading_unit": (
        HEADING_UNITS,
        "Table: rad or deg anticlockwise from +x, or compass degrees. Default: rad.",
    ),
}


def define(flag_values: flags.FlagValues) -> Callable[[], CsvOptions]:
    """Adds the flags to `flag_values`, and returns a function to call once they are parsed."""
    # No flag has a default of its own, so that the reader can tell which were given.
    for name, text in _TEXTS.items():
        flags.DEFINE_string(name, None, text, flag_values)
    for name, (choices, text) in _CHOICES.items():
        flags.DEFINE_enum(name, None, list(choices), text, flag_values)

    def options() -> CsvOptions:
        given: dict[str, Any] = {name: flag_values[name].value for name in (*_TEXTS, *_CHOICES)}
        return CsvOptions(**given)

    return options

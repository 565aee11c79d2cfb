"""The flags that describe a plain CSV of tracks."""

from collections.abc import Callable

from absl import flags

from drivecore.errors import UserError
from drivecore.formats.tracks.csv_options import (
    CLASS_NAMES,
    DEFAULT_OPTIONS,
    METRES_PER,
    SECONDS_PER,
    CsvOptions,
)

_COLUMNS = {
    "id_column": "track ids",
    "time_column": "timestamps",
    "class_column": "classes; without one, every track is a vehicle",
    "x_column": "x positions",
    "y_column": "y positions",
    "heading_column": "headings, in radians anticlockwise from +x, if there is one",
    "length_column": "road users' lengths, if there is one",
    "width_column": "road users' widths, if there is one",
}
_UNITS = {
    "time_unit": ("timestamps", SECONDS_PER),
    "length_unit": ("positions and sizes", METRES_PER),
}


def define(flag_values: flags.FlagValues) -> Callable[[], CsvOptions]:
    """Adds the flags to `flag_values`, and returns a function to call once they are parsed."""
    for name, what in _COLUMNS.items():
        default = getattr(DEFAULT_OPTIONS, name) or None
        flags.DEFINE_string(name, default, f"Plain CSV: column of {what}.", flag_values)
    for name, (what, units) in _UNITS.items():
        default = getattr(DEFAULT_OPTIONS, name)
        flags.DEFINE_enum(name, default, list(units), f"Plain CSV: unit of {what}.", flag_values)
    classes = flags.DEFINE_list(
        "classes",
        [],
        f"Plain CSV: what its class labels mean, such as 1=vehicle,2=cyclist. The classes are "
        f"{', '.join(CLASS_NAMES)}.",
        flag_values,
    )

    def options() -> CsvOptions:
        return CsvOptions(
            **{name: flag_values[name].value or "" for name in (*_COLUMNS, *_UNITS)},
            classes=tuple(_label_and_class(pair) for pair in classes.value),
        )

    return options


def _label_and_class(pair: str) -> tuple[str, str]:
    label, equals, name = pair.rpartition("=")
    if not equals:
        raise UserError(f"--classes takes label=class pairs, such as 1=vehicle, not {pair!r}")
    return label.strip(), name.strip().lower()

"""How to read a plain CSV of tracks. Imports nothing heavy, since flags are defined from it."""

import dataclasses

from drivecore.errors import UserError

SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
METRES_PER = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048}
CLASS_NAMES = ("vehicle", "cyclist", "pedestrian", "other")


@dataclasses.dataclass(frozen=True)
class CsvOptions:
    """Columns and units of a plain CSV. Names match whatever their case.

    Files in a dataset's own format ignore these options.

    Attributes:
        id_column: Tells the tracks apart.
        time_column: A number on any clock.
        class_column: The kind of road user. If empty, or if the default column is absent, every
            track is a vehicle.
        x_column: Position in a right-handed plane frame.
        y_column: Likewise.
        heading_column: Radians anticlockwise from +x. Empty if there is none.
        length_column: The road user's length. Empty if there is none.
        width_column: Likewise.
        time_unit: A key of `SECONDS_PER`.
        length_unit: A key of `METRES_PER`, for positions and sizes.
        classes: (label in the file, one of `CLASS_NAMES`) pairs, added to the usual labels.
    """

    id_column: str = "track_id"
    time_column: str = "timestamp_ms"
    class_column: str = "agent_type"
    x_column: str = "x"
    y_column: str = "y"
    heading_column: str = ""
    length_column: str = ""
    width_column: str = ""
    time_unit: str = "ms"
    length_unit: str = "m"
    classes: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        choices = [
            ("time unit", self.time_unit, tuple(SECONDS_PER)),
            ("length unit", self.length_unit, tuple(METRES_PER)),
            *(("class", name, CLASS_NAMES) for _, name in self.classes),
        ]
        for what, value, allowed in choices:
            if value not in allowed:
                raise UserError(f"unknown {what} {value!r}; choose from {', '.join(allowed)}")
        needed = (self.id_column, self.time_column, self.x_column, self.y_column)
        if len({name.strip().lower() for name in needed} - {""}) < len(needed):
            raise UserError("the id, time, x and y columns must have four different names")


DEFAULT_OPTIONS = CsvOptions()

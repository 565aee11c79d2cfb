"""The tables that datasets publish, each described as flags would describe it."""

import dataclasses
import enum
from collections.abc import Mapping
from typing import Any

from drivecore.formats.tracks.csv_options import CsvOptions


class Anchor(enum.Enum):
    """Which point of a road user a table gives. The reader moves it to the centre."""

    CENTRE = enum.auto()
    LEAST_CORNER = enum.auto()  # Of a box whose length lies along x.
    FRONT = enum.auto()


@dataclasses.dataclass(frozen=True)
class TableLayout:
    """One kind of table. It is known by its id, time, x and y columns, and by `also_has`.

    Attributes:
        name: As its publisher calls it.
        options: Its columns and units. A class, heading or size column may be absent.
        also_has: Further columns that tell it from a plain table.
        velocity_columns: Its own speed, or the two components of its velocity.
        scene_column: If present, the file has a scene for each value.
        place_column: Names the world frame.
        target: The column and the value that mark a row's track as a target.
        class_columns: Columns that score one class each, with their labels.
        class_of_id: Labels by track id, where another file holds them.
        anchor: The point that x and y give.
        step_s: The time between observations, if the time column has no fixed rate.
        file_name: A pattern for files of this layout that have no header,
        column_order: and their first columns.
    """

    name: str
    options: CsvOptions
    also_has: tuple[str, ...] = ()
    velocity_columns: tuple[str, ...] = ()
    scene_column: str = ""
    place_column: str = ""
    target: tuple[str, str] = ("", "")
    class_columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    class_of_id: Mapping[str, str] = dataclasses.field(default_factory=dict)
    anchor: Anchor = Anchor.CENTRE
    step_s: float | None = None
    file_name: str = ""
    column_order: tuple[str, ...] = ()

    @property
    def signature(self) -> list[str]:
        """The columns that it is known by."""
        options = self.options
        named = (options.id_column, options.time_column, options.x_column, options.y_column)
        return [*filter(None, named), *self.also_has]

    def with_options(self, **changes: Any) -> "TableLayout":
        """Returns the layout with other columns or units."""
        return dataclasses.replace(self, options=CsvOptions(**self.options.given() | changes))


def _columns(track: str, time: str, x: str, y: str, **others: Any) -> CsvOptions:
    return CsvOptions(id_column=track, time_column=time, x_column=x, y_column=y, **others)


PLAIN = TableLayout(
    "plain",
    _columns(
        "track_id",
        "timestamp_ms",
        "x",
        "y",
        class_column="agent_type",
        length_column="length",
        width_column="width",
    ),
    scene_column="case_id",
)
PLAIN_SYNONYMS = {
    "id_column": ("track_id", "trackid", "agent_id", "object_id", "vehicle_id", "id"),
    "time_column": (
        *(f"{stem}_{unit}" for stem in ("timestamp", "time") for unit in ("ms", "s", "us", "ns")),
        *("timestamp", "time", "datetime", "t", "frame", "frame_id"),
    ),
    "class_column": (
        *("agent_type", "class", "object_type", "object_class", "agent_class", "vehicle_type"),
        *("class_name", "type", "category", "label"),
    ),
    "lat_column": ("lat", "latitude"),
    "lon_column": ("lon", "longitude", "lng", "long"),
}
"""What else a plain table's columns may be called, the likeliest first."""

ARGOVERSE_1 = TableLayout(
    "Argoverse 1",
    _columns("track_id", "timestamp", "x", "y", time_unit="s"),
    also_has=("object_type", "city_name"),
    place_column="city_name",
    target=("object_type", "agent"),
)
INTERACTION = TableLayout(
    "INTERACTION",
    dataclasses.replace(PLAIN.options, heading_column="psi_rad"),
    also_has=("agent_type",),
    velocity_columns=("vx", "vy"),
    scene_column="case_id",
    target=("track_to_predict", "1"),
)
SIND = TableLayout(
    "SinD",
    dataclasses.replace(PLAIN.options, heading_column="yaw_rad"),
    velocity_columns=("vx", "vy"),
)
HIGHD = TableLayout(
    "highD",
    _columns(
        "id", "frame", "x", "y", length_column="width", width_column="height", frame_rate_hz=25
    ),
    also_has=("width", "height"),
    anchor=Anchor.LEAST_CORNER,
)
IND = TableLayout(
    "inD, rounD or exiD",
    _columns(
        "trackid",
        "frame",
        "xcenter",
        "ycenter",
        heading_column="heading",
        heading_unit="deg",
        length_column="length",
        width_column="width",
        frame_rate_hz=25,
    ),
    velocity_columns=("xvelocity", "yvelocity"),
    scene_column="recordingid",
)
NGSIM = TableLayout(
    "NGSIM",
    _columns(
        "vehicle_id",
        "global_time",
        "local_x",
        "local_y",
        time_unit="ms",
        length_unit="ft",
        length_column="v_length",
        width_column="v_width",
        class_column="v_class",
        classes="1=cyclist,2=vehicle,3=vehicle",
    ),
    scene_column="location",
    place_column="location",
    file_name=r"trajectories-.*",
    column_order=(
        *("vehicle_id", "frame_id", "total_frames", "global_time", "local_x", "local_y"),
        *("global_x", "global_y", "v_length", "v_width", "v_class", "v_vel", "v_acc", "lane_id"),
    ),
)
DLR_URBAN_TRAFFIC = TableLayout(
    "DLR Urban Traffic",
    _columns(
        "id",
        "timestamp",
        "center_easting",
        "center_northing",
        heading_column="yaw",
        heading_unit="deg",
        length_column="dimension_length",
        width_column="dimension_width",
        crs="EPSG:32632",
    ),
    velocity_columns=("velocity_easting", "velocity_northing"),
    class_columns={
        f"classifications_{label}": label
        for label in ("pedestrian", "bicycle", "motorbike", "car", "van", "truck")
    },
)
ETH_UCY = TableLayout(
    "ETH and UCY",
    _columns("pedestrian_id", "frame_number", "pos_x", "pos_y", default_class="pedestrian"),
    also_has=("pos_z",),
    step_s=0.4,
    file_name=r".*obsmat(?!_px).*",
    column_order=("frame_number", "pedestrian_id", "pos_x", "pos_z", "pos_y"),
)
SUMO_FCD = TableLayout(
    "SUMO FCD",
    _columns(
        "vehicle_id",
        "timestep_time",
        "vehicle_x",
        "vehicle_y",
        time_unit="s",
        class_column="vehicle_type",
        heading_column="vehicle_angle",
        heading_unit="compass",
        length_column="vehicle_length",
    ),
    velocity_columns=("vehicle_speed",),
    anchor=Anchor.FRONT,
)

BY_HEADER = (ARGOVERSE_1, IND, NGSIM, DLR_URBAN_TRAFFIC, ETH_UCY)
"""The layouts that their columns give away. The others also need a name, or work of their own."""

"""How to read sweeps of an unknown sensor. Imports nothing heavy: flags are defined from it."""

import dataclasses
from collections.abc import Collection

from drivecore.errors import UserError
from drivecore.formats.tracks.csv_options import METRES_PER

Vector = tuple[int, int, int]

AXES: dict[str, Vector] = {
    "x": (1, 0, 0),
    "y": (0, 1, 0),
    "z": (0, 0, 1),
    "-x": (-1, 0, 0),
    "-y": (0, -1, 0),
    "-z": (0, 0, -1),
}
BAG_OPTIONS = ("topic", "pose_topic", "mount")
POSE_DIRECTIONS = ("world_from_sensor", "sensor_from_world")


@dataclasses.dataclass(frozen=True)
class SweepOptions:
    """What a file does not say about itself. An empty field leaves the choice to the format.

    Attributes:
        forward: The file's axis that points ahead, a key of `AXES`.
        intensity_field: The field that holds intensity. In a `.bin`, a column number from 0.
        bin_columns: How many float32 values each point of a `.bin` has.
        up: The file's axis that points up. By default z, or -y if z points ahead, as a camera's.
        length_unit: Of the points, a key of `METRES_PER`. Poses and labels are always in metres.
    """

    forward: str = ""
    intensity_field: str = ""
    bin_columns: int = 0
    up: str = ""
    length_unit: str = ""

    def __post_init__(self) -> None:
        _require_among("axis", self.forward, AXES)
        _require_among("axis", self.up, AXES)
        _require_among("length unit", self.length_unit, METRES_PER)
        if self.forward[-1:] == self.up_axis[-1]:
            raise UserError(f"{self.forward[-1]} cannot point both ahead and up")
        if self.bin_columns and self.bin_columns < 4:
            raise UserError("a .bin needs at least 4 columns: x, y, z and intensity")

    @property
    def up_axis(self) -> str:
        """The file's axis that points up."""
        return self.up or ("-y" if self.forward.endswith("z") else "z")

    def stated(self) -> "SweepOptions":
        """Returns the same with `up` and the unit spelled out, so that they are not checked."""
        return dataclasses.replace(self, up=self.up_axis, length_unit=self.length_unit or "m")

    @property
    def axes(self) -> tuple[Vector, Vector, Vector]:
        """Ahead, left and up in the file's coordinates: the rows of `sensor_from_file`."""
        ahead = AXES[self.forward or ("x" if self.up_axis.endswith("z") else "z")]
        (a, b, c), (x, y, z) = AXES[self.up_axis], ahead
        return ahead, (b * z - c * y, c * x - a * z, a * y - b * x), (a, b, c)


def _require_among(what: str, given: str, choices: Collection[str]) -> None:
    if given and given not in choices:
        raise UserError(f"unknown {what} {given!r}; choose from {', '.join(choices)}")


DEFAULT_OPTIONS = SweepOptions()


@dataclasses.dataclass(frozen=True)
class DriveOptions:
    """What to do with the poses of a drive's sweeps.

    Attributes:
        poses: A file in KITTI's or TUM's form. If empty, the dataset's own poses are used.
        accumulate: How many consecutive sweeps make up each cloud.
        join: Whether a map is wanted, even without `poses` or `crs`.
        crs: The coordinate system of the poses. With it, the map is in WGS84.
        pose_direction: One of `POSE_DIRECTIONS`. If empty, the first, checked against the sweeps.
        topic: A bag's topics of clouds, which are merged. If empty, its only one.
        pose_topic: A bag's topic of odometry, poses or transforms. If empty, the likeliest.
        mount: For each topic, the LiDAR's x, y, z, roll, pitch and yaw on the vehicle, in metres
            and radians. If empty, the bag's transforms say.
    """

    poses: str = ""
    accumulate: int = 1
    join: bool = False
    crs: str = ""
    pose_direction: str = ""
    topic: tuple[str, ...] = ()
    pose_topic: str = ""
    mount: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        _require_among("pose direction", self.pose_direction, POSE_DIRECTIONS)
        if self.accumulate < 1:
            raise UserError(f"cannot accumulate {self.accumulate} sweeps; the least is 1")
        if self.pose_direction and not self.needs_poses:
            raise UserError("--pose_direction needs --poses, --join or --accumulate")
        if self.poses and self.pose_topic:
            raise UserError("give --poses or --pose_topic, not both")
        if len(self.mount) not in (0, 6 * max(len(set(self.topic)), 1)):
            raise UserError("--mount takes X,Y,Z,ROLL,PITCH,YAW, once for each --topic")
        if not all(abs(value) < (6.3 if n % 6 > 2 else 100) for n, value in enumerate(self.mount)):
            raise UserError("--mount takes metres and radians, as ROS does")

    @property
    def about_bags(self) -> list[str]:
        """The flags that are given, and apply only to a bag."""
        return [f"--{name}" for name in BAG_OPTIONS if getattr(self, name)]

    @property
    def needs_poses(self) -> bool:
        """Whether sweeps are to be accumulated or joined."""
        return self.wants_map or self.accumulate > 1

    @property
    def wants_map(self) -> bool:
        """Whether the boundaries of all sweeps are to be joined in the world frame."""
        return bool(self.join or self.poses or self.crs)


SINGLE_SWEEPS = DriveOptions()

"""How to read sweeps of an unknown sensor. Imports nothing heavy: flags are defined from it."""

import dataclasses

from drivecore.errors import UserError

FORWARD_XY = {"x": (1, 0), "y": (0, 1), "-x": (-1, 0), "-y": (0, -1)}


@dataclasses.dataclass(frozen=True)
class SweepOptions:
    """What a file does not say about itself. An empty field leaves the choice to the format.

    Attributes:
        forward: The file's axis that points ahead, a key of `FORWARD_XY`. z is always up.
        intensity_field: The field that holds intensity. In a `.bin`, a column number from 0.
        bin_columns: How many float32 values each point of a `.bin` has.
    """

    forward: str = ""
    intensity_field: str = ""
    bin_columns: int = 0

    def __post_init__(self) -> None:
        if self.forward and self.forward not in FORWARD_XY:
            raise UserError(f"unknown axis {self.forward!r}; choose from {', '.join(FORWARD_XY)}")
        if self.bin_columns and self.bin_columns < 4:
            raise UserError("a .bin needs at least 4 columns: x, y, z and intensity")


DEFAULT_OPTIONS = SweepOptions()


@dataclasses.dataclass(frozen=True)
class DriveOptions:
    """What to do with the poses of a drive's sweeps.

    Attributes:
        poses: A file in KITTI's or TUM's form. If empty, the dataset's own poses are used.
        accumulate: How many consecutive sweeps make up each cloud.
        join: Whether a map is wanted, even without `poses` or `crs`.
        crs: The coordinate system of the poses. With it, the map is in WGS84.
    """

    poses: str = ""
    accumulate: int = 1
    join: bool = False
    crs: str = ""

    def __post_init__(self) -> None:
        if self.accumulate < 1:
            raise UserError(f"cannot accumulate {self.accumulate} sweeps; the least is 1")

    @property
    def wants_map(self) -> bool:
        """Whether the boundaries of all sweeps are to be joined in the world frame."""
        return bool(self.join or self.poses or self.crs)


SINGLE_SWEEPS = DriveOptions()

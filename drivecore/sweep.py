"""One LiDAR sweep."""

import dataclasses

from drivecore.accounts import Account
from drivecore.arrays import FloatArray, IntArray
from drivecore.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Finite points in the sensor's frame: x forward, y left, z up.

    Attributes:
        sweep_id: Unique within a dataset.
        xyz: [point, xyz] metres, float32.
        intensity: [point] float32, on the sensor's own scale.
        laser: [point] which laser saw it, if the source says.
        world_from_sensor: [4, 4] pose in float64, if known.
        dropped_points: How many rows of its source were no returns, or placeholders.
    """

    sweep_id: str
    xyz: FloatArray
    intensity: FloatArray
    laser: IntArray | None = None
    world_from_sensor: FloatArray | None = None
    dropped_points: int = 0

    @property
    def pose(self) -> FloatArray:
        """`world_from_sensor`, which must be known."""
        if self.world_from_sensor is None:
            raise InputError(self.sweep_id, "has no pose, so it cannot be accumulated or mapped")
        return self.world_from_sensor

    def count_into(self, account: Account) -> None:
        """Adds it to what a run has read."""
        account.count("sweeps")
        account.count("points", len(self.xyz))
        account.count("no_returns", self.dropped_points)

    def __repr__(self) -> str:
        return f"<Sweep {self.sweep_id}: {len(self.xyz):,} points>"

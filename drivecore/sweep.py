"""One LiDAR sweep."""

import dataclasses

from drivecore.arrays import FloatArray, IntArray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Finite points in the sensor's frame: x forward, y left, z up.

    Attributes:
        sweep_id: Unique within a dataset.
        xyz: [point, xyz] metres, float32.
        intensity: [point] float32, on the sensor's own scale.
        laser: [point] which laser saw it, if the source says.
        world_from_sensor: [4, 4] pose in float64, if known.
    """

    sweep_id: str
    xyz: FloatArray
    intensity: FloatArray
    laser: IntArray | None = None
    world_from_sensor: FloatArray | None = None

    def __repr__(self) -> str:
        return f"<Sweep {self.sweep_id}: {len(self.xyz):,} points>"

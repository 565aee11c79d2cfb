"""A PCD's `VIEWPOINT`: the pose of the sensor, as `tx ty tz qw qx qy qz`."""

from collections.abc import Sequence

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.lidar.fields import Fields

_GROUND_M = 0.5


def around_the_sensor(fields: Fields, viewpoint: Sequence[str]) -> Fields:
    """Moves the points into the sensor's frame, unless their writer left them there."""
    pose = np.array(viewpoint, np.float64)
    if pose.shape != (7,) or not np.isfinite(pose).all():
        raise ValueError("has a VIEWPOINT that is not seven numbers: tx ty tz qw qx qy qz")
    names = {name.lower(): name for name in fields}
    if not (pose[:3].any() or pose[4:].any()) or not names.keys() >= set("xyz"):
        return fields
    from scipy.spatial.transform import Rotation  # Slow to import.

    turn = Rotation.from_quat(np.roll(pose[3:], -1)).as_matrix()
    with np.errstate(all="ignore"):
        xyz = np.column_stack([fields[names[axis]] for axis in "xyz"]).astype(np.float64)
        xyz[~xyz.any(axis=1)] = np.nan  # No return.
        moved = (xyz - pose[:3]) @ turn
        if _crowd_the_origin(xyz, moved):
            return fields
    return {**fields, **{names[axis]: moved[:, index] for index, axis in enumerate("xyz")}}


def _crowd_the_origin(as_stored: FloatArray, moved: FloatArray) -> bool:
    """Returns gather round the sensor, but for a blind disc on the ground under it."""
    kept = np.isfinite(moved).all(axis=1)
    if not kept.any():
        return False
    (stored_blind, stored_median), (blind, median) = (
        _radii(xyz[kept]) for xyz in (as_stored, moved)
    )
    is_blind_there = stored_median < 1.02 * median and stored_blind > 1.25 * blind + 0.1
    return is_blind_there or stored_median < 0.5 * median


def _radii(xyz: FloatArray) -> tuple[float, float]:
    """Returns how far from the origin the ground begins, and the median range."""
    across_m = np.hypot(xyz[:, 0], xyz[:, 1])
    near = across_m <= np.median(across_m)
    low = near & (xyz[:, 2] < np.percentile(xyz[near, 2], 10) + _GROUND_M)
    return float(np.percentile(across_m[low], 0.5)), float(np.median(np.linalg.norm(xyz, axis=1)))

"""Files of poses: KITTI's and TUM's text forms, and Argoverse 2's table."""

import dataclasses
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from drivecore.arrays import FloatArray
from drivecore.formats.guards import MAX_DOCUMENT_BYTES, reading
from drivecore.formats.lidar import feather

_LONGEST_GAP_S = 1.0  # Across which a pose is still interpolated.
_SAME_TIME_S = 1e-3  # Text files round their times.
_RIGID = 0.01


@dataclasses.dataclass(frozen=True, eq=False)
class Trajectory:
    """The rows of a file of poses.

    Attributes:
        world_from_body: [row, 4, 4] rigid transforms, in metres.
        time_s: [row] increasing, unless the file has no times.
    """

    world_from_body: FloatArray
    time_s: FloatArray | None = None

    def at(self, time_s: float) -> FloatArray | None:
        """Returns the [4, 4] pose at a time, or None if the rows do not cover it."""
        if self.time_s is None:
            return None
        after = int(np.searchsorted(self.time_s, time_s - _SAME_TIME_S))
        if after == len(self.time_s):
            return None
        if self.time_s[after] - time_s <= _SAME_TIME_S:
            nearest = np.abs(self.time_s[after : after + 8] - time_s).argmin()
            return self.world_from_body[after + nearest]
        if after == 0 or self.time_s[after] - self.time_s[after - 1] > _LONGEST_GAP_S:
            return None
        times, ends = (
            self.time_s[after - 1 : after + 1],
            self.world_from_body[after - 1 : after + 1],
        )
        turn = Slerp(times, Rotation.from_matrix(ends[:, :3, :3]))([time_s])
        position = [np.interp(time_s, times, axis) for axis in ends[:, :3, 3].T]
        return _transforms(turn.as_matrix(), np.array([position]))[0]


def read_trajectory(path: Path) -> Trajectory:
    """Reads poses, telling the text forms apart by the length of a row."""
    with reading(path, MAX_DOCUMENT_BYTES):
        if path.suffix == ".feather":
            table = feather.read_fields(path)
            columns = [table[name] for name in ("tx_m", "ty_m", "tz_m", "qx", "qy", "qz", "qw")]
            return _from_tum(np.stack([table["timestamp_ns"] / 1e9, *columns], axis=-1))
        rows = read_numbers(path)
        if rows.shape[1] == 8:
            return _from_tum(rows)
        if rows.shape[1] in (12, 16):
            return Trajectory(rigid_transforms(rows[:, :12]))
        raise ValueError(
            f"has {rows.shape[1]} numbers a row; KITTI's form has 12 (a 3 x 4 matrix), and TUM's "
            "has 8 (time x y z qx qy qz qw)"
        )


def read_numbers(path: Path) -> FloatArray:
    """Returns [row, column] from text separated by spaces or commas, with `#` comments."""
    with reading(path, MAX_DOCUMENT_BYTES):
        lines = path.read_text("utf-8-sig").replace(",", " ").splitlines()
        if not any(line.partition("#")[0].strip() for line in lines):
            raise ValueError("holds no numbers")
        try:
            return np.loadtxt(lines, ndmin=2)
        except ValueError as error:
            cause = str(error).partition(";")[0]
            raise ValueError(f"is not a table of numbers: {cause}") from error


def rigid_transforms(rows: FloatArray) -> FloatArray:
    """Returns [row, 4, 4] for [row, 12] flattened 3 x 4 matrices, which must be rigid."""
    matrices = _finite(rows).reshape(-1, 3, 4)
    turns = matrices[..., :3]
    skew = np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    if (bad := (skew > _RIGID) | (np.linalg.det(turns) < 0)).any():
        raise ValueError(f"row {bad.argmax() + 1} is not a rotation and a translation")
    return _transforms(turns, matrices[..., 3])


def _from_tum(rows: FloatArray) -> Trajectory:
    if (bad := np.abs(np.linalg.norm(_finite(rows)[:, 4:], axis=1) - 1) > _RIGID).any():
        raise ValueError(f"row {bad.argmax() + 1} does not end in a unit quaternion")
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    turns = Rotation.from_quat(rows[:, 4:]).as_matrix()
    return Trajectory(_transforms(turns, rows[:, 1:4]), rows[:, 0])


def _finite(rows: FloatArray) -> FloatArray:
    if (bad := ~np.isfinite(rows).all(axis=1)).any():
        raise ValueError(f"row {bad.argmax() + 1} holds something that is not a finite number")
    return rows


def _transforms(turns: FloatArray, positions: FloatArray) -> FloatArray:
    transforms = np.tile(np.eye(4), (len(turns), 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = turns, positions
    return transforms

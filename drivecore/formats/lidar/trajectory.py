"""Files of poses: KITTI's and TUM's text forms, and Argoverse 2's table."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from drivecore.arrays import FloatArray
from drivecore.formats.common.guards import FARTHEST_M, MAX_DOCUMENT_BYTES, reading, require_at_most
from drivecore.formats.lidar import feather
from drivecore.formats.lidar.pose_header import tum_columns

MAX_POSES = 1_000_000

_TUM_COLUMNS = 8
_LONGEST_GAP_S = 1.0  # Across which a pose is still interpolated.
_SAME_TIME_S = 1e-3  # Text files round their times.
_RIGID = 0.01
_SAME_PLACE_M = 0.1
_FASTEST_M_S = 90.0
_LONGEST_STEP_DEG = 0.001
_LONGEST_LINE = 1000
_SAMPLE_LINES = 100
_ERROR_CELL = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)")  # Not a comment.
_DECIMAL_COMMA = re.compile(r"\d,\d[\deE+-]*[\s;]+[-+]?\d")  # Other marks part the numbers.


@dataclasses.dataclass(frozen=True, eq=False)
class Trajectory:
    """The rows of a file of poses.

    Attributes:
        world_from_body: [row, 4, 4] rigid transforms, in metres.
        time_s: [row] increasing, unless the file has no times.
    """

    world_from_body: FloatArray
    time_s: FloatArray | None = None

    def at(self, time_s: float, slack_s: float = 0.0) -> FloatArray | None:
        """Returns the [4, 4] pose at a time, or None if the rows do not cover it.

        For `slack_s` before the first row and after the last, the motion there is continued.
        """
        if self.time_s is None:
            return None
        after = int(np.searchsorted(self.time_s, time_s - _SAME_TIME_S))
        if after < len(self.time_s) and self.time_s[after] - time_s <= _SAME_TIME_S:
            nearest = np.abs(self.time_s[after : after + 8] - time_s).argmin()
            return self.world_from_body[after + nearest]
        outside_s = max(self.time_s[0] - time_s, time_s - self.time_s[-1])
        if len(self.time_s) < 2 or not outside_s < slack_s:
            return None
        after = min(max(after, 1), len(self.time_s) - 1)
        (start_s, end_s), (start, end) = (
            rows[after - 1 : after + 1] for rows in (self.time_s, self.world_from_body)
        )
        if not 0 < end_s - start_s <= _LONGEST_GAP_S:
            return None
        share = (time_s - start_s) / (end_s - start_s)
        turn = Rotation.from_matrix(start[:3, :3].T @ end[:3, :3]).as_rotvec()
        pose = start + share * (end - start)
        pose[:3, :3] = start[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
        return pose


def read_trajectory(path: Path, *, inverted: bool = False, qw_first: bool = False) -> Trajectory:
    """Reads poses, telling the text forms apart by their header or the length of a row.

    Args:
        path: The file.
        inverted: Whether it holds `body_from_world`.
        qw_first: Whether its quaternions start with w, though no header says so.
    """
    with reading(path, MAX_DOCUMENT_BYTES):
        is_table = path.suffix == ".feather"
        trajectory = _from_table(path) if is_table else _from_text(path, qw_first)
        if inverted:
            trajectory = Trajectory(np.linalg.inv(trajectory.world_from_body), trajectory.time_s)
        if not is_table:
            _require_metres(trajectory)
        return trajectory


def read_numbers(path: Path) -> FloatArray:
    """Returns [row, column] from text separated by spaces or commas, with `#` comments."""
    return _read_rows(path)[0]


def _read_rows(path: Path) -> tuple[FloatArray, list[int]]:
    """Returns [row, column], and where TUM's columns are if a header names them."""
    with reading(path, MAX_DOCUMENT_BYTES):
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError("is not UTF-8 text") from error
        require_at_most(text.count("\n"), MAX_POSES, "lines")
        if found := _ERROR_CELL.search(text):
            raise ValueError(f"has a spreadsheet's {found[0]} in place of a number")
        lines, order = text.replace('"', "").split("\n"), []
        for number, line in enumerate(lines[:_SAMPLE_LINES]):
            if named := tum_columns(line[:_LONGEST_LINE]):
                lines[number], order = "", named
        lines = [line.partition("#")[0] for line in lines]
        require_at_most(max(map(len, lines)), _LONGEST_LINE, "characters in one line")
        if any(map(_DECIMAL_COMMA.search, lines[:_SAMPLE_LINES])):
            raise ValueError("has decimal commas; write numbers with a point")
        lines = [line.replace(",", " ").replace(";", " ") for line in lines]
        if not any(map(str.strip, lines)):
            raise ValueError("holds no numbers")
        try:
            return np.loadtxt(lines, ndmin=2), order
        except ValueError as error:
            cause = f"is not a table of numbers: {str(error).partition(';')[0].rstrip('.')}"
            raise ValueError(f"{cause}; a header or a note must start with #") from error


def rigid_transforms(rows: FloatArray) -> FloatArray:
    """Returns [row, 4, 4] for [row, 12] flattened 3 x 4 matrices, which must be rigid."""
    _require_within(rows, FARTHEST_M)
    matrices = rows.reshape(-1, 3, 4)
    turns = matrices[..., :3]
    skew = np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    mirrored = np.sum(np.cross(turns[:, 0], turns[:, 1]) * turns[:, 2], axis=1) < 0
    if (bad := (skew > _RIGID) | mirrored).any():
        raise ValueError(f"row {bad.argmax() + 1} is not a rotation and a translation")
    return _transforms(turns, matrices[..., 3])


def _from_table(path: Path) -> Trajectory:
    table = feather.read_fields(path)
    columns = [table[name] for name in ("tx_m", "ty_m", "tz_m", "qx", "qy", "qz", "qw")]
    if not len(columns[0]):
        raise ValueError("holds no poses")
    require_at_most(len(columns[0]), MAX_POSES, "rows")
    return from_tum(np.stack([table["timestamp_ns"] / 1e9, *columns], axis=-1))


def _from_text(path: Path, qw_first: bool) -> Trajectory:
    rows, order = _read_rows(path)
    if rows.shape[1] == len(order):
        order = np.argsort(np.argsort(order)).tolist()  # Other words in a comment name no column.
    elif len(order) == 7 and rows.shape[1] == _TUM_COLUMNS:
        order = [0, *(1 + np.argsort(np.argsort(order)))]  # The time has a name of its own.
    if order and max(order) < rows.shape[1]:
        timed = len(order) == _TUM_COLUMNS
        found = from_tum(rows[:, order] if timed else np.c_[np.arange(len(rows)), rows[:, order]])
        return found if timed else Trajectory(found.world_from_body)
    if rows.shape[1] == _TUM_COLUMNS:
        return from_tum(rows[:, [0, 1, 2, 3, 5, 6, 7, 4]] if qw_first else rows)
    if rows.shape[1] not in (12, 16):
        raise ValueError(
            f"has {rows.shape[1]} numbers a row; KITTI's form has 12 (a 3 x 4 matrix), and TUM's "
            "has 8 (time x y z qx qy qz qw)"
        )
    if rows.shape[1] == 16 and not (np.abs(rows[:, 12:] - (0, 0, 0, 1)) < _RIGID).all():
        raise ValueError("has 4 x 4 matrices that do not end in 0 0 0 1; write them row by row")
    return Trajectory(rigid_transforms(rows[:, :12]))


def from_tum(rows: FloatArray) -> Trajectory:
    """Reads [row, (time, x, y, z, qx, qy, qz, qw)]. They may come in any order, and repeat."""
    _require_within(rows[:, :1], np.inf)
    _require_within(rows[:, 1:], FARTHEST_M)
    if (bad := np.abs(np.linalg.norm(rows[:, 4:], axis=1) - 1) > _RIGID).any():
        raise ValueError(f"row {bad.argmax() + 1} does not end in a unit quaternion")
    rows = np.unique(rows, axis=0)
    steps = np.diff(rows[:, :4], axis=0)
    if (clash := (steps[:, 0] == 0) & (np.abs(steps[:, 1:]).max(axis=1) > _SAME_PLACE_M)).any():
        raise ValueError(f"has two different poses at time {rows[clash.argmax(), 0]:.3f}")
    turns = Rotation.from_quat(rows[:, 4:]).as_matrix()
    return Trajectory(_transforms(turns, rows[:, 1:4]), rows[:, 0])


def _require_within(rows: FloatArray, limit: float) -> None:
    if (bad := ~(np.abs(rows) < limit).all(axis=1)).any():
        cause = "something that is not a finite number, or is absurdly large"
        raise ValueError(f"row {bad.argmax() + 1} holds {cause}")


def _require_metres(trajectory: Trajectory) -> None:
    """Refuses positions in degrees or centimetres, with which a map would look sound."""
    xyz = trajectory.world_from_body[:, :3, 3]
    if len(xyz) < 2:
        return
    steps = np.linalg.norm(np.diff(xyz, axis=0), axis=1)
    apart_s = 1.0 if trajectory.time_s is None else np.median(np.diff(trajectory.time_s))
    if (step := np.median(steps)) > max(_SAME_PLACE_M, _FASTEST_M_S * apart_s):
        raise ValueError(
            f"has poses {step:.4g} m apart, which no car drives between two rows; positions must "
            "be in metres, and times in seconds"
        )
    flat_steps, height = np.hypot(*np.diff(xyz[:, :2], axis=0).T), np.ptp(xyz[:, 2])
    across, (near, far) = np.hypot(*xyz[-1, :2] - xyz[0, :2]), np.sort(np.abs(xyz[0, :2]))
    creeps = flat_steps.max() < _LONGEST_STEP_DEG and across > flat_steps.sum() / 4
    # A car at rest drifts too, but about as much up and down as sideways.
    if creeps and near <= 90 and 1 < far <= 360 and (height == 0 or height > 10 * across):
        raise ValueError("positions look like degrees; project them to metres, in UTM for example")


def _transforms(turns: FloatArray, positions: FloatArray) -> FloatArray:
    transforms = np.tile(np.eye(4), (len(turns), 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = turns, positions
    return transforms

"""Gives each sweep its pose in the world."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.common.guards import FARTHEST_M, MAX_DOCUMENT_BYTES, reading
from drivecore.formats.lidar import argoverse2_logs
from drivecore.formats.lidar.options import DEFAULT_OPTIONS, SweepOptions
from drivecore.formats.lidar.sweeps import find_sweeps, options_for, stem_of
from drivecore.formats.lidar.trajectory import (
    Trajectory,
    read_numbers,
    read_trajectory,
    rigid_transforms,
)

_LARGEST_INDEX = 1e7  # A greater number in a name is a timestamp.
_MOVED_M = 1.0
_LEVEL = 0.7  # The cosine between two axes that both point up.


def read_poses(
    sweeps: Sequence[Path],
    poses: str | os.PathLike[str] | None = None,
    options: SweepOptions = DEFAULT_OPTIONS,
    *,
    inverted: bool = False,
    qw_first: bool = False,
) -> FloatArray:
    """Returns [sweep, 4, 4] `world_from_sensor`, in a world whose z is up.

    Args:
        sweeps: Files of one drive, all in one folder.
        poses: A file in KITTI's, TUM's or Argoverse 2's form. By default, the drive's own.
        options: As given to `read_sweep`, so that the poses fit the points it returns.
        inverted: Whether the file holds `sensor_from_world`.
        qw_first: Whether its quaternions start with w, though no header says so.

    Raises:
        InputError: If there are no poses, or none for one of the sweeps.
    """
    folder = sweeps[0].absolute().parent
    path = poses_file(sweeps, poses)
    trajectory = read_trajectory(path, inverted=inverted, qw_first=qw_first)
    if options.up_axis == "z":
        trajectory = _of_lidar(trajectory, path, folder)
    neighbours = [sweep.name for sweep in find_sweeps(folder) if sweep.parent == folder]
    rank = {name: index for index, name in enumerate(neighbours)}
    clock = _nearby("times.txt", folder, folder.parent) if trajectory.time_s is not None else None
    times_s = read_numbers(clock)[:, 0] if clock else np.empty(0)
    found = []
    for sweep in sweeps:
        pose = _pose_of(sweep, trajectory, rank, times_s)
        if pose is None:
            raise InputError(path, _mismatch(sweep, trajectory, len(rank)))
        file_from_sensor = np.eye(4)
        file_from_sensor[:3, :3] = np.transpose(options_for(sweep, options).axes)
        found.append(pose @ file_from_sensor)
    if options.up_axis != "z" and found[0][:3, 2] @ file_from_sensor[:3, 2] > _LEVEL:
        return file_from_sensor.T @ np.stack(found)  # The world has the files' axes too.
    return np.stack(found)


def read_positions(path: Path, folder: Path) -> FloatArray:
    """Returns [row, xyz] of the trajectory of the survey in a folder, which needs no orientation.

    Besides the forms of `read_poses`, a row may be `x y z`, `time x y z`, or that and three angles.
    """
    try:
        return _of_lidar(read_trajectory(path), path, folder).world_from_body[:, :3, 3]
    except InputError:
        if path.suffix == ".feather" or (rows := read_numbers(path)).shape[1] not in (3, 4, 7):
            raise
    if not (np.abs(positions := rows[:, :4][:, -3:]) < FARTHEST_M).all():
        raise InputError(path, "holds a position that is not finite, or not on Earth")
    return positions


def poses_file(sweeps: Sequence[Path], poses: str | os.PathLike[str] | None = None) -> Path:
    """Returns the file that is named, or else the drive's own."""
    if path := Path(poses) if poses else own_poses(sweeps):
        return path
    folder = sweeps[0].absolute().parent
    raise InputError(folder, "has no poses; --poses names a file in KITTI's or TUM's form")


def own_poses(sweeps: Sequence[Path]) -> Path | None:
    """Returns the file of poses that lies with a drive's sweeps, if there is one."""
    folder = sweeps[0].absolute().parent
    if log := argoverse2_logs.log_of(folder):
        return log / argoverse2_logs.POSES
    sequence = folder.parent  # KITTI's download: sequences/04/velodyne and poses/04.txt.
    return _nearby("poses.txt", folder, folder.parent) or _nearby(
        f"{sequence.name}.txt", sequence.parent.parent / "poses"
    )


def _pose_of(
    sweep: Path, trajectory: Trajectory, rank: dict[str, int], times_s: FloatArray
) -> FloatArray | None:
    """Matches by a timestamp in the name, else by order, else by a frame number in the name."""
    poses = trajectory.world_from_body
    digits = (re.findall(r"\d+(?:\.\d+)?", stem_of(sweep)) or ["nan"])[-1]
    number = float(digits)
    is_index = digits.isdigit() and number < _LARGEST_INDEX
    if not is_index and np.isfinite(number):
        for per_s in (1, 1e3, 1e6, 1e9):
            if (pose := trajectory.at(number / per_s)) is not None:
                return pose
        if trajectory.time_s is not None and trajectory.time_s[0] > _LARGEST_INDEX:
            return None  # Both tell the time, and it is not the same.
    if len(poses) == len(rank) and sweep.name in rank:
        return poses[rank[sweep.name]]
    if not is_index:
        return None
    if trajectory.time_s is None or len(times_s) == len(poses):
        return poses[int(number)] if number < len(poses) else None
    return trajectory.at(times_s[int(number)]) if number < len(times_s) else None


def _mismatch(sweep: Path, trajectory: Trajectory, sweeps: int) -> str:
    rows = f"it has {len(trajectory.world_from_body):,} rows for {sweeps:,} sweeps"
    if trajectory.time_s is None:
        return f"has no pose for {sweep.name}: {rows}, and the name is not the number of a row"
    span = f"{trajectory.time_s[0]:.3f} to {trajectory.time_s[-1]:.3f} s"
    return f"has no pose for {sweep.name}: {rows}, and none near that sweep's time ({span})"


def _of_lidar(trajectory: Trajectory, path: Path, folder: Path) -> Trajectory:
    """Turns a camera's poses, which KITTI gives, into the LiDAR's.

    A camera is known by moving along its own z. If nothing moves, a `Tr` line decides.
    """
    poses = trajectory.world_from_body
    steps = np.einsum("rji,rj->ri", poses[:-1, :3, :3], np.diff(poses[:, :3, 3], axis=0))
    travel_m = np.abs(steps).sum(axis=0)
    moved = travel_m.max() > _MOVED_M
    if moved and travel_m.argmax() != 2:
        return trajectory
    camera_from_lidar = _calibration(_nearby("calib.txt", path.parent, folder, folder.parent))
    if camera_from_lidar is None:
        if moved:
            cause = "holds a camera's poses (they advance along z), and no calib.txt beside it or "
            raise InputError(path, cause + "the sweeps has the Tr line that places the LiDAR")
        return trajectory
    poses = poses @ camera_from_lidar
    if poses[0, 2, 2] < _LEVEL:  # The world is the first camera's frame too, with y down.
        poses = np.linalg.inv(camera_from_lidar) @ poses
    return Trajectory(poses, trajectory.time_s)


def _calibration(path: Path | None) -> FloatArray | None:
    if path is None:
        return None
    with reading(path, MAX_DOCUMENT_BYTES):
        if not (line := re.search(r"^Tr:(.*)", path.read_text("utf-8"), re.MULTILINE)):
            return None
        if len(words := line[1].split()) != 12:
            raise ValueError(f"has {len(words)} numbers in its Tr line instead of 12")
        return rigid_transforms(np.array([words], np.float64))[0]


def _nearby(name: str, *folders: Path) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)

"""Refuses poses with which the sweeps of a drive would not line up.

A car is upright, and moves the way it faces. Where the poses say otherwise, and another reading of
the same numbers does not, the sweeps themselves decide between the two.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.formats.lidar.poses import poses_file, read_poses
from drivecore.formats.lidar.sweeps import read_sweep
from drivecore.geometry import transform
from hrnet_maps.birdseye import BirdseyeConfig, birdseye, to_metres

_STEP_M = 1.0  # Shorter steps are mostly noise.
_SOUND, _IMPOSSIBLE = 0.002, 0.15  # Of `_strain`: a slip of 4 and of 30 degrees.
_UPRIGHT = 0.5
_JUDGED_STEPS = 6
_LANDMARKS = BirdseyeConfig(150, 200, 30.0, 20.0, ("contrast", "obstacle"))
_SAME_PLACE_M = 0.3
_PAIRS, _APART_STEPS = 3, 4

_INVERTED = "they are inverted (try --pose_direction=sensor_from_world)"
_QW_FIRST = "qw comes first (start the file with the line `# time x y z qw qx qy qz`)"
_TRUST = "--pose_direction=world_from_sensor takes them as they are"


def lined_up_poses(paths: Sequence[Path], options: SweepOptions, drive: DriveOptions) -> FloatArray:
    """Returns [sweep, 4, 4] `world_from_sensor` for the sweeps of one folder.

    Raises:
        InputError: If the poses cannot be read, or do not fit the sweeps.
    """
    file = poses_file(paths, drive.poses)
    if drive.pose_direction:
        inverted = drive.pose_direction == "sensor_from_world"
        return read_poses(paths, file, options, inverted=inverted)
    try:
        poses = read_poses(paths, file, options)
    except InputError as error:
        for advice, _ in _other_readings(paths, file, options, _SOUND * 10):
            raise InputError(error.path, f"{error.cause}. Or perhaps {advice}") from error
        raise
    if (strain := _strain(poses)) < _SOUND:
        return poses
    for advice, other in _other_readings(paths, file, options, min(strain / 4, _IMPOSSIBLE)):
        ours, theirs = _overlaps(paths, options, poses, other)
        if theirs > 1.3 * ours + 0.02 or (strain > _IMPOSSIBLE and ours < 1.1 * theirs + 0.02):
            cause = f"the sweeps do not line up with these poses, but would if {advice}"
            raise InputError(file, f"{cause}; {_TRUST}")
    if how := _misfit(poses):
        cause = f"the sweeps do not line up with these poses, by which the car {how}"
        raise InputError(file, f"{cause}; check --forward and their frame; {_TRUST}")
    return poses


class HeadingCheck:
    """Refuses a stream of poses by which, over its first metres, the car moves sideways."""

    def __init__(self, source: Path) -> None:
        self._source = source
        self._poses: list[FloatArray] = []

    def add(self, pose: FloatArray) -> None:
        """Takes the next [4, 4] `world_from_sensor`."""
        poses = self._poses
        if len(poses) >= _JUDGED_STEPS:
            return
        if not poses or np.linalg.norm(pose[:3, 3] - poses[-1][:3, 3]) >= _STEP_M:
            poses.append(pose)
        if len(poses) == _JUDGED_STEPS and (how := _misfit(np.array(poses))):
            cause = f"has poses by which the car {how}; check --mount and --forward"
            raise InputError(self._source, f"{cause}; {_TRUST}")


def _misfit(poses: FloatArray) -> str:
    """Says what a car could not have done, if anything."""
    along, across, _ = np.abs(_steps(poses)).sum(axis=0)
    return "moves sideways" if across > along else "" if _is_upright(poses) else "is not upright"


def _other_readings(
    paths: Sequence[Path], file: Path, options: SweepOptions, most_strain: float
) -> Iterator[tuple[str, FloatArray]]:
    """Yields each other reading that a car could have driven, and how to ask for it."""
    for inverted, qw_first in ((True, False), (False, True), (True, True)):
        try:
            poses = read_poses(paths, file, options, inverted=inverted, qw_first=qw_first)
        except InputError:
            continue
        if _strain(poses) < most_strain:
            yield " and ".join([_INVERTED] * inverted + [_QW_FIRST] * qw_first), poses


def _strain(poses: FloatArray) -> float:
    """Returns 0 for an upright car that drives ahead, 1 for sideways and 2 for backwards."""
    steps = _steps(poses)
    slip = 1 - steps[:, 0].sum() / np.linalg.norm(steps, axis=1).sum() if len(steps) else 0.0
    return float(slip + 2 * (not _is_upright(poses)))


def _is_upright(poses: FloatArray) -> bool:
    return bool(np.median(poses[:, 2, 2]) > _UPRIGHT)


def _stations(poses: FloatArray) -> list[int]:
    """Returns the sweeps at which the car has come another `_STEP_M`."""
    stations = [0]
    for index, position in enumerate(poses[:, :3, 3]):
        if np.linalg.norm(position - poses[stations[-1], :3, 3]) >= _STEP_M:
            stations.append(index)
    return stations


def _steps(poses: FloatArray) -> FloatArray:
    """Returns [step, xyz] metres, in the sensor's frame half-way through each step."""
    poses = poses[_stations(poses)]
    turns = (poses[:-1, :3, :3] + poses[1:, :3, :3]) / 2
    return np.einsum("sji,sj->si", turns, np.diff(poses[:, :3, 3], axis=0))


def _overlaps(paths: Sequence[Path], options: SweepOptions, *readings: FloatArray) -> FloatArray:
    """Returns [reading] the share of paint and obstacles that pairs of sweeps put in one place."""
    stations = _stations(readings[-1])
    apart = min(_APART_STEPS, len(stations) - 1)
    pairs = list(zip(stations, stations[apart:], strict=False))
    matched, total = np.zeros(len(readings)), 1
    for first, second in itertools.islice(pairs, 0, None, -(-len(pairs) // _PAIRS)):
        with contextlib.suppress(InputError):  # Tracing it will report a bad file.
            known, seen = (_landmarks(paths[index], options) for index in (first, second))
            total, tree = total + len(seen), KDTree(known[:, :2])
            for index, poses in enumerate(readings):
                moved = transform(np.linalg.inv(poses[first]) @ poses[second], seen)
                matched[index] += np.sum(tree.query(moved[:, :2])[0] < _SAME_PLACE_M)
    return matched / total


def _landmarks(path: Path, options: SweepOptions) -> FloatArray:
    """Returns [point, xyz] paint and obstacles, at the sensor's height."""
    pixels = np.argwhere(birdseye(read_sweep(path, options), _LANDMARKS).max(axis=-1) > 0.6)
    return np.column_stack([to_metres(pixels.astype(float), _LANDMARKS), np.zeros(len(pixels))])

"""The sweeps of a bag: several LiDARs merged, and corrected for the vehicle's motion."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.common.guards import blaming, one_line
from drivecore.formats.lidar import point_cloud2
from drivecore.formats.lidar.bag_file import BagFile
from drivecore.formats.lidar.bag_poses import BagPoses, PoseAt
from drivecore.formats.lidar.fields import to_sweep
from drivecore.formats.lidar.options import (
    DEFAULT_OPTIONS,
    SINGLE_SWEEPS,
    DriveOptions,
    SweepOptions,
)
from drivecore.formats.lidar.trajectory import Trajectory, read_trajectory
from drivecore.formats.lidar.transform_tree import SLACK_S, frame_name, stamp_s
from drivecore.formats.tracks.csv_options import METRES_PER
from drivecore.sweep import Sweep

_CLOUD = "PointCloud2"
_TOGETHER_S = 0.1  # Clouds of two LiDARs that are farther apart are not merged.
_KEPT_CLOUDS = 8


class Scan(NamedTuple):
    """The messages that make up one sweep.

    Attributes:
        name: The first LiDAR's stamp in nanoseconds.
        time_s: The same in seconds.
        clouds: `PointCloud2` messages by topic.
    """

    name: str
    time_s: float
    clouds: dict[str, Any]


class Bag:
    """A bag's LiDARs. Sweeps have the vehicle's axes, and their origin at the first LiDAR.

    Attributes:
        path: The file or folder.
        topics: Of the clouds.
        posed_by: The topic or the file that the poses are from; empty if there are none.

    Raises:
        InputError: If the bag is damaged, has no clouds, or the options do not fit it.
    """

    def __init__(
        self,
        path: Path,
        options: SweepOptions = DEFAULT_OPTIONS,
        drive: DriveOptions = SINGLE_SWEEPS,
    ) -> None:
        self.path, self._file, self._options = path, BagFile(path), options
        self.topics = _cloud_topics(self._file, drive.topic)
        needed = drive.needs_poses and not drive.poses
        with blaming(path):
            frames = {topic: self._frame_of(topic) for topic in self.topics}
            poses = BagPoses(self._file, frames[self.topics[0]], drive.pose_topic, needed=needed)
            self._mounts = poses.mounts(frames, drive.mount, needed=needed)
        self.posed_by, self._world_from_vehicle = poses.topic, poses.world_from_vehicle
        if drive.poses:
            self.posed_by, self._world_from_vehicle = Path(drive.poses).name, self._from_file(drive)
        self._vehicle_from_sweep = np.eye(4)
        self._vehicle_from_sweep[:3, :3] = np.transpose(options.axes)
        self._vehicle_from_sweep[:3, 3] = self._mounts[self.topics[0]][:3, 3]

    def __len__(self) -> int:
        return self._file.counts[self.topics[0]]

    def pose_at(self, time_s: float) -> FloatArray | None:
        """Returns [4, 4] `world_from_sensor`, or None if the bag has no pose near that time."""
        with blaming(self.path):
            pose = self._world_from_vehicle(time_s) if self._world_from_vehicle else None
        return None if pose is None else pose @ self._vehicle_from_sweep

    def scans(self) -> Iterator[Scan]:
        """Yields each cloud of the first LiDAR, with the nearest in time of each other."""
        first, *others = self.topics
        recent = {topic: collections.deque[Any](maxlen=_KEPT_CLOUDS) for topic in others}
        waiting: collections.deque[Any] = collections.deque()
        for topic, cloud in self._file.messages(self.topics):
            (waiting if topic == first else recent[topic]).append(cloud)
            if len(waiting) > 2 * bool(others):  # The others' clouds may be recorded later.
                yield _scan(first, waiting.popleft(), recent)
        for cloud in waiting:
            yield _scan(first, cloud, recent)

    def read(self, scan: Scan, pose_at: PoseAt) -> Sweep:
        """Returns a scan's points as they lay at its time, by the sensor's motion in `pose_at`."""
        pose = pose_at(scan.time_s)
        with blaming(f"{self.path}, sweep {scan.name}"):
            sweeps = [self._read_cloud(topic, scan, pose, pose_at) for topic in scan.clouds]
        self._options = self._options.stated()  # One check of the sensors' frames will do.
        return dataclasses.replace(_merged(sweeps), world_from_sensor=pose)

    def _from_file(self, drive: DriveOptions) -> PoseAt:
        """Reads poses from a file: by their times, or else a row for each cloud."""
        inverted = drive.pose_direction == "sensor_from_world"
        trajectory = read_trajectory(Path(drive.poses), inverted=inverted)
        if trajectory.time_s is None:
            if (rows := len(trajectory.world_from_body)) != len(self):
                cause = f"has no times, and {rows:,} rows for the bag's {len(self):,} clouds"
                raise InputError(drive.poses, cause)
            stamps_s = [stamp_s(cloud.header) for _, cloud in self._file.messages(self.topics[:1])]
            trajectory = Trajectory(trajectory.world_from_body, np.sort(stamps_s))
        return functools.partial(trajectory.at, slack_s=SLACK_S)

    def _frame_of(self, topic: str) -> str:
        for _, cloud in self._file.messages([topic]):
            return frame_name(cloud.header.frame_id)
        raise ValueError(f"is cut short: the messages of {topic} are missing")

    def _read_cloud(
        self, topic: str, scan: Scan, pose: FloatArray | None, pose_at: PoseAt
    ) -> Sweep:
        fields, options = dict(point_cloud2.read_fields(scan.clouds[topic])), self._options
        if fields.keys() >= {*"xyz"}:
            with np.errstate(over="ignore", invalid="ignore"):
                xyz = np.array([fields[axis] for axis in "xyz"], np.float32)
                xyz[0, ~xyz.any(axis=0)] = np.nan  # No return, which must not move with the rest.
                xyz *= METRES_PER[options.length_unit or "m"]
                stamp = stamp_s(scan.clouds[topic].header)
                after_s = point_cloud2.point_times_s(fields, stamp)
                span_s = (0.0, 0.0) if after_s is None else (after_s.min(), after_s.max())
                early, late = (
                    self._placing(topic, pose, pose_at(stamp + float(s))) for s in span_s
                )
                moved = _apply(early, xyz)
                if after_s is not None and not np.allclose(early, late):
                    moved += _apply(late - early, xyz) * ((after_s - span_s[0]) / np.ptp(span_s))
            fields.update(zip("xyz", moved, strict=True))
        in_metres = dataclasses.replace(options, length_unit=options.length_unit and "m")
        return to_sweep(scan.name, fields, in_metres)

    def _placing(self, topic: str, now: FloatArray | None, then: FloatArray | None) -> FloatArray:
        """Returns [4, 4] from a LiDAR at one pose to the vehicle's axes at the sweep's origin."""
        placing = self._mounts[topic].copy()
        if now is not None and then is not None:
            motion = self._vehicle_from_sweep @ np.linalg.solve(now, then)
            placing = motion @ np.linalg.solve(self._vehicle_from_sweep, placing)
        placing[:3, 3] -= self._vehicle_from_sweep[:3, 3]
        return placing


def _cloud_topics(file: BagFile, named: tuple[str, ...]) -> list[str]:
    if named:
        return list(dict.fromkeys(file.require_topic(one, "--topic", _CLOUD) for one in named))
    found = file.topics_of(_CLOUD)
    if not found:
        cause = f"has no point clouds ({_CLOUD}); {file.describe_topics()}"
        raise InputError(file.path, one_line(cause))
    if len(found) > 1:  # They may be filtered copies, or a radar's.
        advice = f"name one with --topic, or merge LiDARs with --topic={','.join(found)}"
        raise InputError(file.path, one_line(f"has point clouds on {len(found)} topics; {advice}"))
    return found


def _scan(topic: str, cloud: Any, recent: dict[str, collections.deque[Any]]) -> Scan:
    time_s, clouds = stamp_s(cloud.header), {topic: cloud}
    for other, candidates in recent.items():
        apart_s = [abs(stamp_s(one.header) - time_s) for one in candidates]
        if min(apart_s, default=np.inf) < _TOGETHER_S:
            clouds[other] = candidates[int(np.argmin(apart_s))]
    stamp = cloud.header.stamp
    return Scan(str(stamp.sec * 10**9 + stamp.nanosec), time_s, clouds)


def _apply(matrix: FloatArray, xyz: FloatArray) -> FloatArray:
    """Returns [xyz, point] times a [4, 4] matrix. BLAS would start threads for so little."""
    turn, shift = matrix[:3, :3].astype(np.float32), matrix[:3, 3:].astype(np.float32)
    return np.einsum("ij,jp->ip", turn, xyz) + shift


def _merged(sweeps: list[Sweep]) -> Sweep:
    """Unites sweeps, on the first's scale of intensity. Their lowest returns are all asphalt."""
    filled = [sweep for sweep in sweeps if len(sweep.xyz)]
    if len(filled) < 2:
        return next(itertools.chain(filled, sweeps))
    low = (sweep.intensity[sweep.xyz[:, 2] <= np.median(sweep.xyz[::16, 2])] for sweep in filled)
    levels = [float(intensity.mean()) or 1.0 for intensity in low]
    scaled = (
        one.intensity * (levels[0] / level) for one, level in zip(filled, levels, strict=True)
    )
    return Sweep(
        filled[0].sweep_id,
        np.concatenate([sweep.xyz for sweep in filled]),
        np.concatenate(list(scaled)),
        dropped_points=sum(sweep.dropped_points for sweep in sweeps),
    )

"""The drives at a path: folders of sweeps, bags and surveys. Sweeps are read as a stream."""

import abc
import contextlib
import dataclasses
import importlib.util
import itertools
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.errors import InputError, UserError
from drivecore.formats.lidar.bag_file import find_bags, is_bag
from drivecore.formats.lidar.options import (
    DEFAULT_OPTIONS,
    SINGLE_SWEEPS,
    DriveOptions,
    SweepOptions,
)
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep, sweep_ids
from drivecore.sweep import Sweep

if TYPE_CHECKING:  # What needs SciPy is imported late, so that single sweeps do not wait for it.
    from hrnet_maps.mapping.odometry import Odometry

ESTIMATED = "estimated by KISS-ICP"

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    """A sweep whose id names its results, and what to blame if it cannot be used."""

    sweep: Sweep
    source: Path | str


@dataclasses.dataclass(eq=False)
class Drive(abc.ABC):
    """One recording, which gives one map.

    Attributes:
        path: Its file or folder.
        count: How many sweeps it has.
        posed_by: Where its poses are from, if they are needed.
        positions: [pose, xyz], if they are known before it is read.
        crs: The coordinate system that it states.
    """

    path: Path
    count: int
    posed_by: str = ""
    positions: FloatArray | None = None
    crs: str = ""

    @abc.abstractmethod
    def readings(self, account: Account | None = None) -> Iterator[Reading | InputError]:
        """Yields each sweep in order of time, or why it cannot be used."""

    def _odometry(self) -> contextlib.AbstractContextManager["Odometry | None"]:
        if self.posed_by != ESTIMATED:
            return contextlib.nullcontext()
        from hrnet_maps.mapping.odometry import Odometry

        return Odometry()


class FolderDrive(Drive):
    """The sweeps of one folder.

    Attributes:
        names: What each file's results are called.
        poses: [sweep, 4, 4] `world_from_sensor`, if they are needed and given.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: SweepOptions = DEFAULT_OPTIONS,
        drive: DriveOptions = SINGLE_SWEEPS,
        names: Sequence[str] = (),
    ) -> None:
        super().__init__(paths[0].parent if len(paths) > 1 else paths[0], len(paths))
        self.names = dict(zip(paths, names or sweep_ids(list(paths)), strict=True))
        self.poses: FloatArray | None = None
        self._options = options
        if drive.needs_poses:
            from drivecore.formats.lidar.poses import own_poses
            from hrnet_maps.mapping.lining_up import lined_up_poses

            if file := drive.poses or own_poses(paths):
                self.poses = lined_up_poses(paths, options, drive)
                self.posed_by, self.positions = Path(file).name, self.poses[:, :3, 3]
            else:
                self.posed_by = _estimating(self.path, drive)

    def readings(self, account: Account | None = None) -> Iterator[Reading | InputError]:
        options = self._options
        with self._odometry() as odometry:
            for index, (path, name) in enumerate(self.names.items()):
                try:
                    sweep = read_sweep(path, options)
                except InputError as error:
                    yield error
                    continue
                if self.posed_by:  # One sensor made them all, so one check of its frame will do.
                    options = options.stated()
                given = None if self.poses is None else self.poses[index]
                pose = odometry.register(sweep) if odometry else given
                named = dataclasses.replace(sweep, sweep_id=name, world_from_sensor=pose)
                yield Reading(named, path)


class BagDrive(Drive):
    """A ROS bag. Its sweeps are named by their stamps, after a `prefix`."""

    def __init__(
        self, path: Path, options: SweepOptions, drive: DriveOptions, prefix: str = ""
    ) -> None:
        from drivecore.formats.lidar.bags import Bag

        self._bag, self._prefix = Bag(path, options, drive), prefix
        super().__init__(path, len(self._bag))
        self._checks_heading = not (drive.pose_direction or options.forward)
        if drive.needs_poses:
            self.posed_by = self._bag.posed_by or _estimating(path, drive)

    def readings(self, account: Account | None = None) -> Iterator[Reading | InputError]:
        from hrnet_maps.mapping.lining_up import HeadingCheck

        check = HeadingCheck(self.path) if self.posed_by and self._checks_heading else None
        count, usable = 0, 0
        try:
            for reading in self._read():
                count += 1
                if isinstance(reading, Reading) and self.posed_by:
                    if (pose := reading.sweep.world_from_sensor) is None:
                        (account or Account()).count("without_poses")
                        continue
                    if check:
                        check.add(pose)
                usable += 1
                yield reading
        except InputError as error:  # The sweeps before the damage still count.
            yield error
        if count and not usable:
            yield InputError(self.path, f"has no pose in {self.posed_by} at the time of any cloud")

    def _read(self) -> Iterator[Reading | InputError]:
        with self._odometry() as odometry:
            for scan in self._bag.scans():
                try:
                    sweep = self._bag.read(
                        scan, odometry.predict if odometry else self._bag.pose_at
                    )
                except InputError as error:
                    yield error
                    continue
                pose = (
                    odometry.register(sweep, scan.time_s) if odometry else sweep.world_from_sensor
                )
                name = self._prefix + scan.name
                named = dataclasses.replace(sweep, sweep_id=name, world_from_sensor=pose)
                yield Reading(named, f"{self.path}, sweep {scan.name}")


class SurveyDrive(Drive):
    """Strips in map coordinates. Its sweeps are the tiles along its trajectory."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: SweepOptions,
        drive: DriveOptions,
        view_m: tuple[float, float],
    ) -> None:
        from drivecore.formats.lidar.poses import poses_file
        from drivecore.formats.lidar.surveys import Survey
        from hrnet_maps.mapping import legs, views

        if drive.accumulate > 1 or drive.pose_direction == "sensor_from_world":
            raise UserError("--accumulate and --pose_direction cannot apply to a survey strip")
        trajectory = poses_file(paths, drive.poses)
        self._survey, self._view_m = Survey(paths, trajectory, options), view_m
        poses = (views.poses_along(leg.xyz) for leg in legs.legs_of(self._survey.positions))
        self._stations = np.concatenate(list(map(views.stations_among, poses)))
        path, count = paths[0].parent if len(paths) > 1 else paths[0], len(self._stations)
        super().__init__(path, count, trajectory.name, self._survey.positions, self._survey.crs)

    def readings(self, account: Account | None = None) -> Iterator[Reading | InputError]:
        try:
            for tile in self._survey.tiles(self._stations, *self._view_m):
                yield Reading(tile, self.path)
        except InputError as error:
            yield error


def find_drives(
    data: str | os.PathLike[str],
    options: SweepOptions = DEFAULT_OPTIONS,
    drive: DriveOptions = SINGLE_SWEEPS,
    view_m: tuple[float, float] = (48.0, 24.0),
    account: Account | None = None,
) -> list[Drive | InputError]:
    """Lists the drives at a file or below a folder, or for each that cannot be used, why.

    A folder's bags are read only if it has no sweeps.

    Args:
        data: A sweep, a bag, a survey strip, or a folder.
        options: How to read points.
        drive: Which topics to read, and whether poses are needed.
        view_m: How far the model looks ahead, and to each side.
        account: Takes what is passed over.
    """
    root, passed = Path(data).expanduser(), Account()
    try:
        paths = [] if root.exists() and is_bag(root) else find_sweeps(root, passed)
    except InputError:
        if not find_bags(root):
            raise
        paths, passed = [], Account()
    (account or Account()).add(passed)
    if paths and drive.about_bags:
        raise UserError(
            f"{', '.join(drive.about_bags)} can apply only to a bag, which {root} is not"
        )
    groups = [list(group) for _, group in itertools.groupby(paths, lambda path: path.parent)]
    groups = groups or [[bag] for bag in find_bags(root)]
    if drive.poses and len(groups) > 1:
        raise UserError(f"--poses describes one drive, but there are {len(groups)} folders or bags")
    names = dict(zip(paths, sweep_ids(paths), strict=True))

    def opened(group: list[Path]) -> Drive | InputError:
        try:
            if not paths:
                prefix = f"{group[0].relative_to(root).as_posix()}/" if len(groups) > 1 else ""
                return BagDrive(group[0], options, drive, prefix)
            if drive.wants_map and _is_survey(group):
                return SurveyDrive(group, options, drive, view_m)
            return FolderDrive(group, options, drive, [names[path] for path in group])
        except InputError as error:
            return error

    return list(map(opened, groups))


def is_one_sweep(data: str | os.PathLike[str], drive: DriveOptions) -> bool:
    """Says whether a path holds a single sweep, and not a drive."""
    path = Path(data).expanduser()
    return not (path.is_dir() or is_bag(path) or (drive.wants_map and _is_survey([path])))


def _is_survey(paths: Sequence[Path]) -> bool:
    from drivecore.formats.lidar.surveys import are_strips

    return are_strips(paths)


def _estimating(path: Path, drive: DriveOptions) -> str:
    """Checks that poses can be estimated, and says that they will be."""
    if drive.crs or drive.pose_direction:
        flag = "--crs" if drive.crs else "--pose_direction"
        raise InputError(path, f"has no poses for {flag} to describe; --poses names a file of them")
    if not importlib.util.find_spec("uv"):
        raise InputError(
            path,
            "has no poses; --poses names a file in KITTI's or TUM's form. To have them estimated, "
            "install the extra `odometry`: `pip install '.[odometry]'` in a clone",
        )
    log.warning("%s has no poses, so they are %s. They drift with distance.", path, ESTIMATED)
    return ESTIMATED

"""The sweeps of a drive with their poses, and several sweeps made into one denser cloud."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.errors import InputError, UserError
from drivecore.formats.lidar.options import (
    DEFAULT_OPTIONS,
    SINGLE_SWEEPS,
    DriveOptions,
    SweepOptions,
)
from drivecore.formats.lidar.sweeps import read_sweep
from drivecore.geometry import transform
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, points_in_view, require_usable
from hrnet_maps.birdseye.contrast import ring_contrast
from hrnet_maps.birdseye.ground import find_ground

_DEFAULT_VIEW = BirdseyeConfig()


class Drive:
    """The sweeps of one folder, in order of time, read on demand for a model's view.

    Attributes:
        paths: [sweep] the files.
        poses: [sweep, 4, 4] `world_from_sensor`, if the options need them.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: SweepOptions = DEFAULT_OPTIONS,
        drive: DriveOptions = SINGLE_SWEEPS,
        view: BirdseyeConfig = _DEFAULT_VIEW,
    ) -> None:
        self.paths = list(paths)
        self._options, self._view = options, view
        self._count = min(drive.accumulate, len(paths))
        self.poses: FloatArray | None = None
        if drive.wants_map or drive.accumulate > 1:
            from hrnet_maps.mapping.lining_up import lined_up_poses  # Slow to import.

            self.poses = lined_up_poses(paths, options, drive)
        self._road = functools.lru_cache(self._count)(self._read_road)

    def read(self, index: int) -> Sweep:
        """Returns one sweep, accumulated with its nearest neighbours if the options say so.

        Raises:
            InputError: If this sweep is bad. A bad neighbour is left out.
        """
        sweep = self._read(index)
        if self._count == 1:
            return sweep
        first = min(max(index - self._count // 2, 0), len(self.paths) - self._count)
        roads = map(self._road, range(first, first + self._count))
        return _merge(sweep, [road for road in roads if road is not None], self._view)

    def _read(self, index: int) -> Sweep:
        sweep = read_sweep(self.paths[index], self._options)
        pose = None if self.poses is None else self.poses[index]
        return dataclasses.replace(sweep, world_from_sensor=pose)

    def _read_road(self, index: int) -> Sweep | None:
        try:
            return _road(self._read(index), self._view)
        except InputError:
            return None  # Reported when its own turn comes.


def drives_of(
    paths: Sequence[Path],
    options: SweepOptions = DEFAULT_OPTIONS,
    drive: DriveOptions = SINGLE_SWEEPS,
    view: BirdseyeConfig = _DEFAULT_VIEW,
) -> list[Drive]:
    """Groups the result of `find_sweeps` by folder, keeping its order."""
    groups = [list(group) for _, group in itertools.groupby(paths, lambda path: path.parent)]
    if drive.poses and len(groups) > 1:
        raise UserError(f"--poses describes one drive, but the sweeps lie in {len(groups)} folders")
    return [Drive(group, options, drive, view) for group in groups]


def accumulate(
    target: Sweep, others: Sequence[Sweep], view: BirdseyeConfig = _DEFAULT_VIEW
) -> Sweep:
    """Adds the ground returns of other sweeps to a sweep. All need `world_from_sensor`.

    Returns:
        A sweep with the id, frame and pose of `target`. Only its own obstacles are in it, since
        moving vehicles would smear. Its intensities are in units of each sweep's noise.
    """
    return _merge(target, [_road(sweep, view) for sweep in (target, *others)], view)


def _road(sweep: Sweep, view: BirdseyeConfig) -> Sweep:
    """Returns the ground all round a sweep, levelled while its rings can still be told apart."""
    points, brightness = [], []
    for turn in np.array([(1, 1, 1), (-1, -1, 1)], np.float32):
        turned = dataclasses.replace(sweep, xyz=sweep.xyz * turn)
        xyz, intensity = points_in_view(turned, view.ahead_m, view.side_m)
        ground = find_ground(xyz, view.ahead_m, view.side_m)
        xyz, intensity = xyz[ground.on_ground], intensity[ground.on_ground]
        points.append(xyz * turn)
        brightness.append(ring_contrast(xyz, intensity, ground.z_at_car_m)[0])
    levelled = np.concatenate(points), np.concatenate(brightness)
    return Sweep(sweep.sweep_id, *levelled, world_from_sensor=sweep.world_from_sensor)


def _merge(target: Sweep, roads: Sequence[Sweep], view: BirdseyeConfig) -> Sweep:
    xyz, intensity = points_in_view(target, view.ahead_m, view.side_m)
    require_usable(target, intensity, view)
    standing = xyz[find_ground(xyz, view.ahead_m, view.side_m).standing]
    target_from_world = np.linalg.inv(_pose(target))
    moved = [transform((target_from_world @ _pose(r)).astype(np.float32), r.xyz) for r in roads]
    brightness = [np.zeros(len(standing), np.float32), *(road.intensity for road in roads)]
    return dataclasses.replace(
        target,
        xyz=np.concatenate([standing, *moved]),
        intensity=np.concatenate(brightness),
        laser=None,
    )


def _pose(sweep: Sweep) -> FloatArray:
    if sweep.world_from_sensor is None:
        raise InputError(sweep.sweep_id, "has no pose, so it cannot be accumulated")
    return sweep.world_from_sensor

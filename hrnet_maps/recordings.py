"""Labelled sweeps on disk: beside GeoJSON files, or in Argoverse 2 sensor logs."""

import contextlib
import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drivecore import accounts
from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.common.folders import split_of
from drivecore.formats.common.guards import reading
from drivecore.formats.lidar import argoverse2_logs
from drivecore.formats.lidar.geojson import read_labels
from drivecore.formats.lidar.options import DEFAULT_OPTIONS, SweepOptions
from drivecore.formats.lidar.poses import read_poses
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep, stem_of, sweep_ids
from drivecore.geometry import transform
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.datasets.labels import chain, in_view, without_doubles

_SHORTEST_LABEL_M = 1.0
_SHORTEST_MAPPED_M = 5.0
_OTHER_LEVEL_M = 4.0  # A line that never comes this close in height is on a bridge, or under one.


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """One labelled sweep, not yet read.

    Attributes:
        sweep_id: Unique among the recordings found together.
        path: The sweep's file.
        labels: Its GeoJSON file, or the map of its log.
        place: Its log or folder. Sweeps of one place show the same road, so a split keeps them
            together.
        split: `train`, `val` or `test` if a folder says so, else empty.
        options: How to read the sweep.
        world_from_sensor: [4, 4] where it lies in the map, if the labels are a map.
        fault: Why its log's poses cannot be used. Reading it raises this.
    """

    sweep_id: str
    path: Path
    labels: Path
    place: str
    split: str = ""
    options: SweepOptions = DEFAULT_OPTIONS
    world_from_sensor: FloatArray | None = None
    fault: InputError | None = None

    def read(
        self,
        ahead_m: float = 48.0,
        side_m: float = 24.0,
        account: Account | None = None,
        steepest_rad: float = math.pi,
    ) -> tuple[Sweep, Labels]:
        """Returns the sweep, and its boundaries as `in_view` cuts them."""
        if self.fault:
            raise InputError(self.fault.path, self.fault.cause)
        sweep = dataclasses.replace(
            read_sweep(self.path, self.options),
            sweep_id=self.sweep_id,
            world_from_sensor=self.world_from_sensor,
        )
        if self.world_from_sensor is not None:
            nearby = _mapped(self.labels, self.world_from_sensor)
            mapped = in_view(nearby, ahead_m, side_m, _SHORTEST_MAPPED_M, steepest_rad)
            return sweep, Labels.of(without_doubles(mapped))
        with (account or Account()).recording():
            labels = read_labels(self.labels)
        cut = ahead_m, side_m, _SHORTEST_LABEL_M
        if labels and not in_view(labels, *cut):
            raise InputError(
                self.labels,
                f"has no line within x 0 to {ahead_m:g} m and y within "
                f"{side_m:g} m; labels are in metres, x forward and y left of the sensor",
            )
        boundaries = in_view(labels, *cut, steepest_rad)
        if account is not None and len(boundaries) != len(labels):
            unseen = (not in_view([line], *cut, steepest_rad) for line in labels)
            account.count("lines_out_of_view", sum(unseen))
        return sweep, boundaries


def find_recordings(
    path: str | os.PathLike[str],
    options: SweepOptions = DEFAULT_OPTIONS,
    account: Account | None = None,
) -> list[Recording]:
    """Lists the labelled sweeps at a file or below a folder.

    A `<stem>.geojson` beside a sweep wins over its log's map. Sweeps with neither are left out,
    and counted in `account` or the log.

    Raises:
        InputError: If no sweep has labels.
    """
    root, sweeps = Path(path).expanduser(), find_sweeps(path, account)
    ids = dict(zip(sweeps, sweep_ids(sweeps), strict=True))
    recordings = []
    for folder, group in itertools.groupby(sweeps, lambda sweep: sweep.parent):
        below = folder.relative_to(root) if root.is_dir() else Path()
        log = argoverse2_logs.log_of(folder)
        place = log.name if log else below.as_posix() if below.parts else folder.resolve().name
        split = split_of(below.parts)
        recordings += [
            Recording(ids[sweep], sweep, labels, place, split, options, pose, fault)
            for sweep, labels, pose, fault in _labelled(list(group), log, options)
        ]
    if not recordings:
        raise InputError(
            root,
            f"has no labelled sweep: put {label_of(sweeps[0]).name} beside {sweeps[0].name}, or "
            "give Argoverse 2 sensor logs with their maps and poses",
        )
    with account.recording() if account else contextlib.nullcontext():
        accounts.count(unlabelled=len(sweeps) - len(recordings))
    return recordings


def _labelled(
    sweeps: list[Path], log: Path | None, options: SweepOptions
) -> Iterator[tuple[Path, Path, FloatArray | None, InputError | None]]:
    """Yields (sweep, labels, pose in the map, fault) for a folder's sweeps that have labels."""
    city_map = argoverse2_logs.map_of(log) if log else None
    poses = fault = None
    try:
        poses = read_poses(sweeps, options=options) if city_map else None
    except InputError as error:
        fault = error
    for index, sweep in enumerate(sweeps):
        if os.path.lexists(label_of(sweep)):  # A broken link is a bad label, not a missing one.
            yield sweep, label_of(sweep), None, None
        elif city_map:
            yield sweep, city_map, None if poses is None else poses[index], fault


def label_of(sweep: Path) -> Path:
    """Returns where a sweep's GeoJSON labels are, if it has any."""
    return sweep.with_name(f"{stem_of(sweep)}.geojson")


def _mapped(city_map: Path, world_from_sensor: FloatArray) -> list[FloatArray]:
    """Returns a map's painted lines on the car's own level, in the sensor's frame."""
    sensor_from_world = np.linalg.inv(world_from_sensor)
    lines = []
    with reading(city_map):
        status = city_map.stat()
    for whole in _painted_lines(city_map, (status.st_mtime_ns, status.st_size)):
        line = transform(sensor_from_world, whole)
        nearest = np.linalg.norm(line[:, :2], axis=1).argmin()
        if abs(line[nearest, 2]) < _OTHER_LEVEL_M:
            lines.append(line[:, :2])
    return lines


@functools.lru_cache(maxsize=1024)  # Some 20 kB each, and enough for the whole dataset.
def _painted_lines(city_map: Path, _version: tuple[int, int]) -> list[FloatArray]:
    return chain(argoverse2_logs.read_painted_lines(city_map))

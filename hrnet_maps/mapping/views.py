"""Dense views of the road: the returns of a drive, gathered at stations along its path.

One sweep shows a line on a few rings. By the time the car has passed, the whole line has been seen
from close by, and shadows have moved on. Only the sweeps round the open stations are kept.
"""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from drivecore.arrays import BoolArray, ComplexArray, FloatArray
from drivecore.compiled import kernel
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, points_in_view, require_usable
from hrnet_maps.birdseye.contrast import find_rings, ring_contrast
from hrnet_maps.birdseye.ground import find_ground
from hrnet_maps.mapping import curves

OTHER_LEVEL_M = 3.0
"""What lies this far above or below is another road."""

STEP_M = 0.9
"""A sweep nearer than this to the last adds nothing new, so a car that waits costs nothing."""

_STATION_M, _STATION_RAD = 12.0, np.radians(20)  # A new view begins after either.
_LAST_STATION_M = 3.0
_OWN_LANE_M = (
    3.0  # A view to the side begins beyond this, so that its lines stop short of the path.
)
_BEHIND_M = 16.0  # Sweeps from this far before a station fill the start of its view.
_GROUND_CELL_M, _STANDING_CELL_M = (0.25, 0.0625), (0.25, 0.25)
_ENOUGH_RETURNS = 4  # In a cell. More show the asphalt's texture, and no more of the paint.
_FLAT_M = 0.06
_FEWEST_CELLS = 100
_DITHER = 1.7  # In units of one return's noise.
_X, _Y, _Z, _BRIGHTNESS, _COUNT = range(5)


class Patch(NamedTuple):
    """What one sweep adds to the views.

    Attributes:
        ground: [point, (x, y, z, brightness)] in the sensor's frame. Brightness is over that of the
            surface around, in units of the sweep's noise, so that lasers and sensors are alike.
        standing: Likewise, for vehicles, walls and bushes.
        world_from_sensor: [4, 4].
        foot: [xyz] the ground under the sensor, in the world.
    """

    ground: FloatArray
    standing: FloatArray
    world_from_sensor: FloatArray
    foot: FloatArray


def patch_of(sweep: Sweep, extent: BirdseyeConfig) -> Patch:
    """Returns the part of a posed sweep that lies ahead of it."""
    level = level_pose(pose := sweep.pose)
    level_from_sensor = (level[:3, :3].T @ pose[:3, :3]).astype(np.float32)
    if level_from_sensor[2, 2] < np.cos(np.radians(5)):
        xyz = np.einsum("ij,pj->pi", level_from_sensor, sweep.xyz)
        sweep, pose = dataclasses.replace(sweep, xyz=xyz), level
    xyz, intensity = points_in_view(sweep, extent.ahead_m, extent.side_m)
    require_usable(sweep, intensity, extent)
    found = find_ground(xyz, extent.ahead_m, extent.side_m)
    # In a survey, passing traffic stands over ground that is none the worse for it.
    flat = np.flatnonzero(found.on_ground | (np.abs(found.height_m) < _FLAT_M))
    ground = np.empty((len(flat), 4), np.float32)
    ground[:, :3] = road = xyz.take(flat, axis=0)
    ground[:, 3] = ring_contrast(find_rings(road, found.z_at_car_m), intensity.take(flat))[0]
    standing = np.pad(xyz.take(np.flatnonzero(found.standing)[::2], axis=0), ((0, 0), (0, 1)))
    return Patch(ground, standing, pose, pose[:3] @ (0, 0, found.z_at_car_m, 1))


def level_pose(pose: FloatArray) -> FloatArray:
    """Returns a [4, 4] pose with its position and heading, and neither pitch nor roll."""
    forward = np.exp(1j * np.arctan2(pose[1, 0], pose[0, 0]))
    level = np.eye(4)
    level[:2, :2] = (forward.real, -forward.imag), (forward.imag, forward.real)
    level[:3, 3] = pose[:3, 3]
    return level


def is_on_level(xyz: FloatArray) -> BoolArray:
    """Says which [point, xyz] from a sensor, along level axes, a slope could lead to."""
    return np.asarray(np.abs(xyz[:, 2] + 1) < OTHER_LEVEL_M + 0.15 * np.hypot(*xyz[:, :2].T))


def is_apart(one: FloatArray, other: FloatArray, distance_m: float = _STATION_M) -> bool:
    """Says whether two [4, 4] poses differ by a distance, or by as much of a turn as views may."""
    moved_m = np.linalg.norm(one[:3, 3] - other[:3, 3])
    return bool(moved_m >= distance_m or one[:3, 0] @ other[:3, 0] < np.cos(_STATION_RAD))


def stations_among(poses: FloatArray) -> FloatArray:
    """Returns those of [pose, 4, 4] at which `Stations` would begin one."""
    stations = [poses[0]]
    for pose in poses:
        if is_apart(stations[-1], pose):
            stations.append(pose)
    return np.array(stations + [poses[-1]] * is_apart(stations[-1], poses[-1], _LAST_STATION_M))


class View:
    """The road ahead of a station, in cells. Its frame is level, with x ahead.

    Attributes:
        world_from_view: [4, 4].
        extent: How far it reaches.
        sweep: A point for each cell that has returns, as the tracer takes it.
    """

    def __init__(
        self, station: FloatArray, patches: Iterable[Patch], extent: BirdseyeConfig
    ) -> None:
        self.world_from_view, self.extent = level_pose(station), extent
        sizes = (_GROUND_CELL_M, _STANDING_CELL_M)
        ground, standing = (self._grid(cell_m) for cell_m in sizes)
        view_from_world = np.linalg.inv(self.world_from_view)
        for patch in patches:
            view_from_sensor = (view_from_world @ patch.world_from_sensor).astype(np.float32)
            _gather(patch.ground, view_from_sensor, *_GROUND_CELL_M, ground)
            _gather(patch.standing, view_from_sensor, *_STANDING_CELL_M, standing)
        self._cells = ground
        standing[_is_open_ground(ground[..., _COUNT] > 0, standing.shape[1])] = 0
        self.ground = _means(ground)
        points = np.concatenate([self.ground, _means(standing)])
        points[: len(self.ground), _BRIGHTNESS] += _dither(ground[..., _COUNT].ravel())
        self.sweep = Sweep("view", points[:, :3].copy(), points[:, _BRIGHTNESS].copy())

    @property
    def is_traceable(self) -> bool:
        """Whether it has enough ground, of more than one brightness."""
        return len(self.ground) >= _FEWEST_CELLS and bool(np.ptp(self.ground[:, _BRIGHTNESS]))

    def brightness_at(self, xy: ComplexArray) -> tuple[FloatArray, FloatArray]:
        """Returns the mean brightness of the cells at some points, and the returns it is worth."""
        row = np.floor(xy.real / _GROUND_CELL_M[0]).astype(int)
        column = np.floor(xy.imag / _GROUND_CELL_M[1] + self._cells.shape[1] / 2).astype(int)
        rows, columns = self._cells.shape[:2]
        cells = self._cells[row.clip(0, rows - 1), column.clip(0, columns - 1)]
        count = cells[..., _COUNT] * (
            (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        )
        return cells[..., _BRIGHTNESS] / np.maximum(count, 1), np.minimum(count, _ENOUGH_RETURNS)

    def heights_at(self, xy: ComplexArray) -> FloatArray:
        """Returns the height of the ground at [point]s, or of the nearest that was seen."""
        shape = (int(self.extent.ahead_m) + 1, int(2 * self.extent.side_m) + 1)
        x, y, z = self.ground[::4, :3].T
        cell = np.ravel_multi_index(
            (x.astype(int), (y + self.extent.side_m).astype(int)), shape, "clip"
        )
        count, total = (np.bincount(cell, w, np.prod(shape)).reshape(shape) for w in (None, z))
        nearest = ndimage.distance_transform_edt(count == 0, None, False, True)
        heights = (total / np.maximum(count, 1))[tuple(nearest)]
        places = [xy.real - 0.5, xy.imag + self.extent.side_m - 0.5]
        return np.asarray(ndimage.map_coordinates(heights, places, order=1, mode="nearest"))

    def _grid(self, cell_m: tuple[float, float]) -> FloatArray:
        rows, across = int(self.extent.ahead_m / cell_m[0]), int(2 * self.extent.side_m)
        return np.zeros((rows, round(across / cell_m[1]), 5), np.float32)


class Station(NamedTuple):
    """A [4, 4] pose at which a view begins, and the patches that show what lies ahead of it."""

    pose: FloatArray
    patches: Sequence[Patch]

    def ahead(self, extent: BirdseyeConfig) -> View:
        """Returns the view along the road."""
        return View(self.pose, self.patches, extent)

    def aside(self, extent: BirdseyeConfig, side: int) -> View:
        """Returns the view to the left (1) or right (-1) from the middle of that, into streets."""
        turn = np.eye(4)
        turn[:2] = (0, -side, 0, extent.ahead_m / 2), (side, 0, 0, side * _OWN_LANE_M)
        return View(level_pose(self.pose) @ turn, self.patches, extent)


class Stations:
    """Turns the patches of a drive, in order, into stations."""

    def __init__(self, extent: BirdseyeConfig) -> None:
        self._extent, self._driven_m = extent, 0.0
        self._patches: collections.deque[tuple[float, Patch]] = collections.deque()
        self._open: collections.deque[tuple[float, FloatArray]] = collections.deque()
        self._station: FloatArray | None = None

    def add(self, patch: Patch) -> Iterator[Station]:
        """Yields the stations whose view's far end the car has now reached."""
        pose = patch.world_from_sensor
        if self._patches:
            step_m = np.linalg.norm(pose[:3, 3] - self._patches[-1][1].world_from_sensor[:3, 3])
            self._driven_m += max(float(step_m), STEP_M)
        self._patches.append((self._driven_m, patch))
        if self._station is None or is_apart(self._station, pose):
            self._begin(pose)
        while self._driven_m - self._open[0][0] >= self._extent.ahead_m:
            yield self._close()
            if not self._open:
                self._begin(pose)

    def finish(self) -> Iterator[Station]:
        """Yields the stations that are still open, and one from where the drive ends."""
        if self._station is not None:
            pose = self._patches[-1][1].world_from_sensor
            if is_apart(self._station, pose, _LAST_STATION_M):
                self._begin(pose)
        while self._open:
            yield self._close()

    def _begin(self, pose: FloatArray) -> None:
        self._station = pose
        self._open.append((self._driven_m, pose))

    def _close(self) -> Station:
        start_m, station = self._open.popleft()
        while self._patches[0][0] < start_m - _BEHIND_M:
            self._patches.popleft()
        return Station(station, [patch for _, patch in self._patches])


def poses_along(xyz: FloatArray) -> FloatArray:
    """Returns [point, 4, 4] level poses that face along a path of two or more [point, xyz]."""
    poses = np.tile(np.eye(4), (len(xyz), 1, 1))
    forward = curves.tangents(curves.plane(xyz))
    poses[:, 0, 0], poses[:, 1, 0], poses[:, :3, 3] = forward.real, forward.imag, xyz
    poses[:, 0, 1], poses[:, 1, 1] = -forward.imag, forward.real
    return poses


def _is_open_ground(seen: BoolArray, columns: int) -> BoolArray:
    """Says where the ground was seen all round, so that what stood there was only passing."""
    coarse = seen.reshape(len(seen), columns, -1).any(axis=2)
    return np.asarray(ndimage.uniform_filter(coarse.astype(np.float32), 5) > 0.85)


def _means(cells: FloatArray) -> FloatArray:
    """Returns [cell, (x, y, z, brightness)]. Several returns make a faint brightness surer."""
    flat = cells.reshape(-1, 5)
    filled = flat.take(np.flatnonzero(flat[:, _COUNT]), axis=0)
    means = filled[:, :_COUNT] / filled[:, _COUNT:]
    means[:, _BRIGHTNESS] *= np.sqrt(np.minimum(filled[:, _COUNT], _ENOUGH_RETURNS))
    return means


def _dither(counts: FloatArray) -> FloatArray:
    """Returns noise for the filled ones of [cell], in place of what averaging took away.

    The tracer judges brightness against the noise, so without any it takes streaks for paint.
    """
    filled = np.flatnonzero(counts)
    averaged = np.maximum(1 - _ENOUGH_RETURNS / counts[filled], 0)
    return _DITHER * np.sqrt(averaged) * _fixed_noise(len(counts))[filled]


@functools.cache
def _fixed_noise(count: int) -> FloatArray:
    return np.random.default_rng(0).standard_normal(count, np.float32)


@kernel
def _gather(
    points: FloatArray, moved: FloatArray, long_m: float, wide_m: float, cells: FloatArray
) -> None:
    """Adds [point, (x, y, z, brightness)], `moved` by [4, 4], to the sums of their cells."""
    rows, columns = cells.shape[:2]
    rows_per_m, columns_per_m = 1 / long_m, 1 / wide_m
    for point in range(len(points)):
        a, b, c = points[point, 0], points[point, 1], points[point, 2]
        x = moved[0, 0] * a + moved[0, 1] * b + moved[0, 2] * c + moved[0, 3]
        y = moved[1, 0] * a + moved[1, 1] * b + moved[1, 2] * c + moved[1, 3]
        row, column = x * rows_per_m, y * columns_per_m + columns / 2
        if 0 <= row < rows and 0 <= column < columns:
            i, j = np.uint32(row), np.uint32(column)
            cells[i, j, _X] += x
            cells[i, j, _Y] += y
            cells[i, j, _Z] += moved[2, 0] * a + moved[2, 1] * b + moved[2, 2] * c + moved[2, 3]
            cells[i, j, _BRIGHTNESS] += points[point, 3]
            cells[i, j, _COUNT] += 1

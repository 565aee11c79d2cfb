"""Survey strips: LAS or LAZ clouds in map coordinates, cut into tiles along their trajectory.

A strip's points may come in any order, and need not fit in memory. So they are first sorted by
square into a temporary file, from which each tile reads the squares under it.
"""

import collections
import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.spatial import KDTree

from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from drivecore.formats.common.guards import FARTHEST_M, reading
from drivecore.formats.lidar import las, poses
from drivecore.formats.lidar.fields import intensity_name
from drivecore.formats.lidar.options import SweepOptions
from drivecore.formats.lidar.sweeps import stem_of
from drivecore.formats.tracks.csv_options import METRES_PER
from drivecore.sweep import Sweep

_SQUARE_M = 8.0
_DENSEST_M2 = 300  # More points than this add time, and nothing to the image.
_BELOW_M, _ABOVE_M = 4.0, 2.5  # Beyond this from the trajectory lie other levels of road.
_CHUNK_POINTS = 250_000
_FEWEST_POINTS = 100
_ROW_BYTES = 16
_SENSOR_M = 10.0
_FRAME_NUMBER = re.compile(r"\d+|.*\d{4}")


def are_strips(paths: Sequence[Path]) -> bool:
    """Says whether the clouds of one folder are in map coordinates, and not around a sensor.

    They are if one states a coordinate system or lies away from the origin, or if there is only one
    and its name does not end in a frame's number or time.
    """
    if not all(path.suffix.lower() in (".las", ".laz") for path in paths):
        return False
    for path in {paths[0], paths[len(paths) // 2], paths[-1]}:
        with contextlib.suppress(InputError), reading(path), las.opened(path) as reader:
            header = reader.header
            aside_m = np.maximum(header.mins, -header.maxs)[:2].max()
            if header.point_count and (aside_m > _SENSOR_M or las.system_of(reader, path)):
                return True
    return len(paths) == 1 and not _FRAME_NUMBER.fullmatch(stem_of(paths[0]))


class Survey:
    """The strips of one drive, with the trajectory in their coordinates.

    Attributes:
        crs: The first file's own system, in metres; empty if it states none.
        positions: [row, xyz] metres along the trajectory.
        points: How many the files declare.
    """

    def __init__(self, paths: Sequence[Path], trajectory: Path, options: SweepOptions) -> None:
        self._paths, self._options, self.points = list(paths), options, 0
        self._squares: dict[complex, list[tuple[int, int]]] = collections.defaultdict(list)
        systems = []
        for path in paths:
            with reading(path), las.opened(path) as reader:
                self.points += reader.header.point_count
                systems.append(las.system_of(reader, path))
                if systems[-1] != systems[0]:
                    raise ValueError(f"is in another coordinate system than {paths[0].name}")
                self.crs, self._metres = _in_metres(systems[0], options.length_unit)
        self.positions = poses.read_positions(trajectory, paths[0].parent) * self._metres
        self._trajectory, self._base_z_m = trajectory, float(np.median(self.positions[:, 2]))

    def tiles(self, world_from_tiles: FloatArray, ahead_m: float, side_m: float) -> Iterator[Sweep]:
        """Yields what lies ahead of each of [tile, 4, 4] level poses, if anything does.

        Raises:
            InputError: If a strip is damaged, or none lies along the trajectory.
        """
        found = False
        with tempfile.TemporaryFile() as store:
            self._sort(store, KDTree(world_from_tiles[:, :2, 3]), np.hypot(ahead_m, side_m))
            for number, pose in enumerate(world_from_tiles):
                xyz, intensity = self._tile(store, pose, ahead_m, side_m)
                if len(xyz) >= _FEWEST_POINTS:
                    found = True
                    yield Sweep(f"tile-{number:06d}", xyz, intensity, world_from_sensor=pose)
        if not found:
            x, y, z = self.positions[0]
            cause = f"has no point along the trajectory {self._trajectory}, which starts at"
            advice = "both must be in the same coordinates, heights included"
            raise InputError(self._paths[0], f"{cause} {x:.1f}, {y:.1f}, {z:.1f}; {advice}")

    def _sort(self, store: IO[bytes], stations: KDTree, reach_m: float) -> None:
        """Writes the points near the stations, square by square within each chunk of a file."""
        self._squares.clear()
        rng = np.random.default_rng(0)
        for xyz, intensity in self._chunks():
            corners = np.floor(xyz[:, :2] / _SQUARE_M) * _SQUARE_M
            rows = np.column_stack([xyz[:, :2] - corners, xyz[:, 2] - self._base_z_m, intensity])
            # In random order, the first few of a square's rows are a fair sample of it.
            order = np.lexsort((rng.integers(0, 2**16, len(xyz), np.uint16), *corners.T))
            corners, rows = corners[order], rows.astype(np.float32)[order]
            starts = np.flatnonzero(np.diff(corners, axis=0, prepend=np.nan).any(axis=1))
            near = stations.query(corners[starts] + _SQUARE_M / 2)[0] < reach_m + _SQUARE_M
            ends = np.append(starts[1:], len(rows))
            for start, end in zip(starts[near].tolist(), ends[near].tolist(), strict=True):
                self._squares[complex(*corners[start])].append((store.tell(), end - start))
                store.write(rows[start:end].data)

    def _chunks(self) -> Iterator[tuple[FloatArray, FloatArray]]:
        for path in self._paths:
            with reading(path), las.opened(path) as reader:
                names = {name.lower(): name for name in reader.header.point_format.dimension_names}
                name = names[intensity_name(names, self._options)]
                for chunk in las.chunks(reader, _CHUNK_POINTS):
                    xyz = np.column_stack([chunk.x, chunk.y, chunk.z]) * self._metres
                    intensity = np.asarray(chunk[name], np.float32)
                    kept = (np.abs(xyz) < FARTHEST_M).all(axis=1) & np.isfinite(intensity)
                    yield xyz[kept], intensity[kept]

    def _tile(
        self, store: IO[bytes], pose: FloatArray, ahead_m: float, side_m: float
    ) -> tuple[FloatArray, FloatArray]:
        origin, forward = complex(*pose[:2, 3]), complex(*pose[:2, 0])
        steps = np.mgrid[0 : ahead_m + 2 : 2, -side_m : side_m + 2 : 2].reshape(2, -1)
        probes = (origin + forward * (steps[0] + 1j * steps[1])) / _SQUARE_M
        corners = np.unique(np.floor(probes.real) + 1j * np.floor(probes.imag)) * _SQUARE_M
        parts = [np.empty((0, 4), np.float32)]
        for corner in filter(self._squares.__contains__, corners.tolist()):
            rows = self._square(store, corner)
            place = rows.view(np.complex64)[:, 0]
            place[:] = (place + (corner - origin)) * forward.conjugate()
            rows[:, 2] += self._base_z_m - pose[2, 3]
            x, y, z = rows[:, :3].T
            climb_m = 0.12 * x  # The steepest road that the tracer follows.
            level = (z > -_BELOW_M - climb_m) & (z < _ABOVE_M + climb_m)
            parts.append(rows[(x >= 0) & (x <= ahead_m) & (np.abs(y) <= side_m) & level])
        rows = np.concatenate(parts)
        return rows[:, :3].copy(), rows[:, 3].copy()

    def _square(self, store: IO[bytes], corner: complex) -> FloatArray:
        """Returns [point, (x, y, z, intensity)], thinned where there are too many."""
        runs = self._squares[corner]
        share = min(_DENSEST_M2 * _SQUARE_M**2 / sum(count for _, count in runs), 1.0)
        content = bytearray()
        for offset, count in runs:
            store.seek(offset)
            content += store.read(int(np.ceil(share * count)) * _ROW_BYTES)
        return np.frombuffer(content, np.float32).reshape(-1, 4)


def _in_metres(system: Any, length_unit: str) -> tuple[str, FloatArray]:
    """Returns a file's projected system with its axes in metres, and [xyz] metres a unit."""
    if system is None:
        return "", np.full(3, METRES_PER[length_unit or "m"])
    if not (system.is_projected or system.is_engineering):
        raise ValueError(f"is in {system.name}, which is not projected; project it to metres")
    factors = [axis.unit_conversion_factor for axis in system.axis_info]
    metres, plane = np.array([*factors[:2], factors[-1]]), system.to_2d()
    if system.is_engineering:
        return "", metres
    if metres[0] == 1:
        return plane.to_string(), metres
    description = (plane.source_crs if plane.is_bound else plane).to_json_dict()
    description.pop("id", None)
    for axis in description["coordinate_system"]["axis"]:
        axis["unit"] = "metre"
    return type(plane).from_json_dict(description).to_wkt(), metres

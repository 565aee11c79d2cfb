"""Finds sweeps under a path, and reads one in whichever format its name says."""

import collections
import dataclasses
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from drivecore.accounts import Account
from drivecore.errors import InputError
from drivecore.formats.common.folders import walk
from drivecore.formats.common.guards import reading
from drivecore.formats.lidar import pcd, ply, raw
from drivecore.formats.lidar.fields import MAX_BYTES, Fields, require_count, to_sweep
from drivecore.formats.lidar.options import DEFAULT_OPTIONS, SweepOptions
from drivecore.sweep import Sweep

SUFFIXES = (".pcd.bin", ".bin", ".feather", ".ply", ".pcd", ".las", ".laz")
_COMPANIONS = (".geojson", ".json", ".txt", ".csv", ".feather")  # Labels, maps, poses, tracks.


def find_sweeps(path: str | os.PathLike[str], account: Account | None = None) -> list[Path]:
    """Returns the file itself, or the sweeps below a folder, folder by folder in order of time.

    Names are ordered by the numbers in them, so that 9 precedes 10. Hidden files, workdirs, and
    tables of poses, boxes and calibration are passed over. `account` counts other files.

    Raises:
        InputError: If there is no sweep.
    """
    root = Path(path).expanduser()
    if not root.exists():
        raise InputError(root, "does not exist")
    if not root.is_dir():
        _require_suffix(root)
        return [root]
    account, found = account or Account(), []
    own: list[Path] = []
    for folder, names in walk(root, own):
        for file in (folder / name for name in sorted(names, key=_natural_order)):
            if _is_sweep(file):
                found.append(file)
            elif file.suffix.lower() not in _COMPANIONS:
                account.count("not_sweeps")
    account.count("own_folders", len(own))
    if not found:
        raise InputError(root, f"holds no LiDAR sweep ({', '.join(SUFFIXES)})")
    return found


def read_sweep(path: str | os.PathLike[str], options: SweepOptions = DEFAULT_OPTIONS) -> Sweep:
    """Reads one sweep, whose id is the file's stem. It comes without a pose.

    Raises:
        InputError: If the file is damaged, too large, or has no intensity.
    """
    path = Path(path)
    with reading(path, MAX_BYTES):
        suffix = _require_suffix(path)
        options = options_for(path, options)
        return to_sweep(stem_of(path), _read_fields(path, suffix, options), options)


def sweep_from_array(points: ArrayLike, options: SweepOptions = DEFAULT_OPTIONS) -> Sweep:
    """Makes a sweep of [point, (x, y, z, intensity, ...)], with the checks that a file gets."""
    try:
        rows = np.asarray(points)
        if rows.ndim != 2 or rows.shape[1] < raw.KITTI_COLUMNS:
            raise ValueError(f"has the shape {rows.shape}, not [point, (x, y, z, intensity)]")
        require_count(len(rows))
        return to_sweep("points", raw.named_columns(rows), options)
    except (ValueError, TypeError) as error:
        raise InputError("the array of points", str(error)) from error


def options_for(path: Path, options: SweepOptions) -> SweepOptions:
    """Fills in the axis that points ahead, where a file's format has one of its own."""
    if options.forward or _suffix_of(path) != ".pcd.bin" or not options.up_axis.endswith("z"):
        return options
    return dataclasses.replace(options, forward="y")


def stem_of(path: Path) -> str:
    """Returns a sweep's name without its suffix, both parts of `.pcd.bin` included."""
    return path.name[: len(path.name) - len(_suffix_of(path))]


def sweep_ids(paths: list[Path]) -> list[str]:
    """Returns a different name for each sweep: its stem, with folders where stems collide.

    Folders are joined by `/`. Sweeps that differ only in format keep their suffix.
    """
    stems = [stem_of(path) for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    places = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - links stay links.
    root = os.path.commonpath([place.parent for place in places])
    choices = [
        (
            stem,
            (place.parent.relative_to(root) / stem).as_posix(),
            place.relative_to(root).as_posix(),
        )
        for stem, place in zip(stems, places, strict=True)
    ]
    uses = collections.Counter(name for names in choices for name in set(names))
    return [next((name for name in names if uses[name] == 1), names[-1]) for names in choices]


def _read_fields(path: Path, suffix: str, options: SweepOptions) -> Fields:
    match suffix:
        case ".bin":
            return raw.read_fields(path, raw.KITTI_COLUMNS, options.bin_columns)
        case ".pcd.bin":
            return raw.read_fields(path, raw.NUSCENES_COLUMNS, options.bin_columns)
        case ".feather":
            from drivecore.formats.lidar import feather  # Only this format needs Arrow.

            return feather.read_fields(path)
        case ".ply":
            return ply.read_fields(path)
        case ".pcd":
            return pcd.read_fields(path)
        case _:
            from drivecore.formats.lidar import las  # Only this format needs laspy.

            return las.read_fields(path)


def _suffix_of(path: Path) -> str:
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), "")


def _require_suffix(path: Path) -> str:
    if not (suffix := _suffix_of(path)):
        raise InputError(path, f"is not a LiDAR sweep: those end in {', '.join(SUFFIXES)}")
    return suffix


def _is_sweep(path: Path) -> bool:
    suffix = _suffix_of(path)
    if suffix != ".feather" or path.parent.name == "lidar":
        return bool(suffix)
    from drivecore.formats.lidar import feather

    try:
        with reading(path):
            return "x" in map(str.lower, feather.column_names(path))
    except InputError:
        return True  # Damaged, which reading it will report.


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]

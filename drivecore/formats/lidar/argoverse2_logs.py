"""Argoverse 2 sensor logs: where their parts lie, and the painted lines of their maps."""

from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.common import json_file
from drivecore.formats.common.guards import FARTHEST_M, MAX_DOCUMENT_BYTES, reading, require_at_most

ANNOTATIONS = "annotations.feather"
POSES = "city_SE3_egovehicle.feather"
MAX_PAINTED_LINES = 20_000

_UNPAINTED = ("NONE", "UNKNOWN")
_CITIES = {  # As the forecasting scenarios name them.
    "ATX": "austin",
    "DTW": "dearborn",
    "MIA": "miami",
    "PAO": "palo-alto",
    "PIT": "pittsburgh",
    "WDC": "washington-dc",
}


def log_of(folder: Path) -> Path | None:
    """Returns the log whose `sensors/lidar` this folder is, if it is one and has poses."""
    folder = folder.absolute()
    log = folder.parent.parent
    return log if folder.parts[-2:] == ("sensors", "lidar") and (log / POSES).is_file() else None


def map_of(log: Path) -> Path | None:
    """Returns a log's vector map, if it is there."""
    return min((log / "map").glob("log_map_archive_*.json"), default=None)


def city_of(city_map: Path) -> str:
    """Returns the city that the name of a log's map states, or nothing."""
    return next((name for code, name in _CITIES.items() if f"_{code}_city" in city_map.name), "")


def companions(annotations: Path) -> list[Path | None]:
    """Returns the other files that a log's tracks are read from: its poses and its map."""
    poses = annotations.with_name(POSES)
    return [poses if poses.is_file() else None, map_of(annotations.parent)]


def read_painted_lines(path: Path) -> list[FloatArray]:
    """Returns [point, xyz] city metres for each painted side of each short lane segment.

    A side that two lanes share comes once.
    """
    with reading(path, MAX_DOCUMENT_BYTES):
        lines = {}
        for lane in json_file.load(path)["lane_segments"].values():
            for side in ("left", "right"):
                points = [(p["x"], p["y"], p["z"]) for p in lane[f"{side}_lane_boundary"]]
                if lane[f"{side}_lane_mark_type"] not in _UNPAINTED and len(points) > 1:
                    lines[tuple(min(points, points[::-1]))] = np.array(points, np.float64)
        if not all((np.abs(line) < FARTHEST_M).all() for line in lines.values()):
            raise ValueError("has a lane boundary whose points are not finite, or not on Earth")
        require_at_most(len(lines), MAX_PAINTED_LINES, "painted lane sides")
        return list(lines.values())

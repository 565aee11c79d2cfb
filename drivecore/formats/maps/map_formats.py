"""Tells maps from other files, and reads each with the reader for its format."""

import contextlib
import functools
import mmap
import re
from pathlib import Path

from drivecore.errors import InputError
from drivecore.formats.common import xml_file
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES, reading
from drivecore.formats.maps.map_file import MapFile

_KNOWN = "Lanelet2, OpenStreetMap, OpenDRIVE, SUMO and CommonRoad in XML, and Argoverse 2 in JSON"
_MAP_NAME = re.compile(r".*\.(osm|xodr|net\.xml)(\.gz)?|.*\.osm\.pbf|log_map_archive_.*\.json")
_MAP_ROOT = re.compile(rb"<(osm|OpenDRIVE|net)[\s>]")
_TRAFFIC_TAGS = (b"<trajectory", b"<dynamicObstacle", b"<occupancySet")
_HEAD_BYTES = 16_384  # SUMO starts a network with a comment that holds all its options.


def is_named_as_map(path: Path) -> bool:
    """Returns whether a file's name alone shows it to be a map."""
    return bool(_MAP_NAME.fullmatch(path.name.lower()))


def is_map(path: Path) -> bool:
    """Returns whether a file is a map and no more. A CommonRoad scenario with traffic is not."""
    if is_named_as_map(path):
        return True
    if path.suffix.lower() == ".xml":
        with contextlib.suppress(InputError), reading(path), path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if b"<commonRoad" not in head:
                return bool(_MAP_ROOT.search(head))
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                has_traffic = any(content.rfind(tag) >= 0 for tag in _TRAFFIC_TAGS)  # It is last.
                return not has_traffic and content.rfind(b"</commonRoad>") >= 0
    return False


def read_map(path: Path) -> MapFile:
    """Reads a map of any format. While the file is unchanged, recent calls share one object.

    Raises:
        InputError: If the file is bad, or its format needs an extra that is not installed.
    """
    with reading(path, MAX_DOCUMENT_BYTES):
        status = path.stat()
    outcome = _read_once(path, (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size))
    if isinstance(outcome, InputError):
        raise InputError(outcome.path, outcome.cause) from outcome.__cause__
    return outcome


@functools.lru_cache(maxsize=16)
def _read_once(path: Path, _version: tuple[int, ...]) -> MapFile | InputError:
    """Keeps a failure too, since thousands of recordings may share the map."""
    try:
        with reading(path):
            map_file = _read(path)
            if not len(map_file.road_map):
                raise ValueError("is a map without roads")
            return map_file
    except InputError as error:
        return error


def _read(path: Path) -> MapFile:
    # The readers need shapely, which tracks without a map should not wait for.
    from drivecore.formats.maps import (
        argoverse2_map,
        commonroad_map,
        lanelet2,
        opendrive,
        openstreetmap,
        sumo_network,
    )

    if path.suffix.lower() == ".json":
        return MapFile(argoverse2_map.read_map(path))
    if path.suffix.lower() == ".pbf":
        raise ValueError("is not XML; convert it, as with `osmium cat map.osm.pbf -o map.osm`")
    root = xml_file.parse(path)
    match root.tag:
        case "osm":
            return lanelet2.read(root) if lanelet2.lanelets_of(root) else openstreetmap.read(root)
        case "OpenDRIVE":
            return opendrive.read(root)
        case "net":
            return sumo_network.read(root)
        case "commonRoad":
            return commonroad_map.read(root)[0]
    raise ValueError(f"is XML with the root <{root.tag}>; the formats of maps are {_KNOWN}")

"""Lanelet2 maps: OpenStreetMap XML in which a relation of two ways is a lane."""

import functools
from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.common import xml_file
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES, reading, require_at_most
from drivecore.formats.common.xml_file import Node
from drivecore.formats.maps.map_builder import MAX_POINTS, MapBuilder, centre_line
from drivecore.formats.maps.projections import Projection
from drivecore.roadmap import Element, RoadMap

_MOST_PIECES = 100
_FOR_CARS = {"road", "highway", "play_street", "exit", "bus_lane"}
_PAVED = _FOR_CARS | {"road_shoulder", "emergency_lane"}
_LINES = {
    "curbstone": Element.ROAD_EDGE,
    "road_border": Element.ROAD_EDGE,
    "guard_rail": Element.ROAD_EDGE,
    "stop_line": Element.STOP_LINE,
}


def read_map(path: Path, projection: Projection) -> RoadMap:
    """Reads a map. While the file is unchanged, recent calls share one object.

    Args:
        path: An `.osm` file.
        projection: Used unless the nodes have `local_x` and `local_y` tags, as Autoware's do.
    """
    with reading(path, MAX_DOCUMENT_BYTES):
        status = path.stat()
        return _read_map(path.resolve(), projection, (status.st_mtime_ns, status.st_size))


@functools.lru_cache(maxsize=16)
def _read_map(path: Path, projection: Projection, _version: tuple[int, int]) -> RoadMap:
    root = xml_file.parse(path, "osm")
    positions = _positions(_live(root, "node"), projection)
    builder = MapBuilder()
    ways = {}
    for way in _live(root, "way"):
        refs = [node.attrib["ref"] for node in way.findall("nd")]
        if missing := [ref for ref in refs if ref not in positions]:
            raise ValueError(f"way {way.get('id')} refers to node {missing[0]}, which is missing")
        points = ways[way.attrib["id"]] = np.array([positions[ref] for ref in refs]).reshape(-1, 2)
        if (kind := _line_kind(_tags(way))) is not None:
            builder.add(kind, points)

    lanelets = [node for node in _live(root, "relation") if _tags(node).get("type") == "lanelet"]
    if not lanelets:
        raise ValueError("has no lanelets, so it is not a Lanelet2 map")
    members = (member.get("ref", "") for node in lanelets for member in node.findall("member"))
    require_at_most(sum(len(ways.get(ref, ())) for ref in members), MAX_POINTS, "map points")
    for lanelet in lanelets:
        left, right = (_side(lanelet, role, ways) for role in ("left", "right"))
        _add_lanelet(builder, _tags(lanelet), *_forwards(left, right))
    builder.infer_connections()
    return builder.build()


def _live(root: Node, tag: str) -> list[Node]:
    """The JOSM editor keeps deleted elements in the file."""
    return [node for node in root.findall(tag) if node.get("action") != "delete"]


def _tags(node: Node) -> dict[str, str]:
    return {tag.attrib["k"]: tag.attrib["v"] for tag in node.findall("tag")}


def _positions(nodes: list[Node], projection: Projection) -> dict[str, FloatArray]:
    """Returns [xy] metres by node id."""
    tags = [_tags(node) for node in nodes]
    xy: FloatArray
    if all("local_x" in tag for tag in tags):
        xy = np.array([(tag["local_x"], tag["local_y"]) for tag in tags], np.float64)
    else:
        degrees = np.array([(node.attrib["lon"], node.attrib["lat"]) for node in nodes], np.float64)
        if not np.ptp(degrees, axis=0).any():
            raise ValueError("has all nodes at one latitude and longitude, and some lack local_x")
        xy = projection(degrees)
    ids = [node.attrib["id"] for node in nodes]
    positions = dict(zip(ids, xy, strict=True))
    if len(positions) < len(ids) and not np.array_equal([positions[key] for key in ids], xy):
        raise ValueError("has two nodes with one id")
    return positions


def _line_kind(tags: dict[str, str]) -> Element | None:
    if tags.get("type") not in ("line_thin", "line_thick"):
        return _LINES.get(tags.get("type", ""))
    if tags.get("color") == "yellow":
        return Element.YELLOW_LINE
    return Element.DASHED_LINE if tags.get("subtype") == "dashed" else Element.SOLID_LINE


def _side(lanelet: Node, role: str, ways: dict[str, FloatArray]) -> FloatArray:
    """Returns [point, xy] one bound. A bound given as several ways is joined end to end."""
    refs = [member.attrib["ref"] for member in lanelet.findall(f"member[@role='{role}']")]
    if not refs or any(len(ways.get(ref, ())) == 0 for ref in refs):
        raise ValueError(f"lanelet {lanelet.get('id')} lacks its {role} bound")
    require_at_most(len(refs), _MOST_PIECES, "ways in one bound of a lanelet")
    line, *rest = (ways[ref] for ref in refs)
    for piece in rest:
        pairs = [(a, b) for a in (line, line[::-1]) for b in (piece, piece[::-1])]
        line = np.concatenate(min(pairs, key=lambda pair: np.hypot(*pair[0][-1] - pair[1][0])))
    return line


def _forwards(left: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Turns both bounds to run the way in which `left` is on the left."""
    along, against = (np.hypot(*(left[[0, -1]] - right[ends]).T) for ends in ([0, -1], [-1, 0]))
    if against.sum() < along.sum():
        right = right[::-1]
    x, y = (np.concatenate([left, right[::-1]]) - left[0]).T
    clockwise = x @ np.roll(y, -1) < y @ np.roll(x, -1)
    return (left, right) if clockwise else (left[::-1], right[::-1])


def _add_lanelet(
    builder: MapBuilder, tags: dict[str, str], left: FloatArray, right: FloatArray
) -> None:
    subtype = tags.get("subtype", "road")
    # Naming any participant overrides the subtype's usual ones.
    users = [
        key for key, value in tags.items() if key.startswith("participant:") and value == "yes"
    ]
    for_cars = any("vehicle" in user for user in users) if users else subtype in _FOR_CARS
    if subtype == "crosswalk":
        builder.add_area(Element.CROSSWALK, left, right)
    elif for_cars or (subtype in _PAVED and not users):
        builder.add_area(Element.ROAD, left, right)
    if for_cars:
        centre = centre_line(left, right)
        kind = Element.CONNECTION if "turn_direction" in tags else Element.LANE
        builder.add(kind, centre)
        if tags.get("one_way") in ("no", "false"):
            builder.add(kind, centre[::-1])

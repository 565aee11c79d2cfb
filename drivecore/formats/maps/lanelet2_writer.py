"""Writes a `LaneMap` as Lanelet2's OpenStreetMap XML, with the tags that Autoware reads."""

import collections
import itertools
from collections.abc import Mapping
from xml.etree import ElementTree

import numpy as np
import shapely

from drivecore import storage
from drivecore.arrays import FloatArray
from drivecore.formats.common.crs import Georeference
from drivecore.formats.common.guards import one_line
from drivecore.formats.maps import projections
from drivecore.lanemap import Lanelet, LaneMap, Way, WayType
from drivecore.storage.signatures import MARK

FORMAT_VERSION = 1

_SIMPLIFY_M = 0.01
_NEAR_ZERO_M = 50_000.0
_TAGS: dict[WayType, dict[str, str]] = {
    "solid": {"type": "line_thin", "subtype": "solid"},
    "dashed": {"type": "line_thin", "subtype": "dashed"},
    "double": {"type": "line_thin", "subtype": "solid_solid"},
    "unknown": {"type": "line_thin"},
    "road_edge": {"type": "road_border"},
    "virtual": {"type": "virtual"},
}


def write(
    path: storage.PathLike, lane_map: LaneMap, drive: str, place: Georeference | None
) -> None:
    """Writes a file whole or not at all.

    Nodes have the map's own coordinates as `local_x` and `local_y`. Without a `place` on the Earth,
    their degrees are those that Lanelet2's UTM projector about (0, 0) turns back into these.
    """
    root = ElementTree.Element("osm", version="0.6", generator=MARK)
    about = {"format_version": str(FORMAT_VERSION), "map_version": "1", "drive": one_line(drive)}
    ElementTree.SubElement(root, "MetaInfo", about, frame="wgs84" if place else "world")
    ids = itertools.count(1)  # Lanelet2 wants them unique across nodes, ways and relations.
    node_ids: dict[tuple[float, ...], int] = collections.defaultdict(ids.__next__)
    nodes = {way: [node_ids[tuple(xyz)] for xyz in _simplified(way)] for way in lane_map.ways}
    points = np.reshape(list(node_ids), (-1, 3))
    degrees = _degrees(points[:, :2], place)
    for number, (x, y, z), (lon, lat) in zip(node_ids.values(), points, degrees, strict=True):
        node = _element(root, "node", number, lat=f"{lat:.11f}", lon=f"{lon:.11f}")
        _tag(node, {"local_x": f"{x:.4f}", "local_y": f"{y:.4f}", "ele": f"{z:.3f}"})

    way_ids, between = dict(zip(nodes, ids, strict=False)), _between_like_lanes(lane_map.lanelets)
    for way, number in way_ids.items():
        element = _element(root, "way", number)
        for node_id in nodes[way]:
            ElementTree.SubElement(element, "nd", ref=str(node_id))
        _tag(element, _TAGS[way.type])
        if way.line is not None:
            confidence = f"{lane_map.lines[way.line].confidence:.2f}"
            _tag(element, {"line_id": str(way.line + 1), "confidence": confidence})
        if way.type != "dashed" and (way.crossed or (way.type == "virtual" and way in between)):
            _tag(element, {"lane_change": "yes"})
    for lanelet, number in zip(lane_map.lanelets, ids, strict=False):
        relation = _element(root, "relation", number)
        for role, way in (("left", lanelet.left), ("right", lanelet.right)):
            ElementTree.SubElement(relation, "member", type="way", ref=str(way_ids[way]), role=role)
        _tag(relation, {"type": "lanelet", "subtype": "road", "location": "urban"})
        _tag(relation, {"one_way": "no" if lanelet.two_way else "yes"})
        _tag(relation, {"source:direction": "driven" if lanelet.driven else "inferred"})
        _tag(relation, {"source:bounds": "traced" if lanelet.is_marked else "inferred"})
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    storage.write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def _simplified(way: Way) -> list[list[float]]:
    """Returns the vertices without which it would move, seen from above or from the side."""
    along_m = np.arange(len(way.xyz), dtype=np.float64)
    views = way.xyz[:, :2], np.column_stack([along_m, way.xyz[:, 2]])
    lines = shapely.linestrings([np.column_stack([view, along_m]) for view in views])
    simple = shapely.simplify(lines, [_SIMPLIFY_M, 2 * _SIMPLIFY_M])
    kept = np.unique(shapely.get_coordinates(simple, include_z=True)[:, 2]).astype(int)
    return list(way.xyz[kept].tolist())


def _degrees(xy: FloatArray, place: Georeference | None) -> FloatArray:
    if not len(xy):
        return xy
    if place:
        return place.to_wgs84(xy)
    origin = np.round(xy[0], -3) if np.abs(xy[0]).max() > _NEAR_ZERO_M else 0.0
    return projections.utm_about(0, 0).to_degrees(xy - origin)


def _between_like_lanes(lanelets: list[Lanelet]) -> set[Way]:
    """Returns the ways that part two lanes of one direction."""
    return {lanelet.left for lanelet in lanelets} & {lanelet.right for lanelet in lanelets}


def _element(root: ElementTree.Element, tag: str, number: int, **more: str) -> ElementTree.Element:
    # JOSM refuses an element that has a positive id and no version.
    return ElementTree.SubElement(root, tag, {"id": str(number), "version": "1", **more})


def _tag(element: ElementTree.Element, tags: Mapping[str, str]) -> None:
    for key, value in tags.items():
        ElementTree.SubElement(element, "tag", k=key, v=value)

"""Lanelet2 maps: OpenStreetMap XML in which a relation of two ways is a lane."""

import functools
from collections.abc import Callable

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.common.xml_file import Node
from drivecore.formats.maps import crosswalks, lanelet2_rules, osm_xml, projections
from drivecore.formats.maps.map_builder import MAX_POINTS, MapBuilder, centre_line, check_points
from drivecore.formats.maps.map_file import MapFile, left_out
from drivecore.roadmap import Element

_MOST_PIECES = 100
_NEAR_ZERO_DEG = 1.0
_AGREEING_M = 1.0
_CROSSWALK_SIDES = {"pedestrian_marking", "zebra_marking", "zebra"}
_LINES = {
    "curbstone": Element.ROAD_EDGE,
    "road_border": Element.ROAD_EDGE,
    "guard_rail": Element.ROAD_EDGE,
    "stop_line": Element.STOP_LINE,
}

_ToDegrees = Callable[[FloatArray], FloatArray]


class _BrokenLaneletError(ValueError):
    pass


def lanelets_of(root: Node) -> list[Node]:
    """Returns the lanelets of an `<osm>` document. OpenStreetMap's own data has none."""
    relations = osm_xml.elements(root, "relation")
    return [node for node in relations if osm_xml.tags(node).get("type") == "lanelet"]


def read(root: Node) -> MapFile:
    """Reads an `<osm>` document. A broken lanelet is left out, unless all are broken."""
    nodes, lanelets = osm_xml.elements(root, "node"), lanelets_of(root)
    if not nodes:
        raise ValueError("has no nodes")
    xy, to_degrees, has_metres = _coordinates(nodes)
    ways = _ways(root, nodes, xy)
    members = (member.get("ref", "") for node in lanelets for member in node.findall("member"))
    require_at_most(sum(len(ways.get(ref, ())) for ref in members), MAX_POINTS, "map points")

    builder, broken = MapBuilder(), []
    _add_markings(builder, root, ways, lanelets)
    for lanelet in lanelets:
        try:
            _add_lanelet(builder, lanelet, ways)
        except _BrokenLaneletError as error:
            broken.append(str(error))
    if len(broken) == len(lanelets):
        raise ValueError(f"has no whole lanelet: {broken[0]}")
    builder.infer_connections()
    notes = left_out("lanelet", broken)
    of_one_drive = any(about.get("drive") for about in root.findall("MetaInfo"))
    return MapFile(builder.build(), to_degrees, has_metres, notes, is_partial=of_one_drive)


def _coordinates(nodes: list[Node]) -> tuple[FloatArray, _ToDegrees | None, bool]:
    """Returns [node, xy] metres, and `MapFile.to_degrees` and `has_metres` for them."""
    spelled = [(node.get("lon") or "nan", node.get("lat") or "nan") for node in nodes]
    degrees = np.array(spelled, np.float64)
    located = np.isfinite(degrees).all() and np.ptp(degrees, axis=0).any()
    tags = [osm_xml.tags(node) for node in nodes]
    if all("local_x" in tag for tag in tags):
        xy = np.array([(tag["local_x"], tag["local_y"]) for tag in tags], np.float64)
        check_points(xy)
        return xy, functools.partial(_degrees_of_local, xy, degrees) if located else None, True
    if not located:
        raise ValueError("has nodes without a latitude and longitude, and some lack local_x")
    projections.check_degrees(degrees)
    # INTERACTION and its followers write metres as degrees about (0, 0), where there is no road.
    near_zero = bool((np.abs(degrees) < _NEAR_ZERO_DEG).all())
    frame = projections.utm_about(0, 0) if near_zero else projections.ScaledMercator(*degrees[0])
    return frame.from_degrees(degrees), frame.to_degrees, near_zero


def _degrees_of_local(nodes_xy: FloatArray, nodes_deg: FloatArray, xy: FloatArray) -> FloatArray:
    """Autoware's local frames are all close to an affine image of the UTM zone, so fit one."""
    projections.check_degrees(nodes_deg)
    utm, centre = projections.utm_about(*nodes_deg[0]), nodes_xy.mean(axis=0)
    nodes, points = (np.column_stack([at - centre, np.ones(len(at))]) for at in (nodes_xy, xy))
    nodes_utm = utm.from_degrees(nodes_deg)
    utm_from_local = np.linalg.lstsq(nodes, nodes_utm, rcond=None)[0]
    if np.median(np.hypot(*(nodes @ utm_from_local - nodes_utm).T)) > _AGREEING_M:
        raise ValueError("has latitudes and longitudes that disagree with its local_x and local_y")
    return utm.to_degrees(points @ utm_from_local)


def _ways(root: Node, nodes: list[Node], xy: FloatArray) -> dict[str, FloatArray]:
    """Returns the [point, (x, y, height)] of each way that has all its nodes, by its id."""
    heights_m = np.array([osm_xml.tags(node).get("ele") or "nan" for node in nodes], np.float64)
    row_of = {node.attrib["id"]: row for row, node in enumerate(nodes)}
    rows = [row_of[node.attrib["id"]] for node in nodes]
    if not np.array_equal(xy[rows], xy, equal_nan=True):
        raise ValueError("has two nodes with one id")
    xyz = np.column_stack([xy, heights_m])
    refs = {way.attrib["id"]: osm_xml.node_ids(way) for way in osm_xml.elements(root, "way")}
    return {
        way: xyz[[row_of[node] for node in own]]
        for way, own in refs.items()
        if own and all(node in row_of for node in own)
    }


def _add_markings(
    builder: MapBuilder, root: Node, ways: dict[str, FloatArray], lanelets: list[Node]
) -> None:
    of_crosswalks = {
        member.get("ref")
        for lanelet in lanelets
        if osm_xml.tags(lanelet).get("subtype") == "crosswalk"
        for member in lanelet.findall("member")
    }
    sides = []
    for way in osm_xml.elements(root, "way"):
        name, tags = way.attrib["id"], osm_xml.tags(way)
        if len(ways.get(name, ())) < 2:
            continue
        if (kind := _line_kind(tags)) is not None:
            builder.add(kind, ways[name][:, :2])
        elif tags.get("type") in _CROSSWALK_SIDES and name not in of_crosswalks:
            sides.append(ways[name][:, :2])
    for outline in crosswalks.outlines(sides):
        builder.add(Element.CROSSWALK, outline)


def _line_kind(tags: dict[str, str]) -> Element | None:
    if tags.get("type") not in ("line_thin", "line_thick"):
        return _LINES.get(tags.get("type", ""))
    if tags.get("color") == "yellow":
        return Element.YELLOW_LINE
    return Element.DASHED_LINE if tags.get("subtype") == "dashed" else Element.SOLID_LINE


def _add_lanelet(builder: MapBuilder, lanelet: Node, ways: dict[str, FloatArray]) -> None:
    tags = osm_xml.tags(lanelet)
    left_xyz, right_xyz = (_bound(lanelet, role, ways) for role in ("left", "right"))
    left, right = _forwards(left_xyz[:, :2], right_xyz[:, :2])
    if tags.get("subtype") == "crosswalk":
        builder.add_area(Element.CROSSWALK, left, right)
    elif lanelet2_rules.is_paved(tags):
        builder.add_area(Element.ROAD, left, right)
    if lanelet2_rules.is_for_cars(tags):
        centre = centre_line(left, right)
        kind = Element.CONNECTION if "turn_direction" in tags else Element.LANE
        # Where `hrnet` only guessed the direction, a road user's own heading is better evidence.
        one_way = lanelet2_rules.is_one_way(tags) and tags.get("source:direction") != "inferred"
        for line in [centre] if one_way else [centre, centre[::-1]]:
            builder.add(kind, line, heights_m=left_xyz[:, 2])


def _bound(lanelet: Node, role: str, ways: dict[str, FloatArray]) -> FloatArray:
    """Returns one bound, like a way. A bound given as several ways is joined end to end."""
    refs = [member.attrib["ref"] for member in lanelet.findall(f"member[@role='{role}']")]
    if not refs or not all(ref in ways for ref in refs):
        part = "a way or a node of " if refs else ""
        raise _BrokenLaneletError(f"lanelet {lanelet.get('id')} lacks {part}its {role} bound")
    require_at_most(len(refs), _MOST_PIECES, "ways in one bound of a lanelet")
    line, *rest = (ways[ref] for ref in refs)
    for piece in rest:
        pairs = [(a, b) for a in (line, line[::-1]) for b in (piece, piece[::-1])]
        line = np.concatenate(min(pairs, key=lambda ab: np.hypot(*ab[0][-1, :2] - ab[1][0, :2])))
    return line


def _forwards(left: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Turns both bounds to run the way in which `left` is on the left."""
    along, against = (np.hypot(*(left[[0, -1]] - right[ends]).T) for ends in ([0, -1], [-1, 0]))
    if against.sum() < along.sum():
        right = right[::-1]
    x, y = (np.concatenate([left, right[::-1]]) - left[0]).T
    clockwise = x @ np.roll(y, -1) < y @ np.roll(x, -1)
    return (left, right) if clockwise else (left[::-1], right[::-1])

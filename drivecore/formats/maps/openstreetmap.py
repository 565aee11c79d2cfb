"""OpenStreetMap extracts. SUMO's `netconvert` builds lanes from the roads and their tags."""

import dataclasses
import functools
import re

import numpy as np
import shapely

from drivecore import sumo
from drivecore.arrays import FloatArray
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.common.xml_file import Node
from drivecore.formats.maps import driving_side, osm_xml, projections, sumo_network
from drivecore.formats.maps.map_file import MapFile
from drivecore.roadmap import Element, RoadMap

MAX_ROADS = 10_000
MAX_LANES = 60

_MOST_ROADS_BUILT_WHOLE = 300
_REACH_M = 500.0  # Beyond what a forecaster sees.
_MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
_AS_MINOR_ROADS = ("road", "raceway")  # SUMO has no type that lets cars use these.
_ROADS = {
    *_MAIN_ROADS,
    *(f"{kind}_link" for kind in _MAIN_ROADS),
    *("unclassified", "residential", "living_street", "service"),
    *_AS_MINOR_ROADS,
}
# Each would be a fork that hardly anyone takes.
_MINOR_SERVICE = {"driveway", "parking_aisle", "drive-through", "emergency_access"}
_OPTIONS = dict.fromkeys(
    ("geometry.remove", "junctions.join", "ramps.guess", "tls.guess-signals", "osm.turn-lanes"),
    True,
)


@dataclasses.dataclass(frozen=True, eq=False)
class _Road:
    way: Node
    nodes: list[Node]
    degrees: FloatArray


@dataclasses.dataclass(frozen=True, eq=False)
class _Extract:
    roads: list[_Road]
    turn_bans: list[Node]
    keeps_left: bool


def read(root: Node) -> MapFile:
    """Reads the roads for cars of an `<osm>` document, and alters it."""
    roads = _roads(root)
    relations = osm_xml.elements(root, "relation")
    turn_bans = [node for node in relations if osm_xml.tags(node).get("type") == "restriction"]
    keeps_left = driving_side.keeps_left([(osm_xml.tags(road.way), road.degrees) for road in roads])
    extract = _Extract(roads, turn_bans, keeps_left)
    if len(roads) <= _MOST_ROADS_BUILT_WHOLE:
        return _build(extract, tuple(range(len(roads))))

    frame = projections.ScaledMercator(*roads[0].degrees[0])
    lines = [frame.from_degrees(road.degrees) for road in roads]
    index = shapely.STRtree([shapely.linestrings(line) for line in lines])
    sketch = MapFile(
        RoadMap.from_shapes((Element.LANE, xy) for xy in lines), frame.to_degrees, False
    )

    def around(degrees: FloatArray) -> MapFile:
        _, near = index.query(shapely.points(frame.from_degrees(degrees)), "dwithin", _REACH_M)
        return _build(extract, tuple(np.unique(near).tolist())) if len(near) else sketch

    return dataclasses.replace(sketch, around=around)


def _roads(root: Node) -> list[_Road]:
    """Returns the roads, less the nodes that the extract's edge cut off."""
    node_of = {node.attrib["id"]: node for node in osm_xml.elements(root, "node")}
    ways = [way for way in osm_xml.elements(root, "way") if _is_for_cars(osm_xml.tags(way))]
    if not ways:
        raise ValueError("has neither lanelets nor roads for cars")
    roads = []
    for way in ways:
        nodes = [node_of[ref] for ref in osm_xml.node_ids(way) if ref in node_of]
        if len(nodes) > 1:
            degrees = np.array([(node.attrib["lon"], node.attrib["lat"]) for node in nodes], float)
            projections.check_degrees(degrees)
            _check_lanes(osm_xml.tags(way))
            roads.append(_Road(way, nodes, degrees))
    if not roads:
        raise ValueError("has roads, but not their nodes; export it with them")
    return roads


def _check_lanes(tags: dict[str, str]) -> None:
    for key in ("lanes", "lanes:forward", "lanes:backward"):
        for count in re.findall(r"\d+", tags.get(key, "")):
            require_at_most(int(count), MAX_LANES, "lanes in one road")


def _is_for_cars(tags: dict[str, str]) -> bool:
    minor = tags.get("service") in _MINOR_SERVICE
    return tags.get("highway") in _ROADS and not minor and tags.get("area") != "yes"


@functools.lru_cache(maxsize=4)
def _build(extract: _Extract, chosen: tuple[int, ...]) -> MapFile:
    require_at_most(len(chosen), MAX_ROADS, "roads near the tracks")
    roads = [extract.roads[index] for index in chosen]
    nodes = dict.fromkeys(node for road in roads for node in road.nodes)
    parts = [*nodes, *(road.way for road in roads), *extract.turn_bans]
    for part in parts:
        part[:] = [Node(n.tag, n.attrib) for n in part if n.tag in ("tag", "nd", "member")]
        for tag in part.findall("tag[@k='highway']"):
            if tag.get("v") in _AS_MINOR_ROADS:
                tag.set("v", "unclassified")
    options = {**_OPTIONS, "lefthand": extract.keeps_left}
    network = sumo_network.convert({"osm-files": sumo.element("osm", parts)}, options)
    notes = ("traffic is taken to keep left",) if extract.keeps_left else ()
    return dataclasses.replace(network, has_metres=False, notes=notes)

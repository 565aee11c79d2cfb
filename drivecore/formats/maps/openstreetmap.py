"""OpenStreetMap extracts. SUMO's `netconvert` builds lanes from the roads and their tags."""

import dataclasses

import numpy as np

from drivecore import sumo
from drivecore.arrays import FloatArray
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.common.xml_file import Node
from drivecore.formats.maps import driving_side, osm_xml, projections, sumo_network
from drivecore.formats.maps.map_file import MapFile

MAX_ROADS = 20_000

_MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
_ROADS = {
    *_MAIN_ROADS,
    *(f"{kind}_link" for kind in _MAIN_ROADS),
    *("unclassified", "residential", "living_street", "service", "road"),
}
# Each would be a fork that hardly anyone takes.
_MINOR_SERVICE = {"driveway", "parking_aisle", "drive-through", "emergency_access"}


def read(root: Node) -> MapFile:
    """Reads the roads for cars of an `<osm>` document, and alters it."""
    nodes = {node.attrib["id"]: node for node in osm_xml.elements(root, "node")}
    roads = [way for way in osm_xml.elements(root, "way") if _is_road(osm_xml.tags(way))]
    if not roads:
        raise ValueError("has neither lanelets nor roads for cars")
    require_at_most(len(roads), MAX_ROADS, "roads")
    used = {ref: nodes[ref] for way in roads for ref in osm_xml.node_ids(way) if ref in nodes}
    if not used:
        raise ValueError("has roads, but not their nodes; export it with them")
    degrees = {ref: (float(n.attrib["lon"]), float(n.attrib["lat"])) for ref, n in used.items()}
    projections.check_degrees(np.array(list(degrees.values())))

    def course(way: Node) -> FloatArray:
        return np.array([degrees[ref] for ref in osm_xml.node_ids(way) if ref in degrees])

    on_the_left = driving_side.keeps_left([(osm_xml.tags(way), course(way)) for way in roads])
    relations = osm_xml.elements(root, "relation")
    turn_bans = [node for node in relations if osm_xml.tags(node).get("type") == "restriction"]
    parts = [*used.values(), *roads, *turn_bans]
    for part in parts:
        part[:] = [Node(n.tag, n.attrib) for n in part if n.tag in ("tag", "nd", "member")]
        for tag in part.findall("tag[@k='highway'][@v='road']"):  # SUMO has no type for it.
            tag.set("v", "unclassified")
    options = {
        "lefthand": on_the_left,
        "geometry.remove": True,
        "junctions.join": True,
        "ramps.guess": True,
        "tls.guess-signals": True,
        "osm.turn-lanes": True,
    }
    network = sumo_network.convert({"osm-files": sumo.element("osm", parts)}, options)
    notes = ("traffic is taken to keep left",) if on_the_left else ()
    return dataclasses.replace(network, has_metres=False, notes=notes)


def _is_road(tags: dict[str, str]) -> bool:
    minor = tags.get("service") in _MINOR_SERVICE
    return tags.get("highway") in _ROADS and not minor and tags.get("area") != "yes"

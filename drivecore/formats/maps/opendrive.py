"""OpenDRIVE maps. SUMO's `netconvert` builds the lanes; here the document is readied for it."""

import copy
import dataclasses

from drivecore import sumo
from drivecore.formats.common.guards import require_at_most
from drivecore.formats.common.xml_file import Node
from drivecore.formats.maps import sumo_network
from drivecore.formats.maps.map_file import MapFile
from drivecore.formats.maps.projections import Projected

MAX_ROAD_KM = 2_000

_FOR_CARS = ("driving", "entry", "exit", "onRamp", "offRamp", "connectingRamp", "slipLane")
_PAVED = ("stop", "parking", "restricted", "bus")
_UNUSED = ("include", "userData", "objects", "elevationProfile", "lateralProfile")
# What changes sign when a map is mirrored in its x axis.
_MIRRORED = {
    "geometry": ("y", "hdg"),
    "arc": ("curvature",),
    "spiral": ("curvStart", "curvEnd"),
    "poly3": ("a", "b", "c", "d"),
    "paramPoly3": ("aV", "bV", "cV", "dV"),
    "laneOffset": ("a", "b", "c", "d"),
    "lane": ("id",),
    "predecessor": ("id",),
    "successor": ("id",),
    "laneLink": ("from", "to"),
}


def read(root: Node) -> MapFile:
    """Reads an `<OpenDRIVE>` document, and alters it."""
    roads, frame = root.findall("road"), _frame(root)
    if not roads:
        raise ValueError("has no roads")
    lengths_m = (abs(float(part.attrib["length"])) for part in root.iter("geometry"))
    require_at_most(int(min(sum(lengths_m), 1e18) / 1000), MAX_ROAD_KM, "km of road")
    rules = {road.get("rule") for road in roads}
    if {"LHT", "RHT"} <= rules:
        raise ValueError("mixes left-hand and right-hand traffic, which is not read")

    _remove_unused(root)
    for lanes in root.findall("road/lanes"):
        _hold_first_offset(lanes)
    if "LHT" in rules:  # netconvert ignores the rule, so it gets the mirror image.
        _mirror(root)
    options = {"opendrive.internal-shapes": True, "opendrive.curve-resolution": 1}
    documents = {"opendrive-files": root, "type-files": _types()}
    road_map = sumo_network.convert(documents, options).road_map
    if "LHT" in rules:
        road_map = dataclasses.replace(road_map, xy=road_map.xy * (1, -1))
    return MapFile(road_map, frame.to_degrees if frame else None)


def _frame(root: Node) -> Projected | None:
    """Returns the frame that the header states. `netconvert` reads only some spellings of it."""
    crs, offset = root.findtext("header/geoReference", "").strip(), root.find("header/offset")
    x, y, turn_rad = (0.0 if offset is None else float(offset.get(k, 0)) for k in ("x", "y", "hdg"))
    return Projected.stated(crs, (x, y), turn_rad) if crs else None


def _remove_unused(root: Node) -> None:
    for header in root.findall("header"):
        del header[:]
    for node in list(root.iter()):
        node[:] = [child for child in node if child.tag not in _UNUSED]


def _hold_first_offset(lanes: Node) -> None:
    """Before a road's first offset, `netconvert` would extrapolate its cubic, by any distance."""
    first = lanes.find("laneOffset")
    if first is not None and float(first.attrib["s"]) > 0:
        held = copy.copy(first)
        held.attrib = {**first.attrib, "s": "0", "b": "0", "c": "0", "d": "0"}
        lanes.insert(0, held)


def _mirror(root: Node) -> None:
    for node in root.iter():
        node.tag = {"left": "right", "right": "left"}.get(node.tag, node.tag)
        node.attrib.pop("rule", None)
        for name in _MIRRORED.get(node.tag, ()):
            if value := node.get(name, "").strip().removeprefix("+"):
                node.set(name, value[1:] if value.startswith("-") else f"-{value}")


def _types() -> Node:
    """Returns who may use each type of lane. SUMO's own list lets cars drive on a hard shoulder."""
    driven = (sumo.element("type", id=name, allow="passenger", width=3.5) for name in _FOR_CARS)
    paved = (sumo.element("type", id=name, allow="emergency", width=3.5) for name in _PAVED)
    return sumo.element("types", [*driven, *paved])

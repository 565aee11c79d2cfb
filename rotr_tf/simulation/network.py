"""The lanes, junctions and right of way that SUMO's `netconvert` makes of a plan."""

import dataclasses
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from drivecore import sumo
from drivecore.arrays import FloatArray
from drivecore.roadmap import Element
from rotr_tf.simulation.plan import Carriageway, Control, Plan

FILE = "roads.net.xml"

_PARKING_WIDTH_M = 2.3
_SIDEWALK_WIDTH_M = 2.0


@dataclasses.dataclass(frozen=True, eq=False)
class Lane:
    """A strip of road.

    Attributes:
        xy: [point, xy] centre line in metres, in the direction of travel.
        width_m: Of the strip.
        left_line: What bounds it on the left, if anything.
        right_line: What bounds it on the right, unless that is another lane's left line.
        stop_line: Whether it ends at one.
        light: The light that governs it, as (controller, index into the controller's state).
    """

    xy: FloatArray
    width_m: float
    left_line: Element | None = None
    right_line: Element | None = None
    stop_line: bool = False
    light: tuple[str, int] | None = None


@dataclasses.dataclass(frozen=True)
class Network:
    """Road geometry. Junctions are [point, xy] polygons."""

    lanes: list[Lane]
    connections: list[Lane] = dataclasses.field(default_factory=list)
    parking_strips: list[Lane] = dataclasses.field(default_factory=list)
    crosswalks: list[Lane] = dataclasses.field(default_factory=list)
    junctions: list[FloatArray] = dataclasses.field(default_factory=list)


def build_network(plan: Plan, folder: Path, rng: np.random.Generator) -> Network:
    """Writes SUMO's network to `folder / FILE`, with random kerb radii and signal timing."""
    nodes = [
        sumo.element("node", id=node.name, x=node.xy[0], y=node.xy[1], type=node.control.value)
        for node in plan.nodes
    ]
    edges = [_edge(plan, carriageway) for carriageway in plan.carriageways]
    widenings = [link for pair in plan.widenings for link in _widening(plan, *pair)]
    options = {
        "node-files": sumo.write_xml(folder / "plan.nod.xml", "nodes", nodes),
        "edge-files": sumo.write_xml(folder / "plan.edg.xml", "edges", edges),
        "connection-files": sumo.write_xml(folder / "plan.con.xml", "connections", widenings),
        "output-file": FILE,
        "offset.disable-normalization": True,
        "no-turnarounds": True,
        "crossings.guess": plan.sidewalks,
        "default.junctions.radius": rng.uniform(3, 7) + 3 * (not plan.sidewalks) * rng.random(),
        "junctions.corner-detail": 2,
        "junctions.internal-link-detail": 7,
        "junctions.limit-turn-speed": plan.cornering_mps2,
        "tls.default-type": rng.choice(["static", "actuated"]),
        "tls.min-dur": 8,
        "tls.green.time": rng.integers(18, 45),
        "tls.left-green.time": rng.choice([0, 6, 10]),
        "tls.allred.time": rng.integers(0, 3),
    }
    sumo.run("netconvert", options, folder)
    return _read(plan, ElementTree.parse(folder / FILE).getroot())


def _edge(plan: Plan, carriageway: Carriageway) -> ElementTree.Element:
    street = carriageway.street
    strips: list[dict[str, object]] = [
        *[{"allow": "pedestrian", "width": _SIDEWALK_WIDTH_M}] * plan.sidewalks,
        *[{"disallow": "all", "width": _PARKING_WIDTH_M}] * street.parking,
        *[{"disallow": "pedestrian", "width": plan.lane_width_m}] * street.lanes,
    ]
    return sumo.element(
        "edge",
        [sumo.element("lane", index=index, **strip) for index, strip in enumerate(strips)],
        id=carriageway.name,
        from_=carriageway.start.name,
        to=carriageway.end.name,
        numLanes=len(strips),
        speed=float(street.speed_mps),
        priority=street.rank,
        shape=" ".join(f"{x:.2f},{y:.2f}" for x, y in carriageway.border),
    )


def _widening(plan: Plan, narrow: Carriageway, wide: Carriageway) -> list[ElementTree.Element]:
    """Every lane carries on, and the innermost also feeds the turn lane."""
    lanes = plan.first_lane(narrow) + np.arange(narrow.street.lanes)
    return [
        sumo.element("connection", from_=narrow.name, to=wide.name, fromLane=start, toLane=end)
        for start, end in (*zip(lanes, lanes, strict=True), (lanes[-1], lanes[-1] + 1))
    ]


def _read(plan: Plan, net: ElementTree.Element) -> Network:
    shapes = {lane.attrib["id"]: _shape(lane) for lane in net.iter("lane")}
    links = [link.attrib for link in net.iter("connection") if "via" in link.attrib]
    # A turn that waits inside the junction comes in two parts.
    second_part = {_source(link): link["via"] for link in links if link["from"].startswith(":")}
    mapped = {way.name: way for way in plan.carriageways if way.street.mapped}
    links = [link for link in links if link["from"] in mapped and link["to"] in mapped]
    stopping = {_source(link) for link in links if link["state"] in sumo.MUST_STOP}

    network = Network([])
    for link in links:
        xy = shapes[link["via"]]
        if link["via"] in second_part:
            xy = np.concatenate([xy, shapes[second_part[link["via"]]][1:]])
        light = (link["tl"], int(link["linkIndex"])) if "tl" in link else None
        if (xy[0] != xy[-1]).any():
            network.connections.append(Lane(xy, plan.lane_width_m, light=light))
    for carriageway in mapped.values():
        street, first = carriageway.street, plan.first_lane(carriageway)
        if street.parking:
            strip = shapes[f"{carriageway.name}_{first - 1}"]
            network.parking_strips.append(Lane(strip, _PARKING_WIDTH_M, None, Element.ROAD_EDGE))
        inner = Element.YELLOW_LINE if street.lanes_back else Element.ROAD_EDGE
        outer = Element.SOLID_LINE if street.parking else Element.ROAD_EDGE
        for index in range(street.lanes):
            name = f"{carriageway.name}_{first + index}"
            left = inner if index == street.lanes - 1 else Element.DASHED_LINE
            lines = (left, None if index else outer)
            network.lanes.append(Lane(shapes[name], plan.lane_width_m, *lines, name in stopping))
    for lane in net.iterfind("edge[@function='crossing']/lane"):
        network.crosswalks.append(Lane(_shape(lane), float(lane.attrib["width"])))
    inner_nodes = {node.name for node in plan.nodes if node.control is not Control.END}
    outlines = [_shape(node) for node in net.iter("junction") if node.get("id") in inner_nodes]
    network.junctions.extend(outline for outline in outlines if len(outline) > 2)
    return network


def _source(link: dict[str, str]) -> str:
    return f"{link['from']}_{link['fromLane']}"


def _shape(element: ElementTree.Element) -> FloatArray:
    return np.array(element.attrib["shape"].replace(",", " ").split(), float).reshape(-1, 2)

"""SUMO's road networks, read by `sumolib`, and those that `netconvert` makes of other maps."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from drivecore import sumo
from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from drivecore.formats.common import xml_file
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES, require_at_most
from drivecore.formats.common.xml_file import Node
from drivecore.formats.maps.map_builder import MapBuilder
from drivecore.formats.maps.map_file import MapFile
from drivecore.formats.maps.projections import Projected
from drivecore.roadmap import Element

MAX_CONVERSION_S = 300
MAX_CONVERSION_BYTES = 3_000_000_000

_CARS = {"passenger", "delivery"}  # SUMO opens OpenStreetMap's service roads to the second.
_OTHER_MOTORS = {"bus", "coach", "truck", "taxi", "emergency", "authority", "motorcycle"}
_MOST_PARTS = 10
_MOST_PASSES = 10
_DOUBLING_BACK_COSINE = -0.5


def read(root: Node) -> MapFile:
    """Reads a `<net>` document."""
    net, builder = _parse(root), MapBuilder()
    for edge in net.getEdges():
        for lane in edge.getLanes():
            if edge.getFunction() == "crossing":
                builder.add_strip(Element.CROSSWALK, _xy(lane), lane.getWidth())
            elif not edge.getFunction():
                _add_lane(builder, net, lane)
    road_map = builder.build()
    if Element.LANE not in road_map.kinds:
        raise ValueError("has no lane that cars may use")
    location = root.find("location")
    if location is None or location.attrib["projParameter"] in ("!", "-"):
        return MapFile(road_map)
    x, y = net.getLocationOffset()[:2]
    frame = Projected.stated(location.attrib["projParameter"], (-x, -y))
    return MapFile(road_map, frame.to_degrees)


def convert(documents: Mapping[str, Node], options: Mapping[str, object]) -> MapFile:
    """Returns the network that `netconvert` makes of documents, keyed by the options for them.

    It gets copies, so it never sees a user's file, whose name or content could name other files.
    """
    _sumolib()
    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name), Path(name, "map.net.xml")
        for option, document in documents.items():
            ElementTree.ElementTree(document).write(folder / f"{option}.xml", encoding="utf-8")
        options = {
            **{option: f"{option}.xml" for option in documents},
            "output-file": output.name,
            "offset.disable-normalization": True,
            "no-turnarounds": True,
            "junctions.internal-link-detail": 9,
            **options,
        }
        limits: dict[str, Any] = {"limit_s": MAX_CONVERSION_S, "limit_bytes": MAX_CONVERSION_BYTES}
        try:
            sumo.run("netconvert", options, folder, **limits)
        except UserError as error:
            raise ValueError(f"cannot be converted: {error}") from error
        require_at_most(output.stat().st_size, MAX_DOCUMENT_BYTES, "bytes as a SUMO network")
        return read(xml_file.parse(output, "net"))


def _sumolib() -> Any:
    try:
        import sumolib
    except ImportError as error:
        raise ValueError(f"needs SUMO's sumolib; {sumo.HOW_TO_INSTALL}") from error
    return sumolib


def _parse(root: Node) -> Any:
    """Hands `sumolib` a parsed document. Its `readNet` would expand entities and open URLs."""
    reader = _sumolib().net.NetReader(withInternal=True, withFoes=False)

    def visit(node: Node) -> None:
        reader.startElement(node.tag, node.attrib)
        for child in node:
            visit(child)
        reader.endElement(node.tag)

    visit(root)
    return reader.getNet()


def _add_lane(builder: MapBuilder, net: Any, lane: Any) -> None:
    """Adds a lane, and the connections that lead on from it."""
    xy, width_m, users = _xy(lane), lane.getWidth(), lane.getPermissions()
    if users & (_CARS | _OTHER_MOTORS):
        builder.add_strip(Element.ROAD, xy, width_m)
    if not users & _CARS:
        return
    builder.add(Element.LANE, xy)
    links = [link for link in lane.getOutgoing() if link.getToLane().getPermissions() & _CARS]
    # SUMO also has a node wherever a road merely changes, as in its speed limit.
    node = lane.getEdge().getToNode()
    arms = {edge.getFromNode() for edge in node.getIncoming()}
    arms |= {edge.getToNode() for edge in node.getOutgoing()}
    kind = Element.CONNECTION if len(arms - {node}) > 2 else Element.LANE
    for link in links:
        through = np.concatenate([xy[-1:], *_inner_parts(net, link), _xy(link.getToLane())[:1]])
        if len(through := _without_spikes(through)) > 1:
            builder.add(kind, through)
            builder.add_strip(Element.ROAD, through, width_m)
    if any(link.getState() in sumo.MUST_STOP for link in links):
        builder.add_stop_line(xy[-1], xy[-2], width_m)


def _inner_parts(net: Any, link: Any) -> Iterator[FloatArray]:
    """Yields a connection's way through its junction. A turn that waits there has two parts."""
    for _ in range(_MOST_PARTS):
        if not link.getViaLaneID():
            return
        lane = net.getLane(link.getViaLaneID())
        yield _xy(lane)
        if not lane.getOutgoing():
            return
        link = lane.getOutgoing()[0]


def _without_spikes(xy: FloatArray) -> FloatArray:
    """Drops repeated points, and those at which a line doubles back.

    `netconvert` leaves such points where it offsets a tight curve, at any distance from the road.
    """
    for _ in range(_MOST_PASSES):
        xy = xy[np.diff(xy, axis=0, prepend=np.nan).any(axis=1)]
        steps = np.diff(xy, axis=0)
        steps /= np.hypot(*steps.T)[:, None]
        spikes = np.flatnonzero((steps[1:] * steps[:-1]).sum(axis=1) < _DOUBLING_BACK_COSINE) + 1
        if not len(spikes):
            break
        xy = np.delete(xy, spikes, axis=0)
    return xy


def _xy(lane: Any) -> FloatArray:
    xy = np.array(lane.getShape(), np.float64).reshape(-1, 2)
    if len(xy) < 2 or not (np.isfinite(xy).all() and 0 < lane.getWidth() < np.inf):
        raise ValueError(f"lane {lane.getID()} lacks a sound shape or width")
    return xy

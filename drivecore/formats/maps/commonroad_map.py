"""The lanelets and traffic lights of a CommonRoad scenario."""

import itertools
from collections.abc import Iterator

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.common.xml_file import Node, number
from drivecore.formats.maps.map_builder import MapBuilder, centre_line
from drivecore.formats.maps.map_file import MapFile, left_out
from drivecore.formats.maps.projections import Projected
from drivecore.roadmap import Element, Light, Signals

_OFF_THE_ROAD = {"sidewalk", "bicycleLane", "crosswalk"}
_NOT_FOR_DRIVING = {"shoulder", "parking", "border", "restricted", "restricted_area"}
_FOR_BUSES = {"busLane", "busStop"}
_CARS = {"vehicle", "car"}
_LIGHTS = {
    "green": Light.PERMITTED,
    "yellow": Light.YIELD,
    "red": Light.PROHIBITED,
    "redYellow": Light.PROHIBITED,
}
_TURNS = ("Left", "Straight", "Right")
_MOST_CHANGES = 10_000


def read(root: Node, steps: range = range(0), step_s: float = 0.0) -> tuple[MapFile, Signals]:
    """Reads the map, and the lights' states during `steps`, of which the first is at time 0."""
    builder = MapBuilder()
    shape_of, broken = {}, []
    for lanelet in root.findall("lanelet"):
        left, right = points_at(lanelet, "leftBound/point"), points_at(lanelet, "rightBound/point")
        if min(len(left), len(right)) < 2:
            broken.append(f"lanelet {lanelet.get('id')} lacks a bound")
        elif (shape := _add_lanelet(builder, lanelet, left, right)) is not None:
            shape_of[lanelet.attrib["id"]] = shape

    turn_of = {
        successor.attrib["ref"]: turn.lower()
        for turn in _TURNS
        for successor in root.findall(f"intersection/incoming/successors{turn}")
    }
    governed = {ref: light for ref, light in _governed(root, turn_of) if ref in shape_of}
    builder.infer_connections()
    builder.mark_connections([shape_of[ref] for ref in (*turn_of, *governed) if ref in shape_of])
    signals = Signals.from_rows(
        (shape_of[ref], (step - steps.start) * step_s, state)
        for ref, light in governed.items()
        for step, state in (_changes(light, steps) if steps else ())
    )
    frame = _frame(root)
    to_degrees = frame.to_degrees if frame else None
    return MapFile(builder.build(), to_degrees, notes=left_out("lanelet", broken)), signals


def _frame(root: Node) -> Projected | None:
    """Returns the scenario's frame. The schema leaves open how a rotation or a scaling applies."""
    crs = root.findtext("location/geoTransformation/geoReference", "").strip()
    step = "location/geoTransformation/additionalTransformation/{}".format
    x, y = (float(root.findtext(step(f"{axis}Translation"), "0")) for axis in "xy")
    turn_rad = float(root.findtext(step("zRotation"), "0"))
    scale = float(root.findtext(step("scaling"), "1"))
    return Projected.stated(crs, (x, y)) if crs and (turn_rad, scale) == (0, 1) else None


def _add_lanelet(
    builder: MapBuilder, lanelet: Node, left: FloatArray, right: FloatArray
) -> int | None:
    """Adds a lanelet's shapes, and returns the index of its centre line if cars may use it."""
    types, one_way, both_ways = (
        {(node.text or "").strip() for node in lanelet.findall(tag)}
        for tag in ("laneletType", "userOneWay", "userBidirectional")
    )
    if "crosswalk" in types:
        builder.add_area(Element.CROSSWALK, left, right)
    if types & _OFF_THE_ROAD:
        return None

    builder.add_area(Element.ROAD, left, right)
    for bound, points in (("leftBound", left), ("rightBound", right)):
        if (paint := _paint(lanelet.findtext(f"{bound}/lineMarking", ""))) is not None:
            builder.add(paint, points)
    if lanelet.find("stopLine") is not None:
        points = points_at(lanelet, "stopLine/point")
        builder.add(Element.STOP_LINE, points if len(points) else np.stack([left[-1], right[-1]]))
    users = one_way | both_ways
    if types & _NOT_FOR_DRIVING or not (users & _CARS if users else not types & _FOR_BUSES):
        return None
    kind = Element.CONNECTION if "intersection" in types else Element.LANE
    centre = (left + right) / 2 if len(left) == len(right) else centre_line(left, right)
    heights_m = [float(node.text or "nan") for node in lanelet.findall("leftBound/point/z")]
    shape = builder.add(kind, centre, heights_m)
    if both_ways & _CARS:
        builder.add(kind, centre[::-1], heights_m)
    return shape


def _paint(marking: str) -> Element | None:
    if "curb" in marking:
        return Element.ROAD_EDGE
    if "solid" in marking:
        return Element.SOLID_LINE
    return Element.DASHED_LINE if "dashed" in marking else None


def _governed(root: Node, turn_of: dict[str, str]) -> Iterator[tuple[str, Node]]:
    """Yields (lanelet id, light). A light stands at a lanelet's end and governs its successors.

    An arrow comes after a light for all directions, which it overrides.
    """
    lights = {light.attrib["id"]: light for light in root.findall("trafficLight")}
    for lanelet in root.findall("lanelet"):
        refs = sorted({node.attrib["ref"] for node in lanelet.iter("trafficLightRef")})
        here = [lights[ref] for ref in refs if ref in lights]
        for light in sorted(here, key=lambda light: _direction(light) != "all"):
            for successor in lanelet.findall("successor"):
                ref = successor.attrib["ref"]
                if _direction(light) == "all" or turn_of.get(ref, "") in _direction(light):
                    yield ref, light


def _direction(light: Node) -> str:
    return light.findtext("direction", "all").lower()


def _changes(light: Node, steps: range) -> Iterator[tuple[float, Light]]:
    """Yields (step, state) from the first step on. A cycle begins at its `timeOffset`."""
    phases = [
        (number(phase, "duration"), _LIGHTS.get(phase.findtext("color", ""), Light.UNKNOWN))
        for phase in light.findall("cycle/cycleElement")
    ]
    phases = [(duration, state) for duration, state in phases if duration > 0]
    if not phases or light.findtext("active", "true") in ("false", "0"):
        return
    offset = float(light.findtext("cycle/timeOffset", "0"))
    start = steps.start - (steps.start - offset) % sum(duration for duration, _ in phases)
    for duration, state in itertools.islice(itertools.cycle(phases), _MOST_CHANGES):
        if start >= steps.stop:
            return
        if start + duration > steps.start:
            yield max(start, steps.start), state
        start += duration
    raise ValueError(f"traffic light {light.get('id')} changes over {_MOST_CHANGES:,} times")


def points_at(node: Node, path: str) -> FloatArray:
    """Returns [point, xy] the points at `path` below `node`."""
    points = [(number(point, "x"), number(point, "y")) for point in node.findall(path)]
    return np.array(points).reshape(-1, 2)

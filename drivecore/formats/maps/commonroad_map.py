"""The lanelets and traffic lights of a CommonRoad scenario."""

import itertools
from collections.abc import Iterator

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.common.xml_file import Node, number
from drivecore.formats.maps.map_builder import MapBuilder, centre_line
from drivecore.roadmap import Element, Light, RoadMap, Signals

_OFF_THE_ROAD = {"sidewalk", "bicycleLane", "crosswalk"}
_NOT_FOR_DRIVING = {"shoulder", "parking", "border", "restricted", "restricted_area"}
_LIGHTS = {
    "green": Light.PERMITTED,
    "yellow": Light.YIELD,
    "red": Light.PROHIBITED,
    "redYellow": Light.PROHIBITED,
}
_TURNS = ("Left", "Straight", "Right")
_MOST_CHANGES = 10_000


def read(root: Node, steps: range, step_s: float) -> tuple[RoadMap, Signals]:
    """Reads the map, and the lights' states during `steps`, of which the first is at time 0."""
    builder = MapBuilder()
    shape_of = {}
    for lanelet in root.findall("lanelet"):
        if (shape := _add_lanelet(builder, lanelet)) is not None:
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
        for step, state in _changes(light, steps)
    )
    return builder.build(), signals


def _add_lanelet(builder: MapBuilder, lanelet: Node) -> int | None:
    """Adds a lanelet's shapes, and returns the index of its centre line if cars may use it."""
    left, right = _xy(lanelet, "leftBound/point"), _xy(lanelet, "rightBound/point")
    if min(len(left), len(right)) < 2:
        raise ValueError(f"lanelet {lanelet.get('id')} lacks a bound")
    types = {node.text for node in lanelet.findall("laneletType")}
    if "crosswalk" in types:
        builder.add_area(Element.CROSSWALK, left, right)
    if types & _OFF_THE_ROAD:
        return None

    builder.add_area(Element.ROAD, left, right)
    for bound, points in (("leftBound", left), ("rightBound", right)):
        if (paint := _paint(lanelet.findtext(f"{bound}/lineMarking", ""))) is not None:
            builder.add(paint, points)
    if lanelet.find("stopLine") is not None:
        points = _xy(lanelet, "stopLine/point")
        builder.add(Element.STOP_LINE, points if len(points) else np.stack([left[-1], right[-1]]))
    if types & _NOT_FOR_DRIVING:
        return None
    paired = len(left) == len(right)
    return builder.add(Element.LANE, (left + right) / 2 if paired else centre_line(left, right))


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


def _xy(node: Node, path: str) -> FloatArray:
    points = [(number(point, "x"), number(point, "y")) for point in node.findall(path)]
    return np.array(points).reshape(-1, 2)

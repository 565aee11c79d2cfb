"""The map features and traffic lights of a Waymo `Scenario`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.maps.map_builder import MapBuilder
from drivecore.roadmap import Element, Light, RoadMap, Signals

_LANE_WIDTH_M = 3.7  # The dataset has no lane extents, so all lanes get a US lane's 12 feet.
_BIKE_LANE = 3
_PAINT = {
    1: Element.DASHED_LINE,
    **dict.fromkeys((2, 3), Element.SOLID_LINE),
    **dict.fromkeys((4, 5, 6, 7, 8), Element.YELLOW_LINE),
}
_LIGHTS = {
    **dict.fromkeys((1, 4), Light.PROHIBITED),
    **dict.fromkeys((2, 5, 7, 8), Light.YIELD),  # Amber, and flashing red or amber.
    **dict.fromkeys((3, 6), Light.PERMITTED),
}


def read(scenario: Any, time_s: FloatArray) -> tuple[RoadMap, Signals]:
    """Reads a scenario's map, and its lights at `time_s`, [step] on the scene's clock."""
    builder = MapBuilder()
    shape_of: dict[int, int] = {}
    stops: dict[int, Any] = {}
    for feature in scenario.map_features:
        if feature.HasField("lane") and feature.lane.type != _BIKE_LANE:
            if (shape := _add_lane(builder, feature.lane)) is not None:
                shape_of[feature.id] = shape
        elif feature.road_line.type in _PAINT:
            builder.add(_PAINT[feature.road_line.type], _xy(feature.road_line.polyline))
        elif feature.HasField("road_edge"):
            builder.add(Element.ROAD_EDGE, _xy(feature.road_edge.polyline))
        elif feature.HasField("crosswalk"):
            builder.add(Element.CROSSWALK, _xy(feature.crosswalk.polygon))
        elif feature.HasField("driveway"):
            builder.add(Element.ROAD, _xy(feature.driveway.polygon))
        elif feature.HasField("stop_sign"):
            stops |= dict.fromkeys(feature.stop_sign.lane, feature.stop_sign.position)
    builder.infer_connections()
    # Lights add nothing to the map: one first seen after the present would leak the future.
    for lane in sorted(stops.keys() & shape_of.keys()):
        _add_stop_line(builder, builder.points(shape_of[lane]), stops[lane])
    return builder.build(), Signals.from_rows(_changes(scenario, time_s, shape_of))


def _add_lane(builder: MapBuilder, lane: Any) -> int | None:
    centre = _xy(lane.polyline)
    kind = Element.CONNECTION if lane.interpolating else Element.LANE
    shape = builder.add(kind, centre, heights_m=[point.z for point in lane.polyline])
    if shape is not None:
        builder.add_strip(Element.ROAD, centre, _LANE_WIDTH_M)
    return shape


def _add_stop_line(builder: MapBuilder, centre: FloatArray, sign: Any) -> None:
    """Adds a line across the end of a lane that is nearer to its stop sign."""
    end, inner = min(centre[:2], centre[:-3:-1], key=lambda at: np.hypot(*at[0] - (sign.x, sign.y)))
    builder.add_stop_line(end, inner, _LANE_WIDTH_M)


def _changes(
    scenario: Any, time_s: FloatArray, shape_of: dict[int, int]
) -> Iterable[tuple[int, float, Light]]:
    """Yields (shape, time, state). A light that drops out of view becomes unknown."""
    before: dict[int, Light] = {}
    for when_s, step in zip(time_s.tolist(), scenario.dynamic_map_states, strict=False):
        now = {shape: Light.UNKNOWN for shape, state in before.items() if state != Light.UNKNOWN}
        for light in step.lane_states:
            if light.lane in shape_of:
                now[shape_of[light.lane]] = _LIGHTS.get(light.state, Light.UNKNOWN)
        yield from ((s, when_s, state) for s, state in now.items() if state != before.get(s))
        before = now


def _xy(points: Iterable[Any]) -> FloatArray:
    return np.array([(point.x, point.y) for point in points]).reshape(-1, 2)

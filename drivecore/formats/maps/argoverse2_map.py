"""Argoverse 2's maps: JSON, in the frame of a city."""

from pathlib import Path

import numpy as np

from drivecore.arrays import FloatArray
from drivecore.formats.common import json_file
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES, reading
from drivecore.formats.maps.map_builder import MapBuilder, centre_line
from drivecore.roadmap import Element, RoadMap


def read_map(path: Path) -> RoadMap:
    """Reads a `log_map_archive_*.json`, of a scenario or of a sensor log."""
    with reading(path, MAX_DOCUMENT_BYTES):
        archive = json_file.load(path)
        builder = MapBuilder()
        for area in archive["drivable_areas"].values():
            builder.add(Element.ROAD, _xy(area["area_boundary"]))
        for crossing in archive.get("pedestrian_crossings", {}).values():
            builder.add_area(Element.CROSSWALK, _xy(crossing["edge1"]), _xy(crossing["edge2"]))
        for lane in archive["lane_segments"].values():
            sides = {side: _xy(lane[f"{side}_lane_boundary"]) for side in ("left", "right")}
            for side, points in sides.items():
                if (paint := _paint(lane[f"{side}_lane_mark_type"])) is not None:
                    builder.add(paint, points)
            if lane["lane_type"] != "BIKE":
                builder.add(
                    Element.CONNECTION if lane["is_intersection"] else Element.LANE,
                    _xy(lane["centerline"]) if "centerline" in lane else centre_line(**sides),
                )
        return builder.build()


def _paint(mark_type: str) -> Element | None:
    if "YELLOW" in mark_type:
        return Element.YELLOW_LINE
    if "SOLID" in mark_type:
        return Element.SOLID_LINE
    return Element.DASHED_LINE if "DASH" in mark_type else None


def _xy(points: list[dict[str, float]]) -> FloatArray:
    return np.array([(point["x"], point["y"]) for point in points], np.float64).reshape(-1, 2)

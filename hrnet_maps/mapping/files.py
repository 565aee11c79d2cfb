"""Writes the map of a drive: for Lanelet2, as GeoJSON and as a picture."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from drivecore import storage
from drivecore.errors import InputError
from drivecore.formats.common.crs import Georeference
from drivecore.formats.common.guards import one_line
from drivecore.formats.lidar import geojson
from drivecore.formats.maps import lanelet2_writer
from drivecore.geometry import arc_length
from drivecore.lanemap import LaneMap, Line
from hrnet_maps.mapping.backdrop import Backdrop
from hrnet_maps.mapping.drives import Drive, FolderDrive

_NAME_PARTS = 4  # As in Argoverse 2's `val/<log>/sensors/lidar`.
_LOCAL_NOTE = "Coordinates are metres in the frame of the drive's poses, and not degrees."
# GeoJSON's first edition could name a system. GDAL still obeys it, and so does every GIS on top.
_LOCAL_CRS = (
    'LOCAL_CS["Metres in the frame of the poses",UNIT["metre",1],AXIS["x",EAST],AXIS["y",NORTH]]'
)

log = logging.getLogger(__name__)


class MapFiles:
    """The files of one drive's map. What would spoil them is refused before any tracing.

    Args:
        stem: Their path, without a suffix.
        drive: What is mapped.
        crs: Of the poses, if known. It wins over the drive's own.
        edges: Whether the GeoJSON file has the road's edges too.
    """

    def __init__(self, stem: Path, drive: Drive, crs: str, edges: bool) -> None:
        self._stem, self._drive, self._edges = stem, drive, edges
        self._name = _name_of(drive.path)
        self._place = Georeference(crs or drive.crs) if crs or drive.crs else None
        if self._place and drive.positions is not None:
            self._place.check(drive.positions[:, :2])
        for path, name in drive.names.items() if isinstance(drive, FolderDrive) else ():
            if name == stem.name:
                raise InputError(path, f"would share {name}.geojson with the map; rename it")
        storage.claim(stem.parent, [f"{stem.name}.png", f"{stem.name}.osm"])
        geojson.require_replaceable(stem.with_suffix(".geojson"))

    def write(self, lane_map: LaneMap, backdrop: Backdrop) -> None:
        """Writes the three files, and says what was inferred."""
        from drivecore import images  # Matplotlib is slow to import.
        from hrnet_maps.plots.world import world_figure

        if self._place:
            self._place.check(lane_map.path[:, :2])
        self._write_geojson(lane_map.lines if self._edges else lane_map.painted)
        lanelet2_writer.write(self._stem.with_suffix(".osm"), lane_map, self._name, self._place)
        picture = world_figure(lane_map, backdrop, self._name)
        images.save_png(picture, self._stem.with_suffix(".png"))
        log.info("Mapped %s in %s.osm: %s", self._name, self._stem.name, summary(lane_map))
        if not self._place:
            log.info("%s With --crs, the map is in WGS84.", _LOCAL_NOTE)

    def _write_geojson(self, lines: list[Line]) -> None:
        about: dict[str, Any] = {"drive": self._name, "poses": self._drive.posed_by}
        if not self._place:
            about |= {
                "note": _LOCAL_NOTE,
                "crs": {"type": "name", "properties": {"name": _LOCAL_CRS}},
            }
        features = [self._feature(number, line) for number, line in enumerate(lines, 1)]
        frame: geojson.Frame = "wgs84" if self._place else "world"
        path = self._stem.with_suffix(".geojson")
        geojson.write_features(path, features, frame, "model", self._edges, about)

    def _feature(self, number: int, line: Line) -> dict[str, Any]:
        xy = line.xyz[:, :2]
        xy = self._place.to_wgs84(xy).round(9) if self._place else xy.round(3)
        properties: dict[str, Any] = {"id": number, "type": line.type}
        properties["confidence"] = round(line.confidence, 4)
        properties |= {"types": line.types} if len(set(line.types)) > 1 else {}
        coordinates = np.column_stack([xy, line.xyz[:, 2].round(3)]).tolist()
        return {
            "type": "Feature",
            "id": number,
            "properties": properties | {"seen": line.seen.tolist()},
            "geometry": {"type": "LineString", "coordinates": coordinates},
        }


def _name_of(path: Path) -> str:
    """Returns the end of a drive's path, which tells it from others and gives no home away."""
    path = path.resolve() if path.name in ("", "..") else path
    root = Path.home() if Path.home() in path.parents else path.anchor
    return one_line("/".join(path.relative_to(root).parts[-_NAME_PARTS:]))


def summary(lane_map: LaneMap) -> str:
    """Says what a map holds, and how much of it was inferred."""
    painted, lanelets = len(lane_map.painted), lane_map.lanelets
    lines = f"{painted} painted lines, {len(lane_map.lines) - painted} road edges"
    if not lanelets:
        return f"{lines} and no lane."
    lengths_m = np.array([arc_length(lanelet.left.xyz)[-1] for lanelet in lanelets])
    marked, driven = np.average([(one.is_marked, one.driven) for one in lanelets], 0, lengths_m)
    return (
        f"{lines} and {lengths_m.sum():,.0f} m of lane in {len(lanelets)} lanelets. "
        f"Inferred: a side of {1 - marked:.0%} of it, and the direction of {1 - driven:.0%}."
    )

"""What highD, inD, rounD and exiD keep beside their tracks: classes, the frame rate, the place."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drivecore import accounts
from drivecore.formats.common import gzip_file
from drivecore.formats.common.guards import MAX_DOCUMENT_BYTES, reading
from drivecore.formats.maps.projections import utm_zone
from drivecore.formats.tracks import layouts, table_reader
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.formats.tracks.csv_table import CsvFile
from drivecore.formats.tracks.layouts import TableLayout
from drivecore.formats.tracks.table import Table
from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene

# highD films about 420 m of straight motorway from x = 0, and forecasts run on beyond it.
_MOTORWAY_X_M = (-300.0, 720.0)
_ORIGIN = ("lonlocation", "latlocation", "xutmorigin", "yutmorigin")


def companions(path: Path) -> list[Path]:
    """Returns those of a recording's two tables of metadata that exist."""
    return [found for kind in ("tracks", "recording") if (found := _meta(path, kind))]


def is_highd(table: Table, path: Path) -> bool:
    """Returns whether a table is highD's. Trackers of images write its first columns too."""
    marks = table.has(["xvelocity", "laneid"]) or companions(path)
    return table.has(layouts.HIGHD.signature) and bool(marks)


def read_scenes(
    table: Table, layout: TableLayout, options: CsvOptions, path: Path, name: str
) -> Iterator[Scene]:
    """Yields the scene of a recording, in the file's own frame."""
    if meta := _meta(path, "tracks"):
        layout = dataclasses.replace(layout, class_of_id=_read_classes(meta))
    elif table.has(["class"]):
        layout = layout.with_options(class_column="class")
    elif layout is layouts.IND and not (options.class_column or options.default_class):
        raise ValueError("has no NN_tracksMeta.csv beside it for the classes; see --default_class")
    place, road_map = "", RoadMap.from_shapes()
    if meta := _meta(path, "recording"):
        with reading(meta, MAX_DOCUMENT_BYTES):
            file = CsvFile.open(meta, ["framerate"])
            facts = {key: file.first_cell(key).strip() for key in file.columns if key}
            rate_hz = _number(facts["framerate"])
            if not 1 <= rate_hz <= 1000:
                raise ValueError(f"has a frameRate of {rate_hz}")
            layout = layout.with_options(frame_rate_hz=rate_hz, crs=_crs(facts))
            place = f"{layout.name} location {facts.get('locationid', '')}"
            if "upperlanemarkings" in facts:
                road_map = _motorway(facts["upperlanemarkings"], facts["lowerlanemarkings"])
    elif not options.frame_rate_hz:
        accounts.remark("there is no NN_recordingMeta.csv, so frames are taken to come at 25 Hz")
    for scene in table_reader.scenes_of(table_reader.read_rows(table, layout, options, name), name):
        yield dataclasses.replace(scene, road_map=road_map, place=place)


def _meta(path: Path, kind: str) -> Path | None:
    if not (found := re.fullmatch(r"(.*)tracks", gzip_file.plain_name(path).stem)):
        return None
    names = (f"{found[1]}{kind}Meta.csv{packed}" for packed in ("", gzip_file.SUFFIX))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def _read_classes(path: Path) -> dict[str, str]:
    with reading(path, MAX_DOCUMENT_BYTES):
        file = CsvFile.open(path, ["trackid", "class"], ["id", "class"])
        names = ["trackid" if file.has(["trackid"]) else "id", "class"]
        found = (column.as_whole_numbers() for column in file.read(names, [])[0].values())
        ids, classes = (column.names[column.index].tolist() for column in found)
        return dict(zip(ids, classes, strict=True))


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _crs(facts: dict[str, str]) -> str | None:
    """Returns the UTM zone of the location, with its origin moved to the recording's."""
    if not all(facts.get(key) for key in _ORIGIN):
        return None
    lon, lat, east_m, north_m = (_number(facts[key]) for key in _ORIGIN)
    if not np.isfinite([lon, lat, east_m, north_m]).all():
        raise ValueError("has an origin that is not finite")
    meridian = 6 * (int(utm_zone(lon, lat)[-2:]) - 1) - 177
    return (
        f"+proj=tmerc +lon_0={meridian} +k=0.9996 +x_0={500_000 - east_m} +y_0={-north_m} "
        "+datum=WGS84 +units=m"
    )


def _motorway(upper: str, lower: str) -> RoadMap:
    """Draws lanes from the y of their markings. The upper carriageway runs towards -x."""
    shapes = []
    for markings, x in ((upper, _MOTORWAY_X_M[::-1]), (lower, _MOTORWAY_X_M)):
        ys = sorted(map(_number, markings.split(";")))
        lines = [np.column_stack([x, [y, y]]) for y in ys]
        shapes.append((Element.ROAD, np.concatenate([lines[0], lines[-1][::-1]])))
        shapes += [(Element.LANE, (a + b) / 2) for a, b in itertools.pairwise(lines)]
        shapes += [(Element.DASHED_LINE, line) for line in lines[1:-1]]
        shapes += [(Element.SOLID_LINE, line) for line in (lines[0], lines[-1])]
    return RoadMap.from_shapes(shapes)

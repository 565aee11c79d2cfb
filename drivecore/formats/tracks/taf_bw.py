"""What TAF-BW adds to the INTERACTION layout: a map origin, and traffic lights."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from drivecore.arrays import FloatArray, IntArray
from drivecore.formats.common import xml_file
from drivecore.formats.common.guards import MAX_CSV_BYTES, MAX_DOCUMENT_BYTES, reading
from drivecore.formats.maps.projections import ScaledMercator
from drivecore.formats.tracks.csv_table import CsvFile
from drivecore.roadmap import CENTRE_LINES, Light, RoadMap, Signals

# The states of SAE J2735. These recordings call every green permissive, protected or not.
_LIGHTS = {
    "stop_and_remain": Light.PROHIBITED,
    "pre_movement": Light.PROHIBITED,
    "permissive_movement_allowed": Light.PERMITTED,
    "protected_movement_allowed": Light.PERMITTED,
    "permissive_clearance": Light.YIELD,
    "protected_clearance": Light.YIELD,
    "stop_then_proceed": Light.YIELD,
    "caution_conflicting_traffic": Light.YIELD,
}
# The KML and the Lanelet2 map are drawn separately, and agree best at the stop lines.
_ENTRY_REACH_M = 2.5
_EXIT_REACH_M = 8.0


def read_origin(path: Path, number: str) -> ScaledMercator:
    """Returns the projection of one recording in `meta_data.csv`, else of the first."""
    with reading(path, MAX_CSV_BYTES):
        file = CsvFile.open(path, ("originlon", "originlat"))
        labels, numbers = file.read(["id"] if file.has(["id"]) else [], ["originlon", "originlat"])
        origins = np.stack([numbers["originlon"], numbers["originlat"]], axis=-1)
        usable = (np.abs(origins) < (360, 90)).all(axis=1)
        if labels:
            own = np.char.lstrip(labels["id"].names, "0")[labels["id"].index] == number.lstrip("0")
            usable = usable & own if (usable & own).any() else usable
        if not usable.any():
            raise ValueError("has no row with an originLat and an originLon in degrees")
        return ScaledMercator(*origins[usable][0].tolist())


def read_signal_groups(path: Path, origin: ScaledMercator, road_map: RoadMap) -> dict[int, str]:
    """Returns the signal group of each governed centre line, by its index in `road_map`.

    A centre line takes the group of the movement whose two ends it passes most closely, in order.
    """
    shapes = np.flatnonzero(np.isin(road_map.kinds, CENTRE_LINES)).tolist()
    lines = np.array([shapely.linestrings(road_map.points(shape)) for shape in shapes], np.object_)
    matches = []
    with reading(path, MAX_DOCUMENT_BYTES):
        for group, ends in _movements(path, origin):
            points = shapely.points(ends)[:, None]
            entry_m, exit_m = shapely.distance(lines, points)
            (progress_m,) = np.diff(shapely.line_locate_point(lines, points), axis=0)
            # Pedestrians' movements pass near centre lines too, but across them.
            along = progress_m > 0.7 * np.hypot(*ends[1] - ends[0])
            near = along & (entry_m < _ENTRY_REACH_M) & (exit_m < _EXIT_REACH_M)
            matches += [(entry_m[i] + exit_m[i], shapes[i], group) for i in near.nonzero()[0]]
    return {shape: group for _, shape, group in sorted(matches, reverse=True)}


def _movements(path: Path, origin: ScaledMercator) -> Iterator[tuple[str, FloatArray]]:
    """Yields (signal group, [(entry, exit), xy]). Lanes are drawn from the junction outwards."""
    mouths, movements = {}, []
    for lane in xml_file.parse(path, "kml").iter("Placemark"):
        data = {node.get("name"): node.findtext("value", "") for node in lane.iter("Data")}
        coordinates = lane.findtext("LineString/coordinates", "").split()
        if not coordinates or "Source" not in data:
            continue
        source = data["Source"].strip()
        mouths[source] = np.array(coordinates[0].split(",")[:2], np.float64)
        if not (np.abs(mouths[source]) < (180, 90)).all():
            raise ValueError(f"lane {source} does not begin at a longitude and a latitude")
        sinks, groups = (data.get(name, "").split(",") for name in ("Sink", "SignalGroup"))
        movements += [(source, s.strip(), g.strip()) for s, g in zip(sinks, groups, strict=False)]
    for source, sink, group in movements:
        if group and sink in mouths:
            yield group, origin.from_degrees(np.stack([mouths[source], mouths[sink]]))


def read_signals(path: Path, groups: dict[int, str], start_ms: float) -> Signals:
    """Reads `signal_phases_NNN.csv`, onto a clock that starts at `start_ms`."""
    with reading(path, MAX_CSV_BYTES):
        file = CsvFile.open(path, ("signal_group_id", "timestamp_ms", "movement_state"))
        if file.is_empty:
            return Signals.from_rows()
        labels, numbers = file.read(["signal_group_id", "movement_state"], ["timestamp_ms"])
        ids, time_s = labels["signal_group_id"], (numbers["timestamp_ms"] - start_ms) / 1000
        states = labels["movement_state"].translate(_LIGHTS, Light.UNKNOWN)

        def changes(group: str) -> IntArray:
            rows = np.flatnonzero((ids.names == group)[ids.index] & np.isfinite(time_s))
            rows = rows[np.lexsort((states[rows], time_s[rows]))]
            return rows[np.diff(states[rows].astype(int), prepend=-1) != 0]

        return Signals.from_rows(
            (shape, time_s[row], states[row])
            for shape, group in groups.items()
            for row in changes(group)
        )

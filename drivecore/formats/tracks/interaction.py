"""Tracks in the INTERACTION layout: whole recordings, TAF-BW's, and the challenge's cases."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from drivecore.arrays import Arrays, IntArray, StrArray
from drivecore.formats.common.guards import MAX_CSV_BYTES, reading
from drivecore.formats.maps.choice import MapChoice
from drivecore.formats.tracks import rows, taf_bw
from drivecore.formats.tracks.csv_table import CsvFile, Labels
from drivecore.formats.tracks.interaction_layout import Layout
from drivecore.formats.tracks.plausibility import check_units
from drivecore.scene import SAME_TIME_S, AgentClass, Scene, Tracks

COLUMNS = ("track_id", "timestamp_ms", "agent_type", "x", "y")

_OPTIONAL = ("psi_rad", "vx", "vy", "length", "width", "case_id", "track_to_predict")
_CASE_PRESENT_S = 0.9  # The tenth frame.
_CASE_FRAMES = 40


def recognises(file: CsvFile, layout: Layout | None) -> bool:
    """Returns whether a file is in this layout. Its basic columns are also a plain CSV's."""
    if not file.has(COLUMNS):
        return False
    if file.has(["case_id"]):
        return True
    return layout is not None and bool(layout.files or (layout.number and file.has(["frame_id"])))


def read_scenes(file: CsvFile, layout: Layout, maps: MapChoice) -> Iterator[Scene]:
    """Yields a recording as one scene, or a scene for each case of a challenge file."""
    ids, table = _read_rows(file)
    if layout.pedestrians:
        with reading(layout.pedestrians, MAX_CSV_BYTES):
            walkers = CsvFile.open(layout.pedestrians, COLUMNS)
            if not walkers.is_empty:
                ids, table = _merged(ids, table, *_read_rows(walkers))

    has_cases = file.has(["case_id"])
    origin = taf_bw.read_origin(layout.metadata, layout.number) if layout.metadata else None
    if origin or not (layout.road_map or has_cases):
        # TAF-BW's headings can point backwards, and a file on its own may be one of TAF-BW's.
        table["psi_rad"] = np.full(len(table["x"]), np.nan)
    maps.set_site(layout.road_map, origin)

    scene_id = f"{layout.site}/{file.path.stem}"
    if has_cases:
        for case, indices in _cases(table):
            tracks = _tracks(ids, {name: column[indices] for name, column in table.items()})
            if not file.has(["track_to_predict"]):
                tracks = _with_whole_tracks_marked(tracks)
            whole = tracks.end_s.max() > _CASE_PRESENT_S - SAME_TIME_S
            present_s = _CASE_PRESENT_S if whole else None
            yield Scene(f"{scene_id}/{case}", tracks, present_s=present_s, place=layout.site)
        return

    scene = Scene(scene_id, _tracks(ids, table), place=layout.site)
    if origin and layout.phases and layout.signal_map and (road_map := maps.road_map_for(scene)):
        seen = np.isfinite(table["timestamp_ms"] + table["x"] + table["y"])
        groups = taf_bw.read_signal_groups(layout.signal_map, origin, road_map)
        signals = taf_bw.read_signals(layout.phases, groups, table["timestamp_ms"][seen].min())
        scene = dataclasses.replace(scene, road_map=road_map, signals=signals)
    yield scene


def _read_rows(file: CsvFile) -> tuple[StrArray, Arrays]:
    """Returns [track] ids, and [row] columns by name. A column that the file lacks is NaN."""
    optional = [name for name in _OPTIONAL if file.has([name])]
    labels, numbers = file.read(["track_id", "agent_type"], ["timestamp_ms", "x", "y", *optional])
    table: Arrays = dict.fromkeys(_OPTIONAL, np.broadcast_to(np.nan, len(numbers["x"])))
    table |= numbers
    table["track"] = labels["track_id"].index
    table["class"] = rows.classes_of(labels["agent_type"], file.path)
    return labels["track_id"].names, table


def _merged(
    ids: StrArray, table: Arrays, walker_ids: StrArray, walkers: Arrays
) -> tuple[StrArray, Arrays]:
    """Appends the pedestrians. One who has a vehicle's id gets the usual prefix, "P"."""
    taken = set(ids) - {""}
    renamed = [f"P{name}" if name in taken else name for name in walker_ids]
    names, index = np.unique([*ids, *renamed], return_inverse=True)
    table["track"], walkers["track"] = index[table["track"]], index[len(ids) + walkers["track"]]
    return names, {name: np.concatenate([table[name], walkers[name]]) for name in table}


def _cases(table: Arrays) -> Iterator[tuple[str, IntArray]]:
    """Yields each case's id and its rows. The files spell case 7 as "7.0"."""
    seen = np.flatnonzero(np.isfinite(table["x"]))
    cases = table["case_id"][seen]
    if not len(seen) or not np.isfinite(cases).all():
        raise ValueError("needs a case_id and a position in its rows")
    order = np.argsort(cases, kind="stable")
    values, starts = np.unique(cases[order], return_index=True)
    for value, indices in zip(values, np.split(seen[order], starts[1:]), strict=True):
        yield np.format_float_positional(value, trim="-"), indices


def _tracks(ids: StrArray, table: Arrays) -> Tracks:
    tracks = rows.tracks_of(
        Labels(ids, table["track"]),
        rows.elapsed(table["timestamp_ms"]) / 1000,
        np.stack([table["x"], table["y"]], axis=-1),
        classes=table["class"],
        heading_rad=rows.headings_of(table["psi_rad"]),
        speed_mps=rows.speeds_of(table["vx"], table["vy"]),
        size_m=rows.sizes_of(table["length"], table["width"]),
        marked=table["track_to_predict"] == 1,
    )
    check_units(tracks)
    return tracks


def _with_whole_tracks_marked(tracks: Tracks) -> Tracks:
    """Outside its test files, the challenge's targets are the cars seen for a whole case."""
    whole = np.diff(tracks.offsets) >= _CASE_FRAMES
    return dataclasses.replace(tracks, marked=whole & (tracks.classes == AgentClass.VEHICLE))

"""Tracks in the INTERACTION layout: whole recordings, TAF-BW's, and the challenge's cases."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drivecore.formats.common.guards import MAX_CSV_BYTES, reading
from drivecore.formats.maps.choice import MapChoice
from drivecore.formats.tracks import columns, table_reader
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.formats.tracks.interaction_layout import Layout
from drivecore.formats.tracks.layouts import INTERACTION
from drivecore.formats.tracks.rows import from_zero
from drivecore.formats.tracks.table import Table
from drivecore.scene import SAME_TIME_S, AgentClass, Scene, Tracks

_CASE_PRESENT_S = 0.9  # The tenth frame.
_CASE_FRAMES = 40


def read_scenes(
    table: Table, layout: Layout, options: CsvOptions, path: Path, maps: MapChoice
) -> Iterator[Scene]:
    """Yields a recording as one scene, or a scene for each case of a challenge file."""
    from drivecore.formats.tracks import taf_bw  # It needs shapely, and most tables do not.

    rows = table_reader.read_rows(table, INTERACTION, options, path.stem)
    if layout.pedestrians:
        with reading(layout.pedestrians, MAX_CSV_BYTES):
            if not (walkers := columns.open_csv(layout.pedestrians, options)).is_empty:
                rows = rows.joined(table_reader.read_rows(walkers, INTERACTION, options, path.stem))

    has_cases = rows.scenes is not None
    origin = taf_bw.read_origin(layout.metadata, layout.number) if layout.metadata else None
    if not options.heading_column and (origin or not (layout.road_map or has_cases)):
        # TAF-BW's headings can point backwards, and a file on its own may be one of TAF-BW's.
        rows.values.pop("heading_rad", None)
    maps.set_site(layout.road_map, origin)

    scene_id = f"{layout.site}/{path.stem}"
    if has_cases:
        for case, chosen in rows.by_scene():
            tracks = from_zero(rows.tracks(chosen))
            if not table.has(["track_to_predict"]):
                tracks = _with_whole_tracks_marked(tracks)
            whole = tracks.end_s.max() > _CASE_PRESENT_S - SAME_TIME_S
            present_s = _CASE_PRESENT_S if whole else None
            yield Scene(f"{scene_id}/{case}", tracks, present_s=present_s, place=layout.site)
        return

    scene = dataclasses.replace(rows.scene(scene_id), place=layout.site)
    if origin and layout.phases and layout.signal_map and (road_map := maps.road_map_for(scene)):
        groups = taf_bw.read_signal_groups(layout.signal_map, origin, road_map)
        signals = taf_bw.read_signals(layout.phases, groups, round(1000 * rows.start_s(scene), 3))
        scene = dataclasses.replace(scene, road_map=road_map, signals=signals)
    yield scene


def _with_whole_tracks_marked(tracks: Tracks) -> Tracks:
    """Outside its test files, the challenge's targets are the cars seen for a whole case."""
    dropped = np.bincount(tracks.dropped_tracks, minlength=len(tracks))
    whole = np.diff(tracks.offsets) + dropped >= _CASE_FRAMES
    return dataclasses.replace(tracks, marked=whole & (tracks.classes == AgentClass.VEHICLE))

"""Waymo Open Motion: TFRecord files of `Scenario` messages, with maps and lights."""

import contextlib
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from drivecore.formats.common import tfrecord
from drivecore.formats.maps import waymo_map
from drivecore.formats.tracks import rows
from drivecore.formats.tracks.waymo_schema import Scenario
from drivecore.scene import AgentClass, Scene, Tracks

_STATE_OF = operator.attrgetter(
    "center_x", "center_y", "heading", "length", "width", "velocity_x", "velocity_y"
)
_CLASSES = {1: AgentClass.VEHICLE, 2: AgentClass.PEDESTRIAN, 3: AgentClass.CYCLIST}


def read_scenes(path: Path) -> Iterator[Scene]:
    """Yields a scene for each record, as it is read."""
    for number, record in enumerate(tfrecord.records(path), start=1):
        try:
            scene = _scene(_parse(record))
        except ValueError as error:
            raise ValueError(f"record {number}: {error}") from error
        yield scene


def _parse(record: bytes) -> Any:
    with contextlib.suppress(DecodeError):
        scenario = Scenario.FromString(record)
        if scenario.scenario_id and scenario.tracks:
            return scenario
    if b"state/current/" in record or b"scenario/id" in record:
        raise ValueError("is a tf.Example; use the files of the dataset's `scenario` folder")
    raise ValueError("is not a Waymo Scenario with an id and tracks (a tf.Example is not read)")


def _scene(scenario: Any) -> Scene:
    time_s = np.array(scenario.timestamps_seconds)
    if not np.isfinite(time_s).all() or not 0 <= scenario.current_time_index < len(time_s):
        raise ValueError("its timestamps are not finite, or do not reach current_time_index")
    if any(len(track.states) > len(time_s) for track in scenario.tracks):
        raise ValueError("a track has more states than there are timestamps")
    ids = [str(track.id) for track in scenario.tracks]
    if len(set(ids)) < len(ids):
        raise ValueError("two tracks have one id")

    states = [
        (index, step, *_STATE_OF(state))
        for index, track in enumerate(scenario.tracks)
        for step, state in enumerate(track.states)
        if state.valid  # The others hold junk.
    ]
    table = np.array(states).reshape(-1, 9)
    track, step = table[:, :2].T.astype(np.int32)
    xy, (heading, length, width, vx, vy) = table[:, 2:4], table[:, 4:].T
    classes = np.array([_CLASSES.get(t.object_type, AgentClass.OTHER) for t in scenario.tracks])
    tracks = Tracks.from_rows(
        ids,
        track,
        time_s[step],
        xy,
        classes=classes[track],
        heading_rad=rows.headings_of(heading),
        speed_mps=rows.speeds_of(vx, vy),
        size_m=rows.sizes_of(length, width),
        marked=np.isin(track, [target.track_index for target in scenario.tracks_to_predict]),
        keep_speeds=True,
    )
    tracks = rows.from_zero(tracks)
    time_s -= time_s[step[np.isfinite(xy).all(axis=1)]].min()
    road_map, signals = waymo_map.read(scenario, time_s)
    present_s = float(time_s[scenario.current_time_index])
    return Scene(scenario.scenario_id.decode(), tracks, road_map, signals, present_s)

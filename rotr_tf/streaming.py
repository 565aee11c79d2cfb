"""Forecasts frame by frame, as a tracker delivers its observations."""

import dataclasses
import logging
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from drivecore import configs
from drivecore.accounts import Account
from drivecore.arrays import Arrays, StrArray
from drivecore.arrow import to_arrow
from drivecore.errors import InputError, UserError
from drivecore.formats.common.guards import blaming
from drivecore.formats.maps.choice import MapChoice
from drivecore.formats.tracks import layouts, table_reader
from drivecore.formats.tracks.arrow_table import ArrowTable, is_table
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.roadmap import Light, RoadMap, Signals
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, AgentClass, Scene, Tracks
from drivecore.storage import PathLike
from drivecore.track_window import TrackWindow
from rotr_tf.datasets import moments
from rotr_tf.forecasts import Forecasts
from rotr_tf.inputs.table import tabulate
from rotr_tf.predictions import PredictConfig
from rotr_tf.predictor import Predictor

_SOURCE = Path("observations")
_CLOCK = "time_of_the_update"
_FORECAST_OPTIONS = ("targets", "horizon_s", "step_s")

log = logging.getLogger(__name__)


class Stream:
    """Forecasts from the frames so far, as `predict` would from their recording.

    `Predictor.stream` makes one. It keeps a few seconds of each track, and forgets an id that has
    been silent for 15 s.

    Attributes:
        road_map: The map. One from a file is empty until a frame has placed it.
        account: Counts the observations that were dropped.
    """

    def __init__(
        self, predictor: Predictor, road_map: RoadMap | PathLike | None = None, **options: Any
    ) -> None:
        forecast = {name: options.pop(name, None) for name in _FORECAST_OPTIONS}
        self._config = configs.take(PredictConfig, forecast)
        self._reading = _reading(options, road_map)
        self._predictor = self._config.timed(predictor)
        self._span_s = predictor.inputs.history_s + predictor.inputs.warm_up_s + LONGEST_GAP_S
        self._window = TrackWindow(self._span_s)
        self._lights: dict[int, list[tuple[float, Light]]] = {}
        self._time_s, self._has_vehicles = -math.inf, False
        self.road_map = road_map if isinstance(road_map, RoadMap) else RoadMap.from_shapes()
        self.account = Account()
        # This also loads the kernels, so that the first frame is not late.
        lone = Scene("stream", Tracks.from_rows(["0"], [0], [0.0], [[0.0, 0.0]]), self.road_map)
        self._nobody = self._forecast(lone, 0.0).select(np.zeros(0, np.int64))

    def update(
        self, time_s: float, observations: Any, lights: Mapping[int, Light] | None = None
    ) -> Forecasts:
        """Takes one frame, and forecasts the targets that are present.

        Args:
            time_s: Seconds on any clock, later than the frame before.
            observations: A row for each road user, with the columns of a plain table: `track_id`,
                `x` and `y`, and optionally `agent_type`, `length` and `width`. A pandas or Arrow
                table, a dictionary of columns, or a list of dictionaries; it may be empty.
            lights: States by the index of their centre line in the map, as `Signals.at` gives
                them. A state holds until another is given.

        Returns:
            Forecasts, perhaps of nobody. `track_ids` names the targets, and `now_s` is `time_s`.

        Raises:
            UserError: If the time has not advanced, or the frame cannot be read as traffic.
        """
        if not self._time_s + SAME_TIME_S < (time_s := float(time_s)) < math.inf:
            cause = f"time_s={time_s:.13g} is not later than the frame before"
            raise UserError(f"{cause}; give each moment once, and start a new stream to go back")
        with blaming(_SOURCE):
            ids, values = self._read(observations)
            self._set_lights(time_s, lights or {})
            self._time_s = time_s
            tracks = self._window.add(time_s, ids, values, self.account)
        if tracks is None:
            return self._nobody
        self._has_vehicles |= AgentClass.VEHICLE in tracks.classes
        forecasts = self._forecast(self._scene_of(tracks), time_s - tracks.origin_s)
        return dataclasses.replace(forecasts, now_s=np.full(len(forecasts), time_s))

    def __repr__(self) -> str:
        return f"<Stream that holds {len(self._window):,} observations>"

    def _read(self, observations: Any) -> tuple[StrArray, Arrays]:
        if isinstance(observations, list | tuple):
            names = dict.fromkeys(name for row in observations for name in _as_row(row))
            observations = {name: [row.get(name) for row in observations] for name in names}
        if not is_table(observations):
            raise ValueError(f"is a {type(observations).__name__}, not a table or a list of rows")
        given = ArrowTable.from_memory(observations)
        if not given.rows:
            return np.empty(0, np.str_), {}
        clock = pa.chunked_array([to_arrow(np.zeros(given.rows))])
        table = ArrowTable(
            (*given.columns, _CLOCK),
            given.rows,
            lambda at: given.column_at(at) if at < len(given.columns) else clock,
        )
        noted = len(self.account.notes)
        with self.account.recording(_SOURCE):
            rows = table_reader.read_rows(table, layouts.PLAIN, self._reading, "track")
        for line in self.account.notes[noted:]:
            log.warning("%s", line)
        if "" in rows.ids.names:
            raise ValueError("has a row without a track id")
        if rows.geographic and not self._reading.crs:  # Later frames stay in the first one's zone.
            self._reading = dataclasses.replace(self._reading, crs=rows.crs)
        return rows.ids.names[rows.ids.index], rows.values

    def _set_lights(self, time_s: float, lights: Mapping[int, Light]) -> None:
        """Keeps each light's changes within the span, and the two before."""
        for shape, state in lights.items():
            if shape not in range(len(self.road_map)) or state not in list(Light):
                raise ValueError(f"light {shape!r}: {state!r} needs a shape of the map and a Light")
        for shape, state in lights.items():
            changes = self._lights.setdefault(shape, [])
            if not changes or changes[-1][1] != state:
                changes.append((time_s, state))
            while len(changes) > 2 and changes[2][0] < time_s - self._span_s:
                del changes[0]

    def _scene_of(self, tracks: Tracks) -> Scene:
        signals = Signals.from_rows(
            (shape, when_s - tracks.origin_s, state)
            for shape, changes in self._lights.items()
            for when_s, state in changes
        )
        tracks, reading = dataclasses.replace(tracks, origin_s=0.0), self._reading
        scene = Scene("stream", tracks, self.road_map, signals, geographic=bool(reading.lat_column))
        if reading.map and not len(self.road_map):
            scene = MapChoice(_SOURCE, reading).apply(scene)
            self.road_map = scene.road_map
        return scene

    def _forecast(self, scene: Scene, now_s: float) -> Forecasts:
        table, classes = tabulate([scene]), self._config.classes(self._has_vehicles)
        targets = moments.targets_at(table.tracks, 0, now_s, classes)
        return self._predictor.forecast(scene, table, targets, now_s)


def _reading(options: dict[str, Any], road_map: object) -> CsvOptions:
    """Returns how to read a frame, whose time comes apart from its table."""
    given = {name: value for name, value in options.items() if value is not None}
    if taken := {"time_column", "time_unit", "frame_rate_hz", "map"} & set(given):
        raise UserError(
            f"a stream takes no {min(taken)}: it has `road_map`, and `time_s` in seconds"
        )
    fields = {field.name for field in dataclasses.fields(CsvOptions)}
    configs.require_no_more({name: None for name in given if name not in fields}, CsvOptions)
    if isinstance(road_map, str | os.PathLike):
        given["map"] = os.fspath(road_map)
        if not Path(given["map"]).expanduser().is_file():
            raise InputError(road_map, "is given as the map, but is not a file")
    elif not isinstance(road_map, RoadMap | None):
        raise UserError(f"road_map is a {type(road_map).__name__}, not a RoadMap or a map's file")
    return CsvOptions(time_column=_CLOCK, time_unit="s", **given)


def _as_row(row: object) -> Mapping[str, Any]:
    if not isinstance(row, Mapping):
        raise ValueError("has a row that is no dictionary, such as {'track_id': 7, 'x': 0, 'y': 0}")
    return row

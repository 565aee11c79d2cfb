"""Forecasts recordings into `predictions.parquet` and pictures."""

import dataclasses
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from drivecore import bad_files, storage
from drivecore.accounts import Account
from drivecore.arrays import FloatArray
from drivecore.arrow import to_arrow
from drivecore.configs import Whole
from drivecore.errors import InputError, UserError
from drivecore.formats.scene_reader import SceneReader
from drivecore.formats.tracks import geographic
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import LONGEST_GAP_S, SAME_TIME_S, Scene
from rotr_tf import challenges
from rotr_tf.challenges import CHALLENGES, Challenge, ChallengeName
from rotr_tf.config import ClassName, Seconds
from rotr_tf.datasets import moments
from rotr_tf.forecasts import Forecasts
from rotr_tf.inputs.table import tabulate
from rotr_tf.plots.album import Album
from rotr_tf.predictor import Predictor

FORMAT_VERSION = 1
_ROWS_A_GROUP = 8192
_RECENT_FRAMES = 10
_ANIMATED_EVERY_S = 0.2

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class PredictConfig:
    """What to forecast.

    Attributes:
        now_s: Moments, in seconds after a file's earliest timestamp, or on a `Scene`'s clock.
        every_s: Or their spacing. With neither: the dataset's present, else the last timestamp.
        targets: Classes to forecast, besides the tracks that the dataset marks. By default
            vehicles, or cyclists and pedestrians if the data has neither marks nor vehicles.
        pictures: How many to draw at most.
        horizon_s: How far ahead, up to what the model has learned. By default the model's own.
        step_s: Time between the points of a forecast. By default the model's own.
        benchmark: A challenge, which decides the targets, the horizon and the step.
        tracks: Ids of the tracks that pictures are about. They are targets whatever their class.
        picture_format: Of the pictures.
        animate: Whether to draw each scene as a GIF. The moments are then 0.2 s apart by default.
    """

    now_s: tuple[float, ...] = ()
    every_s: Annotated[float, msgspec.Meta(ge=0.01, le=1e9)] | None = None
    targets: tuple[ClassName, ...] | None = None
    pictures: Whole = 20
    horizon_s: Seconds | None = None
    step_s: Seconds | None = None
    benchmark: ChallengeName | None = None
    tracks: tuple[str | int, ...] = ()
    picture_format: Literal["png", "pdf", "svg"] = "png"
    animate: bool = False

    def __post_init__(self) -> None:
        if self.now_s and self.every_s:
            raise ValueError("give now_s or every_s, not both")
        if challenge := self.challenge:
            own = {"horizon_s": challenge.horizon_s, "step_s": challenge.step_s}
            for name in ("targets", "horizon_s", "step_s", "animate"):
                if getattr(self, name) not in (None, False, own.get(name)):
                    raise ValueError(f"a benchmark has its own targets and times; leave out {name}")

    @property
    def challenge(self) -> Challenge | None:
        """The one that `benchmark` names."""
        return CHALLENGES[self.benchmark] if self.benchmark else None

    @property
    def track_ids(self) -> list[str]:
        """`tracks`, as a scene spells them."""
        return [str(track) for track in self.tracks]

    def timed(self, predictor: Predictor) -> Predictor:
        """Returns the predictor at the horizon and the step that were asked for."""
        times = self.challenge or self
        return predictor.at(times.horizon_s, times.step_s)

    def classes(self, has_vehicles: bool = True) -> tuple[str, ...]:
        """Returns the classes to forecast, in data with or without vehicles and marked tracks."""
        if self.benchmark:
            return challenges.CLASSES
        if self.targets is not None:
            return self.targets
        return ("vehicle",) if has_vehicles else moments.PEOPLE


def predict_files(
    predictor: Predictor,
    data: str | Path | SceneReader,
    out: storage.PathLike,
    config: PredictConfig | None = None,
    options: CsvOptions | None = None,
) -> list[InputError]:
    """Forecasts every scene at `data`, one at a time, and returns the errors of bad files."""
    config, folder = config or PredictConfig(), UPath(out)
    reader = data if isinstance(data, SceneReader) else SceneReader(data, options)
    album = Album(
        folder / "pictures",
        config.pictures,
        predictor.inputs.history_s,
        config.picture_format,
        config.track_ids,
        config.animate,
    )
    storage.claim(folder, [path_in(folder).name])
    forecasts = _forecast_all(predictor, reader, config)
    first = next(forecasts)
    waiting = [to_table(*first)]
    album.discard_earlier()
    album.offer(*first)
    count, unmet = len(first[1]), set(config.track_ids) - set(first[1].track_ids)
    path = path_in(folder)
    with storage.writing(path) as file, pq.ParquetWriter(file, waiting[0].schema) as writer:
        for scene, forecast in forecasts:
            if sum(map(len, waiting)) >= _ROWS_A_GROUP:
                writer.write_table(pa.concat_tables(waiting))
                waiting = []
            waiting.append(to_table(scene, forecast))
            album.offer(scene, forecast)
            count, unmet = count + len(forecast), unmet.difference(forecast.track_ids)
        writer.write_table(pa.concat_tables(waiting))
    album.flush()
    log.info("Wrote %s forecasts to %s, and %d pictures.", f"{count:,}", path, album.files)
    if unmet:
        cause = f"no track {', '.join(sorted(unmet))} is a target at the moments forecast"
        raise UserError(f"{cause}, so it is in no picture; check its id, or give --now_s")
    return reader.errors


def predict_table(predictor: Predictor, reader: SceneReader, config: PredictConfig) -> pa.Table:
    """Returns what `predict_files` would write. The reader keeps the errors of bad files."""
    return pa.concat_tables(to_table(*pair) for pair in _forecast_all(predictor, reader, config))


def path_in(folder: storage.PathLike) -> UPath:
    """Returns where the forecasts are in a folder of results."""
    return UPath(folder) / "predictions.parquet"


def to_table(scene: Scene, forecasts: Forecasts) -> pa.Table:
    """Returns the rows of `predictions.parquet`: one for each target and mode."""
    targets, modes, steps, _ = forecasts.xy.shape
    offsets = to_arrow(np.arange(targets * modes + 1, dtype=np.int32) * steps)
    series = {
        "t_s": np.tile(forecasts.t_s, targets * modes),
        "x": forecasts.xy[..., 0],
        "y": forecasts.xy[..., 1],
    }
    if scene.geographic:
        series["lon"], series["lat"] = np.moveaxis(
            geographic.to_lon_lat(forecasts.xy, scene.crs), -1, 0
        )
    if forecasts.covariance is not None:
        sigma_x, sigma_y = (np.sqrt(forecasts.covariance[..., axis, axis]) for axis in (0, 1))
        rho = forecasts.covariance[..., 0, 1] / (sigma_x * sigma_y)
        series |= {"sigma_x": sigma_x, "sigma_y": sigma_y, "rho": rho}
    columns = {
        "scene_id": np.full(targets * modes, scene.scene_id),
        "track_id": np.repeat(forecasts.track_ids, modes),
        "now_s": np.repeat(forecasts.now_s + scene.origin_s, modes),
        "mode": np.tile(np.arange(modes), targets),
        "probability": forecasts.probability.ravel(),
    }
    arrays = [to_arrow(values) for values in columns.values()]
    arrays += [pa.ListArray.from_arrays(offsets, to_arrow(v.ravel())) for v in series.values()]
    return pa.Table.from_arrays(
        arrays, [*columns, *series], metadata={"format_version": str(FORMAT_VERSION)}
    )


def read_predictions(path: storage.PathLike) -> pa.Table:
    """Returns the rows of a `predictions.parquet`, unless it is from a later release."""
    try:
        with UPath(path).open("rb") as file:
            table = pq.ParquetFile(file).read()
        version = int(table.schema.metadata[b"format_version"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(path, "cannot be read, or was not written by `rotr predict`") from error
    storage.require_version(path, version, FORMAT_VERSION)
    return table


def _forecast_all(
    predictor: Predictor, reader: SceneReader, config: PredictConfig
) -> Iterator[tuple[Scene, Forecasts]]:
    """Yields forecasts that have a target, and raises if there are none. Then logs the account."""
    predictor, classes = config.timed(predictor), config.classes()
    forecasts = _forecast_classes(predictor, reader, config, classes)
    first = next(forecasts, None)
    if first is None and classes != (classes := config.classes(reader.has_vehicles)):
        reader.rewind()
        forecasts = _forecast_classes(predictor, reader, config, classes)
        first = next(forecasts, None)
    if first is not None:
        yield first
        yield from forecasts
    reader.account.log()
    if first is None:
        nobody = InputError(reader.path, f"{_nobody(classes)}; --targets chooses other classes")
        raise bad_files.nothing_usable(reader.path, reader.errors or [nobody])


def _forecast_classes(
    predictor: Predictor, reader: SceneReader, config: PredictConfig, classes: tuple[str, ...]
) -> Iterator[tuple[Scene, Forecasts]]:
    in_degrees: bool | None = None
    for path, scene in reader:
        try:
            if in_degrees not in (None, scene.geographic):
                cause = "only some recordings have latitudes and longitudes; give those separately"
                raise InputError(path, cause)
            if config.challenge and not config.challenge.owns(scene.tracks):
                reader.account.note(config.challenge.disclaimer)
            found, times_s = False, _times(path, scene, config, reader.account)
            for forecast in _forecast_scene(predictor, scene.from_zero(), times_s, config, classes):
                if not np.isfinite(forecast.xy).all():
                    cause = f"gives no finite forecast at {forecast.now_s[0]:g} s"
                    raise InputError(path, f"{cause}; check its positions")
                if len(forecast):
                    found, in_degrees = True, scene.geographic
                    yield scene, forecast
            if not found:
                reader.account.pass_over(f"{path}: {_nobody(classes)}")
        except InputError as error:
            reader.errors.append(error)


def _forecast_scene(
    predictor: Predictor,
    scene: Scene,
    times_s: Iterable[float],
    config: PredictConfig,
    classes: tuple[str, ...],
) -> Iterator[Forecasts]:
    table, challenge = tabulate([scene]), config.challenge
    named = np.isin(scene.tracks.ids, config.track_ids)
    for now_s in map(float, times_s):
        there = moments.present_at(table.tracks, 0, now_s)
        chosen = there[named[there] | moments.is_target(table.tracks, classes, there, now_s)]
        chosen = chosen[challenge.targets(scene.tracks)[chosen]] if challenge else chosen
        yield predictor.forecast(scene, table, chosen, now_s)


def _nobody(classes: tuple[str, ...]) -> str:
    return f"no {' or '.join(classes) or 'marked track'} is present at that time"


def _times(
    path: Path, scene: Scene, config: PredictConfig, account: Account
) -> list[float] | FloatArray:
    every_s = config.every_s or (_ANIMATED_EVERY_S if config.animate and not config.now_s else None)
    if scene.ends_early and not (config.now_s or every_s):
        cause = f"is cut short: it ends at {scene.duration_s:.2f} s, before its present"
        raise InputError(path, f"{cause}; --now_s names an earlier time")
    # The last frame lasts until the next is due, so cutting a file at `now_s` keeps that time.
    tracks = scene.tracks
    steps_s = np.diff(tracks.time_s[tracks.rows(int(tracks.end_s.argmax()))][-_RECENT_FRAMES:])
    frame_s = min(float(np.median(steps_s)), LONGEST_GAP_S) if len(steps_s) else 0.0
    last_s = scene.duration_s + max(SAME_TIME_S, frame_s - SAME_TIME_S)
    if every_s:
        return np.round(moments.observed_times(scene, every_s, last_s, every_s), 9)
    times = [] if config.now_s else [scene.now_s]
    for now_s in dict.fromkeys(config.now_s):
        if 0 <= (elapsed_s := float(scene.elapsed_s(now_s))) <= last_s:
            times.append(elapsed_s)
        else:
            account.note(f"{now_s:.13g} s is no moment of {scene.describe_span()}")
    return times

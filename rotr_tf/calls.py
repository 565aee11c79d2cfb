"""The top-level calls of `rotr_tf`. Their options have the names of the commands' flags.

Each imports what it needs when it is called, so that a forecast does not pay for training.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from drivecore import bad_files, configs, reports, storage
from drivecore.errors import UserError
from drivecore.formats.scene_reader import SceneReader
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.scene import Scene
from drivecore.storage import PathLike
from drivecore.training.runs import training_changes
from drivecore.training.runtime import Runtime
from drivecore.training.workdir import Progress
from rotr_tf import bundled, predictions
from rotr_tf.config import RUNS, RunConfig
from rotr_tf.forecasts import Forecasts
from rotr_tf.predictions import PredictConfig
from rotr_tf.predictor import Predictor

if TYPE_CHECKING:
    import keras
    import pyarrow as pa
    from PIL.Image import Image

    from rotr_tf.evaluation.reports import Report

Model = PathLike | Predictor | None


def load(model: Model = None, runtime: Runtime = "auto") -> Predictor:
    """Returns a forecaster, ready for many calls.

    Args:
        model: The workdir of a training run. None or `bundled` gives the bundled weights.
        runtime: `litert`, `tensorflow`, or `auto`, which runs `compact` models on LiteRT.
    """
    return Predictor.load(model, runtime)


def read_scenes(path: Any, **options: Any) -> list[Scene]:
    """Returns the scenes of a recording, of a folder of them, or of a table in memory.

    Args:
        path: As `data` of `predict`.
        **options: How to read it, such as `time_column` or `map`.

    Raises:
        PartlyDone: If some files are bad. Its `result` holds the scenes of the others.
    """
    reading = _take_reading(options)
    configs.require_no_more(options, CsvOptions)
    reader = SceneReader(path, reading)
    scenes = [scene for _, scene in reader]
    reader.account.log()
    bad_files.require_none(reader.errors, scenes)
    return scenes


def predict(
    data: Any,
    model: Model = None,
    *,
    out: PathLike | None = None,
    runtime: Runtime = "auto",
    **options: Any,
) -> "pa.Table":
    """Forecasts road users, as `rotr predict` does.

    Args:
        data: The path of a recording or a folder, a `Scene` or a list of them, or a pandas or Arrow
            table of tracks.
        model: A workdir, or what `load` returned. By default the bundled weights.
        out: A folder for `predictions.parquet` and pictures. Without it, nothing is written.
        runtime: As for `load`.
        **options: `now_s`, `every_s`, `targets`, `horizon_s`, `step_s` and `benchmark`; with `out`,
            `pictures`, `tracks`, `picture_format` and `animate`; and how to read the data.

    Returns:
        The table of `predictions.parquet`: a row for each target and mode, the likeliest first.

    Raises:
        PartlyDone: If some files are bad. Its `result` holds the forecasts of the others.
    """
    config, reading = _request(options, draws=out is not None)
    reader, predictor = SceneReader(data, reading), load(model, runtime)
    if out is None:
        table = predictions.predict_table(predictor, reader, config)
    else:
        predictions.predict_files(predictor, reader, out, config)
        table = predictions.read_predictions(predictions.path_in(out))
    bad_files.require_none(reader.errors, table)
    return table


def evaluate(
    data: Any = None,
    model: Model = None,
    *,
    out: PathLike | None = None,
    runtime: Runtime = "auto",
    blank_raster: bool = False,
    **options: Any,
) -> "Report":
    """Scores a model beside the physics baselines, as `rotr evaluate` does.

    Args:
        data: As for `predict`, or a store. By default the bundled simulated traffic.
        model: As for `predict`.
        out: A folder for `metrics.md` and `metrics.json`. Without it, nothing is written.
        runtime: As for `load`.
        blank_raster: Whether to show the network an empty raster, to see what it gains from it.
        **options: `now_s`, `every_s`, `targets`, `horizon_s`, `step_s` and `benchmark`, and how to
            read the data.

    Returns:
        The scores. They print as tables.

    Raises:
        PartlyDone: If some files are bad. Its `result` holds the scores of the others.
    """
    if out is not None:
        storage.claim(out, reports.FILES)
    from rotr_tf import evaluation

    config, reading = _request(options, draws=False)
    data, predictor = bundled.TRAFFIC if data is None else data, load(model, runtime)
    report = evaluation.evaluate(predictor, data, config, reading, blank_raster=blank_raster)
    if out is not None:
        report.save(out)
    bad_files.require_none(report.bad_files, report)
    return report


def train(
    workdir: PathLike,
    data: Any = None,
    *,
    val_data: Any = None,
    preset: str | RunConfig | None = None,
    init_from: PathLike | None = None,
    head: str | None = None,
    set: Mapping[str, Any] | Sequence[str] | None = None,
    encoder: "keras.Layer | None" = None,
    **options: Any,
) -> Progress:
    """Trains a forecaster, as `rotr train` does. The same call again resumes exactly.

    Args:
        workdir: Gets the configuration, checkpoints, TensorBoard events and the best model.
        data: As for `evaluate`.
        val_data: Likewise. By default `data` is split.
        preset: A name from `rotr_tf.config.PRESETS`, or a configuration. By default the settings of
            `init_from`, else `compact`.
        init_from: The workdir of a model to fine-tune, or `bundled`.
        head: `gaussian`, `gmm_cvae` or `grid`.
        set: Any fields of the configuration, as in `{"batch_size": 64}`.
        encoder: Your own Keras layer in place of the convolutions. A copy is trained.
        **options: `steps`, `seed`, `horizon_s`, `targets` and the other flags, and how to read the
            data.

    Returns:
        How far the run has come, and which step gave the best model.
    """
    RUNS.require_ours(workdir)
    from rotr_tf import training

    reading = _take_reading(options)
    changes = training_changes(set, {"head.kind": head, **options})
    config = RUNS.configure(preset, init_from, changes)
    data = bundled.TRAFFIC if data is None else data
    asked = {key.rpartition(".")[2] for key in changes}
    return training.train(
        workdir,
        config,
        data,
        val_data,
        reading,
        init_from=init_from,
        encoder=encoder,
        fit_horizon="horizon_s" not in asked,
        fit_targets="targets" not in asked,
    )


def plot(scene: Scene, forecasts: Forecasts, tracks: Any = None) -> "Image":
    """Draws a scene with the forecasts that a `Predictor` made for it.

    Args:
        scene: The recording.
        forecasts: Of one moment.
        tracks: Ids of the targets to frame. By default up to three marked ones, else moving ones.

    Returns:
        A picture, which a notebook shows and whose `save` writes a file.
    """
    from drivecore import images
    from rotr_tf.plots import scenes

    track_ids = configs.take(PredictConfig, {"tracks": tracks}).track_ids
    return images.to_image(scenes.forecast_figure(scene, forecasts, tracks=track_ids))


def _request(options: dict[str, Any], *, draws: bool) -> tuple[PredictConfig, CsvOptions]:
    for name in () if draws else ("tracks", "picture_format", "animate"):
        if options.get(name) is not None and options[name] is not False:
            raise UserError(f"{name} is about pictures, which only `predict` with `out` draws")
    request = configs.take(PredictConfig, options), _take_reading(options)
    configs.require_no_more(options, PredictConfig, CsvOptions)
    return request


def _take_reading(options: dict[str, Any]) -> CsvOptions:
    names = [field.name for field in dataclasses.fields(CsvOptions) if field.name in options]
    given = {name: options.pop(name) for name in names}
    return CsvOptions(**{name: value for name, value in given.items() if value is not None})

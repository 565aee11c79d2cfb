"""Trains a forecaster on recordings."""

import dataclasses
import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from drivecore import bad_files, configs, storage
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.training.runs import TrainingData
from drivecore.training.startup import start_tensorflow
from drivecore.training.workdir import Progress, Workdir
from rotr_tf import bundled
from rotr_tf.config import RUNS, RunConfig
from rotr_tf.datasets import moments, splits, timing
from rotr_tf.datasets.catalogue import describe
from rotr_tf.datasets.store import Store, open_store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.predictor import Predictor
from rotr_tf.training.networks import choose_network, fit_to_stored

if TYPE_CHECKING:
    import keras

log = logging.getLogger(__name__)


def train(
    workdir: storage.PathLike,
    config: RunConfig | None = None,
    data: str | Path | Store = bundled.TRAFFIC,
    val_data: str | Path | Store | None = None,
    options: CsvOptions | None = None,
    *,
    init_from: storage.PathLike | None = None,
    encoder: "keras.Layer | None" = None,
    fit_horizon: bool = True,
    fit_targets: bool = True,
) -> Progress:
    """Trains, or continues the same run exactly.

    Args:
        workdir: Gets the configuration, checkpoints, TensorBoard events and the best model.
        config: By default the settings of `init_from`, else the `compact` preset.
        data: Recordings, or a prepared store.
        val_data: Likewise. By default `data` is split.
        options: How to read tables, and the map.
        init_from: The workdir of a model to fine-tune, or `bundled`.
        encoder: Your own, in place of the convolutions; see `Forecaster`. A copy is trained.
        fit_horizon: Whether the horizon shrinks to what the dataset's scored targets reach.
        fit_targets: Whether people stand in for the target class `vehicle` in data without any.
    """
    config = RUNS.configure(config, init_from)
    earlier = workdir if Workdir(workdir).config.exists() else init_from
    stored = None if earlier is None else RUNS.stored_config(earlier)
    config = choose_network(config, stored, own_encoder=encoder is not None)
    if stored is not None and config.model.encoder.standardise:
        config = fit_to_stored(config, stored)
    store = _open(data, options)
    val_store = None if val_data is None else _open(val_data, options)
    training, validation = splits.split(
        store, val_store, config.data.val_share, by_duration=config.data.val_by_duration
    )
    inputs = timing.fit_history(config.model.inputs, training.entries)
    if fit_horizon:
        inputs = timing.fit_horizon(inputs, training.entries)
    config = dataclasses.replace(config, model=dataclasses.replace(config.model, inputs=inputs))
    if fit_targets and config.data.targets == ("vehicle",) and not training.has_vehicles:
        log.info("Targets: cyclists and pedestrians, as there is no vehicle.")
        config = configs.override(config, {"data.targets": moments.PEOPLE})

    stream = ExampleStream(training, config)
    passes = config.train.steps * config.train.batch_size / len(stream)
    log.info(
        "%s examples; %s steps make %.2f passes.", f"{len(stream):,}", config.train.steps, passes
    )
    digests = [entry.digest for entry in training.entries]
    everything = " ".join([*digests, "|", *(entry.digest for entry in validation.entries)])
    left_out = store.bad_files + (val_store.bad_files if val_store else ())
    fingerprint = hashlib.sha256(everything.encode()).hexdigest()
    record = TrainingData(fingerprint, digests, left_out, len(stream))

    start_tensorflow()
    from drivecore.training import devices, models
    from rotr_tf.training.refinement import Refinement
    from rotr_tf.training.task import ForecastTask
    from rotr_tf.training.validation import Validation

    devices.connect(config.train)
    source = None if init_from is None else Predictor.load_network(RUNS.locate(init_from))
    scoring, refine = Validation(validation, config), None
    if source is not None and config.data.val_score == "balanced":
        refine = Refinement(scoring, source)
    task = ForecastTask(config, stream, scoring, encoder, source)
    parts = {"init_from": models.digest_of(source), "encoder": models.architecture_digest(encoder)}
    return RUNS.fit(workdir, config, task, record, init_from, parts, refine)


def _open(data: str | Path | Store, options: CsvOptions | None) -> Store:
    store = data if isinstance(data, Store) else open_store(data, options)
    name = data if isinstance(data, str | Path) else store.path
    log.info("Read %s: %s.", name, describe(store.entries))
    store.account.log()
    bad_files.leave_out(name, store.bad_files, store.files)
    return store

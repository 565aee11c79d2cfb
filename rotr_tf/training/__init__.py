"""Trains a forecaster on recordings."""

import dataclasses
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np

from drivecore import bad_files, configs, storage
from drivecore.arrays import Arrays
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.training import devices, loop
from drivecore.training.models import digest_of
from drivecore.training.recorder import Progress
from drivecore.training.trainer import Tensors
from drivecore.training.workdir import FORMAT_VERSION, Workdir
from rotr_tf import bundled
from rotr_tf.config import RunConfig
from rotr_tf.datasets import splits, timing
from rotr_tf.datasets.catalogue import describe
from rotr_tf.datasets.store import Store, open_store
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.evaluation import TRAINING_SCENES, training_digests
from rotr_tf.model.forecaster import Forecaster
from rotr_tf.predictor import Predictor
from rotr_tf.training.validation import Validation

_SCALE_BATCHES = 8

log = logging.getLogger(__name__)


def train(
    workdir: storage.PathLike,
    config: RunConfig | None = None,
    data: str | Path = bundled.TRAFFIC,
    val_data: str | Path | None = None,
    options: CsvOptions | None = None,
    *,
    init_from: storage.PathLike | None = None,
    encoder: keras.Layer | None = None,
) -> Progress:
    """Trains, or continues the same run exactly.

    Args:
        workdir: Gets the configuration, checkpoints, TensorBoard events and the best model.
        config: By default the `compact` preset.
        data: Recordings, or a prepared store.
        val_data: Likewise. By default `data` is split.
        options: For plain CSV files.
        init_from: The workdir of a model to fine-tune.
        encoder: Your own, in place of the convolutions; see `Forecaster`. A copy is trained.
    """
    config, files = configs.override(config or RunConfig(), {}), Workdir(workdir)
    devices.connect(config.train)
    store = _open(data, options)
    val_store = None if val_data is None else _open(val_data, options)
    training, validation = splits.split(store, val_store, config.data.val_share)
    inputs = timing.fit_history(config.model.inputs, training.entries)
    inputs = timing.fit_horizon(inputs, training.entries)
    config = dataclasses.replace(config, model=dataclasses.replace(config.model, inputs=inputs))

    stream = ExampleStream(training, config)
    passes = config.train.steps * config.train.batch_size / len(stream)
    log.info(
        "%s examples; %s steps make %.2f passes.", f"{len(stream):,}", config.train.steps, passes
    )
    source = None if init_from is None else Predictor.load(init_from).model
    task = ForecastTask(config, stream, Validation(validation, config), encoder, source)
    digests = [entry.digest for entry in training.entries]
    everything = " ".join([*digests, "|", *(entry.digest for entry in validation.entries)])

    def record() -> None:
        seen = digests + list([] if init_from is None else training_digests(init_from))
        content = {"format_version": FORMAT_VERSION, "digests": seen}
        storage.write_json(files.path / TRAINING_SCENES, content)
        bad_files.write_list(workdir, store.bad_files + (val_store.bad_files if val_store else ()))

    settings = {**configs.to_dict(config), "init_from": digest_of(source)}
    run = loop.Run(settings, hashlib.sha256(everything.encode()).hexdigest(), record)
    return loop.fit(task, config.train, files, run)


@dataclasses.dataclass(frozen=True)
class ForecastTask:
    """Forecasting as a `drivecore.training.trainer.Task`."""

    config: RunConfig
    stream: ExampleStream
    validation: Callable[[Forecaster, int], float]
    encoder: keras.Layer | None = None
    source: Forecaster | None = None

    def build_model(self) -> Forecaster:
        own = self.encoder
        if own is None and self.source is not None and self.source.own_encoder:
            own = self.source.encoder
        # A copy's variables are made here, on the training devices.
        copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(own))
        model = Forecaster(self.config.model, copy)
        if own is not None and own.built:
            copy.set_weights(own.get_weights())
        if self.source is not None:
            model.start_from(self.source)
        elif self.config.model.encoder.state_channels:
            sample = [self.stream.batch(step)["entities"] for step in range(_SCALE_BATCHES)]
            model.states.adapt(np.concatenate(sample))
        return model

    def batch(self, step: int, rows: slice) -> Arrays:
        return self.stream.batch(step, rows)

    def losses(self, model: Forecaster, batch: Tensors) -> Tensors:
        return model.example_losses(batch)

    def validate(self, model: Forecaster, step: int) -> float:
        return self.validation(model, step)


def _open(data: str | Path, options: CsvOptions | None) -> Store:
    store = open_store(data, options)
    log.info("Read %s: %s.", data, describe(store.entries))
    bad_files.leave_out(data, store.bad_files, store.files)
    return store

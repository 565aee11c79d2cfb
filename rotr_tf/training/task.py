"""What the forecaster brings to the training loop."""

import dataclasses
from collections.abc import Callable

import keras

from drivecore.arrays import Arrays
from drivecore.training.trainer import Tensors
from rotr_tf.config import RunConfig
from rotr_tf.datasets.stream import ExampleStream
from rotr_tf.model.forecaster import Forecaster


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
        else:
            model.adapt(self.stream.batch)
        return model

    def batch(self, step: int, rows: slice) -> Arrays:
        return self.stream.batch(step, rows)

    def losses(self, model: Forecaster, batch: Tensors) -> Tensors:
        return model.example_losses(batch)

    def validate(self, model: Forecaster, step: int) -> float:
        return self.validation(model, step)

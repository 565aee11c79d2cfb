"""One optimisation step on `tf.distribute`, and the state that it changes."""

import functools
import logging
from collections.abc import Iterator
from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf

from drivecore.arrays import Arrays
from drivecore.errors import UserError
from drivecore.training.config import TrainConfig
from drivecore.training.optimizers import make_optimizer

Tensors = dict[str, tf.Tensor]

_AVERAGE_EVERY = 4
# The average leans on about the last tenth of the run, however long the run is.
_AVERAGE_RECENCY = 10

log = logging.getLogger(__name__)


class Task(Protocol):
    """What a model brings to the loop."""

    def build_model(self) -> keras.Model:
        """Returns a new, built model with its first weights."""

    def batch(self, step: int, rows: slice) -> Arrays:
        """Returns some rows of one step's global batch: the same ones whenever it is asked."""

    def losses(self, model: keras.Model, batch: Tensors) -> Tensors:
        """Returns [batch] values to log, by name. The mean of `loss` is minimised."""

    def validate(self, model: keras.Model, step: int) -> float:
        """Writes summaries to the default writer, and returns a score: lower is better."""


class Trainer:
    """A model and its optimiser on the chosen devices.

    Attributes:
        model: The weights being optimised.
        average: Their running average in float32, which is what is validated and shipped.
        step: Steps taken.
    """

    def __init__(self, task: Task, config: TrainConfig) -> None:
        self._task, self._config = task, config
        self.strategy, devices = _choose_devices(config)
        log.info("Devices: %s", ", ".join(device.name for device in devices))
        self.step = 0
        keras.utils.set_random_seed(config.seed)
        policy = keras.config.dtype_policy()
        with self.strategy.scope():
            keras.config.set_dtype_policy(config.precision)
            try:
                self.model = task.build_model()
            finally:
                keras.config.set_dtype_policy(policy)
            self.optimizer = make_optimizer(config)
            self.optimizer.build(self.model.trainable_variables)
        self.average = task.build_model()
        self.average.set_weights(self.model.get_weights())
        accelerated = devices[0].device_type != "CPU"
        compiled = {"auto": accelerated, "on": True, "off": False}[config.xla]
        self._gradients = tf.function(self._replica_gradients, jit_compile=compiled)

    def batches(self) -> Iterator[Any]:
        """Returns the distributed batches from the current step on, made by background threads."""
        first_step, replicas = self.step, self.strategy.num_replicas_in_sync
        size = self._config.batch_size // replicas
        sample = self._task.batch(first_step, slice(0, size))

        def load(index: int) -> list[Any]:
            step, replica = divmod(int(index), replicas)
            batch = self._task.batch(step, slice(replica * size, (replica + 1) * size))
            return [batch[name] for name in sample]

        def load_tensors(index: tf.Tensor) -> Tensors:
            values = tf.numpy_function(load, [index], [array.dtype for array in sample.values()])
            pairs = zip(sample.items(), values, strict=True)
            return {name: tf.ensure_shape(value, like.shape) for (name, like), value in pairs}

        def dataset(_: tf.distribute.InputContext) -> tf.data.Dataset:
            indices = tf.data.Dataset.range(first_step * replicas, self._config.steps * replicas)
            return indices.map(load_tensors, tf.data.AUTOTUNE).prefetch(2 * replicas)

        return iter(self.strategy.distribute_datasets_from_function(dataset))

    def train(self, batch: Any) -> Tensors:
        """Takes one step, and returns the means of the task's losses over the global batch."""
        means = self._distributed_step(batch)
        self.step += 1
        # Early on every step counts, so that even the shortest run ships what it learned.
        if self.step <= _AVERAGE_EVERY * _AVERAGE_RECENCY or self.step % _AVERAGE_EVERY == 0:
            rate = min(1.0, _AVERAGE_EVERY * _AVERAGE_RECENCY / self.step)
            self._update_average(tf.constant(rate))
        return dict(means)

    def get_state(self) -> Arrays:
        """Returns every variable's value."""
        return {name: np.asarray(value.numpy()) for name, value in self._variables().items()}

    def set_state(self, step: int, state: Arrays) -> None:
        """Restores what `get_state` returned at `step`."""
        self.step = step
        for name, variable in self._variables().items():
            variable.assign(state[name])

    def _variables(self) -> dict[str, keras.Variable]:
        owners = {"model": self.model, "optimizer": self.optimizer, "average": self.average}
        return {
            f"{name}_{index}": variable
            for name, owner in owners.items()
            for index, variable in enumerate(owner.variables)
        }

    def _replica_gradients(self, batch: Tensors) -> tuple[Tensors, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            losses = self._task.losses(self.model, batch)
            # Shares of the global mean: replicas add theirs up.
            shares = {
                name: tf.reduce_sum(values, axis=0) / self._config.batch_size
                for name, values in losses.items()
            }
        variables = [variable.value for variable in self.model.trainable_variables]
        return shares, tape.gradient(shares["loss"], variables, unconnected_gradients="zero")

    @tf.function
    def _distributed_step(self, batch: Any) -> Tensors:
        def replica_step(rows: Tensors) -> Tensors:
            shares, gradients = self._gradients(rows)
            # Keras would clip each replica's gradient before the sum, which depends on their
            # number. So sum, clip, and hand each replica its share.
            context = tf.distribute.get_replica_context()
            summed = context.all_reduce("SUM", gradients)
            replicas = context.num_replicas_in_sync
            norm = tf.linalg.global_norm(summed)
            scale = tf.minimum(1.0, self._config.clip_norm / norm) / replicas
            self.optimizer.apply([g * scale for g in summed], self.model.trainable_variables)
            return {**shares, "gradient_norm": norm / replicas}

        shares = self.strategy.run(replica_step, args=(batch,))
        return {name: self.strategy.reduce("SUM", value, None) for name, value in shares.items()}

    @tf.function
    def _update_average(self, rate: tf.Tensor) -> None:
        for mean, latest in zip(self.average.weights, self.model.weights, strict=True):
            mean.assign_add(rate * (latest - mean))


def _choose_devices(config: TrainConfig) -> tuple[tf.distribute.Strategy, list[Any]]:
    devices = tf.config.list_logical_devices("GPU")
    if not devices:
        devices = tf.config.list_logical_devices("CPU")[: 1 if config.strategy == "auto" else None]
    if config.batch_size % len(devices):
        raise UserError(f"{len(devices)} devices cannot share a batch of {config.batch_size}")
    if config.strategy == "auto" and len(devices) == 1:
        return tf.distribute.get_strategy(), devices
    return _mirrored(tuple(device.name for device in devices)), devices


@functools.cache
def _mirrored(devices: tuple[str, ...]) -> tf.distribute.Strategy:
    """Makes one strategy a process: a second would reuse the first one's collective keys."""
    return tf.distribute.MirroredStrategy(list(devices))

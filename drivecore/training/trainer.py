"""One optimisation step on `tf.distribute`, and the state that it changes."""

import contextlib
import logging
from collections.abc import Generator
from typing import Any, Protocol

import keras
import numpy as np
import tensorflow as tf

from drivecore.arrays import Arrays
from drivecore.training import devices
from drivecore.training.config import TrainConfig
from drivecore.training.feeding import feed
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
        task: What is trained.
        cluster: The devices.
        model: The weights being optimised.
        average: Their running average in float32, which is what is validated and shipped.
        step: Steps taken.
        compiled: Whether we have XLA compile the forward and backward pass.
    """

    def __init__(self, task: Task, config: TrainConfig) -> None:
        self.task, self._config = task, config
        self.cluster = devices.connect(config)
        self.strategy = self.cluster.strategy
        log.info("Devices: %s", ", ".join(self.cluster.devices))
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
        self._gradients, self.compiled = self._replica_gradients, self._compiles()
        if self.compiled:
            self._gradients = tf.function(self._gradients, jit_compile=True, autograph=False)
        self._step = tf.function(self._distributed_step, autograph=False)
        self._update_average = tf.function(self._move_average, autograph=False)

    def batches(self) -> Generator[Any]:
        """Yields the distributed batches from the current step on, made by background threads."""
        return feed(self.task.batch, self.cluster, self._config, self.step)

    def train(self, batch: Any) -> Tensors:
        """Takes one step, and returns the means of the task's losses over the global batch."""
        with _sums_in_a_fixed_order():
            means = self._step(batch)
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

    def _compiles(self) -> bool:
        """Whether to hand the forward and backward pass to XLA. A TPU compiles the whole step."""
        kind, xla = self.cluster.kind, self._config.xla
        if kind == "TPU" or xla == "off" or (xla == "auto" and kind == "CPU"):
            return False
        layers = self.model._flatten_layers()
        shares = any(getattr(layer, "synchronized", False) for layer in layers)
        if shares and self.strategy.num_replicas_in_sync > 1:
            log.info("XLA is off, since the devices exchange batch statistics within the step.")
            return False
        return True

    def _variables(self) -> dict[str, keras.Variable]:
        owners = {"model": self.model, "optimizer": self.optimizer, "average": self.average}
        return {
            f"{name}_{index}": variable
            for name, owner in owners.items()
            for index, variable in enumerate(owner.variables)
        }

    def _replica_gradients(self, batch: Tensors) -> tuple[Tensors, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            losses = self.task.losses(self.model, batch)
            # Shares of the global mean: replicas add theirs up.
            shares = {
                name: tf.reduce_sum(values, axis=0) / self._config.batch_size
                for name, values in losses.items()
            }
        variables = [variable.value for variable in self.model.trainable_variables]
        return shares, tape.gradient(shares["loss"], variables, unconnected_gradients="zero")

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

    def _move_average(self, rate: tf.Tensor) -> None:
        for mean, latest in zip(self.average.weights, self.model.weights, strict=True):
            mean.assign_add(rate * (latest - mean))


@contextlib.contextmanager
def _sums_in_a_fixed_order() -> Generator[None]:
    """Keeps TensorFlow from merging additions, without which a run would not repeat bit for bit.

    A merged sum starts from whichever term's memory is free first, and that depends on timing.
    """
    name = "arithmetic_optimization"
    before = tf.config.optimizer.get_experimental_options().get(name, True)
    tf.config.optimizer.set_experimental_options({name: False})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({name: before})

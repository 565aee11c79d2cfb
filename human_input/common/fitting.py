"""Trains a small network in one compiled loop.

DAgger and the studies train hundreds of networks, each for about a second. The loop has no
variables and no fixed data size, so it is traced once for each loss and architecture.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from human_input.common.network import Network, NetworkConfig, forward, mean_and_spread

Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
"""Maps [example, target] targets and [example, output] outputs to [example], as in Keras."""

_ADAM_BETAS = (0.9, 0.99)
_ADAM_EPSILON = 1e-8


def fit(
    loss: Loss,
    inputs: FloatArray,
    targets: FloatArray,
    outputs: int,
    config: NetworkConfig,
    rng: np.random.Generator,
) -> Network:
    """Minimises the mean of `loss`, from fresh weights.

    Args:
        loss: The same function object each time, or the loop is traced again.
        inputs: [example, feature], or [example, item, feature] to apply the one network to each
            item and hand `loss` their outputs side by side. Absent items are NaN.
        targets: [example, target].
        outputs: Width of the last layer.
        config: Size and schedule.
        rng: Draws the first weights and the batches.
    """
    mean, spread = mean_and_spread(inputs)
    widths = (len(mean), *config.hidden, outputs)
    standard = np.nan_to_num((inputs - mean) / spread).reshape(len(inputs), -1, len(mean))
    parameters = _training_loop(loss, widths)(
        _first_parameters(widths, rng),
        standard.astype(np.float32),
        targets.astype(np.float32),
        rng.integers(len(inputs), size=(config.steps, config.batch_size), dtype=np.int32),
        _step_sizes(config),
        np.float32(config.weight_penalty / len(inputs)),
    )
    if not np.isfinite(parameters).all():
        raise UserError("training diverged; lower learning_rate")
    layers = tuple((k.numpy(), b.numpy()) for k, b in _layers(parameters, widths))
    return Network(mean, spread, layers)


def _first_parameters(widths: tuple[int, ...], rng: np.random.Generator) -> FloatArray:
    """Returns [parameter] every kernel and bias in turn."""
    parts = []
    for fan_in, fan_out in itertools.pairwise(widths):
        parts += [rng.normal(0, fan_in**-0.5, fan_in * fan_out), np.zeros(fan_out)]
    return np.concatenate(parts).astype(np.float32)


def _layers(parameters: tf.Tensor, widths: tuple[int, ...]) -> list[tuple[Any, Any]]:
    shapes = list(itertools.pairwise(widths))
    parts = tf.split(parameters, [n for shape in shapes for n in (math.prod(shape), shape[1])])
    return list(zip(map(tf.reshape, parts[::2], shapes), parts[1::2], strict=True))


def _step_sizes(config: NetworkConfig) -> FloatArray:
    """Returns [step] the cosine schedule times Adam's bias correction."""
    step = np.arange(config.steps)
    first, second = (1 - beta ** (step + 1) for beta in _ADAM_BETAS)
    cosine = (1 + np.cos(np.pi * step / config.steps)) / 2
    return (config.learning_rate * cosine * np.sqrt(second) / first).astype(np.float32)


@functools.lru_cache(maxsize=32)
def _training_loop(loss: Loss, widths: tuple[int, ...]) -> Callable[..., tf.Tensor]:
    signature = [
        tf.TensorSpec([None]),
        tf.TensorSpec([None, None, widths[0]]),
        tf.TensorSpec([None, None]),
        tf.TensorSpec([None, None], tf.int32),
        tf.TensorSpec([None]),
        tf.TensorSpec([]),
    ]

    @tf.function(input_signature=signature, autograph=False)
    def train(
        parameters: tf.Tensor,
        inputs: tf.Tensor,
        targets: tf.Tensor,
        batches: tf.Tensor,
        step_sizes: tf.Tensor,
        penalty: tf.Tensor,
    ) -> tf.Tensor:
        def adam_step(
            step: tf.Tensor, values: tf.Tensor, mean: tf.Tensor, square: tf.Tensor
        ) -> tuple[tf.Tensor, ...]:
            rows = tf.gather(batches, step)
            batch = tf.reshape(tf.gather(inputs, rows), [-1, widths[0]])
            outputs = forward(_layers(values, widths), batch, tf.nn.relu)
            losses = loss(tf.gather(targets, rows), tf.reshape(outputs, [tf.size(rows), -1]))
            gradient = tf.gradients(tf.reduce_mean(losses), values)[0] + 2 * penalty * values
            mean += (1 - _ADAM_BETAS[0]) * (gradient - mean)
            square += (1 - _ADAM_BETAS[1]) * (tf.square(gradient) - square)
            change = tf.gather(step_sizes, step) * mean / (tf.sqrt(square) + _ADAM_EPSILON)
            return step + 1, values - change, mean, square

        zeros = tf.zeros_like(parameters)
        return tf.while_loop(
            lambda step, *_: step < tf.size(step_sizes),
            adam_step,
            (0, parameters, zeros, zeros),
            shape_invariants=(tf.TensorShape([]), *[tf.TensorShape([None])] * 3),
            parallel_iterations=1,
        )[1]

    return train

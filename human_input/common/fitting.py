"""Trains a small network in one compiled loop.

DAgger and the studies train hundreds of networks, each for under a second. The loop has no
variables and no fixed data size, so it is traced once for each loss and architecture.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from human_input.common import pixels
from human_input.common.network import Layers, Network, NetworkConfig, forward, mean_and_spread
from human_input.common.pixels import Shape

Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
"""Maps [example, target] targets and [example, output] outputs to [example], as in Keras."""

_ADAM_BETAS = (0.9, 0.99)
_ADAM_EPSILON = 1e-8
_BATCH_SIZE, _IMAGE_BATCH_SIZE = 128, 32
_STEPS_A_ROOT_EXAMPLE, _STEPS_A_ROOT_IMAGE = 15, 35
_IMAGE_RATE = 0.002
_FEWEST_STEPS = 500
_USUAL_RATE, _USUAL_STEPS = 0.005, 4000
_LARGEST_MAP = 150  # Cells that the first dense layer may see.
_SAMPLED_IMAGES = 512


def steps_for(examples: int, *, images: bool = False) -> int:
    """Returns the default number of Adam steps. More data needs more steps, but fewer passes."""
    factor = _STEPS_A_ROOT_IMAGE if images else _STEPS_A_ROOT_EXAMPLE
    return max(_FEWEST_STEPS, round(factor * math.sqrt(examples)))


def fit(
    loss: Loss,
    inputs: FloatArray,
    targets: FloatArray,
    outputs: int,
    config: NetworkConfig,
    rng: np.random.Generator,
    image_shape: Shape = (),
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
        image_shape: What the features were before flattening, if they are pixels.
    """
    network = untrained(inputs, outputs, config, rng, image_shape)
    return refit(network, loss, inputs, targets, config, rng)


def untrained(
    inputs: FloatArray,
    outputs: int,
    config: NetworkConfig,
    rng: np.random.Generator,
    image_shape: Shape = (),
) -> Network:
    """Returns a network with random weights, which standardises inputs like these."""

    def layers(shapes: Any) -> Layers:
        kernels = [rng.normal(0, math.prod(shape[:-1]) ** -0.5, shape) for shape in shapes]
        return tuple((k.astype(np.float32), np.zeros(k.shape[-1], np.float32)) for k in kernels)

    if not (image_shape and config.filters):
        widths = (inputs.shape[-1], *config.hidden, outputs)
        return Network(*mean_and_spread(inputs), layers(itertools.pairwise(widths)))
    kernels, features = _convolutions(image_shape, config.filters)
    dense = layers(itertools.pairwise((features, *config.hidden, outputs)))
    return Network(*_image_statistics(inputs), dense, layers(kernels), image_shape)


def refit(
    network: Network,
    loss: Loss,
    inputs: FloatArray,
    targets: FloatArray,
    config: NetworkConfig,
    rng: np.random.Generator,
) -> Network:
    """Like `fit`, but goes on from a network, whose size and standardisation stay."""
    standard = network.standardised(inputs)
    if not network.convolutions:
        standard = np.nan_to_num(standard).reshape(len(inputs), -1, inputs.shape[-1])
    steps = config.steps or steps_for(len(inputs), images=bool(network.convolutions))
    batch_size = config.batch_size or (_IMAGE_BATCH_SIZE if network.convolutions else _BATCH_SIZE)
    haste = min(max(1.0, math.sqrt(_USUAL_STEPS / steps)), 3.0)
    rate = config.learning_rate or (_IMAGE_RATE if network.convolutions else _USUAL_RATE * haste)
    first = [*network.convolutions, *network.layers]
    shapes = tuple(kernel.shape for kernel, _ in first)
    parameters = _training_loop(loss, shapes, (batch_size, *standard.shape[1:]), targets.shape[1])(
        np.concatenate([values.ravel() for layer in first for values in layer]),
        standard,
        targets.astype(np.float32),
        rng.integers(len(inputs), size=(steps, batch_size), dtype=np.int32),
        _step_sizes(rate, steps),
        np.float32(config.weight_penalty / len(inputs)),
    )
    if not np.isfinite(parameters).all():
        raise UserError("training diverged; lower learning_rate")
    trained = tuple((kernel.numpy(), bias.numpy()) for kernel, bias in _layers(parameters, shapes))
    count = len(network.convolutions)
    return dataclasses.replace(network, convolutions=trained[:count], layers=trained[count:])


def _convolutions(image_shape: Shape, filters: tuple[int, ...]) -> tuple[list[Shape], int]:
    """Returns the shapes of the kernels, and how many numbers the last one gives."""
    rows, columns, channels = pixels.rows_columns_channels(image_shape)
    rows, columns = math.ceil(rows / pixels.PATCH), math.ceil(columns / pixels.PATCH)
    kernels: list[Shape] = [(1, 1, pixels.PATCH**2 * channels, filters[0])]
    while len(kernels) < len(filters) or rows * columns > _LARGEST_MAP:
        kernels.append((3, 3, kernels[-1][-1], filters[min(len(kernels), len(filters) - 1)]))
        rows, columns = math.ceil(rows / 2), math.ceil(columns / 2)
    return kernels, rows * columns * kernels[-1][-1]


def _image_statistics(images: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Removes the mean image, and so a fixed background. One spread keeps quiet pixels quiet."""
    mean = images.mean(axis=0, dtype=float)
    spread = np.std(images[:: 1 + len(images) // _SAMPLED_IMAGES] - mean)
    return mean, np.full_like(mean, spread or 1.0)


def _layers(parameters: tf.Tensor, shapes: tuple[Shape, ...]) -> list[tuple[Any, Any]]:
    """Cuts [parameter] into kernels of these shapes, each followed by its bias."""
    parts = tf.split(parameters, [n for shape in shapes for n in (math.prod(shape), shape[-1])])
    return list(zip(map(tf.reshape, parts[::2], shapes), parts[1::2], strict=True))


def _forward(layers: list[tuple[Any, Any]], values: tf.Tensor) -> tf.Tensor:
    while len(layers[0][0].shape) == 4:
        (kernel, bias), *layers = layers
        stride, padding = pixels.stride_and_padding(kernel.shape[0])
        margins = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
        values = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(values, kernel, stride, margins), bias))
    return forward(layers, tf.reshape(values, [-1, layers[0][0].shape[0]]), tf.nn.relu)


def _step_sizes(learning_rate: float, steps: int) -> FloatArray:
    """Returns [step] the cosine schedule times Adam's bias correction."""
    step = np.arange(steps)
    first, second = (1 - beta ** (step + 1) for beta in _ADAM_BETAS)
    cosine = (1 + np.cos(np.pi * step / steps)) / 2
    return (learning_rate * cosine * np.sqrt(second) / first).astype(np.float32)


@functools.lru_cache(maxsize=32)
def _training_loop(
    loss: Loss, shapes: tuple[Shape, ...], batch_shape: Shape, targets_wide: int
) -> Callable[..., tf.Tensor]:
    """Every shape within a step is static, so that TensorFlow computes none while it runs."""
    signature = [
        tf.TensorSpec([sum(math.prod(shape) + shape[-1] for shape in shapes)]),
        tf.TensorSpec([None, *batch_shape[1:]]),
        tf.TensorSpec([None, targets_wide]),
        tf.TensorSpec([None, batch_shape[0]], tf.int32),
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
        steps, decay = tf.size(step_sizes), 2 * penalty

        def adam_step(
            step: tf.Tensor, values: tf.Tensor, mean: tf.Tensor, square: tf.Tensor
        ) -> tuple[tf.Tensor, ...]:
            rows = tf.gather(batches, step)
            outputs = _forward(_layers(values, shapes), tf.gather(inputs, rows))
            losses = loss(tf.gather(targets, rows), tf.reshape(outputs, [batch_shape[0], -1]))
            gradient = tf.gradients(tf.reduce_mean(losses), values)[0] + decay * values
            mean += (1 - _ADAM_BETAS[0]) * (gradient - mean)
            square += (1 - _ADAM_BETAS[1]) * (tf.square(gradient) - square)
            change = tf.gather(step_sizes, step) * mean / (tf.sqrt(square) + _ADAM_EPSILON)
            return step + 1, values - change, mean, square

        zeros = tf.zeros_like(parameters)
        return tf.while_loop(
            lambda step, *_: step < steps,
            adam_step,
            (0, parameters, zeros, zeros),
            parallel_iterations=1,
        )[1]

    return train

"""`compact`'s encoder: the target attends to its neighbours, its routes and the map, as vectors.

Only the target asks, so keys and values need no projections of their own: those fold into the
query's and the output's. A vector then costs little more than its embedding.
"""

import itertools
from collections.abc import Mapping
from typing import Any

import keras
from keras import KerasTensor, layers, ops
from keras.layers import Dense

from drivecore.arrays import FloatArray
from rotr_tf.config import EncoderConfig
from rotr_tf.inputs import layout
from rotr_tf.model.numeric import HistoryFeatures

_HEADS = 4
_SCALES = (0.6, 5.0, 40.0)
_ROUNDING_M, _BRISK_STEP_M = 0.004, 0.3
# Hidden widths of each kind's embedding, in widths of a token.
_HIDDEN = {"neighbours": 1.5, "routes": 3, "pieces": 1}


def vector_encoder(
    config: EncoderConfig, shapes: Mapping[str, tuple[int, ...]], back_s: FloatArray
) -> keras.Model:
    """Builds a model from `VECTOR_INPUTS`, of these shapes, to [batch, embedding]."""
    inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
    width, token_width = config.code, max(4, config.code // _HEADS)
    numbers = itertools.count()

    def add(kind: type[layers.Layer], *args: Any, **kwargs: Any) -> layers.Layer:
        # TensorFlow sums gradients in the order of their names, so exact resuming needs fixed ones.
        return kind(*args, **kwargs, name=f"{kind.__name__.lower()}_{next(numbers)}")

    history = add(HistoryFeatures, back_s.tolist())(inputs["history"], inputs["velocity"])
    target = add(TargetFeatures)(inputs["history"], inputs["neighbours"])
    x = add(Dense, width, "relu")(add(layers.Concatenate)([history, target]))
    x = add(Dense, width)(x)

    embedded = []
    for name, share in _HIDDEN.items():
        hidden = int(share * token_width)
        context = add(layers.Reshape, (1, hidden))(add(Dense, hidden)(x))
        each = add(layers.Add)([add(Dense, hidden)(add(Scales)(inputs[name])), context])
        embedded.append(add(Dense, token_width)(add(layers.ReLU)(each)))
    tokens = add(layers.Concatenate, axis=1)(embedded)
    unused = add(UnusedRows)([inputs[name] for name in _HIDDEN])

    for _ in range(config.blocks):
        queries = add(Dense, _HEADS * token_width)(add(Normalise)(x))
        x = add(layers.Add)([x, add(Dense, width)(add(Attend)(queries, tokens, unused))])
        hidden = add(Dense, 3 * width // 2, "relu")(add(Normalise)(x))
        x = add(layers.Add)([x, add(Dense, width, kernel_initializer="zeros")(hidden)])
    return keras.Model(inputs, add(Normalise)(x), name="encoder")


def _at_scales(x: KerasTensor) -> KerasTensor:
    squared = x * x
    return ops.concatenate([x * ops.rsqrt(squared + scale**2) for scale in _SCALES], axis=-1)


@keras.saving.register_keras_serializable("rotr_tf")
class Scales(layers.Layer):
    """Shows each number at three scales, so that both centimetres and whole blocks count."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, x: KerasTensor) -> KerasTensor:
        return _at_scales(x)


@keras.saving.register_keras_serializable("rotr_tf")
class TargetFeatures(layers.Layer):
    """Tells what the target is, and how rough its history, which betrays the tracker."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, history: KerasTensor, neighbours: KerasTensor) -> KerasTensor:
        """Takes [batch, point, (x, y, valid)] and [batch, entity, column] to [batch, feature]."""
        xy, valid = history[..., :2], history[..., 2:]
        usable = valid[:, 2:] * valid[:, 1:-1] * valid[:, :-2]
        bends = ops.abs(xy[:, 2:] - 2 * xy[:, 1:-1] + xy[:, :-2]) * usable
        roughness = ops.sum(bends, axis=1) / (ops.sum(usable, axis=1) + 1e-3)
        # Simulated positions are rounded, so no track that moves is as smooth as a made-up one.
        step_m = ops.sum(ops.abs(xy[:, 1] - xy[:, 0]) * valid[:, 1], axis=-1, keepdims=True)
        roughness = ops.maximum(roughness, _ROUNDING_M * ops.minimum(step_m / _BRISK_STEP_M, 1.0))
        return ops.concatenate(
            [ops.log(roughness + 1e-4) / 2 + 2.5, _at_scales(neighbours[:, 0])], axis=-1
        )


@keras.saving.register_keras_serializable("rotr_tf")
class UnusedRows(layers.Layer):
    """Takes a list of [batch, row, column] to [batch, 1, row] scores that shut unused rows out."""

    def call(self, vectors: list[KerasTensor]) -> KerasTensor:
        in_use = ops.concatenate([rows[..., layout.IN_USE] for rows in vectors], axis=1)
        return 1e4 * (in_use[:, None] - 1)


@keras.saving.register_keras_serializable("rotr_tf")
class Normalise(layers.Layer):
    """Scales the last axis to a root mean square of 1. The next layer learns any gain."""

    def call(self, x: KerasTensor) -> KerasTensor:
        exact = ops.cast(x, "float32")
        return ops.cast(exact * ops.rsqrt(ops.mean(exact * exact, -1, True) + 1e-6), x.dtype)


@keras.saving.register_keras_serializable("rotr_tf")
class Attend(layers.Layer):
    """Takes [batch, head * width] queries and [batch, token, width] to [batch, head * width]."""

    def call(self, queries: KerasTensor, tokens: KerasTensor, unused: KerasTensor) -> KerasTensor:
        width = tokens.shape[-1]
        heads = ops.reshape(queries, (-1, queries.shape[-1] // width, width)) / width**0.5
        weights = ops.softmax(ops.matmul(heads, ops.transpose(tokens, (0, 2, 1))) + unused)
        return ops.reshape(ops.matmul(weights, tokens), (-1, queries.shape[-1]))

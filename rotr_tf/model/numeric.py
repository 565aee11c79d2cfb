"""What `compact` adds to the paper's encoder: histories and neighbours read as numbers.

A raster rounds positions to a pixel, but the next seconds hinge on centimetres of history and on
the speed of the car in front.
"""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from drivecore.arrays import FloatArray
from drivecore.scene import AgentClass
from rotr_tf.inputs import layout

_ENTITY_WIDTH = 64
_HEADS = 4


def mix_in_numbers(
    embedding: KerasTensor, inputs: dict[str, KerasTensor], back_s: FloatArray, blocks: int
) -> KerasTensor:
    """Joins the raster's [batch, embedding] with history and entities, keeping its width."""
    width = embedding.shape[-1]
    history = HistoryFeatures(back_s.tolist())(inputs["history"], inputs["velocity"])
    own = layers.Dense(width, "silu")(history)
    each = EntityFeatures()(inputs["entities"])
    query = layers.Reshape((1, _ENTITY_WIDTH))(layers.Dense(_ENTITY_WIDTH)(own))
    each = layers.ReLU()(layers.Add()([layers.Dense(_ENTITY_WIDTH)(each), query]))
    each = layers.Dense(_ENTITY_WIDTH, "relu")(each)
    others = AttentionPool()(each, layers.Dense(_HEADS)(each), inputs["entities"])
    x = layers.Dense(width)(layers.Concatenate()([embedding, own, others]))
    for _ in range(blocks):
        hidden = layers.Dense(width, "silu")(layers.RMSNormalization()(x))
        x = layers.Add()([x, layers.Dense(width, kernel_initializer="zeros")(hidden)])
    return layers.RMSNormalization()(x)


def _squash(x: KerasTensor) -> KerasTensor:
    """Keeps small values as they are, and tames a tracker's outliers."""
    return ops.sign(x) * ops.log1p(ops.abs(x))


@keras.saving.register_keras_serializable("rotr_tf")
class HistoryFeatures(layers.Layer):
    """Describes a history by how it departs from constant velocity.

    Args:
        back_s: [point] evenly spaced seconds before the present, from 0.
    """

    def __init__(self, back_s: list[float], **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.back_s = back_s

    def call(self, history: KerasTensor, velocity: KerasTensor) -> KerasTensor:
        """Takes [batch, point, (x, y, valid)] and [batch, xy] to [batch, feature]."""
        back_s = np.array(self.back_s, np.float32)[:, None]
        valid = history[..., 2:]
        departure = history[..., :2] + back_s * velocity[:, None]
        mean_rate = departure[:, 1:] / back_s[1:] * valid[:, 1:]
        rate = ops.diff(departure, axis=1) / self.back_s[1] * valid[:, 1:] * valid[:, :-1]
        points = ops.concatenate([_squash(3 * mean_rate), _squash(2 * rate), valid[:, 1:] - 1], -1)
        points = ops.reshape(points, (-1, points.shape[1] * points.shape[2]))
        return ops.concatenate([points, velocity / 4, _squash(2 * velocity)], axis=-1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "back_s": self.back_s}


@keras.saving.register_keras_serializable("rotr_tf")
class EntityFeatures(layers.Layer):
    """Describes each entity of the newest frame, relative to the target."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, entities: KerasTensor) -> KerasTensor:
        """Takes [batch, frame, entity, column] to [batch, entity, feature]."""
        now = entities[:, -1]
        xy, velocity, acceleration, heading = (
            now[..., x : x + 2] for x in (layout.X, layout.VX, layout.AX, layout.COS)
        )
        length, unsure, kind = (
            now[..., column, None] for column in (layout.LENGTH, layout.VELOCITY_COV, layout.CLASS)
        )
        features = [
            xy / 25,
            _squash(xy) / 2,
            ops.exp(-ops.square(xy) / 4),
            velocity / 8,
            _squash(velocity - velocity[:, :1]),
            _squash(2 * acceleration),
            heading,
            _squash(length) - 1.5,
            _squash(unsure) / 2,
            ops.cast(kind == np.arange(len(AgentClass), dtype=np.float32), "float32"),
        ]
        return ops.concatenate(features, axis=-1)


@keras.saving.register_keras_serializable("rotr_tf")
class AttentionPool(layers.Layer):
    """Averages the valid entities' features, with one softmax for each head."""

    def call(
        self, features: KerasTensor, scores: KerasTensor, entities: KerasTensor
    ) -> KerasTensor:
        """Takes [batch, entity, width] and [batch, entity, head] to [batch, head * width]."""
        valid = entities[:, -1, :, layout.VALID, None] > 0
        weights = ops.softmax(ops.where(valid, scores, -1e4), axis=1)
        pooled = ops.einsum("beh,bew->bhw", weights, features)
        return ops.reshape(pooled, (-1, scores.shape[-1] * features.shape[-1]))

"""Makes the encoder's input on the device, from a uint8 raster and a list of entities."""

import math
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

from drivecore.arrays import FloatArray
from rotr_tf.config import ModelConfig
from rotr_tf.inputs import layout

# [target or other, state]. Velocity and acceleration count for more than the covariances.
_GAINS = np.outer([2, 1 / 4], [1, 1, 1, 1, 1 / 4, 1 / 4, 1 / 4]).astype(np.float32)
_LARGEST_STATE = 3.0  # In 99th percentiles. A new track's covariance can be hundreds of them.


def channel_names(config: ModelConfig) -> tuple[str, ...]:
    """Names the channels of each frame. The `paper` preset has the paper's 20."""
    owners = ("target", "others") if config.encoder.state_channels else ()
    states = tuple(f"{owner} {name}" for owner in owners for name in layout.STATE_NAMES)
    return states + layout.CHANNEL_NAMES[config.inputs.map_style]


@keras.saving.register_keras_serializable("rotr_tf")
class StateChannels(keras.layers.Layer):
    """Writes each entity's 7 state values at its centre pixel: the target's, then the others' sum.

    Args:
        size_px: (rows, columns) of the raster.
        origin_px: The target's (column, row).
        amplify: Whether to scale the values up, so that their few pixels weigh about as much as a
            picture does. They are clipped first.
    """

    def __init__(
        self,
        size_px: tuple[int, int],
        origin_px: tuple[float, float],
        amplify: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.size_px, self.origin_px, self.amplify = tuple(size_px), tuple(origin_px), amplify
        count = len(layout.STATE_NAMES)
        self.scale = self.add_weight((count,), "ones", trainable=False, name="scale")
        self.built = True

    def adapt(self, entities: FloatArray) -> None:
        """Scales each value by its 99th percentile in a [..., column] sample of entities."""
        states = entities[entities[..., layout.VALID] > 0][:, layout.STATE]
        self.scale.assign(np.maximum(np.percentile(np.abs(states), 99, axis=0), 1e-3))

    def call(self, entities: KerasTensor, pixel_m: KerasTensor) -> KerasTensor:
        """Takes [batch, frame, entity, column] and [batch] to [batch, frame, row, column, 14]."""
        (rows, columns), (_, frames, count, _) = self.size_px, entities.shape
        pixel_m = pixel_m[:, None, None]
        column = ops.floor(self.origin_px[0] + entities[..., layout.X] / pixel_m + 0.5)
        row = ops.floor(self.origin_px[1] - entities[..., layout.Y] / pixel_m + 0.5)
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        shown = inside & (entities[..., layout.VALID] > 0)
        values = ops.where(shown[..., None], entities[..., layout.STATE] / self.scale, 0.0)
        is_other = np.minimum(np.arange(count, dtype=np.int32), 1)
        if self.amplify:
            gains = _GAINS[is_other] * math.sqrt(rows * columns)
            values = ops.clip(values, -_LARGEST_STATE, _LARGEST_STATE) * gains

        images = ops.shape(entities)[0] * frames
        image = ops.reshape(ops.arange(images), (-1, frames, 1))
        pixel = ops.cast(ops.where(shown, row * columns + column, 0.0), "int32")
        slots = ops.reshape((image * rows * columns + pixel) * 2 + is_other, (-1,))
        values = ops.reshape(values, (-1, values.shape[-1]))
        summed = ops.segment_sum(values, slots, images * rows * columns * 2)
        return ops.reshape(summed, (-1, frames, rows, columns, 2 * values.shape[-1]))

    def get_config(self) -> dict[str, Any]:
        own = {"size_px": self.size_px, "origin_px": self.origin_px, "amplify": self.amplify}
        return {**super().get_config(), **own}

"""The paper's encoder: 2D convolutions on each frame, and two that also run over time."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from rotr_tf.config import EncoderConfig


def conv_encoder(config: EncoderConfig, frames_shape: tuple[int, ...]) -> keras.Model:
    """Builds a model from [batch, frame, row, column, channel] to [batch, embedding]."""
    frames = keras.Input(frames_shape, name="frames")
    x = Coordinates()(frames) if config.coordinates else frames
    spans = dict(zip(config.temporal_layers, config.temporal_kernels, strict=True))
    for index, (width, stride) in enumerate(zip(config.widths, config.strides, strict=True)):
        span, own_stride = spans.get(index, 1), 1 if config.pool else stride
        x = FrameConv(width, span, own_stride, stride // own_stride, name=f"conv_{index}")(x)
    x = layers.Flatten()(x)
    embedding = layers.Dense(config.code, "relu", kernel_initializer="he_normal")(x)
    return keras.Model(frames, embedding, name="encoder")


@keras.saving.register_keras_serializable("rotr_tf")
class FrameConv(layers.Layer):
    """A convolution with ReLU on [batch, frame, row, column, channel], then max pooling.

    Args:
        width: Output channels.
        span: Frames that the kernel covers, without padding. With 1 it is 2D, frame by frame.
        stride: In space. The kernel is 3 x 3, or as large as the stride if that is more.
        pool: Size of the pooling window; 1 for none.
    """

    def __init__(self, width: int, span: int, stride: int, pool: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.span, self.stride, self.pool = width, span, stride, pool
        size = max(3, stride)
        shared = {
            "activation": "relu",
            "kernel_initializer": "he_normal",
            "dtype": self.dtype_policy,
        }
        if span == 1:
            self.conv = layers.Conv2D(width, size, stride, "same", **shared)
        else:
            self.conv = layers.Conv3D(width, (span, size, size), (1, stride, stride), **shared)

    def build(self, input_shape: tuple[int, ...]) -> None:
        _, frames, rows, columns, channels = input_shape
        padded = (None, frames, rows + 2, columns + 2, channels)
        self.conv.build((None, rows, columns, channels) if self.span == 1 else padded)

    def call(self, x: KerasTensor) -> KerasTensor:
        frames = x.shape[1] - self.span + 1
        if self.span == 1:
            x = self.conv(ops.reshape(x, (-1, *x.shape[2:])))
        else:
            # Keras pads all three axes or none, and time must not be padded.
            x = self.conv(ops.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)]))
            x = ops.reshape(x, (-1, *x.shape[2:]))
        if self.pool > 1:
            x = ops.max_pool(x, self.pool, self.pool, "same")
        return ops.reshape(x, (-1, frames, *x.shape[1:]))

    def get_config(self) -> dict[str, Any]:
        own = {"width": self.width, "span": self.span, "stride": self.stride, "pool": self.pool}
        return {**super().get_config(), **own}


@keras.saving.register_keras_serializable("rotr_tf")
class Coordinates(layers.Layer):
    """Appends each pixel's row and column, from -1 to 1, as two channels (CoordConv)."""

    def call(self, x: KerasTensor) -> KerasTensor:
        axes = (np.linspace(-1, 1, size) for size in x.shape[-3:-1])
        grid = ops.cast(np.stack(np.meshgrid(*axes, indexing="ij"), -1), x.dtype)
        return ops.concatenate([x, ops.zeros_like(x[..., :1]) + grid], axis=-1)

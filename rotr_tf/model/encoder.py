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
        pool = stride // own_stride
        x = FrameConv(width, span, own_stride, pool, config.activation, name=f"conv_{index}")(x)
    x = layers.Flatten()(x)
    embedding = layers.Dense(config.code, config.activation, kernel_initializer="he_normal")(x)
    return keras.Model(frames, embedding, name="encoder")


def standardise(encoder: keras.Model, frames: KerasTensor) -> None:
    """Scales and shifts each new convolution, so that it gives a sample mean 0 and variance 1.

    This is Mishkin and Matas's "All you need is a good init". Without it, padding drains the signal
    from twelve layers that have no shortcuts.
    """
    x = frames
    for layer in encoder.layers[1:]:
        if isinstance(layer, FrameConv):
            values = np.asarray(layer.preactivation(x), np.float32)
            mean = values.mean(axis=(0, 1, 2))
            std = max(float((values - mean).std()), 1e-6)
            layer.conv.kernel.assign(layer.conv.kernel / std)
            layer.conv.bias.assign(-mean / std)
        x = layer(x)


@keras.saving.register_keras_serializable("rotr_tf")
class FrameConv(layers.Layer):
    """A convolution on [batch, frame, row, column, channel], then max pooling.

    Args:
        width: Output channels.
        span: Frames that the kernel covers, without padding. With 1 it is 2D, frame by frame.
        stride: In space. The kernel is 3 x 3, or as large as the stride if that is more.
        pool: Size of the pooling window; 1 for none.
        activation: Its name in Keras.
    """

    def __init__(
        self, width: int, span: int, stride: int, pool: int, activation: str = "relu", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.span, self.stride, self.pool = width, span, stride, pool
        self.activation = activation
        size = max(3, stride)
        # The inner layer only holds the weights, under the names that stored models use.
        shared = {"kernel_initializer": "he_normal", "dtype": self.dtype_policy}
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
        x = keras.activations.get(self.activation)(self.preactivation(x))
        if self.pool > 1:
            x = ops.max_pool(x, self.pool, self.pool, "same")
        return ops.reshape(x, (-1, frames, *x.shape[1:]))

    def preactivation(self, x: KerasTensor) -> KerasTensor:
        """Returns the convolution before its activation, as [batch * frame, row, column, width]."""
        kernel, bias = (ops.cast(weight, x.dtype) for weight in self.conv.weights)
        if self.span > 1:
            # The same as a 3D convolution, whose gradient is several times slower on a CPU.
            frames = ops.unstack(x, axis=1)
            starts = range(len(frames) - self.span + 1)
            x = ops.stack([ops.concatenate(frames[i : i + self.span], -1) for i in starts], 1)
            kernel = ops.concatenate(ops.unstack(kernel), axis=2)
        x = ops.reshape(x, (-1, *x.shape[2:]))
        # Strided "same" padding is lopsided. The temporal layers pad both sides.
        padded = self.span > 1 and self.stride > 1
        if max(x.shape[1:3]) <= 2 and kernel.shape[0] == 3:
            x = _convolve_tiny(x, kernel, self.stride, centred=padded or self.stride == 1)
        elif padded:
            x = ops.conv(ops.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), kernel, self.stride)
        else:
            x = ops.conv(x, kernel, self.stride, "same")
        return ops.add(x, bias)

    def get_config(self) -> dict[str, Any]:
        own = {"width": self.width, "span": self.span, "stride": self.stride, "pool": self.pool}
        return {**super().get_config(), **own, "activation": self.activation}


@keras.saving.register_keras_serializable("rotr_tf")
class Coordinates(layers.Layer):
    """Appends each pixel's row and column, from -1 to 1, as two channels (CoordConv)."""

    def call(self, x: KerasTensor) -> KerasTensor:
        axes = (np.linspace(-1, 1, size) for size in x.shape[-3:-1])
        grid = ops.cast(np.stack(np.meshgrid(*axes, indexing="ij"), -1), x.dtype)
        return ops.concatenate([x, ops.zeros_like(x[..., :1]) + grid], axis=-1)


def _convolve_tiny(x: KerasTensor, kernel: KerasTensor, stride: int, centred: bool) -> KerasTensor:
    """A 3 x 3 convolution of at most 2 x 2 pixels, as one matrix product.

    Most of the kernel would see only padding, and oneDNN has no fast code for that case.
    """

    def taps(size: int) -> np.ndarray:
        """Returns [input, output, tap] whether a tap joins the two pixels."""
        first = np.arange(0, size, stride) - (centred or size == 1)
        return np.asarray(np.arange(size)[:, None, None] == first[:, None] + np.arange(3))

    rows, columns = taps(x.shape[1]), taps(x.shape[2])
    pixels, shape = x.shape[1] * x.shape[2], (rows.shape[1], columns.shape[1], kernel.shape[-1])
    joins = np.einsum("aci,bdj->abcdij", rows, columns).reshape(pixels, -1, 9)
    kernel = ops.reshape(kernel, (9, *kernel.shape[2:]))
    matrix = ops.einsum("pqk,kcd->pcqd", ops.cast(joins, x.dtype), kernel)
    matrix = ops.reshape(matrix, (pixels * x.shape[3], -1))
    return ops.reshape(ops.matmul(ops.reshape(x, (-1, matrix.shape[0])), matrix), (-1, *shape))

"""The supplement's convolutional blocks, in its notation: (kernel, channels, stride, padding).

All take and give [batch, row, column, channel]. A size is one number or (rows, columns).
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import KerasTensor, layers, ops

Size = int | Sequence[int]
Shape = tuple[Any, ...]

serializable = keras.saving.register_keras_serializable("hrnet_maps")

_NORM_MOMENTUM = 0.9


def pair(size: Size) -> tuple[int, int]:
    """Returns a size as (rows, columns)."""
    rows, columns = (size, size) if isinstance(size, int) else size
    return rows, columns


def same_padding(kernel: Size) -> tuple[int, int]:
    """Returns the padding with which an odd kernel keeps the size."""
    rows, columns = pair(kernel)
    return rows // 2, columns // 2


class _BatchNormalization(layers.BatchNormalization):
    """Keras's function and weights, by TensorFlow's fused kernel where one device has the batch."""

    def call(self, inputs: KerasTensor, training: bool | None = None) -> KerasTensor:
        shared = tf.distribute.get_strategy().num_replicas_in_sync > 1
        if shared or not (training and self.trainable):
            return super().call(inputs, training=training)
        outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma, self.beta, epsilon=self.epsilon
        )
        count = tf.cast(tf.reduce_prod(tf.shape(inputs)[:-1]), mean.dtype)
        variance = unbiased * (count - 1) / count
        for moving, latest in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(self.momentum * moving + (1 - self.momentum) * latest)
        return outputs


class _Block(layers.Layer):
    """What the blocks share: the four numbers of the notation."""

    def __init__(
        self, kernel: Size, channels: int, stride: Size = 1, padding: Size = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.kernel_size, self.channels = pair(kernel), channels
        self.stride, self.padding = pair(stride), pair(padding)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        axes = zip(input_shape[1:3], self.kernel_size, self.stride, self.padding, strict=True)
        sizes = ((size + 2 * pad - kernel) // stride + 1 for size, kernel, stride, pad in axes)
        return (input_shape[0], *sizes, self.channels)

    def get_config(self) -> dict[str, Any]:
        sizes = {"kernel": self.kernel_size, "stride": self.stride, "padding": self.padding}
        return {**super().get_config(), **sizes, "channels": self.channels}


@serializable
class Conv2D(_Block):
    """A convolution with a bias, after `padding` zeros on every side.

    Args:
        kernel: Its size.
        channels: Output channels.
        stride: Its step.
        padding: Zeros added on each side. Keras's "same" would add them unevenly under a stride.
        gain: Scales the first weights, which are He's.
        first_bias: The bias before training.
    """

    def __init__(
        self, *args: Any, gain: float = 1.0, first_bias: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.gain, self.first_bias = gain, first_bias

    def build(self, input_shape: Shape) -> None:
        shape = (*self.kernel_size, input_shape[-1], self.channels)
        weights = keras.initializers.VarianceScaling(2 * self.gain**2)
        self.kernel = self.add_weight(shape, weights, name="kernel")
        bias = keras.initializers.Constant(self.first_bias)
        self.bias = self.add_weight((self.channels,), bias, name="bias")

    def call(self, x: KerasTensor) -> KerasTensor:
        return self.convolve(x)

    def convolve(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        """Applies the convolution. `training` changes only how its gradient is computed."""
        # Where "same" means the same, it saves a copy.
        same = self.stride == (1, 1) and self.kernel_size == tuple(2 * p + 1 for p in self.padding)
        if any(self.padding) and not same:
            x = ops.pad(x, [(0, 0), *((pad, pad) for pad in self.padding), (0, 0)])
        stride = self.stride
        if self.kernel_size == (1, 1) and stride != (1, 1):
            # The same result. oneDNN's gradient of this convolution corrupts memory at some sizes.
            x, stride = x[:, :: stride[0], :: stride[1]], (1, 1)
        if training and same:
            x = _convolve_same(x, ops.cast(self.kernel, x.dtype))
        else:
            x = ops.conv(x, self.kernel, stride, "same" if same else "valid")
        return tf.nn.bias_add(x, ops.cast(self.bias, x.dtype))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "gain": self.gain, "first_bias": self.first_bias}


@serializable
class BRC(Conv2D):
    """Batch normalisation, ReLU and `Conv2D`. With `normalise=False` the first is left out."""

    def __init__(self, *args: Any, normalise: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.normalise = normalise
        if normalise:
            self.norm = _BatchNormalization(
                momentum=_NORM_MOMENTUM, synchronized=True, dtype=self.dtype_policy
            )

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        if self.normalise:
            self.norm.build(input_shape)

    def activate(self, x: KerasTensor, training: bool) -> KerasTensor:
        """Returns what the convolution is applied to."""
        return ops.relu(self.norm(x, training=training) if self.normalise else x)

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        return self.convolve(self.activate(x, training), training)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "normalise": self.normalise}


@serializable
class BRUC(BRC):
    """Batch normalisation, ReLU, nearest-neighbour upsampling by `factor`, and `Conv2D`."""

    def __init__(self, *args: Any, factor: Size = 2, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.factor = pair(factor)

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        x = self.activate(x, training)
        if (self.kernel_size, self.stride, self.padding) == ((1, 1), (1, 1), (0, 0)):
            return upsample(self.convolve(x, training), self.factor)  # The same, on fewer pixels.
        return self.convolve(upsample(x, self.factor), training)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, rows, columns, channels = input_shape
        larger = (batch, rows * self.factor[0], columns * self.factor[1], channels)
        return super().compute_output_shape(larger)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "factor": self.factor}


@serializable
class Residual(_Block):
    """A `BRC` as given and a `BRC` of stride 1 that keeps the size, added to the input.

    Where the shape changes, the input passes a 1 x 1 convolution first, as in ResNet. The
    supplement does not say how it is added.
    """

    def __init__(self, *args: Any, normalise: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.normalise = normalise
        kernel, shared = self.kernel_size, {"normalise": normalise, "dtype": self.dtype_policy}
        self.first = BRC(kernel, self.channels, self.stride, self.padding, **shared)
        # Starting near to the identity keeps a network without normalisation stable.
        self.second = BRC(kernel, self.channels, 1, same_padding(kernel), gain=0.3, **shared)
        self.shortcut: Conv2D | None = None

    def build(self, input_shape: Shape) -> None:
        self.first.build(input_shape)
        self.second.build(self.compute_output_shape(input_shape))
        if self.stride != (1, 1) or input_shape[-1] != self.channels:
            self.shortcut = Conv2D(1, self.channels, self.stride, gain=0.7, dtype=self.dtype_policy)
            self.shortcut.build(input_shape)

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        change = self.second(self.first(x, training=training), training=training)
        return change + (x if self.shortcut is None else self.shortcut(x))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "normalise": self.normalise}


@tf.custom_gradient
def _convolve_same(x: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    """A convolution that keeps the size.

    The gradient of its input is a convolution with the mirrored kernel. On a CPU that is up to
    three times as fast as TensorFlow's own operation for it.
    """

    def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        mirrored = tf.transpose(tf.reverse(kernel, (0, 1)), (0, 1, 3, 2))
        return (
            tf.nn.conv2d(upstream, mirrored, 1, "SAME"),
            tf.compat.v1.nn.conv2d_backprop_filter(x, kernel.shape, upstream, [1] * 4, "SAME"),
        )

    return tf.nn.conv2d(x, kernel, 1, "SAME"), gradients


def upsample(x: KerasTensor, factor: tuple[int, int]) -> KerasTensor:
    """Repeats each pixel. Joining copies is much faster to differentiate than `repeat` is."""
    _, rows, columns, channels = x.shape
    wide = ops.reshape(
        ops.concatenate([x] * factor[1], -1), (-1, rows, columns * factor[1] * channels)
    )
    tall = ops.concatenate([wide] * factor[0], -1)
    return ops.reshape(tall, (-1, rows * factor[0], columns * factor[1], channels))


def unfold(x: KerasTensor, factor: tuple[int, int]) -> KerasTensor:
    """Spreads each pixel's channels over `factor` sub-pixels (depth to space)."""
    _, rows, columns, channels = x.shape
    x = ops.reshape(x, (-1, columns, factor[0], channels // factor[0]))
    shape = (-1, rows * factor[0], columns * factor[1], channels // (factor[0] * factor[1]))
    return ops.reshape(ops.transpose(x, (0, 2, 1, 3)), shape)

"""Layers that commute with mirroring the road from left to right.

Channels come in two halves. When an image is mirrored, so is every map, and its halves change
places. A layer learns the weights of the first half and mirrors them for the second: a group
convolution, as in "Group Equivariant Convolutional Networks" (Cohen and Welling, 2016).
"""

from typing import Any

import keras
from keras import KerasTensor, layers, ops

from hrnet_maps.model.blocks import Shape, Size, pair, unfold

HEAD_WIDTH = 32


def even(x: KerasTensor) -> KerasTensor:
    """Returns half as many channels, which mirroring leaves as they are."""
    first, second = ops.split(x, 2, axis=-1)
    return first + second


def odd(x: KerasTensor) -> KerasTensor:
    """Returns half as many channels, whose sign mirroring changes."""
    first, second = ops.split(x, 2, axis=-1)
    return first - second


def paired(evens: KerasTensor, odds: KerasTensor) -> KerasTensor:
    """Makes the two halves from channels that keep their sign and channels that change it."""
    return ops.concatenate([evens, odds, evens, -odds], -1)


def rms_norm(x: KerasTensor) -> KerasTensor:
    """Scales each pixel's channels to a root mean square of 1."""
    exact = ops.cast(x, "float32")
    return ops.cast(exact * ops.rsqrt(ops.mean(exact * exact, -1, keepdims=True) + 1e-4), x.dtype)


class MirroredConv(layers.Layer):
    """A convolution with a bias, from [batch, row, column, channel] to the same axes.

    Args:
        kernel: Its size. It keeps the size of the map, unless it is as large as the stride.
        channels: Of both halves together.
        stride: Its step.
        subpixels: Output pixels for each input pixel.
        gain: Scales the first weights, which are LeCun's.
    """

    def __init__(
        self,
        kernel: Size,
        channels: int,
        stride: Size = 1,
        subpixels: Size = 1,
        gain: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.size, self.stride, self.subpixels = pair(kernel), pair(stride), pair(subpixels)
        self.channels, self.gain = channels, gain

    def build(self, input_shape: Shape) -> None:
        outputs = self.subpixels[0] * self.subpixels[1] * self.channels // 2
        weights = keras.initializers.VarianceScaling(self.gain**2)
        self.kernel = self.add_weight(
            (*self.size, input_shape[-1], outputs), weights, name="kernel"
        )
        self.bias = self.add_weight((outputs,), "zeros", name="bias")

    def call(self, x: KerasTensor) -> KerasTensor:
        mirrored = ops.concatenate(ops.split(ops.flip(self.kernel, 1), 2, axis=2)[::-1], 2)
        kernel, bias = self._both(self.kernel, mirrored), self._both(self.bias, self.bias)
        if self.size == (1, 1):  # On a CPU, a product of matrices has a far cheaper gradient.
            flat = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), kernel[0, 0]) + bias
            x = ops.reshape(flat, (-1, *x.shape[1:-1], flat.shape[-1]))
        else:
            x = ops.conv(x, kernel, self.stride, "same") + bias
        return x if self.subpixels == (1, 1) else unfold(x, self.subpixels)

    def _both(self, first: KerasTensor, second: KerasTensor) -> KerasTensor:
        """Joins the halves' weights along the output channels of each sub-pixel."""
        shape = (-1, self.subpixels[1], self.channels // 2)
        halves = [ops.reshape(first, shape), ops.flip(ops.reshape(second, shape), 1)]
        return ops.reshape(ops.concatenate(halves, -1), (*first.shape[:-1], -1))


class MirroredStem(MirroredConv):
    """The first layer. Its input is an image, whose channels have no halves."""

    def __init__(self, patch: Size, channels: int, **kwargs: Any) -> None:
        rows, columns = pair(patch)
        super().__init__((rows, 3 * columns), channels, patch, **kwargs)

    def call(self, image: KerasTensor) -> KerasTensor:
        rows, columns = self.stride
        _, height, width, channels = image.shape
        kernel = self._both(self.kernel, ops.flip(self.kernel, 1))
        # Neighbouring columns become channels: convolutions with few channels are slow.
        kernel = ops.reshape(kernel, (rows, 3, columns * channels, -1))
        x = ops.reshape(image, (-1, height, width // columns, columns * channels))
        return ops.conv(x, kernel, (rows, 1), "same") + self._both(self.bias, self.bias)


class MirroredResidual(layers.Layer):
    """Adds to its input a convolution, a ReLU and a 1 x 1 convolution of it."""

    def __init__(self, kernel: Size, channels: int, normalise: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.normalise = normalise
        self.first = MirroredConv(kernel, channels, gain=1.4, dtype=self.dtype_policy)
        self.second = MirroredConv(1, channels, gain=0.4, dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        self.first.build(input_shape)
        self.second.build(input_shape)

    def call(self, x: KerasTensor) -> KerasTensor:
        return x + self.second(ops.relu(self.first(rms_norm(x) if self.normalise else x)))


class MirroredAttention(layers.Layer):
    """Adds to its input self-attention across the whole map. Each half has its own heads."""

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = 2 * max(1, channels // (2 * HEAD_WIDTH))
        self.query, self.key, self.value, self.out = (
            MirroredConv(1, channels, gain=gain, dtype=self.dtype_policy)
            for gain in (1.0, 1.0, 1.0, 0.3)
        )

    def build(self, input_shape: Shape) -> None:
        for layer in (self.query, self.key, self.value, self.out):
            layer.build(input_shape)

    def call(self, x: KerasTensor) -> KerasTensor:
        _, rows, columns, channels = x.shape
        normed, width = rms_norm(x), channels // self.heads
        query, key, value = (
            ops.transpose(ops.reshape(layer(normed), (-1, rows * columns, self.heads, width)), axes)
            for layer, axes in (
                (self.query, (0, 2, 1, 3)),
                (self.key, (0, 2, 3, 1)),
                (self.value, (0, 2, 1, 3)),
            )
        )
        attention = ops.softmax(ops.matmul(query * width**-0.5, key))
        gathered = ops.transpose(ops.matmul(attention, value), (0, 2, 1, 3))
        return x + self.out(ops.reshape(gathered, (-1, rows, columns, channels)))

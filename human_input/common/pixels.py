"""Observations that are images, and convolution over them in NumPy."""

import math

import numpy as np

from drivecore.arrays import FloatArray

Shape = tuple[int, ...]

SHORTEST_SIDE = 20
"""An observation is an image if two neighbouring axes are at least this long."""

PATCH = 4
"""The first layer reads squares of this side that do not overlap, which is one matrix product."""


def is_image(shape: Shape) -> bool:
    """Returns whether observations of this shape have rows and columns of pixels."""
    return len(shape) >= 2 and min(rows_columns_channels(shape)[:2]) >= SHORTEST_SIDE


def rows_columns_channels(shape: Shape) -> tuple[int, int, int]:
    """Returns an image's size. Colours and stacked frames, before or after, are all channels."""
    rows, columns = shape[_row_axis(shape) :][:2]
    return rows, columns, math.prod(shape) // (rows * columns)


def patches(flat: FloatArray, shape: Shape) -> FloatArray:
    """Maps [example, feature] flattened images to [example, row, column, number] patches."""
    axis, (rows, columns, channels) = 1 + _row_axis(shape), rows_columns_channels(shape)
    images = np.moveaxis(flat.reshape(-1, *shape), (axis, axis + 1), (1, 2))
    images = images.reshape(-1, rows, columns, channels)
    if rows % PATCH or columns % PATCH:
        images = np.pad(images, [(0, 0), (0, -rows % PATCH), (0, -columns % PATCH), (0, 0)])
    down, across = images.shape[1] // PATCH, images.shape[2] // PATCH
    squares = images.reshape(-1, down, PATCH, across, PATCH * channels).swapaxes(2, 3)
    return squares.reshape(-1, down, across, PATCH * PATCH * channels)


def stride_and_padding(kernel_size: int) -> tuple[int, int]:
    """A kernel of size 1 keeps a map's size. One of size 3 halves it, rounding up."""
    return (kernel_size + 1) // 2, kernel_size // 2


def convolve(images: FloatArray, kernel: FloatArray) -> FloatArray:
    """Applies a [size, size, in, out] kernel to [example, row, column, in]."""
    stride, padding = stride_and_padding(len(kernel))
    padded = np.pad(images, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[:2], axis=(1, 2))
    return np.tensordot(np.moveaxis(windows[:, ::stride, ::stride], 3, 5), kernel, axes=3)


def _row_axis(shape: Shape) -> int:
    """Of two neighbouring axes, those whose shorter one is longest."""
    return max(range(len(shape) - 1), key=lambda axis: min(shape[axis : axis + 2]))

"""The supplement's Crop, differentiable in the features and in where it is taken."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from keras import KerasTensor, layers, ops

from hrnet_maps.model.blocks import serializable

Cutter = Callable[[KerasTensor, KerasTensor | None], KerasTensor]


@serializable
class Crop(layers.Layer):
    """Cuts `height` x `width` windows by bilinear interpolation. Outside the map lie zeros."""

    def __init__(self, height: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.height, self.width = height, width
        self.built = True

    def call(
        self, features: KerasTensor, centres: KerasTensor, shear: KerasTensor | None = None
    ) -> KerasTensor:
        """Cuts several windows from each map.

        Args:
            features: [batch, row, column, channel].
            centres: [batch, crop, 2] as (row, column), with pixel centres at whole numbers.
            shear: [batch, crop] columns by which each row lies right of the row above it.

        Returns:
            [batch, crop, height, width, channel].
        """
        return self.cutter(features)(centres, shear)

    def cutter(self, features: KerasTensor) -> Cutter:
        """Returns `call` with its features fixed.

        A recurrent network that cuts again and again then gathers from a single table, so the
        backward pass fills one map of gradients and not one for each step.
        """
        _, rows, columns, channels = features.shape
        # Every index beyond the map is moved onto this border.
        bordered = ops.pad(features, [(0, 0), (1, 1), (1, 1), (0, 0)])
        table = ops.reshape(bordered, (-1, channels))
        first_row = ops.arange(ops.shape(features)[0])[:, None, None] * (rows + 2) + 1
        down, across = (np.arange(size + 1, dtype="int32") for size in (self.height, self.width))

        def cut(centres: KerasTensor, shear: KerasTensor | None = None) -> KerasTensor:
            centre_row, centre_column = ops.split(centres, 2, axis=-1)
            top, row_share = _whole_and_part(centre_row - (self.height - 1) / 2)
            row = top + down
            slant = 0.0 if shear is None else shear[..., None]
            left = centre_column - (self.width - 1) / 2
            left += slant * (ops.cast(row, left.dtype) - centre_row)
            left, column_share = _whole_and_part(left[..., None])
            row = first_row + ops.clip(row, -1, rows)
            index = row[..., None] * (columns + 2) + ops.clip(left + across, -1, columns) + 1
            pixels = _blend(tf.gather(table, index), column_share, self.width, channels)
            pixels = _blend(pixels, row_share, self.height, self.width * channels)
            return ops.reshape(pixels, (-1, centres.shape[1], self.height, self.width, channels))

        return cut

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "height": self.height, "width": self.width}


def _whole_and_part(position: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    whole = ops.stop_gradient(ops.floor(position))
    return ops.cast(whole, "int32"), position - whole


def _blend(values: KerasTensor, shares: KerasTensor, count: int, size: int) -> KerasTensor:
    """Interpolates runs of `count + 1` items of `size` numbers, each run by its own share.

    Splitting a matrix is many times faster to differentiate than slicing a tensor of five axes.
    """
    runs = ops.reshape(values, (-1, (count + 1) * size))
    first, second = ops.split(runs, [count * size], 1)[0], ops.split(runs, [size], 1)[1]
    return first + ops.reshape(shares, (-1, 1)) * (second - first)

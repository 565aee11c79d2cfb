"""Grid Map: for each step, a probability for every pixel of the input raster."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from rotr_tf import losses
from rotr_tf.config import ModelConfig
from rotr_tf.heads.base import Head, Tensors
from rotr_tf.inputs import layout

_RELU = {"padding": "same", "activation": "relu", "kernel_initializer": "he_normal"}
_FEEDBACK_CELLS = 16  # The GRU reads the last grid pooled to about this size.


@keras.saving.register_keras_serializable("rotr_tf")
class GridHead(Head):
    """Outputs `logits`, [batch, step, row, column], to be normalised over each step's cells."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        head, inputs = config.head, config.inputs
        self.recurrent = head.decoder == "gru"
        shrink = head.subcells * 2 ** (len(head.grid_widths) - 1)
        self.seed_shape = (inputs.rows // shrink, inputs.columns // shrink, head.grid_widths[0])
        # On a single pixel, the first transposed convolution is a fully connected layer.
        self.seed = layers.Dense(int(np.prod(self.seed_shape)), "relu")
        self.upsampling = [layers.Conv2DTranspose(w, 4, 2, **_RELU) for w in head.grid_widths[1:]]
        strides = [head.subcells] + [1] * (len(head.skip_widths) - 1)
        self.skip = [
            layers.Conv2D(width, max(3, stride), stride, **_RELU)
            for width, stride in zip(head.skip_widths, strides, strict=True)
        ]
        self.joined = [layers.Conv2D(width, 3, **_RELU) for width in head.joined_widths]
        grids = 1 if self.recurrent else len(inputs.t_s)
        self.project = layers.Conv2D(grids * head.subcells**2, 1, dtype="float32")
        if self.recurrent:
            self.start = layers.Dense(head.width, "tanh")
            self.cell = layers.GRUCell(head.width)

    def call(self, embedding: KerasTensor, inputs: Tensors) -> Tensors:
        road = ops.cast(inputs["raster"][:, -1, :, :, layout.ROAD :], self.compute_dtype) / 255
        for layer in self.skip:
            road = layer(road)
        logits = self._unroll(embedding, road) if self.recurrent else self._decode(embedding, road)
        return {"logits": logits}

    def example_losses(self, embedding: KerasTensor, batch: Tensors) -> Tensors:
        logits, valid = self(embedding, batch)["logits"], batch["future_valid"]
        _, steps, rows, columns = logits.shape
        cell = ops.floor(self._to_cells(batch["future"], batch["pixel_m"]) + 0.5)
        # A label beyond the grid goes to the nearest cell: dropping it would teach slow driving.
        nearest = ops.clip(cell, 0.0, np.array([columns - 1, rows - 1], np.float32))
        label = ops.cast(nearest[..., 1] * columns + nearest[..., 0], "int32")
        flat = ops.reshape(logits, (-1, steps, rows * columns))
        nll = ops.sparse_categorical_crossentropy(label, flat, from_logits=True)
        outside = ops.cast(ops.any(cell != nearest, axis=-1), "float32")
        return {
            "loss": ops.sum(ops.where(valid, nll, 0.0), axis=-1),
            "outside_grid": losses.masked_mean(outside, valid),
        }

    def _decode(self, embedding: KerasTensor, road: KerasTensor) -> KerasTensor:
        """Returns [batch, grid, row, column] logits."""
        x = ops.reshape(self.seed(embedding), (-1, *self.seed_shape))
        for layer in self.upsampling:
            x = layer(x)
        x = ops.concatenate([x, road], axis=-1)
        for layer in self.joined:
            x = layer(x)
        x = self.project(x)
        (_, rows, columns, channels), sub = x.shape, self.config.head.subcells
        x = ops.reshape(x, (-1, rows, columns, channels // sub**2, sub, sub))
        x = ops.transpose(x, (0, 3, 1, 4, 2, 5))
        return ops.reshape(x, (-1, channels // sub**2, rows * sub, columns * sub))

    def _unroll(self, embedding: KerasTensor, road: KerasTensor) -> KerasTensor:
        inputs = self.config.inputs
        pool = max(1, inputs.rows // _FEEDBACK_CELLS)
        cells = (inputs.rows // pool) * (inputs.columns // pool)
        state, grids = self.start(embedding), []
        feedback = ops.zeros((ops.shape(embedding)[0], cells))
        for _ in inputs.t_s:
            state, _ = self.cell(feedback, [state])
            grids.append(self._decode(state, road))
            pooled = ops.max_pool(grids[-1][:, 0, :, :, None], pool, pool)
            feedback = ops.softmax(ops.reshape(pooled, (-1, cells)))
        return ops.concatenate(grids, axis=1)

    def _to_cells(self, xy: KerasTensor, pixel_m: KerasTensor) -> KerasTensor:
        """Takes [batch, step, xy] in the target's frame to (column, row)."""
        origin = np.array(self.config.inputs.origin_px, np.float32)
        return xy * np.array([1, -1], np.float32) / pixel_m[:, None, None] + origin


@keras.saving.register_keras_serializable("rotr_tf")
class ResidualGridHead(GridHead):
    """Ours: the logits are added to those of a heavy-tailed bump round constant velocity."""

    def call(self, embedding: KerasTensor, inputs: Tensors) -> Tensors:
        config = self.config.inputs
        t_s = np.array(config.t_s, np.float32)[:, None]
        centre = self._to_cells(inputs["velocity"][:, None] * t_s, inputs["pixel_m"])
        spread = 0.5 + 0.2 * t_s**2 / inputs["pixel_m"][:, None, None]
        column = (np.arange(config.columns, dtype=np.float32) - centre[..., :1]) / spread
        row = (np.arange(config.rows, dtype=np.float32) - centre[..., 1:]) / spread
        prior = -3 * ops.log1p(ops.square(row)[..., None] + ops.square(column)[:, :, None])
        return {"logits": super().call(embedding, inputs)["logits"] + prior}

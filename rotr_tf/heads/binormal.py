"""Decodes an embedding into one bivariate normal for each step. Both Gaussian heads use it."""

import math
from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from rotr_tf import losses
from rotr_tf.config import ModelConfig
from rotr_tf.heads.base import Tensors

MIN_SIGMA_M = 0.03
MAX_SIGMA_M = 100.0
MAX_CORRELATION = 0.98

_USUAL_SPEED_MPS = 4.0
# Where a residual mixture's categories start, as accelerations (ahead, left) in m/s^2.
ANCHORS = [(0.0, 0.0), (-0.7, 0.0), (0.7, 0.0), (-1.5, 0.0), (-0.4, 0.8), (-0.4, -0.8)]


def bound(raw_log_variance: KerasTensor, raw_rho: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """Squashes log-variances and correlations into ranges where the loss stays finite."""
    low, high = 2 * math.log(MIN_SIGMA_M), 2 * math.log(MAX_SIGMA_M)
    middle, half = (high + low) / 2, (high - low) / 2
    log_variance = middle + half * ops.tanh((raw_log_variance - middle) / half)
    return log_variance, MAX_CORRELATION * ops.tanh(raw_rho)


def means_of(y_pred: KerasTensor) -> KerasTensor:
    """Returns [..., step, xy] from [..., 5T] in the loss's layout."""
    steps = y_pred.shape[-1] // 5
    return ops.reshape(y_pred[..., : 2 * steps], (-1, *y_pred.shape[1:-1], steps, 2))


def errors(y_pred: KerasTensor, batch: Tensors) -> tuple[KerasTensor, KerasTensor]:
    """Scores [batch, mode, 5T] against the valid steps of the future.

    Returns:
        [batch, mode] twice: the negative log-likelihood summed over steps, and the mean distance.
    """
    future, valid = batch["future"][:, None], batch["future_valid"][:, None]
    y_true = ops.reshape(future, (-1, 1, 2 * future.shape[2]))
    nll = ops.where(valid, losses.binormal_step_losses(y_true, y_pred), 0.0)
    distances = losses.distances(future, means_of(y_pred))
    return ops.sum(nll, axis=-1), losses.masked_mean(distances, valid)


class BinormalDecoder(layers.Layer):
    """Takes [batch, mode, embedding] to [batch, mode, 5T], in the layout that the loss reads.

    The one-shot form is a fully connected layer. The GRU form starts from the embedding and feeds
    each step's output to the next; it is unrolled, so that it compiles and exports anywhere.
    """

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.t_s = np.array(config.inputs.t_s, np.float32)[:, None]
        self.unit_m = _USUAL_SPEED_MPS * self.t_s  # Keeps the layer's outputs near 1.
        self.gain = config.head.output_gain
        self.recurrent = config.head.decoder == "gru"
        # The step is the kernel's own axis, so that weights carry over to another horizon.
        shape = (None, 1 if self.recurrent else len(self.t_s), 5)
        self.project = layers.EinsumDense(
            "bmc,ctk->bmtk", shape, bias_axes="tk", kernel_initializer="zeros", dtype="float32"
        )
        if self.recurrent:
            self.start = layers.Dense(config.head.width, "tanh", dtype="float32")
            self.cell = layers.GRUCell(config.head.width, dtype="float32")

    def call(
        self, embedding: KerasTensor, velocity: KerasTensor, latent: KerasTensor | None = None
    ) -> KerasTensor:
        """Reads the embedding alone. The other arguments are for `ResidualDecoder`."""
        raw = self._unroll(embedding) if self.recurrent else self.project(embedding)
        raw *= self.gain
        mean = raw[..., :2] * self.unit_m
        log_variance, rho = bound(raw[..., 2:4] + 2 * np.log(self.unit_m), raw[..., 4])
        flat = (-1, embedding.shape[1], 2 * len(self.t_s))
        return ops.concatenate([ops.reshape(mean, flat), ops.reshape(log_variance, flat), rho], -1)

    def _unroll(self, embedding: KerasTensor) -> KerasTensor:
        modes = embedding.shape[1]
        state = self.start(ops.reshape(embedding, (-1, embedding.shape[-1])))
        output, steps = ops.zeros_like(state[:, :5]), []
        for _ in self.t_s:
            state, _ = self.cell(output, [state])
            steps.append(self.project(ops.reshape(state, (-1, modes, state.shape[-1]))))
            output = ops.reshape(steps[-1], (-1, 5))
        return ops.concatenate(steps, axis=2)


class ResidualDecoder(BinormalDecoder):
    """Ours: the means are offsets from constant velocity, and from each category's acceleration."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.unit_m = 0.1 * self.t_s + 0.15 * self.t_s**2
        self.anchors = np.resize(np.array(ANCHORS, np.float32), (config.head.modes, 2))

    def call(
        self, embedding: KerasTensor, velocity: KerasTensor, latent: KerasTensor | None = None
    ) -> KerasTensor:
        """Also takes [batch, xy] velocity, and a mixture's [batch or 1, mode, category] latent."""
        start = velocity[:, None, None] * self.t_s
        if latent is not None:
            start += 0.5 * ops.matmul(latent, self.anchors)[:, :, None] * self.t_s**2
        steps = len(self.t_s)
        start = ops.reshape(start, (-1, start.shape[1], 2 * steps))
        return super().call(embedding, velocity) + ops.pad(start, [(0, 0), (0, 0), (0, 3 * steps)])


def make_decoder(config: ModelConfig) -> BinormalDecoder:
    """Returns the paper's decoder, or ours if the head is `residual`."""
    return ResidualDecoder(config) if config.head.residual else BinormalDecoder(config)

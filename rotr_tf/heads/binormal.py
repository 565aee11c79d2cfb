"""Decodes a code into one bivariate normal for each step. Both Gaussian heads use it."""

import math
from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from rotr_tf.config import ModelConfig

MIN_SIGMA_M = 0.03
MAX_SIGMA_M = 100.0
MAX_CORRELATION = 0.98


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


class BinormalDecoder(layers.Layer):
    """Takes [batch, mode, code] to [batch, mode, 5T], in the layout that the loss reads.

    The one-shot form is a fully connected layer. The GRU form starts from the code and feeds each
    step's output to the next; it is unrolled, so that it compiles and exports anywhere.
    """

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.t_s = np.array(config.inputs.t_s, np.float32)[:, None]
        self.residual = config.head.residual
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
        self, code: KerasTensor, velocity: KerasTensor, acceleration: KerasTensor | float = 0.0
    ) -> KerasTensor:
        """A residual head starts from [batch, xy] velocity and [mode, 1, xy] acceleration."""
        raw = self._unroll(code) if self.recurrent else self.project(code)
        t_s = self.t_s
        if self.residual:
            spread_m = 0.1 * t_s + 0.15 * t_s**2
            start = velocity[:, None, None] * t_s + 0.5 * acceleration * t_s**2
        else:
            spread_m, start = 4 * t_s, 0.0
        mean = start + raw[..., :2] * spread_m
        log_variance, rho = bound(raw[..., 2:4] + 2 * np.log(spread_m), raw[..., 4])
        flat = (-1, code.shape[1], 2 * len(t_s))
        return ops.concatenate([ops.reshape(mean, flat), ops.reshape(log_variance, flat), rho], -1)

    def _unroll(self, code: KerasTensor) -> KerasTensor:
        modes = code.shape[1]
        state = self.start(ops.reshape(code, (-1, code.shape[-1])))
        output, steps = ops.zeros_like(state[:, :5]), []
        for _ in self.t_s:
            state, _ = self.cell(output, [state])
            steps.append(self.project(ops.reshape(state, (-1, modes, state.shape[-1]))))
            output = ops.reshape(steps[-1], (-1, 5))
        return ops.concatenate(steps, axis=2)

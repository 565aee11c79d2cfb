"""Optimisers and their learning-rate schedule."""

from typing import Any

import keras
from keras import KerasTensor, ops

from drivecore.training.config import TrainConfig

_FINAL_RATE_SHARE = 0.05
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
_NARROWEST_MATRIX = 16
_ADAM_UPDATE_RMS = 0.2


def make_optimizer(config: TrainConfig) -> keras.Optimizer:
    """Returns the configured optimiser, with a linear warm-up and a cosine decay."""
    schedule = keras.optimizers.schedules.CosineDecay(
        config.learning_rate / (config.warmup_steps + 1),
        max(1, config.decay_steps - config.warmup_steps),
        alpha=_FINAL_RATE_SHARE,
        warmup_target=config.learning_rate,
        warmup_steps=config.warmup_steps,
    )
    if config.optimizer == "sgd":
        return keras.optimizers.SGD(schedule)
    kind = Muon if config.optimizer == "muon" else keras.optimizers.AdamW
    optimizer = kind(schedule, config.weight_decay, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta", "scale"])
    return optimizer


class Muon(keras.optimizers.AdamW):
    """Orthogonalised momentum for kernels, and AdamW for the rest.

    Keras's own Muon leaves convolution kernels to AdamW, and those are where it gains most.
    """

    def update_step(self, gradient: KerasTensor, variable: Any, learning_rate: KerasTensor) -> None:
        shape = tuple(variable.shape)
        if len(shape) < 2 or shape[-1] < _NARROWEST_MATRIX:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        updated = self.beta_1 * momentum + gradient
        self.assign(momentum, updated)
        matrix = ops.reshape(gradient + self.beta_1 * updated, (-1, shape[-1]))
        size = learning_rate * _ADAM_UPDATE_RMS * max(matrix.shape) ** 0.5
        self.assign_sub(variable, size * ops.reshape(_orthogonalise(matrix), shape))


def _orthogonalise(matrix: KerasTensor) -> KerasTensor:
    """Brings every singular value near to 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = ops.transpose(matrix) if tall else matrix
    x = x / (ops.sqrt(ops.sum(x * x)) + 1e-12)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = ops.matmul(x, ops.transpose(x))
        x = a * x + ops.matmul(b * gram + c * ops.matmul(gram, gram), x)
    return ops.transpose(x) if tall else x

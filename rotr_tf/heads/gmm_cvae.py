"""GMM-CVAE: a categorical latent variable picks one of several Gaussian trajectories."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from rotr_tf import losses
from rotr_tf.config import ModelConfig
from rotr_tf.heads import binormal
from rotr_tf.heads.base import Head, Tensors

# Where a residual head's categories start, as accelerations (ahead, left) in m/s^2.
_ANCHORS = [(0.0, 0.0), (-0.7, 0.0), (0.7, 0.0), (-1.5, 0.0), (-0.4, 0.8), (-0.4, -0.8)]
_FUTURE_SCALE_M = 20.0


@keras.saving.register_keras_serializable("rotr_tf")
class GmmCvaeHead(Head):
    """Outputs `y_pred`, [batch, mode, 5T], and the prior's `logits`, [batch, mode]."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        head = config.head
        self.categories = np.eye(head.modes, dtype=np.float32)[None]
        self.prior = layers.Dense(head.modes, kernel_initializer="zeros", dtype="float32")
        self.from_code = layers.Dense(head.width)
        self.from_latent = layers.Dense(
            head.width, use_bias=False, kernel_initializer=keras.initializers.RandomNormal(0, 1)
        )
        self.hidden = layers.Dense(head.width, "silu")
        self.decoder = binormal.BinormalDecoder(config)
        self.anchors = np.resize(np.array(_ANCHORS, np.float32), (head.modes, 2))
        if head.latent == "sampled":
            self.posterior_hidden = layers.Dense(head.width, "silu")
            self.posterior = layers.Dense(head.modes, dtype="float32")

    def build(self, code_shape: tuple[int, ...]) -> None:
        if self.config.head.latent == "sampled":  # `call` never reaches the posterior.
            self.posterior_hidden.build((None, code_shape[-1] + 2 * len(self.config.inputs.t_s)))
            self.posterior.build((None, self.config.head.width))

    def call(self, code: KerasTensor, inputs: Tensors) -> Tensors:
        categories = ops.convert_to_tensor(self.categories)
        y_pred = self._decode(code, categories, inputs["velocity"])
        return {"y_pred": y_pred, "logits": self.prior(code)}

    def example_losses(self, code: KerasTensor, batch: Tensors) -> Tensors:
        head = self.config.head
        if head.latent == "sampled":
            return self._sampled_bound(code, batch)
        outputs = self(code, batch)
        misfit, distance = _misfits(outputs["y_pred"], batch)
        joint = ops.log_softmax(outputs["logits"]) - misfit
        likelihood = -ops.logsumexp(joint, axis=-1) / len(self.config.inputs.t_s)
        # Likelihood alone leaves the likeliest mode off centre, and rare modes wide and vague.
        likeliest = ops.one_hot(ops.argmax(outputs["logits"], axis=-1), head.modes)
        top, nearest = ops.sum(likeliest * distance, axis=-1), ops.min(distance, axis=-1)
        return {
            "loss": likelihood + head.distance_weight * top + head.nearest_weight * nearest,
            "binormal": likelihood,
            "distance_m": top,
            "nearest_m": nearest,
            "mode_wins": ops.one_hot(ops.argmin(distance, axis=-1), head.modes),
        }

    def _decode(self, code: KerasTensor, latent: KerasTensor, velocity: KerasTensor) -> KerasTensor:
        """Decodes [batch or 1, sample, category] one-hot or relaxed latents."""
        hidden = self.hidden(ops.silu(self.from_code(code)[:, None] + self.from_latent(latent)))
        return self.decoder(hidden, velocity, ops.matmul(latent, self.anchors)[:, :, None])

    def _sampled_bound(self, code: KerasTensor, batch: Tensors) -> Tensors:
        """The paper's form: the variational bound, from one Gumbel-softmax sample."""
        # It takes seconds to import, and only this loss needs it.
        from tensorflow_probability import distributions as tfd

        head, steps = self.config.head, len(self.config.inputs.t_s)
        future = ops.reshape(batch["future"] / _FUTURE_SCALE_M, (-1, 2 * steps))
        evidence = ops.concatenate([code, ops.cast(future, code.dtype)], axis=-1)
        logits = self.posterior(self.posterior_hidden(evidence))
        gumbel = tfd.Gumbel(0.0, 1.0).quantile(batch["noise"])
        latent = ops.softmax((logits + gumbel) / head.temperature)
        misfit, distance = _misfits(self._decode(code, latent[:, None], batch["velocity"]), batch)
        divergence = tfd.Categorical(logits).kl_divergence(tfd.Categorical(self.prior(code)))
        divergence = ops.where(ops.any(batch["future_valid"], axis=-1), divergence, 0.0)
        return {
            "loss": (misfit[:, 0] + divergence) / steps + head.distance_weight * distance[:, 0],
            "binormal": misfit[:, 0] / steps,
            "divergence": divergence,
            "mode_wins": ops.one_hot(ops.argmax(logits, axis=-1), head.modes),
        }


def _misfits(y_pred: KerasTensor, batch: Tensors) -> tuple[KerasTensor, KerasTensor]:
    """Returns [batch, mode] twice: the loss summed over valid steps, and the mean distance."""
    future, valid = batch["future"][:, None], batch["future_valid"][:, None]
    y_true = ops.reshape(future, (-1, 1, 2 * future.shape[2]))
    steps = ops.where(valid, losses.binormal_step_losses(y_true, y_pred), 0.0)
    distances = losses.distances(future, binormal.means_of(y_pred))
    return ops.sum(steps, axis=-1), losses.masked_mean(distances, valid)

"""GMM-CVAE: a categorical latent variable z picks one of several Gaussian trajectories.

`MixtureHead` is the model, p(Y | X) = sum over z of p(z | X) p(Y | X, z). `GmmCvaeHead` trains it
as the paper does, and `ExactMixtureHead` as `compact` does.
"""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from rotr_tf.config import ModelConfig
from rotr_tf.heads import binormal
from rotr_tf.heads.base import Head, Tensors

_FUTURE_SCALE_M = 20.0


class MixtureHead(Head):
    """Outputs `y_pred`, [batch, mode, 5T], and the prior's `logits`, [batch, mode]."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        head = config.head
        # Stored models depend on these attributes' names and order.
        self.prior = layers.Dense(head.modes, kernel_initializer="zeros", dtype="float32")
        self.from_code = layers.Dense(head.width)
        self.from_latent = layers.Dense(
            head.width, use_bias=False, kernel_initializer=keras.initializers.RandomNormal(0, 1)
        )
        self.hidden = layers.Dense(head.width, "silu")
        self.decoder = binormal.make_decoder(config)

    def call(self, embedding: KerasTensor, inputs: Tensors) -> Tensors:
        every_z = ops.convert_to_tensor(np.eye(self.config.head.modes, dtype=np.float32)[None])
        return {"y_pred": self.decode(embedding, every_z, inputs), "logits": self.prior(embedding)}

    def decode(self, embedding: KerasTensor, z: KerasTensor, inputs: Tensors) -> KerasTensor:
        """Returns p(Y | X, z), [batch, sample, 5T], for [batch or 1, sample, category] z."""
        joined = ops.silu(self.from_code(embedding)[:, None] + self.from_latent(z))
        return self.decoder(self.hidden(joined), inputs["velocity"], z)


@keras.saving.register_keras_serializable("rotr_tf")
class GmmCvaeHead(MixtureHead):
    """The paper's head: a conditional variational autoencoder, with a posterior q(z | X, Y)."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.posterior_hidden = layers.Dense(config.head.width, "silu")
        self.posterior = layers.Dense(config.head.modes, dtype="float32")

    def build(self, embedding_shape: tuple[int, ...]) -> None:
        """Builds the posterior, which `call` never reaches."""
        self.posterior_hidden.build((None, embedding_shape[-1] + 2 * len(self.config.inputs.t_s)))
        self.posterior.build((None, self.config.head.width))

    def example_losses(self, embedding: KerasTensor, batch: Tensors) -> Tensors:
        """The negative variational bound for each step, from one Gumbel-softmax sample of z.

        -E_q[log p(Y | X, z)] + KL(q(z | X, Y) || p(z | X))
        """
        # It takes seconds to import, and only this loss needs it.
        from tensorflow_probability import distributions as tfd

        head, steps = self.config.head, len(self.config.inputs.t_s)
        future = ops.reshape(self._future_for_posterior(embedding, batch), (-1, 2 * steps))
        evidence = ops.concatenate([embedding, ops.cast(future, embedding.dtype)], axis=-1)
        q = tfd.Categorical(self.posterior(self.posterior_hidden(evidence)))
        p = tfd.Categorical(self.prior(embedding))
        gumbel = tfd.Gumbel(0.0, 1.0).quantile(batch["noise"])
        z = ops.softmax((q.logits + gumbel) / head.temperature)
        nll, distance = binormal.errors(self.decode(embedding, z[:, None], batch), batch)
        kl = ops.where(ops.any(batch["future_valid"], axis=-1), q.kl_divergence(p), 0.0)
        return {
            "loss": (nll[:, 0] + kl) / steps,
            "binormal": nll[:, 0] / steps,
            "divergence": kl,
            "distance_m": distance[:, 0],
            "mode_wins": ops.one_hot(ops.argmax(q.logits, axis=-1), head.modes),
        }

    def _future_for_posterior(self, embedding: KerasTensor, batch: Tensors) -> KerasTensor:
        """Returns Y as q reads it, [batch, step, xy]."""
        if self.config.head.posterior_reads == "future":
            return batch["future"] / _FUTURE_SCALE_M
        # Most of Y follows from X. Unless that part is taken away, q learns to ignore Y.
        outputs = self(embedding, batch)
        prior = ops.softmax(outputs["logits"])[..., None, None]
        expected = ops.stop_gradient(ops.sum(prior * binormal.means_of(outputs["y_pred"]), axis=1))
        t_s = np.array(self.config.inputs.t_s, np.float32)[:, None]
        return ops.where(batch["future_valid"][..., None], (batch["future"] - expected) / t_s, 0.0)


@keras.saving.register_keras_serializable("rotr_tf")
class ExactMixtureHead(MixtureHead):
    """Ours: with few categories the sum over z is cheap, and needs no posterior and no samples."""

    def example_losses(self, embedding: KerasTensor, batch: Tensors) -> Tensors:
        """-log p(Y | X) for each step, plus the distance of the nearest mode."""
        head, outputs = self.config.head, self(embedding, batch)
        mode_nll, distance = binormal.errors(outputs["y_pred"], batch)
        log_joint = ops.log_softmax(outputs["logits"]) - mode_nll
        nll = -ops.logsumexp(log_joint, axis=-1) / len(self.config.inputs.t_s)
        likeliest = ops.one_hot(ops.argmax(outputs["logits"], axis=-1), head.modes)
        nearest = ops.min(distance, axis=-1)  # Likelihood alone leaves rare modes wide and vague.
        return {
            "loss": nll + head.nearest_weight * nearest,
            "binormal": nll,
            "distance_m": ops.sum(likeliest * distance, axis=-1),
            "nearest_m": nearest,
            "mode_wins": ops.one_hot(ops.argmin(distance, axis=-1), head.modes),
        }

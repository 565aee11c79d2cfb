"""Gaussian regression: one trajectory, with an ellipse at each step."""

from typing import Any

import keras
from keras import KerasTensor, ops

from rotr_tf.config import ModelConfig
from rotr_tf.heads import binormal
from rotr_tf.heads.base import Head, Tensors


@keras.saving.register_keras_serializable("rotr_tf")
class GaussianHead(Head):
    """Outputs `y_pred`, [batch, 5T], as `binormal_log_likelihood_loss` reads it."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.decoder = binormal.make_decoder(config)

    def call(self, embedding: KerasTensor, inputs: Tensors) -> Tensors:
        return {"y_pred": self.decoder(embedding[:, None], inputs["velocity"])[:, 0]}

    def example_losses(self, embedding: KerasTensor, batch: Tensors) -> Tensors:
        """Equation 1, averaged over the steps that have a label."""
        nll, distance = binormal.errors(self(embedding, batch)["y_pred"][:, None], batch)
        steps = ops.maximum(ops.sum(ops.cast(batch["future_valid"], "float32"), axis=-1), 1.0)
        nll = nll[:, 0] / steps
        return {"loss": nll, "binormal": nll, "distance_m": distance[:, 0]}

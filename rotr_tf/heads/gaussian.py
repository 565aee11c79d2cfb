"""Gaussian regression: one trajectory, with an ellipse at each step."""

from typing import Any

import keras
from keras import KerasTensor, ops

from rotr_tf import losses
from rotr_tf.config import ModelConfig
from rotr_tf.heads import binormal
from rotr_tf.heads.base import Head, Tensors


@keras.saving.register_keras_serializable("rotr_tf")
class GaussianHead(Head):
    """Outputs `y_pred`, [batch, 5T], as `binormal_log_likelihood_loss` reads it."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.decoder = binormal.BinormalDecoder(config)

    def call(self, code: KerasTensor, inputs: Tensors) -> Tensors:
        return {"y_pred": self.decoder(code[:, None], inputs["velocity"])[:, 0]}

    def example_losses(self, code: KerasTensor, batch: Tensors) -> Tensors:
        y_pred = self(code, batch)["y_pred"]
        future, valid = batch["future"], batch["future_valid"]
        y_true = ops.reshape(future, (-1, 2 * future.shape[1]))
        likelihood = losses.masked_mean(losses.binormal_step_losses(y_true, y_pred), valid)
        distance = losses.masked_mean(losses.distances(future, binormal.means_of(y_pred)), valid)
        loss = likelihood + self.config.head.distance_weight * distance
        return {"loss": loss, "binormal": likelihood, "distance_m": distance}

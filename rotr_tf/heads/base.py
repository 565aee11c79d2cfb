"""What every head provides."""

from typing import Any, Self

import keras
from keras import KerasTensor

from drivecore import configs
from rotr_tf.config import ModelConfig

Tensors = dict[str, KerasTensor]


class Head(keras.layers.Layer):
    """Turns a [batch, embedding] and the network's inputs into named outputs, in float32."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config = config

    def call(self, embedding: KerasTensor, inputs: Tensors) -> Tensors:
        raise NotImplementedError

    def example_losses(self, embedding: KerasTensor, batch: Tensors) -> Tensors:
        """Returns [batch] `loss`, and other values to log.

        Args:
            embedding: [batch, embedding].
            batch: The inputs; `future`, zero where `future_valid` is false; and [batch, mode]
                uniform `noise`, which makes sampling a function of the batch.
        """
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "config": configs.to_dict(self.config)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "config": configs.from_dict(ModelConfig, config["config"])})

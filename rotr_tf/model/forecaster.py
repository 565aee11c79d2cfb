"""The forecasting network: an encoder, of a raster or of vectors, and a head."""

from collections.abc import Callable
from typing import Any, Self

import keras
import numpy as np
from keras import KerasTensor, ops

from drivecore import configs
from drivecore.arrays import Arrays
from drivecore.errors import UserError
from rotr_tf.config import ModelConfig
from rotr_tf.heads import make_head
from rotr_tf.heads.base import Tensors
from rotr_tf.inputs import examples
from rotr_tf.model import numeric
from rotr_tf.model.attention import vector_encoder
from rotr_tf.model.encoder import conv_encoder, standardise
from rotr_tf.model.frames import StateChannels, channel_names

_NUMBERS = ("entities", "history", "velocity")
_SCALE_BATCHES = 8


@keras.saving.register_keras_serializable("rotr_tf")
class Forecaster(keras.Model):
    """Takes `Examples.pick()` to its head's outputs. It is built on construction.

    Args:
        config: Inputs, encoder and head.
        encoder: Your own layer or model in place of the convolutions, from
            [batch, frame, row, column, channel] to [batch, embedding].
    """

    def __init__(
        self, config: ModelConfig, encoder: keras.Layer | None = None, **kwargs: Any
    ) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config = config
        inputs = config.inputs
        blank = examples.blank_examples(inputs, 1).pick()
        self.own_encoder = encoder is not None
        if inputs.form == "raster":
            self._build_for_raster(encoder, blank)
        elif self.own_encoder:
            raise UserError(
                "an encoder of your own reads a raster, and this model has form=vectors"
            )
        else:
            shapes = {name: blank[name].shape[1:] for name in examples.VECTOR_INPUTS}
            self.encoder = vector_encoder(config.encoder, shapes, examples.history_times(inputs))
        self.head = make_head(config)
        self.built = True
        self(blank)

    def _build_for_raster(self, encoder: keras.Layer | None, blank: Arrays) -> None:
        config, inputs = self.config, self.config.inputs
        shape = (inputs.frames, inputs.rows, inputs.columns, len(channel_names(config)))
        self.encoder = conv_encoder(config.encoder, shape) if encoder is None else encoder
        embedding = self.encoder(keras.Input(shape))
        if len(embedding.shape) != 2:
            raise UserError(f"an encoder must return [batch, embedding], not {embedding.shape}")
        if config.encoder.state_channels:
            size_px = (inputs.rows, inputs.columns)
            self.states = StateChannels(size_px, inputs.origin_px, config.encoder.standardise)
        if config.encoder.numbers:
            embedding = keras.Input(embedding.shape[1:], name="embedding")
            numbers = {name: keras.Input(blank[name].shape[1:], name=name) for name in _NUMBERS}
            back_s = examples.history_times(inputs)
            mixed = numeric.mix_in_numbers(embedding, numbers, back_s, config.encoder.blocks)
            self.mixer = keras.Model({"embedding": embedding, **numbers}, mixed, name="mixer")

    def frames(self, inputs: Tensors) -> KerasTensor:
        """Returns the encoder's input, [batch, frame, row, column, channel]."""
        colours = ops.cast(inputs["raster"], self.compute_dtype) * (1 / 255)
        if not self.config.encoder.state_channels:
            return colours
        states = self.states(inputs["entities"], inputs["pixel_m"])
        return ops.concatenate([ops.cast(states, colours.dtype), colours], axis=-1)

    def encode(self, inputs: Tensors, training: bool = False) -> KerasTensor:
        """Returns [batch, embedding]."""
        if self.config.inputs.form != "raster":
            return self.encoder({name: inputs[name] for name in examples.VECTOR_INPUTS})
        embedding = self.encoder(self.frames(inputs), training=training)
        if not self.config.encoder.numbers:
            return embedding
        numbers = {name: inputs[name] for name in _NUMBERS}
        return self.mixer({"embedding": ops.cast(embedding, "float32"), **numbers})

    def call(self, inputs: Tensors, training: bool = False) -> Tensors:
        return dict(self.head(self.encode(inputs, training), inputs))

    def example_losses(self, batch: Tensors) -> Tensors:
        """Returns [batch] losses by name; see `Head.example_losses`."""
        # Masking a loss is too late for a NaN placeholder, which would reach the gradient.
        future = ops.where(batch["future_valid"][..., None], batch["future"], 0.0)
        losses = self.head.example_losses(self.encode(batch, True), {**batch, "future": future})
        if "distance_m" in losses and self.config.head.distance_weight:
            # Ours: likelihood alone neglects the hard cases, since it can widen their ellipses.
            losses["loss"] += self.config.head.distance_weight * losses["distance_m"]
        return losses

    def adapt(self, batch: Callable[[int], Arrays]) -> None:
        """Fits a new network's scales to the first training batches, which are given by step."""
        if self.config.encoder.state_channels:
            sample = [batch(step)["entities"] for step in range(_SCALE_BATCHES)]
            self.states.adapt(np.concatenate(sample))
        if self.config.encoder.standardise and not self.own_encoder:
            standardise(self.encoder, self.frames(batch(0)))

    def start_from(self, other: Self) -> None:
        """Copies another forecaster's weights. Of a head, it copies the steps that both have."""
        body, source = self._body_weights(), other._body_weights()
        if [weight.shape for weight in body] != [weight.shape for weight in source]:
            raise UserError("--init_from needs the same inputs and encoder as its model has")
        pairs = list(zip(body, source, strict=True))
        mine, theirs = self.config.head, other.config.head
        if (mine.kind, mine.decoder, mine.latent) == (theirs.kind, theirs.decoder, theirs.latent):
            pairs += zip(self.head.weights, other.head.weights, strict=False)
        for weight, original in pairs:
            value = weight.numpy()
            if weight.ndim == original.ndim:
                shared = tuple(map(slice, np.minimum(weight.shape, original.shape)))
                value[shared] = original.numpy()[shared]
                weight.assign(value)

    def _body_weights(self) -> list[keras.Variable]:
        return [w for layer in self.layers if layer is not self.head for w in layer.weights]

    def get_config(self) -> dict[str, Any]:
        encoder = keras.saving.serialize_keras_object(self.encoder) if self.own_encoder else None
        return {"name": self.name, "config": configs.to_dict(self.config), "encoder": encoder}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        encoder = keras.saving.deserialize_keras_object(config["encoder"])
        return cls(configs.from_dict(ModelConfig, config["config"]), encoder, name=config["name"])

    def get_build_config(self) -> None:
        """There is nothing to record: the configuration fixes every shape."""

"""A trained network as plain arrays, and the JSON file that holds one."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from drivecore import storage
from drivecore.arrays import FloatArray
from drivecore.configs import Count, NonNegative, Positive
from drivecore.errors import InputError, UserError
from human_input.common import pixels

FORMAT_VERSION = 2
"""Version 1 had no convolutions, and no policy with `choices`."""

Layers = tuple[tuple[FloatArray, FloatArray], ...]

_IMAGES_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class NetworkConfig:
    """A network's size, and how it is trained.

    Attributes:
        hidden: Widths of the ReLU layers. Without any, the model is linear.
        steps: Adam steps. By default they grow with the data: see `fitting.steps_for`.
        batch_size: Examples a step, drawn with replacement. By default 128, or 32 images.
        learning_rate: At the start. It falls to zero along a cosine. By default 0.005, and more for
            a short schedule; 0.002 for images.
        weight_penalty: Weight of the squared parameters beside the loss summed over all
            examples: a Gaussian prior, which matters less as the data grows.
        filters: For images, the channels of each convolution before the `hidden` layers. The first
            reads patches of 4 by 4 pixels. The others are 3 by 3 with a stride of 2, and the last
            repeats while the map is large.
    """

    hidden: tuple[Count, ...] = (64, 64)
    steps: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    weight_penalty: NonNegative = 0.3
    filters: tuple[Count, ...] = (16, 32)


def forward(layers: Sequence[tuple[Any, Any]], values: Any, relu: Callable[[Any], Any]) -> Any:
    """Applies (kernel, bias) pairs to [example, feature] arrays or tensors."""
    for kernel, bias in layers[:-1]:
        values = relu(values @ kernel + bias)
    kernel, bias = layers[-1]
    return values @ kernel + bias


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """Runs in NumPy, where one small batch costs microseconds.

    Attributes:
        mean: [feature] subtracted from inputs.
        spread: [feature] which they are then divided by.
        layers: ([in, out] kernel, [out] bias) pairs.
        convolutions: ([size, size, in, out] kernel, [out] bias) pairs, which come first.
        image_shape: What the features were before flattening, if there are convolutions.
    """

    mean: FloatArray
    spread: FloatArray
    layers: Layers
    convolutions: Layers = ()
    image_shape: pixels.Shape = ()

    def __call__(self, inputs: ArrayLike) -> FloatArray:
        """Maps [..., feature], or images that are not yet flattened, to [..., output]."""
        inputs = np.asarray(inputs)
        if self.image_shape and inputs.shape[-len(self.image_shape) :] == self.image_shape:
            inputs = inputs.reshape(*inputs.shape[: -len(self.image_shape)], len(self.mean))
        if inputs.shape[-1:] != self.mean.shape:
            raise UserError(
                f"the network takes {len(self.mean)} numbers a state, not shape {inputs.shape}"
            )
        rows = inputs.reshape(-1, len(self.mean))
        if self.convolutions:
            parts = np.array_split(rows, 1 + len(rows) // _IMAGES_AT_ONCE)
            features = np.concatenate([self._image_features(part) for part in parts])
        else:
            features = self.standardised(rows)
        outputs = forward(self.layers, features, _relu_in_place)
        return outputs.reshape(*inputs.shape[:-1], outputs.shape[-1])

    def standardised(self, inputs: FloatArray) -> FloatArray:
        """Maps [..., feature] to the first layer's input: the same shape, or patches."""
        if not self.convolutions:
            return ((inputs - self.mean) / self.spread).astype(np.float32)
        standard = np.subtract(inputs, self.mean, dtype=np.float32)
        standard /= self.spread.astype(np.float32)
        return pixels.patches(standard, self.image_shape)

    def _image_features(self, rows: FloatArray) -> FloatArray:
        maps = self.standardised(rows)
        for kernel, bias in self.convolutions:
            maps = _relu_in_place(pixels.convolve(maps, kernel) + bias)
        return maps.reshape(len(maps), len(self.layers[0][0]))

    def rescaled(self, mean: FloatArray | float, spread: FloatArray | float) -> Self:
        """Returns the network whose outputs are `mean + spread * outputs`."""
        kernel, bias = self.layers[-1]
        last = (kernel * spread).astype(np.float32), (bias * spread + mean).astype(np.float32)
        return dataclasses.replace(self, layers=(*self.layers[:-1], last))


def _relu_in_place(values: FloatArray) -> FloatArray:
    return np.maximum(values, 0, out=values)


def mean_and_spread(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns two [column] arrays for [..., column], ignoring NaN. A constant has spread 1."""
    rows = values.reshape(-1, values.shape[-1]).astype(np.float64)
    varies = np.nanmax(rows, axis=0) > np.nanmin(rows, axis=0)
    return np.nanmean(rows, axis=0), np.where(varies, np.nanstd(rows, axis=0), 1.0)


def save(path: storage.PathLike, kind: str, network: Network, fields: Mapping[str, Any]) -> None:
    """Writes a network, with the JSON `fields` that make it a `kind`, such as "policy"."""
    content = {
        "mean": network.mean.tolist(),
        "spread": network.spread.tolist(),
        "layers": _to_lists(network.layers),
        "convolutions": _to_lists(network.convolutions),
        "image_shape": network.image_shape,
    }
    header = {"format_version": FORMAT_VERSION, "kind": kind}
    storage.write_json(path, {**header, **fields, "network": content})


def load[Stored](
    path: storage.PathLike, kind: str, build: Callable[[Network, dict[str, Any]], Stored]
) -> Stored:
    """Reads what `save` wrote, and returns `build(network, fields)`. The file holds no code."""
    fields = storage.read_versioned(path, FORMAT_VERSION)
    if fields.get("kind") != kind:
        raise InputError(path, f"is not a saved {kind}")
    try:
        content = fields["network"]
        network = Network(
            np.array(content["mean"], float),
            np.array(content["spread"], float),
            _from_lists(content["layers"]),
            _from_lists(content.get("convolutions", [])),
            tuple(content.get("image_shape", [])),
        )
        if not np.isfinite(network(network.mean)).all():
            raise ValueError("its outputs are not finite")
        return build(network, fields)
    except (KeyError, IndexError, TypeError, ValueError, UserError) as error:
        raise InputError(path, f"is a damaged {kind} ({error})") from error


def _to_lists(layers: Layers) -> list[dict[str, Any]]:
    return [{"kernel": kernel.tolist(), "bias": bias.tolist()} for kernel, bias in layers]


def _from_lists(layers: Sequence[Mapping[str, Any]]) -> Layers:
    return tuple(
        (np.array(layer["kernel"], np.float32), np.array(layer["bias"], np.float32))
        for layer in layers
    )

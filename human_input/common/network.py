"""A trained multilayer perceptron as plain arrays, and the JSON file that holds one."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from drivecore import storage
from drivecore.arrays import FloatArray
from drivecore.configs import Count, NonNegative, Positive
from drivecore.errors import InputError, UserError

FORMAT_VERSION = 1

Stored = TypeVar("Stored")


@dataclasses.dataclass(frozen=True)
class NetworkConfig:
    """A network's size, and how it is trained.

    Attributes:
        hidden: Widths of the ReLU layers. Without any, the model is linear.
        steps: Adam steps.
        batch_size: Examples a step, drawn with replacement.
        learning_rate: At the start. It falls to zero along a cosine.
        weight_penalty: Weight of the squared parameters beside the loss summed over all
            examples: a Gaussian prior, which matters less as the data grows.
    """

    hidden: tuple[Count, ...] = (64, 64)
    steps: Count = 4000
    batch_size: Count = 128
    learning_rate: Positive = 0.005
    weight_penalty: NonNegative = 0.3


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
    """

    mean: FloatArray
    spread: FloatArray
    layers: tuple[tuple[FloatArray, FloatArray], ...]

    def __call__(self, inputs: ArrayLike) -> FloatArray:
        """Maps [..., feature] to [..., output]."""
        inputs = np.asarray(inputs)
        if inputs.shape[-1:] != self.mean.shape:
            raise UserError(
                f"the network takes {len(self.mean)} numbers a state, not shape {inputs.shape}"
            )
        standard = ((inputs - self.mean) / self.spread).astype(np.float32)
        outputs = forward(self.layers, standard.reshape(-1, len(self.mean)), _relu_in_place)
        return outputs.reshape(*inputs.shape[:-1], outputs.shape[-1])

    def rescaled(self, mean: FloatArray, spread: FloatArray) -> Self:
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
        "layers": [{"kernel": k.tolist(), "bias": b.tolist()} for k, b in network.layers],
    }
    header = {"format_version": FORMAT_VERSION, "kind": kind}
    storage.write_json(path, {**header, **fields, "network": content})


def load(
    path: storage.PathLike, kind: str, build: Callable[[Network, dict[str, Any]], Stored]
) -> Stored:
    """Reads what `save` wrote, and returns `build(network, fields)`. The file holds no code."""
    fields = storage.read_versioned(path, FORMAT_VERSION)
    if fields.get("kind") != kind:
        raise InputError(path, f"is not a saved {kind}")
    try:
        content = fields["network"]
        layers = tuple(
            (np.array(layer["kernel"], np.float32), np.array(layer["bias"], np.float32))
            for layer in content["layers"]
        )
        network = Network(np.array(content["mean"], float), np.array(content["spread"]), layers)
        if not np.isfinite(network(network.mean)).all():
            raise ValueError("its outputs are not finite")
        return build(network, fields)
    except (KeyError, IndexError, TypeError, ValueError, UserError) as error:
        raise InputError(path, f"is a damaged {kind} ({error})") from error

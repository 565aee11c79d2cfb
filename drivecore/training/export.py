"""Writes a network as a SavedModel, which needs nothing but TensorFlow."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from drivecore import storage
from drivecore.arrays import Arrays
from drivecore.tables import markdown_table

FORMAT_VERSION = 1
_DESCRIPTION = "assets.extra/description.json"
_EXAMPLE = "assets.extra/example.npz"
_FILES = (
    *(_DESCRIPTION, _EXAMPLE, "fingerprint.pb"),
    *("variables/variables.index", "variables/variables.data-00000-of-00001", "saved_model.pb"),
)


def export_model(
    out: storage.PathLike,
    model: keras.Model,
    forward: Callable[[dict[str, tf.Tensor]], Mapping[str, tf.Tensor]],
    example: Arrays,
    facts: Mapping[str, Any],
) -> dict[str, Any]:
    """Writes the signature `serving_default`, for any batch size, and returns its description.

    Args:
        out: A new or empty folder, or an earlier export, which is replaced.
        model: Holds the weights.
        forward: Runs it, from named inputs to named outputs.
        example: A batch of inputs. It is stored with its outputs, for checking another runtime.
        facts: What else a caller must know to make inputs and read outputs.
    """
    specs = {
        name: tf.TensorSpec((None, *array.shape[1:]), array.dtype, name)
        for name, array in example.items()
    }
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    serve = tf.function(lambda inputs: dict(forward(inputs)), [specs], autograph=False)
    outputs = {name: value.numpy() for name, value in serve(example).items()}
    sides = {"inputs": example, "outputs": outputs}
    description = {"format_version": FORMAT_VERSION, **facts} | {
        side: {
            name: {"shape": ["batch", *array.shape[1:]], "dtype": str(array.dtype)}
            for name, array in arrays.items()
        }
        for side, arrays in sides.items()
    }
    with storage.writing_folder(out, _FILES) as folder:
        tf.saved_model.save(module, str(folder), {"serving_default": serve.get_concrete_function()})
        storage.write_json(folder / _DESCRIPTION, description)
        stored = {
            f"{side}/{name}": a for side, arrays in sides.items() for name, a in arrays.items()
        }
        np.savez_compressed(folder / _EXAMPLE, allow_pickle=False, **stored)
    return description


def signature_table(description: Mapping[str, Any]) -> str:
    """Returns the inputs and outputs of an export as a Markdown table."""
    rows = [
        [side[:-1], name, f"[{', '.join(map(str, tensor['shape']))}]", tensor["dtype"]]
        for side in ("inputs", "outputs")
        for name, tensor in description[side].items()
    ]
    return markdown_table(["side", "name", "shape", "type"], rows)

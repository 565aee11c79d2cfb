"""Writes a network as a SavedModel or for LiteRT. Either runs without our packages."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from drivecore import storage
from drivecore.arrays import Arrays
from drivecore.errors import UserError
from drivecore.tables import markdown_table
from drivecore.training.startup import native_notices_hidden

FORMAT_VERSION = 1

Forward = Callable[[Any, dict[str, tf.Tensor]], Mapping[str, tf.Tensor]]
"""Runs a model, from named inputs to named outputs."""

_DESCRIPTION = "assets.extra/description.json"
_EXAMPLE = "assets.extra/example.npz"
_FILES = {
    "saved_model": (
        "fingerprint.pb",
        "variables/variables.index",
        "variables/variables.data-00000-of-00001",
        "saved_model.pb",
    ),
    "litert": ("model.tflite",),
}


def export_model(
    out: storage.PathLike,
    model: keras.Model,
    forward: Forward,
    example: Arrays,
    facts: Mapping[str, Any],
    format: str = "saved_model",
    *,
    any_batch: bool = True,
) -> dict[str, Any]:
    """Writes the signature `serving_default`, and returns its description.

    Args:
        out: A new or empty folder, or an earlier export of that format, which is replaced.
        model: Holds the weights.
        forward: Runs it.
        example: A batch of inputs. It is stored with its outputs, for checking another runtime.
        facts: What else a caller must know to make inputs and read outputs.
        format: `saved_model`, or `litert` for a `model.tflite`.
        any_batch: Whether it takes batches of any size, or only of the example's.
    """
    if format not in _FILES:
        raise UserError(f"unknown format {format!r}; choose from {', '.join(_FILES)}")
    module, serve = _signature(model, forward, example, any_batch=any_batch)
    with tf.device("CPU"):  # A GPU would multiply in TF32, which is good to three digits only.
        outputs = {name: x.numpy() for name, x in forward(model, dict(example)).items()}
    sides = {"inputs": example, "outputs": outputs}
    description = {"format_version": FORMAT_VERSION, **facts} | {
        side: {
            name: {
                "shape": ["batch" if any_batch else len(array), *array.shape[1:]],
                "dtype": str(array.dtype),
            }
            for name, array in sorted(arrays.items())
        }
        for side, arrays in sides.items()
    }
    with storage.writing_folder(out, (_DESCRIPTION, _EXAMPLE, *_FILES[format])) as folder:
        if format == "litert":
            Path(folder, "model.tflite").write_bytes(_convert(module, serve))
        else:
            tf.saved_model.save(module, str(folder), {"serving_default": serve})
        storage.write_json(folder / _DESCRIPTION, description)
        stored = {
            f"{side}/{name}": a for side, arrays in sides.items() for name, a in arrays.items()
        }
        np.savez_compressed(folder / _EXAMPLE, allow_pickle=False, **stored)
    return description


def to_litert(model: keras.Model, forward: Forward, example: Arrays) -> bytes:
    """Converts for batches of exactly the example's size, which run faster than open ones."""
    return _convert(*_signature(model, forward, example, any_batch=False))


def signature_table(description: Mapping[str, Any]) -> str:
    """Returns the inputs and outputs of an export as a Markdown table."""
    rows = [
        [side[:-1], name, f"[{', '.join(map(str, tensor['shape']))}]", tensor["dtype"]]
        for side in ("inputs", "outputs")
        for name, tensor in description[side].items()
    ]
    return markdown_table(["side", "name", "shape", "type"], rows)


def _signature(
    model: keras.Model, forward: Forward, example: Arrays, *, any_batch: bool
) -> tuple[tf.Module, Any]:
    """Returns the owner of the weights, and the traced function."""
    specs = {
        name: tf.TensorSpec(
            (None if any_batch else len(array), *array.shape[1:]), array.dtype, name
        )
        for name, array in example.items()
    }
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    serve = tf.function(lambda inputs: dict(forward(model, inputs)), [specs], autograph=False)
    return module, serve.get_concrete_function()


def _convert(module: tf.Module, serve: Any) -> bytes:
    from tensorflow.lite.python.convert_phase import ConverterError

    try:
        with native_notices_hidden():
            return bytes(tf.lite.TFLiteConverter.from_concrete_functions([serve], module).convert())
    except ConverterError as error:
        cause = "LiteRT lacks some of this network's operations"
        raise UserError(f"{cause}; it runs on TensorFlow, and as a SavedModel") from error

"""Saving and loading Keras models, whole or not at all, without running code from a file."""

import hashlib
import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import keras
from upath import UPath

from drivecore import storage
from drivecore.errors import InputError

# Parts of a layer's description that change from one process to the next, or once it is built.
_INCIDENTAL = ("shared_object_id", "build_config", "build_input_shape", "compile_config")


def save_model(model: keras.Model, path: storage.PathLike) -> None:
    """Writes a `.keras` file."""
    with tempfile.TemporaryDirectory() as folder, storage.writing(path, vouched=True) as file:
        local = Path(folder, "model.keras")
        model.save(local)
        file.write(local.read_bytes())


def load_model(path: storage.PathLike, content: bytes | None = None) -> keras.Model:
    """Loads a `.keras` file, or its `content` if that is at hand. Stored functions are refused."""
    with tempfile.TemporaryDirectory() as folder:
        local = Path(folder, "model.keras")
        local.write_bytes(UPath(path).read_bytes() if content is None else content)
        try:
            return keras.saving.load_model(local, compile=False, safe_mode=True)
        except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
            advice = "if it has layers of your own, import them and load it from Python"
            cause = str(error).splitlines()[0][:200].replace(str(local), "it")
            raise InputError(path, f"cannot be loaded ({cause}); {advice}") from error


def digest_of(model: keras.Model | None) -> str | None:
    """Returns a short name for a model's weights."""
    if model is None:
        return None
    return hashlib.sha256(b"".join(w.tobytes() for w in model.get_weights())).hexdigest()[:16]


def architecture_digest(layer: keras.Layer | None) -> str | None:
    """Returns a short name for a layer's structure and settings, whatever its parts are called."""
    if layer is None:
        return None
    numbers: dict[str, int] = {}

    def anonymous(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {k: anonymous(v, k) for k, v in value.items() if k not in _INCIDENTAL}
        if isinstance(value, list | tuple):
            return [anonymous(item) for item in value]
        if key == "name" and value in names:
            numbers.setdefault(value, len(numbers))
        return numbers.get(value, value) if isinstance(value, str) else value

    names = {part.name for part in layer._flatten_layers()}
    described = anonymous(keras.saving.serialize_keras_object(layer))
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:16]

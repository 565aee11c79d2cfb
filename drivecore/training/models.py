"""Saving and loading Keras models, whole or not at all, without running code from a file."""

import hashlib
import tempfile
import zipfile
from pathlib import Path

import keras
from upath import UPath

from drivecore import storage
from drivecore.errors import InputError


def save_model(model: keras.Model, path: storage.PathLike) -> None:
    """Writes a `.keras` file."""
    with tempfile.TemporaryDirectory() as folder, storage.writing(path) as file:
        local = Path(folder, "model.keras")
        model.save(local)
        file.write(local.read_bytes())


def load_model(path: storage.PathLike) -> keras.Model:
    """Reads a `.keras` file in Keras's safe mode, which refuses stored functions."""
    if not UPath(path).exists():
        raise InputError(path, "does not exist: the run has not reached its first checkpoint")
    with tempfile.TemporaryDirectory() as folder:
        local = Path(folder, "model.keras")
        local.write_bytes(UPath(path).read_bytes())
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

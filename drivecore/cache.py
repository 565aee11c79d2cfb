"""Where we keep what can be made again: stores and converted networks."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

import platformdirs


def root() -> Path:
    """Returns `$ROTR_CACHE`, else the user's cache folder.

    A user without a writable home, as in a container, gets a folder that ends with the process.
    """
    if named := os.environ.get("ROTR_CACHE"):
        return Path(named)
    usual = platformdirs.user_cache_path("rotr-tf")
    nearest = next(folder for folder in (usual, *usual.parents) if os.path.exists(folder))  # noqa: PTH110 - never raises.
    return usual if nearest.is_dir() and os.access(nearest, os.W_OK) else _private_folder()


@functools.cache
def _private_folder() -> Path:
    # Not a fixed name: another user could have filled that with a model of theirs.
    folder = tempfile.mkdtemp(prefix="rotr-tf-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)

"""Starts TensorFlow. It takes seconds, so callers check their request and their data first."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path


@functools.cache
def start_tensorflow() -> None:
    """Imports TensorFlow quietly, and has it take GPU memory as it needs it, not all at once."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with native_notices_hidden():
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        # A program that has used or divided its GPUs already has made its own choice.
        with contextlib.suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)


@contextlib.contextmanager
def native_notices_hidden() -> Iterator[None]:
    """Discards what is written to standard error: some C++ notices ignore every log setting."""
    screen = os.dup(2)
    with Path(os.devnull).open("wb") as notices:
        os.dup2(notices.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(screen, 2)
            os.close(screen)

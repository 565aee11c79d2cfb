"""TensorBoard's events, in a local folder or a bucket."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import tensorflow as tf
from upath import UPath

from drivecore import images, storage


def log_figure(name: str, picture: images.Picture, step: int) -> None:
    """Writes a figure or [row, column, rgb] pixels to the default TensorBoard writer."""
    tf.summary.image(name, images.to_pixels(picture)[None], step)


@contextlib.contextmanager
def event_log(folder: storage.PathLike) -> Iterator[Callable[[], None]]:
    """Sets the default writer, and yields a function that publishes what has been written.

    A bucket cannot append, so it gets each new stretch of the log as a file of its own.
    """
    target, sent = UPath(folder), 0
    with tempfile.TemporaryDirectory() as staging:
        local = isinstance(target, Path)

        def publish() -> None:
            nonlocal sent
            writer.flush()
            for path in Path(staging).iterdir():
                with path.open("rb") as events:
                    events.seek(sent)
                    new = events.read()
                if new:
                    with storage.writing(target / f"{path.name}.{sent:012d}") as file:
                        sent += file.write(new)

        writer = tf.summary.create_file_writer(str(target) if local else staging)
        with contextlib.closing(writer), writer.as_default():
            yield publish
            publish()

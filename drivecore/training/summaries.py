"""Pictures for TensorBoard."""

import tensorflow as tf
from matplotlib.figure import Figure

from drivecore import images


def log_figure(name: str, figure: Figure, step: int) -> None:
    """Writes a figure to the default TensorBoard writer."""
    tf.summary.image(name, images.to_pixels(figure)[None], step)

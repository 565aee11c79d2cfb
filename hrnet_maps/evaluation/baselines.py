"""The paper's baseline: segment, threshold, skeletonise, and split into connected components."""

import dataclasses
from typing import TYPE_CHECKING, Self

import numpy as np
from skimage import measure, morphology

from drivecore import storage
from drivecore.arrays import FloatArray
from drivecore.errors import InputError
from hrnet_maps.birdseye import BirdseyeConfig, to_metres
from hrnet_maps.config import RUNS
from hrnet_maps.tracer import Tracer

if TYPE_CHECKING:
    from hrnet_maps.model.network import Network

THRESHOLDS = (0.3, 0.5, 0.7, 0.9)

_SHORTEST_M = 3.0  # Specks are not counted as boundaries. The paper does not say; it helps.
_VERTEX_EVERY_M = 1.0
_ACROSS = 2.0  # Times as wide as long.


class Baseline:
    """The segmentation of a network's backbone, and its post-processing.

    Attributes:
        model: The network.
        image: The bird's-eye image that it reads.
        grid: Where the segmentation's pixels lie. They are square, as thinning needs them.
    """

    def __init__(self, model: "Network") -> None:
        self.model, self.image = model, model.config.image
        maps = model.config.map_grid
        self.grid = dataclasses.replace(maps, rows=round(maps.ahead_m / maps.pixel_m[1]))

        import tensorflow as tf  # Only now, so that bad data is refused before its slow start.

        def forward(image: tf.Tensor) -> tf.Tensor:
            chances = tf.sigmoid(model.backbone(image[None])["band"])
            return tf.image.resize(chances, self.grid.shape[:2])[0, :, :, 0]

        self._forward = tf.function(forward, autograph=False)

    @classmethod
    def load(cls, workdir: storage.PathLike | None = None) -> Self:
        """Loads the baseline of a training run, by default the bundled one."""
        if not has_baseline(workdir):
            advice = "train one with --set=baseline_only=true"
            raise InputError(workdir, f"has not learned the baseline's segmentation; {advice}")
        return cls(Tracer.load_network(RUNS.locate(workdir)))

    @classmethod
    def of(cls, tracer: Tracer) -> Self | None:
        """Returns the segmentation that a tracer has learned beside its own task, if it has."""
        learned = tracer.workdir is not None and has_baseline(tracer.workdir.path)
        return cls(tracer.model) if learned else None

    def segment(self, image: FloatArray) -> FloatArray:
        """Returns [row, column] the probability of lying within 0.5 m of a boundary."""
        return np.asarray(self._forward(image))


def has_baseline(workdir: storage.PathLike | None) -> bool:
    """Says whether a run trained the segmentation, alone or beside the recurrent networks."""
    config = RUNS.stored_config(workdir)
    return config.model.baseline_only or config.loss.band > 0


def extract_lines(
    chances: FloatArray, threshold: float, grid: BirdseyeConfig
) -> tuple[list[FloatArray], list[float]]:
    """Turns a [row, column] segmentation into boundaries and their confidences.

    Each component of the skeleton is one boundary: the mean of its pixels in each metre of x, or
    of y if it runs across the view.
    """
    # Thinning eats into a line's end, unless the line goes on beyond the image.
    margin = max(1, round(1 / grid.pixel_m[0]))
    mask = np.pad(chances > threshold, [(margin, margin), (0, 0)], mode="edge")
    skeleton = morphology.skeletonize(mask)[margin:-margin]
    lines: list[FloatArray] = []
    confidences = []
    for component in measure.regionprops(measure.label(skeleton, connectivity=2)):
        x, y = to_metres(component.coords, grid).T
        along = y if np.ptp(y) > _ACROSS * np.ptp(x) else x
        if np.ptp(along) < _SHORTEST_M:
            continue
        stretch = ((along - along.min()) // _VERTEX_EVERY_M).astype(int)
        line = np.stack([np.bincount(stretch, axis) / np.bincount(stretch) for axis in (x, y)], -1)
        line[[0, -1]] = [(x[end], y[end]) for end in (along.argmin(), along.argmax())]
        lines.append(line)
        confidences.append(float(chances[tuple(component.coords.T)].mean()))
    return lines, confidences

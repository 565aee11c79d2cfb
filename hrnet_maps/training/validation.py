"""Validation during training: a fixed sample, its scores, and pictures for TensorBoard."""

import logging
import math

import numpy as np
import tensorflow as tf

from drivecore.training.summaries import log_figure
from hrnet_maps.config import RunConfig
from hrnet_maps.datasets.labelled import LabelledSweeps
from hrnet_maps.datasets.stream import Frame
from hrnet_maps.evaluation.baselines import Baseline, extract_lines
from hrnet_maps.metrics import BoundaryMetrics, Scores
from hrnet_maps.model.network import Network
from hrnet_maps.plots.attention import attention_figure
from hrnet_maps.plots.sweeps import image_picture
from hrnet_maps.tracer import Tracer

_PICTURES = 2
_BASELINE_THRESHOLD = 0.5

log = logging.getLogger(__name__)


class Validation:
    """Scores a model on at most `val_sweeps` sweeps, spread evenly over those given."""

    def __init__(self, sweeps: LabelledSweeps, config: RunConfig) -> None:
        self._image = config.model.image
        count = min(len(sweeps), config.data.val_sweeps)
        chosen = (sweeps[index * len(sweeps) // count] for index in range(count))
        self._frames = [Frame.draw(sweep, lines, self._image) for sweep, lines in chosen]
        self._runner: Tracer | Baseline | None = None
        if not count:
            log.warning("There is nothing to validate on; the last model will be kept.")

    def __call__(self, model: Network, step: int) -> float:
        """Writes summaries, and returns the mean shortfall of topology, precision and recall."""
        if not self._frames:
            return math.nan
        if self._runner is None or self._runner.model is not model:
            self._runner = Baseline(model) if model.config.baseline_only else Tracer(model)
        metrics = BoundaryMetrics()
        for index, frame in enumerate(self._frames):
            image = frame.image(self._image)
            if isinstance(self._runner, Baseline):
                chances = self._runner.segment(image)
                lines = extract_lines(chances, _BASELINE_THRESHOLD, self._runner.grid)
                metrics.add(*lines, frame.boundaries)
                continue
            tracing = self._runner.trace_image(image)
            metrics.add(tracing.boundaries, tracing.confidences, frame.boundaries)
            if index < _PICTURES:
                traced = image_picture(image, self._image, tracing, frame.boundaries)
                log_figure(f"boundaries/{index}", traced, step)
                log_figure(
                    f"attention/{index}", attention_figure(image, self._image, tracing), step
                )
        return _summarise(metrics.result(), step)


def _summarise(scores: Scores, step: int) -> float:
    figures = {"right_count": scores.right_count, "chamfer_ap": scores.mean_average_precision}
    for name, shares in (("precision", scores.precision), ("recall", scores.recall)):
        figures |= {f"{name}_{cm}cm": share for cm, share in shares.items()}
    main = [figures[name] or 0.0 for name in ("right_count", "precision_10cm", "recall_10cm")]
    log.info("Right count %.3f; at 10 cm, precision %.3f and recall %.3f.", *main)
    score = 1 - float(np.mean(main))
    for name, value in (figures | {"score": score}).items():
        if value is not None:
            tf.summary.scalar(f"val/{name}", value, step)
    return score

"""Runs a trained network on sweeps."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from scipy import special

from drivecore import storage
from drivecore.arrays import FloatArray
from drivecore.errors import InputError, UserError
from drivecore.sweep import Sweep
from drivecore.training.models import load_model
from drivecore.training.workdir import Workdir
from hrnet_maps import bundled
from hrnet_maps.birdseye import birdseye, polylines, regions
from hrnet_maps.config import stored_config
from hrnet_maps.model.network import HierarchicalNetwork, Tensors
from hrnet_maps.tracing import Tracing

_DOUBTFUL_M = 0.5  # A vertex with this spread has a certainty of 1/e.
_SURE_HALT_LOGIT = -4.0  # Where the drawer verifies, counting goes on down to a chance of 2%.


def load_network(workdir: storage.PathLike | None = None) -> HierarchicalNetwork:
    """Loads the best model of a training run, by default the bundled one."""
    stored_config(workdir or bundled.MODEL)
    path = Workdir(workdir or bundled.MODEL).model
    model = load_model(path)
    if not isinstance(model, HierarchicalNetwork):
        raise InputError(path, "is not a model of `hrnet train`")
    return model


class Tracer:
    """A network, ready for use.

    Attributes:
        model: The network.
        config: Its sizes.
        image: The bird's-eye image that it reads.
    """

    def __init__(self, model: HierarchicalNetwork) -> None:
        if model.config.baseline_only:
            raise UserError("this model is only the baseline; give it to `evaluate --baseline`")
        self.model, self.config, self.image = model, model.config, model.config.image
        self._forward = tf.function(model, autograph=False)
        self._draw = tf.function(self._draw_regions, autograph=False)

    @classmethod
    def load(cls, workdir: storage.PathLike | None = None) -> Self:
        """Loads the best model of a training run, by default the bundled one."""
        return cls(load_network(workdir))

    def trace(self, sweep: Sweep) -> Tracing:
        """Finds and draws the lane boundaries.

        Raises:
            InputError: If the sweep has points but none in view, or only one intensity.
        """
        return self.trace_image(birdseye(sweep, self.image))

    def trace_image(self, image: FloatArray) -> Tracing:
        """Like `trace`, from a [row, column, channel] bird's-eye image."""
        return self.decode(_first_example(self._forward(image[None])))

    def draw_from(self, sweep: Sweep, starts_xy: ArrayLike) -> list[FloatArray]:
        """Draws a [point, xy] boundary from the region of each of [start, xy] points, in order."""
        image, slots = birdseye(sweep, self.image)[None], self.config.max_boundaries
        wanted = regions.region_at(np.reshape(starts_xy, (-1, 2)), self.config)
        lines = []
        for first in range(0, len(wanted), slots):
            some = wanted[first : first + slots]
            weight = (np.arange(slots) < len(some)).astype(np.float32)
            drawn = _first_example(self._draw(image, np.resize(some, (1, slots)), weight[None]))
            lines += [self._line(drawn, slot, region)[0] for slot, region in enumerate(some)]
        return lines

    def decode(self, outputs: Mapping[str, Any]) -> Tracing:
        """Reads the network's outputs for one image: up to the halt, and each line to its end."""
        verify = self.config.drawer.verify
        going = np.logical_and.accumulate(outputs["go_logit"] > verify * _SURE_HALT_LOGIT)
        logits = outputs["belief_logit"] + verify * outputs["evidence"].sum(-1)
        wanted = np.flatnonzero(going & (logits > 0) if verify else going)
        lines: dict[int, FloatArray] = {}
        confidences = special.expit(logits).astype(np.float64)
        # Two regions can lead onto one boundary. The one that was believed in more stays.
        for step in sorted(wanted.tolist(), key=lambda step: -outputs["belief_logit"][step]):
            line, certainty = self._line(outputs, step, outputs["region"][step])
            confidences[step] *= certainty
            if not polylines.repeats(line, list(lines.values())):
                lines[step] = line
        steps = sorted(lines, key=lambda step: -lines[step][0, 1])
        attention = special.softmax(outputs["region_logits"], axis=-1)[steps]
        return Tracing(
            boundaries=[lines[step] for step in steps],
            confidences=confidences[steps],
            attention=regions.as_image(attention, self.config),
            starts_xy=regions.region_centres(self.config)[outputs["region"][steps]],
        )

    def _draw_regions(self, image: tf.Tensor, region: tf.Tensor, weight: tf.Tensor) -> Tensors:
        return self.model.draw(self.model.backbone(image), region, weight)._asdict()

    def _line(self, drawn: Mapping[str, Any], slot: int, region: int) -> tuple[FloatArray, float]:
        """Returns one boundary of two or more vertices, and how certain they are, from 0 to 1."""
        first = regions.first_vertex(region, self.config)
        # The end that the most vertices agree with, so that one doubtful step cuts nothing off.
        votes = np.cumsum(special.expit(drawn["on_logit"][slot, first + 1 :]) - 0.5)
        vertices = np.arange(first, first + 2 + np.argmax(votes))
        line = np.stack([vertices * self.config.step_m, drawn["y_m"][slot, vertices]], -1)
        inside = polylines.clip_to_view(line, self.image)
        if len(inside) < 2:
            inside = np.clip(line[:2], -self.image.side_m, [self.image.ahead_m, self.image.side_m])
        return inside, float(np.exp(-drawn["spread_m"][slot, vertices] / _DOUBTFUL_M).mean())


def _first_example(outputs: Tensors) -> dict[str, Any]:
    return {name: value.numpy()[0] for name, value in outputs.items()}

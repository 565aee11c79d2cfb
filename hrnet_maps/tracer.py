"""Runs a trained network on sweeps."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drivecore.arrays import Arrays, FloatArray, sigmoid, softmax
from drivecore.errors import UserError
from drivecore.sweep import Sweep
from drivecore.training.runtime import Forward, Runner, on_tensorflow
from hrnet_maps.birdseye import BirdseyeConfig, birdseye, polylines, regions
from hrnet_maps.config import RUNS, ModelConfig, Setting
from hrnet_maps.tracing import Tracing

DECODED = (
    *("region_logits", "go_logit", "region", "belief_logit"),
    *("y_m", "on_logit", "evidence", "spread_m"),
)
"""The outputs of the network that `Tracer.decode` reads."""

_DOUBTFUL_M = 0.5  # A vertex with this spread has a certainty of 1/e.
_SURE_HALT_LOGIT = -4.0  # Where the drawer verifies, counting goes on down to a chance of 2%.


class Tracer(Runner[ModelConfig]):
    """A network that traces lane boundaries, ready for use. `Tracer.load(workdir)` makes one."""

    runs = RUNS

    @property
    def image(self) -> BirdseyeConfig:
        """The bird's-eye image that it reads."""
        return self.config.image

    @property
    def setting(self) -> Setting:
        """Where the sweeps of its training were simulated, or would have been."""
        return RUNS.stored_config(self.workdir.path).data.setting if self.workdir else "anywhere"

    def trace(self, sweep: Sweep, edges: bool = False) -> Tracing:
        """Finds and draws the lane boundaries, and with `edges` the road's edges too.

        Raises:
            InputError: If the sweep has points but none in view, or only one intensity.
        """
        tracing = self.trace_image(birdseye(sweep, self.image), edges)
        return dataclasses.replace(tracing, sweep_id=sweep.sweep_id)

    def trace_image(self, image: FloatArray, edges: bool = False) -> Tracing:
        """Like `trace`, from a [row, column, channel] bird's-eye image."""
        outputs = self.run({"image": np.asarray(image, np.float32)[None]})
        tracing = self.decode(_first_example(outputs))
        return tracing if edges else tracing.painted

    def draw_from(self, sweep: Sweep, starts_xy: ArrayLike) -> list[FloatArray]:
        """Draws a [point, xy] boundary from the region of each of [start, xy] points, in order."""
        image, slots = birdseye(sweep, self.image)[None], self.config.max_boundaries
        wanted = regions.region_at(np.reshape(starts_xy, (-1, 2)), self.config)
        lines = []
        for first in range(0, len(wanted), slots):
            some = wanted[first : first + slots]
            weight = (np.arange(slots) < len(some)).astype(np.float32)
            starts = {"region": np.resize(some, (1, slots)), "weight": weight[None]}
            drawn = _first_example(self._draw({"image": image, **starts}))
            lines += [self._line(drawn, slot, region)[0] for slot, region in enumerate(some)]
        return lines

    def decode(self, outputs: Mapping[str, Any]) -> Tracing:
        """Reads the network's outputs for one image: up to the halt, and each line to its end."""
        verify = self.config.drawer.verify
        going = np.logical_and.accumulate(outputs["go_logit"] > verify * _SURE_HALT_LOGIT)
        logits = outputs["belief_logit"] + verify * outputs["evidence"].sum(-1)
        wanted = np.flatnonzero(going & (logits > 0) if verify else going)
        lines: dict[int, FloatArray] = {}
        confidences = sigmoid(logits).astype(np.float64)
        # Two regions can lead onto one boundary. The one that was believed in more stays.
        for step in sorted(wanted.tolist(), key=lambda step: -outputs["belief_logit"][step]):
            line, certainty = self._line(outputs, step, outputs["region"][step])
            confidences[step] *= certainty
            if not polylines.repeats(line, list(lines.values())):
                lines[step] = line
        steps = sorted(lines, key=lambda step: -lines[step][0, 1])
        attention = softmax(outputs["region_logits"][steps])
        return Tracing(
            boundaries=[lines[step] for step in steps],
            confidences=confidences[steps],
            attention=regions.as_image(attention, self.config),
            starts_xy=regions.region_centres(self.config)[outputs["region"][steps]],
            view_m=(self.image.ahead_m, self.image.side_m),
        )

    @staticmethod
    def network_class() -> type:
        from hrnet_maps.model.network import HierarchicalNetwork

        return HierarchicalNetwork

    @staticmethod
    def forward(model: Any, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        outputs = model(inputs["image"])
        return {name: outputs[name] for name in DECODED}

    def blank_inputs(self, runtime: str) -> Arrays:
        return {"image": np.zeros((1, *self.image.shape), np.float32)}

    def is_light(self) -> bool:
        return self.config.counter.scan and self.config.drawer.follow_heading

    def check_config(self) -> None:
        if self.config.baseline_only:
            raise UserError("this model is only the baseline; give it to `evaluate --baseline`")

    @functools.cached_property
    def _draw(self) -> Forward:
        """The drawing network from given regions. Only corrections need it."""

        def draw(model: Any, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
            maps = model.backbone(inputs["image"])
            return dict(model.draw(maps, inputs["region"], inputs["weight"])._asdict())

        return on_tensorflow(self.model, draw)

    def _line(self, drawn: Mapping[str, Any], slot: int, region: int) -> tuple[FloatArray, float]:
        """Returns one boundary of two or more vertices, and how certain they are, from 0 to 1."""
        first = regions.first_vertex(region, self.config)
        # The end that the most vertices agree with, so that one doubtful step cuts nothing off.
        votes = np.cumsum(sigmoid(drawn["on_logit"][slot, first + 1 :]) - 0.5)
        vertices = np.arange(first, first + 2 + np.argmax(votes))
        line = np.stack([vertices * self.config.step_m, drawn["y_m"][slot, vertices]], -1)
        inside = polylines.clip_to_view(line, self.image, compiled=False)
        if len(inside) < 2:
            inside = np.clip(line[:2], -self.image.side_m, [self.image.ahead_m, self.image.side_m])
        return inside, float(np.exp(-drawn["spread_m"][slot, vertices] / _DOUBTFUL_M).mean())


def _first_example(outputs: Arrays) -> Arrays:
    return {name: value[0] for name, value in outputs.items()}

"""Reads the outputs of the counting and drawing networks."""

import numpy as np

from drivecore.arrays import Arrays, FloatArray, sigmoid, softmax
from drivecore.training.runtime import Forward
from hrnet_maps.birdseye import polylines, regions
from hrnet_maps.config import ModelConfig
from hrnet_maps.tracing import Tracing

DECODED = (
    *("region_logits", "go_logit", "region", "belief_logit"),
    *("y_m", "on_logit", "evidence", "spread_m"),
)
"""The outputs of the network that `decode` reads."""

_DOUBTFUL_M = 0.5  # A vertex with this spread has a certainty of 1/e.
_SURE_HALT_LOGIT = -4.0  # Where the drawer verifies, counting goes on down to a chance of 2%.


def decode(outputs: Arrays, config: ModelConfig, edges: bool) -> Tracing:
    """Reads the outputs for one image up to the halt, and each line to its end. None is an edge."""
    verify = config.drawer.verify
    going = np.logical_and.accumulate(outputs["go_logit"] > verify * _SURE_HALT_LOGIT)
    logits = outputs["belief_logit"] + verify * outputs["evidence"].sum(-1)
    wanted = np.flatnonzero(going & (logits > 0) if verify else going)
    lines: dict[int, FloatArray] = {}
    confidences = sigmoid(logits).astype(np.float64)
    # Two regions can lead onto one boundary. The one that was believed in more stays.
    for step in sorted(wanted.tolist(), key=lambda step: -outputs["belief_logit"][step]):
        line, certainty = _line(outputs, step, outputs["region"][step], config)
        confidences[step] *= certainty
        if not polylines.repeats(line, list(lines.values())):
            lines[step] = line
    steps = sorted(lines, key=lambda step: -lines[step][0, 1])
    return Tracing(
        boundaries=[lines[step] for step in steps],
        confidences=confidences[steps],
        attention=regions.as_image(softmax(outputs["region_logits"][steps]), config),
        starts_xy=regions.region_centres(config)[outputs["region"][steps]],
        view_m=(config.image.ahead_m, config.image.side_m),
    )


def draw_from(
    draw: Forward, image: FloatArray, starts_xy: FloatArray, config: ModelConfig, edges: bool
) -> Tracing:
    """Has `draw` make a line from the region of each of [start, xy] points, in order."""
    wanted, slots, found = regions.region_at(starts_xy, config), config.max_boundaries, []
    for first in range(0, len(wanted), slots):
        some = wanted[first : first + slots]
        weight = (np.arange(slots) < len(some)).astype(np.float32)
        starts = {"region": np.resize(some, (1, slots)), "weight": weight[None]}
        drawn = {name: x[0] for name, x in draw({"image": image[None], **starts}).items()}
        found += [_line(drawn, slot, region, config) for slot, region in enumerate(some)]
    centres_xy = regions.region_centres(config)
    chosen = wanted[:, None] == np.arange(len(centres_xy))
    return Tracing(
        boundaries=[line for line, _ in found],
        confidences=np.array([certainty for _, certainty in found]),
        attention=regions.as_image(chosen.astype(np.float32), config),
        starts_xy=centres_xy[wanted],
        view_m=(config.image.ahead_m, config.image.side_m),
    )


def _line(drawn: Arrays, slot: int, region: int, config: ModelConfig) -> tuple[FloatArray, float]:
    """Returns one boundary of two or more vertices, and how certain they are, from 0 to 1."""
    first, view = regions.first_vertex(region, config), config.image
    # The end that the most vertices agree with, so that one doubtful step cuts nothing off.
    votes = np.cumsum(sigmoid(drawn["on_logit"][slot, first + 1 :]) - 0.5)
    vertices = np.arange(first, first + 2 + np.argmax(votes))
    line = np.stack([vertices * config.step_m, drawn["y_m"][slot, vertices]], -1)
    inside = polylines.clip_to_view(line, view, compiled=False)
    if len(inside) < 2:
        inside = np.clip(line[:2], -view.side_m, [view.ahead_m, view.side_m])
    return inside, float(np.exp(-drawn["spread_m"][slot, vertices] / _DOUBTFUL_M).mean())

"""The network's forward pass in training, and the weighted sum of its losses."""

import math

import tensorflow as tf

from hrnet_maps import losses
from hrnet_maps.birdseye import regions
from hrnet_maps.config import LossConfig
from hrnet_maps.datasets.targets import SAMPLES_AN_EDGE
from hrnet_maps.model.counting import Counted
from hrnet_maps.model.drawing import Guide
from hrnet_maps.model.network import HierarchicalNetwork, Tensors

_DRAWING = ("polyline", "ending", "keeping", "column", "aim")


def example_losses(model: HierarchicalNetwork, batch: Tensors, weights: LossConfig) -> Tensors:
    """Returns [batch] losses by name, and their weighted sum as `loss`.

    Args:
        model: The network.
        batch: `image`, the arrays of `make_targets`, and `step`, which decides the stage.
        weights: Of each loss.
    """
    maps = model.backbone(batch["image"], training=True)
    pixel_m2, distance_m = math.prod(model.config.map_grid.pixel_m), batch["distance_m"]
    found = {"band": losses.band_loss(tf.squeeze(maps["band"], -1), distance_m, pixel_m2)}
    if model.config.baseline_only:
        return {"loss": found["band"]}
    line, slope = (tf.squeeze(maps[name], -1) for name in ("line", "slope"))
    found["line"] = losses.line_loss(line, slope - batch["slope"], distance_m, pixel_m2)
    # Once the true starts are used up it chooses by itself, which gives the drawer false ones.
    counted = model.count(maps, tf.where(batch["valid"], batch["start"], -1))
    found |= losses.counting_losses(counted, batch["region"], batch["valid"])
    found |= _drawing_losses(model, maps, counted, batch)
    second_stage = tf.cast(batch["step"] >= weights.draw_from_step, tf.float32)
    terms = [
        getattr(weights, name) * value * (second_stage if name in _DRAWING else 1.0)
        for name, value in found.items()
    ]
    return {"loss": tf.add_n(terms), **found}


def _drawing_losses(
    model: HierarchicalNetwork, maps: Tensors, counted: Counted, batch: Tensors
) -> Tensors:
    config = model.config
    vertex = tf.range(config.drawer.steps + 1)
    first = regions.first_vertex(counted.region, config)
    drawing = vertex >= first[..., None]
    begun = batch["valid"][..., None] & drawing
    y_m = batch["y_m"][..., ::SAMPLES_AN_EDGE]
    slope = (y_m[..., 1:] - y_m[..., :-1]) / config.step_m
    slope = tf.concat([slope[..., :1], slope], -1)  # Of the edge that arrives at each vertex.
    guide = Guide(y_m, slope, begun & (vertex <= batch["last"][..., None]))
    drawn = model.draw(maps, counted.region, tf.sigmoid(counted.belief_logit), guide)
    x_m = tf.cast(vertex, tf.float32) * config.step_m
    found = losses.drawing_losses(drawn, guide, begun, x_m, batch["y_m"])
    return found | {"keeping": losses.keeping_loss(drawn, guide, drawing, counted.belief_logit)}

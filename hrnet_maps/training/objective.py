"""The network's forward pass in training, and the weighted sum of its losses."""

import math

import tensorflow as tf

from hrnet_maps import losses
from hrnet_maps.birdseye import regions
from hrnet_maps.config import LossConfig, ModelConfig
from hrnet_maps.datasets.stream import LEVELS
from hrnet_maps.datasets.targets import SAMPLES_AN_EDGE
from hrnet_maps.model.counting import Counted
from hrnet_maps.model.drawing import Guide
from hrnet_maps.model.network import FieldNetwork, HierarchicalNetwork, Network, Tensors
from hrnet_maps.training import field_losses


def example_losses(model: Network, batch: Tensors, weights: LossConfig) -> Tensors:
    """Returns [batch] losses by name, and their weighted sum as `loss`.

    Args:
        model: The network.
        batch: From `ExampleStream`. Without `y_m` it is of the first stage, and nothing is drawn.
        weights: Of each loss.
    """
    if isinstance(model, FieldNetwork):
        return _field_losses(model, batch, weights)
    image, config = batch["image"], model.config
    if config.baseline_only:
        return {"loss": _dense_losses(model.backbone(image, training=True), batch, config)["band"]}
    drawing, dense = "y_m" in batch, bool(weights.band or weights.line)
    names = ["regions", *(model.drawn_from if drawing else ())]
    maps = model.maps(image, model.backbone.output if dense else names, training=True)
    # Once the true starts are used up it chooses by itself, which gives the drawer false ones.
    counted = model.count(maps, tf.where(batch["valid"], batch["start"], -1))
    found = losses.counting_losses(counted, batch["region"], batch["valid"])
    if dense:
        found |= _dense_losses(maps, batch, config)
    if drawing:
        found |= _drawing_losses(model, maps, counted, batch)
    found = {name: value for name, value in found.items() if getattr(weights, name)}
    terms = (getattr(weights, name) * value for name, value in found.items())
    return {"loss": sum(terms, tf.zeros_like(counted.go_logit[:, 0])), **found}


def _field_losses(model: FieldNetwork, batch: Tensors, weights: LossConfig) -> Tensors:
    fields = model.fields(tf.cast(batch["levels"], tf.float32) / LEVELS)
    truth = field_losses.Truth(batch, weights.road_edges)
    found = {"band": field_losses.band_loss(fields.band, truth, model.config)}
    if model.config.baseline_only:
        return {"loss": found["band"]}
    paths, reviewed = model.draw(fields)
    found |= field_losses.field_losses(fields, truth, model.config)
    found |= field_losses.review_losses(reviewed, paths, truth, fields)
    return {"loss": sum(getattr(weights, name) * value for name, value in found.items()), **found}


def _dense_losses(maps: Tensors, batch: Tensors, config: ModelConfig) -> Tensors:
    pixel_m2, distance_m = math.prod(config.map_grid.pixel_m), batch["distance_m"]
    found = {"band": losses.band_loss(tf.squeeze(maps["band"], -1), distance_m, pixel_m2)}
    if not config.baseline_only:
        line, slope = (tf.squeeze(maps[name], -1) for name in ("line", "slope"))
        found["line"] = losses.line_loss(line, slope - batch["slope"], distance_m, pixel_m2)
    return found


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

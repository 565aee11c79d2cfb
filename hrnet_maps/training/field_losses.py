"""The losses of `compact`. Each gives one value for each example."""

import math

import numpy as np
from keras import KerasTensor, ops

from hrnet_maps.config import FAMILIES, PAINT_TYPES, ModelConfig
from hrnet_maps.datasets.fields import AXIS_UNIT, NO_LINE, OFFSET_UNIT_M
from hrnet_maps.losses import BAND_HALF_WIDTH_M
from hrnet_maps.model.fields import Fields
from hrnet_maps.model.following import Paths, dot, left_of, look_up
from hrnet_maps.model.network import Tensors
from hrnet_maps.model.review import Reviewed

_PRESENT_WITHIN_M = 0.3  # Of the cell's edge.
_ON_LINE_M = 0.75
_VERTICES_OF_A_REAL_LINE = 2
_GOOD_ENOUGH_M, _GOOD_ENOUGH_AXIS = 0.1, 0.1
_BESIDE_THE_LINE = 0.2  # The weight of cells that only lead back to it.
_AREA_M2 = 10.0  # Dense losses count once for each such area, whatever the cell's size.


class Truth:
    """The targets of `datasets.fields`, in metres. Leading axes are [batch, family, row, column].

    Attributes:
        offset_m: [..., xy] from the cell's centre to the nearest line.
        axis: [..., 2] as in `Fields`.
        type: [...] that line's index into `LINE_TYPES`.
        near: [...] 1 where there is such a line.
        normal: [..., xy] a unit vector across it.
        weight: [batch, family] 0 where the family was not labelled.
    """

    def __init__(self, batch: Tensors, edge_weight: float) -> None:
        lines = ops.cast(batch["lines"], "float32")
        self.offset_m, self.axis = lines[..., :2] * OFFSET_UNIT_M, lines[..., 2:4] * AXIS_UNIT
        self.type = lines[..., 4]
        self.near = ops.cast(self.type > NO_LINE, "float32")
        angle = ops.arctan2(self.axis[..., 1], self.axis[..., 0]) / 2
        self.normal = ops.stack([-ops.sin(angle), ops.cos(angle)], -1)
        self.weight = ops.cast(batch["known"], "float32") * np.array([1, edge_weight], np.float32)

    def total(self, values: KerasTensor) -> KerasTensor:
        """Returns [batch] the weighted sums of [batch, family, ...] values."""
        return ops.sum(ops.sum(values, tuple(range(2, len(values.shape)))) * self.weight, 1)


def field_losses(fields: Fields, truth: Truth, config: ModelConfig) -> Tensors:
    """Returns `presence`, `offset` and `axis`."""
    cell_m = np.array(config.region_grid.pixel_m, np.float32)
    reach_m = _PRESENT_WITHIN_M + dot(ops.abs(truth.normal), cell_m / 2)
    present = truth.near * ops.cast(_length(truth.offset_m) < reach_m, "float32")
    weight = ops.maximum(present, _BESIDE_THE_LINE * truth.near)
    found = {
        "presence": _binary(present, fields.presence_logit),
        "offset": weight * _robust(_length(fields.offset_m - truth.offset_m), _GOOD_ENOUGH_M),
        "axis": weight * _robust(_length(fields.axis - truth.axis), _GOOD_ENOUGH_AXIS),
    }
    return {name: truth.total(x) * (math.prod(cell_m) / _AREA_M2) for name, x in found.items()}


def band_loss(band: KerasTensor, truth: Truth, config: ModelConfig) -> KerasTensor:
    """The baseline's cross-entropy on [batch, row, column, 1] logits, for paint alone."""
    grid, (rows, columns) = config.region_grid, config.backbone.subpixels
    x_m, y_m = (
        (((count - 1) / 2 - np.arange(count)) * size_m / count).astype(np.float32)
        for count, size_m in zip((rows, columns), grid.pixel_m, strict=True)
    )

    def spread(values: KerasTensor) -> KerasTensor:
        """Gives each cell's value to its sub-pixels: [batch, row, sub-row, column, sub-column]."""
        return values[:, 0, :, None, :, None]

    along_normal_m = spread(truth.normal[..., 0]) * x_m[:, None, None]
    along_normal_m += spread(truth.normal[..., 1]) * y_m
    distance_m = ops.abs(spread(dot(truth.offset_m, truth.normal)) - along_normal_m)
    inside = spread(truth.near) * ops.cast(distance_m < BAND_HALF_WIDTH_M, "float32")
    entropy = _binary(ops.reshape(inside, (-1, *config.map_shape, 1)), band)
    return ops.sum(entropy, (1, 2, 3)) * (math.prod(config.map_grid.pixel_m) / _AREA_M2)


def review_losses(reviewed: Reviewed, paths: Paths, truth: Truth, fields: Fields) -> Tensors:
    """Returns `keeping`, `typing`, `ending` and `polyline`, on the network's own candidates."""
    # Each vertex is its cell's centre plus the predicted offset, so the cell knows its error.
    error_m = truth.offset_m - ops.stop_gradient(fields.offset_m)
    maps = ops.concatenate([error_m, truth.normal, truth.type[..., None]], -1)
    tables = ops.reshape(maps, (-1, math.prod(maps.shape[2:4]), maps.shape[-1]))
    found = look_up(tables, ops.reshape(paths.cell, (-1, *paths.cell.shape[2:])))
    found = ops.reshape(found, (-1, len(FAMILIES), *found.shape[1:]))
    error_m, normal, kind = found[..., :2], found[..., 2:4], found[..., 4]

    alongside = ops.abs(dot(normal, left_of(paths.heading))) > math.cos(math.pi / 4)
    close = ops.abs(dot(error_m, normal)) < _ON_LINE_M
    on = paths.drawn * ops.cast((kind > NO_LINE) & alongside & close, "float32")
    real = ops.cast(ops.sum(on, -1) >= _VERTICES_OF_A_REAL_LINE, "float32")
    types = np.arange(len(PAINT_TYPES), dtype=np.float32)
    shares = ops.sum(on[..., None] * ops.cast(ops.equal(kind[..., None], types), "float32"), -2)
    shares *= (real / ops.maximum(ops.sum(on, -1), 1))[..., None]
    remaining_m = ops.abs(dot(error_m - (reviewed.vertices_m - paths.xy_m), normal))
    terms = {
        "keeping": _binary(real, reviewed.real_logit) * ops.max(paths.drawn, -1),
        "typing": -shares * ops.log_softmax(reviewed.type_logits),
        "ending": _binary(on, reviewed.on_logit) * paths.drawn * real[..., None],
        "polyline": _robust(remaining_m, _GOOD_ENOUGH_M) * on,
    }
    return {name: truth.total(values) for name, values in terms.items()}


def _binary(truth: KerasTensor, logits: KerasTensor) -> KerasTensor:
    return ops.softplus(logits) - truth * logits


def _robust(error: KerasTensor, scale: float) -> KerasTensor:
    """Grows ever more slowly beyond `scale`, so that what cannot be known does not dominate."""
    return ops.log1p(error / scale)


def _length(vectors: KerasTensor) -> KerasTensor:
    return ops.sqrt(dot(vectors, vectors) + 1e-5)  # The norm has no gradient at zero.

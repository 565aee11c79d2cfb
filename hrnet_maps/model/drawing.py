"""The drawing network: traces all boundaries at once, crop by crop, from near to far.

Vertices are evenly spaced in x, as in the paper's pictures: vertex `k` of every boundary lies at
`k * step_m`. A boundary joins in at the vertex of its starting region.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from hrnet_maps.config import ModelConfig
from hrnet_maps.model.blocks import Conv2D, Shape, same_padding
from hrnet_maps.model.cells import ConvLSTM
from hrnet_maps.model.crop import Crop

_STEEPEST = 2.0  # dy/dx.
_GUIDE_SHARE = 0.25  # In training a crop strays from the truth by at most this much of its width.
_GUIDE_SLOPE = 0.15
_LOGIT_GAIN = 4.0  # A bounded state must be able to point sharply.
_EVIDENCE_GAIN = 2.0


class Starts(NamedTuple):
    """Where to draw from. All are [batch, boundary].

    Attributes:
        vertex: Index of the first vertex.
        y_m: Centre of the starting region.
        weight: From 0 for padding to 1 for a sure boundary: its say in what is shared.
    """

    vertex: KerasTensor
    y_m: KerasTensor
    weight: KerasTensor


class Guide(NamedTuple):
    """The truth, which crops are kept near to in training. All are [batch, boundary, vertex]."""

    y_m: KerasTensor
    slope: KerasTensor
    valid: KerasTensor


class Drawn(NamedTuple):
    """[batch, boundary, vertex], without meaning before a boundary's first vertex.

    Attributes:
        y_m: The vertices.
        on_logit: Whether the boundary has not ended yet.
        evidence: What the crop adds to the logit that the boundary is real.
        spread_m: Mean absolute deviation of the distribution that each vertex is the mean of.
        aim_y_m: Where the next vertex is expected.
        columns_y_m: [..., column] the places that a vertex is chosen among.
        column_logits: [..., column] its distribution over them.
    """

    y_m: KerasTensor
    on_logit: KerasTensor
    evidence: KerasTensor
    spread_m: KerasTensor
    aim_y_m: KerasTensor
    columns_y_m: KerasTensor
    column_logits: KerasTensor


class Drawer(layers.Layer):
    """A ConvLSTM that sees a crop of the feature map, and emits a vertex inside it."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.config, sizes = config, config.drawer
        self.grid = (sizes.crop[0] // sizes.patch[0], sizes.crop[1] // sizes.patch[1])
        kernel = (3 if self.grid[0] > 1 else 1, 3)
        self.crop = Crop(*sizes.crop, dtype="float32")
        self.probe = Crop(1, 1, dtype="float32")
        self.embed = Conv2D(sizes.patch, sizes.width, sizes.patch, dtype="float32")
        self.cell = ConvLSTM(kernel, sizes.width, dtype="float32")
        self.mix = Conv2D(kernel, sizes.width, 1, same_padding(kernel), dtype="float32")
        self.point = Conv2D((self.grid[0], 1), 4, gain=0.3, dtype="float32")

    def build(self, features_shape: Shape) -> None:
        sizes = self.config.drawer
        self.embed.build((None, *sizes.crop, features_shape[-1]))
        # Coordinate channels, once they have passed a convolution, are a bias for each place.
        self.place = self.add_weight((*self.grid, sizes.width), "zeros", name="bias")
        self.cell.build((None, *self.grid, sizes.width))
        self.mix.build((None, *self.grid, sizes.width * (1 + sizes.share)))
        self.point.build((None, *self.grid, sizes.width))

    def call(
        self, features: KerasTensor, slopes: KerasTensor, starts: Starts, guide: Guide | None = None
    ) -> Drawn:
        """Draws.

        Args:
            features: [batch, row, column, channel] over the whole image.
            slopes: [batch, row, column, 1] the backbone's dy/dx, for the first heading.
            starts: Where each boundary begins.
            guide: For training.
        """
        config, sizes = self.config, self.config.drawer
        row_m, column_m = config.map_grid.pixel_m
        across = np.arange(self.grid[1], dtype="float32") - (self.grid[1] - 1) / 2
        offsets_m = -across * sizes.patch[1] * column_m
        cut = self.crop.cutter(features)
        first_x_m = ops.cast(starts.vertex, "float32") * config.step_m
        first_slope = ops.zeros_like(starts.y_m)
        if sizes.follow_heading:
            region = self._centres(first_x_m + config.step_m / 2, starts.y_m)
            first_slope = ops.stop_gradient(self.probe(slopes, region)[:, :, 0, 0, 0])
        y_m, slope, state, steps = starts.y_m, first_slope, None, []
        alive = ops.ones_like(y_m)
        for vertex in range(sizes.steps + 1):
            begun = starts.vertex < vertex
            y_m, slope = ops.where(begun, y_m, starts.y_m), ops.where(begun, slope, first_slope)
            if guide is not None:
                y_m, slope = self._keep_near(y_m, slope, Guide._make(f[..., vertex] for f in guide))
            x_m = (vertex - (not sizes.follow_heading)) * config.step_m
            centres = self._centres(ops.maximum(first_x_m, x_m), y_m)
            shear = slope * (row_m / column_m) if sizes.follow_heading else None
            state = self._remember(cut(centres, shear), state, begun)
            drawing = ops.where(begun, alive, ops.cast(starts.vertex == vertex, "float32"))
            here, ahead, on, real = self._read(state[0], drawing * starts.weight)

            chances, columns_y_m = ops.softmax(here), y_m[..., None] + offsets_m
            aim_y_m = y_m + slope * config.step_m + ops.sum(ops.softmax(ahead) * offsets_m, -1)
            y_m = ops.sum(chances * columns_y_m, -1)
            spread_m = ops.sum(chances * ops.abs(columns_y_m - y_m[..., None]), -1)
            # What lies at the vertex counts, wherever in the crop that is.
            on_logit, evidence = (ops.sum(ops.stop_gradient(chances) * z, -1) for z in (on, real))
            evidence *= drawing * (_EVIDENCE_GAIN / sizes.steps)
            steps.append((y_m, on_logit, evidence, spread_m, aim_y_m, columns_y_m, here))
            alive = ops.stop_gradient(ops.sigmoid(on_logit))
            if sizes.follow_heading:
                slope = ops.clip((aim_y_m - y_m) / config.step_m, -_STEEPEST, _STEEPEST)
                y_m = aim_y_m
            # Each step corrects the one before. Blamed for all later ones too, it overshoots.
            y_m, slope = ops.stop_gradient(y_m), ops.stop_gradient(slope)
        return Drawn._make(ops.stack(field, axis=2) for field in zip(*steps, strict=True))

    def _centres(self, x_m: KerasTensor, y_m: KerasTensor) -> KerasTensor:
        """Returns [batch, boundary, 2] as (row, column) of the feature map."""
        image, (row_m, column_m) = self.config.image, self.config.map_grid.pixel_m
        return ops.stack([(image.ahead_m - x_m) / row_m, (image.side_m - y_m) / column_m], -1) - 0.5

    def _keep_near(
        self, y_m: KerasTensor, slope: KerasTensor, guide: Guide
    ) -> tuple[KerasTensor, KerasTensor]:
        """Lets the drawer learn from its own mistakes, short of losing sight of the boundary."""

        def near(value: KerasTensor, truth: KerasTensor, reach: float) -> KerasTensor:
            return ops.where(guide.valid, truth + ops.clip(value - truth, -reach, reach), value)

        reach_m = _GUIDE_SHARE * self.config.drawer.crop[1] * self.config.map_grid.pixel_m[1]
        return near(y_m, guide.y_m, reach_m), near(slope, guide.slope, _GUIDE_SLOPE)

    def _remember(
        self, crops: KerasTensor, state: tuple[KerasTensor, ...] | None, begun: KerasTensor
    ) -> tuple[KerasTensor, ...]:
        """Takes one step of the ConvLSTM, from a blank state where a boundary has not begun."""
        seen = ops.relu(self.embed(ops.reshape(crops, (-1, *crops.shape[2:]))) + self.place)
        if state is not None:
            kept = ops.reshape(ops.cast(begun, "float32"), (-1, 1, 1, 1))
            state = tuple(part * kept for part in state)
        return tuple(self.cell(seen, state))

    def _read(self, hidden: KerasTensor, weight: KerasTensor) -> list[KerasTensor]:
        """Returns [batch, boundary, column] logits: vertex, next vertex, going on, evidence."""
        count = weight.shape[1]
        if self.config.drawer.share:
            # Boundaries run side by side, so paint on one says where the others have drifted to.
            own = ops.reshape(hidden, (-1, count, int(np.prod(hidden.shape[1:]))))
            own, weight = own * weight[..., None], weight[..., None]
            others = ops.sum(weight, 1, keepdims=True) - weight
            shared = (ops.sum(own, 1, keepdims=True) - own) * (1 / (others + 0.5))
            hidden = ops.concatenate([hidden, ops.reshape(shared, (-1, *hidden.shape[1:]))], -1)
        logits = _LOGIT_GAIN * self.point(ops.relu(self.mix(hidden)))
        return list(ops.unstack(ops.reshape(logits, (-1, count, self.grid[1], 4)), axis=-1))

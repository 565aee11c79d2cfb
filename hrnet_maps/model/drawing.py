"""The drawing network: traces all boundaries at once, crop by crop, from near to far.

Vertices are evenly spaced in x, as in the paper's pictures: vertex `k` of every boundary lies at
`k * step_m`. A boundary joins in at the vertex of its starting region.

`Drawer` is the paper's, and `HeadingDrawer` is ours.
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
_LOGIT_GAIN = 4.0  # The LSTM's state is bounded, so a sharp softmax needs its logits scaled up.
_EVIDENCE_GAIN = 2.0
_VERTEX, _NEXT_VERTEX, _GOING_ON, _EVIDENCE = range(4)  # The logits of each column of a crop.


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


class _CropReader(layers.Layer):
    """A ConvLSTM that sees one crop of the feature map after another, and scores its columns."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.config, sizes = config, config.drawer
        self.grid = (sizes.crop[0] // sizes.patch[0], sizes.crop[1] // sizes.patch[1])
        kernel = (3 if self.grid[0] > 1 else 1, 3)
        self.crop = Crop(*sizes.crop, dtype="float32")
        self.embed = Conv2D(sizes.patch, sizes.width, sizes.patch, dtype="float32")
        self.cell = ConvLSTM(kernel, sizes.width, dtype="float32")
        self.mix = Conv2D(kernel, sizes.width, 1, same_padding(kernel), dtype="float32")
        self.point = Conv2D((self.grid[0], 1), 4, gain=0.3, dtype="float32")
        across = np.arange(self.grid[1], dtype="float32") - (self.grid[1] - 1) / 2
        self._offsets_m = -across * sizes.patch[1] * config.map_grid.pixel_m[1]

    def build(self, features_shape: Shape) -> None:
        sizes = self.config.drawer
        self.embed.build((None, *sizes.crop, features_shape[-1]))
        # Coordinate channels, once they have passed a convolution, are a bias for each place.
        self.place = self.add_weight((*self.grid, sizes.width), "zeros", name="bias")
        self.cell.build((None, *self.grid, sizes.width))
        self.mix.build((None, *self.grid, sizes.width * (1 + sizes.share)))
        self.point.build((None, *self.grid, sizes.width))

    def _centres(self, x_m: KerasTensor, y_m: KerasTensor) -> KerasTensor:
        """Returns [batch, boundary, 2] as (row, column) of the feature map."""
        image, (row_m, column_m) = self.config.image, self.config.map_grid.pixel_m
        return ops.stack([(image.ahead_m - x_m) / row_m, (image.side_m - y_m) / column_m], -1) - 0.5

    def _keep_near(self, y_m: KerasTensor, guide: Guide, vertex: int) -> KerasTensor:
        """Lets the drawer learn from its own mistakes, short of losing sight of the boundary."""
        reach_m = _GUIDE_SHARE * self.config.drawer.crop[1] * self.config.map_grid.pixel_m[1]
        return _within(reach_m, y_m, guide.y_m[..., vertex], guide.valid[..., vertex])

    def _remember(
        self, crops: KerasTensor, state: tuple[KerasTensor, ...] | None, begun: KerasTensor
    ) -> tuple[KerasTensor, ...]:
        """Takes one step of the ConvLSTM, from a blank state where a boundary has not begun."""
        seen = ops.relu(self.embed(ops.reshape(crops, (-1, *crops.shape[2:]))) + self.place)
        if state is not None:
            kept = ops.reshape(ops.cast(begun, "float32"), (-1, 1, 1, 1))
            state = tuple(part * kept for part in state)
        return tuple(self.cell(seen, state))

    def _logits(self, hidden: KerasTensor, boundaries: int) -> list[KerasTensor]:
        """Returns [batch, boundary, column] for each of `_VERTEX` to `_EVIDENCE`."""
        logits = _LOGIT_GAIN * self.point(ops.relu(self.mix(hidden)))
        return list(ops.unstack(ops.reshape(logits, (-1, boundaries, self.grid[1], 4)), axis=-1))

    def _offset_m(self, logits: KerasTensor) -> KerasTensor:
        """The soft argmax: returns how far left of the crop's centre each mean lies."""
        return ops.sum(ops.softmax(logits) * self._offsets_m, -1)

    def _drawn(self, steps: list[tuple[KerasTensor, ...]]) -> Drawn:
        """Gathers each step's (crop's centre, vertex, column logits, logit of going on)."""
        centre_y_m, y_m, column_logits, on_logit = (
            ops.stack(field, axis=2) for field in zip(*steps, strict=True)
        )
        columns_y_m = centre_y_m[..., None] + self._offsets_m
        spread_m = ops.sum(ops.softmax(column_logits) * ops.abs(columns_y_m - y_m[..., None]), -1)
        straight_on, no_evidence = ops.stop_gradient(y_m), ops.zeros_like(y_m)
        return Drawn(y_m, on_logit, no_evidence, spread_m, straight_on, columns_y_m, column_logits)


class Drawer(_CropReader):
    """The paper's: a ConvLSTM sees a crop around the previous vertex, and emits the next one."""

    def call(self, features: KerasTensor, starts: Starts, guide: Guide | None = None) -> Drawn:
        """Draws.

        Args:
            features: [batch, row, column, channel] over the whole image.
            starts: Where each boundary begins.
            guide: For training.
        """
        cut = self.crop.cutter(features)
        y_m, state, steps = starts.y_m, None, []
        for vertex in range(self.config.drawer.steps + 1):
            # The first crop lies on the starting region, and the others on the previous vertex.
            begun = starts.vertex < vertex
            centre_x_m = ops.cast(ops.maximum(starts.vertex, vertex - 1), "float32")
            centre_x_m *= self.config.step_m
            # With a gradient through the crop's position, training overshoots.
            centre_y_m = ops.where(begun, ops.stop_gradient(y_m), starts.y_m)
            if guide is not None:
                centre_y_m = self._keep_near(centre_y_m, guide, vertex)
            state = self._remember(cut(self._centres(centre_x_m, centre_y_m), None), state, begun)
            logits = self._logits(state[0], y_m.shape[1])
            y_m = centre_y_m + self._offset_m(logits[_VERTEX])
            steps.append((centre_y_m, y_m, logits[_VERTEX], _at_vertex(logits, _GOING_ON)))
        return self._drawn(steps)


class HeadingDrawer(_CropReader):
    """Ours: it looks ahead along the boundary, consults its neighbours, and weighs the evidence.

    `DrawerConfig` has a switch for each of the three.
    """

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.probe = Crop(1, 1, dtype="float32")

    def call(
        self, features: KerasTensor, slopes: KerasTensor, starts: Starts, guide: Guide | None = None
    ) -> Drawn:
        """Like `Drawer.call`. [batch, row, column, 1] `slopes`, dy/dx, give the first heading."""
        sizes, step_m = self.config.drawer, self.config.step_m
        row_m, column_m = self.config.map_grid.pixel_m
        cut = self.crop.cutter(features)
        first_x_m = ops.cast(starts.vertex, "float32") * step_m
        first_slope = ops.zeros_like(starts.y_m)
        if sizes.follow_heading:
            region = self._centres(first_x_m + step_m / 2, starts.y_m)
            first_slope = ops.stop_gradient(self.probe(slopes, region)[:, :, 0, 0, 0])
        centre_y_m, slope, alive = starts.y_m, first_slope, ops.ones_like(starts.y_m)
        state, steps, evidence, aims_y_m = None, [], [], []
        for vertex in range(sizes.steps + 1):
            begun = starts.vertex < vertex
            centre_y_m = ops.where(begun, centre_y_m, starts.y_m)
            slope = ops.where(begun, slope, first_slope)
            if guide is not None:
                centre_y_m = self._keep_near(centre_y_m, guide, vertex)
                slope = _within(
                    _GUIDE_SLOPE, slope, guide.slope[..., vertex], guide.valid[..., vertex]
                )
            centre_x_m = ops.maximum(first_x_m, (vertex - (not sizes.follow_heading)) * step_m)
            shear = slope * (row_m / column_m) if sizes.follow_heading else None
            state = self._remember(cut(self._centres(centre_x_m, centre_y_m), shear), state, begun)
            drawing = ops.where(begun, alive, ops.cast(starts.vertex == vertex, "float32"))
            hidden = _with_others(state[0], drawing * starts.weight) if sizes.share else state[0]
            logits = self._logits(hidden, starts.y_m.shape[1])

            y_m = centre_y_m + self._offset_m(logits[_VERTEX])
            aim_y_m = centre_y_m + slope * step_m + self._offset_m(logits[_NEXT_VERTEX])
            on_logit = _at_vertex(logits, _GOING_ON)
            steps.append((centre_y_m, y_m, logits[_VERTEX], on_logit))
            evidence.append(_at_vertex(logits, _EVIDENCE) * drawing)
            aims_y_m.append(aim_y_m)

            # As in `Drawer`, no gradient passes through the next crop's position.
            alive = ops.stop_gradient(ops.sigmoid(on_logit))
            centre_y_m = ops.stop_gradient(aim_y_m if sizes.follow_heading else y_m)
            if sizes.follow_heading:
                slope = ops.stop_gradient(ops.clip((aim_y_m - y_m) / step_m, -_STEEPEST, _STEEPEST))
        return self._drawn(steps)._replace(
            evidence=ops.stack(evidence, 2) * (_EVIDENCE_GAIN / sizes.steps),
            aim_y_m=ops.stack(aims_y_m, 2),
        )


def _at_vertex(logits: list[KerasTensor], kind: int) -> KerasTensor:
    """Returns [batch, boundary] one kind of logit, averaged over where the vertex may lie."""
    return ops.sum(ops.stop_gradient(ops.softmax(logits[_VERTEX])) * logits[kind], -1)


def _within(
    reach: float, value: KerasTensor, truth: KerasTensor, valid: KerasTensor
) -> KerasTensor:
    """Moves a value to within `reach` of the truth, where there is one."""
    return ops.where(valid, truth + ops.clip(value - truth, -reach, reach), value)


def _with_others(hidden: KerasTensor, weight: KerasTensor) -> KerasTensor:
    """Appends to each boundary's state the mean of the others', by [batch, boundary] weight.

    Boundaries run side by side, so paint on one says where the others have drifted to.
    """
    count = weight.shape[1]
    weights = weight[:, None] * (1 - np.eye(count, dtype="float32"))
    weights /= ops.sum(weights, -1, keepdims=True) + 0.5
    states = ops.reshape(hidden, (-1, count, int(np.prod(hidden.shape[1:]))))
    others = ops.reshape(ops.matmul(weights, states), (-1, *hidden.shape[1:]))
    return ops.concatenate([hidden, others], -1)

"""The counting network: attends to one starting region after another, and halts."""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from hrnet_maps.config import ModelConfig
from hrnet_maps.model.blocks import Conv2D, Shape
from hrnet_maps.model.cells import ConvRNN

_RARE_LOGIT = -6.0  # A few regions in a thousand hold a start.
_MARK = (5, 9)  # Columns and rows of regions in which attending is felt at once.
_NEAR = (1, 3)  # Columns and rows by which two regions can differ, and mean the same start.
_SUREST_LOGIT = 8.0


class Counted(NamedTuple):
    """One entry for each step. Regions are numbered left to right, and near to far in a column.

    Attributes:
        region_logits: [batch, step, region] where the next boundary starts, if there is one.
        go_logit: [batch, step] whether there is one.
        region: [batch, step] the region attended to.
        belief_logit: [batch, step] whether a boundary starts about there. It has no gradient.
    """

    region_logits: KerasTensor
    go_logit: KerasTensor
    region: KerasTensor
    belief_logit: KerasTensor


class Counter(layers.Layer):
    """A ConvRNN on the grid of regions, which sees where it has attended so far."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.steps, self.config = config.max_boundaries, config.counter
        width = self.config.width
        self.place = Conv2D(1, width, gain=0.3, dtype="float32")
        self.cell = ConvRNN(self.config.kernel, width, dtype="float32")
        self.score = Conv2D(1, 1, first_bias=_RARE_LOGIT, dtype="float32")
        if not self.config.scan:
            self.halt = layers.Dense(1, dtype="float32")

    def build(self, features_shape: Shape) -> None:
        self.place.build((*features_shape[:-1], 2))
        self.mark = self.add_weight((*_MARK, self.config.width), "random_normal", name="mark")
        self.cell.build(features_shape)
        self.score.build(features_shape)
        if not self.config.scan:
            self.halt.build((None, self.config.width))

    def call(self, features: KerasTensor, forced: KerasTensor | None = None) -> Counted:
        """Runs every step.

        Args:
            features: [batch, row, column, channel], a pixel for each region.
            forced: [batch, step] regions to attend to in training. Where negative, it chooses.
        """
        rows, columns = self.config.regions
        axes = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
        features += self.place(ops.cast(np.stack(axes, -1)[None], "float32"))
        # From here on a map is [column, row from near to far], the order of the regions.
        features = ops.transpose(ops.flip(features, 1), (0, 2, 1, 3))
        hidden, steps = None, []
        for step in range(self.steps):
            hidden = self.cell(features, hidden)
            scores = ops.reshape(self.score(hidden), (-1, columns * rows))
            if self.config.scan:
                region_logits, go_logit = first_of(scores)
            else:
                region_logits, go_logit = scores, self.halt(ops.max(hidden, axis=(1, 2)))[:, 0]
            region = ops.argmax(region_logits, -1)
            if forced is not None:
                region = ops.where(forced[:, step] < 0, region, forced[:, step])
            belief = self._belief(scores, region) if self.config.scan else go_logit
            features += self._mark_at(region)
            steps.append((region_logits, go_logit, region, ops.stop_gradient(belief)))
        return Counted._make(ops.stack(field, axis=1) for field in zip(*steps, strict=True))

    def _offsets(self, region: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        """Returns how far each [batch, column, 1] and each [batch, 1, row] is from a region."""
        rows, columns = self.config.regions
        column, row = (place[:, None, None] for place in (region // rows, region % rows))
        return ops.arange(columns)[:, None] - column, ops.arange(rows) - row

    def _mark_at(self, region: KerasTensor) -> KerasTensor:
        """Returns a convolution of [batch] one-hot regions, by look-up, which is much faster."""
        bordered = ops.pad(self.mark, [(1, 1), (1, 1), (0, 0)])
        column, row = (
            ops.clip(offset + size // 2 + 1, 0, size + 1)
            for offset, size in zip(self._offsets(region), _MARK, strict=True)
        )
        table = ops.reshape(bordered, (-1, self.config.width))
        return ops.take(table, column * bordered.shape[1] + row, axis=0)

    def _belief(self, scores: KerasTensor, region: KerasTensor) -> KerasTensor:
        """Returns [batch] the logit that a start lies in or near to a region."""
        column, row = self._offsets(region)
        near = ops.logical_and(ops.abs(column) <= _NEAR[0], ops.abs(row) <= _NEAR[1])
        _, any_logit = first_of(ops.where(ops.reshape(near, (-1, scores.shape[1])), scores, -30.0))
        return ops.clip(any_logit, -_SUREST_LOGIT, _SUREST_LOGIT)


def first_of(logits: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """Turns independent chances that a region holds a start into the chance that it is the first.

    A region is the first if it holds a start and none before it does, and counting halts if none
    does. So the order from left to right and the halting need not be learned.

    Args:
        logits: [batch, region].

    Returns:
        [batch, region] the log-probability of being the first, and [batch] the logit of any.
    """
    none_so_far = -ops.cumsum(ops.softplus(logits), axis=-1)
    first = logits + none_so_far
    return first, ops.logsumexp(first, axis=-1) - none_so_far[:, -1]

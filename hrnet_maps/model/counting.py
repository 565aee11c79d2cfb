"""The counting network: attends to one starting region after another, and halts.

`Counter` is the paper's, and `ScanningCounter` is ours.
"""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import KerasTensor, layers, ops

from hrnet_maps.config import ModelConfig
from hrnet_maps.model.blocks import Conv2D, Shape
from hrnet_maps.model.cells import ConvRNN

_RARE_LOGIT = -6.0  # A few regions in a thousand hold a start.
_MARK = (5, 9)  # Columns and rows of the kernel through which the RNN sees its earlier choices.
_NEAR = (1, 3)  # Columns and rows by which two regions can differ, and mean the same start.
_HALTING_GAIN = 4.0  # The state is bounded, so a sure halt needs its logits scaled up.
_SUREST_LOGIT = 8.0
_IMPOSSIBLE_LOGIT = -30.0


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


class _RecurrentAttention(layers.Layer):
    """A ConvRNN on the grid of regions, which sees where it has attended so far."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.steps, self.config = config.max_boundaries, config.counter
        width = self.config.width
        self.place = Conv2D(1, width, gain=0.3, dtype="float32")
        self.cell = ConvRNN(self.config.kernel, width, dtype="float32")
        self.score = Conv2D(1, 1, first_bias=_RARE_LOGIT, dtype="float32")

    def build(self, features_shape: Shape) -> None:
        self.place.build((*features_shape[:-1], 2))
        self.mark = self.add_weight((*_MARK, self.config.width), "random_normal", name="mark")
        self.cell.build(features_shape)
        self.score.build(features_shape)

    def _with_coordinates(self, features: KerasTensor) -> KerasTensor:
        """Adds coordinates, and returns [batch, column, row from near to far, channel]."""
        rows, columns = self.config.regions
        axes = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
        features += self.place(ops.cast(np.stack(axes, -1)[None], "float32"))
        return ops.transpose(features[:, ::-1], (0, 2, 1, 3))

    def _scores(self, hidden: KerasTensor) -> KerasTensor:
        """Returns [batch, region] logits."""
        return ops.reshape(self.score(hidden), (-1, int(np.prod(self.config.regions))))

    def _mark_at(self, region: KerasTensor) -> KerasTensor:
        """Returns a convolution of [batch] one-hot regions, by look-up, which is much faster."""
        bordered = ops.pad(self.mark, [(1, 1), (1, 1), (0, 0)])
        column, row = (
            ops.clip(offset, -(size // 2), size // 2) + size // 2
            for offset, size in zip(self._offsets(region), bordered.shape, strict=False)
        )
        table = ops.reshape(bordered, (-1, self.config.width))
        return tf.gather(table, column * bordered.shape[1] + row)

    def _offsets(self, region: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        """Returns how far each [batch, column, 1] and each [batch, 1, row] is from a region."""
        rows, columns = self.config.regions
        column, row = (place[:, None, None] for place in (region // rows, region % rows))
        return ops.arange(columns)[:, None] - column, ops.arange(rows) - row


class Counter(_RecurrentAttention):
    """The paper's: each step has a softmax over the starting regions, and a halting unit."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.halt = layers.Dense(1, dtype="float32")

    def build(self, features_shape: Shape) -> None:
        super().build(features_shape)
        self.halt.build((None, self.config.width))

    def call(self, features: KerasTensor, forced: KerasTensor | None = None) -> Counted:
        """Runs every step.

        Args:
            features: [batch, row, column, channel], a pixel for each region.
            forced: [batch, step] regions to attend to in training. Where negative, it chooses.
        """
        features, hidden, steps = self._with_coordinates(features), None, []
        for step in range(self.steps):
            hidden = self.cell(features, hidden)
            region_logits = self._scores(hidden)
            go_logit = self._go_logit(hidden)
            region = _attend(region_logits, forced, step)
            features += self._mark_at(region)
            steps.append((region_logits, go_logit, region, ops.stop_gradient(go_logit)))
        return _stacked(steps)

    def _go_logit(self, hidden: KerasTensor) -> KerasTensor:
        """Returns [batch] the logit that a boundary is left to draw."""
        if self.config.halt_on == "pooled_state":
            return self.halt(ops.max(hidden, axis=(1, 2)))[:, 0]
        # Pooling comes last, since the maximum of a hardtanh is mostly 1 and has no gradient.
        return ops.logsumexp(_HALTING_GAIN * self.halt(hidden) + _RARE_LOGIT, axis=(1, 2, 3))


class ScanningCounter(_RecurrentAttention):
    """Ours: each region has its own chance of holding a start, and the leftmost start is next."""

    def call(self, features: KerasTensor, forced: KerasTensor | None = None) -> Counted:
        """Runs every step; see `Counter.call`."""
        features, hidden, steps = self._with_coordinates(features), None, []
        for step in range(self.steps):
            hidden = self.cell(features, hidden)
            scores = self._scores(hidden)
            region_logits, go_logit = first_of(scores)
            region = _attend(region_logits, forced, step)
            features += self._mark_at(region)
            belief_logit = self._belief(ops.stop_gradient(scores), region)
            steps.append((region_logits, go_logit, region, belief_logit))
        return _stacked(steps)

    def _belief(self, scores: KerasTensor, region: KerasTensor) -> KerasTensor:
        """Returns [batch] the logit that a start lies in or near to a region."""
        column, row = self._offsets(region)
        near = ops.logical_and(ops.abs(column) <= _NEAR[0], ops.abs(row) <= _NEAR[1])
        near = ops.reshape(near, (-1, scores.shape[1]))
        _, any_logit = first_of(ops.where(near, scores, _IMPOSSIBLE_LOGIT))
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


def _attend(region_logits: KerasTensor, forced: KerasTensor | None, step: int) -> KerasTensor:
    """Returns [batch] the likeliest region, or the true one under teacher forcing."""
    # Keras's argmax tells -0 from 0 by bit operations, which LiteRT lacks.
    region = tf.argmax(region_logits, -1, tf.int32)
    return region if forced is None else ops.where(forced[:, step] < 0, region, forced[:, step])


def _stacked(steps: list[tuple[KerasTensor, ...]]) -> Counted:
    return Counted._make(ops.stack(field, axis=1) for field in zip(*steps, strict=True))

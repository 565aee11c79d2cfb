"""The counting network: attends to one starting region after another, and halts."""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from hrnet_maps.config import ModelConfig
from hrnet_maps.network.blocks import Conv2D, Shape
from hrnet_maps.network.cells import ConvRNN

_RARE_LOGIT = -6.0  # A few regions in a thousand hold a start.
_MARK = (5, 9)  # Columns and rows of regions in which attending is felt at once.


class Counted(NamedTuple):
    """One entry for each step. Regions are numbered left to right, and near to far in a column.

    Attributes:
        region_logits: [batch, step, region] where the next boundary starts, if there is one.
        go_logit: [batch, step] whether there is one.
        region: [batch, step] the region attended to.
    """

    region_logits: KerasTensor
    go_logit: KerasTensor
    region: KerasTensor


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
            forced: [batch, step] regions to attend to in place of its own choices, for training.
        """
        rows, columns = self.config.regions
        axes = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
        features += self.place(ops.cast(np.stack(axes, -1)[None], "float32"))
        # From here on a map is [column, row from near to far], the order of the regions.
        features = ops.transpose(ops.flip(features, 1), (0, 2, 1, 3))
        hidden, steps = None, []
        for step in range(self.steps):
            hidden = self.cell(features, hidden)
            region_logits, go_logit = self._decide(hidden)
            region = ops.argmax(region_logits, -1) if forced is None else forced[:, step]
            features += self._mark_at(region)
            steps.append((region_logits, go_logit, region))
        return Counted._make(ops.stack(field, axis=1) for field in zip(*steps, strict=True))

    def _mark_at(self, region: KerasTensor) -> KerasTensor:
        """Returns a convolution of [batch] one-hot regions, by look-up, which is much faster."""
        rows, columns = self.config.regions
        bordered = ops.pad(self.mark, [(1, 1), (1, 1), (0, 0)])
        places = (region // rows, region % rows)
        column, row = (
            ops.clip(ops.arange(size) - place[:, None] + reach // 2 + 1, 0, reach + 1)
            for size, place, reach in zip((columns, rows), places, _MARK, strict=True)
        )
        index = column[:, :, None] * bordered.shape[1] + row[:, None, :]
        return ops.take(ops.reshape(bordered, (-1, self.config.width)), index, axis=0)

    def _decide(self, hidden: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        logits = ops.reshape(self.score(hidden), (-1, hidden.shape[1] * hidden.shape[2]))
        if self.config.scan:
            return first_of(logits)
        return logits, self.halt(ops.max(hidden, axis=(1, 2)))[:, 0]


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

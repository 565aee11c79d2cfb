"""The backbone of `compact`: from a bird's-eye image to where lines lie and how they run.

Each cell describes the nearest line of two families, paint and road edges. Lines are described
whole, also where a gap between dashes or a shadow hides them.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from hrnet_maps.config import FAMILIES, ModelConfig
from hrnet_maps.model.blocks import Shape
from hrnet_maps.model.mirrored import (
    MirroredAttention,
    MirroredConv,
    MirroredResidual,
    MirroredStem,
    even,
    odd,
    paired,
)

_RARE_LOGIT = -3.0  # Few cells lie on a line.
_WAVES = (0.5, 1.0, 2.0, 4.0)  # Half periods of the position code across the view.


class Fields(NamedTuple):
    """Maps on the grid of cells.

    Attributes:
        presence_logit: [batch, family, row, column] whether a line passes.
        offset_m: [batch, family, row, column, xy] from the cell's centre to that line.
        axis: [batch, family, row, column, 2] cosine and sine of twice the line's angle, which are
            the same whichever way it is followed.
        features: [batch, row, column, channel] what all these were read from.
        band: [batch, row, column, 1] the baseline's segmentation, on `config.map_grid`.
    """

    presence_logit: KerasTensor
    offset_m: KerasTensor
    axis: KerasTensor
    features: KerasTensor
    band: KerasTensor


class FieldBackbone(layers.Layer):
    """A U-Net of mirrored layers, whose coarsest levels also attend across the whole view."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        sizes = config.backbone
        self.config, widths = config, sizes.widths
        self.stem = MirroredStem(sizes.stem, widths[0], gain=2.0)
        self.downs = [MirroredConv(2, width, 2) for width in widths[1:]]
        self.ups = [MirroredConv(1, width, subpixels=2, gain=0.7) for width in widths[:-1]]
        self.places = [MirroredConv(1, width, gain=0.5) for width in widths[1:]]
        self.encoder = [_Level(config, level) for level in range(len(widths))]
        self.decoder = [_Level(config, level) for level in range(len(widths) - 1)]
        self.head = MirroredConv(1, 2 * 3 * len(FAMILIES), gain=0.1, dtype="float32")
        self.band = MirroredConv(1, 2, subpixels=sizes.subpixels, gain=0.1)

    def build(self, image_shape: Shape) -> None:
        shapes = [(None, None, None, width) for width in self.config.backbone.widths]
        self.stem.build(image_shape)
        for level, shape in enumerate(shapes):
            self.encoder[level].build(shape)
            if level:
                self.places[level - 1].build(_position_code(1, 2).shape)
                self.downs[level - 1].build(shapes[level - 1])
                self.ups[level - 1].build(shape)
                self.decoder[level - 1].build(shapes[level - 1])
        self.head.build(shapes[0])
        self.band.build(shapes[0])

    def call(self, image: KerasTensor) -> dict[str, KerasTensor]:
        """Returns the `Fields` of [batch, row, column, channel] images, by name."""
        skips = [self.encoder[0](self.stem(image))]
        for down, place, level in zip(self.downs, self.places, self.encoder[1:], strict=True):
            x = down(skips[-1])
            skips.append(level(x + place(_position_code(*x.shape[1:3]))))
        x = skips.pop()
        for up, level in zip(self.ups[::-1], self.decoder[::-1], strict=True):
            x = level(up(x) + skips.pop())

        maps = self.head(x)
        shape = (-1, *x.shape[1:3], len(FAMILIES), 3)
        (presence, x_m, cos), (_, y_m, sin) = (
            ops.unstack(ops.transpose(ops.reshape(part(maps), shape), (4, 0, 3, 1, 2)))
            for part in (even, odd)
        )
        offset_m, axis = ops.stack([x_m, y_m], -1), ops.stack([cos + 1, sin], -1)
        band = even(ops.cast(self.band(x), "float32")) + _RARE_LOGIT
        return Fields(presence + _RARE_LOGIT, offset_m, axis, x, band)._asdict()


class _Level(layers.Layer):
    """The blocks at one scale."""

    def __init__(self, config: ModelConfig, level: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        sizes = config.backbone
        width, attends = sizes.widths[level], level >= len(sizes.widths) - sizes.attending_levels
        self.blocks: list[layers.Layer] = []
        for _ in range(sizes.blocks[level]):
            self.blocks.append(MirroredResidual(3, width, normalise=level > 0))
            if attends:
                self.blocks.append(MirroredAttention(width))

    def build(self, input_shape: Shape) -> None:
        for block in self.blocks:
            block.build(input_shape)

    def call(self, x: KerasTensor) -> KerasTensor:
        for block in self.blocks:
            x = block(x)
        return x


def _position_code(rows: int, columns: int) -> KerasTensor:
    """Returns [1, row, column, channel] sines and cosines of each pixel's place."""
    across, along = (
        np.pi * np.multiply.outer(place, _WAVES).astype(np.float32)[None]
        for place in np.meshgrid(np.linspace(-1, 1, columns), np.linspace(0, 1, rows))
    )
    evens = np.concatenate([np.sin(along), np.cos(along), np.cos(across)], -1)
    return paired(evens, np.sin(across))

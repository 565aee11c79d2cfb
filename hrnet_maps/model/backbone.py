"""The residual encoder, the pyramid decoder, and the dense maps on top of it."""

import keras
from keras import KerasTensor, layers, ops

from hrnet_maps.config import ModelConfig
from hrnet_maps.model.blocks import BRC, BRUC, Conv2D, Residual, same_padding, unfold, upsample

_RARE_LOGIT = -4.0  # Few pixels lie on a line.


def build_backbone(config: ModelConfig) -> keras.Model:
    """Builds a model from a bird's-eye image to named float32 maps [batch, row, column, channel].

    `regions` is what the counting network reads, on the grid of starting regions. The others have
    `config.map_shape`: `features` for the drawing network, `line` (logit of lying on a boundary),
    `slope` (its dy/dx there) and `band` (logit of lying near to one: the baseline's segmentation).
    """
    sizes = config.backbone
    image = keras.Input(config.image.shape, name="image")
    levels = _encode(image, config)
    x = levels[-1]
    for skip in reversed(levels[:-1]):
        kernel, width = sizes.up_kernel, skip.shape[-1]
        x = BRUC(kernel, width, 1, same_padding(kernel), gain=0.7, normalise=sizes.normalise)(x)
        x = Residual(3, width, 1, 1, normalise=sizes.normalise)(x + skip)

    def dense_map(name: str, channels: int = 1, bias: float = 0.0) -> KerasTensor:
        width = channels * sizes.subpixels[0] * sizes.subpixels[1]
        head = BRC(1, width, gain=0.2, first_bias=bias, normalise=sizes.normalise, name=name)
        return unfold(ops.cast(head(x), "float32"), sizes.subpixels)

    maps = {"band": dense_map("band", bias=_RARE_LOGIT)}
    if not config.baseline_only:
        taps = levels if config.counter.reads == "encoder" else [x]
        pooled = ops.concatenate([_pool(tap, config.counter.regions) for tap in taps], -1)
        regions = BRC(1, config.counter.width, gain=0.5, normalise=sizes.normalise)(pooled)
        maps |= {
            "regions": ops.cast(regions, "float32"),
            "features": dense_map("features", sizes.features),
            "line": dense_map("line", bias=_RARE_LOGIT),
            "slope": dense_map("slope"),
        }
    return keras.Model(image, maps, name="backbone")


def _encode(image: KerasTensor, config: ModelConfig) -> list[KerasTensor]:
    sizes = config.backbone
    rows, columns = sizes.stem
    # Neighbouring columns become channels: convolutions with few channels are slow on a CPU.
    x = layers.Reshape((image.shape[1], image.shape[2] // columns, -1))(image)
    x = Conv2D((rows, 3), sizes.widths[0], (rows, 1), (0, 1), name="stem")(x)
    levels: list[KerasTensor] = []
    for width, blocks in zip(sizes.widths, sizes.blocks, strict=True):
        for block in range(blocks):
            stride = 2 if levels and block == 0 else 1
            x = Residual(3, width, stride, 1, normalise=sizes.normalise)(x)
        levels.append(x)
    return levels


def _pool(x: KerasTensor, shape: tuple[int, int]) -> KerasTensor:
    """Brings a map to `shape`. Along a row of regions alone, nothing need be thrown away."""
    factor = (max(1, shape[0] // x.shape[1]), max(1, shape[1] // x.shape[2]))
    if factor != (1, 1):
        x = upsample(x, factor)
    window = (x.shape[1] // shape[0], x.shape[2] // shape[1])
    if window[0] == 1:
        return layers.Reshape((*shape, -1))(x)
    return layers.MaxPooling2D(window)(x)

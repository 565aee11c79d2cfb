"""Figures as files and pixels, and a network's input as a figure."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from drivecore import storage
from drivecore.arrays import FloatArray
from drivecore.storage.signatures import MARK

Picture = Figure | NDArray[np.uint8]

_FAST_COMPRESSION = 2
_TILE_IN = 1.7
_GAP_IN = 0.1
_TITLE_IN = 0.38
_SPARSE_SHARE = 0.02  # A channel with fewer non-zero pixels has them enlarged...
_SPOTS_ACROSS = 32  # ...to about this fraction of a tile.


def save_png(picture: Picture, path: storage.PathLike) -> None:
    """Writes a figure or [row, column, rgb] pixels as a PNG file, whole or not at all."""
    (notes := PngImagePlugin.PngInfo()).add_text("Comment", MARK)
    with storage.writing(path) as file:
        to_image(picture).save(file, "png", compress_level=_FAST_COMPRESSION, pnginfo=notes)


def save_figure(figure: Figure, path: storage.PathLike) -> None:
    """Writes a figure as PNG, PDF or SVG, as its suffix says, whole or not at all."""
    if (kind := str(path).rpartition(".")[2]) == "png":
        return save_png(figure, path)
    # Publishers refuse Type 3 fonts. Without a date or random ids, a figure always gives one file.
    settings: Any = {"pdf.fonttype": 42, "svg.hashsalt": MARK}
    metadata = {"Creator": MARK, "CreationDate" if kind == "pdf" else "Date": None}
    with matplotlib.rc_context(settings), storage.writing(path) as file:
        figure.savefig(file, format=kind, metadata=metadata)


def save_gif(frames: Iterable[tuple[Picture | Image.Image, int]], path: storage.PathLike) -> None:
    """Writes pictures, each with the milliseconds for which it shows, as a GIF that loops.

    Raises:
        ValueError: If there is no frame.
    """
    shots = [
        (picture if isinstance(picture, Image.Image) else Image.fromarray(to_pixels(picture)), ms)
        for picture, ms in frames
    ]
    if not shots:
        raise ValueError("an animation needs at least one frame")
    (first, *rest), durations_ms = zip(*shots, strict=True)
    with storage.writing(path) as file:
        first.save(
            file,
            "GIF",
            save_all=True,
            append_images=rest,
            duration=durations_ms,
            loop=0,
            comment=MARK,
        )


def to_image(picture: Picture) -> Image.Image:
    """Returns a figure or [row, column, rgb] pixels as an image that notebooks show."""
    return Image.fromarray(to_pixels(picture))


def to_pixels(picture: Picture) -> NDArray[np.uint8]:
    """Returns [row, column, rgb]."""
    if not isinstance(picture, Figure):
        return picture
    canvas = FigureCanvasAgg(picture)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def channel_sheet(channels: FloatArray, names: Sequence[str]) -> Figure:
    """Draws each channel as a labelled tile, on a scale of its own that its label states.

    Zero is white, positive values are red and negative ones blue. Lone pixels are enlarged.

    Args:
        channels: [row, column, channel], with row 0 on top.
        names: [channel].

    Raises:
        ValueError: If there is not one name for each channel.
    """
    if channels.ndim != 3 or not names or channels.shape[-1] != len(names):
        raise ValueError(f"{len(names)} names do not fit channels of shape {channels.shape}")
    columns = min(len(names), math.ceil(math.sqrt(2 * len(names))))
    rows = math.ceil(len(names) / columns)
    width = columns * (_TILE_IN + _GAP_IN) + _GAP_IN
    height = rows * (_TILE_IN + _TITLE_IN) + _GAP_IN
    figure = Figure(figsize=(width, height), dpi=120, facecolor="white")
    for index, name in enumerate(names):
        row, column = divmod(index, columns)
        left = _GAP_IN + column * (_TILE_IN + _GAP_IN)
        bottom = height - (row + 1) * (_TILE_IN + _TITLE_IN)
        box = (left / width, bottom / height, _TILE_IN / width, _TILE_IN / height)
        axes = figure.add_axes(box, xticks=[], yticks=[])
        values = channels[..., index].astype(np.float64)
        limit = np.abs(values).max() or 1.0
        axes.imshow(
            _enlarge_spots(values),
            cmap="RdBu_r",
            vmin=-limit,
            vmax=limit,
            origin="upper",
            interpolation="nearest",
        )
        span = f"{values.min():.3g} to {values.max():.3g}" if values.any() else "all zero"
        axes.set_title(f"{name}\n{span}", y=1.0, pad=3, fontsize=8, parse_math=False)
    return figure


def _enlarge_spots(values: FloatArray) -> FloatArray:
    """Spreads the values of a sparse [row, column] channel. The larger magnitude wins."""
    if np.count_nonzero(values) > _SPARSE_SHARE * values.size:
        return values
    from scipy import ndimage  # Slow to import, and only training draws channels.

    size = 2 * (max(values.shape) // (2 * _SPOTS_ACROSS)) + 1
    high, low = ndimage.maximum_filter(values, size), ndimage.minimum_filter(values, size)
    return np.where(high >= -low, high, low)

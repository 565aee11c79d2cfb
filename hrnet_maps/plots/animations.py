"""The supplement's two videos, as GIFs."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from drivecore import images, storage
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.plots import view
from hrnet_maps.tracing import Tracing

MOST_SWEEPS = 300  # A GIF is assembled in memory.
_STROKES = 6  # Frames in which one boundary is drawn.
_LOOK_MS, _STROKE_MS, _REST_MS, _SWEEP_MS = 700, 90, 2200, 100

Frame = tuple[Image.Image, int]  # And the milliseconds for which it shows.


def write_tracing_gif(path: storage.PathLike, sweep: Sweep, tracing: Tracing) -> None:
    """Shows the model attending to a starting region and tracing from it, boundary by boundary."""
    images.save_gif(_tracing_frames(sweep, tracing), path)


def write_sequence_gif(path: storage.PathLike, traced: Iterable[tuple[Sweep, Tracing]]) -> None:
    """Shows the first `MOST_SWEEPS` sweeps of a drive with their boundaries, ten a second.

    Raises:
        ValueError: If there is no sweep.
    """
    images.save_gif((_sweep_frame(*pair) for pair in itertools.islice(traced, MOST_SWEEPS)), path)


def _tracing_frames(sweep: Sweep, tracing: Tracing) -> Iterator[Frame]:
    config = view.picture_of(*tracing.view_m)
    figure, axes = _stage(sweep, config, "attention", *view.marks_of(tracing))
    yield _shot(figure, "one LiDAR sweep"), _LOOK_MS
    for index in range(len(tracing.boundaries)):
        attention = view.draw_attention(axes, tracing.attention[index], config)
        yield _shot(figure, f"boundary {index + 1}: attend to its start"), _LOOK_MS
        for stroke in range(1, _STROKES + 1):
            drawn = view.draw_traced(axes, tracing, index, stroke / _STROKES)
            yield _shot(figure, f"boundary {index + 1}: trace it"), _STROKE_MS
            for artist in drawn if stroke < _STROKES else attention:
                artist.remove()
    yield _shot(figure, f"halt: {view.count_of(tracing.boundaries)}"), _REST_MS


def _sweep_frame(sweep: Sweep, tracing: Tracing) -> Frame:
    figure, axes = _stage(sweep, view.picture_of(*tracing.view_m), *view.marks_of(tracing))
    for index in range(len(tracing.boundaries)):
        view.draw_traced(axes, tracing, index)
    return _shot(figure, f"{sweep.sweep_id}: {view.count_of(tracing.boundaries)}"), _SWEEP_MS


def _stage(sweep: Sweep, config: BirdseyeConfig, *legend: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 6.7), dpi=100, facecolor="white")
    axes = figure.add_axes((0.09, 0.15, 0.89, 0.8))
    view.draw_backdrop(axes, view.image_of(sweep, config), config)
    view.add_legend(figure, *legend, columns=4)
    return figure, axes


def _shot(figure: Figure, title: str) -> Image.Image:
    figure.axes[0].set_title(title, fontsize=11, parse_math=False)
    picture = Image.fromarray(images.to_pixels(figure))
    return picture.quantize(palette=_palette(), dither=Image.Dither.NONE)


def _palette() -> Image.Image:
    """One palette for all frames, so that a GIF stores only what changes."""
    hues = [view.OBSTACLE, view.ATTENTION, view.ROAD_EDGE, *map(view.hue, range(8))]
    ramps = [(view.PAINT, 24), *((hue, 8) for hue in hues)]
    night = colors.to_rgb(view.NIGHT)
    rgb = np.concatenate([np.linspace(night, colors.to_rgb(to), count) for to, count in ramps])
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.rint(255 * rgb).astype(np.uint8).tobytes())
    return palette

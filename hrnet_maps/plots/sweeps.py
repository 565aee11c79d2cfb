"""A sweep beside the boundaries that were traced in it."""

import functools
import threading
from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from drivecore.arrays import FloatArray
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.plots import view
from hrnet_maps.tracing import Tracing

_ONE_AT_A_TIME = threading.Lock()  # Sheets are shared.


def sweep_picture(
    sweep: Sweep,
    tracing: Tracing,
    truth: Sequence[FloatArray] | None = None,
    title: str | None = None,
) -> NDArray[np.uint8]:
    """Draws a sweep twice: bare, so that its paint shows, and with its boundaries.

    Args:
        sweep: The returns.
        tracing: The model's result.
        truth: The labels, each [point, xy], if there are any.
        title: By default the sweep's id.

    Returns:
        [row, column, rgb].
    """
    config = view.picture_of(*tracing.view_m)
    image = view.image_of(sweep, config)
    return image_picture(image, config, tracing, truth, title or sweep.sweep_id)


def image_picture(
    image: FloatArray,
    config: BirdseyeConfig,
    tracing: Tracing,
    truth: Sequence[FloatArray] | None = None,
    title: str = "sweep",
) -> NDArray[np.uint8]:
    """Like `sweep_picture`, for a [row, column, channel] bird's-eye image made with `config`."""
    with _ONE_AT_A_TIME:
        marks = (*view.marks_of(tracing), *(["label"] if truth else []))
        return _sheet(config, marks).fill(image, tracing, truth, title)


class _Sheet:
    """Axes and legend, drawn once: they take far longer than what a sweep puts on them."""

    def __init__(self, config: BirdseyeConfig, marks: Sequence[str]) -> None:
        self._config, figure = config, Figure(figsize=(12, 6.6), dpi=110, facecolor="white")
        figure.subplots_adjust(0.05, 0.13, 0.99, 0.95, wspace=0.1)
        self._panels = figure.subplots(1, 2)
        for axes in self._panels:
            view.draw_backdrop(axes, np.zeros(config.shape), config)
            axes.images[0].set_interpolation("nearest")
            axes.set_title("", fontsize=11, parse_math=False)
        view.add_legend(figure, *marks)
        self._canvas = FigureCanvasAgg(figure)
        self._canvas.draw()
        self._blank = self._canvas.copy_from_bbox(figure.bbox)

    def fill(
        self, image: FloatArray, tracing: Tracing, truth: Sequence[FloatArray] | None, title: str
    ) -> NDArray[np.uint8]:
        summary = f"{view.count_of(tracing.boundaries)} traced"
        summary += ", with confidences" if tracing.boundaries else ""
        summary += f"; {tracing.omitted} more left out" if tracing.omitted else ""
        summary += "" if truth is None else f"; {len(truth)} labelled"
        colours = view.backdrop_colours(image, self._config)
        self._canvas.restore_region(self._blank)
        for axes, text in zip(self._panels, (title, summary), strict=True):
            axes.images[0].set_data(colours)
            axes.title.set_text(text)
            for artist in (axes.images[0], axes.title, *axes.lines):
                axes.draw_artist(artist)
        traced = self._panels[1]
        marks = view.draw_truth(traced, truth or [])
        for index in range(len(tracing.boundaries)):
            marks += view.draw_traced(traced, tracing, index, noted=True)
        for artist in sorted(marks, key=lambda artist: artist.zorder):
            traced.draw_artist(artist)
            artist.remove()
        return np.asarray(self._canvas.buffer_rgba())[..., :3].copy()


_sheet = functools.lru_cache(4)(_Sheet)

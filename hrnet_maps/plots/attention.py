"""Where the network attended at each step, and what was drawn from there."""

import math

from matplotlib.figure import Figure

from drivecore.arrays import FloatArray
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.plots import view
from hrnet_maps.tracing import Tracing

_COLUMNS = 4
_TILE_IN = 3.0
_LEGEND_IN = 0.85


def attention_figure(image: FloatArray, config: BirdseyeConfig, tracing: Tracing) -> Figure:
    """Draws a tile for each step over a [row, column, channel] image, and a last for the halt."""
    steps = len(tracing.boundaries)
    rows = math.ceil((steps + 1) / _COLUMNS)
    height_in = rows * _TILE_IN + _LEGEND_IN
    figure = Figure(figsize=(_COLUMNS * _TILE_IN, height_in), dpi=90, facecolor="white")
    figure.subplots_adjust(0.05, _LEGEND_IN / height_in, 0.99, 1 - 0.3 / height_in, 0.1, 0.22)
    for step in range(steps + 1):
        axes = figure.add_subplot(rows, _COLUMNS, step + 1)
        view.draw_backdrop(axes, image, config)
        for index in range(min(step + 1, steps)):
            view.draw_traced(axes, tracing, index)
        title = f"step {step + 1}: halt"
        if step < steps:
            view.draw_attention(axes, tracing.attention[step], config)
            title = f"step {step + 1}: {tracing.attention[step].max():.0%} on one region"
        axes.set_title(title, fontsize=10)
        if step % _COLUMNS:
            axes.set_ylabel("")
        if step + _COLUMNS <= steps:
            axes.set_xlabel("")
    view.add_legend(figure, "attention", *view.marks_of(tracing))
    return figure

"""A sweep beside the boundaries that were traced in it."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from drivecore.arrays import FloatArray
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, birdseye
from hrnet_maps.plots import view
from hrnet_maps.tracing import Tracing


def sweep_figure(
    sweep: Sweep,
    tracing: Tracing,
    truth: Sequence[FloatArray] | None = None,
    title: str | None = None,
) -> Figure:
    """Draws a sweep twice: bare, so that its paint shows, and with its boundaries.

    Args:
        sweep: The returns.
        tracing: The model's result.
        truth: The labels, each [point, xy], if there are any.
        title: By default the sweep's id.
    """
    image = birdseye(sweep, view.PICTURE)
    return image_figure(image, view.PICTURE, tracing, truth, title or sweep.sweep_id)


def image_figure(
    image: FloatArray,
    config: BirdseyeConfig,
    tracing: Tracing,
    truth: Sequence[FloatArray] | None = None,
    title: str = "sweep",
) -> Figure:
    """Like `sweep_figure`, for a [row, column, channel] bird's-eye image made with `config`."""
    figure = Figure(figsize=(12, 6.6), dpi=110, facecolor="white")
    figure.subplots_adjust(0.05, 0.13, 0.99, 0.95, wspace=0.1)
    bare, traced = figure.subplots(1, 2)
    for axes in (bare, traced):
        view.draw_backdrop(axes, image, config)
    view.draw_truth(traced, truth or [])
    for index, line in enumerate(tracing.boundaries):
        view.draw_boundary(traced, line, index, f"{tracing.confidences[index]:.2f}")
    summary = f"{view.count_of(tracing.boundaries)} traced"
    summary += ", with confidences" if tracing.boundaries else ""
    summary += "" if truth is None else f"; {len(truth)} labelled"
    bare.set_title(title, fontsize=11, parse_math=False)
    traced.set_title(summary, fontsize=11)
    view.add_legend(figure, "boundary", *(["label"] if truth else []))
    return figure

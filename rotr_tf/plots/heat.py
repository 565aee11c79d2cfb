"""Draws the grid head's heat maps, coloured by time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.transforms import Affine2D

from drivecore.arrays import FloatArray
from rotr_tf.plots import style

_FRAMED_SHARE = 0.1  # Of a step's peak: fainter cells do not widen the view.


def time_colours(t_s: FloatArray) -> ScalarMappable:
    """Returns the colour scale of [step] seconds after the present."""
    return ScalarMappable(Normalize(0.0, t_s[-1]), style.TIME_COLOURS)


def draw_heat_maps(
    axes: Axes, heat_maps: FloatArray, world_from_cell: FloatArray, colours: FloatArray
) -> None:
    """Lays all steps over each other, each scaled to its own peak.

    Args:
        axes: A panel.
        heat_maps: [step, row, column] probabilities.
        world_from_cell: [2, 3] takes (column, row, 1) of a cell to its centre's xy.
        colours: [step, rgba].
    """
    share = heat_maps / heat_maps.max(axis=(1, 2), keepdims=True)
    total = share.sum(axis=0)[..., None]
    rgb = np.einsum("src,sk->rck", share, colours[:, :3]) / np.maximum(total, 1e-30)
    opacity = np.sqrt(share.max(axis=0))  # The root lifts minor modes into sight.
    rows, columns = opacity.shape
    placed = Affine2D(np.vstack([world_from_cell, [0, 0, 1]])) + axes.transData
    axes.imshow(
        np.dstack([rgb, opacity]).clip(0, 1),
        origin="lower",
        extent=(-0.5, columns - 0.5, -0.5, rows - 0.5),
        transform=placed,
        interpolation="nearest",
        aspect="auto",
        zorder=style.HEAT_Z,
    )


def warm_points(heat_maps: FloatArray, world_from_cell: FloatArray) -> FloatArray:
    """Returns [point, xy] the cells that a view has to hold, sampled from or not."""
    warm = heat_maps >= _FRAMED_SHARE * heat_maps.max(axis=(1, 2), keepdims=True)
    rows, columns = np.nonzero(warm.any(axis=0))
    return np.stack([columns, rows, np.ones(len(rows))], axis=1, dtype=float) @ world_from_cell.T

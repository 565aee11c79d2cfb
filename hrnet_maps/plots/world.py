"""The map that a drive's boundaries were joined into."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from drivecore.arrays import FloatArray
from hrnet_maps.plots import view


def world_figure(boundaries: Sequence[FloatArray], poses: FloatArray) -> Figure:
    """Draws [point, xy] boundaries in the world frame, and the path of [sweep, 4, 4] poses."""
    figure = Figure(figsize=(9, 9), dpi=110, facecolor="white", layout="constrained")
    axes = figure.add_subplot(facecolor=view.NIGHT, xlabel="world x (m)", ylabel="world y (m)")
    for index, line in enumerate(boundaries):
        axes.plot(*line.T, color=view.hue(index), linewidth=1.4)
    x, y = poses[:, :2, 3].T
    handles = [
        Line2D([], [], color=view.hue(0), linewidth=1.4, label="boundary"),
        *axes.plot(x, y, ".", color=view.PAINT, markersize=2.5, label="sensor at each sweep"),
        *axes.plot(x[:1], y[:1], "o", color=view.PAINT, fillstyle="none", label="first sweep"),
    ]
    axes.set_aspect("equal", adjustable="datalim")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.grid(color=view.GROUND, linewidth=0.4)
    axes.set_title(f"{view.count_of(boundaries)} joined from {len(poses):,} sweeps", fontsize=11)
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=3,
        facecolor=view.NIGHT,
        framealpha=1,
        labelcolor=view.PAINT,
    )
    return figure

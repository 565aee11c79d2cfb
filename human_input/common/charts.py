"""Curves with their spread over seeds."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from drivecore.arrays import FloatArray


def spread(seeds: ArrayLike) -> FloatArray:
    """Returns the sample standard deviation over the first axis, or 0 for a single seed."""
    values = np.asarray(seeds, float)
    return values.std(axis=0, ddof=min(1, len(values) - 1))


@dataclasses.dataclass
class Curve:
    """[point] values of x, and [seed, point] values of y."""

    x: list[float]
    seeds: list[list[float]]


@dataclasses.dataclass
class Chart:
    """A curve for each method: the mean over seeds, in a band of one standard deviation."""

    x_label: str
    y_label: str
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    curves: dict[str, Curve] = dataclasses.field(default_factory=dict)

    def add(self, method: str, x: ArrayLike, y: ArrayLike) -> None:
        """Appends one seed's [point] values, or [seed, point] values, to a method's curve."""
        points = np.asarray(x, float).tolist()
        curve = self.curves.setdefault(method, Curve(points, []))
        rows = np.atleast_2d(np.asarray(y, float))
        if curve.x != points or rows.shape[1] != len(points):
            raise ValueError(f"every seed of {method} needs one value at each of {curve.x}")
        curve.seeds.extend(rows.tolist())

    def draw(self, axes: Axes) -> None:
        """Draws the chart into existing axes."""
        for method, curve in self.curves.items():
            mean, std = np.mean(curve.seeds, axis=0), spread(curve.seeds)
            marker = "o" if len(curve.x) <= 20 else None
            label = method.replace("_", " ")
            (line,) = axes.plot(curve.x, mean, marker=marker, markersize=3.5, label=label)
            # The band stays within what some seed did, so a rate never shows as negative.
            band = np.clip([mean - std, mean + std], np.min(curve.seeds, 0), np.max(curve.seeds, 0))
            axes.fill_between(curve.x, *band, color=line.get_color(), alpha=0.18, linewidth=0)
        axes.set(xlabel=self.x_label, ylabel=self.y_label)
        axes.set_title(self.title, fontsize=11)
        axes.set_xscale("log" if self.log_x else "linear")
        axes.set_yscale("log" if self.log_y else "linear")
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                low, high = np.log10(axis.get_view_interval())
                rounds = ticker.LogLocator(subs=(1, 2, 5) if high - low < 2 else (1,))
                axis.set_major_locator(rounds if high - low > 0.5 else ticker.MaxNLocator(5))
                axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
                axis.set_minor_formatter(ticker.NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False, fontsize=9)

    def figure(self) -> Figure:
        """Returns the chart as a picture of its own."""
        figure = Figure(figsize=(6.4, 4.2), dpi=110, layout="constrained")
        self.draw(figure.subplots())
        return figure

    def to_dict(self) -> dict[str, Any]:
        """Returns the labels and the numbers, as JSON values."""
        curves = {method: dataclasses.asdict(curve) for method, curve in self.curves.items()}
        return {"x_label": self.x_label, "y_label": self.y_label, "curves": curves}


def side_by_side(charts: Sequence[Chart], title: str = "") -> Figure:
    """Draws charts of the same methods in a row, above one legend."""
    figure = Figure(figsize=(4.0 * len(charts), 4.4), dpi=100, layout="constrained")
    for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
        chart.draw(axes)
        axes.legend().remove()
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.suptitle(title)
    return figure

"""A figure of square panels, with its legend underneath."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from drivecore.arrays import FloatArray
from rotr_tf.plots import style
from rotr_tf.plots.view import View

_DPI = 120
_GAP_IN = 0.12
_TITLE_IN = 0.32
_LEGEND_IN = 0.75
_LEGEND_COLUMN_IN = 1.75
_COLOUR_BAR_IN = 0.7
_CHARACTER_IN = 0.085


class Sheet:
    """Lays out in inches: a layout engine would draw the figure twice.

    Attributes:
        figure: The figure being made.
    """

    def __init__(self, rows: int, columns: int, panel_in: float, colour_bar: bool = False) -> None:
        self._rows, self._panel_in = rows, panel_in
        self._panels_in = columns * (panel_in + _GAP_IN) + _GAP_IN
        width = self._panels_in + colour_bar * _COLOUR_BAR_IN
        height = rows * (panel_in + _TITLE_IN) + _LEGEND_IN
        self.figure = Figure(figsize=(width, height), dpi=_DPI, facecolor="white")

    def panel(self, row: int, column: int, view: View, title: str) -> Axes:
        """Adds an empty panel with a scale bar. Row 0 is on top."""
        left = _GAP_IN + column * (self._panel_in + _GAP_IN)
        axes = self._axes(left, row, self._panel_in)
        axes.set(xlim=(view.low[0], view.high[0]), ylim=(view.low[1], view.high[1]))
        axes.set(xticks=[], yticks=[], facecolor=style.GROUND)
        axes.spines[:].set_color("#b5b8be")
        title = shorten(title, int(self._panel_in / _CHARACTER_IN))
        axes.set_title(title, loc="left", y=1.0, pad=5, fontsize=10, parse_math=False)
        _add_scale_bar(axes, view)
        return axes

    def colour_bar(self, row: int, colours: ScalarMappable, t_s: FloatArray) -> None:
        """Explains, beside a row, the colours of the [step] times."""
        axes = self._axes(self._panels_in, row, 0.12)
        ticks = t_s[:: -(len(t_s) // 8 + 1)][::-1]
        self.figure.colorbar(colours, cax=axes, ticks=ticks, format="%.3g")
        axes.set_ylabel("seconds ahead", fontsize=8.5)
        axes.tick_params(labelsize=8)

    def finish(self, also: Iterable[str] = ()) -> Figure:
        """Adds a legend of what the panels hold and of `also`, and returns the figure."""
        drawn = {artist.get_label() for axes in self.figure.axes for artist in axes.collections}
        drawn.update(also)
        handles = {name: look for name, look in style.legend_handles().items() if name in drawn}
        self.figure.legend(
            handles.values(),
            handles.keys(),
            loc="upper center",
            bbox_to_anchor=(0.5, _LEGEND_IN / self.figure.get_figheight()),
            ncols=int(self.figure.get_figwidth() / _LEGEND_COLUMN_IN),
            fontsize=8.5,
            labelspacing=0.3,
            columnspacing=1.4,
            frameon=False,
        )
        return self.figure

    def _axes(self, left_in: float, row: int, width_in: float) -> Axes:
        width, height = self.figure.get_size_inches()
        bottom_in = _LEGEND_IN + (self._rows - 1 - row) * (self._panel_in + _TITLE_IN)
        return self.figure.add_axes(
            (left_in / width, bottom_in / height, width_in / width, self._panel_in / height)
        )


def points_per_metre(axes: Axes) -> float:
    """Returns a panel's scale, in the typographic points that size lines and text."""
    low, high = axes.get_xlim()
    return float(72 * axes.bbox.width / axes.figure.dpi / (high - low))


def write(axes: Axes, xy: FloatArray, text: str, colour: str) -> Text:
    """Centres plain text on a point, with a halo that keeps it legible on any ground."""
    return axes.text(
        xy[0],
        xy[1],
        text,
        color=colour,
        fontsize=8,
        ha="center",
        va="center",
        parse_math=False,
        clip_on=True,
        zorder=style.TEXT_Z,
        path_effects=[withStroke(linewidth=2.2, foreground="white")],
    )


def shorten(text: str, length: int) -> str:
    """Cuts the middle out of a text that is too long, since ids differ at either end."""
    text = "".join(character if character.isprintable() else "?" for character in text)
    if len(text) <= length:
        return text
    head = (length - 1) // 2
    return f"{text[:head]}…{text[head + 1 - length :]}"


def _add_scale_bar(axes: Axes, view: View) -> None:
    longest = view.side_m / 4
    round_lengths = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(longest))
    length = round_lengths[round_lengths <= longest][-1]
    x, y = view.low + 0.04 * view.side_m
    axes.plot([x, x + length], [y, y], "|-", color=style.INK, linewidth=1.2, zorder=style.TEXT_Z)
    above = np.array([x + length / 2, y + 8 / points_per_metre(axes)])
    write(axes, above, f"{length:g} m", style.INK)

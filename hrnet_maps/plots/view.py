"""The view from above that all pictures share. Hues are colour-blind-safe."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colors, patheffects
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from drivecore.arrays import BoolArray, FloatArray
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, birdseye
from hrnet_maps.birdseye.levelling import Levelling
from hrnet_maps.tracing import Tracing

PICTURE = BirdseyeConfig(rows=240, columns=480, channels=("contrast", "occupancy", "obstacle"))
"""The image that is drawn of a sweep for people, whatever the model reads."""

NIGHT, GROUND, PAINT, OBSTACLE, ATTENTION = "#0d1014", "#3c4149", "#ffffff", "#35507c", "#ff2d6f"
ROAD_EDGE = "#c2a383"
_HUES = ("#ffb000", "#56c4f9", "#2fd6a0", "#f78ac8", "#f0e442", "#ff7a45", "#b49bff", "#b5e86c")
_SEEN: dict[str, Any] = {"linewidth": 2.2}
_UNSEEN: dict[str, Any] = {"linewidth": 1.2, "linestyle": (0, (1.5, 1.2))}
_OUTLINE = [patheffects.withStroke(linewidth=2.5, foreground=NIGHT)]


def picture_of(ahead_m: float, side_m: float) -> BirdseyeConfig:
    """Returns `PICTURE` over a model's own view."""
    return dataclasses.replace(PICTURE, ahead_m=ahead_m, side_m=side_m)


def image_of(sweep: Sweep, view: BirdseyeConfig) -> FloatArray:
    """Returns a bird's-eye image on which lines in the sweep's own frame fit, however it tilts."""
    return birdseye(Levelling(sweep).flattened(), view)


def hue(index: int) -> str:
    """Returns the colour of a boundary."""
    return _HUES[index % len(_HUES)]


def backdrop_colours(image: FloatArray, view: BirdseyeConfig) -> NDArray[np.uint8]:
    """Takes a [row, column, channel] bird's-eye image to [row, column, rgba]."""
    shown = np.nonzero(np.abs(image) @ np.ones(image.shape[-1], image.dtype))
    layer = dict(zip(view.channels, image[shown].T, strict=True))
    none = np.zeros(len(shown[0]))
    bright = next(
        (layer[name] for name in view.channels if name in ("contrast", "intensity")), none
    )
    rgba = night = 255 * np.array(colors.to_rgba(NIGHT))
    for colour, share in (
        (GROUND, layer.get("occupancy", bright > 0)),
        (PAINT, 2 * bright - 0.35),
        (OBSTACLE, layer.get("obstacle", none)),
    ):
        rgba = rgba + np.clip(share, 0, 1)[:, None] * (
            255 * np.array(colors.to_rgba(colour)) - rgba
        )
    pixels = np.tile(night.round().astype(np.uint8), (*image.shape[:2], 1))
    pixels[shown] = rgba.round()
    return pixels


def draw_backdrop(axes: Axes, image: FloatArray, view: BirdseyeConfig) -> None:
    """Draws a [row, column, channel] bird's-eye image, with the car and axes in metres."""
    axes.imshow(backdrop_colours(image, view), extent=_extent(view), origin="upper")
    axes.plot(0, 0, "^", color=PAINT, markeredgecolor=NIGHT, markersize=9, clip_on=False, zorder=5)
    axes.set(xlim=_extent(view)[:2], ylim=_extent(view)[2:])
    axes.set_xlabel("left of the sensor (m)", fontsize=9)
    axes.set_ylabel("ahead (m)", fontsize=9)
    axes.tick_params(labelsize=8)


def draw_boundary(axes: Axes, line: FloatArray, index: int, note: str = "") -> list[Artist]:
    """Draws a [point, xy] boundary with a dot at its start, and returns what it drew."""
    x, y = line.T
    drawn: list[Artist] = [
        *axes.plot(y, x, "o-", color=hue(index), linewidth=1.7, markersize=5, markevery=[0])
    ]
    return [*drawn, _note(axes, line, index, note, hue(index))] if note else drawn


def draw_traced(
    axes: Axes, tracing: Tracing, index: int, share: float = 1.0, noted: bool = False
) -> list[Artist]:
    """Draws a traced boundary, dotted where no return shows it, and returns what it drew.

    Args:
        axes: In metres.
        tracing: Holds the boundary.
        index: Which one.
        share: How far it has grown from its start.
        noted: Whether to write its confidence and type beside it.
    """
    line, seen, kind = tracing.boundaries[index], tracing.seen[index], tracing.types[index]
    colour = ROAD_EDGE if kind == "road_edge" else hue(index)
    start = int(np.linalg.norm(line - tracing.starts_xy[index], axis=1).argmin())
    steps_away = np.abs(np.arange(len(seen)) + 0.5 - start)
    grown = steps_away <= share * steps_away.max()
    drawn: list[Artist] = [
        *axes.plot(*_broken(line, grown), color=colour, **_UNSEEN),
        *axes.plot(*_broken(line, grown & seen), color=colour, **_SEEN),
        *axes.plot(*line[start, ::-1], "o", color=colour, markersize=5),
    ]
    if noted:
        name = "" if kind in ("unknown", "road_edge") else f"\n{kind}"
        drawn.append(_note(axes, line, index, f"{tracing.confidences[index]:.2f}{name}", colour))
    return drawn


def _broken(line: FloatArray, shown: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Returns y and x of a [point, xy] line, with a gap for each [segment] that is not shown."""
    x, y = np.insert(line, np.flatnonzero(~shown) + 1, np.nan, axis=0).T
    return y, x


def _note(axes: Axes, line: FloatArray, index: int, text: str, colour: str) -> Artist:
    # Neighbours' notes are staggered, since lanes are narrower than the text.
    x, y = line[round((len(line) - 1) * (0.9 - 0.12 * (index % 3)))]
    look: dict[str, Any] = {"color": colour, "fontsize": 8, "path_effects": _OUTLINE}
    return axes.annotate(text, (y, x), (3, 0), textcoords="offset points", **look)


def draw_truth(axes: Axes, lines: Sequence[FloatArray]) -> list[Artist]:
    """Draws labels as broad pale bands, inside which a right boundary lies, and returns them."""
    look: dict[str, Any] = {"color": PAINT, "alpha": 0.35, "linewidth": 5.5, "zorder": 1.5}
    return [band for line in lines for band in axes.plot(line[:, 1], line[:, 0], **look)]


def draw_attention(axes: Axes, attention: FloatArray, view: BirdseyeConfig) -> list[Artist]:
    """Draws [row, column] probabilities with a ring round the likeliest, and returns both."""
    rgba = np.zeros((*attention.shape, 4)) + colors.to_rgba(ATTENTION)
    rgba[..., 3] = np.sqrt(attention / attention.max(initial=1e-12))
    heat = axes.imshow(
        rgba, extent=_extent(view), origin="upper", interpolation="nearest", zorder=3
    )
    row, column = np.unravel_index(attention.argmax(), attention.shape)
    x = view.ahead_m * (1 - (row + 0.5) / attention.shape[0])
    y = view.side_m * (1 - 2 * (column + 0.5) / attention.shape[1])
    return [heat, *axes.plot(y, x, "o", color=ATTENTION, fillstyle="none", ms=24, clip_on=False)]


def add_legend(figure: Figure, *labels: str, columns: int = 8) -> None:
    """Explains the backdrop, and the marks that are named, such as `boundary`."""
    handles: dict[str, Artist] = {
        "ground": Patch(color=GROUND),
        "bright return": Patch(color=PAINT),
        "obstacle": Patch(color=OBSTACLE),
    }
    optional: dict[str, Artist] = {
        "boundary": Line2D([], [], color=hue(0), linewidth=1.7),
        "seen": Line2D([], [], color=hue(0), **_SEEN),
        "unseen": Line2D([], [], color=hue(0), **_UNSEEN),
        "road edge": Line2D([], [], color=ROAD_EDGE, **_SEEN),
        "label": Line2D([], [], color=PAINT, alpha=0.35, linewidth=5.5),
        "attention": Patch(color=ATTENTION),
    }
    handles |= {label: optional[label] for label in labels}
    figure.legend(
        handles.values(),
        handles,
        loc="lower center",
        ncols=columns,
        fontsize=8,
        facecolor=NIGHT,
        framealpha=1,
        labelcolor=PAINT,
        columnspacing=1.2,
        handlelength=1.4,
    )


def marks_of(tracing: Tracing) -> tuple[str, ...]:
    """Returns the names for `add_legend` of what `draw_traced` draws."""
    return ("seen", "unseen", *(["road edge"] if "road_edge" in tracing.types else []))


def count_of(boundaries: Sequence[FloatArray]) -> str:
    """Returns, for instance, `3 boundaries`."""
    return f"{len(boundaries) or 'no'} {'boundaries' if len(boundaries) > 1 else 'boundary'}"


def _extent(view: BirdseyeConfig) -> tuple[float, float, float, float]:
    return view.side_m, -view.side_m, 0.0, view.ahead_m

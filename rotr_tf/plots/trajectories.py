"""Draws targets' histories, true futures, forecast modes and ellipses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array

from drivecore.arrays import FloatArray
from drivecore.geometry import rotation
from drivecore.scene import AgentClass
from rotr_tf.plots import style
from rotr_tf.plots.sheet import points_per_metre, shorten, write
from rotr_tf.plots.targets import Target

_MOST_MARKS = 6  # Steps that get a dot or an ellipse.
_RADIUS_90 = np.sqrt(-2 * np.log(0.1))  # A bivariate normal has 90% within so many deviations.
_CIRCLE = rotation(np.linspace(0, 2 * np.pi, 48, endpoint=False)) @ np.array([1.0, 0.0])
_LABEL_PT = np.array([24.0, 10.0])
_LONGEST_ID = 14


def draw_recorded(axes: Axes, targets: Sequence[Target], opacity: float = 1.0) -> None:
    """Draws histories and, where the scene has them, true futures."""
    for label, zorder, paths, colours in (
        ("history", style.PATH_Z, [t.history for t in targets], [t.colour for t in targets]),
        ("true future", style.TRUTH_Z, [target.future for target in targets], style.INK),
    ):
        if any(len(path) > 1 for path in paths):
            look: dict[str, Any] = style.LINES[label] | {"color": colours}
            lines = LineCollection(paths, label=label, alpha=opacity, zorder=zorder, **look)
            axes.add_collection(lines, autolim=False)
    if targets:
        x, y = np.concatenate([_marks(target.truth) for target in targets]).T
        look = {"marker": "x", "linewidths": 1.0, "alpha": opacity, "zorder": style.TRUTH_Z}
        axes.scatter(x, y, 16, style.INK, **look)


def draw_modes(axes: Axes, targets: Sequence[Target], opacity: float = 1.0) -> None:
    """Draws each mode as a line with dots at its steps, bolder where it is likelier."""
    if not targets:
        return
    paths = [np.vstack([target.xy, mode]) for target in targets for mode in target.modes]
    weight = np.concatenate([target.probability for target in targets])
    if opacity == 1:  # Bring out the unlikely modes of the picture's subjects.
        weight = np.sqrt(weight)
    hues = [target.colour for target in targets for _ in target.modes]
    colours = to_rgba_array(hues, alpha=opacity * np.minimum(0.15 + 1.5 * weight, 1))
    widths = 0.4 + 2.6 * weight
    lines = LineCollection(
        paths, colors=colours, linewidths=widths, label=style.MODES, zorder=style.PATH_Z
    )
    axes.add_collection(lines, autolim=False)
    dots = np.array([_marks(path[1:]) for path in paths])
    x, y = dots.reshape(-1, 2).T
    areas, colours = (np.repeat(a, dots.shape[1], axis=0) for a in ((widths + 2.5) ** 2, colours))
    axes.scatter(x, y, areas, colours, linewidths=0, zorder=style.PATH_Z)


def draw_ellipses(axes: Axes, targets: Sequence[Target]) -> None:
    """Draws 90% ellipses of each likeliest mode and, for a lone target, at the others' ends."""
    for target in targets:
        if target.covariance is not None:
            others = slice(1, 3 if len(targets) == 1 else 1)
            centres, covariance = (
                np.concatenate([_marks(values[0]), values[others, -1]])
                for values in (target.modes, target.covariance)
            )
            apart = _apart(centres, np.sqrt(np.trace(covariance, axis1=1, axis2=2)))
            areas = PolyCollection(
                list(ellipses(centres[apart], covariance[apart])),
                label=style.ELLIPSES,
                linewidth=0.6,
                zorder=style.ELLIPSE_Z,
                **style.ellipse_look(target.colour),
            )
            axes.add_collection(areas, autolim=False)


def ellipses(centres: FloatArray, covariance: FloatArray) -> FloatArray:
    """Returns [ellipse, point, xy] outlines that hold 90% of normal distributions.

    Args:
        centres: [ellipse, xy] means.
        covariance: [ellipse, 2, 2], which may be singular.
    """
    variance, directions = np.linalg.eigh(covariance)
    half_axes = directions * _RADIUS_90 * np.sqrt(np.maximum(variance, 0))[:, None]
    return centres[:, None] + _CIRCLE @ half_axes.swapaxes(1, 2)


def write_names(axes: Axes, targets: Sequence[Target]) -> list[FloatArray]:
    """Writes the targets' ids beside them, and returns [xy] where."""
    scale, places = points_per_metre(axes), []
    for target in targets:
        name = shorten(target.name, _LONGEST_ID)
        half_label_pt = np.array([2.6 * len(name), 4.0])
        aside = _aside(target.modes[0, -1] - target.xy)
        half_width_m = 1.0 if target.kind == AgentClass.VEHICLE else 0.4
        places.append(target.xy + aside * (half_width_m + (half_label_pt + 3) / scale))
        write(axes, places[-1], name, target.colour)
    return places


def write_probabilities(
    axes: Axes, targets: Sequence[Target], labels: Sequence[FloatArray] = ()
) -> None:
    """Writes them beside the modes' ends, where they cover no target and no [xy] label."""
    scale, taken = points_per_metre(axes), [*labels, *(target.xy for target in targets)]
    for target in targets:
        if target.probability[0] == 1:
            continue
        for mode, probability in zip(target.modes, target.probability, strict=True):
            aside = _aside(mode[-1] - np.vstack([target.xy, mode])[-2])
            for side in (-aside, aside):
                xy = mode[-1] + side * (_LABEL_PT / 2 + 5) / scale
                if (np.abs(xy - taken) * scale > _LABEL_PT).any(axis=1).all():
                    taken.append(xy)
                    write(axes, xy, f"{probability:.0%}", target.colour)
                    break


def _apart(centres: FloatArray, radii: FloatArray) -> list[int]:
    """Keeps those of [ellipse, xy] that are outside the radii of the ones kept before them."""
    kept: list[int] = []
    for index, centre in enumerate(centres):
        if (np.hypot(*(centres[kept] - centre).T) >= radii[kept]).all():
            kept.append(index)
    return kept


def _aside(direction: FloatArray) -> FloatArray:
    """The unit vector to the left of a direction, which may be zero."""
    return rotation(np.arctan2(direction[1], direction[0]))[:, 1]


def _marks(steps: FloatArray) -> FloatArray:
    """Thins [step, ...] to a few that include the last."""
    stride = -(-len(steps) // _MOST_MARKS)
    return steps[::-stride]

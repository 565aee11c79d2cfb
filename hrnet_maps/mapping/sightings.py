"""The lines that were traced in one view, as points in the world with the paint under them."""

from typing import NamedTuple, get_args

import numpy as np
from scipy import ndimage

from drivecore.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from drivecore.geometry import arc_length, resample
from drivecore.labels import LineType
from hrnet_maps.mapping import curves
from hrnet_maps.mapping.views import View
from hrnet_maps.tracing import Tracing

STEP_M = 0.5
TYPES: tuple[LineType, ...] = get_args(LineType)

_ACROSS_M = np.arange(-12, 13) * 0.05  # Where the brightness beside a line is looked up.
_ON_LINE_M, _BESIDE_M = 0.27, 0.37
_FAINT = 2.5  # Less contrast is noise.
_PULL_M = 3.0  # How far along a line its paint moves it.


class Sightings(NamedTuple):
    """Points `STEP_M` apart along traced lines. All arrays are [point, ...].

    Attributes:
        xyz: In the world.
        tangent: The line's direction.
        type: Index into `TYPES`.
        confidence: The tracer's, in the line.
        observed: From 0 to 1: whether there are returns under the point.
        contrast: By how many standard deviations of their noise they outshine both sides.
        paint_m: How far to the left of a road's edge those returns lie. Paint is centred on them.
    """

    xyz: FloatArray
    tangent: ComplexArray
    type: IntArray
    confidence: FloatArray
    observed: FloatArray
    contrast: FloatArray
    paint_m: FloatArray

    def where(self, chosen: BoolArray) -> "Sightings":
        """Returns some of its points."""
        return Sightings._make(values[chosen] for values in self)


def sightings_in(view: View, tracing: Tracing) -> Sightings | None:
    """Returns the lines of a view's tracing, centred on their paint, or None if there are none."""
    parts = []
    for line, kind, sure in zip(
        tracing.boundaries, tracing.types, tracing.confidences, strict=True
    ):
        if (count := round(arc_length(line)[-1] / STEP_M) + 1) < 4:
            continue
        xy = curves.plane(curves.smoothed(resample(line, count), 6))
        aside_m, observed, contrast = _paint_under(view, xy)
        shift_m, paint_m = _spread(aside_m, as_paint(contrast)), np.zeros(count, np.float32)
        centred = xy + 1j * curves.tangents(xy) * shift_m
        if kind == "road_edge":  # Its line may lie at the rim of the first look.
            aside_m, _, contrast = _paint_under(view, centred)
            paint_m += shift_m + _spread(aside_m, as_paint(contrast))
        elif kind != "double":  # Of a double line, one strand may be dashed.
            xy = centred
        constants = np.full(count, TYPES.index(kind), np.int8), np.full(count, sure, np.float32)
        parts.append((xy, curves.tangents(xy), *constants, observed, contrast, paint_m))
    if not parts:
        return None
    xy, tangent, *rest = map(np.concatenate, zip(*parts, strict=True))
    origin, forward = view.world_from_view[:3, 3], curves.plane(view.world_from_view[:2, 0])
    xyz = origin + curves.in_space(xy * forward, view.heights_at(xy))
    return Sightings(xyz, tangent * forward, *rest)


def as_paint(contrast: FloatArray, least: float = 0.0) -> FloatArray:
    """Returns how surely contrasts are paint: 0 up to the noise or `least`, and 1 at twice that."""
    return np.clip(contrast / max(least, _FAINT) - 1, 0, 1)


def _paint_under(view: View, xy: ComplexArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Returns for [point]s how far to their left the paint lies, `observed` and `contrast`."""
    around = np.array([-0.25, 0.25])[:, None, None] * STEP_M + 1j * _ACROSS_M
    brightness, returns = view.brightness_at(xy[:, None] + curves.tangents(xy)[:, None] * around)
    total, returns = (brightness * returns).sum(axis=0), returns.sum(axis=0)
    sides = (_ACROSS_M > _BESIDE_M, _ACROSS_M < -_BESIDE_M)
    beside = np.maximum(*(total[:, side].sum(1) / (returns[:, side].sum(1) + 1) for side in sides))
    total, returns = (ndimage.convolve1d(a, [0.5, 1, 0.5], axis=1) for a in (total, returns))
    on_line = np.abs(_ACROSS_M) < _ON_LINE_M
    ridge = ((total - beside[:, None] * returns) / np.sqrt(returns + 0.5))[:, on_line]
    peak = ridge.max(axis=1)
    bright = np.maximum(ridge - peak[:, None] / 2, 0) + 1e-9
    aside_m = bright @ _ACROSS_M[on_line] / bright.sum(axis=1)
    observed = np.minimum(returns[:, np.abs(_ACROSS_M) < 0.07].mean(axis=1) / 2, 1)
    return aside_m, np.maximum(observed, as_paint(peak)).astype(np.float32), peak.astype(np.float32)


def _spread(aside_m: FloatArray, paint: FloatArray) -> FloatArray:
    """Returns [point] a smooth shift that follows the paint, and fades where there is none."""
    total, weight = ndimage.gaussian_filter1d([aside_m * paint, paint], _PULL_M / STEP_M)
    return np.asarray(total / (weight + 0.02))

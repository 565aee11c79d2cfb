"""The geometry of a line that `compact` has drawn, vertex by vertex."""

import numpy as np

from drivecore.arrays import BoolArray, FloatArray
from hrnet_maps.birdseye import BirdseyeConfig

_LOOP_STRIDES = 0.6


def comes_round(xy_m: FloatArray, drawn: BoolArray, stride_m: float) -> BoolArray:
    """Returns [vertex] which come after the line has met itself, as it does round an island."""
    places = xy_m[:, 0] + 1j * xy_m[:, 1]
    meets = (np.abs(places[:, None] - places) < _LOOP_STRIDES * stride_m) & drawn & drawn[:, None]
    return np.logical_or.accumulate(np.tril(meets, -3).any(1))


def polyline(
    xy_m: FloatArray, headings: FloatArray, stride_m: float, view: BirdseyeConfig
) -> FloatArray:
    """Takes [vertex, xy] places and headings to [point, xy] in view, from the end with lower x."""
    # A vertex stands for the half stride to each side of it.
    first = _ended(xy_m, -headings[0], stride_m / 2, view)
    points = _with_midpoints(_ended(first[::-1], headings[-1], stride_m / 2, view))
    points = np.clip(points.round(4), (0, -view.side_m), (view.ahead_m, view.side_m))
    return points if points[0, 0] <= points[-1, 0] else points[::-1]


def _ended(
    xy_m: FloatArray, outwards: FloatArray, reach_m: float, view: BirdseyeConfig
) -> FloatArray:
    """Continues [vertex, xy] from the first by `reach_m`, or to a border that is about as near."""
    (x, y), (dx, dy) = xy_m[0].tolist(), outwards.tolist()
    borders = ((view.ahead_m * (dx > 0) - x, dx), (np.copysign(view.side_m, dy) - y, dy))
    to_border_m = min(gap / step for gap, step in borders if step)
    if len(xy_m) > 1 and to_border_m < reach_m / 2:  # Too little room for another vertex.
        return np.concatenate([[xy_m[0] + max(to_border_m, -reach_m) * outwards], xy_m[1:]])
    reach_m = max(to_border_m, 0) if to_border_m < 1.5 * reach_m else reach_m
    return np.concatenate([[xy_m[0] + reach_m * outwards], xy_m])


def _with_midpoints(xy_m: FloatArray) -> FloatArray:
    """Adds a point on the curve between each two of [vertex, xy], which may be unevenly spaced."""
    edges_m = np.diff(xy_m, axis=0)
    lengths_m = np.hypot(*edges_m.T)[:, None] + 1e-9
    headings = edges_m / lengths_m
    bends = np.zeros_like(xy_m)  # The second derivative by arc length.
    bends[1:-1] = 2 * np.diff(headings, axis=0) / (lengths_m[:-1] + lengths_m[1:])
    points = np.repeat(xy_m, 2, axis=0)[:-1]
    points[1::2] += edges_m / 2 - lengths_m**2 * (bends[:-1] + bends[1:]) / 16
    return points

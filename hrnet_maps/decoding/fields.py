"""Reads the reviewed lines of `compact`: which to keep, where they end, and of what type."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drivecore.arrays import Arrays, BoolArray, FloatArray, sigmoid, softmax
from drivecore.labels import LineType
from drivecore.training.runtime import Forward
from hrnet_maps.birdseye import BirdseyeConfig, to_metres, to_pixels
from hrnet_maps.config import FAMILIES, PAINT_TYPES, ModelConfig
from hrnet_maps.tracing import Tracing

DECODED = (
    *("cell", "heading", "presence_logit", "drawn"),
    *("real_logit", "type_logits", "on_logit", "vertices_m"),
)
"""The outputs of the network that `decode` reads."""

_LEAST_CONFIDENCE = 0.5
_GAP_CHANCE = 0.3  # A vertex that is less likely than this to lie on the line parts it in two.
_FEWEST_VERTICES = 3
_SAME_LINE_M = 0.35
_BRANCH_M = 1.0  # What leaves another line must get this far from it.
_LOOP_STRIDES = 0.6
_ROUND_A_CLICK = (3, 5)  # Cells.


class _Line(NamedTuple):
    """Some vertices of a candidate."""

    family: int
    candidate: int
    span: slice
    confidence: float


def decode(outputs: Arrays, config: ModelConfig, edges: bool) -> Tracing:
    """Reads the outputs for one image. Of too many painted lines it keeps the nearest."""
    paint = list(_kept_lines(outputs, 0, config))
    paint.sort(key=lambda line: np.hypot(*_of(line, outputs["vertices_m"]).T).min())
    lines = paint[: config.max_boundaries] + list(_kept_lines(outputs, 1, config) if edges else ())
    tracing = _tracing(lines, outputs, config, max(0, len(paint) - config.max_boundaries))
    return tracing.select(np.argsort([-line[0, 1] for line in tracing.boundaries]).tolist())


def draw_from(
    draw: Forward, image: FloatArray, starts_xy: FloatArray, config: ModelConfig, edges: bool
) -> Tracing:
    """Has `draw` try the cells round each of [start, xy] points, and keeps the likeliest line."""
    grid, each = config.region_grid, int(np.prod(_ROUND_A_CLICK))
    if len(starts_xy) == 0:
        return _tracing([], {}, config)
    around = np.indices(_ROUND_A_CLICK).reshape(2, -1).T - np.array(_ROUND_A_CLICK) // 2
    places = np.rint(to_pixels(starts_xy, grid)).astype(np.int64)[:, None] + around
    cells = np.ravel_multi_index(tuple(places.reshape(-1, 2).T), grid.shape[:2], "clip")
    start = np.tile(cells.astype(np.int32), (1, len(FAMILIES), 1))
    outputs = {name: x[0] for name, x in draw({"image": image[None], "start": start}).items()}
    chances = sigmoid(outputs["on_logit"]) * outputs["drawn"]
    # The expected number of vertices on a true line.
    worth = (sigmoid(outputs["real_logit"]) * chances.sum(-1))[: 1 + edges]
    lines = []
    for first in range(0, len(cells), each):
        family, index = divmod(int(worth[:, first : first + each].argmax()), each)
        at = family, first + index
        best = int(chances[at].argmax())
        span = max(
            _spans(chances[at]), key=lambda s: s.stop - s.start, default=slice(best, best + 1)
        )
        lines.append(_Line(*at, span, float(sigmoid(outputs["real_logit"][at]))))
    return _tracing(lines, outputs, config)


def _kept_lines(outputs: Arrays, family: int, config: ModelConfig) -> Iterator[_Line]:
    """Yields the likely lines of a family, each less the stretches that a likelier one covers."""
    real = sigmoid(outputs["real_logit"][family]) * outputs["drawn"][family].max(-1)
    chances = sigmoid(outputs["on_logit"][family]) * outputs["drawn"][family]
    segments = np.empty((0, 2, 2), np.float32)
    for candidate in np.argsort(-real * chances.sum(-1), kind="stable").tolist():
        if real[candidate] < _LEAST_CONFIDENCE:
            continue
        xy_m = outputs["vertices_m"][family, candidate]
        apart_m = _distance_m(xy_m, segments)
        repeated = _comes_round(xy_m, chances[candidate] > 0, config.follower.stride_m)
        chance = np.where(repeated | (apart_m < _SAME_LINE_M), 0, chances[candidate])
        merges = (apart_m[chances[candidate] > 0] < _SAME_LINE_M).any()
        for span in _spans(chance):
            if span.stop - span.start < _FEWEST_VERTICES:
                continue
            confidence = real[candidate] * np.sort(chance[span])[-_FEWEST_VERTICES]
            if confidence >= _LEAST_CONFIDENCE and not (merges and apart_m[span].max() < _BRANCH_M):
                own = np.stack([xy_m[span][:-1], xy_m[span][1:]], 1)
                segments = np.concatenate([segments, own])
                yield _Line(family, candidate, span, float(confidence))


def _spans(chance: FloatArray) -> Iterator[slice]:
    """Yields the runs of vertices that make one line each, given each [vertex]'s chance."""
    bounds = np.flatnonzero(np.diff(chance > _GAP_CHANCE, prepend=False, append=False))
    for start, stop in bounds.reshape(-1, 2).tolist():
        likely = np.flatnonzero(chance[start:stop] > 0.5)
        if len(likely):
            yield slice(start + likely[0], start + likely[-1] + 1)


def _comes_round(xy_m: FloatArray, drawn: BoolArray, stride_m: float) -> BoolArray:
    """Returns [vertex] which come after the line has met itself, as it does round an island."""
    places = xy_m[:, 0] + 1j * xy_m[:, 1]
    meets = (np.abs(places[:, None] - places) < _LOOP_STRIDES * stride_m) & drawn & drawn[:, None]
    return np.logical_or.accumulate(np.tril(meets, -3).any(1))


def _distance_m(points: FloatArray, segments: FloatArray) -> FloatArray:
    """Returns [point] the distance from [point, xy] to the nearest of [segment, end, xy]."""
    (x, dx), (y, dy) = ((ends[0], ends[1] - ends[0]) for ends in segments.T)
    x, y = points[:, :1] - x, points[:, 1:] - y
    share = np.clip((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9), 0, 1)
    return np.sqrt(np.min((x - share * dx) ** 2 + (y - share * dy) ** 2, 1, initial=np.inf))


def _tracing(
    lines: Sequence[_Line], outputs: Arrays, config: ModelConfig, omitted: int = 0
) -> Tracing:
    grid = config.region_grid
    attention = np.zeros((len(lines), grid.rows * grid.columns), np.float32)
    for own, line in zip(attention, lines, strict=True):
        np.add.at(own, _of(line, outputs["cell"]), softmax(_of(line, outputs["presence_logit"])))
    starts = np.stack(np.divmod(attention.argmax(1), grid.columns), -1)
    return Tracing(
        boundaries=[_polyline(line, outputs, config) for line in lines],
        confidences=np.array([line.confidence for line in lines]),
        attention=attention.reshape(-1, grid.rows, grid.columns),
        starts_xy=to_metres(starts, grid),
        view_m=(grid.ahead_m, grid.side_m),
        types=[_type(line, outputs) for line in lines],
        omitted=omitted,
    )


def _of(line: _Line, values: NDArray[Any]) -> NDArray[Any]:
    """Returns a line's part of [family, candidate, vertex, ...] values."""
    return values[line.family, line.candidate, line.span]


def _type(line: _Line, outputs: Arrays) -> LineType:
    if FAMILIES[line.family] == "road_edge":
        return "road_edge"
    return PAINT_TYPES[int(outputs["type_logits"][line.family, line.candidate].argmax())]


def _polyline(line: _Line, outputs: Arrays, config: ModelConfig) -> FloatArray:
    """Returns [point, xy] within the view, from the end with the lower x."""
    xy_m, heading = (_of(line, outputs[name]).astype(float) for name in ("vertices_m", "heading"))
    # A vertex stands for the half stride to each side of it.
    reach_m = config.follower.stride_m / 2
    first = _ended(xy_m, -heading[0], reach_m, config.image)
    points = _ended(first[::-1], heading[-1], reach_m, config.image)
    points = _with_midpoints(points)
    view = config.image
    points = np.clip(points, (0, -view.side_m), (view.ahead_m, view.side_m))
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

"""Reads the reviewed lines of `compact`: which to keep, where they end, and of what type."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivecore.arrays import Arrays, FloatArray, IntArray, runs, sigmoid, softmax
from drivecore.geometry import distance_to_lines
from drivecore.labels import LineType
from drivecore.training.runtime import Forward
from hrnet_maps.birdseye import to_metres, to_pixels
from hrnet_maps.config import FAMILIES, PAINT_TYPES, ModelConfig
from hrnet_maps.decoding.lines import comes_round, polyline
from hrnet_maps.decoding.parallel import aligned
from hrnet_maps.tracing import Tracing

DECODED = (
    *("cell", "heading", "presence_logit", "drawn"),
    *("real_logit", "type_logits", "on_logit", "vertices_m"),
)
"""The outputs of the network that `decode` reads."""

_LEAST_CONFIDENCE = 0.6
_GAP_CHANCE = 0.15  # A vertex that is less likely than this to lie on the line parts it in two.
_END_CHANCE = 0.65
_FEWEST_VERTICES, _FEWEST_OF_A_BRANCH = 3, 6
_SAME_LINE_M = 0.35
_CLEAR_M = 1.0  # Only vertices this far from likelier lines speak for a new one.
_JOINT_M, _JOINT_ASIDE_M, _JOINT_COS = 5.0, 0.8, 0.9
_ON_A_KERB_M, _SURE_ON_A_KERB = 0.4, 0.85
_ROUND_A_CLICK = (3, 5)  # Cells.


class _Vertices(NamedTuple):
    """Arrays are [vertex, ...], named as the network's outputs."""

    vertices_m: FloatArray
    heading: FloatArray
    cell: IntArray
    presence_logit: FloatArray

    def turned(self) -> "_Vertices":
        """Returns them in the opposite order."""
        return _Vertices._make(x[::-1] for x in self._replace(heading=-self.heading))


class _Line(NamedTuple):
    """A stretch of a candidate, or of several that continue each other."""

    vertices: _Vertices
    type: LineType
    confidence: float


def decode(outputs: Arrays, config: ModelConfig, edges: bool) -> Tracing:
    """Reads the outputs for one image. Of too many painted lines it keeps the nearest."""
    paint, road_edges = (_kept_lines(outputs, family, config) for family in range(len(FAMILIES)))
    paint = _aligned([line for line in paint if not _may_be_a_kerb(line, road_edges)])
    paint.sort(key=lambda line: np.hypot(*line.vertices.vertices_m.T).min())
    lines = paint[: config.max_boundaries] + (road_edges if edges else [])
    tracing = _tracing(lines, config, max(0, len(paint) - config.max_boundaries))
    return tracing.select(np.argsort([-line[0, 1] for line in tracing.boundaries]).tolist())


def draw_from(
    draw: Forward, image: FloatArray, starts_xy: FloatArray, config: ModelConfig, edges: bool
) -> Tracing:
    """Has `draw` try the cells round each of [start, xy] points, and keeps the likeliest line."""
    grid, each = config.region_grid, int(np.prod(_ROUND_A_CLICK))
    if len(starts_xy) == 0:
        return _tracing([], config)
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
        lines.append(_line(outputs, at, span, float(sigmoid(outputs["real_logit"][at]))))
    return _tracing(lines, config)


def _kept_lines(outputs: Arrays, family: int, config: ModelConfig) -> list[_Line]:
    """Returns the likely lines of a family, each less the stretches that a likelier one covers."""
    real = sigmoid(outputs["real_logit"][family]) * outputs["drawn"][family].max(-1)
    chances = sigmoid(outputs["on_logit"][family]) * outputs["drawn"][family]
    kept: list[_Line] = []
    for candidate in np.argsort(-real * chances.sum(-1), kind="stable").tolist():
        if real[candidate] < _LEAST_CONFIDENCE:
            continue
        xy_m, drawn = outputs["vertices_m"][family, candidate], chances[candidate] > 0
        apart_m = distance_to_lines(xy_m, *(line.vertices.vertices_m for line in kept))
        repeated = comes_round(xy_m, drawn, config.follower.stride_m)
        chance = np.where(repeated | (apart_m < _SAME_LINE_M), 0, chances[candidate])
        # The review of a branch may rest on the paint that it shares, so more is asked of it.
        branches = (apart_m[drawn] < _SAME_LINE_M).any()
        fewest = _FEWEST_OF_A_BRANCH if branches else _FEWEST_VERTICES
        for span in _spans(chance):
            clear = np.sort(chance[span][apart_m[span] > _CLEAR_M])
            confidence = real[candidate] * clear[-fewest] if len(clear) >= fewest else 0.0
            line = _line(outputs, (family, candidate), span, float(confidence))
            if not _continue_one(kept, line.vertices) and confidence >= _LEAST_CONFIDENCE:
                kept.append(line)
    return kept


def _may_be_a_kerb(line: _Line, road_edges: Sequence[_Line]) -> bool:
    """Real kerbstones can be as bright as faint paint, so paint on a road's edge must be sure."""
    if line.confidence >= _SURE_ON_A_KERB:
        return False
    kerbs = [edge.vertices.vertices_m for edge in road_edges]
    return bool(np.median(distance_to_lines(line.vertices.vertices_m, *kerbs)) < _ON_A_KERB_M)


def _aligned(lines: Sequence[_Line]) -> list[_Line]:
    parts = [line.vertices for line in lines]
    places_m = aligned(
        [part.vertices_m for part in parts],
        [part.heading for part in parts],
        [part.presence_logit for part in parts],
    )
    return [
        line._replace(vertices=line.vertices._replace(vertices_m=xy_m))
        for line, xy_m in zip(lines, places_m, strict=True)
    ]


def _continue_one(lines: list[_Line], more: _Vertices) -> bool:
    """Adds vertices to a line that ends where they begin, and says whether there was one."""
    for index, line in enumerate(lines):
        gaps_m = line.vertices.vertices_m[[-1, 0], None] - more.vertices_m[[0, -1]]
        for own, other in np.argwhere(np.hypot(*gaps_m.T).T < _JOINT_M).tolist():
            first = line.vertices.turned() if own else line.vertices
            second = more.turned() if other else more
            (x, y), (dx, dy) = first.heading[-1], (second.vertices_m - first.vertices_m[-1]).T
            in_line = abs(x * dy[0] - y * dx[0]) < _JOINT_ASIDE_M
            beyond = np.logical_or.accumulate(x * dx + y * dy > _CLEAR_M)
            if in_line and first.heading[-1] @ second.heading[0] > _JOINT_COS:
                parts = zip(first, second, strict=True)
                joined = _Vertices._make(np.concatenate([a, b[beyond]]) for a, b in parts)
                lines[index] = line._replace(vertices=joined)
                return True
    return False


def _spans(chance: FloatArray) -> Iterator[slice]:
    """Yields the runs of vertices that make one line each, given each [vertex]'s chance."""
    for run in runs(chance > _GAP_CHANCE):
        likely = np.flatnonzero(chance[run] > _END_CHANCE)
        if len(likely):
            yield slice(run.start + likely[0], run.start + likely[-1] + 1)


def _line(outputs: Arrays, at: tuple[int, int], span: slice, confidence: float) -> _Line:
    """Returns some vertices of the candidate `at` a (family, number)."""
    vertices = _Vertices._make(outputs[name][at][span] for name in _Vertices._fields)
    if FAMILIES[at[0]] == "road_edge":
        return _Line(vertices, "road_edge", confidence)
    return _Line(vertices, PAINT_TYPES[int(outputs["type_logits"][at].argmax())], confidence)


def _tracing(lines: Sequence[_Line], config: ModelConfig, omitted: int = 0) -> Tracing:
    grid, boundaries = config.region_grid, []
    attention = np.zeros((len(lines), grid.rows * grid.columns), np.float32)
    for own, ((xy_m, heading, cell, logit), _, _) in zip(attention, lines, strict=True):
        np.add.at(own, cell, softmax(logit))
        boundaries.append(polyline(xy_m.astype(float), heading, config.follower.stride_m, grid))
    starts = np.stack(np.divmod(attention.argmax(1), grid.columns), -1)
    return Tracing(
        boundaries=boundaries,
        confidences=np.array([line.confidence for line in lines]),
        attention=attention.reshape(-1, grid.rows, grid.columns),
        starts_xy=to_metres(starts, grid),
        view_m=(grid.ahead_m, grid.side_m),
        types=[line.type for line in lines],
        omitted=omitted,
    )

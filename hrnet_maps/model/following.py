"""Attends to the starts of lines, and draws each by following the fields from cell to cell.

A start is where a line is clearest, so it is drawn both ways from there. The likeliest start comes
first, and a start that lies on an earlier line is passed over. All of that is done at once, with
look-ups in flat tables: nothing here has weights or a gradient.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from keras import KerasTensor, ops

from hrnet_maps.birdseye import to_metres
from hrnet_maps.config import FAMILIES, ModelConfig
from hrnet_maps.model.fields import Fields

_NOWHERE_LOGIT = -30.0
_FAINTEST_START_LOGIT = -3.0  # A chance of 5%. The review throws out what is false.
_FAINTEST_LINE_LOGIT = -3.0
_BELOW_ITS_START = 1.5  # A line from a fainter start may fall this much lower.
_PEAK_WINDOW = (5, 3)  # Cells. A larger one would let a line hide its neighbour.
_PEAKS_A_CANDIDATE = 10
_SUPPRESSION_ROUNDS = 4
_LONGEST_OFFSET_M = 1.3
_ON_THE_RIDGE = 0.75  # Of a cell's size: the longest offset of a start.
_SHARPEST_TURN_COS = 0.5
_LEAST_PROGRESS = 0.25  # Of a stride.
_SURE_LOGIT, _LOGIT_A_METRE = 1.5, 0.02  # Of too many sure lines, the nearest are kept.


class Paths(NamedTuple):
    """Candidate lines. Leading axes are [batch, family, candidate].

    Attributes:
        start: [...] the cell that it was drawn from, counted row by row.
        cell: [..., vertex] the cell of each vertex, likewise.
        xy_m: [..., vertex, xy].
        heading: [..., vertex, xy] unit vectors towards the next vertex.
        presence_logit: [..., vertex] in that cell.
        drawn: [..., vertex] 1 along the line, and 0 in the padding before and after it.
    """

    start: KerasTensor
    cell: KerasTensor
    xy_m: KerasTensor
    heading: KerasTensor
    presence_logit: KerasTensor
    drawn: KerasTensor


def cell_at(xy_m: KerasTensor, config: ModelConfig) -> KerasTensor:
    """Returns [...] the cell that holds each [..., xy] point, or else the nearest one."""
    grid = config.region_grid
    x_m, y_m = ops.unstack(xy_m, axis=-1)
    row = ops.clip((grid.ahead_m - x_m) / grid.pixel_m[0], 0, grid.rows - 1)
    column = ops.clip((grid.side_m - y_m) / grid.pixel_m[1], 0, grid.columns - 1)
    return ops.cast(row, "int32") * grid.columns + ops.cast(column, "int32")


def look_up(maps: KerasTensor, cell: KerasTensor) -> KerasTensor:
    """Returns [map, ..., channel] from [map, cell, channel] at the [map, ...] cells of each."""
    first = ops.arange(ops.shape(maps)[0], dtype="int32") * maps.shape[1]
    index = cell + ops.reshape(first, (-1,) + (1,) * (len(cell.shape) - 1))
    # Keras's `take` also looks for negative indices, which costs more than the look-up.
    return tf.gather(ops.reshape(maps, (-1, maps.shape[2])), index)


class Follower:
    """The fields of a batch as tables. Inside, each family of each image is a map of its own."""

    def __init__(self, fields: Fields, config: ModelConfig) -> None:
        self._config, self._grid = config, config.region_grid
        self._cells = self._grid.rows * self._grid.columns
        self._presence, offset_m, axis = (
            ops.reshape(ops.stop_gradient(field), (-1, self._cells, channels))
            for field, channels in zip(fields, (1, 2, 2), strict=False)
        )
        places = np.indices(self._grid.shape[:2]).reshape(2, -1).T
        centres_m = to_metres(places, self._grid).astype(np.float32)
        self._xy_m = ops.clip(offset_m, -_LONGEST_OFFSET_M, _LONGEST_OFFSET_M) + centres_m
        self._tangent = _tangent(axis)
        self._lines = ops.concatenate([self._xy_m, self._tangent], -1)
        shares = ops.unstack(ops.abs(offset_m) / np.array(self._grid.pixel_m, np.float32), axis=-1)
        off_ridge = ops.cast(ops.maximum(*shares) > _ON_THE_RIDGE, "float32")
        self._ridge = self._presence[..., 0] + off_ridge * _NOWHERE_LOGIT
        self._successor = self._successors()

    def find(self) -> Paths:
        """Returns `follower.candidates` lines of each family. Those not needed are all padding."""
        count = self._config.follower.candidates
        no_peak = ops.cast(self._ridge < self._pooled(self._ridge, _PEAK_WINDOW), "float32")
        peaks = min(count * _PEAKS_A_CANDIDATE, self._cells)
        logit, start = ops.top_k(self._ridge + no_peak * _NOWHERE_LOGIT, peaks)
        state, drawn = self._walk(start)
        drawn *= ops.cast(logit > _FAINTEST_START_LOGIT, "float32")[..., None]

        kept = self._first_on_their_lines(start, state // 2, drawn) * ops.max(drawn, -1)
        aside_m = ops.abs(look_up(self._xy_m, start)[..., 1])
        priority = ops.minimum(logit, _SURE_LOGIT) - _LOGIT_A_METRE * aside_m
        _, chosen = ops.top_k(priority + (1 - kept) * _NOWHERE_LOGIT, count)
        drawn = look_up(drawn * kept[..., None], chosen)
        return self._paths(look_up(start[..., None], chosen)[..., 0], look_up(state, chosen), drawn)

    def draw_from(self, start: KerasTensor) -> Paths:
        """Returns the lines through [batch, family, candidate] cells, however faint."""
        start = ops.reshape(start, (-1, start.shape[-1]))
        return self._paths(start, *self._walk(start))

    def _successors(self) -> KerasTensor:
        """Returns [map, state, 1] where one stride leads. A state that leads to itself is an end.

        State 2c is cell c heading along its tangent, and 2c + 1 heading against it.
        """
        stride_m = self._config.follower.stride_m
        nearest_on_line = cell_at(self._xy_m, self._config)[..., None]
        successors = []
        for against, heading in enumerate((self._tangent, -self._tangent)):
            landing = cell_at(self._xy_m + stride_m * heading, self._config)
            cell = look_up(nearest_on_line, landing)[..., 0]
            xy_m, tangent = ops.split(look_up(self._lines, cell), 2, axis=-1)
            turn_cos, progress_m = dot(heading, tangent), dot(heading, xy_m - self._xy_m)
            goes_on = ops.logical_and(
                ops.abs(turn_cos) > _SHARPEST_TURN_COS, progress_m > _LEAST_PROGRESS * stride_m
            )
            itself = 2 * np.arange(self._cells, dtype=np.int32) + against
            successor = 2 * cell + ops.cast(turn_cos < 0, "int32")
            successors.append(itself + ops.cast(goes_on, "int32") * (successor - itself))
        return ops.reshape(ops.stack(successors, -1), (-1, 2 * self._cells, 1))

    def _walk(self, start: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        """Returns [map, start, stride] states and which are drawn. The start is in the middle."""
        states = [2 * start[..., None] + np.arange(2, dtype=np.int32)]
        for _ in range(self._config.follower.strides):
            states.append(look_up(self._successor, states[-1])[..., 0])
        state = ops.stack(states, -1)  # [map, start, way, stride]
        logit = look_up(self._presence, state // 2)[..., 0]
        least = ops.minimum(logit[..., :1] - _BELOW_ITS_START, _FAINTEST_LINE_LOGIT)
        stops = ops.logical_or(ops.equal(state[..., 1:], state[..., :-1]), logit[..., 1:] < least)
        drawn = ops.relu(1 - ops.cumsum(ops.cast(stops, "float32"), axis=-1))
        # The way back is turned round, so that every state heads for the next.
        back = ops.flip(state[:, :, 1, 1:], -1)
        state = ops.concatenate([back + 1 - 2 * (back % 2), state[:, :, 0]], -1)
        itself = ops.ones_like(drawn[:, :, 0, :1])
        return state, ops.concatenate([ops.flip(drawn[:, :, 1], -1), itself, drawn[:, :, 0]], -1)

    def _first_on_their_lines(
        self, start: KerasTensor, cell: KerasTensor, drawn: KerasTensor
    ) -> KerasTensor:
        """Returns [map, start] 1 for the starts, likeliest first, that no earlier line passes.

        The rounds approach taking one start after another, as in "Enhancing Geometric Factors in
        Model Learning and Inference for Object Detection and Instance Segmentation" (Cluster-NMS).
        """
        count = start.shape[1]
        numbers = ops.max(drawn, -1) * np.arange(1, count + 1, dtype=np.float32)
        marks = _scatter(numbers, start, self._cells)
        # A line skips the cells between its vertices, so each start marks those round it too.
        across = ops.abs(self._tangent[..., 1]) > ops.abs(self._tangent[..., 0])
        marks = ops.where(across, self._pooled(marks, (3, 5)), self._pooled(marks, (3, 3)))
        passed = ops.cast(look_up(marks[..., None], cell)[..., 0], "int32")
        drawn, passed = (ops.reshape(x, (-1, x.shape[-1])) for x in (drawn, passed))
        passes = _scatter(drawn, passed, count + 1)
        passes = ops.reshape(passes, (-1, count, count + 1))[..., 1:]
        passes *= np.triu(np.ones((count, count), np.float32), 1)
        kept = ops.ones_like(numbers[:, None])
        for _ in range(_SUPPRESSION_ROUNDS):
            kept = ops.relu(1 - ops.matmul(kept, passes))
        return kept[:, 0]

    def _paths(self, start: KerasTensor, state: KerasTensor, drawn: KerasTensor) -> Paths:
        """Keeps of each walk the `follower.vertices` round its middle."""
        length, vertices = state.shape[-1], self._config.follower.vertices
        middle = ops.sum(drawn * np.arange(length, dtype=np.float32), -1) / (
            ops.sum(drawn, -1) + 1e-3
        )
        first = ops.cast(ops.clip(middle - vertices / 2 + 1.25, 0, length - vertices), "int32")
        window = ops.reshape(first, (-1, 1)) + np.arange(vertices, dtype=np.int32)
        state, drawn = (
            ops.reshape(
                look_up(ops.reshape(x, (-1, length, 1)), window), (-1, x.shape[1], vertices)
            )
            for x in (state, drawn)
        )
        cell = state // 2
        xy_m, tangent = ops.split(look_up(self._lines, cell), 2, axis=-1)
        heading = tangent * ops.cast(1 - 2 * (state % 2), "float32")[..., None]
        found = (start, cell, xy_m, heading, look_up(self._presence, cell)[..., 0], drawn)
        return Paths._make(ops.reshape(x, (-1, len(FAMILIES), *x.shape[1:])) for x in found)

    def _pooled(self, values: KerasTensor, window: tuple[int, int]) -> KerasTensor:
        """Returns [map, cell] the largest value round each cell."""
        maps = ops.reshape(values, (-1, len(FAMILIES), *self._grid.shape[:2]))
        maps = ops.max_pool(ops.transpose(maps, (0, 2, 3, 1)), window, 1, "same")
        return ops.reshape(ops.transpose(maps, (0, 3, 1, 2)), (-1, self._cells))


def dot(one: KerasTensor, other: KerasTensor) -> KerasTensor:
    """Returns [...] the scalar products of [..., xy] vectors."""
    x, y = ops.unstack(one * other, axis=-1)
    return x + y


def left_of(heading: KerasTensor) -> KerasTensor:
    """Returns [..., xy] vectors turned a quarter anticlockwise."""
    x, y = ops.unstack(heading, axis=-1)
    return ops.stack([-y, x], -1)


def _tangent(axis: KerasTensor) -> KerasTensor:
    """Halves the angles of [..., 2] vectors, and returns unit vectors with x >= 0."""
    cos, sin = ops.unstack(axis, axis=-1)
    length = ops.sqrt(cos * cos + sin * sin + 1e-12)
    # Each of these two forms vanishes at one angle, and their sum at none.
    side = 1 - 2 * ops.cast(sin < 0, "float32")
    x, y = length + cos + ops.abs(sin), sin + side * (length - cos)
    return ops.stack([x, y], -1) * ops.rsqrt(x * x + y * y)[..., None]


def _scatter(values: KerasTensor, index: KerasTensor, size: int) -> KerasTensor:
    """Returns [row, size] the sums of [row, item] values at their indices."""
    rows = ops.shape(index)[0]
    flat = ops.reshape(index + ops.arange(rows, dtype="int32")[:, None] * size, (-1, 1))
    return ops.reshape(ops.scatter(flat, ops.reshape(values, (-1,)), (rows * size,)), (-1, size))

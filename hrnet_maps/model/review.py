"""Reads the features along each candidate line, and says whether and how to keep it.

Faint paint shows only when its few returns are weighed together, along the line's own curve.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from hrnet_maps.config import FAMILIES, PAINT_TYPES, ModelConfig
from hrnet_maps.model.blocks import Shape
from hrnet_maps.model.following import Paths, cell_at, dot, left_of, look_up
from hrnet_maps.model.mirrored import MirroredConv, MirroredResidual, even, odd, paired, rms_norm

_KERNEL = (5, 1)  # Vertices are rows, and candidates are columns.
_BLOCKS = 2
_GEOMETRY_CHANNELS = 2 * (5 + 4)
_SHIFT_M = 0.2
_TYPICAL_VERTICES = 12


class Reviewed(NamedTuple):
    """Leading axes are [batch, family, candidate].

    Attributes:
        real_logit: [...] whether it follows a true line.
        type_logits: [..., type] over `PAINT_TYPES`.
        on_logit: [..., vertex] whether the vertex lies on that line, if there is one.
        vertices_m: [..., vertex, xy] moved sideways to where the line is likeliest.
    """

    real_logit: KerasTensor
    type_logits: KerasTensor
    on_logit: KerasTensor
    vertices_m: KerasTensor


class Review(layers.Layer):
    """Convolutions along each line. After each, every vertex is told of the whole line."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config, width = config, config.follower.review_width
        self.at_vertex, self.at_midpoint, self.geometry = (
            MirroredConv(1, width, gain=0.5) for _ in range(3)
        )
        self.blocks = [MirroredResidual(_KERNEL, width) for _ in range(_BLOCKS)]
        self.totals = [MirroredConv(1, width, gain=0.7) for _ in range(_BLOCKS)]
        self.maxima = [MirroredConv(1, width, gain=0.7) for _ in range(_BLOCKS)]
        self.of_line, self.of_vertex = MirroredResidual(1, width), MirroredResidual(1, width)
        self.line_head = MirroredConv(1, 2 * (1 + len(PAINT_TYPES)), gain=0.1, dtype="float32")
        self.vertex_head = MirroredConv(1, 2 * 2, gain=0.1, dtype="float32")

    def build(self, features_shape: Shape) -> None:
        self.at_vertex.build(features_shape)
        self.at_midpoint.build(features_shape)
        self.geometry.build((None, None, None, _GEOMETRY_CHANNELS))
        rest: list[layers.Layer] = [*self.blocks, *self.totals, *self.maxima, self.of_line]
        for layer in (*rest, self.of_vertex, self.line_head, self.vertex_head):
            layer.build((None, None, None, self.config.follower.review_width))

    def call(self, features: KerasTensor, paths: Paths) -> Reviewed:
        """Reviews `paths` on the backbone's [batch, row, column, channel] features."""
        _, rows, columns, channels = features.shape
        table = ops.reshape(features, (-1, rows * columns, channels))
        midpoint_m = paths.xy_m + paths.heading * (self.config.follower.stride_m / 2)
        x = self.geometry(_as_map(self._geometry(paths)))
        x += self.at_vertex(_as_map(look_up(table, paths.cell)))
        x += self.at_midpoint(_as_map(look_up(table, cell_at(midpoint_m, self.config))))

        drawn = ops.cast(_as_map(paths.drawn[..., None]), x.dtype)
        for block, total, maximum in zip(self.blocks, self.totals, self.maxima, strict=True):
            x = block(x * drawn)
            evidence = ops.relu(x) * drawn
            line = total(ops.sum(evidence, 1, keepdims=True) / _TYPICAL_VERTICES)
            line += maximum(ops.max(evidence, 1, keepdims=True))
            x += ops.relu(line)
        candidates = paths.start.shape[-1]
        verdict = even(self.line_head(self.of_line(line)))
        verdict = ops.reshape(verdict, (-1, len(FAMILIES), candidates, verdict.shape[-1]))
        vertex = ops.transpose(self.vertex_head(rms_norm(self.of_vertex(x))), (0, 2, 1, 3))
        vertex = ops.reshape(vertex, (-1, *paths.drawn.shape[1:], vertex.shape[-1]))
        vertices_m = paths.xy_m + left_of(paths.heading) * odd(vertex)[..., 1:] * _SHIFT_M
        return Reviewed(verdict[..., 0], verdict[..., 1:], 2 * even(vertex)[..., 0], vertices_m)

    def _geometry(self, paths: Paths) -> KerasTensor:
        """Returns [..., vertex, channel] where each vertex lies, and how the line bends there."""
        view, left = self.config.image, left_of(paths.heading)
        x_m, y_m = ops.unstack(paths.xy_m, axis=-1)
        ahead, aside = ops.unstack(paths.heading, axis=-1)
        is_edge = ops.zeros_like(x_m) + np.arange(len(FAMILIES), dtype=np.float32)[:, None, None]
        evens = [x_m / view.ahead_m, ops.abs(y_m) / view.side_m, ahead, is_edge]
        evens.append(paths.presence_logit / 4)
        # How far each neighbour lies beside this vertex's heading: where the line wavers.
        edges_m = paths.xy_m[..., 1:, :] - paths.xy_m[..., :-1, :]
        edges_m *= (paths.drawn[..., 1:] * paths.drawn[..., :-1])[..., None]
        none = ops.zeros_like(edges_m[..., :1, :])
        neighbours = ([none, edges_m], [edges_m, none])
        beside = [dot(ops.concatenate(two, -2), left) / _SHIFT_M for two in neighbours]
        return paired(ops.stack(evens, -1), ops.stack([y_m / view.side_m, aside, *beside], -1))


def _as_map(x: KerasTensor) -> KerasTensor:
    """Takes [batch, family, candidate, vertex, channel] to [batch, vertex, candidate, channel]."""
    _, families, candidates, vertices, channels = x.shape
    x = ops.reshape(x, (-1, families * candidates, vertices, channels))
    return ops.transpose(x, (0, 2, 1, 3))

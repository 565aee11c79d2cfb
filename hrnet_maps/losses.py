"""The losses. Each gives one value for each example, and padding reaches none of them."""

from collections.abc import Callable

import tensorflow as tf

from hrnet_maps.birdseye.polylines import REPEATED_SHARE, SAME_LINE_M
from hrnet_maps.datasets.targets import FAR_M
from hrnet_maps.model.counting import Counted
from hrnet_maps.model.drawing import Drawn, Guide

BAND_HALF_WIDTH_M = 0.5
"""The baseline learns the truth widened to 20 pixels of 5 cm."""

_EPSILON_M2 = 1e-6  # The norm has no gradient at zero.
_NO_EDGE_M2 = 1e8
_LINE_SIGMA_M = 0.1
_DENSE_AREA_M2 = 2.0  # Dense losses count once for each such area, whatever the pixel's size.


def polyline_loss(
    predicted: tf.Tensor,
    truth: tf.Tensor,
    predicted_edges: tf.Tensor | None = None,
    true_edges: tf.Tensor | None = None,
    samples: tuple[int, int] = (2, 2),
) -> tf.Tensor:
    """The paper's loss: sum_i min_q |p_i - q| + sum_j min_p |p - q_j|.

    The p_i and q_j are spread along the edges, and each minimum is taken exactly over the other
    line's edges. So it is zero for any two sets of vertices that draw the same line.

    Args:
        predicted: [..., vertex, xy].
        truth: [..., vertex, xy], of any number of vertices.
        predicted_edges: [..., edge] which edges count. By default all.
        true_edges: Likewise.
        samples: Points on each predicted edge and on each true one.

    Returns:
        [...] in the unit of the vertices; zero where either line has no edge.
    """
    edges = [
        tf.ones_like(line[..., 1:, 0], tf.bool) if valid is None else valid
        for line, valid in ((predicted, predicted_edges), (truth, true_edges))
    ]
    onto = _directed(predicted, edges[0], truth, edges[1], samples[0])
    covering = _directed(truth, edges[1], predicted, edges[0], samples[1])
    both = tf.reduce_any(edges[0], -1) & tf.reduce_any(edges[1], -1)
    return tf.where(both, onto + covering, 0.0)


def _directed(
    line: tf.Tensor, edges: tf.Tensor, other: tf.Tensor, other_edges: tf.Tensor, samples: int
) -> tf.Tensor:
    shares = (tf.range(samples, dtype=line.dtype) + 0.5) / samples
    offsets, directions = [], []
    for own, theirs in zip(tf.unstack(line, axis=-1), tf.unstack(other, axis=-1), strict=True):
        points = own[..., :-1, None] * (1 - shares) + own[..., 1:, None] * shares
        offsets.append(points[..., None] - theirs[..., None, None, :-1])
        directions.append((theirs[..., 1:] - theirs[..., :-1])[..., None, None, :])
    (x, y), (dx, dy) = offsets, directions  # [..., edge, sample, other edge]
    along = (x * dx + y * dy) / (dx * dx + dy * dy + _EPSILON_M2)
    # At the nearest point of an edge, sliding along it changes nothing to first order.
    along = tf.stop_gradient(tf.clip_by_value(along, 0.0, 1.0))
    squares = tf.square(x - along * dx) + tf.square(y - along * dy)
    squares += _NO_EDGE_M2 * tf.cast(tf.logical_not(other_edges), line.dtype)[..., None, None, :]
    distances = tf.sqrt(tf.reduce_min(squares, -1) + _EPSILON_M2)
    return _total(tf.reduce_sum(distances, -1), edges, axis=-1)


def counting_losses(counted: Counted, region: tf.Tensor, valid: tf.Tensor) -> dict[str, tf.Tensor]:
    """Returns `region` and `halting`, given [batch, step] true regions and which steps have one."""
    picking = tf.nn.sparse_softmax_cross_entropy_with_logits(region, counted.region_logits)
    # Every step up to and including the one that should halt.
    asked = tf.concat([tf.ones_like(valid[:, :1]), valid[:, :-1]], axis=1)
    halting = _binary(valid, counted.go_logit)
    return {"region": _total(picking, valid, 1), "halting": _total(halting, asked, 1)}


def drawing_losses(
    drawn: Drawn, truth: Guide, begun: tf.Tensor, x_m: tf.Tensor, true_y_m: tf.Tensor
) -> dict[str, tf.Tensor]:
    """Returns `polyline`, `ending`, `column` and `aim`.

    Args:
        drawn: The drawing network's output.
        truth: The true line at each vertex.
        begun: [batch, boundary, vertex] from the first vertex on, also beyond the true end.
        x_m: [vertex].
        true_y_m: [batch, boundary, sample] the true line, evenly sampled at least as finely.
    """
    edges = truth.valid[..., :-1] & truth.valid[..., 1:]
    finer = (true_y_m.shape[-1] - 1) // edges.shape[-1]
    true_x_m = tf.linspace(x_m[0], x_m[-1], true_y_m.shape[-1])
    ours, true = (
        tf.stack([x + tf.zeros_like(y), y], -1) for x, y in ((x_m, drawn.y_m), (true_x_m, true_y_m))
    )
    polyline = polyline_loss(ours, true, edges, tf.repeat(edges, finer, -1), (finer, 1))
    # Shared between the two nearest columns, so that the mean is the truth.
    columns_m = tf.stop_gradient(drawn.columns_y_m)
    spacing_m = columns_m[..., :1] - columns_m[..., 1:2]
    shares = tf.nn.relu(1 - tf.abs(columns_m - truth.y_m[..., None]) / spacing_m)
    column = -tf.reduce_sum(shares * tf.nn.log_softmax(drawn.column_logits), -1)
    aim = tf.abs(drawn.aim_y_m[..., :-1] - truth.y_m[..., 1:])
    return {
        "polyline": tf.reduce_sum(polyline, 1),
        "ending": _total(_binary(truth.valid, drawn.on_logit), begun),
        "column": _total(column, truth.valid),
        "aim": _total(aim, edges),
    }


def keeping_loss(
    drawn: Drawn, truth: Guide, drawing: tf.Tensor, belief_logit: tf.Tensor
) -> tf.Tensor:
    """Binary cross-entropy of each drawn boundary being real.

    A false start that leads onto a true boundary is not judged: decoding drops it as a repeat.

    Args:
        drawn: The drawing network's output, from true starts and then from false ones.
        truth: The true line at each vertex, with no valid vertex for a false start.
        drawing: [batch, boundary, vertex] from the first vertex on.
        belief_logit: [batch, boundary] the counting network's opinion.
    """
    real, shown = tf.reduce_any(truth.valid, -1), drawing & (drawn.on_logit > 0)
    near = tf.abs(drawn.y_m[:, :, None] - truth.y_m[:, None]) < SAME_LINE_M
    covered = tf.cast(tf.reduce_any(near & truth.valid[:, None], 2), tf.float32)
    repeats = _total(covered - REPEATED_SHARE, shown, -1) > 0
    entropy = _binary(real, belief_logit + tf.reduce_sum(drawn.evidence, -1))
    return _total(entropy, real | ~repeats, 1)


def band_loss(logits: tf.Tensor, distance_m: tf.Tensor, pixel_m2: float) -> tf.Tensor:
    """The baseline's cross-entropy, on [batch, row, column] maps."""
    entropy = _binary(distance_m < BAND_HALF_WIDTH_M, logits)
    return tf.reduce_sum(entropy, (1, 2)) * (pixel_m2 / _DENSE_AREA_M2)


def line_loss(
    logits: tf.Tensor, slope_error: tf.Tensor, distance_m: tf.Tensor, pixel_m2: float
) -> tf.Tensor:
    """The auxiliary loss on [batch, row, column] maps: a narrow ridge, and the slope near to it."""
    ridge = tf.exp(tf.square(distance_m) * (-0.5 / _LINE_SIGMA_M**2))
    errors = _binary(ridge, logits) + tf.abs(slope_error) * (FAR_M - distance_m)
    return tf.reduce_sum(errors, (1, 2)) * (pixel_m2 / _DENSE_AREA_M2)


def _binary(truth: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Binary cross-entropy. Its gradient is given, which saves several passes over a dense map."""
    truth = tf.cast(truth, logits.dtype)

    @tf.custom_gradient
    def entropy(z: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        value = tf.nn.relu(z) - z * truth - tf.math.log(tf.sigmoid(tf.abs(z)))
        return value, lambda upstream: upstream * (tf.sigmoid(z) - truth)

    return entropy(logits)


def _total(values: tf.Tensor, valid: tf.Tensor, axis: int | tuple[int, ...] = (1, 2)) -> tf.Tensor:
    return tf.reduce_sum(tf.where(valid, values, 0.0), axis)

"""Maximises many small independent functions at once."""

from collections.abc import Callable

import tensorflow as tf

Objective = Callable[[tf.Tensor], tf.Tensor]
"""Maps [batch, step, control] to [batch]. Rows must not depend on each other."""

_FIRST_INVERSE_CURVATURE = 0.1
_LONGEST_STEP = 0.5
_LEAST_CURVATURE = 1e-10


def maximize(
    objective: Objective, start: tf.Tensor, iterations: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Climbs by BFGS, with a trust radius for each row in place of a line search.

    So every iteration is one evaluation for all rows, no row waits for another, and XLA has one
    short loop to compile. A step that does not gain is not taken, but still teaches curvature.

    Returns:
        The best [batch, step, control] found, and its [batch] values.
    """
    shape, size = tf.shape(start), start.shape[1] * start.shape[2]

    def iterate(
        point: tf.Tensor, value: tf.Tensor, slope: tf.Tensor, inverse: tf.Tensor, radius: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        step = _times(inverse, slope)
        longest = tf.reduce_max(tf.abs(step), axis=1, keepdims=True)
        step *= radius / tf.maximum(longest, radius)
        trial = point + step
        with tf.GradientTape() as tape:
            tape.watch(trial)
            new_value = objective(tf.reshape(trial, shape))
        new_slope = tape.gradient(new_value, trial)
        gained = (new_value > value)[:, None]
        shorter = tf.maximum(0.3 * tf.minimum(longest, radius), 1e-8)
        return (
            tf.where(gained, trial, point),
            tf.where(gained[:, 0], new_value, value),
            tf.where(gained, new_slope, slope),
            _bfgs_update(inverse, step, slope - new_slope),
            tf.where(gained, tf.minimum(2 * radius, _LONGEST_STEP), shorter),
        )

    # With no slope and no value yet, the first iteration evaluates the start and accepts it.
    point = tf.reshape(start, [-1, size])
    ones = tf.ones_like(point[:, :1])
    inverse = _FIRST_INVERSE_CURVATURE * tf.eye(size, dtype=start.dtype) * ones[:, None]
    first = (point, -float("inf") * ones[:, 0], tf.zeros_like(point), inverse, 0.1 * ones)
    point, value, *_ = tf.while_loop(lambda *_: True, iterate, first, maximum_iterations=iterations)
    return tf.stop_gradient(tf.reshape(point, shape)), tf.stop_gradient(value)


def _times(matrix: tf.Tensor, vector: tf.Tensor) -> tf.Tensor:
    """Multiplies by a symmetric matrix. XLA fuses this, where a batch of tiny matmuls is slow."""
    return tf.reduce_sum(matrix * vector[:, :, None], axis=1)


def _bfgs_update(inverse: tf.Tensor, step: tf.Tensor, drop: tf.Tensor) -> tf.Tensor:
    """Updates [batch, n, n] inverse curvatures, in rows whose slope dropped along the step."""
    curvature = tf.reduce_sum(step * drop, axis=1, keepdims=True)
    usable = curvature > _LEAST_CURVATURE
    drop = tf.where(usable, drop, tf.zeros_like(drop))
    scaled = tf.where(usable, step / curvature, tf.zeros_like(step))
    moved = _times(inverse, drop)
    half = (curvature + tf.reduce_sum(drop * moved, axis=1, keepdims=True)) / 2 * scaled - moved
    half = tf.where(usable, half, tf.zeros_like(half))
    return inverse + scaled[:, :, None] * half[:, None] + half[:, :, None] * scaled[:, None]

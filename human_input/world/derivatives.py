"""Gradients and Hessians of rewards in the controls, and the noisy choices that they imply."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray

_LEAST_CURVATURE = 1.0


def gradients_and_hessians[Context](
    totals: Callable[[Context, tf.Tensor], Sequence[tf.Tensor]],
    context: Context,
    controls: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Differentiates several functions of a plan twice.

    Each plan is repeated once for each of its n numbers, and the kth copy yields the Hessian's
    kth row. So a function costs two backward passes, whatever n is.

    Args:
        totals: Maps a context and plans to a [batch] value of each function.
        context: A nest of [batch, ...] tensors.
        controls: [batch, step, control].

    Returns:
        [batch, function, n] gradients and [batch, function, n, n] Hessians.
    """
    size = controls.shape[1] * controls.shape[2]
    context, copies = tf.nest.map_structure(lambda a: tf.repeat(a, size, 0), (context, controls))
    rows = tf.tile(tf.eye(size, dtype=controls.dtype), [tf.shape(controls)[0], 1])
    with tf.GradientTape(persistent=True) as outer:
        outer.watch(copies)
        with tf.GradientTape(persistent=True) as inner:
            inner.watch(copies)
            values = totals(context, copies)
        first = [inner.gradient(value, copies, unconnected_gradients="zero") for value in values]
    directions = tf.reshape(rows, tf.shape(copies))
    second = [outer.gradient(slope, copies, directions, "zero") for slope in first]

    def by_plan(parts: list[tf.Tensor]) -> tf.Tensor:
        return tf.stack([tf.reshape(part, [-1, size, size]) for part in parts], axis=1)

    return by_plan(first)[:, :, 0], by_plan(second)


def noisy_choice(
    plans: FloatArray, hessians: FloatArray, temperature: float, rng: np.random.Generator
) -> FloatArray:
    """Draws plans with probability exp(reward / temperature), to second order about the best.

    Args:
        plans: [batch, step, control] the best ones.
        hessians: [batch, n, n] of the reward there.
        temperature: In units of reward. At 0 the choice is always the best.
        rng: Draws the noise.
    """
    curvatures, directions = np.linalg.eigh(-hessians)
    deviations = np.sqrt(temperature / np.maximum(curvatures, _LEAST_CURVATURE))
    noise = directions @ (deviations * rng.standard_normal(deviations.shape))[..., None]
    return (plans + noise.reshape(plans.shape)).astype(plans.dtype)

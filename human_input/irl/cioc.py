"""Continuous inverse optimal control with locally optimal examples (Levine and Koltun, 2012).

A demonstration is taken to have probability proportional to exp(reward). With g and H the
reward's gradient and Hessian in the controls, Laplace's approximation gives

    log-likelihood = g' H^-1 g / 2 + log det(-H) / 2 + constant.

The reward is linear in its weights, so each feature's g and H are found once. The likelihood is
then concave in the weights, and Newton's method reaches its one maximum.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from human_input.world import batches
from human_input.world.derivatives import gradients_and_hessians

FeatureFunction = Callable[[Any, tf.Tensor], Sequence[tf.Tensor]]
"""Maps a context and [batch, step, control] controls to [batch, step] amounts of each feature."""

MOST_NUMBERS = 2**27
"""In the Hessians of all demonstrations: 1 GiB."""

_CHUNK_ROWS = 4096
_PRIOR = 1e-9  # Keeps the weights finite when demonstrations are exactly optimal.
_NEWTON_STEPS = 100
_TOLERANCE = 1e-9
_PLANNING_CURVATURE = 10.0


class Expansion(NamedTuple):
    """Each feature to second order about each demonstration, in its n = step x control numbers.

    Attributes:
        gradients: [demonstration, feature, n].
        hessians: [demonstration, feature, n, n].
    """

    gradients: FloatArray
    hessians: FloatArray


@dataclasses.dataclass(frozen=True, eq=False)
class Reward:
    """A learned reward.

    Attributes:
        weights: [feature]. Their overall size says how consistent the demonstrations are.
        planning_weights: [feature] the same, at the size that the planner's steps are made for.
        log_likelihood: Mean over the demonstrations.
    """

    weights: FloatArray
    planning_weights: FloatArray
    log_likelihood: float


def expand(
    features: FeatureFunction, context: Any, controls: FloatArray, discount: float = 1.0
) -> Expansion:
    """Differentiates each feature's discounted sum at each demonstration, in float64.

    Args:
        features: Rolls the dynamics out and measures the features, in TensorFlow operations.
        context: A nest of [demonstration, ...] arrays: the starts, and whatever else it needs.
        controls: [demonstration, step, control].
        discount: Step t counts `discount ** t`.
    """
    if np.ndim(controls) != 3 or not np.size(controls):
        raise UserError(
            f"controls must be [demonstration, step, control], not {np.shape(controls)}"
        )
    count, steps, width = np.shape(controls)
    data = tf.nest.map_structure(lambda values: np.asarray(values, np.float64), (context, controls))
    if any(values.shape[:1] != (count,) for values in tf.nest.flatten(data)):
        raise UserError(
            f"every array of the context needs a row for each of {count} demonstrations"
        )

    def totals(context: Any, plans: tf.Tensor) -> list[tf.Tensor]:
        discounts = discount ** np.arange(steps, dtype=np.float64)
        return [tf.reduce_sum(amount * discounts, axis=1) for amount in features(context, plans)]

    first = tf.nest.map_structure(tf.constant, batches.take(data, slice(1)))
    if count * len(totals(*first)) * (steps * width) ** 2 > MOST_NUMBERS:
        raise UserError("the demonstrations' Hessians pass 1 GiB; use fewer or shorter pieces")
    chunk = max(_CHUNK_ROWS // (steps * width), 1)
    parts = [
        gradients_and_hessians(totals, *batches.take(data, slice(start, start + chunk)))
        for start in range(0, count, chunk)
    ]
    expansion = Expansion(*batches.concatenate(parts))
    if not all(np.isfinite(values).all() for values in expansion):
        raise UserError("a demonstration, or a feature's derivative at one, is not finite")
    return expansion


def log_likelihood(expansion: Expansion, weights: FloatArray) -> float:
    """Returns the demonstrations' mean, or -inf unless every Hessian is negative definite."""
    gradient, curvature = _combine(expansion, weights)
    try:
        factor = np.linalg.cholesky(curvature)  # A determinant's sign would not tell.
    except np.linalg.LinAlgError:
        return -np.inf
    whitened = np.linalg.solve(factor, gradient[..., None])[..., 0]
    terms = np.log(np.diagonal(factor, 0, 1, 2)) - whitened**2 / 2 - np.log(2 * np.pi) / 2
    return float(terms.sum(axis=1).mean())


def likelihood_derivatives(
    expansion: Expansion, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Returns the [feature] gradient and [feature, feature] Hessian of `log_likelihood`.

    The gradient is the demonstrated minus the expected amount of each feature.
    """
    gradients, hessians = expansion
    gradient, curvature = _combine(expansion, weights)
    covariance = np.linalg.inv(curvature)
    to_best = covariance @ gradient[..., None]
    bent = (hessians @ to_best[:, None])[..., 0]
    spread = covariance[:, None] @ hessians
    expected_gain = ((gradients + bent / 2) @ to_best)[..., 0] + np.trace(spread, 0, 2, 3) / 2
    at_best = gradients + bent
    second = np.einsum("dfi,dgi->fg", at_best @ covariance, at_best, optimize=True)
    second += np.einsum("dfij,dgji->fg", spread, spread, optimize=True) / 2
    return -expected_gain.mean(axis=0), -second / len(gradients)


def fit(expansion: Expansion) -> Reward:
    """Finds the likeliest weights. Their units, and those of the features, make no difference.

    Raises:
        UserError: If no weights make every demonstration's Hessian negative definite.
    """
    gradients, hessians = expansion
    scale = np.sqrt((gradients**2).mean(axis=(0, 2)) + (hessians**2).mean(axis=(0, 2, 3)))
    scale[scale == 0] = 1.0
    scaled = Expansion(gradients / scale[:, None], hessians / scale[:, None, None])
    prior = np.full(len(scale), _PRIOR)
    weights = _newton(scaled, _valid_start(scaled, prior), prior) / scale
    _, curvature = _combine(expansion, weights)
    typical = np.exp(np.linalg.slogdet(curvature)[1].mean() / curvature.shape[-1])
    return Reward(
        weights, weights * _PLANNING_CURVATURE / typical, log_likelihood(expansion, weights)
    )


def _combine(expansion: Expansion, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns the reward's g and -H."""
    return weights @ expansion.gradients, -np.einsum("f,dfij->dij", weights, expansion.hessians)


def _valid_start(expansion: Expansion, prior: FloatArray) -> FloatArray:
    """Subtracts r I from every Hessian, and penalises r ever more until it can be left out."""
    gradients, hessians = expansion
    identity = np.broadcast_to(np.eye(hessians.shape[-1]), hessians[:, :1].shape)
    relaxed = Expansion(
        np.concatenate([gradients, np.zeros_like(gradients[:, :1])], axis=1),
        np.concatenate([hessians, -identity], axis=1),
    )
    weights = np.append(np.zeros(len(prior)), 1.0)
    for penalty in 100.0 ** np.arange(7):
        weights = _newton(relaxed, weights, np.append(prior, penalty))
        if np.isfinite(log_likelihood(expansion, weights[:-1])):
            return weights[:-1]
    raise UserError(
        "no weights make every demonstration nearly a local maximum of the reward; "
        "add a feature for the square of each control"
    )


def _newton(expansion: Expansion, weights: FloatArray, prior: FloatArray) -> FloatArray:
    """Maximises the log-likelihood less `prior @ weights ** 2 / 2`, from valid weights."""

    def objective(weights: FloatArray) -> float:
        return log_likelihood(expansion, weights) - float(prior @ weights**2) / 2

    value = objective(weights)
    for _ in range(_NEWTON_STEPS):
        slope, hessian = likelihood_derivatives(expansion, weights)
        slope -= prior * weights
        step = np.linalg.solve(np.diag(prior) - hessian, slope)
        while slope @ step > _TOLERANCE and (reached := objective(weights + step)) <= value:
            step /= 2
        if slope @ step <= _TOLERANCE:
            break
        weights, value = weights + step, reached
    return weights

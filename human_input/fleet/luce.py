"""The lecture's step 2: fits a scorer to an operator's choices by maximum likelihood."""

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from drivecore.errors import UserError
from human_input.common.fitting import Loss, fit
from human_input.common.network import NetworkConfig
from human_input.fleet.choices import Choices
from human_input.fleet.scorer import NetworkScorer

DEFAULT_NETWORK = NetworkConfig((32, 32, 32), steps=4000, learning_rate=0.01, weight_penalty=3)
LARGE_NETWORK = NetworkConfig((32, 32, 32, 32, 32), steps=25_000, weight_penalty=6)
"""For tens of thousands of choices."""

CHOSEN, PASSED_OVER, ABSENT = 1.0, 0.0, -1.0
"""What the losses' targets say of each robot."""


def log_probabilities(scores: tf.Tensor, valid: tf.Tensor) -> tf.Tensor:
    """The Luce model: P(robot i) = exp(phi(s_i)) / sum_j exp(phi(s_j)).

    Args:
        scores: [..., robot] phi of each state.
        valid: [..., robot] false for padding, which gets probability zero whatever its score.

    Returns:
        [..., robot] log P.
    """
    return tf.nn.log_softmax(tf.where(valid, scores, -np.inf))


def luce_loss(targets: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """Returns [choice] -log P(the chosen robot), for [choice, robot]. Works as a Keras loss."""
    log_p = log_probabilities(scores, tf.not_equal(targets, ABSENT))
    return -tf.reduce_sum(tf.where(tf.equal(targets, CHOSEN), log_p, 0.0), axis=-1)


def classifier_loss(targets: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """The baseline: whether each robot was taken over, without regard to the others on offer."""
    losses = tf.nn.softplus(scores) - targets * scores
    return tf.reduce_sum(tf.where(tf.equal(targets, ABSENT), 0.0, losses), axis=-1)


def targets_of(choices: Choices) -> FloatArray:
    """Returns [choice, robot] what the losses take."""
    return np.select([choices.is_chosen, choices.valid], [CHOSEN, PASSED_OVER], ABSENT)


def fit_scorer(
    choices: Choices,
    rng: np.random.Generator,
    config: NetworkConfig = DEFAULT_NETWORK,
    loss: Loss = luce_loss,
) -> NetworkScorer:
    """Trains one network that scores each robot alone, and so serves a fleet of any size."""
    if not (choices.valid.sum(axis=1) > 1).any():
        raise UserError("no choice is among two or more robots, so there is nothing to learn")
    network = fit(loss, choices.states, targets_of(choices), 1, config, rng)
    return NetworkScorer(network, choices.feature_names)

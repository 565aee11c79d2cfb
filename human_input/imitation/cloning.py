"""Behavioural cloning: supervised learning from states to the expert's actions."""

import logging
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from drivecore.errors import UserError
from human_input.common.fitting import fit
from human_input.common.network import NetworkConfig, mean_and_spread
from human_input.imitation.actions import Actions, is_choice
from human_input.imitation.demonstrations import Demonstrations, Policy
from human_input.imitation.policy import NetworkPolicy

Learner = Callable[[Demonstrations, np.random.Generator], Policy]
"""Trains a policy. `clone` is one."""

DEFAULT_NETWORK = NetworkConfig()

NO_BETTER = (
    "The clone is no better than a constant action on %s. The states may lack what the expert "
    "acts on, or it may need more labels, more steps or a lower learning_rate."
)

_USEFUL_ERROR = 0.95  # As a share of the constant action's.
_CHECKED_LABELS = 1000

_log = logging.getLogger(__name__)


def squared_loss(actions: tf.Tensor, predicted: tf.Tensor) -> tf.Tensor:
    """Returns [label] (pi(s) - a)^2 for [label, dimension]: the terms of the lecture's L(pi)."""
    return tf.reduce_sum(tf.square(predicted - actions), axis=-1)


def cross_entropy(one_hot: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Returns [label] the negative log-probability of the expert's action, for [label, action]."""
    return -tf.reduce_sum(one_hot * tf.nn.log_softmax(logits), axis=-1)


def clone(
    demonstrations: Demonstrations,
    rng: np.random.Generator,
    config: NetworkConfig = DEFAULT_NETWORK,
) -> NetworkPolicy:
    """Fits a network to the demonstrations, and logs a warning if it has learned nothing."""
    policy = fit_policy(demonstrations, rng, config)
    checked = demonstrations[:: 1 + len(demonstrations) // _CHECKED_LABELS]
    if no_better_than_constant(checked, policy(checked.states), constant_action(checked)):
        _log.warning(NO_BETTER, "its own labels")
    return policy


def fit_policy(
    demonstrations: Demonstrations, rng: np.random.Generator, config: NetworkConfig
) -> NetworkPolicy:
    """Minimises the lecture's loss, or for discrete actions the cross-entropy.

    Each dimension of a continuous action is measured in units of its spread, so that a pedal in
    per cent does not drown out steering in radians. A discrete policy chooses among the actions
    that the expert took. Images pass through convolutions first.
    """
    states, actions, space = demonstrations.states, demonstrations.actions, demonstrations.space
    if not len(states):
        raise UserError("there are no demonstrations to clone")
    shape = demonstrations.image_shape
    if is_choice(space):
        choices = np.unique(actions)
        one_hot = actions[:, None] == choices
        network = fit(cross_entropy, states, one_hot, len(choices), config, rng, shape)
        return NetworkPolicy(network, space, choices=tuple(choices.tolist()))
    flat = actions.reshape(len(actions), -1)
    mean, spread = mean_and_spread(flat)
    network = fit(squared_loss, states, (flat - mean) / spread, len(mean), config, rng, shape)
    return NetworkPolicy(network.rescaled(mean, spread), space)


def constant_action(demonstrations: Demonstrations) -> Actions:
    """Returns the best answer that ignores the state: the commonest choice, or the mean."""
    if not is_choice(demonstrations.space):
        return demonstrations.actions.mean(axis=0)
    choices, counts = np.unique(demonstrations.actions, return_counts=True)
    return choices[counts.argmax()]


def no_better_than_constant(labels: Demonstrations, predicted: Actions, constant: Actions) -> bool:
    """Compares errors on labels that vary: the share wrong, or squares in units of the spread."""
    actions = labels.actions.reshape(len(labels), -1)
    _, spread = mean_and_spread(actions)

    def error(answers: Actions) -> float:
        misses = np.reshape(answers, (-1, actions.shape[1])) - actions.astype(float)
        return float(np.mean(misses != 0 if is_choice(labels.space) else (misses / spread) ** 2))

    return bool((actions != actions[0]).any()) and error(predicted) > _USEFUL_ERROR * error(
        constant
    )

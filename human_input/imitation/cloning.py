"""Behavioural cloning: supervised learning from states to the expert's actions."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from drivecore.errors import UserError
from human_input.common.fitting import fit
from human_input.common.network import NetworkConfig, mean_and_spread
from human_input.imitation.demonstrations import Demonstrations, Policy
from human_input.imitation.policy import NetworkPolicy

Learner = Callable[[Demonstrations, np.random.Generator], Policy]
"""Trains a policy. `clone` is one."""

DEFAULT_NETWORK = NetworkConfig()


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
    """Fits a network to the demonstrations.

    Each dimension of a continuous action is measured in units of its spread, so that a pedal in
    per cent does not drown out steering in radians.
    """
    states, actions, space = demonstrations.states, demonstrations.actions, demonstrations.space
    if not len(states):
        raise UserError("there are no demonstrations to clone")
    if isinstance(space, spaces.Discrete):
        one_hot = (actions[:, None] == space.start + np.arange(space.n)).astype(np.float32)
        return NetworkPolicy(fit(cross_entropy, states, one_hot, int(space.n), config, rng), space)
    flat = actions.reshape(len(actions), -1)
    mean, spread = mean_and_spread(flat)
    network = fit(squared_loss, states, (flat - mean) / spread, len(mean), config, rng)
    return NetworkPolicy(network.rescaled(mean, spread), space)

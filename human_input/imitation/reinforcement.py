"""A learner that has only the reward, to show what an expert saves: exploration.

It is "Proximal Policy Optimization Algorithms", by Schulman and others, at its smallest.
"""

import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from gymnasium import spaces

from drivecore.arrays import BoolArray, FloatArray
from drivecore.configs import Count, Positive, Share
from drivecore.errors import UserError
from human_input.common import fitting
from human_input.common.network import NetworkConfig
from human_input.imitation.cloning import squared_loss
from human_input.imitation.demonstrations import Policy
from human_input.imitation.policy import NetworkPolicy
from human_input.imitation.simulator import Env, Simulator

_CLIP = 0.2
_BATCH_SIZE = 256


@dataclasses.dataclass(frozen=True)
class ReinforcementConfig:
    """How long the learner explores, and how it learns.

    Attributes:
        updates: Times that it drives and then learns.
        experience_per_update: Steps, over all environments of a vector one.
        exploration: The standard deviation of the noise on its actions, at the first update and
            at the last, as a share of half their range.
        discount: Of the next step's reward.
        trace_decay: The lambda of generalised advantage estimation.
        adam_steps: In each update, for the policy and for the value function.
        policy_rate: The policy's learning rate.
        value_rate: The value function's.
    """

    updates: Count = 50
    experience_per_update: Count = 2048
    exploration: tuple[Positive, Positive] = (0.3, 0.1)
    discount: Share = 0.95
    trace_decay: Share = 0.95
    adam_steps: Count = 40
    policy_rate: Positive = 0.001
    value_rate: Positive = 0.005


class Update(NamedTuple):
    """A policy without its noise, and the steps and terminated episodes that it has cost so far."""

    policy: Policy
    experience: int
    terminations: int


class _Experience(NamedTuple):
    """[step, environment, ...] records. Actions run from -1 to 1 over their range."""

    states: FloatArray
    live: BoolArray
    actions: FloatArray
    rewards: FloatArray
    terminated: BoolArray
    over: BoolArray


DEFAULT_CONFIG = ReinforcementConfig()


def clipped_surrogate(targets: tf.Tensor, means: tf.Tensor) -> tf.Tensor:
    """Returns [step] minus the paper's equation 7, for a Gaussian policy's [step, action] means.

    `targets` holds side by side the action, the old mean, the noise and the advantage.
    """
    size = means.shape[-1]
    actions, old_means, noise, advantage = tf.split(targets, [size, size, 1, 1], axis=1)
    nearer = squared_loss(actions, old_means) - squared_loss(actions, means)
    ratio = tf.exp(tf.minimum(nearer[:, None] / (2 * noise**2), 10.0))
    clipped = tf.clip_by_value(ratio, 1 - _CLIP, 1 + _CLIP)
    return -tf.minimum(ratio * advantage, clipped * advantage)[:, 0]


def reinforce(
    env: Env,
    rng: np.random.Generator,
    config: ReinforcementConfig = DEFAULT_CONFIG,
    hidden: tuple[int, ...] = (64, 64),
) -> Iterator[Update]:
    """Learns from the environment's reward alone, and yields the policy after each update.

    Raises:
        UserError: Unless actions are a `Box` with finite bounds.
    """
    simulator = Simulator(env)
    space = simulator.space
    if not (isinstance(space, spaces.Box) and space.is_bounded()):
        raise UserError(f"the reinforcement learner needs a bounded Box of actions, not {space}")
    middle, reach = (space.high + space.low).ravel() / 2, (space.high - space.low).ravel() / 2
    actor_config, critic_config = (
        NetworkConfig(hidden, config.adam_steps, _BATCH_SIZE, rate, weight_penalty=0)
        for rate in (config.policy_rate, config.value_rate)
    )
    steps = -(-config.experience_per_update // simulator.size)
    simulator.reset(rng)
    actor = critic = None
    experience = terminations = 0

    def mean_action(states: FloatArray) -> FloatArray:
        return actor(states) if actor else np.zeros((len(states), len(middle)))

    for noise in np.geomspace(*config.exploration, config.updates):
        tried = _explore(simulator, mean_action, noise, (middle, reach), steps, rng)
        states = tried.states[tried.live]
        if actor is None or critic is None:  # The first experience sets the units.
            actor = fitting.untrained(states, len(middle), actor_config, rng).rescaled(0.0, 0.0)
            critic = fitting.untrained(states, 1, critic_config, rng).rescaled(0.0, 0.0)
            return_unit = (np.abs(tried.rewards).mean() or 1.0) / max(1 - config.discount, 0.01)
        values = return_unit * critic(np.concatenate([tried.states, [simulator.states]]))[..., 0]
        advantages = _advantages(tried, values, config)[tried.live]
        returns = (values[:-1][tried.live] + advantages)[:, None] / return_unit
        critic = fitting.refit(critic, squared_loss, states, returns, critic_config, rng)
        standard = (advantages - advantages.mean()) / (advantages.std() or 1.0)
        noises = np.full(len(states), noise)
        targets = np.c_[tried.actions[tried.live], actor(states), noises, standard]
        actor = fitting.refit(actor, clipped_surrogate, states, targets, actor_config, rng)
        experience += len(states)
        terminations += int(tried.terminated.sum())
        yield Update(NetworkPolicy(actor.rescaled(middle, reach), space), experience, terminations)


def _explore(
    simulator: Simulator,
    mean_action: Callable[[FloatArray], FloatArray],
    noise: float,
    middle_and_reach: tuple[FloatArray, FloatArray],
    steps: int,
    rng: np.random.Generator,
) -> _Experience:
    (middle, reach), records = middle_and_reach, []
    shape = (simulator.size, *(simulator.space.shape or ()))
    for _ in range(steps):
        states, live = simulator.states, simulator.live
        actions = rng.normal(mean_action(states), noise)
        taken = (middle + reach * actions.clip(-1, 1)).reshape(shape)
        records.append((states, live, actions, *simulator.step(taken.astype(np.float32))))
    return _Experience(*map(np.stack, zip(*records, strict=True)))


def _advantages(tried: _Experience, values: FloatArray, config: ReinforcementConfig) -> FloatArray:
    """Returns [step, environment], from the values of every state and of the one after the last."""
    # After a time limit the next state is another episode's, so the last one stands in for it.
    following = np.where(tried.over, values[:-1], values[1:]) * ~tried.terminated
    advantages = tried.rewards + config.discount * following - values[:-1]
    carried = config.discount * config.trace_decay * ~tried.over
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += carried[step] * advantages[step + 1]
    return advantages

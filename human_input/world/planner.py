"""Chooses controls by maximising a reward over a short horizon. It is the simulated expert."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from human_input.world import batches, optimizer, rewards, roads
from human_input.world.config import PlannerConfig, WorldConfig
from human_input.world.dynamics import roll_out
from human_input.world.rewards import EXPERT_WEIGHTS, Features
from human_input.world.state import State, coast, state_from

CHUNK = 32
"""Plans are made so many at a time."""

_SWERVE = 0.35


def plan_features(config: WorldConfig, state: State, controls: tf.Tensor) -> Features[tf.Tensor]:
    """Returns [batch, step] features of [batch, step, control] plans among coasting traffic."""
    path = roads.road_from_world(config, state.road, roll_out(config, state.car, controls))
    return rewards.features(config, path, controls, coast(config, state.traffic, controls.shape[1]))


def best_plan[Context](
    config: PlannerConfig,
    reward: Callable[[Context, tf.Tensor], tf.Tensor],
    context: Context,
) -> tf.Tensor:
    """Returns [batch, step, control] the best plan found from any start, within the limits.

    Args:
        config: The horizon, the starts and the iterations.
        reward: Maps a context and [batch, step, control] plans to [batch] totals.
        context: A nest of [batch, ...] tensors.
    """
    example = tf.nest.flatten(context)[0]
    guesses = np.zeros((config.starts, config.horizon_steps, 2))
    swerve = _SWERVE * np.cos(np.linspace(0, np.pi, config.horizon_steps))
    guesses[..., 0] = np.outer([0, 1, -1][: config.starts], swerve)
    start = tf.tile(tf.constant(guesses, example.dtype), [tf.shape(example)[0], 1, 1])
    repeated = tf.nest.map_structure(lambda rows: tf.repeat(rows, config.starts, axis=0), context)
    plans, values = optimizer.maximize(
        lambda plan: reward(repeated, plan) - rewards.barrier(plan), start, config.iterations
    )
    best = tf.argmax(tf.reshape(values, [-1, config.starts]), axis=1)
    plans = tf.gather(tf.reshape(plans, [-1, *guesses.shape]), best, batch_dims=1)
    return tf.clip_by_value(plans, -1.0, 1.0)


class Planner:
    """A policy that plans afresh from each observation. The same input gives the same control."""

    def __init__(
        self,
        world: WorldConfig | None = None,
        config: PlannerConfig | None = None,
        weights: Sequence[float] | FloatArray = EXPERT_WEIGHTS,
    ) -> None:
        """Takes [feature] weights, or [batch, feature] for a reward of its own in each world."""
        self.weights = np.asarray(weights, np.float32)
        self.world, self.config = world or WorldConfig(), config or PlannerConfig()

    def plan(self, observations: FloatArray) -> FloatArray:
        """Maps [batch, observation] to [batch, step, (steering, acceleration)]."""
        shape = (len(observations), len(EXPERT_WEIGHTS))
        plan = _compile(self.world, self.config, 1 if len(observations) == 1 else CHUNK)
        return plan(np.asarray(observations), np.broadcast_to(self.weights, shape))

    def __call__(self, observations: FloatArray) -> FloatArray:
        """Maps [..., observation] to [..., (steering, acceleration)]: each plan's first control."""
        *batch, size = np.shape(observations)
        return self.plan(np.reshape(observations, (-1, size)))[:, 0].reshape(*batch, 2)


@functools.cache
def _compile(world: WorldConfig, config: PlannerConfig, chunk: int) -> Callable[..., FloatArray]:
    def total(context: tuple[State, tf.Tensor], controls: tf.Tensor) -> tf.Tensor:
        state, weights = context
        return tf.reduce_sum(rewards.weigh(plan_features(world, state, controls), weights), axis=1)

    def plan(observations: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        return best_plan(config, total, (state_from(world, observations), weights))

    return batches.compiled(plan, chunk)

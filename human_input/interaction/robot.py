"""The robot: what it wants, and how it plans against any predictor of the human."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from human_input.interaction.config import GameConfig
from human_input.interaction.human import Pair
from human_input.world import batches, rewards
from human_input.world.dynamics import Cars, roll_out
from human_input.world.planner import CHUNK, best_plan
from human_input.world.rewards import EXPERT_WEIGHTS

_WEIGHTS = EXPERT_WEIGHTS._replace(road=0.0, speed=0.0)
_GOAL_LANE_WEIGHT = 1.0


class Goal(NamedTuple):
    """What the robot wants, besides driving safely and smoothly. Scalars, or [batch].

    Attributes:
        lane_m: The offset to drive at.
        speed_mps: The speed to drive at.
        slowing: Weight on the square of the human's speed above that one.
    """

    lane_m: Any
    speed_mps: Any
    slowing: Any


MERGE = Goal(lane_m=1.8, speed_mps=20.0, slowing=0.0)
"""Get into the human's lane without losing speed."""

SLOW_THE_HUMAN = Goal(lane_m=1.8, speed_mps=14.0, slowing=0.1)
"""Get into the human's lane and bring both cars down to a lower speed."""


class Predictor(NamedTuple):
    """A model of the human.

    Attributes:
        function: Maps (game, parameters, [batch] pair, [batch, step, control] robot's plan) to
            the human's [batch, step] path, in differentiable TensorFlow operations.
        parameters: A nest of arrays. New values of the same shapes need no new compilation.
    """

    function: Callable[[GameConfig, Any, Pair, tf.Tensor], Cars]
    parameters: Any = ()


def cost(game: GameConfig, goal: Goal, start: Cars, plan: tf.Tensor, human_path: Cars) -> tf.Tensor:
    """Returns [batch] minus the robot's reward, a mean over the steps. It is 0 at the very best."""
    path = roll_out(game.world, start, plan)
    amounts = rewards.features(game.world, path, plan, batches.take(human_path, np.s_[:, None]))
    lane_m, speed_mps, slowing = batches.take(goal, np.s_[:, None])
    costs = _WEIGHTS.lane - rewards.weigh(amounts, _WEIGHTS)
    costs += _GOAL_LANE_WEIGHT * tf.square(path.y_m - lane_m)
    costs -= EXPERT_WEIGHTS.speed * tf.square(path.speed_mps - speed_mps)
    costs += slowing * tf.square(tf.nn.relu(human_path.speed_mps - speed_mps))
    return tf.reduce_mean(costs, axis=1)


def cost_to_go(game: GameConfig, goal: Goal, start: Cars, plan: tf.Tensor) -> tf.Tensor:
    """Returns [batch] an estimate of what a plan leaves for later: the rest of the lane change."""
    end_m = roll_out(game.world, start, plan).y_m[:, -1]
    return game.steps_to_go * _GOAL_LANE_WEIGHT * tf.square(end_m - goal.lane_m)


def for_each(goal: Goal, pair: Pair) -> Goal:
    """Returns the goal with a value for each of a batch of pairs."""
    return Goal(*(np.broadcast_to(value, batches.size(pair)) for value in goal))


def plan(game: GameConfig, predictor: Predictor, goal: Goal, pair: Pair) -> FloatArray:
    """Returns the [batch, step, control] plans that are best if the predictor is right."""
    planner = _compile_planner(game, predictor.function)
    return planner(pair, for_each(goal, pair), parameters=predictor.parameters)


def predict(game: GameConfig, predictor: Predictor, pair: Pair, plans: FloatArray) -> Cars:
    """Returns the [batch, step] path that the predictor expects of the human."""
    return _compile_predictor(game, predictor.function)(
        pair, plans, parameters=predictor.parameters
    )


@functools.cache
def _compile_planner(game: GameConfig, function: Callable[..., Cars]) -> Callable[..., FloatArray]:
    def best(pair: Pair, goal: Goal, *, parameters: Any) -> tf.Tensor:
        def reward(context: tuple[Pair, Goal], plans: tf.Tensor) -> tf.Tensor:
            pair, goal = context
            human_path = function(game, parameters, pair, plans)
            now = game.horizon_steps * cost(game, goal, pair.robot, plans, human_path)
            return -now - cost_to_go(game, goal, pair.robot, plans)

        return best_plan(game.planner, reward, (pair, goal))

    return batches.compiled(best, CHUNK)


@functools.cache
def _compile_predictor(game: GameConfig, function: Callable[..., Cars]) -> Callable[..., Cars]:
    return batches.compiled(lambda *rows, parameters: function(game, parameters, *rows), CHUNK)

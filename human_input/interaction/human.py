"""A driver who answers the robot's plan with the best plan of their own (Sadigh et al., 2016)."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from human_input.interaction.config import GameConfig
from human_input.world import batches, optimizer, rewards
from human_input.world.derivatives import gradients_and_hessians
from human_input.world.dynamics import Cars, roll_out
from human_input.world.rewards import EXPERT_WEIGHTS, Features

NO_BLIND_SPOT = np.array(-1e9)

_ONLY_CARS = np.array([name == "cars" for name in Features._fields], float)


class Pair(NamedTuple):
    """[batch] states of the two cars."""

    robot: Cars
    human: Cars


class Mind(NamedTuple):
    """What a driver wants and sees.

    Attributes:
        weights: [feature] of the reward.
        blind_spot_m: A robot in the other lane is overlooked for an exchange, unless it starts
            this far ahead. No weights can express that.
    """

    weights: FloatArray = np.array(EXPERT_WEIGHTS)
    blind_spot_m: FloatArray = NO_BLIND_SPOT


class View(NamedTuple):
    """All that the human's choice depends on: [batch] own state, [batch, step] robot, weights."""

    start: Cars
    robot_path: Cars
    weights: tf.Tensor


def features(
    game: GameConfig, start: Cars, robot_path: Cars, plan: tf.Tensor
) -> Features[tf.Tensor]:
    """Returns [batch, step] features of the human's plan, beside the robot's [batch, step] path."""
    path = roll_out(game.world, start, plan)
    return rewards.features(game.world, path, plan, batches.take(robot_path, np.s_[:, None]))


def view_of(game: GameConfig, mind: Mind, pair: Pair, robot_plan: tf.Tensor) -> View:
    """Returns what the human makes of the robot's plan."""
    in_other_lane = tf.abs(pair.robot.y_m - pair.human.y_m) > game.world.lane_width_m / 2
    overlooked = in_other_lane & (pair.robot.x_m - pair.human.x_m < mind.blind_spot_m)
    weights = (1 - tf.cast(overlooked, robot_plan.dtype)[:, None] * _ONLY_CARS) * mind.weights
    return View(pair.human, roll_out(game.world, pair.robot, robot_plan), weights)


def best_response(game: GameConfig, view: View) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the human's best [batch, step, control] plan, and its reward's Hessian there.

    The plan is differentiable in the view, and so in the robot's plan, without differentiating
    the search. At the optimum the reward's gradient g is zero, whatever the view, so

        d plan = -H^-1 (dg / d view) d view.

    A Newton step from the optimum, of length zero and with H held fixed, has just that derivative.
    """

    def total(view: View, plan: tf.Tensor) -> tf.Tensor:
        amounts = features(game, view.start, view.robot_path, plan)
        return tf.reduce_sum(rewards.weigh(amounts, view.weights), axis=1) - rewards.barrier(plan)

    fixed = tf.nest.map_structure(tf.stop_gradient, view)
    straight_on = tf.zeros_like(tf.stack([fixed.robot_path.x_m] * 2, axis=-1))
    plan, _ = optimizer.maximize(lambda plan: total(fixed, plan), straight_on, game.iterations)
    hessian = gradients_and_hessians(lambda *both: [total(*both)], fixed, plan)[1][:, 0]

    with tf.GradientTape() as tape:
        tape.watch(plan)
        value = total(view, plan)
    slope = tf.reshape(tape.gradient(value, plan), [-1, hessian.shape[-1], 1])
    step = tf.reduce_sum(_inverse(-hessian) * (slope - tf.stop_gradient(slope)), axis=1)
    return plan + tf.reshape(step, tf.shape(plan)), hessian


def _inverse(matrices: tf.Tensor) -> tf.Tensor:
    """Inverts [batch, n, n] positive definite matrices, and gives zero for any other.

    Gauss-Jordan sweeps are elementwise, which XLA runs far faster than its own tiny solves.
    """
    size = matrices.shape[-1]

    def sweep(k: tf.Tensor, swept: tf.Tensor, definite: tf.Tensor) -> tuple[tf.Tensor, ...]:
        unit = tf.one_hot(k, size, dtype=matrices.dtype)
        row = tf.gather(swept, k, axis=1)
        pivot = tf.gather(row, k, axis=1)[:, None, None]
        row -= unit
        swept -= row[:, :, None] * row[:, None] / pivot + 2 * unit[:, None] * unit
        return k + 1, swept, definite & (pivot > 0)

    first = (0, matrices, tf.ones_like(matrices[:, :1, :1], tf.bool))
    _, swept, definite = tf.while_loop(lambda k, *_: k < size, sweep, first)
    return tf.stop_gradient(tf.where(definite, -swept, tf.zeros_like(swept)))

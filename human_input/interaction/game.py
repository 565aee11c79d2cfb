"""Plays the robot against the simulated human."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from drivecore.arrays import BoolArray, FloatArray
from human_input.interaction import human, robot
from human_input.interaction.config import GameConfig
from human_input.interaction.human import Mind, Pair
from human_input.interaction.robot import Goal, Predictor
from human_input.world import batches, roads
from human_input.world.derivatives import noisy_choice
from human_input.world.dynamics import Cars, roll_out
from human_input.world.planner import CHUNK

_START_GAP_M = (-2.0, 14.0)
_START_SPEED_MPS = (17.0, 21.0)
_EXPLORATION = np.array([0.05, 0.15])


class Exchanges(NamedTuple):
    """Samples of interaction: [batch] starts, and both [batch, step, control] plans."""

    start: Pair
    robot_plan: FloatArray
    human_plan: FloatArray


class Played(NamedTuple):
    """[episode, exchange] records.

    Attributes:
        exchanges: What a learner may see.
        paths: [episode, exchange, step] of both cars.
        cost: The robot's.
        crashed: Whether the cars overlapped at some step. They drive on.
    """

    exchanges: Exchanges
    paths: Pair
    cost: FloatArray
    crashed: BoolArray


def random_pairs(game: GameConfig, rng: np.random.Generator, count: int) -> Pair:
    """Draws starts with the robot in the right lane, beside the human or a little ahead."""

    def cars(x_m: FloatArray, lane_m: float) -> Cars:
        y_m, heading_rad = rng.normal(lane_m, 0.2, count), rng.normal(0, 0.01, count)
        return Cars(x_m, y_m, heading_rad, rng.uniform(*_START_SPEED_MPS, count))

    right_m, left_m = game.world.lane_centres_m
    return Pair(cars(rng.uniform(*_START_GAP_M, count), right_m), cars(np.zeros(count), left_m))


def play(
    game: GameConfig,
    predictor: Predictor,
    goal: Goal,
    mind: Mind,
    episodes: int,
    rng: np.random.Generator,
    *,
    explore: bool = False,
) -> Played:
    """Plays episodes from random starts. To `explore`, the robot adds noise to its plans."""
    respond, drive = _compile(game)
    pair, records = random_pairs(game, rng, episodes), []
    for _ in range(game.exchanges):
        robot_plan = robot.plan(game, predictor, goal, pair)
        if explore:
            robot_plan = np.clip(rng.normal(robot_plan, _EXPLORATION), -1, 1)
        best, hessians = respond(pair, robot_plan, mind=mind)
        human_plan = noisy_choice(best, hessians, game.temperature, rng)
        exchanges = Exchanges(pair, robot_plan, human_plan)
        records.append(Played(exchanges, *drive(exchanges, robot.for_each(goal, pair))))
        pair = batches.take(records[-1].paths, np.s_[:, -1])
    return batches.stack(records)


def flatten(exchanges: Exchanges) -> Exchanges:
    """Turns [episode, exchange] into one batch, episode by episode."""
    return tf.nest.map_structure(lambda values: values.reshape(-1, *values.shape[2:]), exchanges)


@functools.cache
def _compile(game: GameConfig) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def respond(pair: Pair, robot_plan: tf.Tensor, *, mind: Mind) -> tuple[tf.Tensor, tf.Tensor]:
        return human.best_response(game, human.view_of(game, mind, pair, robot_plan))

    def drive(exchanges: Exchanges, goal: Goal) -> tuple[Pair, tf.Tensor, tf.Tensor]:
        start, *plans = exchanges
        paths = Pair(*(roll_out(game.world, *both) for both in zip(start, plans, strict=True)))
        cost = robot.cost(game, goal, start.robot, exchanges.robot_plan, paths.human)
        return paths, cost, tf.reduce_any(roads.overlap(*paths), axis=1)

    return batches.compiled(respond, CHUNK), batches.compiled(drive, CHUNK)

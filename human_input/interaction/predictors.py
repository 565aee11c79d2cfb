"""Models of the human: none, two networks, and theory of mind."""

from typing import Any

import numpy as np
import tensorflow as tf

from human_input.common import fitting
from human_input.common.network import NetworkConfig, forward, mean_and_spread
from human_input.interaction import human
from human_input.interaction.config import GameConfig
from human_input.interaction.game import Exchanges
from human_input.interaction.human import Mind, Pair
from human_input.interaction.robot import Predictor
from human_input.irl import cioc
from human_input.world.dynamics import Cars, roll_out
from human_input.world.state import coast


def constant_velocity() -> Predictor:
    """Expects the human to keep lane and speed."""
    return Predictor(_coasting_path)


def best_responder(mind: Mind) -> Predictor:
    """Expects the best response of this mind. With the true one, planning is at its ceiling."""
    return Predictor(_responding_path, mind)


def fit_theory_of_mind(game: GameConfig, data: Exchanges) -> Predictor:
    """Learns the human's reward by inverse RL, and expects its best response."""

    def features(context: tuple[Pair, tf.Tensor], plan: tf.Tensor) -> Any:
        pair, robot_plan = context
        return human.features(game, pair.human, roll_out(game.world, pair.robot, robot_plan), plan)

    reward = cioc.fit(cioc.expand(features, (data.start, data.robot_plan), data.human_plan))
    return best_responder(Mind(reward.planning_weights))


def fit_network(
    game: GameConfig,
    data: Exchanges,
    config: NetworkConfig,
    rng: np.random.Generator,
    *,
    conditional: bool = True,
) -> Predictor:
    """Learns how the human's path departs from constant velocity, by least squares.

    The black box is `conditional`: it sees the robot's plan. Otherwise it sees only the state.
    """
    pair, robot_plan, human_plan = tf.nest.map_structure(np.float32, data)
    inputs = (_state_and_plan(game, pair, robot_plan) if conditional else _state(pair)).numpy()
    path, steady = (
        roll_out(game.world, pair.human, human_plan),
        _coasting_path(game, (), pair, robot_plan),
    )
    departures = np.concatenate(np.subtract(path, steady), axis=1)
    mean, spread = mean_and_spread(departures)
    targets = (departures - mean) / spread
    network = fitting.fit(_squared_error, inputs, targets, len(mean), config, rng).rescaled(
        mean, spread
    )
    function = _conditional_path if conditional else _unconditional_path
    return Predictor(function, (network.mean, network.spread, network.layers))


def _coasting_path(game: GameConfig, _: Any, pair: Pair, robot_plan: tf.Tensor) -> Cars:
    return coast(
        game.world, tf.nest.map_structure(tf.convert_to_tensor, pair.human), game.horizon_steps
    )


def _responding_path(game: GameConfig, mind: Mind, pair: Pair, robot_plan: tf.Tensor) -> Cars:
    plan, _ = human.best_response(game, human.view_of(game, mind, pair, robot_plan))
    return roll_out(game.world, pair.human, plan)


def _conditional_path(game: GameConfig, network: Any, pair: Pair, robot_plan: tf.Tensor) -> Cars:
    return _network_path(game, network, pair, _state_and_plan(game, pair, robot_plan))


def _unconditional_path(game: GameConfig, network: Any, pair: Pair, robot_plan: tf.Tensor) -> Cars:
    return _network_path(game, network, pair, _state(pair))


def _network_path(game: GameConfig, network: Any, pair: Pair, inputs: tf.Tensor) -> Cars:
    mean, spread, layers = network
    departures = tf.split(
        forward(layers, (inputs - mean) / spread, tf.nn.relu), len(Cars._fields), 1
    )
    return Cars(*map(tf.add, coast(game.world, pair.human, game.horizon_steps), departures))


def _state(pair: Pair) -> tf.Tensor:
    return tf.stack([pair.robot.x_m - pair.human.x_m, *pair.robot[1:], *pair.human[1:]], axis=1)


def _state_and_plan(game: GameConfig, pair: Pair, robot_plan: tf.Tensor) -> tf.Tensor:
    """Gives the plan as the path that it makes past the human, which is easier to learn from."""
    path = roll_out(game.world, pair.robot, robot_plan)
    steady = _coasting_path(game, (), pair, robot_plan)
    return tf.concat([_state(pair), path.x_m - steady.x_m, path.y_m - steady.y_m], axis=1)


def _squared_error(targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(targets - outputs), axis=-1)

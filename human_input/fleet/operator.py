"""The simulated operator of the driving world: what it prefers, and how noisily it chooses."""

import dataclasses

import numpy as np
import tensorflow as tf
from scipy import optimize, special

from drivecore.arrays import BoolArray, FloatArray
from drivecore.configs import Positive, Share
from drivecore.errors import UserError
from human_input.world import batches, roads
from human_input.world.config import CAR_LENGTH_M, CAR_WIDTH_M, WorldConfig
from human_input.world.state import state_from

_ALONG_THE_ROAD = 0.25  # Four metres of gap feel like one to the side.


@dataclasses.dataclass(frozen=True)
class OperatorConfig:
    """The simulated operator. It drives as the world's planner does.

    Attributes:
        reaction_s: A car that fails sooner than this is past help.
        look_ahead_s: Trouble later than this is not yet seen.
        first_choice_share: How often it takes its true first choice in the small fleet.
    """

    reaction_s: Positive = 0.5
    look_ahead_s: Positive = 2.0
    first_choice_share: Share = 0.75


class Urgency:
    """The operator's true preference, as a scorer: trouble ahead, with room left to avert it.

    A car's clearance is its distance to the road's edge or the nearest car, if it holds its speed
    and its angle to the road. Urgency, in metres, is the lesser of two things: how far below zero
    the clearance falls within `look_ahead_s`, and how far above zero it is after `reaction_s`.
    """

    def __init__(self, world: WorldConfig, config: OperatorConfig) -> None:
        self._world = world
        self._time_s = np.linspace(config.reaction_s, config.look_ahead_s, 4, dtype=np.float32)
        self._compiled = batches.compiled(self._urgency_m, chunk=2048)

    def __call__(self, states: FloatArray) -> FloatArray:
        """Maps [..., observation] to [...]."""
        return self._compiled(states.reshape(-1, states.shape[-1])).reshape(states.shape[:-1])

    def needs_help(self, states: FloatArray) -> BoolArray:
        """Returns [...] whether a car is on course to fail, but not before one can react."""
        return self(states) > 0

    def _urgency_m(self, observations: tf.Tensor) -> tf.Tensor:
        state = state_from(self._world, observations)
        car, traffic = roads.road_from_world(self._world, state.road, state.car), state.traffic
        travel_m = car.speed_mps[:, None] * self._time_s
        x_m = travel_m * tf.cos(car.heading_rad[:, None])
        y_m = travel_m * tf.sin(car.heading_rad[:, None]) + car.y_m[:, None]
        ahead_m = traffic.x_m[..., None] + traffic.speed_mps[..., None] * self._time_s
        along_m = tf.abs(ahead_m - x_m[:, None]) - CAR_LENGTH_M
        across_m = tf.abs(traffic.y_m[..., None] - y_m[:, None]) - CAR_WIDTH_M
        to_cars_m = tf.maximum(_ALONG_THE_ROAD * along_m, across_m)
        to_edge_m = self._world.half_width_m - tf.abs(y_m[:, None])
        clearance_m = tf.reduce_min(tf.concat([to_cars_m, to_edge_m], axis=1), axis=1)
        return tf.minimum(-tf.reduce_min(clearance_m, axis=1), clearance_m[:, 0])


def temperature_for(first_choice_share: float, scores: FloatArray) -> float:
    """Returns the noise at which a Luce chooser takes its first choice so often.

    Args:
        first_choice_share: Between chance and 1.
        scores: [choice, robot] the true preference in typical fleets.
    """

    def excess(log_temperature: float) -> float:
        probabilities = special.softmax(scores / np.exp(log_temperature), axis=1)
        return float(probabilities.max(axis=1).mean() - first_choice_share)

    if not excess(-20) > 0 > excess(20):
        raise UserError(
            f"no noise makes an operator take its first choice of {scores.shape[1]} robots "
            f"{first_choice_share:.0%} of the time"
        )
    return float(np.exp(optimize.brentq(excess, -20, 20)))

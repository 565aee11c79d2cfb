"""The reward: a weighted sum of features of each step."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from drivecore.arrays import FloatArray
from human_input.world.config import WorldConfig
from human_input.world.dynamics import Cars

CAR_SIGMA_ALONG_M = 8.0
CAR_SIGMA_ACROSS_M = 1.5
_BARRIER = 100.0


class Features[Value](NamedTuple):
    """A value for each feature: its amount, or its weight. Amounts are never negative.

    Attributes:
        lane: Gaussians on the lane centres, with a sigma of a quarter lane.
        fence: The same on lines half a lane outside the road. It stays at 1 beyond them.
        road: A Gaussian on the centre line, with a sigma of five lanes.
        speed: Squared difference from the target speed.
        cars: Gaussians on the other cars, long along the road and narrow across it.
        heading: Squared angle to the road.
        steering: Squared control.
        acceleration: Squared control.
    """

    lane: Value
    fence: Value
    road: Value
    speed: Value
    cars: Value
    heading: Value
    steering: Value
    acceleration: Value


EXPERT_WEIGHTS = Features(
    lane=1.0,
    fence=-50.0,
    road=10.0,
    speed=-0.06,
    cars=-20.0,
    heading=-30.0,
    steering=-3.0,
    acceleration=-2.0,
)


def gaussian(distance: tf.Tensor, sigma: float) -> tf.Tensor:
    """Returns a bell of height 1."""
    return tf.exp(-0.5 / sigma**2 * distance * distance)


def features(
    config: WorldConfig, path: Cars, controls: tf.Tensor, others: Cars
) -> Features[tf.Tensor]:
    """Returns [batch, step] amounts of each feature.

    Args:
        config: The road's lanes and the target speed.
        path: [batch, step] states after each control, in the road's frame.
        controls: [batch, step, (steering, acceleration)].
        others: [batch, car, step] in the road's frame.
    """
    width_m = config.lane_width_m
    to_fence_m = tf.nn.relu(config.half_width_m + width_m / 2 - tf.abs(path.y_m))
    along = (path.x_m[:, None] - others.x_m) / CAR_SIGMA_ALONG_M
    across = (path.y_m[:, None] - others.y_m) / CAR_SIGMA_ACROSS_M
    steering, acceleration = tf.unstack(controls, axis=-1)
    return Features(
        lane=sum(gaussian(path.y_m - y_m, width_m / 4) for y_m in config.lane_centres_m.tolist()),
        fence=gaussian(to_fence_m, width_m / 4),
        road=gaussian(path.y_m, 5 * width_m),
        speed=tf.square(path.speed_mps - config.target_speed_mps),
        cars=tf.reduce_sum(tf.exp(-0.5 * (along * along + across * across)), axis=1),
        heading=tf.square(path.heading_rad),
        steering=tf.square(steering),
        acceleration=tf.square(acceleration),
    )


def weigh(amounts: Sequence[tf.Tensor], weights: Sequence[float] | tf.Tensor) -> tf.Tensor:
    """Returns [batch, step] rewards, for [feature] or [batch, feature] weights."""
    columns = tf.unstack(tf.convert_to_tensor(weights, amounts[0].dtype), len(amounts), axis=-1)
    return sum(amount * weight[..., None] for amount, weight in zip(amounts, columns, strict=True))


def cost(reward: FloatArray) -> FloatArray:
    """Returns how far the expert's reward of a step is below that of an empty, straight road."""
    return EXPERT_WEIGHTS.lane + EXPERT_WEIGHTS.road - reward


def barrier(controls: tf.Tensor) -> tf.Tensor:
    """Returns [batch] a cost for [batch, step, control] values beyond 1, of either control."""
    return _BARRIER * tf.reduce_sum(tf.square(tf.nn.relu(tf.abs(controls) - 1)), axis=[1, 2])

"""How a car moves."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from human_input.world.config import WorldConfig


class Cars(NamedTuple):
    """States of cars. All four arrays have one shape, such as [batch] or [batch, step]."""

    x_m: tf.Tensor
    y_m: tf.Tensor
    heading_rad: tf.Tensor
    speed_mps: tf.Tensor


def roll_out(config: WorldConfig, start: Cars, controls: tf.Tensor) -> Cars:
    """Takes Euler steps of x' = v cos h, y' = v sin h, h' = v u1, v' = u2 - f v.

    Speed depends on the controls alone, heading on speed, and position on both. So each is a
    running sum of what is already known, and a whole plan needs no loop over its steps.

    Args:
        config: Gives the step, the friction and the controls' scales.
        start: [batch].
        controls: [batch, step, (steering, acceleration)], where 1 is full scale.

    Returns:
        [batch, step] the state after each control.
    """
    steering, throttle = tf.unstack(controls, axis=-1)
    steps = np.arange(controls.shape[-2])
    lag = steps - steps[:, None]
    kept = 1 - config.friction_per_s * config.step_s

    def running_sum(first: tf.Tensor, changes: tf.Tensor, decay: float = 1.0) -> tf.Tensor:
        weights = tf.constant(np.triu(decay ** np.abs(lag)), controls.dtype)
        return (
            first[:, None] * tf.constant(decay ** (steps + 1), controls.dtype) + changes @ weights
        )

    def before(first: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
        return tf.concat([first[:, None], after[:, :-1]], axis=1)

    gain_mps = throttle * (config.full_acceleration_mps2 * config.step_s)
    speed_mps = running_sum(start.speed_mps, gain_mps, kept)
    travel_m = before(start.speed_mps, speed_mps) * config.step_s
    heading_rad = running_sum(start.heading_rad, travel_m * steering * config.full_steering_per_m)
    course_rad = before(start.heading_rad, heading_rad)
    return Cars(
        running_sum(start.x_m, travel_m * tf.cos(course_rad)),
        running_sum(start.y_m, travel_m * tf.sin(course_rad)),
        heading_rad,
        speed_mps,
    )


def move(config: WorldConfig, cars: Cars, control: tf.Tensor) -> Cars:
    """Returns [batch] cars one [batch, (steering, acceleration)] control later."""
    return Cars(*(values[:, 0] for values in roll_out(config, cars, control[:, None])))

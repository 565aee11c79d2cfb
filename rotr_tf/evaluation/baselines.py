"""Forecasts from physics alone."""

import numpy as np

from drivecore.arrays import FloatArray
from rotr_tf.forecasts import Modes

ACCELERATIONS_MPS2 = (0.0, -0.5, 0.5, -1.3, 1.1, -3.0)


def constant_velocity(velocity: FloatArray, t_s: FloatArray) -> Modes:
    """Extrapolates [batch, xy] velocities to [step] times: the paper's Linear baseline."""
    return Modes(velocity[:, None, None] * t_s[:, None], np.ones((len(velocity), 1)))


def constant_acceleration(velocity: FloatArray, t_s: FloatArray) -> Modes:
    """Goes straight on under six steady accelerations, equally likely, and stops at rest."""
    speed = np.linalg.norm(velocity, axis=-1)[:, None, None]
    acceleration = np.array(ACCELERATIONS_MPS2)[:, None]
    moving_s = np.minimum(
        t_s, np.where(acceleration < 0, speed, np.inf) / np.abs(acceleration).clip(1e-9)
    )
    distance = speed * moving_s + 0.5 * acceleration * moving_s**2
    # A target exactly at rest sets off along its frame's x axis.
    direction = np.where(speed[:, 0] > 0, velocity / speed[:, 0].clip(1e-12), [1.0, 0.0])
    probability = np.full((len(velocity), len(ACCELERATIONS_MPS2)), 1 / len(ACCELERATIONS_MPS2))
    return Modes(distance[..., None] * direction[:, None, None], probability)


BASELINES = {"constant velocity": constant_velocity, "fan": constant_acceleration}
"""By their keys in `metrics.json`."""

"""The reward of a recorded driver: features of a point mass in the frame of its lane.

The world's steering control is undefined at a standstill, which real traffic reaches. So the
controls here are the accelerations across and along the lane.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from drivecore.arrays import FloatArray
from human_input.world import batches, rewards
from human_input.world.config import PlannerConfig
from human_input.world.planner import CHUNK, best_plan

STEP_S = 0.5
HISTORY_STEPS = 2

_FULL_ACCELERATION_MPS2 = 5.0
_HALF_LANE_M = 1.8
_FOLLOWING_M = 30.0
_FLOW_M = (40.0, 4.0)


class Situation(NamedTuple):
    """What a driver knows at the present. Pairs are (along, left) in the frame of the lane.

    Attributes:
        place_m: The pair now.
        velocity_mps: The pair over the last step.
        acceleration_mps2: The pair's change from the step before.
        latest_speed_mps: Along the lane, over the last tenth of a second.
        leader_gap_m: From bumper to bumper, to the nearest road user ahead in the lane.
        leader_speed_mps: That road user's.
        leader_share: 1 for a leader at the bumper, falling to 0 for none.
        flow_speed_mps: Mean speed ahead, in this lane and those beside it.
        flow_share: 1 for dense traffic ahead, falling to 0 for none.
    """

    place_m: FloatArray
    velocity_mps: FloatArray
    acceleration_mps2: FloatArray
    latest_speed_mps: FloatArray
    leader_gap_m: FloatArray
    leader_speed_mps: FloatArray
    leader_share: FloatArray
    flow_speed_mps: FloatArray
    flow_share: FloatArray


class DriverFeatures(NamedTuple):
    """[batch, step] amounts. All but `progress` and `closing` are squares.

    Attributes:
        acceleration: Along the lane.
        jerk: Its change, starting from the acceleration last seen.
        carry_on: The first step's difference from the latest speed.
        speed_change: Since the present.
        progress: Speed.
        closing: Speed, times the leader's share.
        leader_speed: Difference from the leader's speed, times the leader's share.
        flow_speed: Difference from the speed of the traffic ahead, times its share.
        gap: Grows as the time gap to the leader closes.
        offset: From the lane's centre.
        drift: Speed across the lane.
        swerve: Acceleration across the lane.
    """

    acceleration: tf.Tensor
    jerk: tf.Tensor
    carry_on: tf.Tensor
    speed_change: tf.Tensor
    progress: tf.Tensor
    closing: tf.Tensor
    leader_speed: tf.Tensor
    flow_speed: tf.Tensor
    gap: tf.Tensor
    offset: tf.Tensor
    drift: tf.Tensor
    swerve: tf.Tensor


def situation(
    history: FloatArray, latest_speed_mps: float, others: FloatArray, clearance_m: FloatArray
) -> Situation:
    """Sums up one moment.

    Args:
        history: [step, (along, left)] of the driver, ending now at along = 0.
        latest_speed_mps: The driver's.
        others: [other, step, (along, left)] a step ago and now.
        clearance_m: [other] distance between middles at which bumpers touch.
    """
    before, velocity = np.diff(history[-3:], axis=0) / STEP_S
    ahead_m, left_m = others[:, 1].T
    speed_mps = (others[:, 1, 0] - others[:, 0, 0]) / STEP_S
    relevant = (ahead_m > 0) & (speed_mps > -1.0)
    in_lane = relevant & (np.abs(left_m - history[-1, 1]) < _HALF_LANE_M)
    gaps_m = np.append(np.where(in_lane, np.maximum(ahead_m - clearance_m, 0), np.inf), 1e3)
    leader = gaps_m.argmin()
    weights = relevant * np.exp(-0.5 * ((ahead_m / _FLOW_M[0]) ** 2 + (left_m / _FLOW_M[1]) ** 2))
    return Situation(
        history[-1],
        velocity,
        (velocity - before) / STEP_S,
        np.asarray(latest_speed_mps),
        gaps_m[leader],
        np.append(speed_mps, velocity[0])[leader],
        np.exp(-gaps_m[leader] / _FOLLOWING_M),
        weights @ speed_mps / max(weights.sum(), 1e-9),
        1 - np.exp(-weights.sum()),
    )


def controls_of(start: Situation, future: FloatArray) -> FloatArray:
    """Returns the [batch, step, (left, along)] controls that reproduce [batch, step] places."""
    velocity = np.diff(future, axis=1, prepend=start.place_m[:, None]) / STEP_S
    acceleration = np.diff(velocity, axis=1, prepend=start.velocity_mps[:, None]) / STEP_S
    return acceleration[..., ::-1] / _FULL_ACCELERATION_MPS2


def roll_out(start: Situation, controls: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns [batch, step, (along, left)] places, velocities and accelerations."""
    acceleration = controls[..., ::-1] * _FULL_ACCELERATION_MPS2
    velocity = start.velocity_mps[:, None] + STEP_S * tf.cumsum(acceleration, axis=1)
    return start.place_m[:, None] + STEP_S * tf.cumsum(velocity, axis=1), velocity, acceleration


def features(start: Situation, controls: tf.Tensor) -> DriverFeatures:
    """Measures plans, with the leader taken to keep its speed."""
    (along_m, left_m), (speed, drift), (push, swerve) = (
        tf.unstack(pairs, axis=-1) for pairs in roll_out(start, controls)
    )
    now = batches.take(start, (slice(None), None))
    time_s = STEP_S * tf.range(1, controls.shape[1] + 1, dtype=controls.dtype)
    gap_m = now.leader_gap_m + now.leader_speed_mps * time_s - along_m
    first_speed = now.velocity_mps[..., 0]
    return DriverFeatures(
        acceleration=push**2,
        jerk=(push - tf.concat([now.acceleration_mps2[..., 0], push[:, :-1]], axis=1)) ** 2,
        carry_on=tf.cast(time_s == STEP_S, controls.dtype) * (speed - now.latest_speed_mps) ** 2,
        speed_change=(speed - first_speed) ** 2,
        progress=speed,
        closing=now.leader_share * speed,
        leader_speed=now.leader_share * (speed - now.leader_speed_mps) ** 2,
        flow_speed=now.flow_share * (speed - now.flow_speed_mps) ** 2,
        gap=tf.nn.softplus(2 - 2 * gap_m / (tf.abs(first_speed) + 2)) ** 2,
        offset=left_m**2,
        drift=drift**2,
        swerve=swerve**2,
    )


def predict(start: Situation, weights: FloatArray, horizon_steps: int) -> FloatArray:
    """Returns [batch, step, (along, left)] the best plans' places. A car that stops stays."""
    places = _best_places(start, weights=weights, horizon_steps=horizon_steps).astype(np.float64)
    places[..., 0] = np.maximum.accumulate(np.maximum(places[..., 0], 0), axis=1)
    return places


def _plan(start: Situation, *, weights: tf.Tensor, horizon_steps: int) -> tf.Tensor:
    def total(start: Situation, controls: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(rewards.weigh(features(start, controls), weights), axis=1)

    config = PlannerConfig(horizon_steps, iterations=60, starts=1)
    return roll_out(start, best_plan(config, total, start))[0]


_best_places = batches.compiled(_plan, CHUNK)

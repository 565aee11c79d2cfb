"""The state of a batch of worlds: how it starts, how it changes, and how it looks to a policy."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from human_input.world import roads
from human_input.world.config import WorldConfig
from human_input.world.dynamics import Cars, move
from human_input.world.roads import Road

OWN_OBSERVATIONS = ("offset", "heading", "speed", "bend", "bend_ahead")
"""What an observation starts with. A gap for each other car follows, then a speed for each."""

_HEADING_UNIT_RAD = 0.1
_SPEED_UNIT_MPS = 5.0
_BEND_UNIT_M = 10.0
_GAP_UNIT_M = 25.0
_CLEAR_START_M = 20.0


class State(NamedTuple):
    """A batch of worlds.

    Attributes:
        car: [batch] the controlled car, in the world's frame.
        traffic: [batch, car] in the road's frame, lane by lane from the right.
        road: [batch].
    """

    car: Cars
    traffic: Cars
    road: Road


def random_state(config: WorldConfig, rng: np.random.Generator, count: int) -> State:
    """Draws roads and traffic, with the car near a lane's centre and clear of that lane's cars."""
    curved = rng.random(count) < config.curved_share
    amplitude_m = curved * config.bend_amplitude_m * rng.uniform(0.4, 1.0, count)
    road = Road(amplitude_m, rng.uniform(-np.pi, np.pi, count))
    lane = rng.integers(config.lanes, size=count)
    car = Cars(
        np.zeros(count),
        config.lane_centres_m[lane] + rng.normal(0, 0.2, count),
        rng.normal(0, 0.01, count),
        config.target_speed_mps * rng.uniform(0.8, 1.0, count),
    )

    behind_m, ahead_m = config.traffic_window_m
    spacing_m = (ahead_m - behind_m) / max(config.cars_per_lane, 1)
    clear_m = min(_CLEAR_START_M, spacing_m / 2) * (lane[:, None] == np.arange(config.lanes))
    first_m = rng.uniform(clear_m, spacing_m - clear_m)
    gap_m = first_m[..., None] + spacing_m * np.arange(config.cars_per_lane)
    x_m = (gap_m.reshape(count, -1) - behind_m) % (ahead_m - behind_m) + behind_m
    slowest_mps, fastest_mps = sorted(config.traffic_speed_mps)
    speed_mps = rng.uniform(slowest_mps, fastest_mps, (count, config.lanes))
    traffic = (x_m, speed_mps.repeat(config.cars_per_lane, axis=1))
    car, traffic, road = tf.nest.map_structure(np.float32, (car, traffic, road))
    state = State(roads.world_from_road(config, road, car), _in_lanes(config, *traffic), road)
    return tf.nest.map_structure(np.array, state)


def advance(config: WorldConfig, state: State, control: tf.Tensor) -> State:
    """Returns the worlds one [batch, (steering, acceleration)] control later."""
    car = move(config, state.car, control)
    behind_m, ahead_m = config.traffic_window_m
    x_m = state.traffic.x_m + state.traffic.speed_mps * config.step_s
    laps = tf.floor((x_m - car.x_m[:, None] - behind_m) / (ahead_m - behind_m))
    return State(car, state.traffic._replace(x_m=x_m - laps * (ahead_m - behind_m)), state.road)


def coast(config: WorldConfig, cars: Cars, steps: int) -> Cars:
    """Returns [..., step] where cars in the road's frame will be if they keep lane and speed."""
    time_s = config.step_s * tf.range(1, steps + 1, dtype=cars.x_m.dtype)
    held = Cars(*(values[..., None] + tf.zeros_like(time_s) for values in cars))
    return held._replace(x_m=held.x_m + held.speed_mps * time_s)


def has_crashed(config: WorldConfig, state: State) -> tf.Tensor:
    """Returns [batch] whether the car overlaps another."""
    car = Cars(*(values[:, None] for values in state.car))
    traffic = roads.world_from_road(config, state.road, state.traffic)
    return tf.reduce_any(roads.overlap(car, traffic), axis=1)


def observe(config: WorldConfig, state: State) -> tf.Tensor:
    """Returns [batch, observation] values of about unit size: see `OWN_OBSERVATIONS`.

    `bend` is proportional to the road's curvature here, and `bend_ahead` a quarter wave on.
    """
    car = roads.road_from_world(config, state.road, state.car)
    angle_rad = roads.wavenumber_per_m(config) * car.x_m + state.road.phase_rad
    own = [
        car.y_m / config.lane_width_m,
        car.heading_rad / _HEADING_UNIT_RAD,
        (car.speed_mps - config.target_speed_mps) / _SPEED_UNIT_MPS,
        -state.road.amplitude_m * tf.sin(angle_rad) / _BEND_UNIT_M,
        -state.road.amplitude_m * tf.cos(angle_rad) / _BEND_UNIT_M,
    ]
    gaps = (state.traffic.x_m - car.x_m[:, None]) / _GAP_UNIT_M
    if config.cars_per_lane > 1:
        by_lane = tf.reshape(gaps, [-1, config.lanes, config.cars_per_lane])
        # A lane's cars never pass each other, so turning their ring puts them in order.
        order = tf.argmin(by_lane, axis=2)[..., None] + np.arange(config.cars_per_lane)
        ordered = tf.gather(by_lane, order % config.cars_per_lane, batch_dims=2)
        gaps = tf.reshape(ordered, tf.shape(gaps))
    speeds = (state.traffic.speed_mps - car.speed_mps[:, None]) / _SPEED_UNIT_MPS
    return tf.concat([tf.stack(own, axis=1), gaps, speeds], axis=1)


def state_from(config: WorldConfig, observation: tf.Tensor) -> State:
    """Undoes `observe`, with the car at x = 0. An observation hides nothing that matters."""
    own = len(OWN_OBSERVATIONS)
    offset, heading, speed, bend, bend_ahead = tf.unstack(observation[:, :own], axis=1)
    gaps, speeds = tf.split(observation[:, own:], 2, axis=1)
    road = Road(_BEND_UNIT_M * tf.sqrt(bend**2 + bend_ahead**2), tf.atan2(-bend, -bend_ahead))
    speed_mps = speed * _SPEED_UNIT_MPS + config.target_speed_mps
    car = Cars(0 * offset, offset * config.lane_width_m, heading * _HEADING_UNIT_RAD, speed_mps)
    traffic = _in_lanes(config, gaps * _GAP_UNIT_M, speeds * _SPEED_UNIT_MPS + speed_mps[:, None])
    return State(roads.world_from_road(config, road, car), traffic, road)


def observation_size(config: WorldConfig) -> int:
    """Returns the length of one observation."""
    return len(OWN_OBSERVATIONS) + 2 * config.lanes * config.cars_per_lane


def _in_lanes(config: WorldConfig, x_m: tf.Tensor, speed_mps: tf.Tensor) -> Cars:
    zeros = tf.zeros_like(x_m)
    return Cars(x_m, zeros + config.lane_centres_m.repeat(config.cars_per_lane), zeros, speed_mps)

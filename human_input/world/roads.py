"""Straight and winding roads, and positions measured from them."""

import math
from typing import NamedTuple

import tensorflow as tf

from human_input.world.config import CAR_LENGTH_M, CAR_WIDTH_M, WorldConfig
from human_input.world.dynamics import Cars


class Road(NamedTuple):
    """[batch] centre lines y = amplitude sin(2 pi x / wavelength + phase)."""

    amplitude_m: tf.Tensor
    phase_rad: tf.Tensor


def wavenumber_per_m(config: WorldConfig) -> float:
    """Returns the radians of a road's wave in a metre of x."""
    return 2 * math.pi / config.bend_wavelength_m


def centre_line(config: WorldConfig, road: Road, x_m: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the centre line's y and its slope at [batch, ...] values of x."""
    if not (config.curved_share and config.bend_amplitude_m):
        return tf.zeros_like(x_m), tf.zeros_like(x_m)
    spread = (slice(None), *[None] * (len(x_m.shape) - 1))
    amplitude_m, wavenumber = road.amplitude_m[spread], wavenumber_per_m(config)
    angle_rad = wavenumber * x_m + road.phase_rad[spread]
    return amplitude_m * tf.sin(angle_rad), amplitude_m * wavenumber * tf.cos(angle_rad)


def road_from_world(config: WorldConfig, road: Road, cars: Cars) -> Cars:
    """Measures y from the centre line's tangent at the same x, and the heading from it too."""
    y_m, slope = centre_line(config, road, cars.x_m)
    offset_m = (cars.y_m - y_m) * tf.math.rsqrt(1 + slope * slope)
    return cars._replace(y_m=offset_m, heading_rad=cars.heading_rad - tf.atan(slope))


def world_from_road(config: WorldConfig, road: Road, cars: Cars) -> Cars:
    """Undoes `road_from_world`."""
    y_m, slope = centre_line(config, road, cars.x_m)
    y_m += cars.y_m * tf.sqrt(1 + slope * slope)
    return cars._replace(y_m=y_m, heading_rad=cars.heading_rad + tf.atan(slope))


def is_off_road(config: WorldConfig, road: Road, car: Cars) -> tf.Tensor:
    """Returns whether the middle of each car is beyond the road's edge."""
    return tf.abs(road_from_world(config, road, car).y_m) > config.half_width_m


def overlap(one: Cars, other: Cars) -> tf.Tensor:
    """Returns whether two cars' rectangles overlap: no side of either separates them."""
    (cos_a, sin_a), (cos_b, sin_b) = directions = [
        (tf.cos(car.heading_rad), tf.sin(car.heading_rad)) for car in (one, other)
    ]
    cos_turn, sin_turn = (
        tf.abs(cos_a * cos_b + sin_a * sin_b),
        tf.abs(sin_a * cos_b - cos_a * sin_b),
    )
    reach_along_m = (CAR_LENGTH_M * (1 + cos_turn) + CAR_WIDTH_M * sin_turn) / 2
    reach_across_m = (CAR_WIDTH_M * (1 + cos_turn) + CAR_LENGTH_M * sin_turn) / 2
    dx_m, dy_m = one.x_m - other.x_m, one.y_m - other.y_m

    def within_reach(cos: tf.Tensor, sin: tf.Tensor) -> tf.Tensor:
        along_m, across_m = dx_m * cos + dy_m * sin, dy_m * cos - dx_m * sin
        return (tf.abs(along_m) < reach_along_m) & (tf.abs(across_m) < reach_across_m)

    return within_reach(*directions[0]) & within_reach(*directions[1])

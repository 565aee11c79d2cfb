"""The world's constants. Its equations are those of Sadigh et al., here in metres and seconds."""

import dataclasses
from typing import Annotated, Literal

import msgspec
import numpy as np

from drivecore.arrays import FloatArray
from drivecore.configs import Count, NonNegative, Positive, Share
from drivecore.errors import UserError

CAR_LENGTH_M = 4.5
CAR_WIDTH_M = 1.8

Horizon = Annotated[int, msgspec.Meta(ge=2, le=30)]


@dataclasses.dataclass(frozen=True)
class WorldConfig:
    """A one-way road along +x, one controlled car, and traffic that keeps its lane and speed.

    Attributes:
        step_s: The Euler step.
        full_steering_per_m: Curvature of the car's path at a steering control of 1 (to the left).
        full_acceleration_mps2: At an acceleration control of 1.
        friction_per_s: Deceleration for each metre a second of speed.
        lanes: How many.
        lane_width_m: Of each.
        curved_share: Roads that wind. The others are straight.
        bend_amplitude_m: The centre line is a sine wave of at most this amplitude.
        bend_wavelength_m: Its wavelength.
        cars_per_lane: 0 for an empty road.
        traffic_speed_mps: Each lane's speed is drawn from this range.
        traffic_window_m: Traffic that leaves this range of gaps comes back at its other end.
        target_speed_mps: What the controlled car would like to do.
        steering_noise: Standard deviation of the gust added to each steering control.
        episode_steps: An environment truncates after so many.
    """

    step_s: Positive = 0.25
    full_steering_per_m: Positive = 0.02
    full_acceleration_mps2: Positive = 5.0
    friction_per_s: NonNegative = 0.05
    lanes: Annotated[int, msgspec.Meta(ge=1, le=8)] = 3
    lane_width_m: Positive = 3.6
    curved_share: Share = 0.75
    bend_amplitude_m: NonNegative = 14.0
    bend_wavelength_m: Positive = 300.0
    cars_per_lane: Annotated[int, msgspec.Meta(ge=0, le=16)] = 1
    traffic_speed_mps: tuple[NonNegative, NonNegative] = (12.0, 17.0)
    traffic_window_m: tuple[float, float] = (-40.0, 80.0)
    target_speed_mps: Positive = 20.0
    steering_noise: NonNegative = 0.0
    episode_steps: Count = 100

    def __post_init__(self) -> None:
        if not self.traffic_window_m[0] < 0 < self.traffic_window_m[1]:
            raise UserError("traffic_window_m must reach from behind the car to ahead of it")
        if self.friction_per_s * self.step_s >= 1:
            raise UserError("friction_per_s times step_s must be below 1, or a step overshoots")

    @property
    def half_width_m(self) -> float:
        """From the centre line to the road's edge."""
        return self.lanes * self.lane_width_m / 2

    @property
    def lane_centres_m(self) -> FloatArray:
        """[lane] offsets to the left of the centre line, from the rightmost lane."""
        return (np.arange(self.lanes) - (self.lanes - 1) / 2) * self.lane_width_m


@dataclasses.dataclass(frozen=True)
class PlannerConfig:
    """How the planner searches.

    Attributes:
        horizon_steps: Controls in a plan.
        iterations: Evaluations of the reward and its gradient, for each start.
        starts: 1 starts from going straight on. 3 also tries a swerve to either side.
    """

    horizon_steps: Horizon = 8
    iterations: Count = 30
    starts: Literal[1, 3] = 3

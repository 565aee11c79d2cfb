"""The sizes of the two inverse RL experiments."""

import dataclasses
from typing import Annotated

import msgspec

from drivecore.configs import Count, NonNegative, Whole
from drivecore.errors import UserError
from human_input.world.config import Horizon, PlannerConfig, WorldConfig

Counts = Annotated[
    tuple[Annotated[int, msgspec.Meta(ge=1, le=4096)], ...], msgspec.Meta(min_length=1)
]


@dataclasses.dataclass(frozen=True)
class IrlConfig:
    """Recovers the simulated expert's weights, and drives with them.

    Attributes:
        seeds: Repeats.
        demonstrations: Numbers of episodes to learn from. The results are those of the largest.
        demonstration_steps: Length of each.
        temperature: Of the noisy demonstrator, in units of reward.
        test_scenes: New scenes to drive in, each for the world's `episode_steps`.
        world: The road and traffic.
        planner: For the expert, and for every learned reward.
    """

    seeds: Count = 5
    demonstrations: Counts = (2, 8, 32)
    demonstration_steps: Count = 32
    temperature: NonNegative = 0.3
    test_scenes: Count = 32
    world: WorldConfig = dataclasses.field(default_factory=lambda: WorldConfig(episode_steps=60))
    planner: PlannerConfig = dataclasses.field(default_factory=lambda: PlannerConfig(iterations=20))

    def __post_init__(self) -> None:
        if self.demonstration_steps < self.planner.horizon_steps:
            raise UserError("demonstration_steps must be at least the planner's horizon_steps")


@dataclasses.dataclass(frozen=True)
class RecordedConfig:
    """Learns from recorded drivers, and predicts others.

    Attributes:
        seeds: Repeats, each of which draws the training drivers afresh, with replacement.
        horizon_steps: Half seconds in a demonstration and in a prediction.
        every_s: Between the moments taken from one track.
        most_cases: Reading stops at so many moments.
        test_share: Of the drivers.
        split_seed: Chooses those drivers. They are the same in every repeat.
    """

    seeds: Count = 5
    horizon_steps: Horizon = 6
    every_s: Annotated[float, msgspec.Meta(ge=0.1, le=1e6)] = 0.5
    most_cases: Count = 6000
    test_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 1 / 3
    split_seed: Whole = 0


PRESETS = {
    "quick": IrlConfig(),
    "full": IrlConfig(demonstrations=(1, 2, 4, 8, 16, 64), test_scenes=96, world=WorldConfig()),
}
RECORDED_PRESETS = {"quick": RecordedConfig(), "full": RecordedConfig(most_cases=30_000)}

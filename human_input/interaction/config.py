"""The game between a robot and a simulated human, and the size of the experiment on it."""

import dataclasses
from typing import Annotated

import msgspec

from drivecore.configs import Count, NonNegative, Positive
from human_input.common.network import NetworkConfig
from human_input.world.config import Horizon, PlannerConfig, WorldConfig

Samples = Annotated[
    tuple[Annotated[int, msgspec.Meta(ge=1, le=100_000)], ...], msgspec.Meta(min_length=1)
]

# A planner seeks out a network's quirks, so a strong prior pays even with many samples.
_NETWORK = NetworkConfig(steps=2000, learning_rate=0.005, weight_penalty=10.0)


@dataclasses.dataclass(frozen=True)
class GameConfig:
    """Two cars on a straight road of two lanes. The robot starts in the right one.

    In an exchange the robot shows a plan, the human answers it, and both drive their plans out.

    Attributes:
        step_s: The Euler step.
        horizon_steps: In an exchange.
        exchanges: In an episode.
        iterations: Of the robot's search, and of the human's.
        temperature: The human picks a plan with probability exp(reward / temperature).
        steps_to_go: The robot counts a plan's final distance from its lane for so many more
            steps. At 0 it looks no further than the exchange, and puts off a hard merge.
    """

    step_s: Positive = 0.4
    horizon_steps: Horizon = 7
    exchanges: Count = 3
    iterations: Count = 20
    temperature: NonNegative = 0.05
    steps_to_go: NonNegative = 3.0

    @property
    def world(self) -> WorldConfig:
        """The road and the cars' dynamics."""
        return WorldConfig(step_s=self.step_s, lanes=2, curved_share=0.0, cars_per_lane=0)

    @property
    def planner(self) -> PlannerConfig:
        """The robot's search."""
        return PlannerConfig(self.horizon_steps, self.iterations)


@dataclasses.dataclass(frozen=True)
class InteractionConfig:
    """Compares the predictors.

    Attributes:
        seeds: Repeats.
        samples: Numbers of exchanges to learn from. On-policy learners gather them in these rounds.
        mind_samples: Theory of mind is fitted up to this many; its curve is flat long before.
        test_episodes: For each point of a curve.
        blind_spot_m: The second human overlooks a robot in the other lane less far ahead than this.
        match_tolerance: A cost within this share of theory of mind's final cost matches it.
        game: The scene.
        network: The black box.
        steps_a_sample: It trains for this many, where that is more than `network.steps`.
    """

    seeds: Count = 5
    samples: Samples = (4, 32, 128, 512)
    mind_samples: Count = 64
    test_episodes: Count = 32
    blind_spot_m: float = 4.0
    match_tolerance: Positive = 0.05
    game: GameConfig = dataclasses.field(default_factory=GameConfig)
    network: NetworkConfig = dataclasses.field(
        default_factory=lambda: dataclasses.replace(_NETWORK, steps=800)
    )
    steps_a_sample: NonNegative = 2.0


PRESETS = {
    "quick": InteractionConfig(),
    "full": InteractionConfig(
        samples=(2, 8, 32, 128, 512, 2048),
        test_episodes=128,
        network=_NETWORK,
        steps_a_sample=3.0,
    ),
}

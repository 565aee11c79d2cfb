"""Cars of the driving world that drive by imitation, and not well enough to be left alone."""

import dataclasses
import sys

import numpy as np

from drivecore.configs import Count
from human_input.common.network import NetworkConfig
from human_input.fleet.supervision import Chooser, SameLuck, Shift, ShiftConfig, supervise
from human_input.imitation import rollouts
from human_input.imitation.cloning import clone
from human_input.imitation.demonstrations import Demonstrations, Policy
from human_input.world.config import PlannerConfig, WorldConfig
from human_input.world.env import DrivingVectorEnv
from human_input.world.planner import CHUNK, Planner
from human_input.world.state import OWN_OBSERVATIONS


@dataclasses.dataclass(frozen=True)
class RobotsConfig:
    """The world, and the expert, number of labels and network from which the robots are cloned."""

    world: WorldConfig = dataclasses.field(default_factory=WorldConfig)
    expert: PlannerConfig = dataclasses.field(default_factory=lambda: PlannerConfig(starts=1))
    labels: Count = 9600
    policy: NetworkConfig = dataclasses.field(
        default_factory=lambda: NetworkConfig(steps=4000, weight_penalty=15)
    )


class Robots:
    """Clones the planner, and puts the clones to work.

    Attributes:
        policy: What every robot drives by.
    """

    def __init__(self, config: RobotsConfig, rng: np.random.Generator) -> None:
        self._config = config
        self._expert = Planner(config.world, config.expert)
        env = DrivingVectorEnv(CHUNK, config.world)
        self._demonstrations = rollouts.collect(env, self._expert, config.labels, rng)
        self.policy = clone(self._demonstrations, rng, config.policy)

    def env(self, cars: int) -> DrivingVectorEnv:
        """Returns roads on which a car drives until it fails, and is then replaced."""
        endless = dataclasses.replace(self._config.world, episode_steps=sys.maxsize)
        return DrivingVectorEnv(cars, endless)

    def work(
        self,
        robots: int,
        fleets: int,
        chooser: Chooser,
        config: ShiftConfig,
        rng: np.random.Generator,
    ) -> Shift:
        """Runs a shift in which the planner drives whichever robot is taken over."""
        env = SameLuck(self.env(robots * fleets))
        return supervise(env, robots, self.policy, self._expert, chooser, rng, config)

    def retrained(self, interventions: Demonstrations, rng: np.random.Generator) -> Policy:
        """Returns a policy cloned from the first demonstrations and the interventions."""
        return clone(self._demonstrations + interventions, rng, self._config.policy)

    def failure_rate(self, policy: Policy, episodes: int, rng: np.random.Generator) -> float:
        """Returns the share of unassisted episodes that leave the road or crash."""
        steps = self._config.world.episode_steps
        test = rollouts.evaluate(self.env(episodes), policy, episodes, rng, steps)
        return float(test.terminated.mean())


def observation_names(world: WorldConfig) -> tuple[str, ...]:
    """Returns [observation] column names for logs. Other cars count from the right-hand lane."""
    cars = range(world.lanes * world.cars_per_lane)
    others = (f"{what}_{car}" for what in ("gap", "relative_speed") for car in cars)
    return (*OWN_OBSERVATIONS, *others)

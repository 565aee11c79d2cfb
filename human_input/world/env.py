"""The world as Gymnasium environments: one car, or a batch stepped in one call."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from drivecore import images
from drivecore.arrays import BoolArray, FloatArray
from human_input.world import batches, pictures
from human_input.world.config import WorldConfig
from human_input.world.simulator import Outcome, Simulator
from human_input.world.state import State, observation_size

FAILURE_REWARD = -100.0
"""Added when a car leaves the road or crashes, which ends its episode."""

Info = dict[str, Any]


class DrivingEnv(gymnasium.Env):
    """One world. `info` holds `off_road` and `crashed`, and `state` is the whole state."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    state: State

    def __init__(self, config: WorldConfig | None = None, render_mode: str | None = None) -> None:
        self.simulator = Simulator(config)
        self.render_mode = render_mode
        self.observation_space, self.action_space = _spaces(self.simulator.config)
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[FloatArray, Info]:
        super().reset(seed=seed)
        self.state, self._steps = self.simulator.reset(self.np_random, 1), 0
        return self.simulator.observe(self.state)[0], {}

    def step(self, action: FloatArray) -> tuple[FloatArray, float, bool, bool, Info]:
        outcome = self.simulator.step(self.state, np.asarray(action)[None], self.np_random)
        self.state, self._steps = outcome.state, self._steps + 1
        reward, failed = _reward_and_failure(outcome)
        info = {"off_road": bool(outcome.off_road[0]), "crashed": bool(outcome.crashed[0])}
        truncated = self._steps >= self.simulator.config.episode_steps
        return outcome.observation[0], float(reward[0]), bool(failed[0]), truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return images.to_pixels(pictures.world_figure(self.simulator.config, self.state))


class DrivingVectorEnv(VectorEnv):
    """A batch of worlds. One whose episode ends starts afresh in the same step.

    The observation is then the new episode's first, and `info["final_obs"]` the old one's last.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012
    state: State

    def __init__(self, num_envs: int, config: WorldConfig | None = None) -> None:
        self.simulator = Simulator(config)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = _spaces(self.simulator.config)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._steps = np.zeros(num_envs, int)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[FloatArray, Info]:
        super().reset(seed=seed)
        self.state, self._steps[:] = self.simulator.reset(self.np_random, self.num_envs), 0
        return self.simulator.observe(self.state), {}

    def step(self, actions: FloatArray) -> tuple[FloatArray, Any, BoolArray, BoolArray, Info]:
        outcome = self.simulator.step(self.state, actions, self.np_random)
        self.state, observation = outcome.state, outcome.observation
        self._steps += 1
        reward, terminated = _reward_and_failure(outcome)
        truncated = self._steps >= self.simulator.config.episode_steps
        info: Info = {"off_road": outcome.off_road, "crashed": outcome.crashed}
        info |= {f"_{name}": np.ones(self.num_envs, bool) for name in info}
        if (ended := terminated | truncated).any():
            info |= {"final_obs": observation, "_final_obs": ended}
            fresh = self.simulator.reset(self.np_random, self.num_envs)
            self.state, self._steps[ended] = batches.where(ended, fresh, self.state), 0
            observation = batches.where(ended, self.simulator.observe(self.state), observation)
        return observation, reward, terminated, truncated, info


def _spaces(config: WorldConfig) -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Box]:
    largest = float(np.finfo(np.float32).max)
    observations = gymnasium.spaces.Box(-largest, largest, (observation_size(config),))
    return observations, gymnasium.spaces.Box(-1.0, 1.0, (2,))


def _reward_and_failure(outcome: Outcome) -> tuple[FloatArray, BoolArray]:
    failed = outcome.off_road | outcome.crashed
    return outcome.reward + FAILURE_REWARD * failed, failed

"""One interface to single and vector Gymnasium environments, whichever way they restart."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from drivecore.arrays import BoolArray, FloatArray
from drivecore.errors import UserError
from human_input.common import pixels
from human_input.imitation.actions import Actions, check_actions, for_space, require_learnable
from human_input.imitation.demonstrations import Policy, as_array

Env = gymnasium.Env[Any, Any] | VectorEnv[Any, Any, Any]

Expert = Callable[[Any], Any]
"""Maps what the environment's `step` observes to what `step` takes: batches, for a vector one.

It is called while the environment is in that state, so it may look inside the environment.
"""


class Simulator:
    """An environment as a batch of flat states. An episode that ends is followed by a new one.

    Attributes:
        size: Environments in the batch.
        space: The action space of one.
        image_shape: Its observations' shape, if they are images.
        states: [size, feature] the present observations, flattened.
        live: [size] false for the one step that some vector environments spend on restarting.
    """

    states: FloatArray
    live: BoolArray

    def __init__(self, env: Env) -> None:
        self._env: Any = env
        self._is_vector = isinstance(env, VectorEnv)
        prefix = "single_" if self._is_vector else ""
        self.size: int = env.num_envs if isinstance(env, VectorEnv) else 1
        self.space = require_learnable(getattr(env, f"{prefix}action_space"))
        self._observation_space = getattr(env, f"{prefix}observation_space")
        if not self._observation_space.is_np_flattenable:
            name = type(self._observation_space).__name__
            raise UserError(f"a {name} observation space of no fixed size is not supported")
        shape = self._observation_space.shape or ()
        self.image_shape = shape if pixels.is_image(shape) else ()
        self._autoreset = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))

    def reset(self, rng: np.random.Generator) -> None:
        """Starts new episodes."""
        self._see(self._env.reset(seed=int(rng.integers(2**30)))[0])
        self.live = np.ones(self.size, bool)

    def ask_expert(self, expert: Expert) -> Actions:
        """Returns the expert's actions in the present states."""
        answer = expert(self._observation)
        return self._checked(answer if self._is_vector else [answer], None, "the expert")

    def ask_policy(self, policy: Policy) -> Actions:
        """Returns a policy's actions in the present states."""
        return self._checked(policy(self.states), getattr(policy, "space", None), "the policy")

    def step(self, actions: Actions) -> tuple[FloatArray, BoolArray, BoolArray]:
        """Acts, and returns [size] the rewards, who terminated, and whose episode is over."""
        if not self._is_vector:
            observation, reward, terminated, truncated, _ = self._env.step(actions[0])
            over = np.array([terminated or truncated], bool).reshape(1)
            self._see(self._env.reset()[0] if over[0] else observation)
            return np.array(reward, float, ndmin=1), np.array(terminated, bool, ndmin=1), over
        observation, reward, terminated, truncated, _ = self._env.step(actions)
        over = np.logical_or(terminated, truncated)
        if self._autoreset == AutoresetMode.NEXT_STEP:
            self.live = ~over
        elif over.any() and self._autoreset == AutoresetMode.DISABLED:
            observation, _ = self._env.reset(options={"reset_mask": over})
        self._see(observation)
        return np.array(reward, float), np.array(terminated, bool), over

    def _see(self, observation: Any) -> None:
        self._observation = observation
        space = self._observation_space
        if self._is_vector:
            observation = as_array(space, observation, self.size)
        elif not isinstance(space, spaces.Box):
            observation = spaces.flatten(space, observation)
        self.states = np.array(observation, np.float32).reshape(self.size, -1)

    def _checked(self, answer: Any, own_space: object, source: str) -> Actions:
        try:
            actions = np.asarray(answer)
        except ValueError as error:
            raise UserError(f"{source} gave something other than one array of actions") from error
        actions = for_space(actions, own_space, self.space)
        check_actions(actions, self.space, self.size, source)
        if isinstance(self.space, spaces.Box):
            actions = actions.clip(self.space.low, self.space.high)
        return actions.astype(self.space.dtype)

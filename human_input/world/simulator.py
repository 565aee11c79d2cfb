"""Steps a batch of worlds from NumPy, and records whole episodes."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from drivecore.arrays import BoolArray, FloatArray
from drivecore.errors import UserError
from human_input.world import batches, rewards, roads
from human_input.world.config import WorldConfig
from human_input.world.planner import plan_features
from human_input.world.state import State, advance, has_crashed, observe, random_state

Policy = Callable[[FloatArray], FloatArray]
"""Maps [batch, observation] to [batch, (steering, acceleration)]."""


class Outcome(NamedTuple):
    """What one control leads to.

    Attributes:
        state: [batch].
        observation: [batch, observation] of that state.
        features: [batch, feature] of the step, in the order of `Features`.
        reward: [batch] under the expert's weights.
        off_road: [batch].
        crashed: [batch].
    """

    state: State
    observation: FloatArray
    features: FloatArray
    reward: FloatArray
    off_road: BoolArray
    crashed: BoolArray


class Episodes(NamedTuple):
    """[batch, step, ...] records. Cars drive on after a failure; `valid` tells those steps.

    Attributes:
        observations: What the policy saw.
        controls: What it chose.
        outcomes: What followed.
    """

    observations: FloatArray
    controls: FloatArray
    outcomes: Outcome

    @property
    def failed(self) -> BoolArray:
        """[batch, step] whether the car has left the road or crashed by the end of a step."""
        return np.logical_or.accumulate(self.outcomes.off_road | self.outcomes.crashed, axis=1)

    @property
    def valid(self) -> BoolArray:
        """[batch, step] the steps up to and including the first failure."""
        return ~np.pad(self.failed, ((0, 0), (1, 0)))[:, :-1]


def transition(config: WorldConfig, state: State, control: tf.Tensor) -> Outcome:
    """Takes one step in TensorFlow, differentiably."""
    amounts = plan_features(config, state, control[:, None])
    after = advance(config, state, control)
    return Outcome(
        after,
        observe(config, after),
        tf.concat(amounts, axis=1),
        rewards.weigh(amounts, rewards.EXPERT_WEIGHTS)[:, 0],
        roads.is_off_road(config, after.road, after.car),
        has_crashed(config, after),
    )


class Simulator:
    """The world on NumPy arrays. It holds no state, and compiles once for each batch size."""

    def __init__(self, config: WorldConfig | None = None) -> None:
        self.config = config or WorldConfig()
        self._transition, self._observe = _compile(self.config)

    def reset(self, rng: np.random.Generator, count: int) -> State:
        """Draws `count` worlds."""
        return random_state(self.config, rng, count)

    def observe(self, state: State) -> FloatArray:
        """Returns [batch, observation]."""
        return self._observe(state)

    def step(self, state: State, controls: FloatArray, rng: np.random.Generator) -> Outcome:
        """Applies [batch, (steering, acceleration)] controls, cut to ±1, and then the gusts."""
        shape = (batches.size(state), 2)
        if np.shape(controls) != shape:
            raise UserError(f"controls must have shape {shape}, not {np.shape(controls)}")
        if not np.isfinite(controls).all():
            raise UserError("controls must be finite")
        applied = np.clip(controls, -1, 1).astype(np.float32)
        if self.config.steering_noise:
            applied[:, 0] += rng.normal(0, self.config.steering_noise, len(applied))
        return self._transition(state, applied)

    def run(
        self, policy: Policy, state: State, rng: np.random.Generator, steps: int | None = None
    ) -> Episodes:
        """Drives every world for `steps`, by default an episode's."""
        observation, records = self.observe(state), []
        for _ in range(steps or self.config.episode_steps):
            controls = np.asarray(policy(observation))
            outcome = self.step(state, controls, rng)
            records.append(Episodes(observation, controls, outcome))
            state, observation = outcome.state, outcome.observation
        return batches.stack(records)


@functools.cache
def _compile(config: WorldConfig) -> tuple[Callable[..., Outcome], Callable[..., FloatArray]]:
    return (
        batches.compiled(lambda state, control: transition(config, state, control)),
        batches.compiled(lambda state: observe(config, state)),
    )

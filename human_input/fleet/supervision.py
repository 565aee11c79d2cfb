"""Fleets at work, each with one operator who drives one robot at a time."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from drivecore.arrays import FloatArray, IntArray
from drivecore.configs import Count
from drivecore.errors import UserError
from human_input.fleet.choices import Choices
from human_input.fleet.scorer import Scorer, choose, scores_of
from human_input.imitation.actions import Actions
from human_input.imitation.demonstrations import Demonstrations, Policy
from human_input.imitation.simulator import Simulator

Chooser = Callable[[FloatArray], IntArray]
"""Maps [fleet, robot, feature] states to [fleet] the robot that its operator takes over."""


def arg_max(scorer: Scorer) -> Chooser:
    """Takes the robot with the highest score."""
    return lambda states: choose(scorer, states)


def luce_sample(scorer: Scorer, temperature: float, rng: np.random.Generator) -> Chooser:
    """Draws from the Luce model of `score / temperature`, by adding Gumbel noise."""

    def chooser(states: FloatArray) -> IntArray:
        scores = scores_of(scorer, states)
        return np.argmax(scores + temperature * rng.gumbel(size=scores.shape), axis=-1)

    return chooser


def at_random(rng: np.random.Generator) -> Chooser:
    """Takes any robot."""
    return lambda states: rng.integers(states.shape[1], size=len(states))


def round_robin() -> Chooser:
    """Takes each robot in turn."""
    turns = itertools.count()
    return lambda states: np.full(len(states), next(turns) % states.shape[1])


@dataclasses.dataclass(frozen=True)
class ShiftConfig:
    """How long an operator works, and how long they stay with a robot, in environment steps."""

    steps: Count = 100
    steps_per_choice: Count = 4


@dataclasses.dataclass(frozen=True, eq=False)
class Shift:
    """What happened.

    Attributes:
        reward: [fleet] summed over robots and steps.
        failures: [fleet] episodes that the environment terminated.
        choices: In order of time, then of fleet.
        interventions: What the operators did, and in which states.
    """

    reward: FloatArray
    failures: IntArray
    choices: Choices
    interventions: Demonstrations


DEFAULT_SHIFT = ShiftConfig()


def supervise(
    env: VectorEnv[Any, Any, Any],
    robots: int,
    policy: Policy,
    operator: Policy,
    chooser: Chooser,
    rng: np.random.Generator,
    config: ShiftConfig = DEFAULT_SHIFT,
) -> Shift:
    """Runs one shift. A robot whose episode ends starts another.

    Args:
        env: A world for each robot. It is divided into independent fleets.
        robots: In each fleet.
        policy: Drives the robots that are left alone.
        operator: Drives those that are taken over, and is asked about no others.
        chooser: Says which those are.
        rng: Seeds the environment.
        config: The shift's length and pace.
    """
    simulator = Simulator(env)
    fleets, left_over = divmod(simulator.size, robots)
    if left_over:
        raise UserError(f"{simulator.size} environments do not divide into fleets of {robots}")
    simulator.reset(rng)
    reward, failures = np.zeros(simulator.size), np.zeros(simulator.size, int)
    offered, chosen, helped_states, helped_actions = [], [], [], []

    def shared_control(states: FloatArray) -> Actions:
        actions = np.array(policy(states), simulator.space.dtype)
        actions[helped] = operator(states[helped])
        return actions

    for step in range(config.steps):
        if step % config.steps_per_choice == 0:
            offered.append(simulator.states.reshape(fleets, robots, -1))
            chosen.append(chooser(offered[-1]))
            helped = robots * np.arange(fleets) + chosen[-1]
        actions = simulator.ask_policy(shared_control)
        driven = helped[simulator.live[helped]]
        helped_states.append(simulator.states[driven])
        helped_actions.append(actions[driven])
        rewards, terminated, _ = simulator.step(actions)
        reward += rewards
        failures += terminated
    return Shift(
        reward.reshape(fleets, robots).sum(axis=1),
        failures.reshape(fleets, robots).sum(axis=1),
        Choices(np.concatenate(offered), np.concatenate(chosen)),
        Demonstrations(
            np.concatenate(helped_states), np.concatenate(helped_actions), simulator.space
        ),
    )


class SameLuck(VectorWrapper):
    """Reseeds before each step, so that a draw in one step cannot shift those of the next.

    Shifts with one seed then differ only in the robots that were helped. Without this, one
    operator's effect on a thousand robots drowns in the luck of the other 999.
    """

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self._seeds = np.random.default_rng(seed)
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        self.env.np_random = self._seeds.spawn(1)[0]
        return super().step(actions)

"""The tasks, experts, labels and scoring that both sides of `cloning.py` share.

It needs only NumPy and Gymnasium, since each side has an environment of its own.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import gymnasium
import numpy as np

LABELS = 4000
ROUNDS = 4
HIDDEN = (64, 64)
FILTERS = (16, 32)

_SIDE = 64
_FIRST_TEST_SEED = 1_000_000


class PendulumPixels(gymnasium.ObservationWrapper):
    """Shows [row, column, (before, now)] the rod in two frames, which also give its speed."""

    def __init__(self) -> None:
        super().__init__(gymnasium.make("Pendulum-v1"))
        self.observation_space = gymnasium.spaces.Box(0, 255, (_SIDE, _SIDE, 2), np.uint8)
        self._up, self._left = (_SIDE - 1) / 2 - np.indices((_SIDE, _SIDE), np.float32)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        angle, speed = self.unwrapped.state
        return np.stack([self._frame(angle - speed * self.unwrapped.dt), self._frame(angle)], -1)

    def _frame(self, angle: float) -> np.ndarray:
        cos, sin = np.float32([np.cos(angle), np.sin(angle)])
        along, across = cos * self._up + sin * self._left, cos * self._left - sin * self._up
        beyond = along - along.clip(0, 0.42 * _SIDE)
        return (255 * (3 - np.sqrt(beyond**2 + across**2)).clip(0, 1)).astype(np.uint8)


def swing_up(env: gymnasium.Env) -> np.ndarray:
    """Pumps the pendulum to the energy of the top, and holds it there."""
    angle, speed = env.unwrapped.state
    angle = (angle + np.pi) % (2 * np.pi) - np.pi
    lacking = 15 * (1 - np.cos(angle)) - speed**2 / 2
    torque = -10 * angle - 2 * speed if abs(angle) < 0.5 else 0.5 * speed * lacking
    return np.clip([torque], -2, 2).astype(np.float32)


def pump(env: gymnasium.Env) -> int:
    """Pushes the acrobot's elbow the way that it turns, and against the shoulder."""
    _, _, shoulder, elbow = env.unwrapped.state
    return 2 if elbow - shoulder > 0 else 0


class Task(NamedTuple):
    """One problem for both sides.

    Attributes:
        make: The environment.
        expert: Reads its state.
        test_episodes: For each seed.
        push: Standard deviation of noise on the demonstrator's actions, though not on its labels.
            From pixels, neither side learns to balance unless the labels show recoveries.
    """

    make: Callable[[], gymnasium.Env]
    expert: Callable[[gymnasium.Env], np.ndarray | int]
    test_episodes: int
    push: float = 0.0


TASKS = {
    "pendulum": Task(lambda: gymnasium.make("Pendulum-v1"), swing_up, 40),
    "acrobot": Task(lambda: gymnasium.make("Acrobot-v1"), pump, 40),
    "pixels": Task(PendulumPixels, swing_up, 20, push=1.5),
}

Policy = Callable[[np.ndarray], np.ndarray]


def demonstrate(task: Task, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the expert's [label, ...] observations and actions."""
    env, labelled, rng = task.make(), [], np.random.default_rng(seed)
    observation, _ = env.reset(seed=seed)
    for _ in range(LABELS):
        action = task.expert(env)
        labelled.append((observation, action))
        taken = rng.normal(action, task.push) if task.push else action
        observation, _, terminated, truncated, _ = env.step(taken)
        if terminated or truncated:
            observation, _ = env.reset()
    observations, actions = zip(*labelled, strict=True)
    return np.array(observations), np.array(actions)


def mean_return(task: Task, policy: Policy | None, seed: int) -> float:
    """Scores a policy of batches, or the expert, on episodes that depend only on the seed."""
    envs = [task.make() for _ in range(task.test_episodes)]
    first = _FIRST_TEST_SEED + seed * len(envs)
    running = {env: env.reset(seed=first + index)[0] for index, env in enumerate(envs)}
    total = 0.0
    while running:
        seen = np.array(list(running.values()))
        actions = policy(seen) if policy else [task.expert(env) for env in running]
        for env, action in zip(list(running), actions, strict=True):
            running[env], reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            if terminated or truncated:
                del running[env]
    return total / len(envs)


def serve(clone: Callable[..., Policy], dagger: Callable[..., Policy]) -> None:
    """Runs one side for the task, method and seeds on the command line, and prints JSON."""
    name, method, *seeds = sys.argv[1:]
    task, start_s, seconds, returns = TASKS[name], time.process_time(), [], []
    for seed in map(int, seeds):
        labels = demonstrate(task, seed) if method == "cloning" else None
        before = time.process_time()
        policy = clone(task, *labels, seed) if labels else dagger(task, seed)
        seconds.append(time.process_time() - before)
        returns.append(mean_return(task, policy, seed))
    print(json.dumps({"start_s": start_s, "seconds": seconds, "returns": returns}))
